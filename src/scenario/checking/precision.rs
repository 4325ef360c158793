//! The keys of `[run]` that make it go on until it is precise.

use std::time::Duration;

use crate::catalogue::metrics::WALL;
use crate::event::{Outline, Overrides, Precision, RevisionGate};
use crate::scenario::text::{Location, Node, Section};
use crate::units::{Micros, SECOND, micros, parse_percent};

/// With fewer trials, an interval is too wide to be of use.
const LEAST_REPEATS: u32 = 3;
const DEFAULT_TIME_FOR_A_POINT: Micros = 10 * SECOND;
/// A gate ends as soon as it is decided, so only a close call takes this long.
const GATE_TIME_FOR_A_POINT: Micros = 60 * SECOND;
/// Someone who asks only which is faster would rather have the answer than wait out a noisy machine.
const SHORT_TIME_FOR_A_POINT: Micros = SECOND;

/// What was asked for. The rest of a [`Precision`] follows from the points and curves.
#[derive(Debug, Clone)]
pub(in crate::scenario) struct Goal {
    margin: f64,
    is_from_command_line: bool,
    max_time: Option<Duration>,
    max_repeats: Option<u32>,
}

/// "2%" is 0.02.
pub fn parse(text: &str) -> Result<f64, String> {
    (parse_percent(text).filter(|share| *share > 0.0 && *share < 1.0)).ok_or_else(|| {
        format!("`{text}` is not a precision; write a percentage above 0 and below 100, such as 2%")
    })
}

impl Goal {
    pub fn read(run: &Section<'_>) -> Option<Self> {
        let max_time = run.get("max_time", Node::duration);
        let max_repeats = run.get("max_repeats", Node::small_count);
        let is_idle = |key: &&str| run.has(key) && !run.has("precision");
        for key in ["max_time", "max_repeats"].into_iter().filter(is_idle) {
            run.complain(key, format!("`{key}` limits a run that has a precision; add precision = \"2%\", or --precision 2%"));
        }
        Some(Self {
            margin: run.parse("precision", parse)?,
            is_from_command_line: matches!(run.place("precision"), Location::Option(_)),
            max_time,
            max_repeats,
        })
    }

    pub fn default_repeats(&self) -> u32 {
        (self.max_repeats).map_or(LEAST_REPEATS, |most| most.clamp(1, LEAST_REPEATS))
    }

    pub fn resolve(&self, outline: &Outline, overrides: &Overrides) -> Precision {
        let gate = overrides.fail_above.map(|threshold| RevisionGate {
            revisions: overrides.revisions.len(),
            threshold,
        });
        let for_a_point = gate.map_or(DEFAULT_TIME_FOR_A_POINT, |_| GATE_TIME_FOR_A_POINT);
        let default_time = for_a_point * outline.points.len() as u64;
        Precision {
            metric: (outline.curves.first()).map_or(WALL.name.to_owned(), |curve| curve.y.clone()),
            margin: self.margin,
            max_time: self.max_time.map_or(default_time, micros),
            max_repeats: self.max_repeats,
            gate,
            short_time: (outline.is_ranked
                && gate.is_none()
                && self.max_time.is_none()
                && !self.is_from_command_line)
                .then_some(SHORT_TIME_FOR_A_POINT * outline.points.len() as u64),
        }
    }
}
