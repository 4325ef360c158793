//! What a run comes to. The Result screen, the printed results and the reports all begin with it.

mod chart;
mod sentences;

use itertools::Itertools;

pub use chart::{has_curve, main_curve};
pub use sentences::sentences;

use super::expect::Verdict;
use super::figures::{self, Backdrop};
use super::{Results, Run};
use crate::event::Outcome;
use crate::plot::Figure;

const MOST_FAILURES: usize = 3;
const MOST_WARNINGS: usize = 2;

pub struct Answer {
    pub sentences: Vec<String>,
    /// Failures, then claims, then the few warnings that bear most on the answer.
    pub remarks: Vec<Remark>,
    pub other_warnings: Vec<Remark>,
    pub chart: Option<Figure>,
}

pub struct Remark {
    pub kind: Kind,
    pub text: String,
    /// A claim's figures against its bounds.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The run itself could not go on.
    Error,
    Trial(Outcome),
    Claim(Verdict),
    Warning,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Trial(outcome) => outcome.name(),
            Self::Claim(verdict) => verdict.into(),
            Self::Warning => "warning",
        }
    }

    pub fn remark(self, text: &str) -> Remark {
        Remark {
            kind: self,
            text: text.to_owned(),
            detail: String::new(),
        }
    }
}

impl Answer {
    pub fn of(run: &Run, results: &Results, backdrops: &[Backdrop]) -> Self {
        let (remarks, other_warnings) = remarks(run, results);
        Self {
            sentences: sentences(run, results),
            remarks,
            other_warnings,
            chart: match has_curve(run, results, backdrops) {
                true => main_curve(run, results, backdrops, true)
                    .map(|curve| figures::speedup(&curve, &results.curves[0]).unwrap_or(curve))
                    .filter(|figure| !figure.is_empty()),
                false => figures::timelines(run).pop(),
            },
        }
    }
}

/// The answer's remarks, and the other warnings.
pub fn remarks(run: &Run, results: &Results) -> (Vec<Remark>, Vec<Remark>) {
    let errors = run.failures.len().min(results.warnings.len());
    let (errors, warnings) = results.warnings.split_at(errors);
    let pressing = results.pressing_warnings.saturating_sub(errors.len());
    let (pressing, others) = warnings.split_at(pressing.min(MOST_WARNINGS));
    let trials = results.points.iter().flat_map(|point| point.trials(run));
    let failed = (trials.flat_map(|trial| &trial.result))
        .filter(|result| result.outcome.is_failure())
        .unique_by(|result| &result.message)
        .map(|it| Kind::Trial(it.outcome).remark(it.message.as_deref().unwrap_or_default()));
    let mut remarks = Vec::from_iter(errors.iter().map(|text| Kind::Error.remark(text)));
    remarks.extend(failed.take(MOST_FAILURES.min(results.failed_trials)));
    remarks.extend(results.judgements.iter().map(|judgement| Remark {
        detail: judgement.detail.clone(),
        ..Kind::Claim(judgement.verdict).remark(&judgement.claim)
    }));
    let warning = |text: &String| Kind::Warning.remark(text);
    remarks.extend(pressing.iter().map(warning));
    (remarks, others.iter().map(warning).collect())
}
