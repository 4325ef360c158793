//! Params: single values, lists and ranges, and their combinations.

use indexmap::IndexMap;

use super::document::{self, Field, Node, Read, Section, Shape};
use super::keys;
use super::mistake::{Mistakes, Place};
use crate::event::{HOST, Value, WORKLOAD};
use crate::units::{self, Unit};

pub const MOST_TRIALS: usize = 100_000;

#[derive(Debug, Clone)]
pub struct Sweep {
    /// Of its name.
    pub place: Place,
    /// Never empty.
    pub values: Vec<(Value, Place)>,
}

pub type Sweeps = IndexMap<String, Sweep>;

/// A section's `params`. One that is wrong stays, with a stand-in, so that its uses are not blamed too.
pub fn read_all(section: &Section<'_>) -> Sweeps {
    section.map("params", |field| {
        check_name(field)?;
        let values = section.mistakes.keep(values(&field.node, section.mistakes));
        let stand_in = || vec![(Value::Int(1), field.node.place.clone())];
        Ok(Sweep {
            place: field.place.clone(),
            values: values.unwrap_or_else(stand_in),
        })
    })
}

fn check_name(Field { key, place, .. }: &Field) -> Read<()> {
    match key.as_str() {
        WORKLOAD | HOST => Err(place.mistake(format!(
            "`{key}` is a param that spawnscope sets itself; use another name"
        ))),
        _ if key.is_empty() || key.contains(['{', '}', '=']) => {
            Err(place.mistake("a param's name cannot be empty or hold a brace or `=`; rename it"))
        }
        _ => Ok(()),
    }
}

impl Sweep {
    /// The value of `--set`: each comma-separated part is TOML, or else text.
    pub fn typed(name: &str, typed: &str, mistakes: &Mistakes) -> Option<Self> {
        let place = Place::Option(format!("--set {name}={typed}"));
        let part = |text: &str| {
            document::parse_value(text.trim(), &place)
                .unwrap_or_else(|| Node::scalar(Value::Text(text.trim().to_owned()), &place))
        };
        let node = document::parse_value(typed.trim(), &place)
            .or_else(|| document::parse_value(&format!("[{typed}]"), &place))
            .unwrap_or_else(|| Node {
                place: place.clone(),
                shape: Shape::List(typed.split(',').map(part).collect()),
            });
        let values = mistakes.keep(values(&node, mistakes))?;
        Some(Self { place, values })
    }

    /// The inverse of [`Self::typed`].
    pub fn to_typed(&self) -> String {
        let is_bare = |text: &str| {
            !text.is_empty()
                && text.trim() == text
                && !text.contains([',', '"', '\'', '#', '\n'])
                && document::parse_value(text, &Place::Nowhere).is_none()
        };
        let all_bare = self
            .values
            .iter()
            .all(|(value, _)| matches!(value, Value::Text(text) if is_bare(text)));
        let parts = self.values.iter().map(|(value, _)| {
            if all_bare {
                value.to_string()
            } else {
                super::edit::to_toml(value).to_string()
            }
        });
        let typed = parts.collect::<Vec<_>>().join(", ");
        if matches!(self.values[..], [(Value::List(_), _)]) {
            format!("[{typed}]")
        } else {
            typed
        }
    }
}

fn values(node: &Node, mistakes: &Mistakes) -> Read<Vec<(Value, Place)>> {
    if matches!(node.shape, Shape::Table(_)) {
        let values = range(&Section::new(node, keys::RANGE, mistakes))?;
        return Ok(values
            .into_iter()
            .map(|value| (value, node.place.clone()))
            .collect());
    }
    let mut seen = std::collections::HashSet::new();
    let mut value = |item: &Node| match item.value()? {
        value if value.to_string().contains('\0') => Err(item
            .place
            .mistake("this text holds a NUL character; remove it")),
        value if !seen.insert(format!("{value:?}")) => Err(item.place.mistake(format!(
            "`{value}` is in this list twice; remove one, and use `repeats` for more trials"
        ))),
        value => Ok((value, item.place.clone())),
    };
    match node.items() {
        [] => Err(node
            .place
            .mistake("this list is empty, so nothing would run; give it a value")),
        items => items.iter().map(&mut value).collect(),
    }
}

