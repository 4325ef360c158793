//! Sums of squares, and the F test between two of them.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Squares {
    pub sum: f64,
    pub freedom: usize,
}

impl Squares {
    pub fn new(sum: f64, freedom: usize) -> Self {
        Self { sum, freedom }
    }

    pub fn variance(self) -> f64 {
        self.sum / self.freedom as f64
    }

    /// The F test: whether this variance is larger than the other by more than chance. `None` where
    /// there is no test: with no degree of freedom, or a statistic of 0/0.
    pub fn exceeds(self, other: Self, significance: f64) -> Option<bool> {
        let distribution = FisherSnedecor::new(self.freedom as f64, other.freedom as f64).ok()?;
        let statistic = self.variance() / other.variance();
        (!statistic.is_nan()).then(|| distribution.sf(statistic) < significance)
    }
}

impl std::ops::Add for Squares {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.sum + other.sum, self.freedom + other.freedom)
    }
}
