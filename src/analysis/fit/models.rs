//! What can be fitted: the models in one param, and the terms that a law in two may have.
//!
//! Each is a [`Form`]: a sum of terms, passed through a link. A new model is a variant of
//! [`Model`] and a row of [`Form::of`].

use std::f64::consts::LN_2;

use itertools::Itertools;

use super::Param;
use super::cells::Cell;
use super::term::Factor::{self, *};
use super::term::{CONSTANT, Term};
use crate::event::Model;
use crate::units::{Unit, significant};

#[derive(Debug, Clone, PartialEq)]
pub struct Form {
    /// `None` for a law.
    pub model: Option<Model>,
    pub link: Link,
    pub terms: Vec<Term>,
    /// How much likelier it must make the data to be chosen, as twice the logarithm of that.
    pub penalty: f64,
}

/// How y follows from the sum of the terms.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Identity,
    PowerOfTwo,
    /// The constant is one more entry of `k`, after those of the terms.
    PowerOfTwoPlusConstant,
    /// No term may be negative, since the sum could then pass through zero.
    Reciprocal,
}

/// Each row stands for its mirror image as well, in which the params change places. With so many
/// terms to choose from some always fit the noise, so rarer ones have a higher penalty.
const LAW_TERMS: [(Term, f64); 14] = [
    (CONSTANT, 7.0),
    (Term(Itself, One), 9.0),
    (Term(Itself, Itself), 9.0),
    (Term(Itself, Inverse), 11.0),
    (Term(TimesLog, One), 11.0),
    (Term(Square, One), 13.0),
    (Term(Inverse, One), 16.0),
    (Term(Log, One), 16.0),
    (Term(Cube, One), 16.0),
    (Term(TimesLog, Itself), 16.0),
    (Term(Square, Itself), 16.0),
    (Term(TimesLog, Inverse), 16.0),
    (Term(Square, Inverse), 16.0),
    (Term(Cube, Inverse), 16.0),
];

/// Every term with its penalty. The constant is first.
pub fn law_terms() -> impl Iterator<Item = (Term, f64)> {
    let mirrored = |(Term(x, y), penalty)| [(Term(x, y), penalty), (Term(y, x), penalty)];
    LAW_TERMS.into_iter().flat_map(mirrored).dedup()
}

impl Form {
    pub fn of(model: Model) -> Self {
        let (link, factors, penalty): (_, &[Factor], _) = match model {
            Model::Linear => (Link::Identity, &[One, Itself], 0.0),
            Model::Power => (Link::PowerOfTwo, &[One, Log], 3.0),
            Model::Log => (Link::Identity, &[One, Log], 3.0),
            Model::Nlogn => (Link::Identity, &[One, TimesLog], 4.0),
            Model::Amdahl => (Link::Identity, &[Inverse, OneLessInverse], 4.0),
            Model::Gustafson => (Link::Reciprocal, &[Inverse, OneLessInverse], 4.0),
            Model::Usl => (Link::Reciprocal, &[Inverse, OneLessInverse, LessOne], 6.0),
            Model::Quadratic => (Link::Identity, &[One, Itself, Square], 8.0),
            Model::Exponential => (Link::PowerOfTwoPlusConstant, &[One, Itself], 10.0),
        };
        Self {
            model: Some(model),
            link,
            terms: factors.iter().map(|&factor| Term(factor, One)).collect(),
            penalty,
        }
    }

    pub fn law(terms: Vec<Term>, penalty: f64) -> Self {
        Self {
            model: None,
            link: Link::Identity,
            terms,
            penalty,
        }
    }

