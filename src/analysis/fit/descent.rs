//! Finding the multiples of a form's terms, by weighted least squares.
//!
//! The sum of the terms is first fitted to y as seen back through the link. That is the answer for
//! a plain sum; the other links go on from there by Gauss–Newton steps.

use std::f64::consts::LN_2;

use super::cells::{Cell, weighted};
use super::least_squares::{LeastSquares, dot};
use super::models::{Form, Link};

/// The descent stops after this many steps, or at one that gains less than this share.
const MOST_STEPS: usize = 100;
const LEAST_GAIN: f64 = 1e-13;
/// How often a step that makes the fit worse is halved.
const MOST_HALVINGS: i32 = 12;

/// A y, and its derivative by the sum of the terms.
type Tangent = (f64, f64);

impl Link {
    fn apply(self, sum: f64) -> Tangent {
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

    pub fn evaluate(self, k: &[f64], terms: impl ExactSizeIterator<Item = f64>) -> Tangent {
        let constant = k.get(terms.len()).unwrap_or(&0.0);
        let (y, slope) = self.apply(terms.zip(k).map(|(term, k)| k * term).sum());
        (y + constant, slope)
    }
}

pub struct Problem<'a> {
    link: Link,
    cells: &'a [Cell],
    /// Each term's value at every cell.
    columns: Vec<Vec<f64>>,
}

impl<'a> Problem<'a> {
    pub fn new(form: &Form, cells: &'a [Cell]) -> Self {
        let columns = (form.terms.iter()).map(|term| cells.iter().map(|it| term.value(it.at)));
        Self {
            link: form.link,
            cells,
            columns: columns.map(Vec::from_iter).collect(),
        }
    }

    /// The multiples, and the linear problem at them. `None` if the cells do not determine them.
    pub fn solve(&self) -> Option<(Vec<f64>, LeastSquares)> {
        let k = match self.link {
            Link::Identity => return self.first_guess(),
            Link::Reciprocal => self.descend_without_negatives()?,
            _ => self.descend()?.1,
        };
        let jacobian = self.linearise(&self.evaluate(&k))?;
        Some((k, jacobian))
    }

    pub fn evaluate(&self, k: &[f64]) -> Vec<Tangent> {
        let at = |row: usize| self.link.evaluate(k, self.columns.iter().map(|it| it[row]));
        (0..self.cells.len()).map(at).collect()
    }

    pub fn residuals(&self, fitted: &[Tangent]) -> Vec<f64> {
        let rows = self.cells.iter().zip(fitted);
        Vec::from_iter(rows.map(|(cell, (y, _))| cell.weight * (cell.mean - y)))
    }

    /// The linear problem in the terms, given the link's slope at each cell.
    fn regress(&self, targets: Vec<f64>, fitted: &[Tangent]) -> Option<LeastSquares> {
        (self.columns.iter()).try_fold(LeastSquares::new(targets), |so_far, column| {
            let rows = self.cells.iter().zip(fitted).zip(column);
            let entries = rows.map(|((cell, (_, slope)), term)| cell.weight * slope * term);
            so_far.with(entries.collect())
        })
    }

    /// The linear problem whose solution is the next step.
    fn linearise(&self, fitted: &[Tangent]) -> Option<LeastSquares> {
        let problem = self.regress(self.residuals(fitted), fitted)?;
        match self.link {
            Link::PowerOfTwoPlusConstant => problem.with(weighted(self.cells, |_| 1.0)),
            _ => Some(problem),
        }
    }

    fn first_guess(&self) -> Option<(Vec<f64>, LeastSquares)> {
        // The constant starts just below every y, so that all that is left has a logarithm.
        let constant = (self.cells.iter().map(|cell| cell.mean).reduce(f64::min))
            .filter(|_| self.link == Link::PowerOfTwoPlusConstant)
            .map(|least| least - 1e-3 * least.abs().max(1e-100));
        let rows = self.cells.iter().map(|cell| {
            let sum = self.link.invert(cell.mean - constant.unwrap_or(0.0));
            let (y, slope) = self.link.apply(sum);
            (cell.weight * (slope * sum), (y, slope))
        });
        let (targets, fitted): (_, Vec<_>) = rows.unzip();
        let problem = self.regress(targets, &fitted)?;
        let k = problem.coefficients().into_iter().chain(constant);
        Some((k.collect(), problem))
    }

    /// The misfit at the end, and the multiples.
    fn descend(&self) -> Option<(f64, Vec<f64>)> {
        let attempt = |k: Vec<f64>| {
            let fitted = self.evaluate(&k);
            let residuals = self.residuals(&fitted);
            (dot(&residuals, &residuals), k, fitted)
        };
        let (mut misfit, mut k, mut fitted) = attempt(self.first_guess()?.0);
        for _ in 0..MOST_STEPS {
            let step = self.linearise(&fitted)?.coefficients();
            let mut tries = (0..MOST_HALVINGS).map(|halvings| {
                let moved = |(k, step): (&f64, &f64)| k + step / 2_f64.powi(halvings);
                attempt(k.iter().zip(&step).map(moved).collect())
            });
            match tries.find(|(next, ..)| *next <= misfit) {
                Some((next, k, _)) if misfit - next <= LEAST_GAIN * misfit => {
                    return Some((next, k));
                }
                Some(better) => (misfit, k, fitted) = better,
                None => break,
            }
        }
        Some((misfit, k))
    }

    /// The best of the fits in which any terms but the first are held at 0, and none is negative.
    fn descend_without_negatives(&self) -> Option<Vec<f64>> {
        let with_only = |subset: usize| {
            let free = (0..self.columns.len()).filter(|index| subset >> index & 1 == 1);
            let columns = free.clone().map(|it| self.columns[it].clone()).collect();
            let (misfit, found) = Self { columns, ..*self }.descend()?;
            let mut k = vec![0.0; self.columns.len()];
            free.zip(found).for_each(|(index, it)| k[index] = it);
            k.iter().all(|k| *k >= 0.0).then_some((misfit, k))
        };
        let subsets = (1..1 << self.columns.len()).step_by(2);
        let best = (subsets.filter_map(with_only)).min_by(|a, b| a.0.total_cmp(&b.0));
        Some(best?.1)
    }
}
