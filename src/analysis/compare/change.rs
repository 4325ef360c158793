//! One metric at one point, before and after: what became of it, and whether a gate lets it pass.

use super::conditions::{Conditions, Handicap, LEAST_FACTOR};
use crate::analysis::Run;
use crate::analysis::point::PointResult;
use crate::catalogue::metrics::{Better, Metric};
use crate::event::Outcome;
use crate::stats::{CONFIDENCE, Ratio, Sample, confidence_for_each};
use crate::units::Unit;

/// The standard deviation of a time between runs on a quiet machine, as a share of it.
pub const LEAST_DRIFT: f64 = 0.025;

pub struct Change {
    pub metric: String,
    pub old: Side,
    pub new: Side,
    /// New over old; `None` unless every value is above zero.
    pub ratio: Option<Ratio>,
    /// How far the machine may have raised the ratio, and lowered it.
    raised: Handicap,
    lowered: Handicap,
    /// The gate guards against a fall, and not a rise.
    guards_fall: bool,
    /// Both sides are of one run, so more rounds could settle a close call.
    took_turns: bool,
}

/// What became of one point's trials.
pub struct Side {
    /// Interrupted trials are not counted.
    trials: usize,
    failed: usize,
    pub sample: Sample,
}

impl Side {
    fn of(run: &Run, point: &PointResult, metric: &str) -> Self {
        let outcomes = || point.outcomes(run).filter(|it| *it != Outcome::Interrupted);
        Self {
            trials: outcomes().count(),
            failed: outcomes().filter(|outcome| outcome.is_failure()).count(),
            sample: point.sample(run, metric),
        }
    }

    fn measured(&self) -> usize {
        self.sample.values().len()
    }

    fn is_mostly_unmeasured(&self) -> bool {
        2 * self.measured() < self.trials
    }

    fn has_scatter(&self) -> bool {
        self.sample.values().array_windows().any(|[a, b]| a != b)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Higher,
    Lower,
    NoClearDifference,
    /// The runs' conditions differ enough to explain the change.
    CannotTell,
    AllFailed,
    MoreFailed,
    TooFewTrials,
    NoRatio,
    NotMeasured,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::NoClearDifference => "no clear difference",
            Self::CannotTell => "cannot tell",
            Self::AllFailed => "the new trials failed",
            Self::MoreFailed => "more of the new trials failed",
            Self::TooFewTrials => "too few trials to tell",
            Self::NoRatio => "no ratio: a value is zero or below",
            Self::NotMeasured => "not measured in both",
        }
    }
}

/// `--fail-above`.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    /// The rise that is allowed, as a share of the old value.
    pub threshold: f64,
    /// How many changes it judges. Each needs stronger evidence the more there are.
    pub changes: usize,
}

/// The texts give the reason.
#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Passes,
    Fails(String),
    CannotTell(String),
    TooFewValues,
}

impl Change {
    fn new(metric: &str, [old, new]: [Side; 2], ratio: Option<Ratio>) -> Self {
        Self {
            metric: metric.to_owned(),
            old,
            new,
            ratio,
            raised: Handicap::NONE,
            lowered: Handicap::NONE,
            guards_fall: false,
            took_turns: false,
        }
    }

    /// Between two points whose trials took turns, so that the machine cannot be to blame.
    pub fn within(run: &Run, points: [&PointResult; 2], metric: &str) -> Self {
        let [old, new] = points.map(|point| Side::of(run, point, metric));
        let ratio = new.sample.over_by_round(&old.sample);
        Self {
            guards_fall: Metric::named(metric).better == Better::Higher,
            took_turns: true,
            ..Self::new(metric, [old, new], ratio)
        }
    }

    pub fn across(points: [(&Run, &PointResult); 2], metric: &str) -> Self {
        let [old, new] = points.map(|(run, point)| Side::of(run, point, metric));
        let unit = Unit::of_metric(metric);
        let is_rate = unit == Unit::PerSecond;
        let follows_speed =
            (is_rate || unit.in_seconds().is_some()) && (old.has_scatter() || new.has_scatter());
        let least_drift = if follows_speed { LEAST_DRIFT } else { 0.0 };
        let ratio = new.sample.over_other_run(&old.sample, least_drift);
        let mut change = Self::new(metric, [old, new], ratio);
        if follows_speed {
            let [old, new] = points.map(|(run, point)| Conditions::of(run, point));
            let mut handicaps = [
                new.handicap("new", &old, metric),
                old.handicap("old", &new, metric),
            ];
            handicaps.rotate_left(usize::from(is_rate));
            [change.raised, change.lowered] = handicaps;
        }
        change
    }

