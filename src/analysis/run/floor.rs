//! The lowest levels of a long history, in a fixed amount of memory. Garbage that comes and goes
//! leaves them alone, so a leak shows in them under any sawtooth.

use crate::analysis::fit;
use crate::stats::Estimate;
use crate::units::{Micros, SECOND, seconds};

const SHORTEST_STRETCH: Micros = SECOND / 4;
/// A leak rises in every window. With fewer windows, it shows under larger teeth and steps.
const WINDOW_COUNTS: [u64; 2] = [10, 5];
/// Five random lows are in order once in 120 times, but seldom also on a line.
const LEAST_STANDARD_ERRORS: f64 = 7.0;
/// A rise that slows to less than this share in its second half is a warm-up that levels off.
const LEAST_LATE_SHARE: f64 = 0.6;

/// For each of at most `STRETCHES` stretches of time, the least of each of `N` gauges. A stretch
/// without an entry had no change. Times count from the trial's start.
#[derive(Debug, Clone, Default)]
pub struct Floor<const N: usize, const STRETCHES: usize>(Vec<(Micros, [u64; N])>);

impl<const N: usize, const STRETCHES: usize> Floor<N, STRETCHES> {
    pub fn note(&mut self, time: Micros, levels: [u64; N]) {
        let stretch = (time / STRETCHES as u64 / SHORTEST_STRETCH + 1).next_power_of_two();
        let merge = |(later, lows): &mut (Micros, [u64; N]),
                     (earlier, kept): &mut (Micros, [u64; N])| {
            let is_same =
                *later / SHORTEST_STRETCH / stretch <= *earlier / SHORTEST_STRETCH / stretch;
            if is_same {
                *kept = std::array::from_fn(|gauge| kept[gauge].min(lows[gauge]));
            }
            is_same
        };
        let mut entry = (time, levels);
        if !self
            .0
            .last_mut()
            .is_some_and(|last| merge(&mut entry, last))
        {
            self.0.reserve_exact(1);
            self.0.push(entry);
        }
        if self.0.len() > STRETCHES {
            self.0.dedup_by(merge);
        }
    }

    /// When the gauge was lowest within the window, and how low. Without an entry there, the
    /// nearest earlier one stands, or else the first.
    fn low(&self, gauge: usize, [from, to]: [Micros; 2]) -> Option<(Micros, u64)> {
        let [first, end] = [from, to].map(|time| self.0.partition_point(|(at, _)| *at < time));
        let entries = self.0.get(first.min(end.saturating_sub(1))..end.max(1))?;
        let lows = entries.iter().map(|(time, lows)| (*time, lows[gauge]));
        lows.min_by_key(|(_, low)| *low)
    }

    /// How much higher the floor is in the last quarter of the span than in the first.
    pub fn rise(&self, gauge: usize, span: [Micros; 2]) -> Option<u64> {
        let [(_, early), (_, late)] = [
            self.low(gauge, window(span, 0, 4))?,
            self.low(gauge, window(span, 3, 4))?,
        ];
        late.checked_sub(early).filter(|rise| *rise > 0)
    }

    /// The floor at a time after the span, if it goes on rising at this rate.
    pub fn extend(&self, gauge: usize, per_s: f64, span: [Micros; 2], time: Micros) -> Option<f64> {
        let (then, low) = self.low(gauge, window(span, 3, 4))?;
        Some(low as f64 + per_s * seconds(time.saturating_sub(then)))
    }

    /// The rise per second, if the floor rises throughout the span, and by `least_rise` in all.
    pub fn steady_rate(
        &self,
        gauge: usize,
        span: [Micros; 2],
        least_rise: u64,
    ) -> Option<Estimate> {
        let lows = |count| -> Option<Vec<_>> {
            let low = |index| self.low(gauge, window(span, index, count));
            (0..count).map(low).collect()
        };
        let is_steady = |lows: &Vec<(Micros, u64)>| {
            let halves = [&lows[..=lows.len() / 2], &lows[(lows.len() - 1) / 2..]];
            lows.is_sorted_by(|(_, a), (_, b)| a < b)
                && lows[lows.len() - 1].1 - lows[0].1 >= least_rise
                && slope(lows).is_some_and(|it| it.value >= LEAST_STANDARD_ERRORS * it.error)
                && matches!(halves.map(slope), [Some(early), Some(late)] if late.value >= LEAST_LATE_SHARE * early.value)
        };
        WINDOW_COUNTS.into_iter().filter_map(lows).find(is_steady)?;
        Some(Estimate {
            value: self.slope_from_below(gauge, span).filter(|it| *it > 0.0)?,
            ..slope(&lows(WINDOW_COUNTS[0])?)?
        })
    }

