//! Ratios on a machine whose speed drifts: within one run by pairing, and across two by allowing for it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Estimate, Ratio, Sample};
use crate::units::Unit;

/// With fewer pairs, the degrees of freedom that pairing costs outweigh what it gains.
const LEAST_PAIRS: usize = 6;
const LEAST_PAIRS_TO_TRIM: usize = 10;
/// A run is cut into this many stretches to see how its level moves.
const STRETCHES: usize = 4;
/// The standard deviation of a time between runs on a quiet machine, as a share of it.
const LEAST_DRIFT: f64 = 0.025;

impl Sample {
    /// The ratio to another point of the same run. Points that ran in blocks met different states
    /// of the machine, as those of two runs do.
    pub fn against(&self, other: &Self, unit: Unit) -> Option<Ratio> {
        match self.rounds.is_empty() {
            true => self.over_other_run(other, unit),
            false => self.over_by_round(other),
        }
    }

    /// Two trials of one round share the machine's state, so the ratio is taken round by round,
    /// unless the points have too few in common.
    pub fn over_by_round(&self, other: &Self) -> Option<Ratio> {
        let by_round = |sample: &Self| {
            let Self { rounds, values, .. } = sample.logarithms()?;
            Some(BTreeMap::from_iter(rounds.into_iter().zip(values)))
        };
        let (ours, theirs) = (by_round(self)?, by_round(other)?);
        let gap = |(round, ours): (&u32, &f64)| Some(ours - theirs.get(round)?);
        let gaps = Vec::from_iter(ours.iter().filter_map(gap));
        if gaps.len() < LEAST_PAIRS.max(self.values.len().max(other.values.len()) * 3 / 4) {
            return self.over(other);
        }
        Some(Ratio::new(typical_gap(gaps)?.after(self.stopping)))
    }

    /// The ratio to a point of another run. Each run's level is off by as much as it moves within
    /// that run, and a time by at least [`LEAST_DRIFT`], however many trials it has.
    pub fn over_other_run(&self, other: &Self, unit: Unit) -> Option<Ratio> {
        let least_drift = f64::from(self.follows_speed(other, unit)) * LEAST_DRIFT;
        let level = |sample: &Self| {
            let logarithms = sample.logarithms()?;
            let drift = logarithms.drift().unwrap_or(0.0).max(least_drift);
            let mut mean = logarithms.mean()?;
            mean.error = mean.error.hypot(drift);
            Some(mean)
        };
        Some(Ratio::new(level(self)?.minus(level(other)?)))
    }

    /// Whether the machine's speed bears on the values. A time that never varies was not clocked.
    pub fn follows_speed(&self, other: &Self, unit: Unit) -> bool {
        let varies = |sample: &Self| !sample.values.iter().all_equal();
        (unit == Unit::PerSecond || unit.in_seconds().is_some()) && (varies(self) || varies(other))
    }

    /// The standard deviation between stretches of the run, by a one-way analysis of variance.
    fn drift(&self) -> Option<f64> {
        let length = Some(self.values.len() / STRETCHES).filter(|length| *length >= 2)?;
        let stretches = self.values.chunks_exact(length).filter_map(mean);
        let (means, errors): (Vec<_>, Vec<_>) = stretches.map(|it| (it.value, it.error)).unzip();
        let between = mean(&means)?.error.powi(2) * means.len() as f64;
        let within = errors.iter().map(|it| it * it).sum::<f64>() / means.len() as f64;
        Some((between - within).max(0.0).sqrt())
    }
}

fn mean(values: &[f64]) -> Option<Estimate> {
    Sample::new(values.to_vec()).mean()
}

/// A burst of other load slows one trial of a pair, on either side, so the gaps have long tails
/// that trimming removes. A tail on one side only is the program's own: it pulls the plain mean
/// away from the trimmed one, and the plain mean then stands.
fn typical_gap(gaps: Vec<f64>) -> Option<Estimate> {
    let plain = mean(&gaps)?;
    let [low, high] = plain.ci95()?;
    let agrees = |it: &Estimate| (low..=high).contains(&it.value) && it.value * plain.value > 0.0;
    Some(trimmed_mean(gaps).filter(agrees).unwrap_or(plain))
}

