//! When a point gets an extra, untimed trial to find its peak PSS.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use crate::catalogue::metrics::PEAK_PSS;
use crate::event::{Bounds, Outcome, RunKind, Slot};
use crate::measure::profile::access;
use crate::measure::trial::{Finished, RoleSpec, Subject};
use crate::scenario::{RoleKind, Scenario};
use crate::units::KIB;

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
    /// The lowest and the highest that any timed trial's peak can have been, in bytes.
    timed_peaks: Option<(f64, f64)>,
}

impl OfPoint {
    fn allow(&mut self, (low, high): (f64, Option<f64>)) {
        let high = high.unwrap_or(f64::INFINITY);
        let (least, most) = self.timed_peaks.unwrap_or((low, high));
        self.timed_peaks = Some((least.min(low), most.max(high)));
    }

    /// Tracing can change how far processes overlap. A peak that no timed trial can have had shows that.
    fn allows(&self, peak: f64) -> bool {
        let is_near = |low: f64, high: f64| {
            let [low, high] = [low, high].map(|bytes| bytes as u64 / KIB);
            Bounds { low, high }.is_tight()
        };
        (self.timed_peaks).is_some_and(|(least, most)| is_near(peak, least) && is_near(most, peak))
    }
}

/// `bench` promises its number of runs, and a built-in workload is there for one lesson. So these
/// get extra trials only for a curve or a claim of the peak.
fn allows_extra_trials(scenario: &Scenario, point: usize) -> bool {
    static CAN_TRACE: LazyLock<bool> = LazyLock::new(|| access::try_tracing().is_ok());
    let Scenario { kind, outline, .. } = scenario;
    let claims = outline.expectations.iter();
    let mut metrics = (claims.flat_map(|it| it.over_metric.iter().chain([&it.metric])))
        .chain(outline.curves.iter().map(|curve| &curve.y));
    let is_builtin = (scenario.recipes.get(point)).is_some_and(|it| it.timed().builtin().is_some());
    let is_wanted = *kind != RunKind::Bench && !is_builtin || metrics.any(|it| it == PEAK_PSS.name);
    kind.may_add_trials() && is_wanted && *CAN_TRACE
}

impl PeakTrials {
    /// Each role of an extra trial gets a timeout, in case the workload cannot run twice.
    pub fn equip(&self, roles: &mut [RoleSpec<'_>], slot: Slot) {
        let timed = self.0.get(&slot.point).map(|it| it.last_timed);
        for role in roles.iter_mut().filter(|_| slot.finds_peak) {
            role.timeout = Some(timed.unwrap_or_default() * MOST_SLOWDOWN + LEAST_TIMEOUT);
            if let (RoleKind::Measured, Subject::Launch(launch)) = (role.kind(), &mut role.subject)
            {
                launch.stops_at_releases = true;
            }
        }
    }

    /// Takes note of a trial, and returns whether an extra one is to follow it.
    pub fn is_due_after(
        &mut self,
        trial: &mut Finished,
        took: Duration,
        scenario: &Scenario,
    ) -> bool {
        let (slot, is_ok) = (trial.result.slot, trial.result.outcome == Outcome::Ok);
        if slot.repeat.is_none() && !slot.finds_peak {
            return false;
        }
        let point = self.0.entry(slot.point).or_default();
        let metrics = &mut trial.result.metrics;
        match metrics.of(PEAK_PSS.name).ends().filter(|_| is_ok) {
            Some(ends) if !slot.finds_peak => point.allow(ends),
            Some((peak, _)) if !point.allows(peak) => metrics.set(PEAK_PSS.name, None),
            _ => {}
        }
        let is_figure = metrics.of(PEAK_PSS.name).exact().is_some();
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
            && allows_extra_trials(scenario, slot.point)
    }
}
