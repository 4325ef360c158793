//! Whether the trials show that y depends on x at all. If not, a fit's formula describes noise.

use super::cells::Cell;
use super::solve::Solution;
use crate::stats::{CONFIDENCE, Squares};

/// With enough trials, even a model that explains next to nothing passes the F test.
const LEAST_R2: f64 = 0.01;
/// A series is called flat only if y surely changes by less than this share of its mean.
const LARGEST_FLAT_CHANGE: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dependence {
    /// The model explains the trials better than a constant does.
    Modelled,
    /// y stays near `level`: over the measured x, it changes by at most the share `change` of that.
    Flat { level: f64, change: f64 },
    /// The points differ by more than their scatter, but the model does not follow them.
    Unexplained,
    /// The trials are too few or too scattered to tell.
    Unclear,
}

impl Dependence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Modelled => "modelled",
            Self::Flat { .. } => "none",
            Self::Unexplained => "unexplained",
            Self::Unclear => "unclear",
        }
    }

    /// `constant` is the fit of a constant to the same cells.
    pub(super) fn of(solution: &Solution, constant: &Solution, cells: &[Cell]) -> Self {
        let left = solution.misfit + solution.scatter;
        let explained = Squares::new(
            constant.misfit.sum - solution.misfit.sum,
            solution.k.len() - 1,
        );
        let is_significant = explained.exceeds(left, 1.0 - CONFIDENCE) == Some(true);
        // A law has been chosen over a constant already, or else it is one.
        if solution.form.model.is_none()
            || is_significant && explained.sum >= LEAST_R2 * (explained + left).sum
        {
            return Self::Modelled;
        }
        if constant.misfit.exceeds(constant.scatter, 0.01) == Some(true) {
            return Self::Unexplained;
        }
        let level = constant.k[0];
        match largest_change(cells).map(|change| change / level.abs()) {
            Some(change) if change <= LARGEST_FLAT_CHANGE => Self::Flat { level, change },
            _ => Self::Unclear,
        }
    }
}

/// The larger of two: the gap between the highest and the lowest mean, and the rise or fall of the
/// steepest straight line that the slope's interval allows.
fn largest_change(cells: &[Cell]) -> Option<f64> {
    let [low, high] = super::rise(cells)?.interval(CONFIDENCE)?;
    let means = || cells.iter().map(|cell| cell.mean);
    let gap = means().reduce(f64::max)? - means().reduce(f64::min)?;
    Some(gap.max(-low).max(high))
}
