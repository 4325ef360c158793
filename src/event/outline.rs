//! What a scenario asks to be shown, with every default and sweep resolved.
//!
//! The outline is recorded, so that a recording reads the same whatever later releases make of its
//! scenario's text.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::{Params, Value};
use crate::units::{Micros, Unit};

/// Names that work as params wherever points are told apart.
pub const WORKLOAD: &str = "workload";
pub const HOST: &str = "host";
/// The param that `--git` adds. It varies fastest, so the revisions of a point are neighbours.
pub const REVISION: &str = "revision";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    pub title: String,
    pub about: String,
    /// Trials of each point; with a `precision`, the least number.
    pub repeats: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// Whether warm-ups are of every point, and not only of each workload's first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warms_each_point: bool,
    /// Whether the results end with which point is best.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_ranked: bool,
    /// The workload that the others are ranked against, in place of the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Each point has all its trials before the next begins, so the points take no turns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_blocks: bool,
    /// Each point gets the extra trials of a profile.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub profile: bool,
    /// The workloads whose profile has a further trial, in which the Erlang VM traces them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traced: Vec<String>,
    /// The params that take several values.
    pub swept: Vec<String>,
    /// The params that are sizes or durations.
    pub units: IndexMap<String, Unit>,
    /// How each param's numbers were written where that is not the shortest form: "3.1" to "3.10".
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub spellings: IndexMap<String, IndexMap<String, String>>,
    pub points: Vec<Point>,
    pub curves: Vec<Curve>,
    pub expectations: Vec<Expectation>,
    pub published: Vec<Published>,
}

/// Rounds go on until every point's interval is narrow enough, or the time is used up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Precision {
    pub metric: String,
    /// The most that the interval may reach to either side, as a share of the mean.
    pub margin: f64,
    /// The time for the trials of all points on one host.
    pub max_time: Micros,
    pub max_repeats: Option<u32>,
    /// Replaces `max_time` once the ranking is settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub short_time: Option<Micros>,
    /// Replaces the `margin`: rounds go on until this gate is decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<RevisionGate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RevisionGate {
    pub revisions: usize,
    /// By how much a revision may be worse than the one before it, as a share.
    pub threshold: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub workload: String,
    pub params: Params,
}

impl Point {
    pub fn get(&self, name: &str) -> Option<Value> {
        match name {
            WORKLOAD => Some(Value::Text(self.workload.clone())),
            _ => self.params.get(name).cloned(),
        }
    }
}

impl Outline {
    pub fn has_several_workloads(&self) -> bool {
        self.points.first().map(|point| &point.workload)
            != self.points.last().map(|point| &point.workload)
    }

    /// The params that a point shares with those it is ranked against. Workloads are ranked where
    /// their params are the same, and an only workload's points among themselves.
    pub fn rivalry(&self, point: usize) -> Vec<(String, Value)> {
        let names = self.swept.iter().filter(|_| self.has_several_workloads());
        let with_value = |name: &String| Some((name.clone(), self.points[point].get(name)?));
        names.filter_map(with_value).collect()
    }

    pub fn unit(&self, param: &str) -> Unit {
        self.units.get(param).copied().unwrap_or_default()
    }

    /// A param's value as a person reads it.
    pub fn show(&self, param: &str, value: &Value) -> String {
        match (self.unit(param), value.number()) {
            (Unit::Plain, _) | (_, None) => {
                let shortest = value.to_string();
                let spelling = self.spellings.get(param).and_then(|all| all.get(&shortest));
                spelling.cloned().unwrap_or(shortest)
            }
            (unit, Some(number)) => unit.format_round(number).replace(' ', ""),
        }
    }

    /// `size=100 input=shared`; a workload or host goes by its name alone.
    pub fn describe(&self, params: &Params) -> String {
        let part = |(name, value): (&String, &Value)| match name.as_str() {
            WORKLOAD | HOST => value.to_string(),
            _ => format!("{name}={}", self.show(name, value)),
        };
        params.iter().map(part).collect::<Vec<_>>().join(" ")
    }

    /// What tells this point from the others; for a lone point, where it is on the curves.
    pub fn label(&self, point: &Point) -> String {
        let workload = self.has_several_workloads().then_some(WORKLOAD);
        let plotted = (self.curves.iter().map(|it| &it.x)).filter(|_| self.points.len() == 1);
        let names = workload
            .into_iter()
            .chain(self.swept.iter().chain(plotted).map(String::as_str));
        let telling = Params::from_iter(names.filter_map(|it| Some((it.into(), point.get(it)?))));
        match telling.is_empty() {
            true => point.workload.clone(),
            false => self.describe(&telling),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub x: String,
    /// The second param of a law. It is in `by` too, so that each of its values is drawn as a series.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_x: Option<String>,
    pub y: String,
    pub fit: FitChoice,
    pub weights: Weights,
    pub by: Vec<String>,
    /// Only the points with these values.
    pub of: Params,
    pub from: Option<f64>,
    pub to: Option<f64>,
    pub speedup: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FitChoice {
    None,
    Auto,
    #[serde(untagged)]
    Model(Model),
}

/// The formulas that can be fitted, from the simplest on.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Model {
    Linear,
    Power,
    Log,
    Nlogn,
    Amdahl,
    Gustafson,
    Usl,
    Quadratic,
    Exponential,
}

impl Model {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn coefficients(self) -> &'static [&'static str] {
        match self {
            Self::Linear | Self::Power | Self::Log | Self::Nlogn => &["a", "b"],
            Self::Quadratic | Self::Exponential => &["a", "b", "c"],
            Self::Amdahl | Self::Gustafson => &["t1", "serial"],
            Self::Usl => &["alpha", "beta", "gamma"],
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    Relative,
    Equal,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expectation {
    pub claim: String,
    /// What the result says if the claim holds, with `{value}` for the judged figure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    pub metric: String,
    pub of: Params,
    pub over: Option<Params>,
    /// The denominator's metric, where it is another.
    pub over_metric: Option<String>,
    pub coefficient: Option<String>,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    /// With fewer cores the claim is not judged.
    pub min_cores: Option<usize>,
}

/// Someone else's measurement, to show beside ours.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Published {
    pub label: String,
    pub metric: String,
    /// One figure for every x.
    pub value: Option<f64>,
    /// The param that `points` are over, where there is no one `value`.
    pub x: Option<String>,
    pub points: Vec<(f64, f64)>,
}
