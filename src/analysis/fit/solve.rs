//! Weighted least squares.
//!
//! Linear problems go through a QR decomposition with columns scaled to unit length, never the
//! normal equations, since x may span nine decades. The others start from a linearised solution
//! and are finished by Levenberg–Marquardt.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

use crate::event::Model;

/// All the trials at one x stand as their mean, with a weight to match: that gives the same
/// coefficients, at a cost that does not grow with the repeats.
#[derive(Debug, Clone, Copy)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    /// Multiplies the residual.
    pub weight: f64,
}

pub fn squared_error(model: Model, k: &[f64], data: &[Datum]) -> f64 {
    data.iter()
        .map(|datum| (datum.weight * (datum.y - model.value(k, datum.x))).powi(2))
        .sum()
}

pub fn coefficients(model: Model, data: &[Datum]) -> Option<Vec<f64>> {
    let found = match model {
        Model::Linear | Model::Quadratic | Model::Nlogn => {
            linear(data, model.coefficients().len(), |x| model.gradient(&[], x))?
        }
        Model::Amdahl => {
            let parts = linear(data, 2, |x| [1.0, 1.0 / x, 0.0])?;
            vec![parts[0] + parts[1], parts[0] / (parts[0] + parts[1])]
        }
        Model::Power => {
            let logs: Vec<Datum> = data
                .iter()
                .map(|datum| Datum {
                    x: datum.x.ln(),
                    y: datum.y.ln(),
                    weight: datum.weight * datum.y,
                })
                .collect();
            let line = linear(&logs, 2, |x| [1.0, x, 0.0])?;
            refine(model, data, vec![line[0].exp(), line[1]], &[0, 1])
        }
        Model::Usl => usl(data)?,
    };
    found.iter().all(|k| k.is_finite()).then_some(found)
}

/// alpha and beta may not be negative, so each may also be held at 0; the best that is allowed wins.
fn usl(data: &[Datum]) -> Option<Vec<f64>> {
    let inverted: Vec<Datum> = data
        .iter()
        .map(|datum| Datum {
            x: datum.x,
            y: datum.x / datum.y,
            weight: datum.weight * datum.y * datum.y / datum.x,
        })
        .collect();
    let line = linear(&inverted, 3, |x| [1.0, x - 1.0, x * (x - 1.0)])?;
    let gamma = if line[0] > 0.0 {
        1.0 / line[0]
    } else {
        inverted
            .iter()
            .map(|datum| 1.0 / datum.y)
            .fold(0.0, f64::max)
    };
    let start = [
        (line[1] * gamma).max(1e-6),
        (line[2] * gamma).max(1e-9),
        gamma,
    ];
    let candidates = [&[0, 1, 2][..], &[0, 2], &[1, 2], &[2]].map(|free| {
        let start = (0..3)
            .map(|index| {
                if free.contains(&index) {
                    start[index]
                } else {
                    0.0
                }
            })
            .collect();
        refine(Model::Usl, data, start, free)
    });
    let allowed = candidates
        .into_iter()
        .filter(|k| k[0] >= 0.0 && k[1] >= 0.0);
    allowed.min_by(|a, b| {
        squared_error(Model::Usl, a, data).total_cmp(&squared_error(Model::Usl, b, data))
    })
}

/// The matrix with columns of unit length, and the lengths that they had.
fn scaled_design(
    data: &[Datum],
    columns: usize,
    row: impl Fn(f64) -> [f64; 3],
) -> Option<(DMatrix<f64>, Vec<f64>)> {
    let mut design = DMatrix::from_fn(data.len(), columns, |index, column| {
        data[index].weight * row(data[index].x)[column]
    });
    let lengths: Vec<f64> = design
        .column_iter_mut()
        .map(|mut column| column.normalize_mut())
        .collect();
    (data.len() >= columns && lengths.iter().all(|length| length.is_normal()))
        .then_some((design, lengths))
}

fn linear(data: &[Datum], columns: usize, row: impl Fn(f64) -> [f64; 3]) -> Option<Vec<f64>> {
    let (design, lengths) = scaled_design(data, columns, row)?;
    let (q, r) = design.qr().unpack();
    let solution = r.solve_upper_triangular(&q.tr_mul(&DVector::from_iterator(
        data.len(),
        data.iter().map(|datum| datum.weight * datum.y),
    )))?;
    Some(
        solution
            .iter()
            .zip(lengths)
            .map(|(k, length)| k / length)
            .collect(),
    )
}

/// The standard errors for a residual variance of 1: the roots of the diagonal of (JᵀJ)⁻¹.
pub fn unit_errors(model: Model, k: &[f64], data: &[Datum]) -> Option<Vec<f64>> {
    let (design, lengths) = scaled_design(data, k.len(), |x| model.gradient(k, x))?;
    let inverse = design
        .qr()
        .r()
        .solve_upper_triangular(&DMatrix::<f64>::identity(k.len(), k.len()))?;
    Some(
        inverse
            .row_iter()
            .zip(lengths)
            .map(|(row, length)| row.norm() / length)
            .collect(),
    )
}

fn refine(model: Model, data: &[Datum], k: Vec<f64>, free: &[usize]) -> Vec<f64> {
    LevenbergMarquardt::new()
        .with_tol(1e-14)
        .minimize(Problem {
            model,
            data,
            k,
            free,
        })
        .0
        .k
}

struct Problem<'a> {
    model: Model,
    data: &'a [Datum],
    k: Vec<f64>,
    /// The coefficients that may move.
    free: &'a [usize],
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, params: &DVector<f64>) {
        self.free
            .iter()
            .zip(params)
            .for_each(|(&index, value)| self.k[index] = *value);
    }

    fn params(&self) -> DVector<f64> {
        DVector::from_iterator(
            self.free.len(),
            self.free.iter().map(|&index| self.k[index]),
        )
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let residuals = self
            .data
            .iter()
            .map(|datum| datum.weight * (self.model.value(&self.k, datum.x) - datum.y));
        Some(DVector::from_iterator(self.data.len(), residuals))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let entry = |row: usize, column: usize| {
            self.data[row].weight
                * self.model.gradient(&self.k, self.data[row].x)[self.free[column]]
        };
        Some(DMatrix::from_fn(self.data.len(), self.free.len(), entry))
    }
}
