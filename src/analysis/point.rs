//! The finished trials of one point on one host, with their statistics.

use super::run::{ByMetric, Run, Trial};
use crate::event::{HOST, Measurement, Outcome, Params, WORKLOAD};
use crate::stats::{Sample, Stats, median};

#[derive(Debug, Clone)]
pub struct PointResult {
    /// The host's index, or 0 for a spread run's pool of all hosts.
    pub host: usize,
    pub point: usize,
    /// Indices into the run's trials, whatever their outcome.
    pub trials: Vec<usize>,
    /// The same for its untimed trials, which have no metric but the peak PSS.
    pub peak_trials: Vec<usize>,
    /// Each metric over the `ok` trials; `None` where no trial measured it.
    pub metrics: ByMetric<Stats>,
}

impl PointResult {
    pub fn new(run: &Run, host: usize, point: usize, finished: Vec<usize>) -> Self {
        let (peak_trials, trials): (Vec<_>, Vec<_>) =
            (finished.iter()).partition(|&&index| run.trials[index].slot.finds_peak);
        let counted = ok_trials(run, &trials).chain(ok_trials(run, &peak_trials));
        let results = counted.filter_map(|trial| trial.result.as_ref());
        let of_trials = Vec::from_iter(results.map(|result| &result.metrics));
        let stats = |values: &[f64]| run.sample(values.to_vec()).stats();
        Self {
            host,
            point,
            metrics: ByMetric::combine(&of_trials, stats),
            trials,
            peak_trials,
        }
    }

    pub fn ok_trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a Trial> {
        ok_trials(run, &self.trials)
    }

    /// The trials whose metrics enter statistics, with their rounds. Untimed ones count as being
    /// of further rounds.
    pub fn counted_trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = (u32, &'a Trial)> {
        let timed = self
            .ok_trials(run)
            .filter_map(|it| Some((it.slot.repeat?, it)));
        timed.chain((u32::MAX / 2..).zip(ok_trials(run, &self.peak_trials)))
    }

    pub fn outcomes(&self, run: &Run) -> impl Iterator<Item = Outcome> {
        (self.trials.iter()).filter_map(|&index| run.trials[index].outcome())
    }

    pub fn sample(&self, run: &Run, metric: &str) -> Sample {
        let value = |(round, trial): (u32, &Trial)| Some((round, trial.metric(metric)?));
        let (rounds, values) = self.counted_trials(run).filter_map(value).unzip();
        run.sample(values).in_rounds(rounds)
    }

    pub fn stats(&self, metric: &str) -> Option<&Stats> {
        self.metrics.get(metric)
    }

    /// The median of the exact values. Where no trial has one, the range in which the median lies.
    pub fn median(&self, run: &Run, metric: &str) -> Measurement {
        if let Some(stats) = self.stats(metric) {
            return Measurement::Exact(stats.median);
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
        let results = (self.trials.iter()).filter_map(|&index| run.trials[index].result.as_ref());
        let failed = Vec::from_iter(results.filter(|result| result.outcome.is_failure()));
        let first = failed.first()?;
        let why = first.message.as_deref().unwrap_or(first.outcome.name());
        Some(format!(
            "{why} ({} of {} trials)",
            failed.len(),
            self.trials.len()
        ))
    }

    /// With its workload and its host.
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
        .filter(move |trial| is_alone || trial.profile.is_none())
        .filter(|trial| trial.outcome() == Some(Outcome::Ok))
}

impl Run {
    pub fn point_matches(&self, host: usize, point: usize, conditions: &Params) -> bool {
        conditions
            .iter()
            .all(|(name, value)| self.param(host, point, name).as_ref() == Some(value))
    }
}
