//! When a point gets an extra, untimed trial to find its peak PSS.

use std::collections::HashMap;
use std::time::Duration;

use crate::catalogue::metrics::PEAK_PSS;
use crate::event::{Outcome, RunKind};
use crate::measure::trial::Finished;
use crate::scenario::Scenario;

/// Enough for a median and an interval.
const WANTED_FIGURES: u32 = 3;
/// A point gets no more extra trials once so many have left a range, one has failed, or they
/// have taken so long.
const MOST_MISSES: u32 = 3;
const MOST_TIME: Duration = Duration::from_secs(120);
const MOST_SLOWDOWN: u32 = 10;
const LEAST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct PeakTrials(HashMap<usize, OfPoint>);

#[derive(Default)]
struct OfPoint {
    figures: u32,
    misses: u32,
    time: Duration,
    last_timed: Duration,
}

/// `bench` promises its number of runs, so it gets extra ones only if it compares the peak.
fn allows_extra_trials(Scenario { kind, outline, .. }: &Scenario) -> bool {
    let is_about_peak = outline.curves.iter().any(|curve| curve.y == PEAK_PSS.name);
    kind.may_add_trials() && (*kind != RunKind::Bench || is_about_peak)
}

impl PeakTrials {
    /// Every extra trial has one, so that a workload which cannot run twice does not hang the run.
    pub fn timeout(&self, point: usize) -> Duration {
        let timed = self.0.get(&point).map(|it| it.last_timed);
        timed.unwrap_or_default() * MOST_SLOWDOWN + LEAST_TIMEOUT
    }

    /// Takes note of a trial, and returns whether an extra one is to follow it.
    pub fn is_due_after(&mut self, trial: &Finished, took: Duration, scenario: &Scenario) -> bool {
        let (slot, is_ok) = (trial.result.slot, trial.result.outcome == Outcome::Ok);
        if slot.repeat.is_none() && !slot.finds_peak {
            return false;
        }
        let point = self.0.entry(slot.point).or_default();
        let is_figure = trial.result.metrics.of(PEAK_PSS.name).exact().is_some();
        point.figures += u32::from(is_ok && is_figure);
        if slot.finds_peak {
            point.misses += if is_ok {
                u32::from(!is_figure)
            } else {
                MOST_MISSES
            };
            point.time += took;
        } else {
            point.last_timed = took;
        }
        is_ok
            && trial.missed_peak
            && point.figures < WANTED_FIGURES
            && point.misses < MOST_MISSES
            && point.time < MOST_TIME
            && scenario.settings.peak_trials
            && allows_extra_trials(scenario)
    }
}
