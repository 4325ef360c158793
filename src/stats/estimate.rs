//! A value with its standard error, and its intervals by Student's t.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{SIGNIFICANCE, Stopping};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
    pub freedom: f64,
}

impl Estimate {
    /// The mean of `n` values, whose squared distances from it add up to `squares`.
    pub fn of_mean(value: f64, squares: f64, n: f64) -> Self {
        Self {
            value,
            error: (squares / (n - 1.0) / n).sqrt(),
            freedom: n - 1.0,
        }
    }

    /// The constant that makes up for an early stop comes from the simulation in `plan::precision`.
    pub fn after(mut self, stopping: Stopping) -> Self {
        if stopping == Stopping::WhenPrecise {
            self.error *= 1.0 + 2.0 / (self.freedom + 1.0).sqrt();
        }
        self
    }

    pub fn times(mut self, factor: f64) -> Self {
        self.value *= factor;
        self.error *= factor;
        self
    }

    /// `None` with no degree of freedom.
    pub fn ci95(self) -> Option<[f64; 2]> {
        self.ci95_among(1)
    }

    /// The interval for one of several estimates, so that all hold together 95 times in 100, by
    /// Bonferroni's correction.
    pub fn ci95_among(self, tests: usize) -> Option<[f64; 2]> {
        let margin = critical_t(self.freedom, tests.max(1))? * self.error;
        (margin.is_finite()).then_some([self.value - margin, self.value + margin])
    }

    /// The interval, cut off at the least that the value can be.
    pub fn ci95_above(self, floor: f64) -> Option<[f64; 2]> {
        Some(self.ci95()?.map(|end| end.max(floor)))
    }

    /// How far the 95% interval reaches to either side.
    pub fn margin(self) -> Option<f64> {
        Some(critical_t(self.freedom, 1)? * self.error).filter(|it| it.is_finite())
    }

    /// The difference of two independent estimates, with Welch and Satterthwaite's degrees of freedom.
    pub(super) fn minus(self, other: Self) -> Self {
        let (ours, theirs) = (self.error.powi(2), other.error.powi(2));
        let freedom = match ours + theirs {
            0.0 => self.freedom.min(other.freedom),
            both => both.powi(2) / (ours.powi(2) / self.freedom + theirs.powi(2) / other.freedom),
        };
        Self {
            value: self.value - other.value,
            error: (ours + theirs).sqrt(),
            freedom,
        }
    }

    /// The estimate's logarithm, with its error by the delta method; `None` unless it is above zero.
    pub(super) fn logarithm(self) -> Option<Self> {
        (self.value > 0.0).then(|| Self {
            value: self.value.ln(),
            error: self.error / self.value,
            ..self
        })
    }
}

/// Student's two-sided critical value. Finding one takes microseconds, and a large sweep asks for the
/// same few again and again, so those for one small sample are remembered.
fn critical_t(freedom: f64, tests: usize) -> Option<f64> {
    static KNOWN: [OnceLock<Option<f64>>; 256] = [const { OnceLock::new() }; _];
    let find = || {
        let confidence = 1.0 - SIGNIFICANCE / tests as f64;
        let t = StudentsT::new(0.0, 1.0, freedom).ok()?;
        ((0.99..1e12).contains(&freedom)).then(|| t.inverse_cdf(0.5 + confidence / 2.0))
    };
    match KNOWN.get(freedom as usize) {
        Some(known) if tests == 1 && freedom as usize as f64 == freedom => *known.get_or_init(find),
        _ => find(),
    }
}
