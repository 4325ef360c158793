//! A PSS pass: reading every process's `smaps_rollup`, one after another.
//!
//! That walks every page, 10 to 30 ms for each GiB, and holds the process's memory lock meanwhile.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Tree;
use super::pss_sum::Sum;
use crate::event::{Bounds, Pid, PssPass, Share};
use crate::measure::proc::Look;
use crate::measure::proc::rollup::Rollup;
use crate::sys;

/// Sizes are in KiB.
#[derive(Clone, Copy)]
pub struct Pass {
    /// The plain sum of PSS, if so little moved that it stands as a reading of that moment.
    pub reading: Option<u64>,
    /// That sum, give or take what moved. The tracker's range is wider, since it allows for the
    /// worst, and only that range can make the peak a figure.
    pub estimate: Bounds,
    /// The RES of the processes whose PSS could not be read.
    pub unreadable: u64,
    pub ended: Instant,
    pub cost: Duration,
    /// The tracker's `changes` when it began.
    pub changes_before: u64,
    /// `status` was well behind. New pages can hide in that lag, and only the faults tell of them.
    found_lag: bool,
    rss: u64,
    /// The number of the sweep that ended it.
    sweep: u64,
    is_sent: bool,
}

impl Tree {
    /// The tree must be freshly swept. Another sweep follows, to see what moved meanwhile.
    pub fn read_pss(&mut self) -> Pass {
        let (cpu_before, changes_before) = (sys::thread_cpu(), self.true_use.changes());
        let reading_of = |pid| self.true_use.readings.get(pid).copied();
        let before = Vec::from_iter(self.processes.keys().filter_map(reading_of));
        let (rollups, is_in_transit) = self.read_rollups();
        self.refresh(Look::Exact);
        let after = self.snapshot();
        let has_turnover = self.true_use.add_pass(&rollups, &after, is_in_transit);
        let sum = Sum::of(&before, &self.true_use.readings, &rollups, has_turnover);
        let unknown = if after.has_hidden {
            Bounds::UNKNOWN
        } else {
            sum.unreadable
        };
        let (low, high) = (sum.pss, sum.pss + sum.blur + unknown);
        let least = self.true_use.now.low;
        let reading = Bounds { low, high }.is_tight().then_some(low.max(least));
        let low = low.saturating_sub(sum.blur).max(least);
        self.largest_reading = self.largest_reading.max(low);
        let lags = self.processes.values().map(|it| it.lag[0].unsigned_abs());
        self.outside_pss.note_pass(&rollups);
        *self.last_pass.insert(Pass {
            reading,
            estimate: Bounds {
                low,
                high: high.max(low),
            },
            unreadable: sum.unreadable,
            ended: Instant::now(),
            cost: sys::thread_cpu().saturating_sub(cpu_before),
            changes_before,
            found_lag: lags.sum::<u64>() > Bounds::SLACK / 4,
            rss: rollups.values().map(|rollup| rollup.rss).sum(),
            sweep: self.sweeps,
            is_sent: false,
        })
    }

    /// Also returns whether an address space was being taken down.
    fn read_rollups(&mut self) -> (HashMap<Pid, Rollup>, bool) {
        self.wake_all();
        let (mut rollups, mut is_in_transit) = (HashMap::new(), false);
        for (&pid, process) in &mut self.processes {
            let rollup = process.read_rollup();
            self.has_unreadable |=
                process.memory.is_some() && rollup.is_none() && process.refuses_rollup();
            is_in_transit |= process.is_in_transit() || rollup.is_some() && process.stat.stack == 0;
            let differs = (rollup.zip(process.resident())).is_some_and(|(now, before)| {
                now.rss.abs_diff(before.iter().sum()) > Bounds::SLACK / 8
            });
            if differs {
                // The sweep would skip a process that woke less than a kernel tick ago.
                let before = process.footprint();
                process.refresh(Look::Forced, &mut self.spare_files, &mut self.buffer);
                let of_same_moment = rollup.filter(|_| process.footprint() == before);
                of_same_moment.iter().for_each(|it| process.note_lag(it));
            }
            let share = rollup.map(|Rollup { pss, uss, .. }| Share { pss, uss });
            process.unsent.share |= std::mem::replace(&mut process.share, share) != share;
            rollups.extend(rollup.map(|rollup| (pid, rollup)));
        }
        (rollups, is_in_transit)
    }

    /// The last pass, once. Its sum is left out if the tree has been swept since.
    pub fn take_pass(&mut self) -> Option<PssPass> {
        let pass = self.last_pass.as_mut().filter(|pass| !pass.is_sent)?;
        pass.is_sent = true;
        let announced = self.processes.iter_mut().filter(|(_, it)| it.was_sent);
        let changed = announced.filter_map(|(&pid, process)| {
            std::mem::take(&mut process.unsent.share).then_some((pid, process.share))
        });
        Some(PssPass {
            pss: pass.reading.filter(|_| pass.sweep == self.sweeps),
            rss: pass.rss,
            changed: changed.collect(),
        })
    }

    /// Whether a pass could tell more of the peak than is known now.
    pub fn needs_pass(&self) -> bool {
        let Some(pass) = &self.last_pass else {
            return !self.processes.is_empty();
        };
        let now = self.true_use.now;
        let least = (now.low * Bounds::PASS_WANTED / 2000).max(Bounds::SLACK / 4);
        let is_outdated = self.true_use.changes() - pass.changes_before > least
            || pass.reading.is_none() && pass.unreadable == 0;
        let is_telling = now.high - now.low > least && self.true_use.peak.is_worth_a_pass(now);
        is_outdated && (is_telling || pass.found_lag)
    }
}
