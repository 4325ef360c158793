//! A run against its plan: what is done, and how much is still to come.

use super::{Run, Status};
use crate::plan::{Done, Plan};
use crate::stats::{Sample, Stopping};
use crate::units::Micros;

impl Run {
    /// `values` are from trials of this run.
    pub fn sample(&self, values: Vec<f64>) -> Sample {
        match self.outline().precision {
            Some(_) => Sample::new(values, Stopping::WhenPrecise),
            None => Sample::new(values, Stopping::Fixed),
        }
    }

    /// The host's trials that a resumed run would not run again.
    pub fn done_on(&self, host: usize) -> Vec<Done> {
        let mut last_end = None;
        let done = self.hosts[host].trials.iter().filter_map(|&index| {
            let trial = &self.trials[index];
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

    /// With a `precision` this is a guess, until the run is complete.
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
        (0..self.hosts.len())
            .map(on_host)
            .fold(0, usize::saturating_add)
    }

    /// A guess at the time of the rounds that a `precision` still needs.
    pub(super) fn further_time(&self, host: usize) -> Micros {
        let outline = self.outline();
        let time = |_| Plan::new(outline, &self.done_on(host)).outlook().time;
        outline.precision.as_ref().map_or(0, time)
    }
}