    pub fn verdict(&self) -> Verdict {
        let is_higher = self.is_beyond(1.0, 0.0, CONFIDENCE) == Some(true);
        match self.ratio.map(Ratio::ci95) {
            Some(_) if is_higher => Verdict::Higher,
            Some(Some([_, high])) if high * self.lowered.factor < 1.0 => Verdict::Lower,
            _ if self.fails_more_often() && self.new.failed == self.new.trials => {
                Verdict::AllFailed
            }
            _ if self.fails_more_often() => Verdict::MoreFailed,
            Some(Some(_)) if self.excuse().is_some() => Verdict::CannotTell,
            Some(Some(_)) => Verdict::NoClearDifference,
            Some(None) => Verdict::TooFewTrials,
            None if is_higher => Verdict::Higher,
            None if self.old.measured() > 0 && self.new.measured() > 0 => Verdict::NoRatio,
            None => Verdict::NotMeasured,
        }
    }

    /// "better" or "worse", if the sides surely differ and the metric has a good direction.
    pub fn appraisal(&self) -> Option<&'static str> {
        match (self.verdict(), Metric::named(&self.metric).better) {
            _ if self.fails_more_often() => None,
            (Verdict::Higher, Better::Higher) | (Verdict::Lower, Better::Lower) => Some("better"),
            (Verdict::Higher, Better::Lower) | (Verdict::Lower, Better::Higher) => Some("worse"),
            _ => None,
        }
    }

    /// The differences in conditions that push the ratio the way in which it has moved.
    pub fn excuse(&self) -> Option<String> {
        let handicap = match self.ratio?.value() {
            ratio if ratio >= LEAST_FACTOR => &self.raised,
            ratio if ratio <= 1.0 / LEAST_FACTOR => &self.lowered,
            _ => return None,
        };
        (!handicap.causes.is_empty()).then(|| handicap.causes.join(", and "))
    }

    /// What to do when the gate cannot tell.
    pub fn cure(&self) -> &'static str {
        match self.took_turns {
            true => "give the run more trials, or a longer --max-time",
            false => "run both again under the same conditions, or in one run with --git",
        }
    }

    /// Whether the gate fails on an improvement.
    pub fn is_gated_backwards(&self) -> bool {
        !self.guards_fall && Metric::named(&self.metric).better == Better::Higher
    }

    pub fn ruling(&self, gate: Gate) -> Ruling {
        let (metric, old, new) = (&self.metric, &self.old, &self.new);
        if self.fails_more_often() {
            return Ruling::Fails(format!(
                "{} of {} new trials failed, and {} of {} old ones",
                new.failed, new.trials, old.failed, old.trials
            ));
        }
        if self.has_lost_metric() {
            let (now, before) = (new.measured(), old.measured());
            return Ruling::Fails(format!(
                "{now} of {} new trials have `{metric}`, and {before} of {} old ones",
                new.trials, old.trials
            ));
        }
        let percent = Unit::Percent.format_round(100.0 * gate.threshold);
        let (sign, word) = if self.guards_fall {
            (-1.0, "lower")
        } else {
            (1.0, "higher")
        };
        let seems_beyond = |it: Ratio| sign * it.value() > sign + gate.threshold;
        let may_be_above = |it: Ratio| it.value() * self.lowered.factor > 1.0 + gate.threshold;
        match self.is_beyond(sign, gate.threshold, confidence_for_each(gate.changes)) {
            Some(true) => Ruling::Fails(format!("more than {percent} {word}")),
            Some(false) if self.took_turns && self.ratio.is_some_and(seems_beyond) => {
                Ruling::CannotTell(format!(
                    "it seems more than {percent} {word}, but the trials scatter too much to be sure"
                ))
            }
            Some(false) => (self
                .excuse()
                .filter(|_| self.ratio.is_some_and(may_be_above)))
            .map_or(Ruling::Passes, Ruling::CannotTell),
            None => Ruling::TooFewValues,
        }
    }

    /// The trials that survive a timeout are the fast ones, so their ratio alone proves nothing.
    fn fails_more_often(&self) -> bool {
        self.new.failed * self.old.trials > self.old.failed * self.new.trials
    }

    fn has_lost_metric(&self) -> bool {
        self.old.measured() > 0
            && self.new.is_mostly_unmeasured()
            && (self.new.measured() == 0 || !self.old.is_mostly_unmeasured())
    }

    /// Whether the new value is surely higher, or with a `sign` of −1 lower, by more than
    /// `threshold`, a share of the old one. `None` with too few values to tell.
    fn is_beyond(&self, sign: f64, threshold: f64, confidence: f64) -> Option<bool> {
        if let Some(ratio) = self.ratio {
            let [low, high] = ratio.interval(confidence)?;
            let nearest = if sign > 0.0 {
                low / self.raised.factor
            } else {
                high
            };
            return Some(sign * nearest > sign + threshold);
        }
        // Values of zero or below have no ratio, so the difference of the means is judged.
        let [old, new] = [&self.old, &self.new].map(|side| side.sample.map(|it| sign * it));
        let allowed = old.map(|value| value + threshold * value.abs());
        let [least_excess, _] = new.minus(&allowed)?.interval(confidence)?;
        let has_left_zero = old.values().iter().all(|value| *value == 0.0)
            && new.values().iter().all(|value| *value > 0.0);
        Some(least_excess > 0.0 || has_left_zero)
    }
}

#[cfg(test)]
mod tests;
