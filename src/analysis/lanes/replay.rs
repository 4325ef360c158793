//! Playing a timeline again on another number of cores.
//!
//! Work takes as long as it did, and lanes that outnumber the cores share them equally. A wait ends
//! when its waker has come as far as it had then. A wait for something outside keeps its length.
//! A message that was there before it was taken is a wait of no length, which ends at its sending.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::event::{Interval, Lane, LaneState, Nanos, Timeline};

/// For each lane, when it starts and then when each of its intervals ends.
pub struct Schedule(pub Vec<Vec<Nanos>>);

/// When its lane has come to `time`, the lane `waiter` may pass its `step` in a [`Schedule`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wakeup {
    time: Nanos,
    waiter: usize,
    step: usize,
}

pub struct Replay<'a> {
    lanes: &'a [Lane],
    /// Each lane's wake-ups of others, in the order of time.
    wakeups: Vec<Vec<Wakeup>>,
    /// An Erlang call is over when it returns, whatever timers other processes still wait for.
    ends_with_first_lane: bool,
}

/// Gives the time at which a lane's waker ended its wait.
pub fn waking_times(timeline: &Timeline) -> impl Fn(usize, &Interval) -> Nanos {
    let messages = (timeline.messages.iter()).map(|it| ((it.from, it.to, it.arrived), it.sent));
    let sent = HashMap::<_, _>::from_iter(messages);
    move |lane, wait| {
        let sent = (wait.waker).and_then(|waker| sent.get(&(waker as usize, lane, wait.end)));
        sent.copied().unwrap_or(wait.end)
    }
}

/// Whether the interval is a wait that no number of cores would shorten.
pub fn is_fixed_wait(lane: &Lane, interval: &Interval) -> bool {
    // Nothing follows from a wait that never ended.
    interval.is_sleep() && interval.waker.is_none() && interval.end < lane.end()
}

impl<'a> Replay<'a> {
    pub fn of(timeline: &'a Timeline) -> Self {
        let mut wakeups = vec![Vec::new(); timeline.lanes.len()];
        let woken_at = waking_times(timeline);
        for (waiter, lane) in timeline.lanes.iter().enumerate() {
            let wakers = (lane.intervals.iter())
                .map(|it| (it.waker.map(|it| it as usize), woken_at(waiter, it)));
            let steps = [(lane.parent, lane.start)].into_iter().chain(wakers);
            for (step, (waker, time)) in steps.enumerate() {
                if let Some(waker) = waker {
                    wakeups[waker].push(Wakeup { time, waiter, step });
                }
            }
        }
        wakeups.iter_mut().for_each(|it| it.sort_unstable());
        Self {
            lanes: &timeline.lanes,
            wakeups,
            ends_with_first_lane: timeline.erlang_nodes > 0 && !timeline.is_cut,
        }
    }

    /// The schedule on so many cores, and how long no lane ran in it.
    pub fn on(&self, cores: usize) -> (Schedule, Nanos) {
        let progress = |lane: &Lane| Progress {
            is_woken: vec![false; lane.intervals.len() + 1],
            ..Progress::default()
        };
        let mut machine = Machine {
            progress: Vec::from_iter(self.lanes.iter().map(progress)),
            movable: Vec::from_iter(0..self.lanes.len()),
            ..Machine::default()
        };
        let mut idle = 0;
        loop {
            while let Some(lane) = machine.movable.pop() {
                machine.advance(lane, &self.lanes[lane], &self.wakeups[lane]);
            }
            let (before, was_idle) = (machine.now, machine.working.is_empty());
            let first = machine.progress.first().zip(self.lanes.first());
            let has_returned =
                first.is_some_and(|(at, lane)| at.times.len() > lane.intervals.len());
            if self.ends_with_first_lane && has_returned || machine.tick(cores).is_none() {
                break;
            }
            idle += u64::from(was_idle) * (machine.now - before);
        }
        // A lane may be unfinished: outlasting a call, or stuck in a damaged timeline.
        let whole = |(mut progress, lane): (Progress, &Lane)| {
            (progress.times).resize(lane.intervals.len() + 1, machine.now);
            progress.times
        };
        let times = machine.progress.into_iter().zip(self.lanes).map(whole);
        (Schedule(times.collect()), idle)
    }
}

#[derive(Default)]
struct Progress {
    times: Vec<Nanos>,
    /// How far it has come, in the recorded time.
    position: Nanos,
    wakeups_done: usize,
    is_blocked: bool,
    /// Whether the waker of each step has come.
    is_woken: Vec<bool>,
}

#[derive(Default)]
struct Machine {
    now: Nanos,
    /// The work that a lane would have done by now if it had always been working.
    work_done: Nanos,
    /// Lanes by the `work_done`, or else the time, at which they next move on.
    working: BinaryHeap<Reverse<(Nanos, usize)>>,
    waiting: BinaryHeap<Reverse<(Nanos, usize)>>,
    progress: Vec<Progress>,
    movable: Vec<usize>,
}

