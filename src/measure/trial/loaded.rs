//! A server's memory under load.
//!
//! The memory must be read while the load still runs, since a worker may end with its client. Nothing says
//! when a load will end, so the passes come ever further apart, and the late ones count.

use std::time::{Duration, Instant};

use crate::event::Bounds;
use crate::measure::sampling::{Observer, Sampler};

const FIRST_PASS: Duration = Duration::from_millis(100);
/// Each pass comes this many times as far into the load as the one before.
const SPACING: f64 = 1.35;
/// Where an earlier load has shown how long one takes, a pass is aimed at this part of it, and
/// those before it can be twice as far apart.
const LATE: f64 = 0.9;
/// A reading before this part of the load is too early to stand for it.
const EARLIEST: f64 = 0.45;
/// A pass that too much moved in is made again, so many times.
const RETRIES: u32 = 3;

pub struct LoadedMemory {
    began: Instant,
    aim: Option<Duration>,
    /// How far into the load the next pass is due.
    due: Duration,
    retries: u32,
    /// What each pass found, with how far into the load it ended.
    readings: Vec<(Duration, Bounds)>,
    released_before: u64,
}

impl LoadedMemory {
    pub fn begin(sampler: &mut Sampler, observer: &Observer) -> Self {
        let (began, aim) = (
            Instant::now(),
            observer.last_load.map(|it| it.mul_f64(LATE)),
        );
        // A server that is stopped all the time would not get the work that it has when timed.
        sampler.spare_until(began + aim.unwrap_or_default());
        Self {
            began,
            aim,
            due: FIRST_PASS,
            retries: 0,
            readings: Vec::new(),
            released_before: sampler.tree.true_use.peak.released,
        }
    }

    /// Call whenever the trial wakes during the load.
    pub fn follow(&mut self, sampler: &mut Sampler) {
        let pass = sampler.tree.last_pass.as_ref();
        if let Some(pass) = pass.filter(|pass| pass.ended >= self.began + self.due) {
            let age = pass.ended - self.began;
            self.readings
                .push((age, pass.reading.map_or(pass.estimate, Bounds::exactly)));
            let is_retried = pass.reading.is_none() && self.retries < RETRIES;
            self.retries = if is_retried { self.retries + 1 } else { 0 };
            self.due = if is_retried {
                age + FIRST_PASS / 2
            } else {
                self.after(age)
            };
        }
        sampler.pass_due = Some(self.began + self.due);
    }

    fn after(&self, age: Duration) -> Duration {
        let halves = std::iter::successors(self.aim, |aim| Some(*aim / 2));
        let next = halves.take_while(|due| *due > age).last();
        next.unwrap_or(age.mul_f64(SPACING))
    }

    /// Call as soon as the load has ended, and hand the result a reading of that moment.
    pub fn end(
        self,
        sampler: &mut Sampler,
        observer: &mut Observer,
    ) -> impl FnOnce(Bounds) -> Bounds + use<> {
        let length = self.began.elapsed();
        (observer.last_load, sampler.pass_due) = (Some(length), None);
        sampler.spare_until(Instant::now());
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
        move |at_end: Bounds| match largest {
            Some(Bounds { low, high }) => Bounds {
                low: low.max(at_end.low),
                high: high.max(at_end.low),
            },
            None => Bounds {
                low: at_end.low,
                high: (at_end.high + released).min(most).max(at_end.high),
            },
        }
    }
}
