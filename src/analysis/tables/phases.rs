//! The table of marked phases.

use indexmap::IndexSet;

use super::Table;
use crate::analysis::point::PointResult;
use crate::analysis::{Results, Run};
use crate::catalogue::metrics::PhaseMetrics;
use crate::stats::median;
use crate::units::Unit;

fn names<'a>(run: &'a Run, point: &PointResult) -> IndexSet<&'a String> {
    let results = point.ok_trials(run).flat_map(|trial| &trial.result);
    results.flat_map(|result| &result.phases).collect()
}

/// The metrics that the table shows, which no other table need repeat.
pub fn metrics(run: &Run, results: &Results) -> IndexSet<String> {
    let phases = results.points.iter().flat_map(|point| names(run, point));
    phases
        .flat_map(|phase| PhaseMetrics::of(phase).all().map(str::to_owned))
        .collect()
}

pub fn table(run: &Run, results: &Results) -> Table {
    let row = |point: &PointResult, phase: &str| {
        let metrics = PhaseMetrics::of(phase);
        let [time, cpu, pss, end_pss] = metrics
            .all()
            .map(|metric| point.median(run, metric).format(Unit::of_metric(metric)));
        // Phases differ in length, so only their rates can be compared.
        let percents = point.ok_trials(run).filter_map(|trial| {
            Some(100.0 * trial.metric(&metrics.cpu)? / trial.metric(&metrics.time)?)
        });
        let percent = median(&Vec::from_iter(percents.filter(|it| it.is_finite())));
        let percent = Unit::Percent.format_optional(percent);
        let label = (results.points.len() > 1).then(|| point.label(run));
        let (label, phase) = (label.unwrap_or_default(), phase.to_owned());
        vec![label, phase, time, cpu, percent, pss, end_pss]
    };
    let rows = (results.points.iter())
        .flat_map(|point| (names(run, point).into_iter()).map(move |phase| row(point, phase)));
    let has_repeats = results.points.iter().any(|point| point.trials.len() > 1);
    Table::new(
        if has_repeats {
            "phases (medians)"
        } else {
            "phases"
        },
        &[
            "point",
            "phase",
            ">time",
            ">CPU",
            ">of a core",
            ">PSS at the start",
            ">at the end",
        ],
        rows,
    )
}
