//! The plan of one host's trials: how many there are, which are done, and which runs next.
//!
//! Warm-ups come first, on each workload's first point. Then come the rounds, each shuffled, so
//! that drift in the machine falls on every point alike. A resumed run keeps the same order, and
//! passes over what is done. With a `precision`, further rounds follow for as long as they are needed.
//! A run in blocks has no rounds: each point has its warm-ups and all its trials before the next.
//! Profiles come last, unless one is asked for sooner. A trial that finds a peak follows the timed
//! one that missed it.

mod precision;
mod shares;

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::shares::share_out;

use self::precision::{Outlook, Progress};
use crate::event::{Outcome, Outline, Pass, Point, Slot};
use crate::units::Micros;

/// A trial that has its outcome.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Done {
    pub slot: Slot,
    /// See [`Plan::value_of`].
    pub value: Option<f64>,
    /// The trial's length, with the untimed steps around it.
    pub time: Micros,
}

pub struct Plan {
    points: usize,
    repeats: u32,
    done: HashSet<Slot>,
    /// What is left of the current round. The next one is dealt only when that is used up.
    queue: VecDeque<Slot>,
    next_round: u32,
    /// The point whose block is under way, if the run is in blocks.
    block: Option<usize>,
    /// The warm-ups that wait for their block, if the run is in blocks.
    warm_ups: VecDeque<Slot>,
    /// The profile trials that the scenario asks for and that are not done.
    profiles: VecDeque<Slot>,
    /// The profile trials that the user has asked for during the run.
    asked_for: HashSet<Slot>,
    random: fastrand::Rng,
    precision: Option<Progress>,
}

impl Plan {
    /// The number of timed trials.
    pub fn size(points: usize, repeats: u32) -> usize {
        points.saturating_mul(repeats as usize)
    }

    pub fn new(outline: &Outline, done: &[Done]) -> Self {
        let points = outline.points.len();
        let profiled = (0..points).filter(|_| outline.profile);
        let mut plan = Self {
            points,
            profiles: profiled
                .flat_map(|point| profile_slots(outline, point))
                .collect(),
            repeats: outline.repeats,
            done: HashSet::new(),
            queue: VecDeque::new(),
            next_round: 0,
            block: outline.in_blocks.then_some(0),
            warm_ups: VecDeque::new(),
            asked_for: HashSet::new(),
            random: fastrand::Rng::with_seed(0),
            precision: (outline.precision.clone()).map(|goal| Progress::new(goal, outline)),
        };
        done.iter().for_each(|done| plan.add(done));
        plan
    }

    pub fn trials(&self) -> usize {
        Self::size(self.points, self.repeats)
    }

    pub fn is_complete(&self) -> bool {
        self.has_repeats() && self.further_round().is_empty() && self.profiles.is_empty()
    }

    /// The figure of a trial that decides whether more rounds are needed.
    pub fn value_of(
        outline: &Outline,
        outcome: Outcome,
        metric: impl Fn(&str) -> Option<f64>,
    ) -> Option<f64> {
        metric(&outline.precision.as_ref()?.metric).filter(|_| outcome == Outcome::Ok)
    }

    /// A guess at the rounds beyond the `repeats`. Nothing is guessed until those are done.
    pub fn outlook(&self) -> Outlook {
        let progress = self.precision.as_ref().filter(|_| self.has_repeats());
        progress.map(Progress::outlook).unwrap_or_default()
    }

    fn has_repeats(&self) -> bool {
        let planned = (self.done.iter()).filter(|slot| slot.repeat < Some(self.repeats));
        planned.count() >= self.trials()
    }

    fn further_round(&self) -> Vec<Slot> {
        (self.precision.as_ref()).map_or_else(Vec::new, Progress::next_round)
    }

    fn add(&mut self, done: &Done) {
        self.profiles.retain(|slot| *slot != done.slot);
        self.asked_for.remove(&done.slot);
        let is_new = done.slot.repeat.is_some() && self.done.insert(done.slot);
        if let Some(progress) = self.precision.as_mut().filter(|_| is_new) {
            progress.add(done);
        }
    }

    /// Puts a point's profile before all other trials.
    pub fn profile_next(&mut self, outline: &Outline, point: usize) {
        for slot in profile_slots(outline, point).rev() {
            if point < self.points && self.asked_for.insert(slot) {
                self.queue.retain(|queued| *queued != slot);
                self.queue.push_front(slot);
            }
        }
    }

    /// Puts an untimed trial that finds the point's peak PSS before all others.
    pub fn find_peak_next(&mut self, point: usize) {
        self.queue.push_front(Slot {
            point,
            finds_peak: true,
            ..Slot::default()
        });
    }

