//! The tree's true use of memory (the sum of its PSS), as a range that holds between PSS passes.
//!
//! Each kind of page (anonymous, file, shared) has a range, kept by these rules and no others:
//!
//! 1. A kind's use is at most the sum of the processes' resident pages of that kind. Processes that
//!    have called exec share no anonymous page, so anonymous use is at least the sum of theirs.
//! 2. Anonymous use rises by at least the growth of RSan, and by at most what the faults brought:
//!    a page each, or a huge page as often as the host has given one out.
//! 3. The use of files and shared memory rises by at most the net growth of their resident pages,
//!    and never above what the whole host holds of that kind.
//! 4. Any use falls by at most what the processes have let go. So an earlier moment held at most a
//!    later one's use plus what was let go since.
//! 5. Faults that no live process explains were made by processes that have ended. None of those
//!    was larger than the largest that the kernel reports at the end.
//! 6. A pass is off by at most what moved during it. If a process began or ended meanwhile, it
//!    gives no upper end.
//!
//! `simulator.rs` checks them against a model of every page. Sizes are in KiB.

mod movement;
mod peak;
#[cfg(test)]
mod simulator;

use std::collections::HashMap;

pub use self::peak::PeakUse;

use self::movement::Movement;
use crate::event::{Bounds, Pid};
use crate::measure::proc::rollup::{ANON, ByKind, Rollup};

/// One process at one sweep.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reading {
    pub pid: Pid,
    pub started: u64,
    /// The start of its stack, which fork keeps and exec changes; 0 where /proc hides it.
    pub stack: u64,
    /// Whether it has not called exec since it was forked.
    pub is_forked: bool,
    /// Whether it has a child, or may have had one since the last sweep.
    pub is_parent: bool,
    /// `None` without an address space of its own, as for a zombie.
    pub resident: Option<ByKind<u64>>,
    pub high_water: u64,
    /// Its own page faults, at one page each.
    pub faulted: u64,
}

/// What the whole host has done so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct HostCounts {
    pub faulted: u64,
    pub huge_faulted: u64,
    pub pids: u64,
}

/// The whole tree at one sweep.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub readings: Vec<Reading>,
    /// Every fault so far, at one page each, with those of ended processes.
    pub faulted: u64,
    /// A process may have ended with nobody to report its faults, so the host's must stand in.
    pub may_lack_faults: bool,
    pub host: HostCounts,
    pub pages_in_huge_page: u64,
    pub host_holds: ByKind<Option<u64>>,
    /// Some process's memory cannot be seen at all.
    pub has_hidden: bool,
    /// The sweep took so long that its readings are not of one moment.
    pub is_late: bool,
}

#[derive(Default)]
pub struct TrueUse {
    /// As of the last snapshot.
    pub now: Bounds,
    pub peak: PeakUse,
    /// How much can have been added so far. It stands still while the tree has settled.
    pub growth: u64,
    pub readings: HashMap<Pid, Reading>,
    kinds: ByKind<Bounds>,
    /// The part of the tree's faults that earlier intervals have dealt with.
    pub explained: u64,
    /// The host's counts at the last sweep, and at the last before any fault still to be reported.
    host: HostCounts,
    settled_host: HostCounts,
}

impl TrueUse {
    /// For a tree that was running before we came, whose earlier peaks are not ours to report.
    pub fn start_from(snapshot: &Snapshot) -> Self {
        let mut true_use = Self::default();
        true_use.update(snapshot);
        // Its forked processes may have pages from a parent outside the tree.
        true_use.kinds[ANON].high = Bounds::UNKNOWN;
        true_use.peak = PeakUse::default();
        true_use.update(snapshot);
        true_use
    }

    /// How much can have been added or let go so far.
    pub fn changes(&self) -> u64 {
        self.growth.saturating_add(self.peak.released)
    }

    pub fn update(&mut self, snapshot: &Snapshot) {
        self.advance(&Movement::since(self, snapshot), snapshot);
    }

