//! The trials of a series, pooled by their place. Fitting the pools gives the same coefficients as
//! fitting the trials, at a cost that does not grow with the repeats.

use crate::event::Weights;
use crate::stats::Squares;

/// The values of a formula's params. The second is 0 in a formula that has only one.
pub type Coordinates = [f64; 2];
/// One point's trials, each with its place and its y.
pub type Group = Vec<(Coordinates, f64)>;

#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub at: Coordinates,
    pub mean: f64,
    /// What the cell's residual is multiplied by.
    pub weight: f64,
    /// The trials' weighted squares about their mean, which no formula can explain.
    scatter: Squares,
}

/// The cells come in ascending order of the second param, and then of the first.
pub fn pool(groups: &[&Group], weights: Weights) -> Vec<Cell> {
    let mean = |group: &Group| group.iter().map(|(_, y)| y).sum::<f64>() / group.len() as f64;
    let is_relative = weights == Weights::Relative && groups.iter().all(|it| mean(it) != 0.0);
    let mut trials = Vec::new();
    for group in groups {
        let weight = if is_relative { mean(group) } else { 1.0 }.powi(-2);
        trials.extend(group.iter().map(|&(at, y)| (at, y, weight)));
    }
    trials.sort_by(|(a, ..), (b, ..)| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
    let cell = |trials: &[(Coordinates, f64, f64)]| {
        let sum = |of: &dyn Fn(f64) -> f64| trials.iter().map(|&(_, y, w)| w * of(y)).sum::<f64>();
        let (at, first, _) = trials[0];
        // Summing differences from the first value gives equal values a scatter of exactly 0.
        let mean = first + sum(&|y| y - first) / sum(&|_| 1.0);
        Cell {
            at,
            mean,
            weight: sum(&|_| 1.0).sqrt(),
            scatter: Squares::new(sum(&|y| (y - mean).powi(2)), trials.len() - 1),
        }
    };
    trials.chunk_by(|a, b| a.0 == b.0).map(cell).collect()
}

pub fn scatter(cells: &[Cell]) -> Squares {
    (cells.iter()).fold(Squares::default(), |sum, cell| sum + cell.scatter)
}

/// Some value of each cell, times the cell's weight.
pub fn weighted(cells: &[Cell], value: impl Fn(&Cell) -> f64) -> Vec<f64> {
    cells.iter().map(|cell| cell.weight * value(cell)).collect()
}
