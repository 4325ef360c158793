//! The PSS passes that keep the screen fresh, or that were asked for.

use std::time::{Duration, Instant};

use super::{Budget, Collector, Sampling, Sources};
use crate::event::{Event, PssRate};

/// How often a tree whose range has come apart is read again.
const WHILE_CHANGING: Duration = Duration::from_millis(500);
/// Processes outside the tree can move the PSS of one that does nothing.
const WHILE_STILL: Duration = Duration::from_secs(2);
/// As a rule that moves only the shares of libraries, so it gets only this part of the time.
const STILL_DUTY: u32 = 1000;
/// A workload that holds has had such a pass there, and gets only this part of the time for more.
const DEAR_PASS: Duration = Duration::from_millis(10);
const DEAR_DUTY: u32 = 200;

pub struct Pss {
    fixed_rate: Option<(Duration, Instant)>,
    started: Instant,
    is_peak_held: bool,
}

impl Pss {
    pub fn new(sampling: &Sampling) -> Self {
        Self {
            fixed_rate: match sampling.pss {
                PssRate::Every(interval) => Some((Duration::from_micros(interval), Instant::now())),
                _ => None,
            },
            started: Instant::now(),
            is_peak_held: sampling.is_peak_held,
        }
    }
}

impl Collector for Pss {
    fn is_due(&mut self, Sources { tree, .. }: &Sources<'_>, budget: &mut Budget) -> bool {
        if tree.last_sample.memory.is_none() {
            return false;
        }
        if let Some((interval, due)) = &mut self.fixed_rate {
            // A little early will do, since a pass can only follow a sample.
            let now = Instant::now();
            let is_due = now + *interval / 8 >= *due;
            if is_due {
                *due = (*due + *interval).max(now + *interval / 2);
            }
            return is_due;
        }
        let is_stale = match &tree.last_pass {
            None => self.started.elapsed() >= WHILE_CHANGING,
            Some(last) if self.is_peak_held && last.cost > DEAR_PASS => {
                last.ended.elapsed() >= last.cost * DEAR_DUTY
            }
            Some(last) if tree.true_use.changes() > last.changes_before => {
                last.ended.elapsed() >= WHILE_CHANGING
            }
            Some(last) => last.ended.elapsed() >= WHILE_STILL.max(last.cost * STILL_DUTY),
        };
        is_stale && budget.is_available()
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        tree.read_pss();
        Vec::from_iter(tree.take_pass().map(Event::Pss))
    }
}
