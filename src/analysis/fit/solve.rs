//! Fitting one form by weighted least squares, and how far the result may be off.
//!
//! The sum of the terms is first fitted to y as seen back through the link. That is the answer for
//! a plain sum; the other links go on from there by Gauss–Newton steps.

use std::f64::consts::LN_2;

use super::cells::{self, Cell, Place, weighted};
use super::least_squares::{LeastSquares, dot, length};
use super::models::{Form, Link};
use crate::stats::{CONFIDENCE, Estimate, Squares};

/// The descent stops after this many steps, or at one that gains less than this share.
const MOST_STEPS: usize = 100;
const LEAST_GAIN: f64 = 1e-13;
/// How often a step that makes the fit worse is halved.
const MOST_HALVINGS: i32 = 12;
/// What is below this share of the data is the arithmetic's own rounding.
const ROUNDING: f64 = 1e-13;
/// A term that changes no value by this share does not show in three digits.
const INVISIBLE: f64 = 1e-4;

#[derive(Debug, Clone)]
pub struct Solution {
    pub form: Form,
    /// The multiple of each term.
    pub k: Vec<f64>,
    /// How far the formula is from the cells, and the trials from their own cells.
    pub misfit: Squares,
    pub scatter: Squares,
    /// The squared errors of predicting each cell from the others; for a curved link, to first order.
    pub prediction_error: f64,
    jacobian: LeastSquares,
}

impl Solution {
    /// `None` if the cells do not determine the coefficients.
    pub fn new(form: &Form, cells: &[Cell]) -> Option<Self> {
        let mut k = match form.link {
            Link::Reciprocal => form.descend_without_negatives(cells),
            _ => form.descend(cells),
        }?;
        let (residuals, jacobian) = (form.residuals(&k, cells), form.linearise(&k, cells)?);
        let mut misfit = Squares::new(
            dot(&residuals, &residuals),
            cells.len().checked_sub(k.len())?,
        );
        let rounding = ROUNDING * length(&weighted(cells, |cell| cell.mean));
        if misfit.sum.sqrt() < rounding {
            misfit.sum = 0.0;
        }
        for index in 0..k.len() {
            let alone = Vec::from_iter((0..k.len()).map(|other| f64::from(other == index)));
            if k[index].abs() < rounding * jacobian.unit_error(&alone) {
                k[index] = 0.0;
            }
        }
        misfit.sum.is_finite().then(|| Self {
            form: form.clone(),
            k,
            misfit,
            scatter: cells::scatter(cells),
            prediction_error: jacobian.prediction_error(&residuals),
            jacobian,
        })
    }

    pub fn value(&self, at: Place) -> f64 {
        self.form.evaluate(&self.k, at).0
    }

    pub fn estimate(&self, at: Place) -> Estimate {
        let (value, slope) = self.form.evaluate(&self.k, at);
        let gradient = self.form.terms.iter().map(|term| slope * term.value(at));
        let of_constant = self.k[self.form.terms.len()..].iter().map(|_| 1.0);
        self.with_error(value, &Vec::from_iter(gradient.chain(of_constant)))
    }

    /// `k` for a formula, with 0 for each entry that makes no visible difference at any cell.
    pub fn visible_k(&self, cells: &[Cell]) -> Vec<f64> {
        let visible = |index: usize| {
            let mut without = self.k.clone();
            without[index] = 0.0;
            let is_same = |cell: &Cell| {
                let change = self.form.evaluate(&without, cell.at).0 - self.value(cell.at);
                cell.mean == 0.0 || change.abs() < INVISIBLE * cell.mean.abs()
            };
            if cells.iter().all(is_same) {
                0.0
            } else {
                self.k[index]
            }
        };
        (0..self.k.len()).map(visible).collect()
    }

    /// Whether the formula misses the cells by more than their scatter explains, in the lack-of-fit
    /// F test. Without repeats, nothing explains a miss.
    pub fn lacks_fit(&self, significance: f64) -> bool {
        (self.misfit.exceeds(self.scatter, significance)).unwrap_or(self.scatter.freedom == 0)
    }

    /// `gradient` is the derivative of `value` by each of `k`. Where the formula lacks fit, more
    /// repeats would not make it any truer, so its misses alone decide the error.
    pub fn with_error(&self, value: f64, gradient: &[f64]) -> Estimate {
        let noise = match self.lacks_fit(1.0 - CONFIDENCE) {
            true => self.misfit,
            false => self.misfit + self.scatter,
        };
        Estimate {
            value,
            error: noise.variance().sqrt() * self.jacobian.unit_error(gradient),
            freedom: noise.freedom as f64,
        }
    }
}

impl Link {
    /// The y of a sum, and its derivative by that sum.
    fn apply(self, sum: f64) -> (f64, f64) {
        match self {
            Self::Identity => (sum, 1.0),
            Self::PowerOfTwo | Self::PowerOfTwoPlusConstant => (sum.exp2(), sum.exp2() * LN_2),
            Self::Reciprocal => (1.0 / sum, -sum.powi(-2)),
        }
    }

