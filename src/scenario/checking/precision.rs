//! The keys of `[run]` that make it go on until it is precise.

use crate::catalogue::metrics::WALL;
use crate::event::{Outline, Overrides, Precision, RevisionGate};
use crate::scenario::text::{Node, Section};
use crate::units::{Micros, SECOND, micros, parse_percent};

const USUAL_REPEATS: u32 = 5;
/// With fewer trials, an interval is too wide to be of use.
const LEAST_REPEATS: u32 = 3;
const DEFAULT_TIME_FOR_A_POINT: Micros = 10 * SECOND;
/// A gate ends as soon as it is decided, so only a close call takes this long.
const GATE_TIME_FOR_A_POINT: Micros = 60 * SECOND;
/// Someone who asks only which is faster would rather have the answer than wait out a noisy machine.
const SHORT_TIME_FOR_A_POINT: Micros = SECOND;

/// "2%" is 0.02.
pub fn parse(text: &str) -> Result<f64, String> {
    (parse_percent(text).filter(|share| *share > 0.0 && *share < 1.0)).ok_or_else(|| {
        format!("`{text}` is not a precision; write a percentage above 0 and below 100, such as 2%")
    })
}

/// How many trials a point gets where `repeats` is not given.
pub(in crate::scenario) fn default_repeats(run: &Section<'_>) -> u32 {
    match run.get("max_repeats", Node::small_count) {
        _ if !run.has("precision") => USUAL_REPEATS,
        most => most.map_or(LEAST_REPEATS, |most| most.clamp(1, LEAST_REPEATS)),
    }
}

/// The `outline` has its points and curves by now.
pub(in crate::scenario) fn read(
    run: &Section<'_>,
    outline: &Outline,
    overrides: &Overrides,
) -> Option<Precision> {
    let max_time = run.get("max_time", Node::duration).map(micros);
    let is_idle = |key: &&str| run.has(key) && !run.has("precision");
    for key in ["max_time", "max_repeats"].into_iter().filter(is_idle) {
        run.complain(key, format!("`{key}` limits a run that has a precision; add precision = \"2%\", or --precision 2%"));
    }
    let gate = overrides.fail_above.map(|threshold| RevisionGate {
        revisions: overrides.revisions.len(),
        threshold,
    });
    let points = outline.points.len() as u64;
    let for_a_point = gate.map_or(DEFAULT_TIME_FOR_A_POINT, |_| GATE_TIME_FOR_A_POINT);
    let is_asked_for = gate.is_some() || max_time.is_some() || overrides.precision.is_some();
    Some(Precision {
        margin: run.parse("precision", parse)?,
        metric: (outline.curves.first()).map_or(WALL.name.to_owned(), |curve| curve.y.clone()),
        max_time: max_time.unwrap_or(for_a_point * points),
        max_repeats: run.get("max_repeats", Node::small_count),
        short_time: (outline.is_ranked && !is_asked_for).then_some(SHORT_TIME_FOR_A_POINT * points),
        gate,
    })
}
