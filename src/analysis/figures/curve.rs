//! The figure of a curve, with its fits, earlier runs and published figures.

use std::sync::Arc;

use crate::analysis::Run;
use crate::analysis::curve::{CurveFit, CurveResult, CurveSeries, NO_FIT};
use crate::analysis::fit::Dependence;
use crate::event::{Header, Published};
use crate::plot::{Axis, Figure, Ink, Mark, Scale, Scaling, Trace, distinct};
use crate::text::spaced;
use crate::units::metric_label;

const LINE_STEPS: u32 = 96;

/// Another run's curves, to be drawn faintly beside this one's.
#[derive(Clone)]
pub struct Backdrop {
    pub label: String,
    /// What it is called if nothing differed, such as "run 1".
    pub name: String,
    pub header: Arc<Header>,
    pub curves: Vec<CurveResult>,
    /// The first colour of its series in a report of several runs, where none is faint.
    pub first_ink: Option<usize>,
}

/// The first traces are the curve's series, in order; earlier runs and published figures follow.
pub fn curve(
    run: &Run,
    result: &CurveResult,
    backdrops: &[Backdrop],
    scaling: [Scaling; 2],
) -> Figure {
    let mut categories = result.categories.clone();
    let mut notes = fit_notes("", result);
    let mut drawn =
        Vec::from_iter((result.series.iter()).map(|it| (result, it, measured(result, it))));
    for backdrop in backdrops {
        for other in backdrop.curves.iter().filter(|it| it.is_like(result)) {
            if backdrop.first_ink.is_some() {
                notes.extend(fit_notes(&backdrop.label, other));
            }
            let mut trace = |series| of_backdrop(backdrop, other, series, categories.as_mut());
            drawn.extend(other.series.iter().map(|it| (other, it, trace(it))));
        }
    }
    let marks = drawn.iter().flat_map(|(_, _, trace)| &trace.marks);
    let xs = distinct(marks.map(|mark| mark.x));
    // The axis holds still while the run goes on. A metric can take any value, so it has no stops.
    let stops = match result.planned() {
        [] if xs.len() > 1 => Vec::new(),
        planned => distinct(xs.iter().chain(planned).copied()),
    };
    let is_shown = |it: &&Published| {
        it.metric == result.curve.y && it.x.as_ref().is_none_or(|x| *x == result.curve.x)
    };
    let ends = xs.first().zip(xs.last());
    let figures = run.outline().published.iter().filter(is_shown);
    let published = figures.filter_map(|it| Some(published(it, result, &mut categories, ends?)));
    let published = Vec::from_iter(published);

    let traces = Vec::from_iter(drawn.iter().map(|(_, _, trace)| trace).chain(&published));
    let [x, y] = scales(&traces, &stops, categories.is_some(), scaling);
    let with_fit = |(result, series, mut trace): (_, _, Trace)| {
        let line = fitted_line(result, series, &x).filter(|_| trace.ink != Ink::Faint);
        trace.line = line.unwrap_or(trace.line);
        trace
    };
    Figure {
        title: result.title(run),
        traces: drawn.into_iter().map(with_fit).chain(published).collect(),
        x: Axis {
            stops,
            ..Axis::new(&result.curve.x, result.x_unit(), x)
        },
        y: Axis::new(metric_label(&result.curve.y), result.y_unit(), y),
        categories,
        bands: Vec::new(),
        notes,
    }
}

fn scales(traces: &[&Trace], stops: &[f64], are_bars: bool, [x, y]: [Scaling; 2]) -> [Scale; 2] {
    let marks = || traces.iter().flat_map(|trace| &trace.marks);
    let xs = || marks().map(|mark| mark.x).chain(stops.iter().copied());
    let lines = traces.iter().flat_map(|trace| &trace.line);
    let ys = marks().map(|mark| mark.y).chain(lines.map(|(_, y)| *y));
    let is_positive = xs().all(|x| x > 0.0);
    // If x reaches zero its axis must be linear, and a log y axis would then bend a straight line.
    let y = match y {
        Scaling::Auto if !is_positive && !are_bars => Scale::around(ys, Scaling::Linear, true),
        _ => Scale::around(ys, y, true),
    };
    // A power law is a straight line only if both axes are logarithmic.
    match x {
        Scaling::Auto if y.is_log && is_positive => [Scale::around(xs(), Scaling::Log, false), y],
        _ => [Scale::around(xs(), x, false), y],
    }
}

