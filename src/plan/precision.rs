//! The stopping rule of a run with a `precision`: which points need another round.

use itertools::Itertools;

use super::Done;
use crate::catalogue::metrics::{Better, Metric};
use crate::event::{Outline, Precision, RevisionGate, Slot};
use crate::stats::{Estimate, Sample, Stopping};
use crate::units::Micros;

/// The same as the limit on the trials that a scenario may ask for.
const MOST_TRIALS: usize = 100_000;
/// Points that are already precise stay in the rounds, so that drift falls on all points alike,
/// as long as they take at most this many times as long as the points that need the round.
const MOST_EXTRA_TIME: f64 = 2.0;
/// With this many trials, a point that has no rival has had its chance within a `short_time`.
const MANY_TRIALS: usize = 20;
/// A handful of trials often agree by chance, so fewer than this settle no ranking.
const LEAST_TRIALS_TO_RANK: usize = 5;
/// A lead is settled once it is this many times its margin. The rule looks again and again, so a
/// lead that is merely significant would often be chance.
const LEAD_IN_MARGINS: f64 = 1.5;
/// A tie is settled once its interval rules out a difference of this share.
const TIE: f64 = 0.05;
/// A gate is what a team acts on, so it is not decided by fewer rounds than this.
const LEAST_ROUNDS_TO_GATE: u32 = 10;

pub struct Progress {
    goal: Precision,
    points: Vec<PointProgress>,
    /// The indices of the points that are ranked against one another.
    rivals: Vec<Vec<usize>>,
    next_round: u32,
    in_blocks: bool,
}

/// One point's trials so far. The mean and the squares are updated by Welford's method.
#[derive(Clone, Default)]
struct PointProgress {
    trials: u32,
    time: Micros,
    sample: Sample,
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

    fn count(&self) -> f64 {
        self.sample.values.len() as f64
    }

    /// Whether a trial failed, or lacks the metric.
    fn has_gaps(&self) -> bool {
        self.sample.values.len() < self.trials as usize
    }

    /// How far the reported interval reaches to either side.
    fn margin(&self) -> Option<f64> {
        let mean = Estimate::of_mean(self.mean, self.squares, self.count());
        mean.after(self.sample.stopping).margin()
    }

    /// A point whose trials mostly fail, or lack the metric, gains nothing from more of them.
    fn needs_more(&self, goal: &Precision) -> bool {
        // A handful of trials often agree by chance, so they must be far better than the goal.
        let caution = 1.0 + 50.0 / self.count().powi(2);
        let is_wide = |margin| caution * margin > goal.margin * self.mean.abs();
        2.0 * self.count() > f64::from(self.trials) && self.margin().is_none_or(is_wide)
    }
}

impl Progress {
    pub fn new(goal: Precision, outline: &Outline) -> Self {
        let ranked = (0..outline.points.len()).filter(|_| goal.short_time.is_some());
        let rivals = ranked.into_group_map_by(|&point| outline.rivalry(point));
        let mut untried = PointProgress::default();
        untried.sample.stopping = Stopping::WhenPrecise;
        Self {
            goal,
            points: vec![untried; outline.points.len()],
            rivals: rivals.into_values().collect(),
            next_round: 0,
            in_blocks: outline.in_blocks,
        }
    }

    pub fn add(&mut self, done: &Done) {
        let (Some(so_far), Some(repeat)) = (self.points.get_mut(done.slot.point), done.slot.repeat)
        else {
            return;
        };
        so_far.trials += 1;
        self.next_round = self.next_round.max(repeat.saturating_add(1));
        so_far.time = so_far.time.saturating_add(done.time);
        if let Some(value) = done.value {
            let step = value - so_far.mean;
            so_far.sample.values.push(value);
            so_far.sample.rounds.push(repeat);
            so_far.mean += step / so_far.count();
            so_far.squares += step * (value - so_far.mean);
        }
    }

    fn time_spent(&self) -> Micros {
        (self.points.iter()).fold(0, |sum, so_far| sum.saturating_add(so_far.time))
    }