    fn invert(self, y: f64) -> f64 {
        match self {
            Self::Identity => y,
            Self::PowerOfTwo | Self::PowerOfTwoPlusConstant => y.log2(),
            Self::Reciprocal => 1.0 / y,
        }
    }
}

impl Form {
    /// y, and its derivative by the sum of the terms.
    fn evaluate(&self, k: &[f64], at: Place) -> (f64, f64) {
        let products = self.terms.iter().zip(k).map(|(term, k)| k * term.value(at));
        let (y, slope) = self.link.apply(products.sum());
        (y + k.get(self.terms.len()).unwrap_or(&0.0), slope)
    }

    fn residuals(&self, k: &[f64], cells: &[Cell]) -> Vec<f64> {
        weighted(cells, |cell| cell.mean - self.evaluate(k, cell.at).0)
    }

    fn misfit(&self, k: &[f64], cells: &[Cell]) -> f64 {
        self.residuals(k, cells).iter().map(|it| it * it).sum()
    }

    /// The linear problem in the terms, given a target and the link's slope at each cell.
    fn regress(&self, cells: &[Cell], row: impl Fn(&Cell) -> (f64, f64)) -> Option<LeastSquares> {
        let rows = Vec::from_iter(cells.iter().map(|cell| (cell, row(cell))));
        let targets = rows.iter().map(|(cell, (target, _))| cell.weight * target);
        (self.terms.iter()).try_fold(LeastSquares::new(targets.collect()), |so_far, term| {
            let entry = |(cell, (_, slope)): &(&Cell, (f64, f64))| {
                cell.weight * slope * term.value(cell.at)
            };
            so_far.with(rows.iter().map(entry).collect())
        })
    }

    /// The linear problem whose solution is the next step from `k`.
    fn linearise(&self, k: &[f64], cells: &[Cell]) -> Option<LeastSquares> {
        let problem = self.regress(cells, |cell| {
            let (y, slope) = self.evaluate(k, cell.at);
            (cell.mean - y, slope)
        })?;
        match self.link {
            Link::PowerOfTwoPlusConstant => problem.with(weighted(cells, |_| 1.0)),
            _ => Some(problem),
        }
    }

    fn first_guess(&self, cells: &[Cell]) -> Option<Vec<f64>> {
        // The constant starts just below every y, so that all that is left has a logarithm.
        let constant = (cells.iter().map(|cell| cell.mean).reduce(f64::min))
            .filter(|_| self.link == Link::PowerOfTwoPlusConstant)
            .map(|least| least - 1e-3 * least.abs().max(1e-100));
        let problem = self.regress(cells, |cell| {
            let sum = self.link.invert(cell.mean - constant.unwrap_or(0.0));
            let (_, slope) = self.link.apply(sum);
            (slope * sum, slope)
        })?;
        Some(problem.coefficients().into_iter().chain(constant).collect())
    }

    fn descend(&self, cells: &[Cell]) -> Option<Vec<f64>> {
        let mut k = self.first_guess(cells)?;
        if self.link == Link::Identity {
            return Some(k);
        }
        let mut misfit = self.misfit(&k, cells);
        for _ in 0..MOST_STEPS {
            let step = self.linearise(&k, cells)?.coefficients();
            let mut tries = (0..MOST_HALVINGS).map(|halvings| {
                let moved = |(k, step): (&f64, &f64)| k + step / 2_f64.powi(halvings);
                let next = Vec::from_iter(k.iter().zip(&step).map(moved));
                (self.misfit(&next, cells), next)
            });
            match tries.find(|(next, _)| *next <= misfit) {
                Some((next, last)) if misfit - next <= LEAST_GAIN * misfit => return Some(last),
                Some(better) => (misfit, k) = better,
                None => break,
            }
        }
        Some(k)
    }

    /// The best of the fits in which any terms but the first are held at 0, and none is negative.
    fn descend_without_negatives(&self, cells: &[Cell]) -> Option<Vec<f64>> {
        let with_only = |subset: usize| {
            let is_free = |index: &usize| subset >> index & 1 == 1;
            let free = Vec::from_iter((0..self.terms.len()).filter(is_free));
            let terms = free.iter().map(|&index| self.terms[index]).collect();
            let found = Self { terms, ..*self }.descend(cells)?;
            let mut k = vec![0.0; self.terms.len()];
            free.into_iter().zip(found).for_each(|(i, it)| k[i] = it);
            (k.iter().all(|k| *k >= 0.0)).then(|| (self.misfit(&k, cells), k))
        };
        let subsets = (1..1 << self.terms.len()).step_by(2);
        let best = (subsets.filter_map(with_only)).min_by(|a, b| a.0.total_cmp(&b.0));
        Some(best?.1)
    }
}
