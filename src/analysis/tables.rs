//! The results as tables of text, which the terminal, Markdown and HTML all lay out.

mod phases;
mod processes;

use indexmap::IndexSet;
use itertools::Itertools;

use super::beam::lists;
use super::curve::CurveResult;
use super::point::PointResult;
use super::results::Results;
use super::run::Run;
use crate::catalogue::metrics::{
    COUNTERS, CPU_PERCENT, MAX_RSS, Metric, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL,
};
use crate::event::Outcome;
use crate::stats::{Ratio, Stats};
use crate::text::{aside, count, printable};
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
        let rows = Vec::from_iter(rows);
        let is_used = |index: &usize| rows.iter().any(|row| !row[*index].is_empty());
        let used = Vec::from_iter((0..columns.len()).filter(is_used));
        let column = |name: &str| Column {
            name: name.strip_prefix('>').unwrap_or(name).to_owned(),
            is_numeric: name.starts_with('>'),
        };
        let cells = |row: Vec<String>| used.iter().map(|&it| printable(&row[it])).collect();
        Self {
            title: title.into(),
            columns: Vec::from_iter(used.iter().map(|&it| column(columns[it].as_ref()))),
            rows: rows.into_iter().map(cells).collect(),
        }
    }

    /// As [`Self::new`], from rows in which each cell comes with its column's name.
    pub fn of<'a, const N: usize>(
        title: impl Into<String>,
        rows: impl Iterator<Item = [(&'a str, String); N]>,
    ) -> Self {
        let mut rows = rows.peekable();
        let columns = Vec::from_iter(rows.peek().into_iter().flatten().map(|(name, _)| *name));
        Self::new(title, &columns, rows.map(|it| it.map(|it| it.1).into()))
    }
}

/// The tables that have something in them, in reading order.
pub fn all(run: &Run, results: &Results) -> Vec<Table> {
    let plotted: IndexSet<&str> = results.curves.iter().map(|it| &*it.curve.y).collect();
    let mut tables = Vec::from_iter(plotted.iter().map(|it| statistics(run, results, it)));
    let is_new = |metric: &&str| {
        let is_known = |point: &PointResult| {
            let median = point.median(run, metric);
            median.is_range() || !median.is_absent() && !plotted.contains(metric)
        };
        results.points.iter().any(is_known)
    };
    // For a lone process, the two are one figure.
    let is_repeat = |point: &PointResult| {
        point.median(run, PEAK_RSS.name).exact() == point.median(run, MAX_RSS.name).exact()
    };
    let mut resources = Vec::from_iter(RESOURCES.iter().map(|it| it.name).filter(is_new));
    resources.retain(|it| *it != PEAK_RSS.name || !results.points.iter().all(is_repeat));
    tables.push(medians("resources (medians)", run, results, &resources));
    let mut own = results.metric_names(run);
    let of_phases = phases::metrics(run, results);
    own.retain(|name| {
        let is_common =
            Metric::named(name).is_of_every_trial() || COUNTERS.contains(&Metric::named(name));
        !is_common && !of_phases.contains(*name) && is_new(name)
    });
    for metrics in Vec::from_iter(own).chunks(METRICS_IN_A_TABLE) {
        tables.push(medians("other metrics (medians)", run, results, metrics));
    }
    tables.extend([processes::table(run), phases::table(run, results)]);
    for curve in &results.curves {
        tables.extend([multiples, speedups, fits].map(|table| table(run, curve)));
    }
    tables.extend(lists::brief(run));
    tables.extend([published(run), failures(run, results)]);
    tables.extend(super::compare::revisions::table(run));
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// `12.3 ms ± 400 µs`.
pub fn mean_with_margin(stats: &Stats, unit: Unit) -> String {
    match (stats.cut_interval(unit), stats.margin()) {
        (None, Some(margin)) => format!("{} ± {}", unit.format(stats.mean), unit.format(margin)),
        (interval, _) => unit.format(stats.mean) + &aside(interval),
    }
}

fn statistics(run: &Run, results: &Results, metric: &str) -> Table {
    let unit = Unit::of_metric(metric);
    let row = |point: &PointResult| {
        let stats = point.stats(run, metric)?;
        let margin = || unit.format_optional(stats.margin());
        Some([
            ("point", point.label(run)),
            (">n", stats.n.to_string()),
            (">median", unit.format(stats.median)),
            (">mean", unit.format(stats.mean)),
            (">±95%", stats.cut_interval(unit).unwrap_or_else(margin)),
            (">sd", unit.format_optional(stats.sd)),
            (">min", unit.format(stats.min)),
            (">max", unit.format(stats.max)),
        ])
    };
    Table::of(metric_label(metric), results.points.iter().filter_map(row))
}

fn medians(title: &str, run: &Run, results: &Results, metrics: &[&str]) -> Table {
    let row = |point: &PointResult| {
        let cell = |metric: &&str| point.median(run, metric).format(Unit::of_metric(metric));
        let cells = Vec::from_iter(metrics.iter().map(cell));
        (cells.iter().any(|cell| cell != NOT_MEASURED))
            .then(|| [vec![point.label(run)], cells].concat())
    };
    let mut columns = vec!["point".to_owned()];
    columns.extend(metrics.iter().map(|it| format!(">{}", metric_label(it))));
    Table::new(title, &columns, results.points.iter().filter_map(row))
}

fn fits(run: &Run, curve: &CurveResult) -> Table {
    let mut rows = Vec::new();
    for found in &curve.fits {
        rows.push(vec![found.label.clone(), curve.fit_summary(found)]);
        rows.extend((found.fit.iter()).map(|fit| vec![String::new(), fit.describe_coefficients()]));
    }
    for crossing in &curve.crossings {
        rows.push(vec![String::new(), curve.describe_crossing(crossing)]);
    }
    let columns = ["series", "formula, and coefficients with 95% intervals"];
    Table::new(format!("fit of {}", curve.title(run)), &columns, rows)
}

fn speedups(run: &Run, curve: &CurveResult) -> Table {
    let x = format!(">{}", curve.curve.x);
    let steps = (curve.series.iter()).flat_map(|it| it.speedups.iter().map(move |step| (it, step)));
    let rows = steps.map(|(series, step)| {
        let interval = step.ci95.map(|ends| ends.map(significant).join(" to "));
        let serial = step.serial_fraction.map(|it| format!("{it:.3}"));
        [
            ("series", series.label.clone()),
            (&x, curve.show_x(step.x)),
            (">speed-up", format!("{}×", significant(step.speedup))),
            (">95% interval", interval.unwrap_or_default()),
            (">efficiency", Unit::Percent.format(step.efficiency_percent)),
            (">serial fraction", serial.unwrap_or_default()),
        ]
    });
    let title = format!("{} in {}", curve.speedup_name(), curve.title(run));
    Table::of(title, rows)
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
                dot.multiple.map(Ratio::times).unwrap_or_default(),
                (dot.multiple.and_then(Ratio::interval_text)).unwrap_or_default(),
            ]
        })
    });
    let against = match run.outline().is_ranked {
        true => ">against the lowest",
        false => ">against the first",
    };
    let columns = ["series", &curve.curve.x, ">mean", against, ">95% interval"];
    Table::new(curve.title(run), &columns, rows)
}

