//! Telling growth from a burst, and from the rise and fall that garbage collection causes.
//!
//! Both rules go by the lowest points of successive windows. [`Points::steady_growth`] must speak
//! within seconds of a live node's turning bad, so it ends on the latest point and gives no
//! interval. [`Points::steady_rate`] judges a whole trial afterwards, and asks for more evidence.

use itertools::Itertools;

use super::beam::HISTORY;
use super::fit;
use crate::stats::Estimate;
use crate::units::{Micros, SECOND, seconds};

/// A short window finds what has just begun, and a long one what is slow or comes in steps.
const RECENT_WINDOWS: [Micros; 4] = [16 * SECOND, 60 * SECOND, 300 * SECOND, HISTORY];
const SHORTEST_GROWTH: Micros = 8 * SECOND;
/// Every part of a recent window must rise at this share of the whole's rate, at least.
const LEAST_EVENNESS: f64 = 0.25;
/// A leak rises in every window of a trial. With fewer windows, it shows under larger teeth and steps.
const WINDOW_COUNTS: [u64; 2] = [10, 5];
/// Five random lows are in order once in 120 times, but seldom also on a line.
const LEAST_STANDARD_ERRORS: f64 = 7.0;
/// A rise that slows to less than this share in its second half is a warm-up that levels off.
const LEAST_LATE_SHARE: f64 = 0.6;

type Span = [Micros; 2];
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
        RECENT_WINDOWS.into_iter().find_map(|window| {
            let (before, inside) = self.split(window);
            let (&last, earlier) = inside.split_last()?;
            let edge = |third: usize| third * earlier.len() / 3;
            let floor = |third| lowest(&earlier[edge(third)..edge(third + 1)]);
            let steps = [floor(0)?, floor(1)?, floor(2)?, last];
            let (per_second, span) = (slope(steps[0], last), last.0 - steps[0].0);
            let is_even = |pair: &[Point]| slope(pair[0], pair[1]) >= LEAST_EVENNESS * per_second;
            let grows = span >= SHORTEST_GROWTH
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

    /// The rise per second, if the floor rises throughout the span, and by `least` in all.
    pub fn steady_rate(&self, span: Span, least: f64) -> Option<Estimate> {
        let lows = |count| {
            (0..count)
                .map(|it| self.low(part(span, it, count)))
                .collect()
        };
        let is_steady = |lows: &Vec<Point>| {
            let halves = [&lows[..=lows.len() / 2], &lows[(lows.len() - 1) / 2..]];
            lows.is_sorted_by(|(_, a), (_, b)| a < b)
                && lows[lows.len() - 1].1 - lows[0].1 >= least
                && regression(lows).is_some_and(|it| it.value >= LEAST_STANDARD_ERRORS * it.error)
                && matches!(halves.map(regression), [Some(early), Some(late)] if late.value >= LEAST_LATE_SHARE * early.value)
        };
        WINDOW_COUNTS.into_iter().filter_map(lows).find(is_steady)?;
        Some(Estimate {
            value: self.slope_from_below(span).filter(|it| *it > 0.0)?,
            ..regression(&lows(WINDOW_COUNTS[0])?)?
        })
    }

    /// How much higher the floor is in the last quarter of the span than in the first.
    pub fn rise(&self, span: Span) -> Option<f64> {
        Some(self.last_low(span)?.1 - self.low(part(span, 0, 4))?.1).filter(|rise| *rise > 0.0)
    }

    pub fn last_low(&self, span: Span) -> Option<Point> {
        self.low(part(span, 3, 4))
    }

    /// Without a point in the span, the nearest earlier one stands, or else the first.
    fn low(&self, span: Span) -> Option<Point> {
        let [first, end] = self.indices(span);
        lowest(self.0.get(first.min(end.saturating_sub(1))..end.max(1))?)
    }

    fn indices(&self, span: Span) -> [usize; 2] {
        span.map(|time| self.0.partition_point(|(at, _)| *at < time))
    }

    /// The slope of the line that touches the span's first and last third from below. It rests on
    /// like corners of teeth or steps, which a line through a few windows' lows does not.
    fn slope_from_below(&self, span: Span) -> Option<f64> {
        let thirds = [0, 2].map(|third| self.indices(part(span, third, 3)));
        let [early, late] = thirds.map(|[first, end]| &self.0[first..end]);
        let middle = seconds(span[0].midpoint(span[1]));
        let chords = early.iter().cartesian_product(late).map(|(&from, &to)| {
            let slope = slope(from, to);
            (from.1 + slope * (middle - seconds(from.0)), slope)
        });
        Some(chords.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }
}

fn lowest(points: &[Point]) -> Option<Point> {
    points.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1))
}

fn part([from, to]: Span, index: u64, count: u64) -> Span {
    [index, index + 1].map(|edge| from + (to - from) * edge / count)
}

/// The slope of the line of least squares.
fn regression(points: &[Point]) -> Option<Estimate> {
    let rise = fit::trend(points.iter().map(|(time, y)| (seconds(*time), *y)))?;
    Some(rise.times(1.0 / seconds(points.last()?.0 - points.first()?.0)))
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