/// The mean without the lowest and the highest fifth, with Yuen's standard error.
fn trimmed_mean(mut values: Vec<f64>) -> Option<Estimate> {
    let n = Some(values.len()).filter(|n| *n >= LEAST_PAIRS_TO_TRIM)?;
    values.sort_by(f64::total_cmp);
    let kept = &values[n / 5..n - n / 5];
    let (low, high) = (kept[0], kept[kept.len() - 1]);
    let winsorized = Sample::new(values.iter().map(|it| it.max(low).min(high)));
    let pairs = |count: usize| (count * (count - 1)) as f64;
    Some(Estimate {
        value: mean(kept)?.value,
        error: winsorized.mean()?.error * (pairs(n) / pairs(kept.len())).sqrt(),
        freedom: kept.len() as f64 - 1.0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normal;

    fn rounds(count: u32, value: impl FnMut(u32) -> f64) -> Sample {
        let mut sample = Sample::new((0..count).map(value));
        sample.rounds.extend(0..count);
        sample
    }

    #[test]
    fn pairing_removes_what_a_round_shares() {
        let [slow, fast] = [1.1, 1.0].map(|cost| rounds(8, |it| cost * f64::from(1 + it)));
        let [low, high] = slow.over_by_round(&fast).unwrap().ci95().unwrap();
        assert!(low > 1.0999 && high < 1.1001);
        assert_eq!(slow.over(&fast).unwrap().is_surely_above_one(), Some(false));
    }

    #[test]
    fn the_trimmed_mean_has_yuens_error() {
        // Winsorized to 3 3 3 4 5 6 7 8 8 8, whose squares add up to 42.5; six values are kept.
        let values = vec![-90.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 500.0];
        let found = trimmed_mean(values).unwrap();
        assert_eq!((found.value, found.freedom), (5.5, 5.0));
        assert!((found.error - (42.5_f64 / 30.0).sqrt()).abs() < 1e-9);
    }

    #[test]
    fn a_program_that_is_sometimes_far_slower_does_not_win() {
        let spiky = rounds(20, |it| if it % 7 == 0 { 100.0 } else { 1.0 });
        let ratio = rounds(20, |_| 1.1).over_by_round(&spiky).unwrap();
        assert!(ratio.value() < 1.0);
    }

    #[test]
    fn bursts_of_load_neither_hide_a_difference_nor_make_one() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut draw = |cost: f64| {
            rounds(40, |_| {
                let burst = if random.f64() < 0.1 { 2.0 } else { 1.0 };
                cost * burst * (0.02 * normal(&mut random)).exp()
            })
        };
        let mut differing = |cost: f64| {
            let intervals = (0..400).filter_map(|_| draw(cost).over_by_round(&draw(1.0))?.ci95());
            intervals
                .filter(|[low, high]| *low > 1.0 || *high < 1.0)
                .count()
        };
        let counts = [differing(1.0), differing(1.1)];
        assert!(counts[0] <= 28 && counts[1] >= 360, "{counts:?}");
    }

    #[test]
    fn more_trials_do_not_shrink_the_drift_between_runs() {
        let steady = rounds(400, |it| 1.0 + f64::from(it % 2) * 1e-9);
        let high =
            |new: &Sample, unit| new.over_other_run(&steady, unit).unwrap().ci95().unwrap()[1];
        assert!(high(&steady, Unit::Bytes) < 1.000_001);
        assert!((high(&steady, Unit::Seconds).ln() - 1.963 * 0.025 * 2_f64.sqrt()).abs() < 1e-4);
        let stepping = rounds(400, |it| if it < 200 { 0.9 } else { 1.0 / 0.9 });
        assert!(high(&stepping, Unit::Bytes) > 1.25);
    }
}
