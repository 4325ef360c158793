//! Samples, and their means, intervals and ratios.

mod drift;
mod estimate;
mod ratio;
mod sample;
mod squares;

pub use estimate::Estimate;
pub use ratio::Ratio;
pub use sample::{Sample, Stats, Stopping};
pub use squares::Squares;

/// The chance of a false alarm that a test, or a family of tests, may have.
pub const SIGNIFICANCE: f64 = 1.0 - 0.95;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let below = sorted[sorted.len().checked_sub(1)? / 2];
    Some(below.midpoint(sorted[sorted.len() / 2]))
}
