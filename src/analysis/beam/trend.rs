//! Telling growth from a burst, and from the rise and fall that garbage collection causes.

use super::HISTORY;
use crate::units::{Micros, SECOND, seconds};

/// A short window finds what has just begun, and a long one what is slow or comes in steps.
const WINDOWS: [Micros; 4] = [16 * SECOND, 60 * SECOND, 300 * SECOND, HISTORY];
const SHORTEST_TREND: Micros = 8 * SECOND;
/// Every part of a window must rise at this share of the whole's rate, at least.
const LEAST_EVENNESS: f64 = 0.25;

type Point = (Micros, f64);

/// One figure over time.
pub struct Points(pub Vec<Point>);

#[derive(Clone, Copy)]
pub struct Growth {
    pub per_second: f64,
    pub span: Micros,
    pub now: f64,
}

impl Points {
    /// The change in a second, from the first point to the last.
    pub fn slope(&self) -> Option<f64> {
        let (first, last) = (self.0.first()?, self.0.last()?);
        (last.0 > first.0).then(|| slope(*first, *last))
    }

    pub fn rise_within(&self, span: Micros) -> f64 {
        let inside = self.split(span).1;
        (inside.first().zip(inside.last())).map_or(0.0, |(first, last)| last.1 - first.1)
    }

    /// The figure grows if, in some window, the lowest points of its thirds and then the latest point
    /// each lie higher, by `least` in all, and it has never been so high before.
    pub fn steady_growth(&self, least: f64) -> Option<Growth> {
        WINDOWS.into_iter().find_map(|window| {
            let (before, inside) = self.split(window);
            let (&last, earlier) = inside.split_last()?;
            let floor = |third: usize| {
                let part = &earlier[third * earlier.len() / 3..(third + 1) * earlier.len() / 3];
                part.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1))
            };
            let steps = [floor(0)?, floor(1)?, floor(2)?, last];
            let (per_second, span) = (slope(steps[0], last), last.0 - steps[0].0);
            let is_even = |pair: &[Point]| slope(pair[0], pair[1]) >= LEAST_EVENNESS * per_second;
            let grows = span >= SHORTEST_TREND
                && last.1 - steps[0].1 >= least
                && steps.windows(2).all(is_even)
                && before.iter().all(|(_, value)| *value < last.1);
            grows.then_some(Growth {
                per_second,
                span,
                now: last.1,
            })
        })
    }

    /// The points before the last `span`, and those within it.
    fn split(&self, span: Micros) -> (&[Point], &[Point]) {
        let now = self.0.last().map_or(0, |(time, _)| *time);
        (self.0).split_at(self.0.partition_point(|(time, _)| now - time > span))
    }
}

fn slope(from: Point, to: Point) -> f64 {
    (to.1 - from.1) / seconds((to.0 - from.0).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(length: u64, at: impl Fn(f64) -> f64) -> Option<f64> {
        let times = (0..=length).step_by(3);
        let points = Points(times.map(|it| (it * SECOND, at(it as f64))).collect());
        Some(points.steady_growth(100.0)?.per_second.round())
    }

    #[test]
    fn growth_is_found_through_noise_and_after_a_long_calm() {
        assert_eq!(rate(9, |t| 50.0 * t), Some(50.0));
        assert_eq!(rate(615, |t| 50.0 * (t - 600.0).max(0.0)), Some(50.0));
        let sawtooth = |t| 50.0 * t + 900.0 * (t % 9.0);
        assert_eq!(rate(180, sawtooth), Some(50.0));
    }

    #[test]
    fn a_level_a_burst_and_a_sawtooth_are_no_growth() {
        assert_eq!(rate(60, |_| 15_000.0), None);
        assert_eq!(rate(21, |t| 1000.0 * t.min(9.0)), None);
        assert!((30..200).all(|length| rate(length, |t| 1000.0 * (t % 30.0)).is_none()));
    }
}
