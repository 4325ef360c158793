//! The finished trials of one point on one host, and their statistics.

use indexmap::IndexSet;
use itertools::Itertools;

use super::run::{Run, Trial};
use super::warnings::Symptoms;
use crate::event::{HOST, Measurement, Outcome, Params, Value, WORKLOAD};
use crate::stats::{Sample, Stats, median};
use crate::text::suggestion;

/// The indices of a pool and of a point.
pub type Place = (usize, usize);

#[derive(Debug, Clone, Default)]
pub struct PointResult {
    /// The host's index, or 0 for a spread run's pool of all hosts.
    pub host: usize,
    pub point: usize,
    /// Indices into the run's trials, whatever their outcome.
    pub trials: Vec<usize>,
    /// The indices of its untimed trials, which have no metric but the peak PSS.
    pub peak_trials: Vec<usize>,
    pub symptoms: Symptoms,
    /// Changes whenever its trials do, so that what follows from them need not be worked out again.
    pub version: usize,
}

impl PointResult {
    pub fn new(run: &Run, place: Place, finished: impl Iterator<Item = usize>) -> Self {
        let mut new = Self::default();
        (new.host, new.point) = place;
        (new.peak_trials, new.trials) = finished.partition(|&it| run.trials[it].slot.finds_peak);
        new.symptoms = Symptoms::of(run, &new);
        new
    }

    pub fn place(&self) -> Place {
        (self.host, self.point)
    }

    pub fn trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a Trial> {
        self.trials.iter().map(|&index| &run.trials[index])
    }

    pub fn ok_trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a Trial> {
        ok_trials(run, &self.trials)
    }

    /// The trials whose metrics enter statistics, with their rounds. Untimed ones count as being
    /// of further rounds.
    pub fn counted_trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = (u32, &'a Trial)> {
        let timed = (self.ok_trials(run)).filter_map(|it| Some((it.slot.repeat?, it)));
        timed.chain((u32::MAX / 2..).zip(ok_trials(run, &self.peak_trials)))
    }

    pub fn outcomes(&self, run: &Run) -> impl Iterator<Item = Outcome> {
        self.trials(run).filter_map(Trial::outcome)
    }

    /// Every metric that its counted trials name, whether or not it was measured.
    pub fn metric_names<'a>(&self, run: &'a Run) -> IndexSet<&'a str> {
        let results = self.counted_trials(run).flat_map(|(_, it)| &it.result);
        results.flat_map(|result| result.metrics.names()).collect()
    }

    /// The cure for a metric that this point lacks.
    pub fn suggest_metric(&self, run: &Run, typed: &str) -> String {
        let names = self.metric_names(run).into_iter();
        suggestion(typed, names.filter(|name| self.has(run, name)))
    }

    pub fn has(&self, run: &Run, metric: &str) -> bool {
        (self.counted_trials(run)).any(|(_, trial)| trial.metric(metric).is_some())
    }

    pub fn sample(&self, run: &Run, metric: &str) -> Sample {
        let value = |(round, trial): (u32, &Trial)| Some((round, trial.metric(metric)?));
        run.sample(self.counted_trials(run).filter_map(value))
    }

    pub fn stats(&self, run: &Run, metric: &str) -> Option<Stats> {
        self.sample(run, metric).stats()
    }

    /// The median of the exact values. Where no trial has one, the range in which the median lies.
    pub fn median(&self, run: &Run, metric: &str) -> Measurement {
        if let Some(exact) = median(&self.sample(run, metric).values) {
            return Measurement::Exact(exact);
        }
        let ranges = |trials| {
            let ends = ok_trials(run, trials).filter_map(|trial| trial.measurement(metric).ends());
            Some(Vec::from_iter(ends)).filter(|ends| !ends.is_empty())
        };
        let narrowest = ranges(&self.peak_trials).or_else(|| ranges(&self.trials));
        let (lows, highs): (Vec<f64>, Vec<Option<f64>>) = narrowest.into_iter().flatten().unzip();
        let highs: Option<Vec<f64>> = highs.into_iter().collect();
        median(&lows).map_or_else(Measurement::default, |low| Measurement::Range {
            low,
            high: highs.and_then(|highs| median(&highs)),
        })
    }

    /// Why the first of its failed trials failed, and how many did.
    pub fn failure(&self, run: &Run) -> Option<String> {
        let results = self.trials(run).flat_map(|trial| &trial.result);
        let mut failed = results.filter(|result| result.outcome.is_failure());
        let (first, count, all) = (failed.next()?, 1 + failed.count(), self.trials.len());
        let why = first.message.as_deref().unwrap_or(first.outcome.name());
        Some(format!("{why} ({count} of {all} trials)"))
    }

    /// Its params, with its workload and its host.
    pub fn params(&self, run: &Run) -> Params {
        let own = run.outline().points[self.point].params.keys();
        let value = |name: &str| Some((name.to_owned(), run.param(self.host, self.point, name)?));
        (own.map(String::as_str).chain([WORKLOAD, HOST]))
            .filter_map(value)
            .collect()
    }

    pub fn label(&self, run: &Run) -> String {
        run.label(self.host, self.point)
    }
}

fn ok_trials<'a>(run: &'a Run, indices: &[usize]) -> impl Iterator<Item = &'a Trial> {
    // The run that `exec` profiles is slowed by that, and counts only if there is no other.
    let is_alone = indices.len() == 1;
    (indices.iter().map(|&index| &run.trials[index]))
        .filter(move |trial| trial.is_ok() && (is_alone || trial.profile.is_none()))
}

impl Run {
    pub fn point_matches(&self, (host, point): Place, conditions: &Params) -> bool {
        (conditions.iter()).all(|(name, it)| self.param(host, point, name).as_ref() == Some(it))
    }

    /// The value of a param at every point of every pool that has it.
    pub fn values_of(&self, param: &str) -> impl Iterator<Item = Value> {
        let places = (0..self.pools()).cartesian_product(0..self.outline().points.len());
        places.filter_map(move |(pool, point)| self.param(pool, point, param))
    }

    pub fn param_names(&self) -> IndexSet<&str> {
        let names = self.outline().points.iter().flat_map(|it| it.params.keys());
        names.map(String::as_str).collect()
    }
}
