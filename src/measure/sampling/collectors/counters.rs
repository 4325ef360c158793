//! The wait for a core, disk bytes and context switches of the tree's threads.

use std::time::{Duration, Instant};

use super::{Budget, Collector, Pause, Sources};
use crate::event::{Counters, Event};
use crate::units::Micros;

const INTERVAL: Duration = Duration::from_millis(450);

#[derive(Default)]
pub struct TreeCounters {
    due: Option<Instant>,
    sent: Counters,
    /// The tree's CPU time when the last whole round began, and when the current one did.
    cpu_at_round: [Option<Micros>; 2],
}

impl Collector for TreeCounters {
    fn is_due(&mut self, _: &Sources<'_>, budget: &mut Budget) -> bool {
        self.due.is_none_or(|due| Instant::now() >= due) && budget.is_available()
    }

    fn is_due_in(&mut self, _: Pause) -> bool {
        false
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        self.due = Some(Instant::now() + INTERVAL);
        let cpu = Some(tree.last_sample.usage.cpu());
        if self.cpu_at_round[0] == cpu {
            return Vec::new();
        }
        let began = self.cpu_at_round[1].or(cpu);
        let sum = tree.read_counters_in_turn();
        self.cpu_at_round = if sum.is_some() {
            [began, None]
        } else {
            [None, began]
        };
        let changed = sum.filter(|&sum| std::mem::replace(&mut self.sent, sum) != sum);
        Vec::from_iter(changed.map(Event::Counters))
    }
}
