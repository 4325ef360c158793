//! Everything that the finished trials add up to.

use super::curve::CurveResult;
use super::expect::{self, Judgement, Verdict};
use super::point::PointResult;
use super::ranking::{self, Lead};
use super::run::Run;
use super::warnings::{self, Findings};
use crate::event::{Outcome, Params};
use crate::units::Micros;

#[derive(Debug, Clone, Default)]
pub struct Results {
    /// The points that have a finished trial, by host and then in the scenario's order.
    pub points: Vec<PointResult>,
    pub curves: Vec<CurveResult>,
    pub judgements: Vec<Judgement>,
    pub leads: Vec<Lead>,
    /// Ranked: the first `pressing_warnings` of them bear on the answer.
    pub warnings: Vec<String>,
    pub pressing_warnings: usize,
    pub trials: usize,
    pub failed_trials: usize,
}

impl Results {
    pub fn of(run: &Run) -> Self {
        let mut results = Self::default();
        results.move_to(run, Micros::MAX);
        results
    }

    /// Becomes the results of the same run's trials that had finished by `time`.
    pub fn move_to(&mut self, run: &Run, time: Micros) {
        self.update_points(run, time);
        let mut earlier = std::mem::take(&mut self.curves).into_iter();
        self.curves = (run.outline().curves.iter())
            .map(|curve| match earlier.next() {
                Some(earlier) => earlier.through(run, &self.points),
                None => CurveResult::new(curve, run, &self.points),
            })
            .collect();
        self.judgements = (run.outline().expectations.iter())
            .map(|expectation| expect::judge(expectation, run, self))
            .collect();
        self.leads = ranking::leads(run, &self.points);
        let findings = Findings {
            points: &self.points,
            curves: &self.curves,
        };
        let (pressing, others) = warnings::all(run, &findings);
        self.pressing_warnings = pressing.len();
        self.warnings = [pressing, others].concat();
    }

    /// A point that has the same trials as before keeps its statistics.
    fn update_points(&mut self, run: &Run, time: Micros) {
        let mut finished = Vec::new();
        (self.trials, self.failed_trials) = (0, 0);
        for (index, trial) in run.trials.iter().enumerate() {
            let is_over = trial.end.is_some_and(|end| end <= time);
            if is_over && (trial.is_listed() || trial.slot.finds_peak) {
                finished.push(((run.pool_of(trial.host), trial.slot.point), index));
            }
            if is_over && trial.is_listed() {
                self.trials += 1;
                self.failed_trials += usize::from(trial.outcome().is_some_and(Outcome::is_failure));
            }
        }
        finished.sort_unstable();

        let mut earlier = std::mem::take(&mut self.points).into_iter().peekable();
        for of_point in finished.chunk_by(|a, b| a.0 == b.0) {
            let (host, point) = of_point[0].0;
            let trials = || of_point.iter().map(|(_, index)| *index);
            let passed = || earlier.next_if(|it| (it.host, it.point) <= (host, point));
            let is_same = |it: &PointResult| {
                let timed = trials().filter(|index| !it.peak_trials.contains(index));
                it.trials.len() + it.peak_trials.len() == of_point.len()
                    && timed.eq(it.trials.iter().copied())
            };
            let same = std::iter::from_fn(passed).find(is_same);
            let new = || PointResult::new(run, host, point, trials().collect());
            self.points.push(same.unwrap_or_else(new));
        }
    }

    pub fn points_with<'a>(
        &'a self,
        run: &'a Run,
        conditions: &'a Params,
    ) -> impl Iterator<Item = &'a PointResult> {
        (self.points.iter()).filter(|it| run.point_matches(it.host, it.point, conditions))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{ERLANG_RECORDING, FORK_RECORDING, replay};

    #[test]
    fn results_that_are_moved_equal_those_worked_out_afresh() {
        let shown = |results: &Results| {
            let curves = results.curves.iter().map(|it| (&it.series, &it.fits));
            format!("{:?}", Vec::from_iter(curves))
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
}
