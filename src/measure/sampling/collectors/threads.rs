//! The CPU time of each thread, for processes that have several.

use std::time::{Duration, Instant};

use super::{Budget, Collector, Sources, Tree};
use crate::event::Event;
use crate::measure::proc::Process;

const INTERVAL: Duration = Duration::from_secs(1);
/// So few are read at every sample. Such a reading is recorded only if it is a process's last.
const FEW_THREADS: u32 = 12;

#[derive(Default)]
pub struct Threads {
    due: Option<Instant>,
    is_between_turns: bool,
}

impl Collector for Threads {
    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool {
        self.is_between_turns = self.due.is_some_and(|due| Instant::now() < due);
        let counts = sources.tree.awake().map(|it| it.activity.threads);
        let are_few = (1..=FEW_THREADS).contains(&counts.filter(|count| *count > 1).sum());
        (are_few || !self.is_between_turns) && budget.is_available()
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        read_threads(tree);
        if std::mem::take(&mut self.is_between_turns) {
            return Vec::new();
        }
        self.due = Some(Instant::now() + INTERVAL);
        let unsent =
            |(&pid, it): (_, &mut Process)| Some(Event::Threads(pid, it.unsent_threads.take()?));
        tree.processes.iter_mut().filter_map(unsent).collect()
    }
}

/// Also brings those processes' context switches up to date. Returns whether any had run.
pub fn read_threads(tree: &mut Tree) -> bool {
    let stale =
        (tree.processes.values_mut()).filter(|it| it.activity.threads > 1 && it.threads_are_stale);
    let mut has_read = false;
    for process in stale {
        process.unsent_threads = Some(process.threads(&mut tree.buffer));
        (process.threads_are_stale, has_read) = (false, true);
    }
    has_read
}
