//! The lowest levels of a long history, in a fixed amount of memory. Garbage that comes and goes
//! leaves them alone, so a leak shows in them under any sawtooth.

use crate::analysis::growth::Points;
use crate::units::{Micros, SECOND};

const SHORTEST_STRETCH: Micros = SECOND / 4;

type Entry<const N: usize> = (Micros, [u64; N]);

/// For each of at most `STRETCHES` stretches of time, the least of each of `N` gauges. A stretch
/// without an entry had no change. Times count from the trial's start.
#[derive(Debug, Clone, Default)]
pub struct Floor<const N: usize, const STRETCHES: usize>(Vec<Entry<N>>);

impl<const N: usize, const STRETCHES: usize> Floor<N, STRETCHES> {
    pub fn note(&mut self, time: Micros, levels: [u64; N]) {
        let doubling = (time / STRETCHES as u64 / SHORTEST_STRETCH + 1).next_power_of_two();
        let stretch = SHORTEST_STRETCH * doubling;
        let merge = |(later, lows): &mut Entry<N>, (earlier, kept): &mut Entry<N>| {
            let is_same = *later / stretch <= *earlier / stretch;
            if is_same {
                *kept = std::array::from_fn(|gauge| kept[gauge].min(lows[gauge]));
            }
            is_same
        };
        let mut entry = (time, levels);
        if !(self.0.last_mut()).is_some_and(|last| merge(&mut entry, last)) {
            self.0.reserve_exact(1);
            self.0.push(entry);
        }
        if self.0.len() > STRETCHES {
            self.0.dedup_by(merge);
        }
    }

    pub fn points(&self, gauge: usize) -> Points {
        Points(Vec::from_iter(
            self.0.iter().map(|it| (it.0, it.1[gauge] as f64)),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::seconds;

    /// The rate in a history of this many seconds, sampled ten times in each.
    fn rate(length: u64, mut level: impl FnMut(f64) -> f64) -> Option<f64> {
        let mut floor = Floor::<1, 128>::default();
        for time in (0..length * SECOND).step_by(100_000) {
            floor.note(time, [level(seconds(time)) as u64]);
        }
        assert!(floor.0.len() <= 129);
        let span = [length * SECOND / 4, length * SECOND];
        Some(floor.points(0).steady_rate(span, 100.0)?.value)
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
            let teeth = rate(60, |t| 5e4 + 2e3 * (t % scale));
            let warm_up = rate(60, |t| 5e4 * (1.0 - (-2.0 * t / scale).exp()));
            let filling = rate(60, |t| 1e3 * t.min(scale));
            let step = rate(60, |t| if t < scale { 0.0 } else { 5e4 });
            assert_eq!([teeth, warm_up, filling, step], [None; 4], "over {scale} s");
        }
        let mut random = fastrand::Rng::with_seed(2);
        let false_alarms = (0..1000).filter_map(|_| rate(60, |_| 5e4 + 1e4 * random.f64()));
        let count = false_alarms.count();
        assert!(count <= 5, "{count} in 1000");
    }
}
