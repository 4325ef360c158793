//! The answer in words.

use itertools::Itertools;

use crate::analysis::curve::CurveResult;
use crate::analysis::expect::Verdict;
use crate::analysis::point::PointResult;
use crate::analysis::run::Status;
use crate::analysis::tables::mean_with_margin;
use crate::analysis::{Results, Run, beam, capacity, profile, trends};
use crate::catalogue::metrics::{CPU_PERCENT, MAX_RSS, PEAK_PSS, WALL};
use crate::event::{HOST, WORKLOAD};
use crate::text::spaced;
use crate::units::{Unit, metric_label};

/// Each analysis that has something to say adds its sentences here. When none has, the main figures
/// are stated.
pub fn sentences(run: &Run, results: &Results) -> Vec<String> {
    let mut sentences = Vec::from_iter(lesson(run, results));
    sentences.extend(results.leads.iter().map(|lead| lead.sentence.clone()));
    if let [only] = &profile::all(run)[..] {
        sentences.extend(profile::conclusion::sentence(only));
        sentences.extend(only.parallelism(run).map(|it| it.sentence()));
    }
    sentences.extend(trends::all(run, results).into_iter().map(|(.., it)| it));
    sentences.extend(beam::lists::sentences(run));
    if sentences.is_empty() {
        sentences.extend(main_figures(run, results));
    }
    sentences.extend(capacity::sentences(run, results));
    sentences
}

/// What the scenario says of the claims that hold.
fn lesson(run: &Run, results: &Results) -> Option<String> {
    let claims = run.outline().expectations.iter().zip(&results.judgements);
    let held = claims.filter(|(_, judgement)| judgement.verdict == Verdict::Holds);
    let answers = held.filter_map(|(claim, judgement)| {
        Some(claim.answer.as_ref()?.replace("{value}", &judgement.figure))
    });
    answers.reduce(|all, next| format!("{all} {next}"))
}

fn main_figures(run: &Run, results: &Results) -> Option<String> {
    let is_measured = |point: &&PointResult| point.ok_trials(run).next().is_some();
    let mut measured = results.points.iter().filter(is_measured);
    let sentence = match (measured.next(), measured.next()) {
        (None, _) if results.failed_trials > 0 => "no trial succeeded".to_owned(),
        (None, _) if run.status == Status::Interrupted => {
            "the run was stopped before any trial had finished".to_owned()
        }
        (None, _) => return None,
        (Some(only), None) => figures_of(only, run, results),
        _ => extremes(results.curves.first()?)?,
    };
    let mut letters = sentence.chars();
    let initial = letters.next()?.to_uppercase();
    Some(format!("{initial}{}.", letters.as_str()))
}

/// "wall time 1.20 s ± 10.0 ms, CPU 98.0%, peak PSS 34.0 MiB"
fn figures_of(point: &PointResult, run: &Run, results: &Results) -> String {
    let memory = (point.median(run, PEAK_PSS.name).ends()).map_or(MAX_RSS, |_| PEAK_PSS);
    let usual = [WALL.name, CPU_PERCENT.name, memory.name];
    let plotted = results.curves.first().map(|curve| curve.curve.y.as_str());
    let metrics = plotted.filter(|it| !usual.contains(it)).into_iter();
    let mut figures = metrics.chain(usual).filter_map(|metric| {
        let (median, unit) = (point.median(run, metric), Unit::of_metric(metric));
        let mean = point
            .stats(run, metric)
            .map(|it| mean_with_margin(&it, unit));
        let figure = mean.or_else(|| median.is_range().then(|| median.format(unit)))?;
        Some(format!("{} {figure}", metric_label(metric)))
    });
    let figures = figures.join(", ");
    match run.outline().points.len() * run.pools() {
        1 => figures,
        _ => format!("at {}: {figures}", point.label(run)),
    }
}

/// "wall time ranges from 1.00 ms ± 20.0 µs at n=10 to 98.0 ms ± 1.00 ms at n=1000"
fn extremes(curve: &CurveResult) -> Option<String> {
    let series = curve.series.iter();
    let dots = series.flat_map(|series| series.dots.iter().map(move |dot| (series, dot)));
    let ends: [_; 2] = dots
        .minmax_by_key(|(_, dot)| dot.y.mean)
        .into_option()?
        .into();
    let [low, high] = ends.map(|(series, dot)| {
        let place = match curve.curve.x.as_str() {
            WORKLOAD | HOST => format!("for {}", curve.show_x(dot.x)),
            param => format!("at {param}={}", curve.show_x(dot.x)),
        };
        let figure = mean_with_margin(&dot.y, curve.y_unit());
        spaced([&format!("{figure} {place}"), &series.label])
    });
    let metric = metric_label(&curve.curve.y);
    Some(format!("{metric} ranges from {low} to {high}"))
}
