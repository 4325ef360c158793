//! Working out who ended each wait, which the kernel does not tell an ordinary user.
//!
//! Only a thread that is on a core can wake another. On one core that leaves no choice, and on
//! several the sleeper's nearest relative is taken.

use crate::event::{Lane, LaneState, Nanos, Timeline};

const MILLISECOND: Nanos = 1_000_000;
/// How far the time of a wake-up may be off.
const SLACK: Nanos = MILLISECOND / 20;
/// The records of a process end before it has freed its memory, which can take this long.
const LONGEST_EXIT: Nanos = 200 * MILLISECOND;
const LONGEST_THREAD_EXIT: Nanos = 5 * MILLISECOND;
/// How many of the latest exits, and of the latest turns on a core, are considered.
const RECENT: usize = 16;

#[derive(Clone, Copy)]
struct Stretch {
    lane: usize,
    start: Nanos,
    end: Nanos,
}

struct Evidence<'a> {
    lanes: &'a [Lane],
    slack: Nanos,
    /// For each lane, the first lane of its process.
    processes: Vec<usize>,
    /// For each lane, whether it was ever seen waiting for something that any process might give.
    is_talking: Vec<bool>,
    /// The turns on a core by their start, how many have begun, and those that are not long over.
    turns: Vec<Stretch>,
    begun: usize,
    current: Vec<Stretch>,
    exits: Vec<(Nanos, usize)>,
}

pub fn infer(timeline: &mut Timeline) {
    let (mut evidence, end) = (Evidence::of(timeline), timeline.end());
    let mut waits = Vec::new();
    for (index, lane) in timeline.lanes.iter().enumerate() {
        let is_polling = is_polling(lane, lane.parent.map_or(end, |it| evidence.lanes[it].end()));
        for (place, (start, wait)) in lane.since(0).enumerate() {
            let is_outside = matches!(wait.state, LaneState::Timer | LaneState::Disk);
            if wait.state.is_wait() && (is_polling || !is_outside) && wait.end < lane.end() {
                let (lane, end) = (index, wait.end);
                waits.push((Stretch { lane, start, end }, wait.state, place));
            }
        }
    }
    waits.sort_by_key(|(wait, ..)| wait.end);
    let found = Vec::from_iter(waits.into_iter().map(|(wait, state, place)| {
        let child = evidence.exited_child(wait, state, place);
        let waker = (child.map(|(_, lane)| lane))
            .or_else(|| evidence.runner(wait, state))
            .or_else(|| evidence.exited(wait, state));
        (wait.lane, place, waker, child)
    }));
    for (lane, place, waker, child) in found {
        let wait = &mut timeline.lanes[lane].intervals[place];
        wait.waker = waker.map(|waker| waker as u32);
        if let Some((exit, _)) = child {
            (wait.state, wait.end) = (LaneState::Child, wait.end.max(exit));
        }
    }
}

/// Whether its timers only pass the time until the others are done, as a runtime's monitor's do.
fn is_polling(lane: &Lane, parents_end: Nanos) -> bool {
    const MANY_TIMERS: usize = 5;
    let life = lane.end() - lane.start;
    let timers = (lane.intervals.iter()).filter(|it| it.state == LaneState::Timer);
    lane.time_in(LaneState::is_on_core) < life / 20
        && lane.end() + life / 20 >= parents_end
        && (lane.is_thread || timers.count() >= MANY_TIMERS)
}

fn is_talking(lane: &Lane) -> bool {
    use LaneState::{Condition, Lock, Pipe};
    (lane.intervals.iter()).any(|it| matches!(it.state, Pipe | Lock | Condition))
}

impl<'a> Evidence<'a> {
    fn of(timeline: &'a Timeline) -> Self {
        let (mut processes, mut turns, mut exits) = (Vec::new(), Vec::new(), Vec::new());
        for (index, lane) in timeline.lanes.iter().enumerate() {
            let creator = lane.parent.filter(|_| lane.is_thread);
            processes.push(creator.map_or(index, |creator| processes[creator]));
            let on_core = lane.since(0).filter(|(_, it)| it.state.is_on_core());
            turns.extend(on_core.map(|(start, it)| Stretch {
                lane: index,
                start,
                end: it.end,
            }));
            let last = (lane.intervals.iter()).rfind(|it| it.state != LaneState::Zombie);
            exits.extend(last.filter(|_| lane.has_exited).map(|it| (it.end, index)));
        }
        turns.sort_by_key(|turn| turn.start);
        exits.sort();
        Self {
            lanes: &timeline.lanes,
            slack: SLACK + 2 * timeline.resolution,
            processes,
            is_talking: timeline.lanes.iter().map(is_talking).collect(),
            turns,
            begun: 0,
            current: Vec::new(),
            exits,
        }
    }