/// `None` where the series has no fit, or its fit describes noise.
fn fitted_line(
    result: &CurveResult,
    series: &CurveSeries,
    scale: &Scale,
) -> Option<Vec<(f64, f64)>> {
    let own = result.own_fit(series).and_then(|it| it.fit.as_ref().ok());
    let is_noise = own.is_some_and(|it| it.dependence != Dependence::Modelled && it.knee.is_none());
    let ([first, .., last], false) = (&series.dots[..], is_noise) else {
        return None;
    };
    let from = scale.position(first.x).unwrap_or(0.0);
    let stride = (scale.position(last.x).unwrap_or(1.0) - from) / f64::from(LINE_STEPS);
    let xs = (0..=LINE_STEPS).map(|step| scale.value_at(from + stride * f64::from(step)));
    xs.map(|x| Some((x, result.fitted(series, x)?))).collect()
}

/// Where several fits are missing, one note says so in place of each one's summary.
fn missing_fits(result: &CurveResult) -> Option<String> {
    let mut reasons = result.fits.iter().filter_map(|it| it.fit.as_ref().err());
    let reason = reasons.next()?;
    match (1 + reasons.count(), result.fits.len()) {
        (1, _) => None,
        (missing, of) if missing == of => Some(format!("{NO_FIT}: {reason}")),
        (missing, of) => Some(format!("{NO_FIT} for {missing} of {of} series: {reason}")),
    }
}

fn summary(result: &CurveResult, found: &CurveFit) -> Option<String> {
    let mut missing = result.fits.iter().filter(|it| it.fit.is_err());
    (found.fit.is_ok() || missing.nth(1).is_none()).then(|| result.fit_summary(found))
}

/// What is said of fits outside the legend, since it belongs to no one trace.
fn fit_notes(run: &str, result: &CurveResult) -> Vec<String> {
    let note = |label: &str, text| match &*spaced([run, label]) {
        "" => text,
        label => format!("{label}: {text}"),
    };
    let laws = result.fits.iter().filter(|_| result.has_laws());
    laws.filter_map(|law| Some(note(&law.label, summary(result, law)?)))
        .chain(missing_fits(result).map(|text| note("", text)))
        .collect()
}

pub(super) fn measured(result: &CurveResult, series: &CurveSeries) -> Trace {
    let marks = series.dots.iter().map(|dot| Mark {
        multiple: dot.multiple,
        ..Mark::new(dot.x, dot.y.mean, dot.y.ci95)
    });
    let mut trace = Trace::joined(&series.label, Ink::Series(series.rank), marks.collect());
    trace.note = (result.own_fit(series).and_then(|it| summary(result, it))).unwrap_or_default();
    trace.line.retain(|_| result.categories.is_none());
    trace
}

fn of_backdrop(
    backdrop: &Backdrop,
    earlier: &CurveResult,
    series: &CurveSeries,
    categories: Option<&mut Vec<String>>,
) -> Trace {
    let mut trace = measured(earlier, series);
    trace.label = spaced([&backdrop.label, &series.label]);
    trace.ink = (backdrop.first_ink).map_or(Ink::Faint, |first| Ink::Series(first + series.rank));
    if let Some(names) = categories {
        for mark in &mut trace.marks {
            mark.x = category(names, earlier.show_x(mark.x));
        }
    }
    trace
}

fn category(names: &mut Vec<String>, name: String) -> f64 {
    let index = (names.iter().position(|known| *known == name)).unwrap_or(names.len());
    names.extend((index == names.len()).then_some(name));
    index as f64
}

fn published(
    figure: &Published,
    result: &CurveResult,
    categories: &mut Option<Vec<String>>,
    (&first, &last): (&f64, &f64),
) -> Trace {
    let (marks, line) = match (figure.value, categories) {
        (Some(y), Some(names)) => (vec![(category(names, "published:".to_owned()), y)], vec![]),
        (Some(y), None) => (vec![], vec![(first, y), (last, y)]),
        (None, _) => (figure.points.clone(), figure.points.clone()),
    };
    Trace {
        note: (figure.value.map(|y| result.y_unit().format(y))).unwrap_or_default(),
        marks: Vec::from_iter(marks.into_iter().map(|(x, y)| Mark::new(x, y, None))),
        ..Trace::line(&figure.label, Ink::Faint, line)
    }
}

/// While trials are still to come, nothing is said of a fit that cannot yet be trusted.
pub fn hush_unsure_fits(figure: &mut Figure, result: &CurveResult) {
    let is_sure = |found: &CurveFit| {
        (found.fit.as_ref())
            .is_ok_and(|it| it.dependence == Dependence::Modelled && it.poor.is_none())
    };
    for (trace, series) in figure.traces.iter_mut().zip(&result.series) {
        if !result.own_fit(series).is_some_and(is_sure) {
            trace.note.clear();
        }
    }
    if !result.fits.iter().all(is_sure) {
        figure.notes.clear();
    }
}
