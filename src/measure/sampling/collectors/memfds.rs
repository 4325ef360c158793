//! Memory files that the tree holds open. What is written to one is in no PSS until it is mapped.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Budget, Collector, Sources};
use crate::event::{Bounds, Event};

const INTERVAL: Duration = Duration::from_millis(90);
/// Only so many processes are searched, since each of their descriptors costs a system call.
const MOST_PROCESSES: usize = 256;

#[derive(Default)]
pub struct Memfds {
    due: Option<Instant>,
    /// The host's shared memory at the last search. Every memfd is a part of that. The unit is KiB.
    host_shmem: u64,
}

impl Collector for Memfds {
    fn is_due(&mut self, _: &Sources<'_>, budget: &mut Budget) -> bool {
        self.due.is_none_or(|due| Instant::now() >= due) && budget.is_available()
    }

    fn is_due_in(&mut self, _: super::Pause) -> bool {
        false
    }

    fn collect(&mut self, Sources { tree, host }: &mut Sources<'_>) -> Vec<Event> {
        self.due = Some(Instant::now() + INTERVAL);
        let shmem = host.meminfo.read().shmem;
        if shmem.abs_diff(self.host_shmem) > Bounds::SLACK {
            self.host_shmem = shmem;
            let processes = tree.processes.values().take(MOST_PROCESSES);
            let by_inode: HashMap<u64, u64> = processes.flat_map(|it| it.read_memfds()).collect();
            tree.outside_pss.memfds = tree.outside_pss.memfds.max(by_inode.values().sum());
        }
        Vec::new()
    }
}
