//! Params: single values, lists and ranges, and their combinations.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::range;
use crate::event::{HOST, Value, WORKLOAD};
use crate::scenario::checking::limits::{MOST_PARAMS, MOST_RANGE_VALUES, MOST_TRIALS};
use crate::scenario::keys;
use crate::scenario::text::{
    Field, HAS_NUL, Location, Mistakes, Node, Read, Section, Shape, spelling, syntax,
};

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
        for field in fields {
            if self.mistakes.keep(check_name(field)).is_none() {
                continue;
            }
            if sweeps.len() == MOST_PARAMS {
                let message = "this table has over 1,000 params, which is the limit; use fewer";
                self.mistakes.add(&field.place, message);
                return None;
            }
            let values = self.mistakes.keep(self.values(&field.node));
            if self.range_values.get() > MOST_RANGE_VALUES {
                return None;
            }
            let stand_in = || vec![ParamValue::plain(Value::Int(1), &field.node.place)];
            let sweep = Sweep::new(field.place.clone(), values.unwrap_or_else(stand_in));
            sweeps.insert(field.key.clone(), sweep);
        }
        Some(sweeps)
    }

    /// The value of `--set`: each comma-separated part is TOML, or else text.
    pub fn typed(&self, name: &str, typed: &str) -> Option<Sweep> {
        let place = Location::Option(format!("--set {name}={typed}").into());
        let parse = |text: &str| syntax::parse_value(text, &place);
        let part = |text: &str| parse(text.trim()).unwrap_or(Node::of_text(text.trim(), &place));
        let parts = || Node::new(Shape::List(typed.split(',').map(part).collect()), &place);
        let whole = parse(typed.trim()).or_else(|| parse(&format!("[{typed}]")));
        let node = whole.unwrap_or_else(parts);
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
            return node.refuse("with this one the ranges have over 500,000 values in all, which is the limit; use fewer ranges, or larger steps");
        }
        if values.len() > MOST_TRIALS {
            return node.refuse("this range has over 100,000 values, which is the limit on trials; use a larger step");
        }
        let plain = |value| ParamValue::plain(value, &node.place);
        Ok(values.into_iter().map(plain).collect())
    }
}

fn check_name(Field { key, place, .. }: &Field) -> Read<()> {
    match key.as_str() {
        WORKLOAD | HOST => place.refuse(format!(
            "`{key}` is a param that spawnscope sets itself; use another name"
        )),
        _ if key.is_empty() || key.contains(['{', '}', '=']) => {
            place.refuse("a param's name cannot be empty or hold a brace or `=`; rename it")
        }
        _ => Ok(()),
    }
}

impl Sweep {
    fn new(place: Location, values: Vec<ParamValue>) -> Self {
        let lengths = values.iter().map(|item| text_length(item.as_written()));
        Self {
            place,
            mean_length: lengths.sum::<usize>().div_ceil(values.len().max(1)),
            values: Rc::new(values),
        }
    }

    pub fn of_texts(texts: impl Iterator<Item = String>) -> Self {
        let values = texts.map(|text| ParamValue::plain(Value::Text(text), &Location::Nowhere));
        Self::new(Location::Nowhere, values.collect())
    }

    /// The values as `--set` would take them: the inverse of [`SweepReader::typed`].
    pub fn to_typed(&self) -> String {
        let is_bare = |text: &str| {
            !text.is_empty()
                && text.trim() == text
                && !text.contains([',', '"', '\'', '#', '\n'])
                && syntax::parse_value(text, &Location::Nowhere).is_none()
        };
        let values = || self.values.iter().map(|item| &item.value);
        if values().all(|value| matches!(value, Value::Text(text) if is_bare(text))) {
            return values().join(", ");
        }
        let toml =
            |it: &ParamValue| spelling::spelled_toml(&it.value, it.as_written(), &|_, _| true);
        let typed = self.values.iter().map(toml).join(", ");
        match &self.values[..] {
            [only] if matches!(only.value, Value::List(_)) => format!("[{typed}]"),
            _ => typed,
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
        return node.refuse("this list is empty, so nothing would run; give it a value");
    }
    let values: Vec<Value> = nodes.iter().map(Node::value).collect::<Read<_>>()?;
    let among_fractions = values.iter().any(|value| matches!(value, Value::Float(_)));
    let mut seen = HashSet::new();
    let mut items = Vec::new();
    for (node, value) in nodes.iter().zip(values) {
        let written = node.as_written(&value, among_fractions);
        if written.to_string().contains('\0') {
            return node.refuse(HAS_NUL);
        }
        if !seen.insert(written.clone()) {
            let cure = "remove one, and use `repeats` for more trials";
            return node.refuse(format!("`{written}` is in this list twice; {cure}"));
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
    (sweeps.values().map(|sweep| sweep.values.len())).fold(1, usize::saturating_mul)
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
            let pick = index / period % sweep.values.len();
            (name.as_str(), &sweep.values[pick])
        });
        picks.collect()
    })
}
