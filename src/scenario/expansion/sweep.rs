//! Params: single values, lists and ranges, and their combinations.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::range;
use crate::event::{HOST, Value, WORKLOAD};
use crate::scenario::checking::limits::{MOST_PARAMS, MOST_RANGE_VALUES, MOST_TRIALS};
use crate::scenario::keys;
use crate::scenario::text::document::{Field, Node, Read, Section, Shape};
use crate::scenario::text::mistake::{Location, Mistakes};
use crate::scenario::text::{literal, syntax};

#[derive(Debug, Clone)]
pub struct Sweep {
    /// Where the param's name is.
    pub place: Location,
    /// Never empty. Every workload that has the param shares them.
    pub values: Rc<Vec<ParamValue>>,
    /// The mean length of a value's text, by which a scenario's size is known before it is expanded.
    pub mean_length: usize,
}

#[derive(Debug, Clone)]
pub struct ParamValue {
    /// What the point holds.
    pub value: Value,
    /// What replaces a placeholder, if that differs: the text "3.10" for the number 3.1.
    spelled: Option<Value>,
    pub place: Location,
}

impl ParamValue {
    fn plain(value: Value, place: &Location) -> Self {
        Self {
            value,
            spelled: None,
            place: place.clone(),
        }
    }

    pub fn as_written(&self) -> &Value {
        self.spelled.as_ref().unwrap_or(&self.value)
    }
}

pub type Sweeps = IndexMap<String, Sweep>;

/// Reads the params of one scenario, and counts its ranges' values against their limit.
pub struct SweepReader<'a> {
    mistakes: &'a Mistakes,
    range_values: Cell<usize>,
}

impl<'a> SweepReader<'a> {
    pub fn new(mistakes: &'a Mistakes) -> Self {
        Self {
            mistakes,
            range_values: Cell::new(0),
        }
    }

    /// A section's `params`. One that is wrong gets a stand-in value, so that its uses are not
    /// reported too. `None` if a limit is passed.
    pub fn read_all(&self, section: &Section<'_>) -> Option<Sweeps> {
        let mut sweeps = Sweeps::new();
        let fields = section.get("params", Node::fields).unwrap_or_default();
        for field in fields
            .iter()
            .filter(|field| self.mistakes.keep(check_name(field)).is_some())
        {
            if sweeps.len() == MOST_PARAMS {
                self.mistakes.add(
                    field
                        .place
                        .mistake("this table has over 1,000 params, which is the limit; use fewer"),
                );
                return None;
            }
            let values = self.mistakes.keep(self.values(&field.node));
            if self.range_values.get() > MOST_RANGE_VALUES {
                return None;
            }
            let stand_in = || vec![ParamValue::plain(Value::Int(1), &field.node.place)];
            sweeps.insert(
                field.key.clone(),
                Sweep::new(field.place.clone(), values.unwrap_or_else(stand_in)),
            );
        }
        Some(sweeps)
    }

    /// The value of `--set`: each comma-separated part is TOML, or else text.
    pub fn typed(&self, name: &str, typed: &str) -> Option<Sweep> {
        let place = Location::Option(format!("--set {name}={typed}").into());
        let parse = |text: &str| syntax::parse_value(text, &place);
        let part = |text: &str| {
            parse(text.trim())
                .unwrap_or_else(|| Node::scalar(Value::Text(text.trim().to_owned()), &place))
        };
        let node = parse(typed.trim())
            .or_else(|| parse(&format!("[{typed}]")))
            .unwrap_or_else(|| Node {
                place: place.clone(),
                shape: Shape::List(typed.split(',').map(part).collect()),
            });
        let values = self.mistakes.keep(self.values(&node))?;
        Some(Sweep::new(place, values))
    }

