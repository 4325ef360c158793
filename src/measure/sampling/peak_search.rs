//! Finding the peak in a timed trial: when to look at the tree between samples, and when a PSS pass
//! is worth its cost.

use std::time::{Duration, Instant};

use super::budget::Budget;
use super::tree::Tree;
use crate::event::Bounds;
use crate::measure::proc::{Look, Process};

/// A tree near its peak is swept this often, until its memory has stood still for `WATCH_FOR`.
const LOOKS_IN_A_SAMPLE: u32 = 10;
const WATCH_FOR: Duration = Duration::from_secs(1);
/// A larger tree's samples already cost more than its looks may.
const MOST_PROCESSES: usize = 16;
/// What one timed trial may spend: a share of a core, and so much at once.
const FOR_LOOKS: (f64, Duration) = (0.005, Duration::from_millis(20));
const FOR_PASSES: (f64, Duration) = (0.015, Duration::from_millis(60));
/// A costlier pass waits until the tree has settled, since it would be out of date at once.
const CHEAP_PASS: Duration = Duration::from_millis(1);
const CHEAP_UNDER_LOAD: Duration = Duration::from_millis(8);
const SETTLED_AFTER: Duration = Duration::from_millis(25);
/// Where a pass is not paid from the budget, the tree gets this many times its cost to itself.
const REST_AFTER_PASS: u32 = 10;

pub struct PeakSearch {
    /// When `look` should next be called.
    pub due: Option<Instant>,
    /// A server under load has passes of its own, and gets only cheap ones for its peak.
    pub is_under_load: bool,
    look_every: Duration,
    for_looks: Budget,
    for_passes: Budget,
    /// The tracker's growth when the tree last grew to speak of, and when that was.
    last_growth: (u64, Instant),
    /// The same for any change at all.
    last_change: (u64, Instant),
}

impl PeakSearch {
    /// The looks begin after the first sample, so that a short command is left alone.
    pub fn new(sample_every: Duration) -> Self {
        let now = Instant::now();
        Self {
            due: None,
            is_under_load: false,
            look_every: sample_every / LOOKS_IN_A_SAMPLE,
            for_looks: Budget::new(FOR_LOOKS.0, FOR_LOOKS.1),
            for_passes: Budget::new(FOR_PASSES.0, FOR_PASSES.1),
            last_growth: (0, now),
            last_change: (0, now),
        }
    }

    /// Sweeps the tree between two samples.
    pub fn look(&mut self, tree: &mut Tree) {
        self.for_looks.spend(|| tree.sweep_with(Look::Quick));
        self.follow_sweep(tree);
    }

    /// Makes a pass if that is worth it, and sets the next look.
    pub fn follow_sweep(&mut self, tree: &mut Tree) {
        let (now, size, changes) = (Instant::now(), tree.true_use.now, tree.true_use.changes());
        if tree.true_use.growth - self.last_growth.0 > (size.low / 200).max(Bounds::SLACK / 4) {
            self.last_growth = (tree.true_use.growth, now);
        }
        if changes != self.last_change.0 {
            self.last_change = (changes, now);
        }
        let has_settled = now - self.last_growth.1 >= SETTLED_AFTER;
        let cost = tree.last_pass.map_or(CHEAP_PASS, |it| it.cost);
        let is_spared = self.is_under_load && cost > CHEAP_UNDER_LOAD;
        let is_affordable = match self.for_passes.is_available() {
            true => has_settled || cost < CHEAP_PASS || size.high < 32 * Bounds::SLACK,
            // A tree that is asleep cannot be disturbed.
            false => has_settled && has_rested(tree) && !tree.awake().any(Process::is_running),
        };
        if is_affordable && !is_spared && tree.needs_pass() {
            self.for_passes.spend(|| tree.read_pss());
        }
        let is_watched = now - self.last_change.1 < WATCH_FOR
            && size.high >= tree.true_use.peak.low / 2
            && tree.processes.len() <= MOST_PROCESSES;
        self.due = is_watched.then(|| Instant::now() + self.look_every.max(self.for_looks.wait()));
    }
}

fn has_rested(tree: &Tree) -> bool {
    (tree.last_pass.as_ref()).is_none_or(|it| it.ended.elapsed() >= it.cost * REST_AFTER_PASS)
}
