//! One form fitted to some cells, and how far the result may be off.

use super::cells::{self, Cell, Coordinates, weighted};
use super::descent::Problem;
use super::least_squares::{LeastSquares, dot, length};
use super::models::Form;
use crate::stats::{Estimate, SIGNIFICANCE, Squares};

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
        let problem = Problem::new(form, cells);
        let (mut k, jacobian) = problem.solve()?;
        let residuals = problem.residuals(&problem.evaluate(&k));
        let freedom = cells.len().checked_sub(k.len())?;
        let mut misfit = Squares::new(dot(&residuals, &residuals), freedom);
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
            jacobian: jacobian.without_rows(),
        })
    }

    fn evaluate(&self, k: &[f64], at: Coordinates) -> (f64, f64) {
        let terms = self.form.terms.iter().map(|term| term.value(at));
        self.form.link.evaluate(k, terms)
    }

    pub fn value(&self, at: Coordinates) -> f64 {
        self.evaluate(&self.k, at).0
    }

    pub fn estimate(&self, at: Coordinates) -> Estimate {
        let (value, slope) = self.evaluate(&self.k, at);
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
                let change = self.evaluate(&without, cell.at).0 - self.value(cell.at);
                cell.mean == 0.0 || change.abs() < INVISIBLE * cell.mean.abs()
            };
            let is_invisible = cells.iter().all(is_same);
            if is_invisible { 0.0 } else { self.k[index] }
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
        let noise = match self.lacks_fit(SIGNIFICANCE) {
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
