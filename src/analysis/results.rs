//! Everything that the finished trials add up to.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::curve::CurveResult;
use super::expect::{self, Judgement, Verdict};
use super::run::{Run, Trial};
use super::stats::Stats;
use super::warnings;
use crate::event::{Outcome, Params};
use crate::units::Micros;

#[derive(Debug, Clone, Default)]
pub struct Results {
    /// Those with a finished trial, by host and then in the scenario's order.
    pub points: Vec<PointResult>,
    pub curves: Vec<CurveResult>,
    pub judgements: Vec<Judgement>,
    pub warnings: Vec<String>,
    pub trials: usize,
    pub failed_trials: usize,
}

#[derive(Debug, Clone)]
pub struct PointResult {
    pub host: usize,
    pub point: usize,
    /// Indices into the run's trials, whatever their outcome.
    pub trials: Vec<usize>,
    /// Over the `ok` ones; `None` where none measured it.
    pub metrics: IndexMap<String, Option<Stats>>,
}

impl PointResult {
    pub fn ok_trials<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a Trial> {
        self.trials
            .iter()
            .map(|&index| &run.trials[index])
            .filter(|trial| trial.outcome() == Some(Outcome::Ok))
    }

    pub fn values(&self, run: &Run, metric: &str) -> Vec<f64> {
        self.ok_trials(run)
            .filter_map(|trial| trial.metric(metric))
            .collect()
    }

    pub fn stats(&self, metric: &str) -> Option<&Stats> {
        self.metrics.get(metric)?.as_ref()
    }

    pub fn label(&self, run: &Run) -> String {
        run.label(self.host, self.point)
    }
}

impl Run {
    pub fn point_matches(&self, host: usize, point: usize, conditions: &Params) -> bool {
        conditions
            .iter()
            .all(|(name, value)| self.param(host, point, name).as_ref() == Some(value))
    }
}

impl Results {
    pub fn of(run: &Run) -> Self {
        Self::until(run, Micros::MAX)
    }

    /// As they stood at a moment.
    pub fn until(run: &Run, time: Micros) -> Self {
        let mut by_point: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        let mut results = Self::default();
        for (index, trial) in run
            .trials
            .iter()
            .enumerate()
            .filter(|(_, trial)| trial.is_listed() && trial.end <= Some(time))
        {
            by_point
                .entry((trial.host, trial.slot.point))
                .or_default()
                .push(index);
            results.trials += 1;
            results.failed_trials += usize::from(trial.outcome().is_some_and(Outcome::is_failure));
        }
        for ((host, point), trials) in by_point {
            let mut result = PointResult {
                host,
                point,
                trials,
                metrics: IndexMap::new(),
            };
            let names: IndexSet<&String> = result
                .ok_trials(run)
                .filter_map(|trial| trial.result.as_ref())
                .flat_map(|result| result.metrics.keys())
                .collect();
            result.metrics = names
                .into_iter()
                .map(|name| (name.clone(), Stats::of(&result.values(run, name))))
                .collect();
            results.points.push(result);
        }
        results.curves = run
            .outline()
            .curves
            .iter()
            .map(|curve| CurveResult::new(curve, run, &results.points))
            .collect();
        results.judgements = run
            .outline()
            .expectations
            .iter()
            .map(|expectation| expect::judge(expectation, run, &results))
            .collect();
        results.warnings = warnings::all(run, &results);
        results
    }

    /// Whether a trial or an expectation failed.
    pub fn has_failure(&self) -> bool {
        self.failed_trials > 0
            || self
                .judgements
                .iter()
                .any(|judgement| judgement.verdict == Verdict::Fails)
    }
}