fn range(range: &Section<'_>) -> Read<Vec<Value>> {
    let wrong = |key: &str, message: &str| {
        Err(range
            .node(key)
            .map_or(range.place, |node| &node.place)
            .mistake(message))
    };
    let (Some(first), Some(last)) = (range.node("from"), range.node("to")) else {
        return wrong(
            "",
            "a range needs `from` and `to`, as in { from = 1, to = 8, step = 1 }",
        );
    };
    let (from, to) = (first.quantity()?, last.quantity()?);
    let optional = |key| range.node(key).map(Node::quantity).transpose();
    let nth: Box<dyn Fn(i32) -> f64> = match (optional("step")?, optional("factor")?) {
        _ if to < from => {
            return wrong(
                "to",
                "this range ends before it starts; swap `from` and `to`",
            );
        }
        (Some(_), Some(_)) => {
            return wrong(
                "factor",
                "a range has a `step` or a `factor`, not both; remove one",
            );
        }
        (Some(step), _) if step <= 0.0 => {
            return wrong(
                "step",
                "with this step the range never ends; use one above 0",
            );
        }
        (_, Some(factor)) if factor <= 1.0 => {
            return wrong(
                "factor",
                "with this factor the range never grows; use one above 1",
            );
        }
        (_, Some(_)) if from <= 0.0 => {
            return wrong(
                "from",
                "a range with a `factor` cannot start from 0 or below; start above 0, or use a `step`",
            );
        }
        (_, Some(factor)) => Box::new(move |index| from * factor.powi(index)),
        (step, None) => Box::new(move |index| from + step.unwrap_or(1.0) * f64::from(index)),
    };
    // Twelve digits, so that 0.1 + 0.2 lands on 0.3.
    let tidy = |number: f64| {
        if number.fract() == 0.0 {
            number
        } else {
            format!("{number:.11e}").parse().unwrap_or(number)
        }
    };
    let numbers: Vec<f64> = (0..=MOST_TRIALS as i32)
        .map(|index| tidy(nth(index)))
        .take_while(|number| *number <= to)
        .collect();
    if numbers.len() > MOST_TRIALS {
        return wrong(
            "",
            "this range has over 100,000 values, which is the limit on trials; use a larger step",
        );
    }
    let unit = match first.text()? {
        _ if first.number().is_ok() => Unit::Plain,
        text if units::parse_duration(&text).is_ok() => Unit::Seconds,
        _ => Unit::Bytes,
    };
    // Between whole bounds, a factor such as 1.5 is meant to give whole numbers.
    let is_whole = unit == Unit::Plain
        && range.node("factor").is_some()
        && [first, last]
            .iter()
            .all(|node| matches!(node.shape, Shape::Scalar(Value::Int(_))));
    let mut values: Vec<Value> = numbers
        .into_iter()
        .map(|number| with_unit(if is_whole { number.round() } else { number }, unit))
        .collect();
    values.dedup();
    Ok(values)
}

fn with_unit(number: f64, unit: Unit) -> Value {
    let largest_exact = |amount: u64, steps: &[(u64, &str)]| {
        let (step, name) = steps
            .iter()
            .find(|(step, _)| amount.is_multiple_of(*step))
            .unwrap_or(&(1, ""));
        Value::Text(format!("{}{name}", amount / step))
    };
    match unit {
        Unit::Bytes => largest_exact(
            number as u64,
            &[
                (1 << 30, "GiB"),
                (1 << 20, "MiB"),
                (1 << 10, "KiB"),
                (1, "B"),
            ],
        ),
        Unit::Seconds => largest_exact(
            (number * 1e9).round() as u64,
            &[
                (1_000_000_000, "s"),
                (1_000_000, "ms"),
                (1000, "us"),
                (1, "ns"),
            ],
        ),
        _ => Value::from_number(number),
    }
}

pub fn combination_count(sweeps: &Sweeps) -> usize {
    sweeps
        .values()
        .fold(1, |count, sweep| count.saturating_mul(sweep.values.len()))
}

/// One value of each param, with its place.
pub type Combination<'a> = IndexMap<&'a str, &'a (Value, Place)>;

/// The last param varies fastest.
pub fn combinations(sweeps: &Sweeps) -> impl Iterator<Item = Combination<'_>> {
    let count = combination_count(sweeps);
    (0..count).map(move |index| {
        let mut period = count;
        let picks = sweeps.iter().map(|(name, sweep)| {
            period /= sweep.values.len();
            (
                name.as_str(),
                &sweep.values[index / period % sweep.values.len()],
            )
        });
        picks.collect()
    })
}
