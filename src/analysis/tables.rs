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
use crate::stats::{CONFIDENCE, Ratio, Stats};
use crate::text::{count, join, printable};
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
}

/// The tables that have something in them, in reading order.
pub fn all(run: &Run, results: &Results) -> Vec<Table> {
    let plotted: IndexSet<&str> = results.curves.iter().map(|it| &*it.curve.y).collect();
    let mut tables = Vec::from_iter(plotted.iter().map(|it| statistics(run, results, it)));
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
    let resources = Vec::from_iter(resources.filter(is_new).filter(|it| !is_repeat(it)));
    tables.push(medians("resources (medians)", run, results, &resources));
    let mut own: IndexSet<&str> =
        (results.points.iter().flat_map(|it| it.metrics.names())).collect();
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
    let margin = (stats.cut_interval(unit).map(|text| format!(" ({text})")))
        .or_else(|| Some(format!(" ± {}", unit.format(stats.margin()?))));
    unit.format(stats.mean) + &margin.unwrap_or_default()
}

/// A ratio's interval, as in "1.10 to 1.25".
pub fn interval_text(interval: Option<[f64; 2]>) -> String {
    interval.map_or_else(String::new, |ends| ends.map(significant).join(" to "))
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
                dot.multiple.map(Ratio::times).unwrap_or_default(),
                interval_text(dot.multiple.and_then(|ratio| ratio.interval(CONFIDENCE))),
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
        let figures = join(
            figure.value.iter().map(|it| unit.format(*it)).chain(over_x),
            ", ",
        );
        vec![figure.label.clone(), metric_label(&figure.metric), figures]
    });
    Table::new("published figures", &["source", "metric", "figure"], rows)
}

fn failures(run: &Run, results: &Results) -> Table {
    let mut rows = Vec::new();
    for point in &results.points {
        let mut reasons: IndexMap<&str, (usize, &Option<String>)> = IndexMap::new();
        let results = point.trials.iter().flat_map(|&it| &run.trials[it].result);
        for result in results.filter(|result| result.outcome != Outcome::Ok) {
            let reason = reasons.entry(result.outcome.name());
            reason.or_insert((0, &result.message)).0 += 1;
        }
        for (outcome, (times, message)) in reasons {
            let (times, why) = (times.to_string(), message.clone().unwrap_or_default());
            rows.push(vec![point.label(run), times, outcome.to_owned(), why]);
        }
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
    let set = join(set.map(|(name, values)| format!("{name}={values}")), "; ");
    lines.extend((!set.is_empty()).then(|| format!("with {set}")));
    lines.extend(super::hosts::descriptions(run));
    let nodes = run.trials.iter().filter_map(|trial| trial.node());
    let releases =
        nodes.map(|it| format!("Erlang/OTP {} (erts {}, {})", it.otp, it.erts, it.flavor));
    lines.extend(releases.collect::<IndexSet<String>>());
    lines
}
