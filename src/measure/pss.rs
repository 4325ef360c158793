//! PSS passes, and when one is worth its cost.
//!
//! Reading `smaps_rollup` walks every page, about 10 ms for each GiB, and holds the target's memory
//! lock meanwhile. So passes live on an allowance, and the few that must not be missed borrow.

use std::time::{Duration, Instant};

use super::allowance::Allowance;
use super::tree::Tree;
use crate::event::PssPass;

const REFRESH: Duration = Duration::from_millis(500);
/// In one trial; further ones wait for the allowance.
const MOST_BORROWED: u32 = 2;

/// Sizes are in KiB.
#[derive(Default)]
pub struct Passes {
    /// When the last one was, and the sum of RES then.
    last: Option<(Instant, u64)>,
    rss_at_last_tick: u64,
    highest_rss_in_a_pass: u64,
    peak: Option<u64>,
    may_borrow: u32,
}

impl Passes {
    pub fn new(is_peak_held: bool) -> Self {
        Self {
            may_borrow: if is_peak_held { 0 } else { MOST_BORROWED },
            ..Self::default()
        }
    }

    pub fn is_due(&mut self, rss: u64, allowance: &mut Allowance) -> bool {
        let has_settled = rss <= std::mem::replace(&mut self.rss_at_last_tick, rss) * 51 / 50;
        if allowance.is_available() {
            return self.last.is_none_or(|(when, rss_then)| {
                when.elapsed() >= REFRESH || rss.abs_diff(rss_then) > rss_then / 20
            });
        }
        // A new plateau is probably the peak, which a result is about.
        let borrows =
            has_settled && rss > self.highest_rss_in_a_pass * 11 / 10 && self.may_borrow > 0;
        self.may_borrow -= u32::from(borrows);
        borrows
    }

    /// The tree must be freshly swept.
    pub fn pass(&mut self, tree: &mut Tree) -> PssPass {
        let mut pass = PssPass {
            pss: Some(0),
            ..PssPass::default()
        };
        let mut counted = Vec::new();
        for (&pid, process) in &mut tree.processes {
            let reading = process
                .memory
                .and_then(|_| process.read_share(&mut tree.buffer));
            match reading {
                Some((share, rss)) => {
                    pass.pss = pass.pss.map(|sum| sum + share.pss);
                    pass.rss += rss;
                    counted.push((pid, rss));
                }
                // A zombie has no memory to miss; anyone else's makes the total a guess.
                None if process.memory.is_none()
                    && process.activity.state == 'Z'
                    && process.activity.threads <= 1 => {}
                None => pass.pss = None,
            }
            let share = reading.map(|(share, _)| share);
            if std::mem::replace(&mut process.share, share) != share {
                pass.changed.push((pid, share));
            }
        }
        // If one let go of its pages during the pass, those read after it have counted them again.
        tree.sweep();
        let has_let_go = |(pid, rss): &(_, u64)| {
            tree.processes
                .get(pid)
                .and_then(|process| process.memory)
                .is_none_or(|now| now.resident() < rss / 2)
        };
        let let_go: u64 = counted
            .iter()
            .rev()
            .skip(1)
            .filter(|reading| has_let_go(reading))
            .map(|(_, rss)| rss)
            .sum();
        pass.pss = pass.pss.filter(|&sum| sum > 0 && let_go <= sum / 50);
        self.last = Some((Instant::now(), pass.rss));
        if pass.pss.is_some() {
            self.peak = self.peak.max(pass.pss);
            self.highest_rss_in_a_pass = self.highest_rss_in_a_pass.max(pass.rss);
        }
        pass
    }

    /// `None` unless some pass came near the peak of RES: an early one would pass for the peak.
    pub fn peak(&self, peak_rss: u64) -> Option<u64> {
        self.peak
            .filter(|_| self.highest_rss_in_a_pass >= peak_rss * 4 / 5)
    }
}
