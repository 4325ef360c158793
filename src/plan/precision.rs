//! The stopping rule of a run with a `precision`: which points need another round.

use super::Done;
use crate::event::{Precision, Slot};
use crate::stats::{Estimate, Stopping};
use crate::units::Micros;

/// The same as the limit on the trials that a scenario may ask for.
const MOST_TRIALS: usize = 100_000;
/// Points that are already precise stay in the rounds, so that drift falls on all points alike,
/// as long as they take at most this many times as long as the points that need the round.
const MOST_EXTRA_TIME: f64 = 2.0;
/// With this many trials, a point has had its chance within a `short_time`.
const MANY_TRIALS: u32 = 20;

pub struct Progress {
    goal: Precision,
    points: Vec<PointProgress>,
}

/// One point's trials so far. The mean and the squares are updated by Welford's method.
#[derive(Clone, Default)]
struct PointProgress {
    trials: u32,
    next_repeat: u32,
    time: Micros,
    values: f64,
    mean: f64,
    squares: f64,
}

/// A guess at what the further rounds will come to.
#[derive(Default)]
pub struct Outlook {
    pub trials: usize,
    pub time: Micros,
}

impl PointProgress {
    fn trial_time(&self) -> f64 {
        self.time as f64 / f64::from(self.trials.max(1))
    }

    /// How far the reported interval reaches to either side.
    fn margin(&self) -> Option<f64> {
        Estimate::of_mean(self.mean, self.squares, self.values, Stopping::WhenPrecise).margin()
    }

    /// A point whose trials mostly fail, or lack the metric, gains nothing from more of them.
    fn needs_more(&self, goal: &Precision) -> bool {
        // A handful of trials often agree by chance, so they must be far better than the goal.
        let caution = 1.0 + 50.0 / self.values.powi(2);
        let is_wide = |margin| caution * margin > goal.margin * self.mean.abs();
        2.0 * self.values > f64::from(self.trials) && self.margin().is_none_or(is_wide)
    }
}

impl Progress {
    pub fn new(goal: Precision, points: usize) -> Self {
        Self {
            goal,
            points: vec![PointProgress::default(); points],
        }
    }

    pub fn add(&mut self, done: &Done) {
        let (Some(so_far), Some(repeat)) = (self.points.get_mut(done.slot.point), done.slot.repeat)
        else {
            return;
        };
        so_far.trials += 1;
        so_far.next_repeat = so_far.next_repeat.max(repeat.saturating_add(1));
        so_far.time = so_far.time.saturating_add(done.time);
        if let Some(value) = done.value {
            let step = value - so_far.mean;
            so_far.values += 1.0;
            so_far.mean += step / so_far.values;
            so_far.squares += step * (value - so_far.mean);
        }
    }

    fn time_left(&self) -> Micros {
        let has_had_chance =
            |so_far: &PointProgress| so_far.trials >= MANY_TRIALS || !so_far.needs_more(&self.goal);
        let short_time = (self.goal.short_time).filter(|_| self.points.iter().all(has_had_chance));
        (self.points.iter()).fold(short_time.unwrap_or(self.goal.max_time), |left, so_far| {
            left.saturating_sub(so_far.time)
        })
    }

    /// The trials of one more round, in no order; none once the run is over.
    pub fn next_round(&self) -> Vec<Slot> {
        let trials: usize = self
            .points
            .iter()
            .map(|so_far| so_far.trials as usize)
            .sum();
        if self.time_left() == 0 || trials + self.points.len() > MOST_TRIALS {
            return Vec::new();
        }
        let most = self.goal.max_repeats.unwrap_or(u32::MAX);
        let (mut round, mut others): (Vec<_>, Vec<_>) = (self.points.iter().enumerate())
            .filter(|(_, so_far)| so_far.values > 0.0 && so_far.trials < most)
            .partition(|(_, so_far)| so_far.needs_more(&self.goal));
        if round.is_empty() {
            return Vec::new();
        }
        let needed: f64 = round.iter().map(|(_, so_far)| so_far.trial_time()).sum();
        let mut spare = MOST_EXTRA_TIME * needed;
        others.sort_by(|(_, a), (_, b)| a.trial_time().total_cmp(&b.trial_time()));
        round.extend(others.into_iter().take_while(|(_, so_far)| {
            spare -= so_far.trial_time();
            spare >= 0.0
        }));
        let slot =
            |(point, so_far): (usize, &PointProgress)| super::slot(point, so_far.next_repeat);
        round.into_iter().map(slot).collect()
    }