    /// The slope of the line that touches the span's first and last third from below. It rests on
    /// like corners of teeth or steps, which a line through a few windows' lows does not.
    fn slope_from_below(&self, gauge: usize, span: [Micros; 2]) -> Option<f64> {
        let middle = seconds(span[0].midpoint(span[1]));
        let third = |index| {
            let [from, to] = window(span, index, 3);
            let entries = (self.0.iter()).filter(move |(time, _)| (from..to).contains(time));
            entries.map(move |(time, lows)| (seconds(*time) - middle, lows[gauge] as f64))
        };
        let chords = third(0).flat_map(|(x, y)| {
            let slopes = third(2).map(move |(later, level)| (level - y) / (later - x));
            slopes.map(move |slope| (y - slope * x, slope))
        });
        Some(chords.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }
}

fn window([from, to]: [Micros; 2], index: u64, count: u64) -> [Micros; 2] {
    [index, index + 1].map(|edge| from + (to - from) * edge / count)
}

fn slope(lows: &[(Micros, u64)]) -> Option<Estimate> {
    let place = |(time, low): &(Micros, u64)| ([seconds(*time), 0.0], *low as f64);
    let rise = fit::trend(lows.iter().map(place).collect())?;
    Some(rise.times(1.0 / seconds(lows.last()?.0 - lows.first()?.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate in a history of this many seconds, sampled ten times in each.
    fn rate(length: u64, mut level: impl FnMut(f64) -> f64) -> Option<f64> {
        let mut floor = Floor::<1, 128>::default();
        for time in (0..length * SECOND).step_by(100_000) {
            floor.note(time, [level(seconds(time)) as u64]);
        }
        assert!(floor.0.len() <= 129);
        let span = [length * SECOND / 4, length * SECOND];
        Some(floor.steady_rate(0, span, 100)?.value)
    }

    #[test]
    fn a_leak_shows_under_teeth_and_steps() {
        for (length, period) in [(30, 1.7), (30, 4.0), (30, 4.4), (600, 11.0), (7200, 300.0)] {
            let sawtooth = rate(length, |t| 5e4 + 100.0 * t + 2e3 * (t % period)).unwrap();
            let steps = rate(length, |t| 100.0 * (t - t % period)).unwrap();
            let is_right = |rate: f64| (85.0..115.0).contains(&rate);
            assert!(
                is_right(sawtooth) && is_right(steps),
                "{period}: {sawtooth} {steps}"
            );
        }
    }

    #[test]
    fn teeth_noise_a_step_and_a_warm_up_are_no_leak() {
        for tenths in 3..400 {
            let scale = f64::from(tenths) / 10.0;
            assert_eq!(
                rate(60, |t| 5e4 + 2e3 * (t % scale)),
                None,
                "teeth of {scale} s"
            );
            assert_eq!(
                rate(60, |t| 5e4 * (1.0 - (-2.0 * t / scale).exp())),
                None,
                "warm-up over {scale} s"
            );
            assert_eq!(
                rate(60, |t| 1e3 * t.min(scale)),
                None,
                "filling for {scale} s"
            );
            assert_eq!(rate(60, |t| if t < scale { 0.0 } else { 5e4 }), None);
        }
        let mut random = fastrand::Rng::with_seed(2);
        let false_alarms = (0..1000).filter_map(|_| rate(60, |_| 5e4 + 1e4 * random.f64()));
        let count = false_alarms.count();
        assert!(count <= 5, "{count} in 1000");
    }
}
