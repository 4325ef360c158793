//! A server's memory under load.
//!
//! The memory must be read while the load still runs, since a worker may end with its client. Nothing says
//! when a load will end, so the passes come ever further apart, and the late ones count.

use std::time::{Duration, Instant};

use crate::event::Bounds;
use crate::measure::sampling::{Observer, PastLoads, Sampler};

/// Loads tend to last a round number of seconds, so a first load is read just before each of these.
const ROUND_LENGTHS: [f64; 16] = [
    0.125, 0.25, 0.5, 1., 2., 3., 4., 5., 6., 8., 10., 15., 20., 30., 45., 60.,
];
/// Beyond those, each pass comes this many times as far into the load as the one before.
const SPACING: f64 = 1.35;
/// The same for dear passes, once two in a row agree.
const LEVEL_SPACING: f64 = 1.9;
/// A pass is aimed at this part of a load's length. Where an earlier load has shown that length, the
/// passes before it can be twice as far apart.
const LATE: f64 = 0.9;
const DEAR_PASS: Duration = Duration::from_millis(8);
const BEFORE_RETRY: Duration = Duration::from_millis(50);
/// A reading before this part of the load is too early to stand for it.
const EARLIEST: f64 = 0.45;
/// A pass that too much moved in is made again, so many times.
const RETRIES: u32 = 2;

pub struct LoadedMemory {
    began: Instant,
    past: PastLoads,
    aim: Option<Duration>,
    has_dear_pass: bool,
    /// How far into the load the next pass is due.
    due: Duration,
    retries: u32,
    /// What each pass found, with how far into the load it ended.
    readings: Vec<(Duration, Bounds)>,
    released_before: u64,
    /// The most processes that the server has had, and how long it had nearly so many.
    most_processes: usize,
    full_for: Duration,
}

impl LoadedMemory {
    pub fn begin(sampler: &mut Sampler, observer: &Observer) -> Self {
        let past = observer.past_loads;
        let late = |full: Duration| full.mul_f64(LATE).saturating_sub(past.pass_delay);
        let aim = past.full_for.map(|full| late(full).max(full / 2));
        let only_pass = aim.filter(|_| past.are_steady && past.had_dear_pass);
        Self {
            began: Instant::now(),
            past,
            aim,
            has_dear_pass: false,
            due: only_pass.unwrap_or(Duration::from_secs_f64(ROUND_LENGTHS[0] * LATE)),
            retries: 0,
            most_processes: 0,
            full_for: Duration::ZERO,
            readings: Vec::new(),
            released_before: sampler.tree.true_use.peak.released,
        }
    }

    /// Call whenever the trial wakes during the load.
    pub fn follow(&mut self, sampler: &mut Sampler) {
        let processes = sampler.tree.processes.len();
        self.most_processes = self.most_processes.max(processes);
        if processes >= self.most_processes - self.most_processes / 4 {
            self.full_for = self.began.elapsed();
        }
        let pass = sampler.tree.last_pass.as_ref();
        if let Some(pass) = pass.filter(|pass| pass.ended >= self.began + self.due) {
            let age = pass.ended - self.began;
            self.past.pass_delay = self.past.pass_delay.max(age - self.due);
            self.has_dear_pass |= pass.cost > DEAR_PASS;
            let size = pass.reading.map_or(pass.estimate, Bounds::exactly);
            let agrees = |(_, last): &(_, Bounds)| last.low.abs_diff(size.high) < size.high / 100;
            let is_level = self.has_dear_pass && self.readings.last().is_some_and(agrees);
            self.readings.push((age, size));
            let is_retried = pass.reading.is_none() && self.retries < RETRIES;
            self.retries = if is_retried { self.retries + 1 } else { 0 };
            self.due = match self.aim {
                Some(aim) if aim > age && self.past.are_steady && self.has_dear_pass => aim,
                _ if is_retried => age + BEFORE_RETRY,
                _ => self.after(age, is_level),
            };
        }
        sampler.pass_due = (!sampler.is_traced()).then_some(self.began + self.due);
    }

    fn after(&self, age: Duration, is_level: bool) -> Duration {
        let halves = std::iter::successors(self.aim, |aim| Some(*aim / 2));
        let round = ROUND_LENGTHS.map(|length| Duration::from_secs_f64(length * LATE));
        let next = match self.aim {
            Some(_) => halves.take_while(|due| *due > age).last(),
            None => round.into_iter().find(|due| *due > age && !is_level),
        };
        next.unwrap_or(age.mul_f64(if is_level { LEVEL_SPACING } else { SPACING }))
    }

    /// Call as soon as the load has ended, and hand the result a reading of that moment.
    pub fn end(
        self,
        sampler: &mut Sampler,
        observer: &mut Observer,
    ) -> impl FnOnce(Bounds) -> Bounds + use<> {
        let length = self.began.elapsed();
        if !sampler.is_traced() {
            observer.past_loads = PastLoads {
                last_length: length,
                full_for: Some(self.full_for.max(length / 2)),
                are_steady: self.past.last_length.abs_diff(length) < length.mul_f64(1.0 - LATE),
                had_dear_pass: self.has_dear_pass,
                ..self.past
            };
        }
        sampler.pass_due = None;
        sampler.tree.sweep();
        let peak = &sampler.tree.true_use.peak;
        let (released, most) = (
            peak.released - self.released_before,
            peak.bounds(0, Bounds::UNKNOWN).high,
        );
        let late = (self.readings.iter()).filter(|(age, _)| *age >= length.mul_f64(EARLIEST));
        let largest = late
            .map(|(_, size)| *size)
            .max_by_key(|it| (it.low == it.high, it.low));
        move |at_end: Bounds| {
            let most = (at_end.high + released).min(most).max(at_end.high);
            let Bounds { low, high } = largest.unwrap_or(Bounds { low: 0, high: most });
            let low = low.max(at_end.low);
            let high = high.min(most).max(low);
            Bounds { low, high }
        }
    }
}