    fn values(&self, node: &Node) -> Read<Vec<ParamValue>> {
        if !matches!(node.shape, Shape::Table(_)) {
            return list(node);
        }
        let section = Section::new(node, keys::RANGE, self.mistakes);
        let values = range::values(&section, &self.range_values)?;
        if self.range_values.get() > MOST_RANGE_VALUES {
            return Err(node.place.mistake(
                "with this one the ranges have over 500,000 values in all, which is the limit; use fewer ranges, or larger steps",
            ));
        }
        if values.len() > MOST_TRIALS {
            return Err(node.place.mistake(
                "this range has over 100,000 values, which is the limit on trials; use a larger step",
            ));
        }
        Ok(values
            .into_iter()
            .map(|value| ParamValue::plain(value, &node.place))
            .collect())
    }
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
    fn new(place: Location, values: Vec<ParamValue>) -> Self {
        let length: usize = values
            .iter()
            .map(|item| text_length(item.as_written()))
            .sum();
        Self {
            place,
            mean_length: length.div_ceil(values.len().max(1)),
            values: Rc::new(values),
        }
    }

    /// The values as `--set` would take them: the inverse of [`SweepReader::typed`].
    pub fn to_typed(&self) -> String {
        let is_bare = |text: &str| {
            !text.is_empty()
                && text.trim() == text
                && !text.contains([',', '"', '\'', '#', '\n'])
                && syntax::parse_value(text, &Location::Nowhere).is_none()
        };
        let all_bare = self
            .values
            .iter()
            .all(|item| matches!(&item.value, Value::Text(text) if is_bare(text)));
        let parts = self.values.iter().map(|item| {
            if all_bare {
                item.value.to_string()
            } else {
                literal::spelled_toml(&item.value, item.as_written(), &|_, _| true).to_string()
            }
        });
        let typed = parts.collect::<Vec<_>>().join(", ");
        if matches!(
            self.values[..],
            [ParamValue {
                value: Value::List(_),
                ..
            }]
        ) {
            format!("[{typed}]")
        } else {
            typed
        }
    }
}

fn text_length(value: &Value) -> usize {
    match value {
        Value::Int(number) => number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1,
        Value::Text(text) => text.len(),
        other => other.to_string().len(),
    }
}

/// The values of a param that is a list, or a single value.
fn list(node: &Node) -> Read<Vec<ParamValue>> {
    let nodes = node.items();
    if nodes.is_empty() {
        return Err(node
            .place
            .mistake("this list is empty, so nothing would run; give it a value"));
    }
    let values: Vec<Value> = nodes.iter().map(Node::value).collect::<Read<_>>()?;
    let among_fractions = values.iter().any(|value| matches!(value, Value::Float(_)));
    let mut seen = HashSet::new();
    let mut items = Vec::new();
    for (node, value) in nodes.iter().zip(values) {
        let written = node.as_written(&value, among_fractions);
        if written.to_string().contains('\0') {
            return Err(node
                .place
                .mistake("this text holds a NUL character; remove it"));
        }
        if !seen.insert(written.clone()) {
            return Err(node.place.mistake(format!(
                "`{written}` is in this list twice; remove one, and use `repeats` for more trials"
            )));
        }
        items.push(ParamValue {
            spelled: Some(written).filter(|written| *written != value),
            value,
            place: node.place.clone(),
        });
    }
    // 3.1 and 3.10 differ only as text, so a list that has both is a list of texts.
    let distinct: HashSet<&Value> = items.iter().map(|item| &item.value).collect();
    if distinct.len() < items.len() {
        for item in &mut items {
            item.value = match item.spelled.take().unwrap_or_else(|| item.value.clone()) {
                number @ (Value::Int(_) | Value::Float(_)) => Value::Text(number.to_string()),
                other => other,
            };
        }
    }
    Ok(items)
}

pub fn combination_count(sweeps: &Sweeps) -> usize {
    sweeps
        .values()
        .fold(1, |count, sweep| count.saturating_mul(sweep.values.len()))
}

/// One value of each param.
pub type Combination<'a> = IndexMap<&'a str, &'a ParamValue>;

/// Every combination of the params' values, with the last param varying fastest.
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