    pub fn outlook(&self) -> Outlook {
        let round = self.next_round();
        let in_round = || round.iter().map(|slot| &self.points[slot.point]);
        // An interval narrows with the square root of the number of trials.
        let rounds_for = |so_far: &PointProgress| {
            let excess = so_far.margin()? / (self.goal.margin * so_far.mean.abs());
            Some(so_far.values * (excess.powi(2) - 1.0))
        };
        let round_time: f64 = in_round().map(PointProgress::trial_time).sum();
        let rounds = (in_round().filter_map(rounds_for).fold(1.0, f64::max))
            .min(self.time_left() as f64 / round_time)
            .min(MOST_TRIALS as f64)
            .ceil();
        Outlook {
            trials: round.len() * rounds as usize,
            time: (rounds * round_time) as Micros,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Outline, Point};
    use crate::plan::Plan;
    use crate::stats::{CONFIDENCE, Sample};
    use crate::testing::normal;

    const RUNS: usize = 1000;

    /// Has a mean of 0 and a standard deviation of 1.
    type Noise = fn(&mut fastrand::Rng) -> f64;

    fn exponential(random: &mut fastrand::Rng) -> f64 {
        -(1.0 - random.f64()).ln() - 1.0
    }

    /// Each point's values, from the real plan of a run whose trials take these times.
    fn simulate(times: &[Micros], mut draw: impl FnMut(usize) -> f64) -> Vec<Sample> {
        let outline = Outline {
            points: vec![Point::default(); times.len()],
            repeats: 3,
            precision: Some(Precision {
                metric: String::new(),
                margin: 0.02,
                max_time: 1000,
                max_repeats: None,
                short_time: None,
            }),
            ..Outline::default()
        };
        let mut plan = Plan::new(&outline, &[]);
        let mut values = vec![Vec::new(); times.len()];
        while let Some(Slot { point, .. }) = plan.next_slot() {
            let value = draw(point);
            values[point].push(value);
            plan.finish(Some(value), times[point]);
        }
        assert!(plan.is_complete());
        let sample = |values| Sample::new(values, Stopping::WhenPrecise);
        values.into_iter().map(sample).collect()
    }

    fn covers(interval: Option<[f64; 2]>) -> usize {
        usize::from(interval.is_some_and(|[low, high]| (low..=high).contains(&1.0)))
    }

    #[test]
    fn stopping_on_the_data_keeps_the_intervals_true() {
        let mut random = fastrand::Rng::with_seed(18);
        for (name, noise) in [("normal", normal as Noise), ("skewed", exponential)] {
            for spread in [0.005, 0.02, 0.04, 0.06] {
                let (mut means, mut ties) = (0, 0);
                for _ in 0..RUNS {
                    let mut draw = |_| 1.0 + spread * noise(&mut random);
                    means += covers(simulate(&[1], &mut draw)[0].stats().unwrap().ci95);
                    let twins = simulate(&[1, 1], &mut draw);
                    ties += covers(twins[0].over(&twins[1]).unwrap().interval(CONFIDENCE));
                }
                println!("{name} noise of {spread}: {means} cover, {ties} tie, of {RUNS}");
                assert!(means >= RUNS * 93 / 100 && ties >= RUNS * 94 / 100);
            }
        }
    }

    #[test]
    fn a_precise_point_leaves_the_rounds_only_if_it_is_slow() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = |point| 1.0 + f64::from(point == 0) * 0.05 * normal(&mut random);
        let samples = simulate(&[1, 1, 50], noise);
        let counts = Vec::from_iter(samples.iter().map(|sample| sample.values().len()));
        assert!(counts[0] > 10);
        assert_eq!(counts[1..], [counts[0], 3]);
    }
}
