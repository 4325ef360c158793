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
    IndexSet::from_iter(phases.flat_map(|it| PhaseMetrics::of(it).all().map(str::to_owned)))
}

pub fn table(run: &Run, results: &Results) -> Table {
    let row = |point: &PointResult, phase: &str| {
        let metrics = PhaseMetrics::of(phase);
        let [time, cpu, pss, end_pss] =
            (metrics.all()).map(|it| point.median(run, it).format(Unit::of_metric(it)));
        // Phases differ in length, so only their rates can be compared.
        let percents = point.ok_trials(run).filter_map(|trial| {
            Some(100.0 * trial.metric(&metrics.cpu)? / trial.metric(&metrics.time)?)
        });
        let percent = median(&Vec::from_iter(percents.filter(|it| it.is_finite())));
        let label = (results.points.len() > 1).then(|| point.label(run));
        [
            ("point", label.unwrap_or_default()),
            ("phase", phase.to_owned()),
            (">time", time),
            (">CPU", cpu),
            (">of a core", Unit::Percent.format_optional(percent)),
            (">PSS at the start", pss),
            (">at the end", end_pss),
        ]
    };
    let rows = (results.points.iter())
        .flat_map(|point| (names(run, point).into_iter()).map(move |phase| row(point, phase)));
    match results.points.iter().any(|point| point.trials.len() > 1) {
        true => Table::of("phases (medians)", rows),
        false => Table::of("phases", rows),
    }
}
