//! What a server costs at rest, what each worker or client adds, and how many fit on its host.

use super::curve::{CurveResult, CurveSeries};
use super::fit::Dependence;
use super::point::PointResult;
use super::{Results, Run};
use crate::catalogue::metrics::{IDLE_PSS, LOADED_PSS, Metric, PAGE_TABLES, READY_PSS};
use crate::event::{Curve, FitChoice, Model, Value, Weights};
use crate::units::{Unit, significant};

/// With more series, the sentences would bury the rest of the answer.
const MOST_SENTENCES: usize = 3;

fn size(bytes: f64) -> String {
    Unit::Bytes.format(bytes)
}

fn median(point: &PointResult, metric: Metric) -> Option<f64> {
    Some(point.stats(metric.name)?.median)
}

/// One for each series of a server under load.
pub fn sentences(run: &Run, results: &Results) -> Vec<String> {
    let is_loaded = |point: &&PointResult| median(point, LOADED_PSS).is_some();
    let loaded = Vec::from_iter(results.points.iter().filter(is_loaded));
    if let [only] = loaded[..] {
        let figures = at_rest(only).zip(median(only, LOADED_PSS).map(size));
        let sentence =
            |(rest, load)| format!("The server uses {rest} at rest, and {load} under load.");
        return Vec::from_iter(figures.map(sentence));
    }
    let Some(line) = loaded.first().and_then(|_| line(run, results)) else {
        return Vec::new();
    };
    let series = line.series.iter().take(MOST_SENTENCES);
    series
        .filter_map(|it| of_series(run, &line, it, &loaded))
        .collect()
}

fn at_rest(point: &PointResult) -> Option<String> {
    median(point, READY_PSS)
        .or(median(point, IDLE_PSS))
        .map(size)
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
    Some(CurveResult::new(&curve, run, &results.points))
}

fn of_series(
    run: &Run,
    line: &CurveResult,
    series: &CurveSeries,
    loaded: &[&PointResult],
) -> Option<String> {
    let (fit, param) = (line.own_fit(series)?.fit.as_ref().ok()?, &line.curve.x);
    let [least, most] = fit.measured(0);
    let point_at = |x| {
        let mut place = series.key.clone();
        place.extend(line.curve.of.clone());
        place.insert(param.clone(), Value::from_number(x));
        loaded
            .iter()
            .find(|it| run.point_matches(it.host, it.point, &place))
    };
    let (first, last) = (point_at(least)?, point_at(most)?);
    let start = format!(
        "{} uses {} at rest, and {} under load at {param}={most}.",
        match &series.label[..] {
            "" => "The server".to_owned(),
            label => format!("With {label}, the server"),
        },
        at_rest(first)?,
        size(median(last, LOADED_PSS)?),
    );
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
    let tables = median(last, PAGE_TABLES).map(|all| all / most);
    let memory = run.hosts[last.host].info.as_ref()?.memory_bytes as f64;
    let full = fit.solve([0.0; 2], 0, |x| memory - x * tables.unwrap_or_default())?;
    let interval = full.describe_interval(roughly);
    Some(format!(
        "{start} One more adds {}{}, so about {}{} would fill this host's {}. That is {}× the most that was measured.",
        size(each),
        tables.map_or(String::new(), |it| format!(
            " and {} of page tables",
            size(it)
        )),
        roughly(full.x),
        interval.map_or(String::new(), |it| format!(" ({it})")),
        size(memory),
        significant(full.x / most),
    ))
}

/// Rounded down to two digits, since what does not fit whole does not fit.
fn roughly(count: f64) -> String {
    let unit = 10_f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).floor() * unit).to_string()
}
