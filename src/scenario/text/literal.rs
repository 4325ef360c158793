//! A param's value written as TOML.

use toml_edit::Array;

use crate::event::Value;

pub fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.into(),
        Value::List(items) => items.iter().map(to_toml).collect::<Array>().into(),
    }
}

/// `value` in the spelling that `written` gives it: bare where `may_be_bare` allows, else quoted.
pub fn spelled_toml(
    value: &Value,
    written: &Value,
    may_be_bare: &dyn Fn(&Value, &str) -> bool,
) -> toml_edit::Value {
    match (value, written) {
        (Value::List(values), Value::List(written)) => {
            let items = values
                .iter()
                .zip(written)
                .map(|(value, written)| spelled_toml(value, written, may_be_bare));
            items.collect::<Array>().into()
        }
        (_, Value::Text(text)) if value != written && may_be_bare(value, text) => {
            text.parse().unwrap_or_else(|_| text.into())
        }
        _ => to_toml(written),
    }
}
