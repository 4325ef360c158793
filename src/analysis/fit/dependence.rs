//! Whether the trials show that y depends on x at all. If not, a fit's formula describes noise.

use itertools::Itertools;

use super::cells::Cell;
use super::solve::Solution;
use crate::stats::{SIGNIFICANCE, Squares};

/// With enough trials, even a model that explains next to nothing passes the F test.
const LEAST_R2: f64 = 0.01;
/// A series is called flat only if y surely changes by less than this share of its mean.
const LARGEST_FLAT_CHANGE: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Dependence {
    /// The model explains the trials better than a constant does.
    Modelled,
    /// y stays near `level`: over the measured x, it changes by at most the share `change` of that.
    #[strum(serialize = "none")]
    Flat { level: f64, change: f64 },
    /// The points differ by more than their scatter, but the model does not follow them.
    Unexplained,
    /// The trials are too few or too scattered to tell.
    Unclear,
}

impl Dependence {
    /// `constant` is the fit of a constant to the same cells.
    pub(super) fn of(solution: &Solution, constant: &Solution, cells: &[Cell]) -> Self {
        let left = solution.misfit + solution.scatter;
        let gain = constant.misfit.sum - solution.misfit.sum;
        let explained = Squares::new(gain, solution.k.len() - 1);
        let is_significant = explained.exceeds(left, SIGNIFICANCE) == Some(true);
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
    let [low, high] = super::rise(cells)?.ci95()?;
    let (least, most) = cells.iter().map(|cell| cell.mean).minmax().into_option()?;
    Some((most - least).max(-low).max(high))
}