    pub fn name(&self) -> &'static str {
        self.model.map_or("law", Model::name)
    }

    /// The error says what a model needs of the cells. A law's terms were chosen to suit them.
    pub fn check(&self, cells: &[Cell]) -> Result<(), String> {
        let Some(model) = self.model else {
            return Ok(());
        };
        let (name, needed) = (model.name(), model.coefficients().len() + 1);
        let is_polynomial = (self.terms.iter()).all(|it| matches!(it.0, One | Itself | Square));
        let needs_positive_y = matches!(self.link, Link::PowerOfTwo | Link::Reciprocal);
        if cells.len() < needed {
            let has = cells.len();
            Err(format!("{name} needs {needed} values of x, and has {has}"))
        } else if !is_polynomial && cells[0].at[0] <= 0.0 {
            Err(format!("{name} needs every x above 0"))
        } else if needs_positive_y && cells.iter().any(|cell| cell.mean <= 0.0) {
            Err(format!("{name} needs every y above 0"))
        } else {
            Ok(())
        }
    }

    /// Each coefficient that users see: how it follows from `k`, the multiples of the terms, and its
    /// unit for a `y` in this one.
    pub fn readings(&self, y: Unit) -> Vec<(Reading, Unit)> {
        use {Reading::*, Unit::Plain};
        match self.model {
            Some(Model::Power) => vec![(Exp2(0), y), (Entry(1), Plain)],
            Some(Model::Exponential) => vec![(Entry(2), y), (Exp2(0), y), (Exp2(1), Plain)],
            Some(Model::Amdahl) => vec![(Entry(0), y), (Share(1), Plain)],
            Some(Model::Gustafson) => vec![(Reciprocal, y), (Rest, Plain)],
            Some(Model::Usl) => vec![(Share(1), Plain), (Share(2), Plain), (Reciprocal, y)],
            _ => (0..self.terms.len()).map(|it| (Entry(it), y)).collect(),
        }
    }

    /// The right-hand side as a person writes it: `257 MiB + 10.2 MiB per write_percent`. `c` are
    /// the coefficients that users see, and `unit` is that of y.
    pub fn formula(&self, c: &[f64], params: &[Param], unit: Unit) -> String {
        let x = &params[0].name;
        let (cost, number) = (|i: usize| unit.format(c[i]), |i: usize| significant(c[i]));
        let shares = || format!("{} + {}", number(1), significant(1.0 - c[1]));
        match self.model {
            Some(Model::Power) => format!("{} × {x}^{}", cost(0), number(1)),
            Some(Model::Exponential) => {
                // Three digits of a base near 1 say nothing, and the distance that doubles y does.
                let growth = match c[2].log2() {
                    rate if rate.abs() > 0.25 => format!(" × {}^{x}", number(2)),
                    rate => format!(" × 2^({x} / {})", params[0].unit.format(1.0 / rate)),
                };
                sum(vec![(c[0], String::new()), (c[1], growth)], unit)
            }
            Some(Model::Amdahl) => format!("{} × ({}/{x})", cost(0), shares()),
            Some(Model::Gustafson) => format!("{} × {x} / ({}·{x})", cost(0), shares()),
            Some(Model::Usl) => {
                let (alpha, beta, gamma) = (number(0), number(1), cost(2));
                format!("{gamma} × {x} / (1 + {alpha}·({x}−1) + {beta}·{x}·({x}−1))")
            }
            _ => {
                let words = self.terms.iter().map(|term| term.words(params));
                sum(c.iter().copied().zip(words).collect(), unit)
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Reading {
    Entry(usize),
    Exp2(usize),
    /// 1/k[0].
    Reciprocal,
    /// k[i]/k[0].
    Share(usize),
    /// 1 − k[1]/k[0].
    Rest,
}

impl Reading {
    /// The coefficient's value, and its gradient by `k`.
    pub fn read(self, k: &[f64]) -> (f64, Vec<f64>) {
        let (value, index, slope, slope_by_first) = match self {
            Self::Entry(i) => (k[i], i, 1.0, 0.0),
            Self::Exp2(i) => (k[i].exp2(), i, k[i].exp2() * LN_2, 0.0),
            Self::Reciprocal => (1.0 / k[0], 0, 0.0, -k[0].powi(-2)),
            Self::Share(i) => (k[i] / k[0], i, 1.0 / k[0], -k[i] / k[0] / k[0]),
            Self::Rest => (1.0 - k[1] / k[0], 1, -1.0 / k[0], k[1] / k[0] / k[0]),
        };
        let mut gradient = vec![0.0; k.len()];
        gradient[index] = slope;
        gradient[0] += slope_by_first;
        (value, gradient)
    }
}

/// Each term is a coefficient and the words after it. The sum starts with a positive one if it can.
fn sum(mut terms: Vec<(f64, String)>, unit: Unit) -> String {
    terms.retain(|(value, _)| *value != 0.0);
    if terms.is_empty() {
        return unit.format(0.0);
    }
    terms.sort_by_key(|(value, _)| *value < 0.0);
    let part = |(index, (value, words)): (usize, (f64, String))| match index {
        0 => format!("{}{words}", unit.format(value)),
        _ if value < 0.0 => format!(" − {}{words}", unit.format(-value)),
        _ => format!(" + {}{words}", unit.format(value)),
    };
    terms.into_iter().enumerate().map(part).collect()
}