    /// The exits that may still have been going on at `time`, the latest first.
    fn exits_before(&self, time: Nanos) -> impl Iterator<Item = (Nanos, usize)> {
        let before = &self.exits[..self.exits.partition_point(|it| it.0 <= time + self.slack)];
        (before.iter().rev().take(RECENT).copied()).filter(move |(exit, lane)| {
            let longest = match self.lanes[*lane].is_thread {
                true => LONGEST_THREAD_EXIT,
                false => LONGEST_EXIT,
            };
            exit + longest + self.slack >= time
        })
    }

    /// With the time of its exit. `place` is the wait's index in its lane.
    fn exited_child(
        &self,
        wait: Stretch,
        state: LaneState,
        place: usize,
    ) -> Option<(Nanos, usize)> {
        let next = self.lanes[wait.lane].intervals.get(place + 1);
        let resumed = next
            .filter(|it| it.state == LaneState::Ready)
            .map_or(wait.end, |it| it.end);
        let is_awaited = |&(exit, lane): &(Nanos, usize)| {
            let child = &self.lanes[lane];
            let fits = match state {
                LaneState::Child | LaneState::Asleep => true,
                LaneState::Condition => child.is_thread,
                LaneState::Pipe => !child.is_thread,
                _ => false,
            };
            let is_in_time = exit <= resumed && (exit >= wait.start || state == LaneState::Child);
            fits && is_in_time && child.parent == Some(wait.lane)
        };
        // Where a wake-up's time is an estimate, it can fall before the exit that caused it.
        let later = &self.exits[self.exits.partition_point(|it| it.0 <= wait.end)..];
        let later = later.iter().take(RECENT).copied();
        self.exits_before(wait.end).chain(later).find(is_awaited)
    }

    /// An exit closes pipes and sends signals, after the last record of the lane.
    fn exited(&self, wait: Stretch, state: LaneState) -> Option<usize> {
        let is_waker = |(exit, lane): &(Nanos, usize)| *exit >= wait.start && *lane != wait.lane;
        let (_, lane) = self.exits_before(wait.end).find(is_waker)?;
        self.may_be_stranger(wait, state).then_some(lane)
    }

    /// A brief sleep in a lane that never waits for strangers is more likely for the disk.
    fn may_be_stranger(&self, wait: Stretch, state: LaneState) -> bool {
        state != LaneState::Asleep || self.is_talking[wait.lane]
    }

    /// Must be asked in the order of the waits' ends.
    fn runner(&mut self, wait: Stretch, state: LaneState) -> Option<usize> {
        let begun = self.turns.partition_point(|turn| turn.start <= wait.end);
        (self.current).extend(&self.turns[std::mem::replace(&mut self.begun, begun)..begun]);
        (self.current).retain(|turn| turn.end + self.slack >= wait.end);
        let parent = |lane: usize| self.lanes[self.processes[lane]].parent;
        let may_be_stranger = self.may_be_stranger(wait, state);
        let rank = |turn: &Stretch| {
            let is_own_process = self.processes[turn.lane] == self.processes[wait.lane];
            let is_child = self.lanes[turn.lane].parent == Some(wait.lane);
            let is_likely = match state {
                LaneState::Child => is_child,
                LaneState::Pipe => is_child || parent(turn.lane) == parent(wait.lane),
                LaneState::Asleep => {
                    is_own_process || is_child || parent(wait.lane) == Some(turn.lane)
                }
                _ => is_own_process,
            };
            // Other programs may have had the core in between.
            let mut later = self.lanes[turn.lane].since(wait.end).map(|it| it.1.state);
            let is_displaced = later.next() == Some(LaneState::Ready);
            let is_in_time = match turn.end > wait.start {
                _ if state == LaneState::Spinning => true,
                true => is_displaced || turn.end + self.slack >= wait.end,
                false => is_displaced && is_likely,
            };
            // Among equals, the waker is the one that soonest goes on to wait itself.
            (turn.lane != wait.lane && is_in_time && (is_likely || may_be_stranger)).then(|| {
                let is_odd = state == LaneState::Child && !is_child;
                let gap = wait.end.saturating_sub(turn.end);
                (is_odd, gap, !is_likely, turn.end, turn.lane)
            })
        };
        let recent = self.turns[..begun].iter().rev().take(RECENT);
        Some(self.current.iter().chain(recent).filter_map(rank).min()?.4)
    }
}
