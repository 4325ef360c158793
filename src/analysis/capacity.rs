//! What a server costs at rest, what each worker or client adds, and how many fit on its host.

use super::curve::{CurveResult, CurveSeries, Dot};
use super::fit::Dependence;
use super::point::PointResult;
use super::{Results, Run};
use crate::catalogue::metrics::{IDLE_PSS, LOADED_PSS, Metric, PAGE_TABLES, READY_PSS};
use crate::event::{Curve, FitChoice, Model, Weights};
use crate::text::aside;
use crate::units::{Unit, significant};

/// With more series, the sentences would bury the rest of the answer.
const MOST_SENTENCES: usize = 3;

fn size(bytes: f64) -> String {
    Unit::Bytes.format(bytes)
}

fn median(run: &Run, point: &PointResult, metric: Metric) -> Option<f64> {
    point.median(run, metric.name).exact()
}

/// A sentence for each series of a server under load.
pub fn sentences(run: &Run, results: &Results) -> Vec<String> {
    let is_loaded = |point: &&PointResult| point.has(run, LOADED_PSS.name);
    let loaded = Vec::from_iter(results.points.iter().filter(is_loaded));
    if let [only] = loaded[..] {
        return Vec::from_iter(uses(run, only, only).map(|it| format!("The server {it}.")));
    }
    let Some(line) = loaded.first().and_then(|_| line(run, results)) else {
        return Vec::new();
    };
    let series = line.series.iter().take(MOST_SENTENCES);
    Vec::from_iter(series.filter_map(|it| of_series(run, results, &line, it)))
}

fn uses(run: &Run, resting: &PointResult, loaded: &PointResult) -> Option<String> {
    let rest = median(run, resting, READY_PSS).or(median(run, resting, IDLE_PSS))?;
    let [rest, load] = [rest, median(run, loaded, LOADED_PSS)?].map(size);
    Some(format!("uses {rest} at rest, and {load} under load"))
}

/// The loaded memory over the count that the scenario sweeps. It is a line whatever fits best, since
/// a curve that flattens would promise too much far beyond the data.
fn line(run: &Run, results: &Results) -> Option<CurveResult> {
    let over_counts = (results.curves.iter()).filter(|it| {
        it.categories.is_none() && it.x_unit() == Unit::Plain && !it.planned().is_empty()
    });
    let swept = over_counts.min_by_key(|it| it.curve.y != LOADED_PSS.name)?;
    let curve = Curve {
        y: LOADED_PSS.name.to_owned(),
        second_x: None,
        fit: FitChoice::Model(Model::Linear),
        weights: Weights::Equal,
        speedup: false,
        ..swept.curve.clone()
    };
    let mut line = CurveResult::empty(&curve, run);
    line.update(run, &results.points);
    Some(line)
}

fn of_series(
    run: &Run,
    results: &Results,
    line: &CurveResult,
    series: &CurveSeries,
) -> Option<String> {
    let (fit, param) = (line.own_fit(series)?.fit.as_ref().ok()?, &line.curve.x);
    let point = |dot: &Dot| results.points.iter().find(|it| it.place() == dot.place);
    let (first, last) = (point(series.dots.first()?)?, point(series.dots.last()?)?);
    let (most, uses) = (series.dots.last()?.x, uses(run, first, last)?);
    let start = match &series.label[..] {
        "" => format!("The server {uses} at {param}={most}."),
        label => format!("With {label}, the server {uses} at {param}={most}."),
    };
    let each = fit.value([most + 1.0, 0.0]) - fit.value([most, 0.0]);
    match fit.side_at([most, 0.0]).dependence {
        Dependence::Flat { .. } => {
            return Some(format!("{start} That does not grow with {param}."));
        }
        Dependence::Unclear => return Some(start),
        _ if each <= 0.0 => return Some(start),
        _ => {}
    }
    // Page tables are in no PSS, but they fill the host all the same.
    let tables = median(run, last, PAGE_TABLES).map(|all| all / most);
    let host = run.hosts[last.host].info.as_ref()?;
    let (owner, memory) = match host.cgroup_memory_bytes {
        Some(limit) => ("its cgroup", limit as f64),
        None => ("this host", host.memory_bytes as f64),
    };
    let full = fit.solve([0.0; 2], 0, |x| memory - x * tables.unwrap_or_default())?;
    let tables = tables.map(|it| format!(" and {} of page tables", size(it)));
    Some(format!(
        "{start} One more adds {}{}, so about {}{} would fill {owner}'s {}. That is {}× the most that was measured.",
        size(each),
        tables.unwrap_or_default(),
        roughly(full.x),
        aside(full.describe_interval(roughly)),
        size(memory),
        significant(full.x / most),
    ))
}

/// A count rounded down to two digits, since what does not fit whole does not fit.
fn roughly(count: f64) -> String {
    let unit = 10_f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).floor() * unit).to_string()
}
