//! A run on one host at one moment: what every panel draws from.

use super::shown::Shown;
use crate::analysis::figures::Backdrop;
use crate::analysis::run::{Status, Trial};
use crate::analysis::{Results, Run};
use crate::units::{Micros, SECOND};

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub run: &'a Run,
    /// The results as they stood at `time`.
    pub results: &'a Results,
    pub backdrops: &'a [Backdrop],
    pub host: usize,
    pub time: Micros,
    /// The processes on screen, which may lag a little behind `time` so that they can be read.
    pub shown: Option<Shown<'a>>,
    pub can_rerun: bool,
}

impl<'a> Moment<'a> {
    pub fn trial(&self) -> Option<&'a Trial> {
        self.run.trial_at(self.host, self.time)
    }

    /// The trials that have begun, latest first.
    pub fn recent_trials(&self) -> impl DoubleEndedIterator<Item = &'a Trial> + Clone + use<'a> {
        let (run, started) = (self.run, self.run.trials_until(self.host, self.time));
        started.iter().rev().map(|&index| &run.trials[index])
    }

    /// What to call a trial that stays on screen after a later one has begun.
    pub fn earlier_trial(&self, trial: &Trial) -> Option<String> {
        let label = || self.run.label(self.host, trial.slot.point);
        (self.trial()?.start != trial.start).then(|| match self.run.outline().points.len() {
            1 => "the last whole trial".to_owned(),
            _ => format!("a whole trial of {}", label()),
        })
    }

    /// Whether this is the end of a run that is over.
    pub fn is_final(&self) -> bool {
        self.time >= self.run.end && self.run.status != Status::Running
    }

    /// The stretch that a chart across trials shows: the recent past, or at the end all of the run.
    pub fn recent_span(&self, columns: usize) -> [Micros; 2] {
        if self.is_final() {
            return [0, self.time.max(SECOND / 10)];
        }
        let longest = (columns as u64 * SECOND / 2).max(10 * SECOND);
        let step = growth_step(self.time.min(longest));
        let end = self.time.next_multiple_of(step).max(SECOND);
        [end.saturating_sub(longest), end]
    }

    /// Whether the run watches an Erlang node whose OS process cannot be seen from here.
    pub fn is_node_elsewhere(&self) -> bool {
        let is_unseen =
            |trial: &Trial| trial.processes.is_empty() && trial.measured().beam.len() > 1;
        self.run.header.node.is_some() && self.trial().is_some_and(is_unseen)
    }

    pub fn why_empty(&self) -> String {
        match (&self.run.hosts[self.host].busy, self.trial()) {
            (Some(what), _) if self.time >= self.run.end => format!("{what}…"),
            _ if self.is_node_elsewhere() => {
                "The node's process is not visible from here; the BEAM screen looks inside it."
                    .to_owned()
            }
            (_, Some(trial)) if trial.forgotten > 0 && trial.processes.is_empty() => {
                "To save memory these processes are no longer shown; a recording keeps them."
                    .to_owned()
            }
            (_, Some(trial)) if trial.is_over_at(self.time) => {
                "No sample: the trials are too short for one, or sampling is off.".to_owned()
            }
            (_, None) if self.time >= self.run.end && !self.run.failures.is_empty() => {
                self.run.failures[0].to_string()
            }
            (_, None) if let Some(task) = &self.run.hosts[self.host].task => {
                let number = self.host;
                format!("Task {number} is {task}. The Log screen lists every task.")
            }
            _ => "Waiting for the first sample.".to_owned(),
        }
    }
}

/// The trial up to `now`, and a little more while it runs.
pub fn trial_span(trial: &Trial, now: Micros) -> [Micros; 2] {
    let (start, age) = (trial.start, now.saturating_sub(trial.start));
    let end = trial.end.filter(|end| *end <= now);
    let end = end.unwrap_or(start + age.next_multiple_of(growth_step(age)));
    [start, end.max(start + 1000)]
}

/// A growing chart moves on in steps of an eighth to a quarter of its length. That keeps its width
/// in use, and a slow link is not sent the whole chart in every frame.
fn growth_step(length: Micros) -> Micros {
    (length.div_ceil(SECOND / 8).next_power_of_two() * (SECOND / 64)).max(SECOND / 4)
}
