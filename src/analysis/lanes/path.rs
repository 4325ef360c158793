//! The critical path: the chain of work and outside waits that would remain with a core for every lane.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;

use super::replay::{Schedule, is_fixed_wait, waking_times};
use crate::event::{Interval, LaneState, Nanos, Timeline};

/// A part of one lane, in the recorded time.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub lane: usize,
    pub from: Nanos,
    pub to: Nanos,
}

/// The stretches, in the order of time. `unlimited` is the schedule with enough cores.
pub fn critical_path(timeline: &Timeline, unlimited: &Schedule) -> Vec<Stretch> {
    let lanes = unlimited.0.iter().enumerate();
    let last = lanes.max_by_key(|(index, times)| (times.last(), Reverse(*index)));
    let mut next = last.map(|(index, _)| (index, Nanos::MAX));
    let (mut path, woken_at) = (Vec::new(), waking_times(timeline));
    while let Some((index, time)) = next {
        let (lane, times) = (&timeline.lanes[index], &unlimited.0[index]);
        let before = &lane.intervals[..lane.intervals.partition_point(|it| it.end < time)];
        let held_up =
            |(step, it): &(usize, &Interval)| it.waker.is_some() && times[step + 1] > times[*step];
        let wait = before.iter().enumerate().rfind(held_up).map(|(_, it)| it);
        let from = wait.map_or(lane.start, |wait| wait.end);
        let earlier = match wait {
            Some(wait) => wait.waker.map(|it| (it as usize, woken_at(index, wait))),
            None => lane.parent.filter(|_| times[0] > 0).zip(Some(lane.start)),
        };
        let last_active = (lane.intervals.iter()).rfind(|it| it.state != LaneState::Zombie);
        path.push(Stretch {
            lane: index,
            from,
            to: time.min(last_active.map_or(from, |it| it.end)).max(from),
        });
        next = earlier.map(|(lane, at)| (lane, at.min(time)));
    }
    path.reverse();
    path
}

/// The work and the outside waits on the path, each with its lane and its length there.
pub fn pieces<'a>(
    timeline: &'a Timeline,
    path: &'a [Stretch],
) -> impl Iterator<Item = (usize, &'a Interval, Nanos)> {
    path.iter().flat_map(|stretch| {
        let (lane, from, to) = (&timeline.lanes[stretch.lane], stretch.from, stretch.to);
        let counts = move |it: &Interval| {
            it.state == LaneState::Running || is_fixed_wait(lane, it) && it.end < to
        };
        (lane.since(from).take_while(move |(start, _)| *start < to))
            .filter(move |(_, it)| counts(it))
            .map(move |(start, it)| (stretch.lane, it, it.end.min(to) - start.max(from)))
    })
}

/// Adds up times by key, the longest first.
pub fn sums<K: Hash + Eq>(times: impl IntoIterator<Item = (K, Nanos)>) -> IndexMap<K, Nanos> {
    let mut sums = IndexMap::<K, Nanos>::new();
    (times.into_iter()).for_each(|(key, time)| *sums.entry(key).or_default() += time);
    sums.sort_by(|_, time, _, other| other.cmp(time));
    sums
}
