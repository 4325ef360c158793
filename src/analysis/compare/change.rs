//! One metric at one point, before and after: what became of it, and whether a gate lets it pass.

use crate::analysis::Run;
use crate::analysis::point::PointResult;
use crate::catalogue::metrics::{Better, Metric};
use crate::event::Outcome;
use crate::stats::{CONFIDENCE, Ratio, Sample, confidence_for_each};
use crate::units::Unit;

pub struct Change {
    pub metric: String,
    pub old: Side,
    pub new: Side,
}

/// What became of one point's trials.
pub struct Side {
    /// Interrupted trials are not counted.
    trials: usize,
    failed: usize,
    pub sample: Sample,
}

impl Side {
    pub fn of(run: &Run, point: &PointResult, metric: &str) -> Self {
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
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Higher,
    Lower,
    NoClearDifference,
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

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Passes,
    /// With the reason.
    Fails(String),
    TooFewValues,
}

impl Change {
    /// The new geometric mean over the old; `None` unless every value is above zero.
    pub fn ratio(&self) -> Option<Ratio> {
        self.new.sample.over(&self.old.sample)
    }

    pub fn verdict(&self) -> Verdict {
        let is_higher = self.is_above(0.0, CONFIDENCE) == Some(true);
        match self.ratio().map(|ratio| ratio.interval(CONFIDENCE)) {
            Some(_) if is_higher => Verdict::Higher,
            Some(Some([_, high])) if high < 1.0 => Verdict::Lower,
            _ if self.fails_more_often() && self.new.failed == self.new.trials => {
                Verdict::AllFailed
            }
            _ if self.fails_more_often() => Verdict::MoreFailed,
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

    pub fn ruling(&self, gate: Gate) -> Ruling {
        let Self { metric, old, new } = self;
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
        match self.is_above(gate.threshold, confidence_for_each(gate.changes)) {
            Some(true) => Ruling::Fails(format!("more than {percent} higher")),
            Some(false) => Ruling::Passes,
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

    /// Whether the new value is surely higher by more than `threshold`, a share of the old one.
    /// `None` with too few values to tell.
    fn is_above(&self, threshold: f64, confidence: f64) -> Option<bool> {
        if let Some(ratio) = self.ratio() {
            return Some(ratio.interval(confidence)?[0] > 1.0 + threshold);
        }
        // Values of zero or below have no ratio, so the difference of the means is judged.
        let (old, new) = (&self.old.sample, &self.new.sample);
        let allowed = old.map(|value| value + threshold * value.abs());
        let [least_excess, _] = new.minus(&allowed)?.interval(confidence)?;
        let has_left_zero = old.values().iter().all(|value| *value == 0.0)
            && new.values().iter().all(|value| *value > 0.0);
        Some(least_excess > 0.0 || has_left_zero)
    }
}
