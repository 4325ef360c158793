//! Open descriptors, and the limits that a leak would reach.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Budget, Collector, Pause, Sources};
use crate::event::{self, Event, Limits, Pid};
use crate::measure::host;
use crate::measure::proc::Process;
use crate::sys::procfs::Buffer;
use crate::units::{KIB, Micros};

/// Also the wait before the first turn, so that a short trial is not read at all.
const INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_TURN: Duration = Duration::from_millis(2);
const MEMORY_ROOM_INTERVAL: Duration = Duration::from_secs(5);

pub struct Resources {
    /// The CPU time and the count of descriptors at each process's last reading.
    known: HashMap<Pid, (Micros, Option<u32>)>,
    due: Instant,
    memory_room_due: Instant,
    memory_limit_bytes: Option<u64>,
}

impl Resources {
    pub fn new(memory_limit_bytes: Option<u64>) -> Self {
        Self {
            known: HashMap::new(),
            due: Instant::now() + INTERVAL,
            memory_room_due: Instant::now() + MEMORY_ROOM_INTERVAL,
            memory_limit_bytes,
        }
    }
}

impl Collector for Resources {
    fn is_due(&mut self, _: &Sources<'_>, budget: &mut Budget) -> bool {
        Instant::now() >= self.due && budget.is_available()
    }

    fn is_due_in(&mut self, _: Pause) -> bool {
        false
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        let (now, mut found) = (Instant::now(), event::Resources::default());
        self.due = now + INTERVAL;
        self.known.retain(|pid, _| tree.processes.contains_key(pid));
        // Only a process that has run can have opened anything. The busiest go first.
        let count = tree.processes.len();
        let is_wanted = |it: &&Process| it.was_sent && !it.is_one_of_idle_many(count);
        let sent = tree.processes.values().filter(is_wanted);
        let mut stale = Vec::from_iter(sent.filter_map(|process| {
            let (pid, cpu) = (process.pid(), process.activity.cpu);
            let used = cpu.abs_diff(self.known.get(&pid).map_or(0, |(then, _)| *then));
            (used > 0).then_some((used, pid, cpu))
        }));
        stale.sort_unstable();
        let deadline = Instant::now() + LONGEST_TURN;
        while let Some((_, pid, cpu)) = stale.pop() {
            let open = count_descriptors(pid);
            let before = self.known.insert(pid, (cpu, open)).and_then(|(_, it)| it);
            if let Some(open) = open.filter(|_| open != before) {
                (found.descriptors).push((pid, open, limits(pid, &mut tree.buffer)));
            }
            if Instant::now() > deadline {
                break;
            }
        }
        if let Some(&first) = (tree.processes.keys().next()).filter(|_| now >= self.memory_room_due)
        {
            self.memory_room_due = now + MEMORY_ROOM_INTERVAL;
            found.memory_room = Some(host::memory_available_to(first) / KIB);
            found.memory_limit = self.memory_limit_bytes.map(|bytes| bytes / KIB);
        }
        Vec::from_iter((found != event::Resources::default()).then_some(Event::Resources(found)))
    }
}

/// From Linux 6.2 on the folder's size is the count, which spares listing it.
fn count_descriptors(pid: Pid) -> Option<u32> {
    let folder = format!("/proc/{pid}/fd");
    match std::fs::metadata(&folder).ok()?.len() {
        0 => Some(std::fs::read_dir(folder).ok()?.count() as u32),
        count => Some(count as u32),
    }
}

fn limits(pid: Pid, buffer: &mut Buffer) -> Limits {
    let text = buffer.read_path(format!("/proc/{pid}/limits"));
    let text = String::from_utf8_lossy(text.unwrap_or_default());
    let soft = |name: &str| {
        let (_, rest) = text.split_once(name)?;
        rest.split_whitespace().next()?.parse().ok()
    };
    Limits(soft("Max open files"), soft("Max processes"))
}
