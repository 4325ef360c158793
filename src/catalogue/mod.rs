//! Declarations only: the metrics, the built-in workloads, the glossary and the usual jobs.

/// A list of [`Param`]s. A row is `name: kind => default;` under its `about`, or `use SHARED;`.
macro_rules! params {
    ($(
        $($(#[doc = $about:literal])+ $name:ident: $kind:expr => $default:literal)?
        $(use $shared:ident)?;
    )*) => {
        &[$(
            $(Param {
                name: stringify!($name),
                kind: $kind,
                default: $default,
                about: concat!($($about),+).trim_ascii_start(),
            })?
            $($shared)?
        ),*]
    };
}

mod erlang;
pub mod glossary;
pub mod jobs;
pub mod metrics;
mod native;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use native::matrix_rows;

use crate::event::{Params, Value};
use crate::text;
use crate::units::{Unit, parse_duration, parse_size};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Runtime {
    Native,
    Erlang,
}

impl Runtime {
    pub fn names(self) -> Vec<&'static str> {
        self.builtins().iter().map(|builtin| builtin.name).collect()
    }

    pub fn builtins(self) -> &'static [Builtin] {
        match self {
            Self::Native => native::BUILTINS,
            Self::Erlang => erlang::BUILTINS,
        }
    }

    pub fn all_builtins() -> impl Iterator<Item = &'static Builtin> {
        native::BUILTINS.iter().chain(erlang::BUILTINS)
    }

    pub fn find(self, name: &str) -> Option<&'static Builtin> {
        self.builtins().iter().find(|builtin| builtin.name == name)
    }
}

#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub about: &'static str,
    pub params: &'static [Param],
    /// Names with meanings. Each phase adds `PHASE_s` and `PHASE_cpu_s`.
    pub metrics: &'static [(&'static str, &'static str)],
    pub phases: &'static [&'static str],
    pub needs: fn(&Args) -> Needs,
}

/// A rough forecast of one call: the least memory it touches, and its time on a fast machine.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub bytes: f64,
    pub seconds: f64,
    /// Erlang processes alive at once.
    pub processes: f64,
}

const fn needs(bytes: f64, seconds: f64) -> Needs {
    Needs {
        bytes,
        seconds,
        processes: 0.0,
    }
}

#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    /// As a scenario would write it.
    pub default: &'static str,
    /// The end of a sentence that begins "It is".
    pub about: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Count(u64, u64),
    Size(u64, u64),
    Duration,
    Choice(&'static [&'static str]),
    Flag,
}

const MANY: u64 = 1 << 50;

/// The fork and Erlang workloads of one name report the same metrics, so that they share a curve.
const ROUND_TRIP_METRICS: &[(&str, &str)] = &[
    ("round_trip_s", "there and back"),
    ("one_way_s", "half of that"),
];
const BATCH_METRICS: &[(&str, &str)] = &[
    ("per_message_s", "a batch and its acknowledgement"),
    ("per_item_s", "the same, for each item"),
];

impl Kind {
    pub fn unit(self) -> Unit {
        match self {
            Self::Size(..) => Unit::Bytes,
            Self::Duration => Unit::Seconds,
            _ => Unit::Plain,
        }
    }

    /// The value in its one standard form: sizes in bytes, durations in seconds.
    pub fn coerce(self, value: &Value) -> Result<Value, String> {
        let typed = value.to_string();
        let within = |number: u64, least: u64, most: u64| {
            let (excess, limit) = match number {
                _ if number < least => ("small; the least", least),
                _ if number > most => ("large; the most", most),
                _ => return Ok(Value::Int(number as i64)),
            };
            let limit = self.unit().format_round(limit as f64);
            Err(format!("`{typed}` is too {excess} is {limit}"))
        };
        match self {
            Self::Count(least, most) => within(whole_number(&typed)?, least, most),
            // A bare number is bytes, which is how the JSON summary writes a size.
            Self::Size(least, most) if most <= 1 << 30 && value.number().is_some() => {
                within(whole_number(&typed)?, least, most)
            }
            Self::Size(least, most) => within(parse_size(&typed)?, least, most),
            Self::Duration => Ok(Value::from_number(parse_duration(&typed)?.as_secs_f64())),
            Self::Choice(choices) => Ok(choose(&typed, choices)?.into()),
            Self::Flag => Ok(Value::Bool(choose(&typed, &["true", "false"])? == "true")),
        }
    }
}

pub fn whole_number(typed: &str) -> Result<u64, String> {
    let digits = typed.trim().replace('_', "");
    match digits.parse::<f64>() {
        Ok(number) if number >= 0.0 && number.fract() == 0.0 => {
            Ok(digits.parse().unwrap_or(number as u64))
        }
        _ => Err(format!(
            "`{typed}` is not a count; write a whole number such as 10, 10_000 or 1e6"
        )),
    }
}

/// Forgives case, and `_` or a space for `-`.
pub fn choose<'a>(typed: &str, choices: &[&'a str]) -> Result<&'a str, String> {
    let plain = typed.trim().to_lowercase().replace(['_', ' '], "-");
    let found = choices.iter().find(|choice| **choice == plain);
    let cure = || text::suggestion(typed, choices);
    (found.copied()).ok_or_else(|| format!("`{typed}` is not known here; {}", cure()))
}

impl Builtin {
    pub fn param(&self, name: &str) -> Option<&'static Param> {
        self.params.iter().find(|param| param.name == name)
    }

    /// The workload's own params out of a point's, with defaults for the rest.
    pub fn args(&self, params: &Params) -> Args {
        let entry = |param: &Param| {
            let default = || param.kind.coerce(&param.default.into()).ok();
            let value = params.get(param.name).cloned().or_else(default)?;
            Some((param.name.to_owned(), value))
        };
        Args(self.params.iter().filter_map(entry).collect())
    }

    pub fn metric_names(&self) -> Vec<String> {
        let own = self.metrics.iter().map(|(name, _)| (*name).to_owned());
        let of_phase = |phase| [format!("{phase}_s"), format!("{phase}_cpu_s")];
        own.chain(self.phases.iter().flat_map(of_phase)).collect()
    }
}

/// A value for each of a built-in workload's params, already checked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Args(pub Params);

impl Args {
    pub fn number(&self, name: &str) -> f64 {
        debug_assert!(self.0.contains_key(name), "{name} is not declared");
        self.0.get(name).and_then(Value::number).unwrap_or_default()
    }

    pub fn count(&self, name: &str) -> usize {
        self.number(name) as usize
    }

    pub fn duration(&self, name: &str) -> Duration {
        Duration::try_from_secs_f64(self.number(name)).unwrap_or_default()
    }

    pub fn choice(&self, name: &str) -> &str {
        match self.0.get(name) {
            Some(Value::Text(choice)) => choice,
            _ => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_every_forecast_works() {
        for builtin in Runtime::all_builtins() {
            let args = builtin.args(&Params::new());
            assert_eq!(args.0.len(), builtin.params.len(), "{}", builtin.name);
            assert!((builtin.needs)(&args).seconds > 0.0, "{}", builtin.name);
        }
    }
}
