//! When a number reaches a command as it was written, and when in its shortest form.
//!
//! `3.10` may be a version and `0x10` a mask, so they must not become `3.1` and `16`. But `1e6`
//! and `250_000` are written for people, and few commands can read them.

use super::document::{Node, Shape};
use super::mistake::Location;
use crate::event::Value;

impl Node {
    /// The text to use in place of the value's shortest form, if any. `among_fractions` says that
    /// the value is swept together with one such as `3.1`.
    pub fn spelling(&self, among_fractions: bool) -> Option<&str> {
        let Shape::Spelled(value, written) = &self.shape else {
            return None;
        };
        let is_kept = match self.place {
            Location::Option(_) => !is_shorthand(value, written),
            _ => is_kept_in_file(value, written, among_fractions),
        };
        is_kept.then_some(written)
    }

    /// `value` is this node's. Returns it with each number that keeps its spelling as text.
    pub fn as_written(&self, value: &Value, among_fractions: bool) -> Value {
        match (&self.shape, value) {
            (Shape::List(nodes), Value::List(items)) => Value::List(
                nodes
                    .iter()
                    .zip(items)
                    .map(|(node, item)| node.as_written(item, false))
                    .collect(),
            ),
            _ => self
                .spelling(among_fractions)
                .map_or_else(|| value.clone(), |text| Value::Text(text.to_owned())),
        }
    }
}

/// In a file, where text has quotes, only dates and the trailing zeros of decimals are kept. `2.0`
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
