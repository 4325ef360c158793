//! A ratio of two estimates, stored as its logarithm so that its interval stays above zero.

use super::Estimate;
use crate::text::aside;
use crate::units::{Unit, significant};

#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    logarithm: Estimate,
    tests: usize,
}

impl Ratio {
    pub(super) fn new(logarithm: Estimate) -> Self {
        let tests = 1;
        Self { logarithm, tests }
    }

    pub fn of_estimates(above: Estimate, below: Estimate) -> Option<Self> {
        Some(Self::new(above.logarithm()?.minus(below.logarithm()?)))
    }

    /// The same ratio as one of so many, whose intervals are to hold all together.
    pub fn among(self, tests: usize) -> Self {
        Self { tests, ..self }
    }

    /// The ratio of two out of this many points, which were picked for their order. Any pair could
    /// have ended up as the best and the worst.
    pub fn in_ranking(self, points: usize) -> Self {
        self.among(points * points.saturating_sub(1) / 2)
    }

    pub fn value(self) -> f64 {
        self.logarithm.value.exp()
    }

    pub fn ci95(self) -> Option<[f64; 2]> {
        Some(self.logarithm.ci95_among(self.tests)?.map(f64::exp))
    }

    /// `None` if it has no interval.
    pub fn is_surely_above_one(self) -> Option<bool> {
        Some(self.ci95()?[0] > 1.0)
    }

    /// "5.80×".
    pub fn times(self) -> String {
        format!("{}×", factor(self.value()))
    }

    /// "5.52 to 6.10".
    pub fn interval_text(self) -> Option<String> {
        Some(self.ci95()?.map(factor).join(" to "))
    }

    /// "5.80× faster (5.52 to 6.10)", for the `word` " faster".
    pub fn describe(self, word: &str) -> String {
        format!("{}{word}{}", self.times(), aside(self.interval_text()))
    }
}

/// "21.9M" in place of "2.19e7".
fn factor(value: f64) -> String {
    match value < 1e6 {
        true => significant(value),
        false => Unit::Plain.format(value),
    }
}
