//! The terms that every formula is made of.

use Factor::*;

use super::{Coordinates, Param};
use crate::units::Unit;

/// A function of one param.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Factor {
    One,
    Itself,
    TimesLog,
    Square,
    Cube,
    Log,
    Inverse,
    LessOne,
    OneLessInverse,
}

/// The product of a factor of the first param and a factor of the second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term(pub Factor, pub Factor);

pub const CONSTANT: Term = Term(One, One);

impl Factor {
    fn value(self, x: f64) -> f64 {
        match self {
            One => 1.0,
            Itself => x,
            TimesLog => x * x.log2(),
            Square => x * x,
            Cube => x * x * x,
            Log => x.log2(),
            Inverse => 1.0 / x,
            LessOne => x - 1.0,
            OneLessInverse => 1.0 - 1.0 / x,
        }
    }

    fn words(self, Param { name: x, .. }: &Param) -> String {
        match self {
            One => String::new(),
            Itself => format!(" × {x}"),
            TimesLog => format!(" × {x} × log2({x})"),
            Square => format!(" × {x}²"),
            Cube => format!(" × {x}^3"),
            Log => format!(" × log2({x})"),
            Inverse => format!(" / {x}"),
            LessOne => format!(" × ({x}−1)"),
            OneLessInverse => format!(" × (1 − 1/{x})"),
        }
    }
}

impl Term {
    pub fn value(self, [x, y]: Coordinates) -> f64 {
        self.0.value(x) * self.1.value(y)
    }

    fn product(self, params: &[Param]) -> String {
        let (x, y) = (&params[0], &params[params.len() - 1]);
        match self {
            Term(Inverse, other) => other.words(y) + &Inverse.words(x),
            _ => self.0.words(x) + &self.1.words(y),
        }
    }

    /// What follows its coefficient in a formula: " × processes × laps", or " per process".
    pub fn words(self, params: &[Param]) -> String {
        let Param { name, unit } = match self {
            Term(Itself, One) => &params[0],
            Term(One, Itself) => &params[1],
            _ => return self.product(params),
        };
        match unit {
            Unit::Bytes => format!(" per byte of {name}"),
            Unit::Seconds => format!(" per second of {name}"),
            // A plural cannot follow "per".
            _ if name.ends_with('s') || name.ends_with("children") => self.product(params),
            _ => format!(" per {name}"),
        }
    }

    /// What a law calls its coefficient: "1", "processes*laps" or "size^3/processes".
    pub fn name(self, params: &[Param]) -> String {
        let name = format!("1{}", self.product(params))
            .replace(" × ", "*")
            .replace(" / ", "/")
            .replace('²', "^2");
        name.strip_prefix("1*").unwrap_or(&name).to_owned()
    }
}
