//! Solving a fit for a param: where it reaches a given value.

use itertools::Itertools;

use super::{Coordinates, Fit};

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
    let beyond = steps.find(|&x| is_so(x) != at_start)?;
    Some(bisect([beyond / factor, beyond], is_so))
}

/// The last value from the first end on at which the test's answer is the same as there.
pub fn bisect(mut ends: [f64; 2], test: impl Fn(f64) -> bool) -> f64 {
    let at_start = test(ends[0]);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = ends[0].midpoint(ends[1]);
        ends[usize::from(test(middle) != at_start)] = middle;
    }
    ends[0]
}

impl Fit {
    /// The least and the greatest value of one param that was measured.
    pub fn measured(&self, param: usize) -> [f64; 2] {
        let values = self.residuals.iter().map(|(at, _)| at[param]);
        values.minmax().into_option().unwrap_or_default().into()
    }

    /// Where the fit reaches `target(x)`, with the other param as in `at`. A root from the least
    /// measured value upwards comes before one below it.
    pub fn solve(
        &self,
        at: Coordinates,
        param: usize,
        target: impl Fn(f64) -> f64,
    ) -> Option<Root> {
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
            let interval = estimate(x).ci95();
            interval.is_some_and(|[low, high]| (low..=high).contains(&target(x)))
        };
        let ci95 = holds(x).then(|| [1.0 / STEP, STEP].map(|step| change_from(x, step, holds)));
        Some(Root { x, ci95 })
    }
}

impl Root {
    /// "380 to 450", "380 or more", or "up to 450".
    pub fn describe_interval(self, show: impl Fn(f64) -> String) -> Option<String> {
        Some(match self.ci95?.map(|end| end.map(&show)) {
            [Some(low), Some(high)] => format!("{low} to {high}"),
            [Some(low), None] => format!("{low} or more"),
            [None, Some(high)] => format!("up to {high}"),
            [None, None] => "any value".to_owned(),
        })
    }
}
