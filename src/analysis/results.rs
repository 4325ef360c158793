//! Everything that the finished trials add up to.

use indexmap::IndexSet;
use itertools::Itertools;

use super::curve::CurveResult;
use super::expect::{self, Judgement, Verdict};
use super::point::PointResult;
use super::ranking::{self, Lead};
use super::run::{Run, Status};
use super::warnings;
use crate::event::{Outcome, Params};
use crate::units::Micros;

#[derive(Debug, Clone, Default)]
pub struct Results {
    /// The points that have a finished trial, by host and then in the scenario's order.
    pub points: Vec<PointResult>,
    pub curves: Vec<CurveResult>,
    pub judgements: Vec<Judgement>,
    pub leads: Vec<Lead>,
    /// The run's failures come first. The first `pressing_warnings` of all bear on the answer.
    pub warnings: Vec<String>,
    pub pressing_warnings: usize,
    pub trials: usize,
    pub failed_trials: usize,
    /// Whether these are all the trials of a run that came to its end.
    pub is_complete: bool,
    /// How often the points have been updated.
    moves: usize,
}

impl Results {
    pub fn of(run: &Run) -> Self {
        let mut results = Self::default();
        results.move_to(run, Micros::MAX);
        results
    }

    pub fn points_of(run: &Run) -> Vec<PointResult> {
        let mut results = Self::default();
        results.update_points(run, Micros::MAX);
        results.points
    }

    /// Becomes the results of the same run's trials that had finished by `time`.
    pub fn move_to(&mut self, run: &Run, time: Micros) {
        self.update_points(run, time);
        self.is_complete = run.status == Status::Complete && time >= run.end;
        if self.curves.is_empty() {
            let curves = run.outline().curves.iter();
            self.curves = curves.map(|it| CurveResult::empty(it, run)).collect();
        }
        for curve in &mut self.curves {
            curve.update(run, &self.points);
        }
        self.judgements = (run.outline().expectations.iter())
            .map(|expectation| expect::judge(expectation, run, self))
            .collect();
        self.leads = ranking::leads(run, &self.points);
        let (pressing, others) = warnings::all(run, self);
        self.pressing_warnings = pressing.len();
        self.warnings = [pressing, others].concat();
    }

    /// A point that has the same trials as before is kept.
    fn update_points(&mut self, run: &Run, time: Micros) {
        let mut finished = Vec::new();
        (self.trials, self.failed_trials, self.moves) = (0, 0, self.moves + 1);
        for (index, trial) in run.trials.iter().enumerate() {
            let is_over = trial.is_over_at(time);
            if is_over && (trial.is_listed() || trial.slot.finds_peak) {
                finished.push((run.place_of(trial), index));
            }
            if is_over && trial.is_listed() {
                self.trials += 1;
                self.failed_trials += usize::from(trial.outcome().is_some_and(Outcome::is_failure));
            }
        }
        finished.sort_unstable();

        let mut earlier = std::mem::take(&mut self.points).into_iter().peekable();
        for of_point in finished.chunk_by(|a, b| a.0 == b.0) {
            let (place, trials) = (of_point[0].0, of_point.iter().map(|(_, index)| *index));
            let passed = || earlier.next_if(|it| it.place() <= place);
            let is_same = |it: &PointResult| {
                (it.trials.iter().merge(&it.peak_trials).copied()).eq(trials.clone())
            };
            let same = std::iter::from_fn(passed).find(is_same);
            self.points.push(same.unwrap_or_else(|| PointResult {
                version: self.moves,
                ..PointResult::new(run, place, trials)
            }));
        }
    }

    pub fn points_with<'a>(
        &'a self,
        run: &'a Run,
        conditions: &'a Params,
    ) -> impl Iterator<Item = &'a PointResult> {
        (self.points.iter()).filter(|it| run.point_matches(it.place(), conditions))
    }

    pub fn metric_names<'a>(&self, run: &'a Run) -> IndexSet<&'a str> {
        (self.points.iter().flat_map(|it| it.metric_names(run))).collect()
    }

    /// Whether a trial or an expectation failed.
    pub fn has_failure(&self) -> bool {
        self.failed_trials > 0 || (self.judgements.iter()).any(|it| it.verdict == Verdict::Fails)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{ERLANG_RECORDING, FORK_RECORDING, replay};

    #[test]
    fn results_that_are_moved_equal_those_worked_out_afresh() {
        let shown = |results: &Results| {
            let curves = results.curves.iter().map(|it| (&it.series, &it.fits));
            format!("{:?}", (Vec::from_iter(curves), &results.warnings))
        };
        for run in [ERLANG_RECORDING, FORK_RECORDING].map(replay) {
            let (mut moved, mut random) = (Results::of(&run), fastrand::Rng::with_seed(1));
            for _ in 0..30 {
                let (time, mut fresh) = (random.u64(..=run.end), Results::default());
                moved.move_to(&run, time);
                fresh.move_to(&run, time);
                assert_eq!(shown(&moved), shown(&fresh));
            }
        }
    }

    #[test]
    fn a_replay_says_that_precision_was_missed_only_at_its_end() {
        let mut run = replay(FORK_RECORDING);
        let goal = r#"{ "metric": "wall_s", "margin": 1e-9, "max_time": 1 }"#;
        let header = std::sync::Arc::make_mut(&mut run.header);
        header.outline.precision = serde_json::from_str(goal).unwrap();
        let falls_short = |it: &Results| it.warnings.iter().any(|it| it.contains("fell short"));
        let mut results = Results::of(&run);
        assert!(falls_short(&results));
        results.move_to(&run, run.end / 2);
        assert!(results.trials > 0 && !falls_short(&results));
    }
}
