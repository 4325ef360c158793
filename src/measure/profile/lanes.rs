//! Writing a tree's [`Timeline`] as its threads change state.
//!
//! A switch record says when a sleeper got a core, but not when it woke. The kernel does add up each
//! thread's wait for a core, and what the records leave unexplained of that followed its wake-ups.

use std::time::Duration;

use indexmap::IndexSet;

use super::names::{FunctionId, Functions};
use super::thread::State;
use super::wakers;
use crate::event::{Interval, Lane, LaneState, Nanos, Timeline};

/// A woken thread seldom waits longer than this for a core, however long it has slept.
const USUAL_DELAY: Nanos = 10_000_000;

#[derive(Default)]
pub struct Lanes {
    drafts: Vec<Draft>,
    functions: IndexSet<FunctionId>,
    pub marks: Vec<(Nanos, String)>,
    intervals: usize,
    cut: Option<Nanos>,
    /// How many lanes are on a core, and when the last one left it.
    on_core: usize,
    last_on_core: Nanos,
    /// The sum of the delays that were read, and of the lengths of the sleeps that they followed.
    delays: [f64; 2],
}

#[derive(Default)]
pub struct Draft {
    pub lane: Lane,
    /// What the last sample found.
    function: Option<u32>,
    is_spinning: bool,
    /// CPU time that a source without switch records has found since the last interval.
    pub unplaced_cpu: Nanos,
    /// The kernel's sum of the thread's waits for a core, as far as the intervals explain it.
    pub run_delay: Option<Nanos>,
    /// The sleeps that have ended since that sum was read.
    sleeps: Vec<EndedSleep>,
    is_on_core: bool,
}

struct EndedSleep {
    index: usize,
    /// How much earlier it must have ended, if another lane ended it.
    least_delay: Nanos,
}

pub fn nanos(time: Duration) -> Nanos {
    time.as_nanos() as Nanos
}

impl Lanes {
    pub fn add(&mut self, lane: Lane) -> Option<usize> {
        if self.drafts.len() >= Timeline::MOST_LANES {
            self.cut(lane.start);
        }
        self.cut.is_none().then(|| {
            self.drafts.push(Draft {
                lane,
                ..Draft::default()
            });
            self.drafts.len() - 1
        })
    }

    pub fn draft(&mut self, lane: Option<usize>) -> Option<&mut Draft> {
        self.drafts.get_mut(lane?)
    }

    pub fn cut(&mut self, time: Nanos) {
        self.cut.get_or_insert(time);
    }

    /// Forgets all that has happened.
    pub fn reset(&mut self) {
        for Draft { lane, sleeps, .. } in &mut self.drafts {
            (lane.start, lane.intervals, lane.execs, *sleeps) = Default::default();
        }
        (self.marks, self.intervals, self.cut, self.last_on_core) = Default::default();
    }

    /// Whether a sample has found the lane in another function than the one before it did.
    pub fn has_moved(&self, lane: usize, function: Option<FunctionId>, is_spinning: bool) -> bool {
        let draft = &self.drafts[lane];
        let old = draft.function.map(|index| self.functions[index as usize]);
        old.is_some() && (old, draft.is_spinning) != (function, is_spinning)
    }

    pub fn note_sample(&mut self, lane: usize, function: Option<FunctionId>, is_spinning: bool) {
        self.drafts[lane].function = self.name(function);
        self.drafts[lane].is_spinning = is_spinning;
    }

    fn name(&mut self, function: Option<FunctionId>) -> Option<u32> {
        Some(self.functions.insert_full(function?).0 as u32)
    }

    /// The lane has spent `length` in the state `old`, and goes on in `new`.
    pub fn record(&mut self, lane: usize, [old, new]: [State; 2], length: Nanos) {
        let draft = &mut self.drafts[lane];
        let (function, placed) = (draft.function, draft.unplaced_cpu.min(length));
        let on_core = match draft.is_spinning {
            true => LaneState::Spinning,
            false => LaneState::Running,
        };
        draft.unplaced_cpu -= placed;
        if placed > 0 {
            self.extend(lane, on_core, function, placed);
        }
        let (state, name) = match old {
            State::Running => (on_core, function),
            State::Ready => (LaneState::Ready, None),
            State::Asleep(None) => (LaneState::Asleep, None),
            State::Asleep(Some(site)) => (site.cause, self.name(site.caller)),
        };
        if length > placed {
            self.extend(lane, state, name, length - placed);
        }
        if new == State::Running && old != State::Running && self.cut.is_none() {
            self.extend(lane, LaneState::Ready, None, 0);
            self.note_wake(lane);
        }
        let draft = &mut self.drafts[lane];
        if old == State::Running {
            self.last_on_core = draft.lane.end();
        }
        self.on_core -= usize::from(draft.is_on_core);
        draft.is_on_core = new == State::Running;
        self.on_core += usize::from(draft.is_on_core);
    }