    fn is_over(&self) -> bool {
        let spent = self.time_spent();
        // Judging a ranking sorts its trials, so among many rounds only about one in 16 does that.
        let looks = (self.next_round).is_multiple_of(1 << (self.next_round / 16).max(1).ilog2());
        if let Some(gate) = self.goal.gate {
            return spent >= self.goal.max_time || looks && self.is_decided(gate);
        }
        let may_end_early = looks && self.goal.short_time.is_some_and(|time| spent >= time);
        spent >= self.goal.max_time
            || may_end_early && self.rivals.iter().all(|rivals| self.is_settled(rivals))
    }

    /// Whether each revision is far to one side of the threshold, or has trials that failed.
    fn is_decided(&self, gate: RevisionGate) -> bool {
        let limit = (self.direction() * gate.threshold).ln_1p();
        let lines = self.points.chunks(gate.revisions.max(1));
        let steps = Vec::from_iter(lines.flat_map(<[_]>::array_windows));
        steps.iter().all(|[old, new]| {
            let ratio = new.sample.over_by_round(&old.sample);
            let interval = ratio.and_then(|it| it.among(steps.len()).ci95());
            let is_far = interval.is_none_or(|ends| is_far_from(limit, ends.map(f64::ln)));
            old.has_gaps() || new.has_gaps() || self.next_round >= LEAST_ROUNDS_TO_GATE && is_far
        })
    }

    /// 1 if a rise in the metric is for the worse, and −1 if a fall is.
    fn direction(&self) -> f64 {
        match Metric::named(&self.goal.metric).better {
            Better::Higher => -1.0,
            _ => 1.0,
        }
    }

    /// Each point of a run in blocks has an equal share of the time.
    pub fn next_in_block(&self, point: usize) -> Option<Slot> {
        let (so_far, points) = (&self.points[point], self.points.len());
        let short_time =
            (self.goal.short_time).filter(|_| so_far.sample.values.len() >= MANY_TRIALS);
        let most = self.goal.max_repeats.unwrap_or(u32::MAX) as usize;
        let has_room = so_far.time < short_time.unwrap_or(self.goal.max_time) / points as u64
            && (so_far.trials as usize) < most.min(MOST_TRIALS / points);
        (has_room && so_far.needs_more(&self.goal)).then(|| super::slot(point, so_far.trials))
    }

    /// Whether more rounds would hardly change what is said of the best against each other point.
    fn is_settled(&self, rivals: &[usize]) -> bool {
        let mut ranked = Vec::from_iter(rivals.iter().map(|&point| &self.points[point]));
        ranked.retain(|so_far| !so_far.has_gaps());
        let direction = self.direction();
        ranked.sort_by(|a, b| (direction * a.mean).total_cmp(&(direction * b.mean)));
        let has = |least: usize| {
            (ranked.iter()).all(|it| it.sample.values.len() >= least || !it.needs_more(&self.goal))
        };
        let [best, others @ ..] = &ranked[..] else {
            return true;
        };
        let is_decided = |other: &&PointProgress| {
            let ratio = other.sample.over_by_round(&best.sample);
            let interval = ratio.and_then(|it| it.in_ranking(ranked.len()).ci95());
            interval.is_none_or(|ends| {
                let [low, high] = ends.map(f64::ln);
                is_far_from(0.0, [low, high]) || high.max(-low) < TIE
            })
        };
        match others {
            [] => has(MANY_TRIALS),
            _ => has(LEAST_TRIALS_TO_RANK) && others.iter().all(is_decided),
        }
    }

    /// The trials of one more round, in no order; none once the run is over.
    pub fn next_round(&self) -> Vec<Slot> {
        if self.in_blocks {
            let points = 0..self.points.len();
            return points.filter_map(|it| self.next_in_block(it)).collect();
        }
        let trials: usize = self.points.iter().map(|it| it.trials as usize).sum();
        if self.is_over() || trials + self.points.len() > MOST_TRIALS {
            return Vec::new();
        }
        let most = self.goal.max_repeats.unwrap_or(u32::MAX);
        let (mut round, mut others): (Vec<_>, Vec<_>) = (self.points.iter().enumerate())
            .filter(|(_, so_far)| so_far.count() > 0.0 && so_far.trials < most)
            .partition(|(_, so_far)| self.goal.gate.is_some() || so_far.needs_more(&self.goal));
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
        let slot = |(point, _)| super::slot(point, self.next_round);
        round.into_iter().map(slot).collect()
    }

