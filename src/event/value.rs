//! The value of a param.

use std::fmt;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::units::{self, Unit};

pub type Params = IndexMap<String, Value>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

/// No value is NaN: neither a scenario nor JSON can hold one.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            // Adding zero turns -0.0 into 0.0, which it equals.
            Self::Float(number) => (number + 0.0).to_bits().hash(state),
            Self::Text(text) => text.hash(state),
            Self::List(items) => items.hash(state),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Value {
    /// A whole number becomes an integer, however it was written.
    pub fn from_number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < 9e18 {
            Self::Int(number as i64)
        } else {
            Self::Float(number)
        }
    }

    /// A command's params stay text, but "64MiB" is still an amount. "64M" could be several.
    pub fn quantity(&self, unit: Unit) -> Option<f64> {
        match (self, unit) {
            (Self::Text(text), Unit::Seconds) if text.ends_with('s') => {
                Some(units::parse_duration(text).ok()?.as_secs_f64())
            }
            (Self::Text(text), Unit::Bytes) if text.ends_with('B') => {
                Some(units::parse_size(text).ok()? as f64)
            }
            _ => self.number(),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}

/// The text that replaces a placeholder.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.iter().format(" ").fmt(f),
        }
    }
}
