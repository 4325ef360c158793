//! The result of one trial.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Measurements, Slot, Usage};

/// The numbers that a workload reports; `None` is one that it could not measure.
pub type Metrics = IndexMap<Arc<str>, Option<f64>>;

/// `M` lets a run that holds many results keep their metrics in a more compact form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrialResult<M = Measurements> {
    /// Repeated from the start, so that a result stands on its own line.
    pub slot: Slot,
    pub outcome: Outcome,
    pub message: Option<String>,
    /// The whole report of the crash or the compiler's error that `message` sums up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    pub answer: Option<String>,
    #[serde(flatten)]
    pub metrics: M,
    /// The tree's whole life, with boot and set-up.
    pub total: Usage,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<TrialWarning>,
    /// The whole life of each role but the measured one, by its name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub roles: IndexMap<String, Usage>,
    /// The marked phases, whose figures are among the metrics.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<String>,
}

/// Equal texts are shown as one warning, with the points and processes of them all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialWarning {
    /// The cause and the cure, with no figure that differs between trials.
    pub text: String,
    /// The names of the processes that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub processes: Vec<String>,
}

impl From<String> for TrialWarning {
    fn from(text: String) -> Self {
        Self {
            text,
            processes: Vec::new(),
        }
    }
}

impl<M> TrialResult<M> {
    /// The place in the plan that this trial fills for good. A warm-up fills none, and an
    /// interrupted trial is run again.
    pub fn filled_slot(&self) -> Option<Slot> {
        let is_planned = self.slot.repeat.is_some() || self.slot.profile.is_some();
        (is_planned && self.outcome != Outcome::Interrupted).then_some(self.slot)
    }
}

impl TrialResult {
    /// A trial that has no figures.
    pub fn unmeasured(slot: Slot, outcome: Outcome, message: String) -> Self {
        Self {
            slot,
            outcome,
            message: Some(message),
            ..Self::default()
        }
    }

    pub fn map_metrics<M>(self, convert: impl FnOnce(Measurements) -> M) -> TrialResult<M> {
        TrialResult {
            slot: self.slot,
            outcome: self.outcome,
            message: self.message,
            details: self.details,
            answer: self.answer,
            metrics: convert(self.metrics),
            total: self.total,
            warnings: self.warnings,
            roles: self.roles,
            phases: self.phases,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    Failed,
    Timeout,
    MemoryLimit,
    Skipped,
    Interrupted,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout | Self::MemoryLimit)
    }
}
