//! One metric at one point, before and after: what became of it, and whether a gate lets it pass.

use super::conditions::{Conditions, Handicap, LEAST_FACTOR};
use crate::analysis::Run;
use crate::analysis::point::PointResult;
use crate::catalogue::metrics::{Better, Metric};
use crate::event::Outcome;
use crate::stats::{Ratio, Sample};
use crate::units::Unit;

#[derive(Default)]
pub struct Change {
    pub metric: String,
    pub old: Side,
    pub new: Side,
    /// New over old; `None` unless every value is above zero.
    pub ratio: Option<Ratio>,
    /// How far the machine may have raised the ratio, and lowered it.
    raised: Handicap,
    lowered: Handicap,
    /// The two sides took turns in one run, so more rounds could settle a close call.
    took_turns: bool,
}

/// What became of one point's trials.
#[derive(Default)]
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
        self.sample.values.len()
    }

    fn is_mostly_unmeasured(&self) -> bool {
        2 * self.measured() < self.trials
    }
}

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
pub enum Verdict {
    #[strum(serialize = "higher")]
    Higher,
    #[strum(serialize = "lower")]
    Lower,
    #[strum(serialize = "no clear difference")]
    NoClearDifference,
    /// The runs' conditions differ enough to explain the change.
    #[strum(serialize = "cannot tell")]
    CannotTell,
    #[strum(serialize = "the new trials failed")]
    AllFailed,
    #[strum(serialize = "more of the new trials failed")]
    MoreFailed,
    #[strum(serialize = "too few trials to tell")]
    TooFewTrials,
    #[strum(serialize = "no ratio: a value is zero or below")]
    NoRatio,
    #[strum(serialize = "not measured in both")]
    NotMeasured,
}

/// What `--fail-above` asks for.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    /// The change for the worse that is allowed, as a share of the old value.
    pub threshold: f64,
    /// How many changes it judges. Each needs stronger evidence the more there are.
    pub changes: usize,
}

/// What a gate makes of one change, with its reason.
#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Passes,
    Fails(String),
    CannotTell(String),
}

impl Change {
    /// The change between two points of one run.
    pub fn within(run: &Run, points: [&PointResult; 2], metric: &str) -> Self {
        let [old, new] = points.map(|point| Side::of(run, point, metric));
        Self {
            metric: metric.to_owned(),
            ratio: new.sample.against(&old.sample, Unit::of_metric(metric)),
            old,
            new,
            took_turns: !run.outline().in_blocks,
            ..Self::default()
        }
    }

    pub fn across(points: [(&Run, &PointResult); 2], metric: &str) -> Self {
        let [old, new] = points.map(|(run, point)| Side::of(run, point, metric));
        let (unit, mut change) = (Unit::of_metric(metric), Self::default());
        if new.sample.follows_speed(&old.sample, unit) {
            let [old, new] = points.map(|(run, point)| Conditions::of(run, point));
            change.raised = new.handicap("new", &old, metric);
            change.lowered = old.handicap("old", &new, metric);
        }
        if unit == Unit::PerSecond {
            std::mem::swap(&mut change.raised, &mut change.lowered);
        }
        change.ratio = new.sample.over_other_run(&old.sample, unit);
        (change.metric, change.old, change.new) = (metric.to_owned(), old, new);
        change
    }

    pub fn verdict(&self) -> Verdict {
        let is_higher = self.is_beyond(1.0, 0.0, 1) == Some(true);
        match self.ratio.map(Ratio::ci95) {
            Some(_) if is_higher => Verdict::Higher,
            Some(Some([_, high])) if high * self.lowered.factor() < 1.0 => Verdict::Lower,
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
        handicap.causes()
    }

    /// What to do when the gate cannot tell.
    pub fn cure(&self) -> &'static str {
        match self.took_turns {
            _ if self.old.measured().min(self.new.measured()) < 2 => "use --repeats 5 or more",
            true => "give the run more trials, or a longer --max-time",
            false => "run both again under the same conditions, or in one run with --git",
        }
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
        let (sign, word, hiding) = match Metric::named(metric).better {
            Better::Higher => (-1.0, "lower", self.raised.factor().recip()),
            _ => (1.0, "higher", self.lowered.factor()),
        };
        let seems_beyond = |it: Ratio| sign * it.value() > sign + gate.threshold;
        let may_be_beyond = |it: Ratio| sign * it.value() * hiding > sign + gate.threshold;
        match self.is_beyond(sign, gate.threshold, gate.changes) {
            Some(true) => Ruling::Fails(format!("more than {percent} {word}")),
            Some(false) if self.took_turns && self.ratio.is_some_and(seems_beyond) => {
                Ruling::CannotTell(format!(
                    "it seems more than {percent} {word}, but the trials scatter too much to be sure"
                ))
            }
            Some(false) => match self.excuse() {
                Some(why) if self.ratio.is_some_and(may_be_beyond) => Ruling::CannotTell(why),
                _ => Ruling::Passes,
            },
            None if old.measured() == 0 => Ruling::Passes,
            None => Ruling::CannotTell("one value has no interval".to_owned()),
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
    /// `threshold`, a share of the old one, as one of so many `tests`. `None` with too few values to tell.
    fn is_beyond(&self, sign: f64, threshold: f64, tests: usize) -> Option<bool> {
        if let Some(ratio) = self.ratio {
            let [low, high] = ratio.among(tests).ci95()?;
            let [least, most] = [low / self.raised.factor(), high * self.lowered.factor()];
            return Some(if sign > 0.0 { least } else { -most } > sign + threshold);
        }
        // Values of zero or below have no ratio, so the difference of the means is judged.
        let [old, new] = [&self.old, &self.new].map(|side| side.sample.map(|it| sign * it));
        let allowed = old.map(|value| value + threshold * value.abs());
        let [least_excess, _] = new.minus(&allowed)?.ci95_among(tests)?;
        let has_left_zero = old.values.iter().all(|value| *value == 0.0)
            && new.values.iter().all(|value| *value > 0.0);
        Some(least_excess > 0.0 || has_left_zero)
    }
}

#[cfg(test)]
mod tests;