    pub fn outlook(&self) -> Outlook {
        let round = self.next_round();
        let in_round = || round.iter().map(|slot| &self.points[slot.point]);
        // An interval narrows with the square root of the number of trials.
        let rounds_for = |so_far: &PointProgress| {
            let excess = so_far.margin()? / (self.goal.margin * so_far.mean.abs());
            Some(so_far.count() * (excess.powi(2) - 1.0))
        };
        let round_time: f64 = in_round().map(PointProgress::trial_time).sum();
        let mut limits = self.goal.short_time.into_iter().chain([self.goal.max_time]);
        let time_left = limits.find_map(|it| it.checked_sub(self.time_spent()));
        let rounds = (in_round().filter_map(rounds_for).fold(1.0, f64::max))
            .min(time_left.unwrap_or(0) as f64 / round_time)
            .min(MOST_TRIALS as f64)
            .ceil();
        Outlook {
            trials: round.len() * rounds as usize,
            time: (rounds * round_time) as Micros,
        }
    }
}

/// Whether the middle of an interval is [`LEAD_IN_MARGINS`] away from `level`.
fn is_far_from(level: f64, [low, high]: [f64; 2]) -> bool {
    (low + high - 2.0 * level).abs() >= LEAD_IN_MARGINS * (high - low)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Point;
    use crate::plan::Plan;
    use crate::testing::normal;

    const RUNS: usize = 1000;

    /// Has a mean of 0 and a standard deviation of 1.
    type Noise = fn(&mut fastrand::Rng) -> f64;

    fn exponential(random: &mut fastrand::Rng) -> f64 {
        -(1.0 - random.f64()).ln() - 1.0
    }

    /// Each point's values, from the real plan of a run whose trials take these times.
    fn simulate(
        short_time: Option<Micros>,
        times: &[Micros],
        mut draw: impl FnMut(usize) -> f64,
    ) -> Vec<Sample> {
        let outline = Outline {
            points: vec![Point::default(); times.len()],
            repeats: 3,
            precision: Some(Precision {
                metric: String::new(),
                margin: 0.02,
                max_time: 1000,
                max_repeats: None,
                short_time,
                gate: None,
            }),
            ..Outline::default()
        };
        let mut plan = Plan::new(&outline, &[]);
        while let Some(Slot { point, .. }) = plan.next_slot() {
            plan.finish(Some(draw(point)), times[point]);
        }
        assert!(plan.is_complete());
        let points = plan.precision.unwrap().points;
        points.into_iter().map(|point| point.sample).collect()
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
                    means += covers(simulate(None, &[1], &mut draw)[0].stats().unwrap().ci95);
                    let twins = simulate(None, &[1, 1], &mut draw);
                    ties += covers(twins[0].over(&twins[1]).unwrap().ci95());
                }
                println!("{name} noise of {spread}: {means} cover, {ties} tie, of {RUNS}");
                assert!(means >= RUNS * 93 / 100 && ties >= RUNS * 94 / 100);
            }
        }
    }

    #[test]
    fn a_ranking_ends_once_it_is_settled_and_names_few_false_winners() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut rank = |cost: f64| {
            let noisy = |point| [cost, 1.0][point] * (1.0 + 0.08 * exponential(&mut random));
            let samples = simulate(Some(100), &[5, 5], noisy);
            let ratio = samples[0].over_by_round(&samples[1]).unwrap();
            (1 - covers(ratio.ci95()), samples[0].values.len())
        };
        let mut total = |cost| {
            (0..200)
                .map(|_| rank(cost))
                .fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
        };
        let (same, close, far) = (total(1.0), total(1.1), total(2.0));
        assert!(same.0 <= 10 && close.0 >= 198, "{same:?} {close:?}");
        assert_eq!(far, (200, 200 * 10));
    }

    #[test]
    fn a_precise_point_leaves_the_rounds_only_if_it_is_slow() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = |point| 1.0 + f64::from(point == 0) * 0.05 * normal(&mut random);
        let samples = simulate(None, &[1, 1, 50], noise);
        let counts = Vec::from_iter(samples.iter().map(|sample| sample.values.len()));
        assert!(counts[0] > 10);
        assert_eq!(counts[1..], [counts[0], 3]);
    }
}
