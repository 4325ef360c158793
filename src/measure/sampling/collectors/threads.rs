//! The CPU time of each thread, for processes that have several.

use std::time::{Duration, Instant};

use super::{Budget, BudgetSize, Collector, Sources, Tree};
use crate::event::Event;
use crate::measure::proc::Process;

const INTERVAL: Duration = Duration::from_secs(1);
/// So few are read at every sample. Such a reading is recorded only if it is a process's last.
const FEW_THREADS: u32 = 12;

pub struct Threads {
    due: Instant,
    is_between_turns: bool,
}

impl Threads {
    pub fn new() -> Self {
        Self {
            due: Instant::now(),
            is_between_turns: false,
        }
    }
}

impl Collector for Threads {
    fn budget(&self) -> BudgetSize {
        BudgetSize {
            name: "threads",
            share_of_core: 0.005,
            most_saved: Duration::from_millis(5),
        }
    }

    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool {
        self.is_between_turns = Instant::now() < self.due;
        let threads = sources
            .tree
            .awake()
            .map(|it| it.activity.threads)
            .filter(|count| *count > 1);
        let are_few = (1..=FEW_THREADS).contains(&threads.sum());
        (are_few || !self.is_between_turns) && budget.is_available()
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        read_threads(tree);
        if std::mem::take(&mut self.is_between_turns) {
            return Vec::new();
        }
        self.due = Instant::now() + INTERVAL;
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
