//! A server's memory under load.
//!
//! The memory must be read while the load still runs, since a worker may end with its client. Nothing says
//! when a load will end, so the passes come ever further apart, and the late ones count.

use std::time::{Duration, Instant};

use crate::event::Bounds;
use crate::measure::sampling::{Observer, Sampler};

/// Loads tend to last a round number of seconds, so a first load is read just before each of these.
const ROUND_LENGTHS: [f64; 16] = [
    0.125, 0.25, 0.5, 1., 2., 3., 4., 5., 6., 8., 10., 15., 20., 30., 45., 60.,
];
/// Beyond those, each pass comes this many times as far into the load as the one before.
const SPACING: f64 = 1.35;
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
    aim: Option<Duration>,
    /// The last two loads took about as long, so dear passes can wait for the aim.
    is_steady: bool,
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
        let [earlier, last] = observer.last_loads;
        let aim = last.map(|it| it.mul_f64(LATE));
        let is_steady =
            (earlier.zip(last)).is_some_and(|(a, b)| a.abs_diff(b) < b.mul_f64(1.0 - LATE));
        Self {
            began: Instant::now(),
            aim,
            is_steady,
            due: Duration::from_secs_f64(ROUND_LENGTHS[0] * LATE),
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
            self.readings
                .push((age, pass.reading.map_or(pass.estimate, Bounds::exactly)));
            let is_retried = pass.reading.is_none() && self.retries < RETRIES;
            self.retries = if is_retried { self.retries + 1 } else { 0 };
            let is_dear = self.is_steady && pass.cost > DEAR_PASS;
            self.due = match self.aim {
                Some(aim) if is_dear && aim > age => aim,
                _ if is_retried => age + BEFORE_RETRY,
                _ => self.after(age),
            };
        }
        sampler.pass_due = (!sampler.is_traced()).then_some(self.began + self.due);
    }

    fn after(&self, age: Duration) -> Duration {
        let halves = std::iter::successors(self.aim, |aim| Some(*aim / 2));
        let next = halves.take_while(|due| *due > age).last();
        let round = ROUND_LENGTHS.map(|length| Duration::from_secs_f64(length * LATE));
        (next.or(round.into_iter().find(|due| *due > age))).unwrap_or(age.mul_f64(SPACING))
    }

    /// Call as soon as the load has ended, and hand the result a reading of that moment.
    pub fn end(
        self,
        sampler: &mut Sampler,
        observer: &mut Observer,
    ) -> impl FnOnce(Bounds) -> Bounds + use<> {
        let length = self.began.elapsed();
        if !sampler.is_traced() {
            observer.last_loads = [observer.last_loads[1], Some(self.full_for.max(length / 2))];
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
