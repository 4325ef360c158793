//! The results as tables of text, which the terminal, Markdown and HTML all lay out.

mod phases;
mod processes;

use indexmap::{IndexMap, IndexSet};

use super::beam::lists;
use super::curve::CurveResult;
use super::point::PointResult;
use super::results::Results;
use super::run::Run;
use crate::catalogue::metrics::{
    COUNTERS, CPU_PERCENT, MAX_RSS, Metric, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL,
};
use crate::event::Outcome;
use crate::stats::{CONFIDENCE, Stats};
use crate::text::{count, printable};
use crate::units::{self, NOT_MEASURED, Unit, metric_label, significant};

const RESOURCES: [Metric; 7] = [WALL, USER, SYSTEM, CPU_PERCENT, MAX_RSS, PEAK_RSS, PEAK_PSS];
const METRICS_IN_A_TABLE: usize = 5;

pub struct Table {
    pub title: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub struct Column {
    pub name: String,
    pub is_numeric: bool,
}

impl Table {
    /// A `>` before a column's name aligns it to the right. A column with nothing in it is left out.
    pub fn new(
        title: impl Into<String>,
        columns: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let used: Vec<usize> = (0..columns.len())
            .filter(|&index| rows.iter().any(|row| !row[index].is_empty()))
            .collect();
        let column = |name: &str| Column {
            name: name.strip_prefix('>').unwrap_or(name).to_owned(),
            is_numeric: name.starts_with('>'),
        };
        Self {
            title: title.into(),
            columns: used
                .iter()
                .map(|&index| column(columns[index].as_ref()))
                .collect(),
            rows: rows
                .into_iter()
                .map(|row| used.iter().map(|&index| printable(&row[index])).collect())
                .collect(),
        }
    }
}

/// The tables that have something in them, in reading order.
pub fn all(run: &Run, results: &Results) -> Vec<Table> {
    let plotted: IndexSet<&str> = results
        .curves
        .iter()
        .map(|curve| curve.curve.y.as_str())
        .collect();
    let mut tables: Vec<Table> = plotted
        .iter()
        .map(|metric| statistics(run, results, metric))
        .collect();
    let is_new = |metric: &&str| {
        let is_known = |point: &PointResult| {
            point.stats(metric).is_some() && !plotted.contains(metric)
                || point.median(run, metric).is_range()
        };
        results.points.iter().any(is_known)
    };
    // For a lone process, the two are one figure.
    let is_repeat = |metric: &&str| {
        let median = |point: &PointResult, name| point.stats(name).map(|stats| stats.median);
        *metric == PEAK_RSS.name
            && (results.points.iter())
                .all(|point| median(point, PEAK_RSS.name) == median(point, MAX_RSS.name))
    };
    let resources = RESOURCES.into_iter().map(|metric| metric.name);
    tables.push(medians(
        "resources (medians)",
        run,
        results,
        &Vec::from_iter(resources.filter(is_new).filter(|metric| !is_repeat(metric))),
    ));
    let own: IndexSet<&str> = results
        .points
        .iter()
        .flat_map(|point| point.metrics.names())
        .filter(|name| !Metric::named(name).is_of_every_trial())
        .filter(|name| !COUNTERS.contains(&Metric::named(name)))
        .collect();
    let of_phases = phases::metrics(run, results);
    let own = own.into_iter().filter(|name| !of_phases.contains(*name));
    let own: Vec<&str> = own.filter(is_new).collect();
    tables.extend(
        own.chunks(METRICS_IN_A_TABLE)
            .map(|metrics| medians("other metrics (medians)", run, results, metrics)),
    );
    tables.extend([processes::table(run), phases::table(run, results)]);
    tables.extend(results.curves.iter().flat_map(|curve| {
        [
            multiples(run, curve),
            speedups(run, curve),
            fits(run, curve),
        ]
    }));
    tables.extend(lists::brief(run));
    tables.extend([published(run), failures(run, results)]);
    tables.extend(super::compare::revisions::table(run));
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// `12.3 ms ± 400 µs`.
pub fn mean_with_margin(stats: &Stats, unit: Unit) -> String {
    let margin = (stats.cut_interval(unit).map(|text| format!(" ({text})")))
        .or_else(|| Some(format!(" ± {}", unit.format(stats.margin()?))));
    unit.format(stats.mean) + &margin.unwrap_or_default()
}

/// Of a ratio.
pub fn interval_text(interval: Option<[f64; 2]>) -> String {
    interval
        .map(|[low, high]| format!("{} to {}", significant(low), significant(high)))
        .unwrap_or_default()
}

fn statistics(run: &Run, results: &Results, metric: &str) -> Table {
    let unit = Unit::of_metric(metric);
    let row = |point: &PointResult| {
        let stats = point.stats(metric)?;
        Some(vec![
            point.label(run),
            stats.n.to_string(),
            unit.format(stats.median),
            unit.format(stats.mean),
            (stats.cut_interval(unit)).unwrap_or_else(|| unit.format_optional(stats.margin())),
            unit.format_optional(stats.sd),
            unit.format(stats.min),
            unit.format(stats.max),
        ])
    };
    Table::new(
        metric_label(metric),
        &[
            "point", ">n", ">median", ">mean", ">±95%", ">sd", ">min", ">max",
        ],
        results.points.iter().filter_map(row),
    )
}

fn medians(title: &str, run: &Run, results: &Results, metrics: &[&str]) -> Table {
    let row = |point: &PointResult| {
        let cells = metrics
            .iter()
            .map(|metric| point.median(run, metric).format(Unit::of_metric(metric)));
        let cells: Vec<String> = cells.collect();
        (cells.iter().any(|cell| cell != NOT_MEASURED))
            .then(|| [point.label(run)].into_iter().chain(cells).collect())
    };
    let columns: Vec<String> = ["point".to_owned()]
        .into_iter()
        .chain(
            metrics
                .iter()
                .map(|metric| format!(">{}", metric_label(metric))),
        )
        .collect();
    Table::new(title, &columns, results.points.iter().filter_map(row))
}

fn fits(run: &Run, curve: &CurveResult) -> Table {
    let mut rows = Vec::new();
    for found in &curve.fits {
        rows.push(vec![found.label.clone(), curve.fit_summary(found)]);
        rows.extend((found.fit.iter()).map(|fit| vec![String::new(), fit.describe_coefficients()]));
    }
    rows.extend(
        curve
            .crossings
            .iter()
            .map(|crossing| vec![String::new(), curve.describe_crossing(crossing)]),
    );
    Table::new(
        format!("fit of {}", curve.title(run)),
        &["series", "formula, and coefficients with 95% intervals"],
        rows,
    )
}

fn speedups(run: &Run, curve: &CurveResult) -> Table {
    let rows = curve.series.iter().flat_map(|series| {
        series.speedups.iter().map(|step| {
            vec![
                series.label.clone(),
                curve.show_x(step.x),
                format!("{}×", significant(step.speedup)),
                interval_text(step.ci95),
                Unit::Percent.format(step.efficiency_percent),
                (step.serial_fraction.map(|it| format!("{it:.3}"))).unwrap_or_default(),
            ]
        })
    });
    Table::new(
        format!("{} in {}", curve.speedup_name(), curve.title(run)),
        &[
            "series",
            &format!(">{}", curve.curve.x),
            ">speed-up",
            ">95% interval",
            ">efficiency",
            ">serial fraction",
        ],
        rows,
    )
}

/// Where x is a category: each as a multiple of the first, or of the lowest.
fn multiples(run: &Run, curve: &CurveResult) -> Table {
    let compared =
        (curve.series.iter()).filter(|series| series.dots.iter().any(|dot| dot.multiple.is_some()));
    let rows = compared.flat_map(|series| {
        series.dots.iter().map(|dot| {
            vec![
                series.label.clone(),
                curve.show_x(dot.x),
                curve.y_unit().format(dot.y.mean),
                (dot.multiple
                    .map(|ratio| format!("{}×", significant(ratio.value()))))
                .unwrap_or_default(),
                interval_text(dot.multiple.and_then(|ratio| ratio.interval(CONFIDENCE))),
            ]
        })
    });
    let against = match run.outline().is_ranked {
        true => ">against the lowest",
        false => ">against the first",
    };
    Table::new(
        curve.title(run),
        &["series", &curve.curve.x, ">mean", against, ">95% interval"],
        rows,
    )
}

fn published(run: &Run) -> Table {
    let rows = run.outline().published.iter().map(|figure| {
        let unit = Unit::of_metric(&figure.metric);
        let over_x = figure.points.iter().map(|(x, y)| {
            format!(
                "{} at {}={x}",
                unit.format(*y),
                figure.x.as_deref().unwrap_or_default()
            )
        });
        vec![
            figure.label.clone(),
            metric_label(&figure.metric),
            figure
                .value
                .map(|value| unit.format(value))
                .into_iter()
                .chain(over_x)
                .collect::<Vec<_>>()
                .join(", "),
        ]
    });
    Table::new("published figures", &["source", "metric", "figure"], rows)
}

fn failures(run: &Run, results: &Results) -> Table {
    let mut rows = Vec::new();
    for point in &results.points {
        let mut reasons: IndexMap<&str, (usize, String)> = IndexMap::new();
        for result in point
            .trials
            .iter()
            .filter_map(|&index| run.trials[index].result.as_ref())
            .filter(|result| result.outcome != Outcome::Ok)
        {
            reasons
                .entry(result.outcome.name())
                .or_insert((0, result.message.clone().unwrap_or_default()))
                .0 += 1;
        }
        rows.extend(reasons.into_iter().map(|(outcome, (times, message))| {
            vec![
                point.label(run),
                times.to_string(),
                outcome.to_owned(),
                message,
            ]
        }));
    }
    for index in (1..rows.len()).rev() {
        if rows[index].last() == rows[index - 1].last() {
            rows[index].pop();
            rows[index].push("the same".to_owned());
        }
    }
    Table::new("trials left out", &["point", ">n", "outcome", "why"], rows)
}

/// How the run went, and where, a line each.
pub fn facts(run: &Run, results: &Results) -> Vec<String> {
    let overhead = run.overhead();
    let share = Unit::Percent.format(100.0 * overhead.cpu as f64 / overhead.elapsed as f64);
    let observer = if overhead.elapsed >= units::SECOND {
        format!("; observer {share} of a core")
    } else {
        String::new()
    };
    let failed = match results.failed_trials {
        0 => String::new(),
        failed => format!(", of which {failed} failed"),
    };
    let mut lines = vec![format!(
        "{}: {} of {} in {}{failed}{observer}",
        run.status.name(),
        results.trials,
        count(run.planned_trials(), "trial"),
        units::clock(run.end)
    )];
    let set = run.header.overrides.set.iter();
    let set: Vec<String> = set
        .map(|(name, values)| format!("{name}={values}"))
        .collect();
    lines.extend((!set.is_empty()).then(|| format!("with {}", set.join("; "))));
    lines.extend(super::hosts::descriptions(run));
    let nodes = run.trials.iter().filter_map(|trial| trial.node());
    lines.extend(
        nodes
            .map(|node| {
                format!(
                    "Erlang/OTP {} (erts {}, {})",
                    node.otp, node.erts, node.flavor
                )
            })
            .collect::<IndexSet<String>>(),
    );
    lines
}
