//! When a number reaches a command as it was written, and when in its shortest form.
//!
//! `3.10` may be a version and `0x10` a mask, so they must not become `3.1` and `16`. But `1e6`
//! and `250_000` are written for people, and few commands can read them.

use super::document::{Node, Shape};
use super::mistake::Location;
use crate::event::Value;

impl Node {
    /// `value`, which is this node's, with each number that keeps its spelling as text.
    /// `among_fractions` says that it is swept together with a value such as `3.1`.
    pub fn as_written(&self, value: &Value, among_fractions: bool) -> Value {
        let is_kept = |parsed, written| match self.place {
            Location::Option(_) => !is_shorthand(parsed, written),
            _ => is_kept_in_file(parsed, written, among_fractions),
        };
        match (&self.shape, value, self.written.as_deref()) {
            (Shape::List(nodes), Value::List(items), _) => {
                let pairs = nodes.iter().zip(items);
                Value::List(Vec::from_iter(
                    pairs.map(|(node, item)| node.as_written(item, false)),
                ))
            }
            (Shape::Scalar(parsed), _, Some(written)) if is_kept(parsed, written) => written.into(),
            _ => value.clone(),
        }
    }
}

/// A file has quotes for text, so it keeps only dates and the trailing zeros of decimals. `2.0`
/// is the integer 2, unless the command is given fractions too and so is known to read them.
pub fn is_kept_in_file(value: &Value, written: &str, among_fractions: bool) -> bool {
    let is_decimal =
        written.contains('.') && written.chars().all(|c| matches!(c, '0'..='9' | '.' | '-'));
    match value.number() {
        Some(number) => is_decimal && (number.fract() != 0.0 || among_fractions),
        None => true,
    }
}

/// `1e6` or `250_000`; but not a commit such as `1234e56`, or a name such as `2024_01`.
fn is_shorthand(value: &Value, written: &str) -> bool {
    let whole_part = written.split('.').next().unwrap_or_default();
    let mut groups = whole_part.trim_start_matches(['+', '-']).split('_');
    let has_thousands = whole_part.contains('_')
        && groups.next().is_some_and(|first| first.len() <= 3)
        && groups.all(|group| group.len() == 3);
    match value {
        Value::Float(number) if written.contains(['e', 'E']) => number.abs() < 9e18,
        _ => has_thousands,
    }
}

pub fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.into(),
        Value::List(items) => items.iter().map(to_toml).collect(),
    }
}

/// `value` in the spelling that `written` gives it: bare where `may_be_bare` allows, else quoted.
pub fn spelled_toml(
    value: &Value,
    written: &Value,
    may_be_bare: &dyn Fn(&Value, &str) -> bool,
) -> toml_edit::Value {
    match (value, written) {
        (Value::List(values), Value::List(written)) => (values.iter().zip(written))
            .map(|(value, written)| spelled_toml(value, written, may_be_bare))
            .collect(),
        (_, Value::Text(text)) if value != written && may_be_bare(value, text) => {
            text.parse().unwrap_or_else(|_| text.into())
        }
        _ => to_toml(written),
    }
}
