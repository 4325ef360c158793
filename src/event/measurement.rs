//! What a trial knows of one metric: its value, a range that holds it, or why it has neither.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::units::{NOT_MEASURED, Unit};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measurement {
    Exact(f64),
    /// The value lies in here. Without `high`, only its least is known.
    Range {
        low: f64,
        high: Option<f64>,
    },
    Absent(Absence),
}

/// Why a metric has no value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    /// The timed part was too short for the kernel's CPU clocks.
    TooBrief,
    /// The metric's pattern found no number in the output.
    NotPrinted,
    /// The workload reported NaN or an infinity.
    NotFinite,
    /// Nothing read it. This also stands for any reason that a later release adds.
    #[serde(other)]
    NotMeasured,
}

impl Default for Measurement {
    fn default() -> Self {
        Self::Absent(Absence::NotMeasured)
    }
}

impl From<f64> for Measurement {
    fn from(value: f64) -> Self {
        match value.is_finite() {
            true => Self::Exact(value),
            false => Self::Absent(Absence::NotFinite),
        }
    }
}

impl From<Option<f64>> for Measurement {
    fn from(value: Option<f64>) -> Self {
        value.map(Self::from).unwrap_or_default()
    }
}

impl Measurement {
    pub fn at_least(low: f64) -> Self {
        Self::Range { low, high: None }
    }

    /// The only number that may enter a statistic.
    pub fn exact(self) -> Option<f64> {
        match self {
            Self::Exact(value) => Some(value),
            _ => None,
        }
    }

    /// The least and the most that the value can be.
    pub fn ends(self) -> Option<(f64, Option<f64>)> {
        match self {
            Self::Exact(value) => Some((value, Some(value))),
            Self::Range { low, high } => Some((low, high)),
            Self::Absent(_) => None,
        }
    }

    pub fn is_range(self) -> bool {
        matches!(self, Self::Range { .. })
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::Absent(_))
    }

    /// "200 MiB", "180 to 205 MiB", "≥ 180 MiB" or "n/a".
    pub fn format(self, unit: Unit) -> String {
        match self.ends() {
            None => NOT_MEASURED.to_owned(),
            Some((value, _)) if !self.is_range() => unit.format(value),
            Some((low, None)) => format!("≥ {}", unit.format(low)),
            Some((low, Some(high))) => {
                let (low, high) = (unit.format(low), unit.format(high));
                let shared_unit = high.find(' ').map_or("", |space| &high[space..]);
                let low = low.strip_suffix(shared_unit).unwrap_or(&low);
                format!("{low} to {high}")
            }
        }
    }
}

/// A trial's metrics by name, in the order in which it reported them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Columns", into = "Columns")]
pub struct Measurements(IndexMap<Arc<str>, Measurement>);

impl Measurements {
    pub fn set(&mut self, name: &str, value: impl Into<Measurement>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn of(&self, name: &str) -> Measurement {
        self.0.get(name).copied().unwrap_or_default()
    }
}

impl Deref for Measurements {
    type Target = IndexMap<Arc<str>, Measurement>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Measurements {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Measurements as recordings and exports hold them. What is not exact is `null` in `metrics`, so
/// that a script which reads only that cannot take a bound for a value.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Columns {
    pub metrics: IndexMap<Arc<str>, Option<f64>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub lower_bounds: IndexMap<Arc<str>, f64>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub upper_bounds: IndexMap<Arc<str>, f64>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub absent: IndexMap<Arc<str>, Absence>,
}

impl<Name: Into<Arc<str>>> FromIterator<(Name, Measurement)> for Columns {
    fn from_iter<I: IntoIterator<Item = (Name, Measurement)>>(measurements: I) -> Self {
        let mut columns = Self::default();
        for (name, measurement) in measurements {
            let name = name.into();
            columns.metrics.insert(name.clone(), measurement.exact());
            match measurement {
                Measurement::Exact(_) | Measurement::Absent(Absence::NotMeasured) => {}
                Measurement::Absent(reason) => columns.absent.extend([(name, reason)]),
                Measurement::Range { low, high } => {
                    columns.lower_bounds.insert(name.clone(), low);
                    columns.upper_bounds.extend(high.map(|high| (name, high)));
                }
            }
        }
        columns
    }
}

impl From<Measurements> for Columns {
    fn from(measurements: Measurements) -> Self {
        measurements.0.into_iter().collect()
    }
}

impl From<Columns> for Measurements {
    fn from(columns: Columns) -> Self {
        let inexact = |name: &Arc<str>| match columns.lower_bounds.get(name) {
            Some(&low) => Measurement::Range {
                low,
                high: columns.upper_bounds.get(name).copied(),
            },
            None => Measurement::Absent(*columns.absent.get(name).unwrap_or(&Absence::NotMeasured)),
        };
        let measurements = columns.metrics.into_iter().map(|(name, value)| {
            let measurement = value.map_or_else(|| inexact(&name), Measurement::Exact);
            (name, measurement)
        });
        Self(measurements.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = 1048576.0;

    fn range(low: f64, high: f64) -> Measurement {
        let high = Some(high);
        Measurement::Range { low, high }
    }

    #[test]
    fn only_exact_values_are_written_as_metrics_and_all_come_back() {
        let mut written = Measurements::default();
        written.set("a", 1.5);
        written.set("b", range(2.0, 3.0));
        written.set("c", Measurement::at_least(4.0));
        written.set("d", f64::NAN);
        written.set("e", None);
        let text = serde_json::to_string(&written).unwrap();
        assert_eq!(
            text,
            r#"{"metrics":{"a":1.5,"b":null,"c":null,"d":null,"e":null},"lower_bounds":{"b":2.0,"c":4.0},"upper_bounds":{"b":3.0},"absent":{"d":"not_finite"}}"#
        );
        let read: Measurements = serde_json::from_str(&text).unwrap();
        assert_eq!(read, written);
    }

    #[test]
    fn a_range_names_its_unit_once_where_both_ends_share_it() {
        let text = |low, high| range(low * MIB, high * MIB).format(Unit::Bytes);
        assert_eq!(text(180.0, 205.0), "180 to 205 MiB");
        assert_eq!(text(900.0, 2048.0), "900 MiB to 2.00 GiB");
    }
}
