//! The keys of `[run]` that the command line replaces, for reading a scenario and for saving it.

use std::time::Duration;

use super::document::{Field, Node, Shape};
use super::mistake::Location;
use crate::event::{Overrides, PssRate, SampleRate, Value};

/// Each key with its new value, or with `None` if it is to be removed.
pub fn run_keys(overrides: &Overrides, has_precision: bool) -> Vec<(&'static str, Option<Value>)> {
    let count = |count: u32| Value::Int(count.into());
    let word = |word: &str| Value::Text(word.to_owned());
    let time = |time| word(&humantime::format_duration(Duration::from_micros(time)).to_string());
    let percent = |share: f64| word(&format!("{}%", (share * 1e11).round() / 1e9));
    let sample_rate = |rate| match rate {
        SampleRate::Off => word("off"),
        SampleRate::Every(interval) => time(interval),
    };
    let pss_rate = |rate| match rate {
        PssRate::Off => word("off"),
        PssRate::Auto => word("auto"),
        PssRate::Every(interval) => time(interval),
    };
    let mut keys = vec![
        ("repeats", overrides.repeats.map(count)),
        ("warmup", overrides.warmup.map(count)),
        ("timeout", overrides.timeout.map(time)),
        ("erl", overrides.erl.as_deref().map(word)),
        ("sample_every", overrides.sample_every.map(sample_rate)),
        ("pss", overrides.pss.map(pss_rate)),
        ("precision", overrides.precision.map(percent)),
        ("max_time", overrides.max_time.map(time)),
        ("command_lines", overrides.command_lines.map(Value::Bool)),
        ("profile", overrides.profile.then_some(Value::Bool(true))),
    ];
    keys.retain(|(_, value)| value.is_some());
    // `--repeats` without `--precision` asks for exactly that many trials.
    if has_precision && overrides.repeats.is_some() && overrides.precision.is_none() {
        keys.extend(["precision", "max_time", "max_repeats"].map(|key| (key, None)));
    }
    keys
}

/// The file's `[run]` table, if it has one, with the overrides in it.
pub fn run_table(written: Option<&Node>, overrides: &Overrides) -> Node {
    let mut run = written.cloned().unwrap_or_else(Node::empty_table);
    if let Shape::Table(fields) = &mut run.shape {
        let has_precision = fields.iter().any(|field| field.key == "precision");
        for (key, value) in run_keys(overrides, has_precision) {
            let place = Location::Option(format!("--{}", key.replace('_', "-")).into());
            fields.retain(|field| field.key != key);
            fields.extend(value.map(|value| Field {
                key: key.to_owned(),
                node: Node::new(Shape::Scalar(value), &place),
                place,
            }));
        }
    }
    run
}
