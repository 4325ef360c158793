//! The peak of the true use: the most that is sure, and the intervals that may have had more.

use super::movement::{Change, Movement, Unseen};
use super::{Snapshot, only_if};
use crate::event::Bounds;
use crate::measure::proc::rollup::ByKind;

/// Beyond this many, the latest open intervals are merged, which can only widen the range.
const MOST_OPEN: usize = 256;

/// The time between two sweeps.
#[derive(Debug, Clone, Copy)]
struct Interval {
    /// Without what was unseen, the use never passed this.
    high: u64,
    unseen: Unseen,
    /// How far it can have been above that of the latest sweep.
    released: u64,
}

impl Interval {
    /// One interval for two. `both` adds their amounts where one moment may lie in each, and
    /// otherwise takes the larger.
    fn joined(mut self, other: Self, high: u64, both: fn(u64, u64) -> u64) -> Self {
        self.unseen.size = both(self.unseen.size, other.unseen.size);
        self.unseen.processes = both(self.unseen.processes, other.unseen.processes);
        self.unseen.counted = self.unseen.counted.min(other.unseen.counted);
        (self.high, self.released) = (high, both(self.released, other.released));
        self
    }
}

#[derive(Debug, Clone, Default)]
pub struct PeakUse {
    pub low: u64,
    /// The most that one process was seen to have held.
    pub largest_process: u64,
    /// Everything that can have been let go so far.
    pub released: u64,
    /// The intervals that may have been well above `low`, and the highest of all the others.
    open: Vec<Interval>,
    closed: u64,
    /// The highest of the intervals in which a process began or ended.
    at_turnover: u64,
    /// The last interval, if it may reach into the next.
    unfinished: Option<Interval>,
    is_owed_faults: bool,
}

impl PeakUse {
    pub(super) fn add(
        &mut self,
        start: ByKind<Bounds>,
        moved: &Movement,
        snapshot: &Snapshot,
        is_owed_faults: bool,
    ) {
        let sum = |part: fn(&Change) -> u64| moved.kinds.iter().map(part).sum::<u64>();
        let highs = moved.kinds.iter().enumerate().map(|(kind, change)| {
            let of_host = snapshot.host_holds[kind].unwrap_or(Bounds::UNKNOWN);
            let by_host = of_host + change.dropped + change.transient;
            (start[kind].high + change.rise).min(change.top.min(by_host))
        });
        let own = Interval {
            high: (highs.sum::<u64>()).max(only_if(snapshot.has_hidden, Bounds::UNKNOWN)),
            unseen: moved.unseen,
            released: sum(|it| it.dropped + it.transient),
        };
        // No one moment divides an unfinished interval from this one: processes may be in either.
        let interval = self.unfinished.map_or(own, |last| {
            let mixed = (last.high + sum(|it| it.rise)).min(own.high + last.released);
            last.joined(own, mixed.max(own.high), u64::saturating_add)
        });
        let is_of_one_moment = !snapshot.is_late && !self.is_unfinished();
        // In a late sweep, one ended process's faults can hide that another's are still to come.
        let goes_on = is_owed_faults || snapshot.is_late && moved.has_turnover;
        self.unfinished = (goes_on.then_some(interval)).or(snapshot.is_late.then_some(own));
        self.is_owed_faults = is_owed_faults;
        if is_of_one_moment {
            let with_spike = start.iter().map(|it| it.low).sum::<u64>() + moved.spike;
            self.low = self.low.max(with_spike.saturating_sub(sum(|it| it.dip)));
        }
        self.largest_process = self.largest_process.max(moved.largest_process);
        self.at_turnover = (self.at_turnover).max(only_if(moved.has_turnover, interval.high));
        self.released = (self.released + own.released + own.unseen.size).min(Bounds::UNKNOWN);
        (self.open.iter_mut()).for_each(|open| open.released += sum(|it| it.dropped));
        match self.open.get_mut(MOST_OPEN) {
            Some(last) => *last = last.joined(interval, last.high.max(interval.high), u64::max),
            None => self.open.push(interval),
        }
    }

    pub(super) fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Applies rule 4 to what the tree holds `now`.
    pub(super) fn narrow(&mut self, now: Bounds, is_late: bool) {
        self.low = self.low.max(only_if(!is_late, now.low));
        self.open.retain_mut(|open| {
            open.high = open.high.min(now.high + open.released);
            let high = open.high + open.unseen.size;
            let is_open = is_far(self.low, high);
            self.closed = (self.closed).max(only_if(!is_open, high));
            is_open
        });
    }

    /// Whether a pass could show a new peak, or rule out an earlier one.
    pub fn is_worth_a_pass(&self, now: Bounds) -> bool {
        let may_narrow = |it: &Interval| is_far(self.low.max(now.low + it.released), it.high);
        is_far(self.low, now.high) || self.open.iter().any(may_narrow)
    }

    /// Applies rule 5. `reaped` is the kernel's high-water mark of the processes that it has
    /// reported by now, and `ceiling` that of all processes.
    pub fn bounds(&self, reaped: u64, ceiling: u64) -> Bounds {
        let ceiling = ceiling.max(self.largest_process);
        let highs = self.open.iter().map(|Interval { high, unseen, .. }| {
            let room = unseen.processes.saturating_mul(ceiling);
            high + unseen.size.min(room.saturating_sub(unseen.counted))
        });
        let high = highs.fold(self.low.max(self.closed), u64::max);
        // A mapped file can grow a process with hardly a fault, just before its end.
        let missed = self.at_turnover.min(high) + reaped.saturating_sub(self.largest_process);
        let unreported = only_if(self.is_owed_faults, Bounds::UNKNOWN);
        Bounds {
            low: self.low,
            high: high.max(missed).max(unreported),
        }
    }
}

fn is_far(low: u64, high: u64) -> bool {
    !Bounds { low, high }.is_within(Bounds::PASS_WANTED)
}
