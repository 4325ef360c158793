//! Linear least squares, one column at a time, by modified Gram–Schmidt.
//!
//! The normal equations would not do, since x may span nine decades. A linear algebra crate would
//! not repay its compile time for four columns, and the search for a law adds them one by one.

/// A column is taken for a combination of the others if less than this share of it is new.
const LEAST_NEW_SHARE: f64 = 1e-11;

#[derive(Debug, Clone, Default)]
pub struct LeastSquares {
    /// The orthonormal columns of Q.
    q: Vec<Vec<f64>>,
    /// The columns of R, each down to the diagonal.
    r: Vec<Vec<f64>>,
    /// The targets' share along each column of Q.
    shares: Vec<f64>,
    /// What the columns so far leave of the targets.
    pub residuals: Vec<f64>,
}

impl LeastSquares {
    pub fn new(targets: Vec<f64>) -> Self {
        Self {
            residuals: targets,
            ..Self::default()
        }
    }

    /// `None` if the column is zero, is not finite, or adds nothing to the others.
    pub fn with(mut self, mut column: Vec<f64>) -> Option<Self> {
        let least = LEAST_NEW_SHARE * length(&column);
        let mut above = Vec::from_iter(self.q.iter().map(|unit| project_out(&mut column, unit)));
        let rest = Some(length(&column)).filter(|rest| rest.is_normal() && *rest > least)?;
        column.iter_mut().for_each(|entry| *entry /= rest);
        above.push(rest);
        self.shares.push(project_out(&mut self.residuals, &column));
        self.q.push(column);
        self.r.push(above);
        Some(self)
    }

    /// The multiples of the columns whose sum comes closest to the targets.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut k = self.shares.clone();
        for (index, column) in self.r.iter().enumerate().rev() {
            k[index] /= column[index];
            for row in 0..index {
                k[row] -= k[index] * column[row];
            }
        }
        k
    }

    /// Drops what grows with the rows. Only [`Self::unit_error`] still works.
    pub fn without_rows(mut self) -> Self {
        (self.q, self.residuals) = Default::default();
        self
    }

    /// The standard error of a function of the coefficients, for a residual variance of 1. That is
    /// the length of R⁻ᵀ times the function's gradient.
    pub fn unit_error(&self, gradient: &[f64]) -> f64 {
        let mut solved = Vec::new();
        for (column, slope) in self.r.iter().zip(gradient) {
            solved.push((slope - dot(column, &solved)) / column[solved.len()]);
        }
        solved.into_iter().fold(0.0, f64::hypot)
    }

    /// The squared errors of predicting each row from all the others (the PRESS statistic). Leaving
    /// out a row of leverage h divides its residual by 1 − h, so no row needs a fit of its own.
    pub fn prediction_error(&self, residuals: &[f64]) -> f64 {
        let left_out = |(row, residual): (usize, &f64)| {
            let rest = 1.0 - self.q.iter().map(|unit| unit[row] * unit[row]).sum::<f64>();
            match rest > 1e-12 {
                true => (residual / rest).powi(2),
                false => f64::INFINITY,
            }
        };
        residuals.iter().enumerate().map(left_out).sum()
    }
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

pub fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// Subtracts from `vector` its share along `unit`, and returns that share.
fn project_out(vector: &mut [f64], unit: &[f64]) -> f64 {
    let share = dot(vector, unit);
    for (entry, along) in vector.iter_mut().zip(unit) {
        *entry -= share * along;
    }
    share
}