    fn note_wake(&mut self, lane: usize) -> Option<()> {
        let Draft { lane, sleeps, .. } = &mut self.drafts[lane];
        let index = lane.intervals.len().checked_sub(2)?;
        let sleep = Some(lane.intervals[index]).filter(Interval::is_sleep)?;
        let may_be_woken = !matches!(sleep.state, LaneState::Timer | LaneState::Disk)
            && self.last_on_core > lane.start_of(index);
        let least_delay = match may_be_woken && self.on_core == 0 {
            true => sleep.end.saturating_sub(self.last_on_core),
            false => 0,
        };
        sleeps.push(EndedSleep { index, least_delay });
        Some(())
    }

    /// Moves the ends of the lane's latest sleeps back to when it woke, which for one sleep is exact.
    /// `run_delay` is `None` if it can no longer be read; the other lanes' delays then stand in.
    pub fn note_run_delay(&mut self, lane: usize, run_delay: Option<Nanos>) {
        let draft = &mut self.drafts[lane];
        let (lane, mut sleeps) = (&mut draft.lane, std::mem::take(&mut draft.sleeps));
        let explained = std::mem::replace(&mut draft.run_delay, run_delay);
        let mut left =
            (run_delay.zip(explained)).map(|(all, explained)| all.saturating_sub(explained));
        sleeps.sort_by_key(|sleep| sleep.least_delay);
        for EndedSleep { index, least_delay } in &sleeps {
            if *least_delay <= left.map_or(USUAL_DELAY, |left| left + left / 4) {
                lane.intervals[*index].end -= least_delay;
                left = left.map(|left| left.saturating_sub(*least_delay));
            }
        }
        let length = |lane: &Lane, index: usize| lane.intervals[index].end - lane.start_of(index);
        let weight = |lane: &Lane, index: usize| length(lane, index).min(USUAL_DELAY) as f64;
        let weights: f64 = sleeps.iter().map(|sleep| weight(lane, sleep.index)).sum();
        let [delay, weights] = left.map_or(self.delays, |left| [left as f64, weights]);
        if left.is_some() && !sleeps.is_empty() {
            self.delays = [
                self.delays[0] + delay.min(weights),
                self.delays[1] + weights,
            ];
        }
        for EndedSleep { index, .. } in sleeps {
            let own = (delay * weight(lane, index) / weights) as Nanos;
            lane.intervals[index].end -= own.min(length(lane, index));
        }
    }

    pub fn extend(&mut self, lane: usize, state: LaneState, name: Option<u32>, length: Nanos) {
        let draft = &mut self.drafts[lane];
        let start = draft.lane.end();
        let end = (start + length).min(self.cut.unwrap_or(Nanos::MAX));
        if state == LaneState::Ready {
            draft.run_delay = draft.run_delay.map(|sum| sum + length);
        }
        match draft.lane.intervals.last_mut() {
            _ if self.cut.is_some_and(|cut| start >= cut) => {}
            Some(last) if (last.state, last.name) == (state, name) => last.end = end,
            _ => {
                let waker = None;
                (draft.lane.intervals).push(Interval {
                    end,
                    state,
                    name,
                    waker,
                });
                self.intervals += 1;
            }
        }
        if self.intervals >= Timeline::MOST_INTERVALS {
            self.cut(end);
        }
    }

    pub fn into_timeline(self, functions: &Functions, resolution: Nanos) -> Timeline {
        let mut names = IndexSet::new();
        let renamed = Vec::from_iter(self.functions.iter().map(|id| {
            let name = &functions[functions.resolved(*id)?].name;
            Some(names.insert_full(name.clone()).0 as u32)
        }));
        // A lane that lived outside the window is left out, and its parent stands in for it.
        let (mut lanes, mut places) = (Vec::new(), Vec::<Option<usize>>::new());
        for Draft { mut lane, .. } in self.drafts {
            lane.parent = lane.parent.and_then(|parent| places[parent]);
            if lane.intervals.is_empty() {
                places.push(lane.parent);
                continue;
            }
            for interval in &mut lane.intervals {
                interval.name = interval.name.and_then(|name| renamed[name as usize]);
            }
            lane.has_exited &= self.cut.is_none_or(|cut| lane.end() < cut);
            places.push(Some(lanes.len()));
            lanes.push(lane);
        }
        let mut timeline = Timeline {
            resolution,
            is_cut: self.cut.is_some(),
            names: names.into_iter().collect(),
            lanes,
            marks: self.marks,
            ..Timeline::default()
        };
        wakers::infer(&mut timeline);
        timeline
    }
}

impl Draft {
    pub fn wants_run_delay(&self) -> bool {
        self.run_delay.is_none() || !self.sleeps.is_empty()
    }
}