    /// Applies rule 6 to a pass made between the last snapshot and `after`, and returns whether a
    /// process began or ended. `is_in_transit` says that one was ending all the while.
    pub fn add_pass(
        &mut self,
        rollups: &HashMap<Pid, Rollup>,
        after: &Snapshot,
        is_in_transit: bool,
    ) -> bool {
        let moved = Movement::since(self, after);
        let has_turnover = moved.has_turnover || is_in_transit;
        let mut found = [Bounds::default(); 3];
        for now in &after.readings {
            let before = self.readings.get(&now.pid);
            let rollup = before.filter(|it| it.has_address_space_of(now));
            let shares = match rollup.and(rollups.get(&now.pid)) {
                Some(rollup) => rollup.shares(moved.has_relatives(now) || now.is_parent),
                None => now.sizes().map(|high| Bounds { low: 0, high }),
            };
            found = [0, 1, 2].map(|kind| found[kind].plus(shares[kind]));
        }
        self.advance(&moved, after);
        for (kind, (bounds, change)) in self.kinds.iter_mut().zip(moved.kinds).enumerate() {
            // A page that gains a mapper during the pass is counted again; a copy never is.
            let counted_again = only_if(kind != ANON, change.added);
            let excess = change.dropped + change.transient + counted_again;
            let low = found[kind].low.saturating_sub(excess);
            let high = match has_turnover {
                true => Bounds::UNKNOWN,
                false => found[kind].high + change.dip + change.added,
            };
            // Where the two disagree, a process outside the tree has moved the shares.
            (bounds.low, bounds.high) = (bounds.low.clamp(low, high), bounds.high.clamp(low, high));
        }
        self.settle(after);
        has_turnover
    }

    fn advance(&mut self, moved: &Movement, snapshot: &Snapshot) {
        // An ended process's faults reach its parent's count a moment after it has gone.
        let is_owed_faults = snapshot.faulted < moved.explained;
        self.peak.add(self.kinds, moved, snapshot, is_owed_faults);
        self.growth = self.growth.saturating_add(moved.unseen.size);
        for (bounds, change) in self.kinds.iter_mut().zip(moved.kinds) {
            bounds.low = (bounds.low + change.grown).saturating_sub(change.dropped);
            bounds.high = bounds.high.saturating_add(change.added);
            self.growth = self.growth.saturating_add(change.added);
        }
        // A new child may have inherited what an ended process brought.
        self.kinds[ANON].high += only_if(moved.has_forked, moved.unseen.size);
        self.settled_host = match () {
            () if is_owed_faults => self.settled_host,
            () if snapshot.is_late => self.host,
            () => snapshot.host,
        };
        (self.explained, self.host) = (moved.explained, snapshot.host);
        self.readings = snapshot.readings.iter().map(|it| (it.pid, *it)).collect();
        self.settle(snapshot);
    }

    /// Applies the limits of rules 1 and 3, and adds up the kinds.
    fn settle(&mut self, snapshot: &Snapshot) {
        let readings = || snapshot.readings.iter();
        let unshared = readings().filter(|it| !it.is_forked);
        let unshared = unshared.map(|it| it.sizes()[ANON]).sum();
        self.kinds[ANON].low = self.kinds[ANON].low.max(unshared);
        for (kind, bounds) in self.kinds.iter_mut().enumerate() {
            let sum = readings().map(|it| it.sizes()[kind]).sum();
            let most = snapshot.host_holds[kind].unwrap_or(sum).min(sum);
            bounds.low = bounds.low.min(sum);
            bounds.high = bounds.high.min(most).max(bounds.low);
        }
        self.now = self.kinds.into_iter().fold(Bounds::default(), Bounds::plus);
        if snapshot.has_hidden {
            self.now.high = Bounds::UNKNOWN;
        }
        self.peak.narrow(self.now, snapshot.is_late);
    }
}

fn only_if(condition: bool, size: u64) -> u64 {
    if condition { size } else { 0 }
}

impl Reading {
    pub fn sizes(&self) -> ByKind<u64> {
        self.resident.unwrap_or_default()
    }

    pub fn has_address_space_of(&self, later: &Self) -> bool {
        (self.stack == later.stack || self.stack == 0 || later.stack == 0)
            && (self.started, self.is_forked) == (later.started, later.is_forked)
            && self.resident.and(later.resident).is_some()
    }
}
