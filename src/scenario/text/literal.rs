//! A param's value written as TOML.

use crate::event::Value;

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
