//! Solving a fit for a param: where it reaches a given value.

use super::{Fit, Place};
use crate::stats::CONFIDENCE;

/// The search goes outwards in steps of this factor, up to about 10¹² times as far.
const STEP: f64 = 1.05;
const MOST_STEPS: usize = 570;

#[derive(Debug, Clone, Copy)]
pub struct Root {
    pub x: f64,
    /// The stretch over which the fit's 95% interval holds the value. Either end may be open.
    pub ci95: Option<[Option<f64>; 2]>,
}

/// The nearest x from `start`, by steps of `factor`, at which `is_so` changes.
fn change_from(start: f64, factor: f64, is_so: impl Fn(f64) -> bool) -> Option<f64> {
    let at_start = is_so(start);
    let mut steps = std::iter::successors(Some(start), |x| Some(x * factor)).take(MOST_STEPS);
    let mut beyond = steps.find(|&x| is_so(x) != at_start)?;
    let mut within = beyond / factor;
    for _ in 0..f64::MANTISSA_DIGITS {
        match within.midpoint(beyond) {
            middle if is_so(middle) == at_start => within = middle,
            middle => beyond = middle,
        }
    }
    Some(within)
}

impl Fit {
    /// The least and the greatest value of one param that was measured.
    pub fn measured(&self, param: usize) -> [f64; 2] {
        let values = || self.residuals.iter().map(|(at, _)| at[param]);
        [
            values().fold(f64::MAX, f64::min),
            values().fold(f64::MIN, f64::max),
        ]
    }

    /// Where the fit reaches `target(x)`, with the other param as in `at`. A root from the least
    /// measured value upwards comes before one below it.
    pub fn solve(&self, at: Place, param: usize, target: impl Fn(f64) -> f64) -> Option<Root> {
        let estimate = |x| {
            let mut place = at;
            place[param] = x;
            self.estimate(place)
        };
        let [least, most] = self.measured(param);
        let start = least.max(most * 1e-6);
        let is_below = |x| estimate(x).value < target(x);
        let x = change_from(start, STEP, is_below)
            .or_else(|| change_from(start, 1.0 / STEP, is_below))?;
        let holds = |x| {
            let interval = estimate(x).interval(CONFIDENCE);
            interval.is_some_and(|[low, high]| (low..=high).contains(&target(x)))
        };
        let ci95 = holds(x).then(|| [1.0 / STEP, STEP].map(|step| change_from(x, step, holds)));
        Some(Root { x, ci95 })
    }
}

impl Root {
    /// "380 to 450", "380 or more", or "up to 450".
    pub fn describe_interval(&self, show: impl Fn(f64) -> String) -> Option<String> {
        Some(match self.ci95?.map(|end| end.map(&show)) {
            [Some(low), Some(high)] => format!("{low} to {high}"),
            [Some(low), None] => format!("{low} or more"),
            [None, Some(high)] => format!("up to {high}"),
            [None, None] => "any value".to_owned(),
        })
    }
}
