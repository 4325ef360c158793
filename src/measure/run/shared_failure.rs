//! Notices an error that every trial would share, so that a sweep can stop early.

use std::collections::HashSet;

use crate::event::{Outcome, Outline};
use crate::measure::trial::Finished;

/// Fewer failures in a row may be chance.
const LEAST_TRIALS: usize = 3;
/// A program that does not start at this many points will not start at the others either.
const ENOUGH_POINTS: usize = 5;

#[derive(Default)]
pub struct SharedFailure {
    /// Some trial has succeeded, or has failed in another way.
    is_ruled_out: bool,
    /// The first trial's message.
    message: Option<Option<String>>,
    trials: usize,
    points: HashSet<usize>,
    workloads: HashSet<String>,
}

impl SharedFailure {
    /// A resumed run has already been stopped once, or has had other results.
    pub fn new(is_resumed: bool) -> Self {
        Self {
            is_ruled_out: is_resumed,
            ..Self::default()
        }
    }

    /// Whether this trial makes it sure. A program that runs and fails may yet work at another
    /// point or another time, so it has to fail in two whole rounds.
    pub fn is_shown_by(&mut self, finished: &Finished, outline: &Outline) -> bool {
        let result = &finished.result;
        let first = self.message.get_or_insert_with(|| result.message.clone());
        self.is_ruled_out |= result.outcome != Outcome::Failed || *first != result.message;
        if self.is_ruled_out {
            return false;
        }
        self.trials += usize::from(result.slot.repeat.is_some());
        self.points.insert(result.slot.point);
        (self.workloads).insert(outline.points[result.slot.point].workload.clone());
        let is_sure = match finished.did_not_start {
            true => self.points.len() >= ENOUGH_POINTS.min(outline.points.len()),
            false => self.trials >= 2 * outline.points.len(),
        };
        self.trials >= LEAST_TRIALS
            && is_sure
            && (outline.points.iter()).all(|point| self.workloads.contains(&point.workload))
    }
}
