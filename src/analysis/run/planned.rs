//! A run against its plan: what is done, and how much is still to come.

use super::{Run, Status};
use crate::plan::{Done, Plan};
use crate::stats::{Sample, Stopping};
use crate::units::Micros;

impl Run {
    /// A sample of trials of this run, each with its round.
    pub fn sample(&self, trials: impl Iterator<Item = (u32, f64)>) -> Sample {
        let mut sample = Sample::default();
        (sample.rounds, sample.values) = trials.unzip();
        sample.rounds.retain(|_| !self.outline().in_blocks);
        if self.outline().precision.is_some() {
            sample.stopping = Stopping::WhenPrecise;
        }
        sample
    }

    /// The host's trials that a resumed run would not run again.
    pub fn done_on(&self, host: usize) -> Vec<Done> {
        let mut last_end = None;
        let done = self.trials_on(host).filter_map(|trial| {
            let (end, result) = (trial.end?, trial.result.as_ref()?);
            let start = last_end.replace(end).unwrap_or(trial.start);
            Some(Done {
                slot: result.filled_slot().filter(|_| !trial.is_superseded)?,
                value: Plan::value_of(self.outline(), result.outcome, |name| trial.metric(name)),
                time: end.saturating_sub(start),
            })
        });
        done.collect()
    }

    pub fn has_one_trial(&self) -> bool {
        self.outline().precision.is_none() && self.planned_trials() == 1
    }

    /// With a `precision`, the number is a guess until the run is complete.
    pub fn planned_trials(&self) -> usize {
        let outline = self.outline();
        let least = Plan::size(outline.points.len(), outline.repeats);
        if outline.precision.is_none() {
            return least.saturating_mul(self.pools());
        }
        let on_host = |host| {
            let done = self.done_on(host);
            let further = match self.status {
                Status::Complete => 0,
                _ => Plan::new(outline, &done).outlook().trials,
            };
            least.max(done.iter().filter(|it| it.slot.repeat.is_some()).count() + further)
        };
        ((0..self.hosts.len()).map(on_host)).fold(0, usize::saturating_add)
    }

    /// A guess from the trials so far, once there are some. A `precision` may need further rounds.
    pub fn time_left(&self) -> Option<Micros> {
        let outline = self.outline();
        let left_in = |pool| {
            let of_rounds = |_| Plan::new(outline, &self.done_on(pool)).outlook().time;
            let further = outline.precision.as_ref().map_or(0, of_rounds);
            Some(self.time_of_repeats(pool)?.saturating_add(further))
        };
        let longest = (0..self.pools()).filter_map(left_in).max()?;
        Some(longest / self.hosts_sharing() as u64)
    }

    /// The time that a pool's `repeats` still need. A point that has not run counts as typical.
    fn time_of_repeats(&self, pool: usize) -> Option<Micros> {
        let mut spent: Vec<(Micros, u64)> = vec![(0, 0); self.outline().points.len()];
        for trial in (self.listed_trials()).filter(|trial| self.pool_of(trial.host) == pool) {
            let (time, count) = &mut spent[trial.slot.point];
            *time += trial.end.unwrap_or(trial.start) - trial.start;
            *count += 1;
        }
        let means = Vec::from_iter(spent.iter().flat_map(|it| it.0.checked_div(it.1)));
        let typical = means.iter().sum::<Micros>().checked_div(means.len() as _)?;
        let left = spent.iter().map(|&(time, count)| {
            let trials = u64::from(self.outline().repeats).saturating_sub(count);
            trials.saturating_mul(time.checked_div(count).unwrap_or(typical))
        });
        Some(left.fold(0, Micros::saturating_add))
    }
}
