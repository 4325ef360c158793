//! The sample itself: every process's CPU clock, and `stat` and `status` where that has moved.
//!
//! Most processes of a large tree sleep, and reading their clocks would be most of the cost. While
//! its memory is at rest, a sample therefore leaves out those that have long been asleep.

use std::time::{Duration, Instant};

use super::{Budget, Collector, Pause, Sampling, Sources, Tree};
use crate::event::Event;
use crate::measure::proc::{LARGE_TREE, Look};

/// The longest that a sleeper goes unread, so that one that wakes is seen within a second.
const LONGEST_GAP: Duration = Duration::from_millis(950);
/// What may go to reading the sleepers early, when one of them may be what the host is running.
const EARLY_SHARE: f64 = 0.001;
const EARLY_SAVED: Duration = Duration::from_millis(5);

pub struct Clocks {
    with_true_use: bool,
    /// The first sample that comes this long after a sweep makes the next one.
    between_sweeps: Duration,
    sweep_due: Instant,
    for_early_sweeps: Budget,
    is_at_hold: bool,
}

impl Clocks {
    pub fn new(sampling: &Sampling) -> Self {
        Self {
            with_true_use: sampling.reads_pss(),
            between_sweeps: LONGEST_GAP.saturating_sub(sampling.interval().unwrap_or_default()),
            sweep_due: Instant::now(),
            for_early_sweeps: Budget::new(EARLY_SHARE, EARLY_SAVED),
            is_at_hold: false,
        }
    }

    fn read(&mut self, tree: &mut Tree) {
        let now = Instant::now();
        if std::mem::take(&mut self.is_at_hold) {
            tree.sweep();
        } else if tree.processes.len() <= LARGE_TREE || now >= self.sweep_due {
            tree.sweep_with(Look::Quick);
        } else if self.for_early_sweeps.is_available() && tree.may_have_woken() {
            self.for_early_sweeps.spend(|| tree.sweep_with(Look::Quick));
        } else if !tree.refresh_awake() {
            tree.sweep_with(Look::Quick);
        } else {
            return;
        }
        self.sweep_due = now + self.between_sweeps;
    }
}

impl Collector for Clocks {
    /// The sampler's schedule has already allowed for this budget.
    fn is_due(&mut self, _: &Sources<'_>, _: &mut Budget) -> bool {
        true
    }

    fn is_due_in(&mut self, pause: Pause) -> bool {
        self.is_at_hold = pause == Pause::Hold;
        self.is_at_hold
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        self.read(tree);
        // The ends of those that have gone come first, since their pids may be in use again.
        let mut events = tree.ends.take();
        events.push(Event::Sample(tree.take_sample(self.with_true_use)));
        events.extend(tree.ends.take());
        events
    }
}