fn published(run: &Run) -> Table {
    let rows = run.outline().published.iter().map(|figure| {
        let unit = Unit::of_metric(&figure.metric);
        let param = figure.x.as_deref().unwrap_or_default();
        let over_x =
            (figure.points.iter()).map(|(x, y)| format!("{} at {param}={x}", unit.format(*y)));
        let value = figure.value.iter().map(|it| unit.format(*it));
        let figures = value.chain(over_x).join(", ");
        vec![figure.label.clone(), metric_label(&figure.metric), figures]
    });
    Table::new("published figures", &["source", "metric", "figure"], rows)
}

fn failures(run: &Run, results: &Results) -> Table {
    let (mut rows, mut last_message) = (Vec::new(), &None);
    for point in &results.points {
        let results = point.trials(run).flat_map(|trial| &trial.result);
        let left_out = results.filter(|it| it.outcome != Outcome::Ok);
        for first in left_out.unique_by(|it| it.outcome.name()) {
            let times = point.outcomes(run).filter(|it| *it == first.outcome);
            let why = match std::mem::replace(&mut last_message, &first.message) {
                earlier @ Some(_) if *earlier == first.message => "the same".to_owned(),
                _ => first.message.clone().unwrap_or_default(),
            };
            let (times, outcome) = (times.count().to_string(), first.outcome.name().to_owned());
            rows.push(vec![point.label(run), times, outcome, why]);
        }
    }
    Table::new("trials left out", &["point", ">n", "outcome", "why"], rows)
}

/// How the run went, and where, a line each.
pub fn facts(run: &Run, results: &Results) -> Vec<String> {
    let overhead = run.overhead();
    let share = Unit::Percent.format(100.0 * overhead.cpu as f64 / overhead.elapsed as f64);
    let observer = match overhead.elapsed {
        ..units::SECOND => String::new(),
        _ => format!("; observer {share} of a core"),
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
    let set = set.map(|(name, it)| format!("{name}={it}")).join("; ");
    lines.extend((!set.is_empty()).then(|| format!("with {set}")));
    lines.extend(super::hosts::descriptions(run));
    let nodes = run.trials.iter().filter_map(|trial| trial.node());
    let releases =
        nodes.map(|it| format!("Erlang/OTP {} (erts {}, {})", it.otp, it.erts, it.flavor));
    lines.extend(releases.unique());
    lines
}