    pub fn is_asked_for(&self, slot: Slot) -> bool {
        self.asked_for.contains(&slot)
    }

    /// Fixes the order, and queues the warm-ups of the workloads that have trials left.
    pub fn begin(&mut self, outline: &Outline, warmup: u32, seed: u64) {
        self.random = fastrand::Rng::with_seed(seed);
        let further = self.further_round();
        let mut first = 0;
        let shares_warmup =
            |a: &Point, b: &Point| a.workload == b.workload && !outline.warms_each_point;
        for workload in outline.points.chunk_by(shares_warmup) {
            let points = first..first + workload.len();
            let is_done =
                |point| (0..self.repeats).all(|repeat| self.done.contains(&slot(point, repeat)));
            if !points.clone().all(is_done)
                || further.iter().any(|slot| points.contains(&slot.point))
            {
                let warm_up = Slot {
                    point: first,
                    ..Slot::default()
                };
                let queue = match outline.in_blocks {
                    true => &mut self.warm_ups,
                    false => &mut self.queue,
                };
                queue.extend(std::iter::repeat_n(warm_up, warmup as usize));
            }
            first = points.end;
        }
    }

    /// The same slot, until it is [`finish`](Self::finish)ed.
    pub fn next_slot(&mut self) -> Option<Slot> {
        match self.block {
            Some(point) => self.deal_in_blocks(point),
            None => self.deal_round(),
        }
        if self.queue.is_empty() {
            self.queue.extend(self.profiles.front());
        }
        self.queue.front().copied()
    }

    fn deal_in_blocks(&mut self, mut point: usize) {
        while self.queue.is_empty() && point < self.points {
            let planned = (self.next_round..self.repeats).map(|repeat| slot(point, repeat));
            let warm_up = self.warm_ups.pop_front_if(|slot| slot.point == point);
            let mut slots = warm_up.into_iter().chain(planned);
            let next = (slots.find(|slot| !self.done.contains(slot)))
                .or_else(|| self.precision.as_ref()?.next_in_block(point));
            self.queue.extend(next);
            self.next_round = next.and_then(|slot| slot.repeat).unwrap_or(0);
            point += usize::from(next.is_none());
        }
        self.block = Some(point);
    }

    fn deal_round(&mut self) {
        while self.queue.is_empty() && self.next_round < self.repeats {
            let round = shuffled_round(self.points, self.next_round, &mut self.random);
            (self.queue).extend(round.into_iter().filter(|slot| !self.done.contains(slot)));
            self.next_round += 1;
        }
        if self.queue.is_empty() {
            let mut round = self.further_round();
            self.random.shuffle(&mut round);
            self.queue.extend(round);
        }
    }

    /// The trial that `next_slot` gave has its outcome, and is not to be run again.
    pub fn finish(&mut self, value: Option<f64>, time: Micros) {
        if let Some(slot) = self.queue.pop_front() {
            self.add(&Done { slot, value, time });
        }
    }
}

fn slot(point: usize, repeat: u32) -> Slot {
    Slot {
        point,
        repeat: Some(repeat),
        ..Slot::default()
    }
}

fn shuffled_round(points: usize, repeat: u32, random: &mut fastrand::Rng) -> Vec<Slot> {
    let mut round = Vec::from_iter((0..points).map(|point| slot(point, repeat)));
    random.shuffle(&mut round);
    round
}

fn profile_slots(outline: &Outline, point: usize) -> impl DoubleEndedIterator<Item = Slot> {
    let is_traced =
        (outline.points.get(point)).is_some_and(|it| outline.traced.contains(&it.workload));
    let passes = [Pass::Times, Pass::Counts].into_iter();
    passes
        .chain(is_traced.then_some(Pass::Messages))
        .map(move |pass| Slot {
            point,
            profile: Some(pass),
            ..Slot::default()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `rerun` promises the recorded order, so a new shuffle would be a break.
    #[test]
    fn a_seed_always_gives_the_same_order() {
        let outline = Outline {
            points: vec![Point::default(); 4],
            repeats: 2,
            ..Outline::default()
        };
        let mut plan = Plan::new(&outline, &[]);
        plan.begin(&outline, 1, 1);
        let order = std::iter::from_fn(|| plan.next_slot().inspect(|_| plan.finish(None, 0)));
        let order: Vec<usize> = order.map(|slot| slot.point).collect();
        assert_eq!(order, [0, 3, 2, 1, 0, 2, 1, 0, 3]);
        assert!(plan.is_complete());
    }
}
