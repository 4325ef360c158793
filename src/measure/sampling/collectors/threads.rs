//! The CPU time of each thread, for processes that have several.

use std::time::{Duration, Instant};

use super::{Budget, BudgetSize, Collector, Sources, Tree};
use crate::event::Event;

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Threads {
    due: Instant,
}

impl Threads {
    pub fn new() -> Self {
        Self {
            due: Instant::now(),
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

    fn is_due(&mut self, _: &Sources<'_>, budget: &mut Budget) -> bool {
        Instant::now() >= self.due && budget.is_available()
    }

    fn collect(&mut self, sources: &mut Sources<'_>) -> Vec<Event> {
        self.due = Instant::now() + INTERVAL;
        read_threads(sources.tree, false)
    }
}

/// Also brings those processes' context switches up to date. Unless `is_quiet`, they are then not
/// read again until they have run.
pub fn read_threads(tree: &mut Tree, is_quiet: bool) -> Vec<Event> {
    let stale = (tree.processes.values_mut())
        .filter(|process| process.activity.threads > 1 && process.threads_are_stale);
    let events = stale.map(|process| {
        process.threads_are_stale = is_quiet;
        Event::Threads(process.pid(), process.threads(&mut tree.buffer))
    });
    events.collect()
}