impl Machine {
    /// Moves time on until a lane can move. `None` if none ever will.
    fn tick(&mut self, cores: usize) -> Option<()> {
        let slowdown = (self.working.len() as f64 / cores as f64).max(1.0);
        let work_end = self.working.peek().map(|Reverse((goal, _))| {
            self.now + (goal.saturating_sub(self.work_done) as f64 * slowdown) as Nanos
        });
        let wait_end = self.waiting.peek().map(|Reverse((end, _))| *end);
        let next = work_end.into_iter().chain(wait_end).min()?;
        let lane = if work_end == Some(next) {
            let Reverse((goal, lane)) = self.working.pop()?;
            self.work_done = self.work_done.max(goal);
            lane
        } else {
            self.work_done += ((next - self.now) as f64 / slowdown) as Nanos;
            self.waiting.pop()?.0.1
        };
        self.now = next;
        self.movable.push(lane);
        Some(())
    }

    /// Takes the lane as far as it can go without time passing.
    fn advance(&mut self, index: usize, lane: &Lane, wakeups: &[Wakeup]) {
        loop {
            let progress = &self.progress[index];
            let (step, position) = (progress.times.len(), progress.position);
            let has_parent = lane.parent.is_some();
            // Step 0 is the wait for the lane's start.
            let (end, is_work, has_waker, is_fixed) = match step.checked_sub(1) {
                None => (lane.start, false, has_parent, !has_parent),
                Some(at) if let Some(it) = lane.intervals.get(at) => {
                    let is_work = it.state == LaneState::Running;
                    (it.end, is_work, it.waker.is_some(), is_fixed_wait(lane, it))
                }
                Some(_) => {
                    self.wake(index, wakeups, Nanos::MAX);
                    return;
                }
            };
            // A lane wakes others before it waits, so that two can never wait for each other.
            let reached = if is_work { position } else { end };
            let next_wakeup = (step > 0).then(|| self.wake(index, wakeups, reached));
            let progress = &mut self.progress[index];
            if is_work && position < end {
                progress.position = next_wakeup.flatten().map_or(end, |time| time.min(end));
                let goal = self.work_done + (progress.position - position);
                return self.working.push(Reverse((goal, index)));
            }
            progress.position = end;
            if has_waker && !progress.is_woken[step] {
                progress.is_blocked = true;
                return;
            }
            if is_fixed && position < end {
                return (self.waiting).push(Reverse((self.now + (end - position), index)));
            }
            progress.times.push(self.now);
        }
    }

    /// Carries out the lane's wake-ups up to `time`, and returns the time of its next.
    fn wake(&mut self, lane: usize, wakeups: &[Wakeup], time: Nanos) -> Option<Nanos> {
        for wakeup in &wakeups[self.progress[lane].wakeups_done..] {
            if wakeup.time > time {
                return Some(wakeup.time);
            }
            self.progress[lane].wakeups_done += 1;
            let waiter = &mut self.progress[wakeup.waiter];
            waiter.is_woken[wakeup.step] = true;
            if waiter.times.len() == wakeup.step && std::mem::take(&mut waiter.is_blocked) {
                self.movable.push(wakeup.waiter);
            }
        }
        None
    }
}

impl Schedule {
    pub fn end(&self) -> Nanos {
        let ends = self.0.iter().filter_map(|times| times.last());
        ends.copied().max().unwrap_or_default()
    }

    /// Where a recorded moment of a lane falls.
    pub fn place(&self, timeline: &Timeline, lane: usize, time: Nanos) -> Nanos {
        let (times, lane) = (&self.0[lane], &timeline.lanes[lane]);
        let index = lane.intervals.partition_point(|it| it.end < time);
        let into = time.saturating_sub(lane.start_of(index));
        (times[index] + into).min(times[(index + 1).min(lane.intervals.len())])
    }

    /// The timeline as it would have been, for a schedule with enough cores.
    pub fn timeline(&self, recorded: &Timeline) -> Timeline {
        let mut timeline = recorded.clone();
        for (index, (lane, times)) in timeline.lanes.iter_mut().zip(&self.0).enumerate() {
            lane.start = times[0];
            (lane.intervals.iter_mut().zip(&times[1..])).for_each(|(it, end)| it.end = *end);
            (lane.execs.iter_mut()).for_each(|time| *time = self.place(recorded, index, *time));
        }
        for message in &mut timeline.messages {
            message.sent = self.place(recorded, message.from, message.sent);
            message.arrived = (self.place(recorded, message.to, message.arrived)).max(message.sent);
        }
        (timeline.cores, timeline.marks) = (usize::MAX, Vec::new());
        timeline
    }
}
