//! Results and timelines as figures, which the terminal and SVG both draw.

use std::sync::Arc;

use super::curve::{CurveFit, CurveResult, CurveSeries, NO_FIT};
use super::fit::Dependence;
use super::run::{Run, Trial};
use crate::event::{Header, Usage};
use crate::plot::{Axis, Band, Figure, Ink, Mark, Scale, Scaling, Trace};
use crate::units::{KIB, Micros, Unit, metric_label, seconds};

const LINE_STEPS: u32 = 96;
const TIMELINE_STEPS: u64 = 320;

/// Another run's curves, to be drawn faintly beside this one's.
#[derive(Clone)]
pub struct Backdrop {
    pub label: String,
    /// What it is called if nothing differed, such as "run 1".
    pub name: String,
    pub header: Arc<Header>,
    pub curves: Vec<CurveResult>,
    /// In a report of several runs none is faint, and its series have the colours from this one on.
    pub first_ink: Option<usize>,
}

/// The figure of a curve. Its first traces are the curve's series, in order; earlier runs and
/// published figures follow.
pub fn curve(
    run: &Run,
    result: &CurveResult,
    backdrops: &[Backdrop],
    scaling: [Scaling; 2],
) -> Figure {
    let mut categories = result.categories.clone();
    let mut notes = fit_notes("", result);
    let mut traces: Vec<Trace> = result
        .series
        .iter()
        .map(|series| measured(result, series))
        .collect();
    // The traces whose fits are drawn, by their index. A faint trace only joins its marks.
    let mut fitted =
        Vec::from_iter((result.series.iter().map(|series| (result, series))).enumerate());
    for (backdrop, earlier) in backdrops
        .iter()
        .flat_map(|backdrop| backdrop.curves.iter().map(move |curve| (backdrop, curve)))
    {
        if earlier.is_like(result) {
            if backdrop.first_ink.is_some() {
                notes.extend(fit_notes(&backdrop.label, earlier));
                fitted.extend(
                    (traces.len()..).zip(earlier.series.iter().map(|series| (earlier, series))),
                );
            }
            traces.extend(
                earlier
                    .series
                    .iter()
                    .map(|series| of_backdrop(backdrop, earlier, series, categories.as_mut())),
            );
        }
    }
    let xs = || {
        traces
            .iter()
            .flat_map(|trace| &trace.marks)
            .map(|mark| mark.x)
    };
    let (first, last) = (xs().fold(f64::MAX, f64::min), xs().fold(f64::MIN, f64::max));
    let stops = stops(result, xs());
    let least = stops.first().copied().unwrap_or(first);
    if first <= last {
        traces.extend(published(run, result, &mut categories, [first, last]));
    }

    let marks = || traces.iter().flat_map(|trace| &trace.marks);
    // If x reaches zero its axis must be linear, and a log y axis would then bend a straight line.
    let stays_linear = scaling[1] == Scaling::Auto && least <= 0.0 && categories.is_none();
    let y = Scale::around(
        marks()
            .map(|mark| mark.y)
            .chain(traces.iter().flat_map(|trace| &trace.line).map(|(_, y)| *y)),
        if stays_linear {
            Scaling::Linear
        } else {
            scaling[1]
        },
        true,
    );
    // A power law is a straight line only if both axes are logarithmic.
    let follows_y = scaling[0] == Scaling::Auto && y.is_log && least > 0.0;
    let x = Scale::around(
        marks().map(|mark| mark.x).chain(stops.iter().copied()),
        if follows_y { Scaling::Log } else { scaling[0] },
        false,
    );
    for (index, (result, series)) in fitted {
        let own = result.own_fit(series).and_then(|it| it.fit.as_ref().ok());
        let is_noise =
            own.is_some_and(|it| it.dependence != Dependence::Modelled && it.knee.is_none());
        if let [first, .., last] = &series.dots[..]
            && result.fitted(series, first.x).is_some()
            && !is_noise
        {
            let (from, to) = (
                x.position(first.x).unwrap_or(0.0),
                x.position(last.x).unwrap_or(1.0),
            );
            let steps = (0..=LINE_STEPS).map(|step| {
                x.value_at(from + (to - from) * f64::from(step) / f64::from(LINE_STEPS))
            });
            traces[index].line = steps
                .filter_map(|x| Some((x, result.fitted(series, x)?)))
                .collect();
        }
    }
    Figure {
        title: result.title(run),
        x: Axis {
            stops,
            ..Axis::new(&result.curve.x, result.x_unit(), x)
        },
        y: Axis::new(metric_label(&result.curve.y), result.y_unit(), y),
        categories,
        traces,
        bands: Vec::new(),
        notes,
    }
}

/// The sweep's values, measured or still to come, so that the axis holds still while the run goes on.
/// A metric can take any value, but a single one is no reason to show a range.
fn stops(result: &CurveResult, measured: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut stops = Vec::from_iter(measured.chain(result.planned().iter().copied()));
    stops.sort_by(f64::total_cmp);
    stops.dedup();
    if result.planned().is_empty() && stops.len() > 1 {
        stops.clear();
    }
    stops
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
    let note = |label: &str, text| match format!("{run} {label}").trim() {
        "" => text,
        label => format!("{label}: {text}"),
    };
    let laws = result.fits.iter().filter(|_| result.has_laws());
    laws.filter_map(|law| Some(note(&law.label, summary(result, law)?)))
        .chain(missing_fits(result).map(|text| note("", text)))
        .collect()
}

fn measured(result: &CurveResult, series: &CurveSeries) -> Trace {
    let marks: Vec<Mark> = series
        .dots
        .iter()
        .map(|dot| Mark {
            x: dot.x,
            y: dot.y.mean,
            interval: dot.y.ci95,
            multiple: dot.multiple,
        })
        .collect();
    let line = marks
        .iter()
        .filter(|_| result.categories.is_none())
        .map(|mark| (mark.x, mark.y))
        .collect();
    Trace {
        label: series.label.clone(),
        note: (result.own_fit(series).and_then(|it| summary(result, it))).unwrap_or_default(),
        ink: Ink::Series(series.rank),
        marks,
        line,
    }
}

fn of_backdrop(
    backdrop: &Backdrop,
    earlier: &CurveResult,
    series: &CurveSeries,
    categories: Option<&mut Vec<String>>,
) -> Trace {
    let mut trace = Trace {
        label: format!("{} {}", backdrop.label, series.label)
            .trim_end()
            .to_owned(),
        ink: (backdrop.first_ink).map_or(Ink::Faint, |first| Ink::Series(first + series.rank)),
        ..measured(earlier, series)
    };
    if let Some(names) = categories {
        trace
            .marks
            .iter_mut()
            .for_each(|mark| mark.x = category(names, earlier.show_x(mark.x)));
    }
    trace
}

fn category(names: &mut Vec<String>, name: String) -> f64 {
    let index = names
        .iter()
        .position(|known| *known == name)
        .unwrap_or(names.len());
    names.extend((index == names.len()).then_some(name));
    index as f64
}

fn published(
    run: &Run,
    result: &CurveResult,
    categories: &mut Option<Vec<String>>,
    [first, last]: [f64; 2],
) -> Vec<Trace> {
    let figures = run.outline().published.iter().filter(|figure| {
        figure.metric == result.curve.y && figure.x.as_ref().is_none_or(|x| *x == result.curve.x)
    });
    let traces = figures.map(|figure| {
        let mark = |&(x, y): &(f64, f64)| Mark {
            x,
            y,
            interval: None,
            multiple: None,
        };
        let (marks, line) = match (figure.value, &mut *categories) {
            (Some(value), Some(names)) => (
                vec![mark(&(category(names, "published:".to_owned()), value))],
                Vec::new(),
            ),
            (Some(value), None) => (Vec::new(), vec![(first, value), (last, value)]),
            (None, _) => (
                figure.points.iter().map(mark).collect(),
                figure.points.clone(),
            ),
        };
        let note = figure
            .value
            .map(|value| result.y_unit().format(value))
            .unwrap_or_default();
        Trace {
            label: figure.label.clone(),
            note,
            ink: Ink::Faint,
            marks,
            line,
        }
    });
    traces.collect()
}

/// How far each mean lies from its fit, in percent of the fit.
pub fn residuals(curve: &Figure, result: &CurveResult) -> Figure {
    let trace = |series: &CurveSeries| {
        let marks = series.dots.iter().map(|dot| {
            let fitted = result.fitted(series, dot.x)?;
            let relative = |y: f64| 100.0 * (y - fitted) / fitted.abs();
            Some(Mark {
                x: dot.x,
                y: relative(dot.y.mean),
                interval: dot.y.ci95.map(|bounds| bounds.map(relative)),
                multiple: None,
            })
        });
        Some(Trace {
            marks: marks.collect::<Option<_>>()?,
            line: Vec::new(),
            ..measured(result, series)
        })
    };
    let mut traces: Vec<Trace> = result.series.iter().filter_map(trace).collect();
    let reach = traces
        .iter()
        .flat_map(|trace| &trace.marks)
        .map(|mark| mark.y.abs())
        .filter(|y| y.is_finite())
        .fold(1.0, f64::max)
        * 1.5;
    traces.push(Trace::line(
        "",
        Ink::Faint,
        [0.0, 1.0]
            .map(|position| (curve.x.scale.value_at(position), 0.0))
            .to_vec(),
    ));
    let y = Axis::new("residual", Unit::Percent, Scale::linear(-reach, reach));
    Figure {
        title: format!("residuals of {}", curve.title),
        x: curve.x.clone(),
        y,
        categories: None,
        traces,
        bands: Vec::new(),
        notes: Vec::new(),
    }
}

/// The hosts of a pool all do the same, and there may be hundreds.
const MOST_POOLED_TIMELINES: usize = 4;

/// Each host's CPU and memory over the whole run.
pub fn timelines(run: &Run) -> Vec<Figure> {
    (0..run.hosts.len())
        .take(if run.is_pooled() {
            MOST_POOLED_TIMELINES
        } else {
            usize::MAX
        })
        .filter_map(|host| timelines_of(run, host))
        .flatten()
        .collect()
}

fn timelines_of(run: &Run, host: usize) -> Option<[Figure; 2]> {
    let step = (run.end / TIMELINE_STEPS).max(100_000);
    let cpu = |part: fn(Usage) -> Micros| {
        let percent = |from: Micros| {
            100.0
                * part(
                    run.usage_at(host, from + step)
                        .since(run.usage_at(host, from)),
                ) as f64
                / step as f64
        };
        (0..run.end.div_ceil(step))
            .map(|index| (seconds((index + 1) * step), percent(index * step)))
            .collect()
    };
    let trials = || {
        run.hosts[host]
            .trials
            .iter()
            .map(|&index| &run.trials[index])
    };
    // Each step of time keeps its highest reading, so that no peak of memory is lost.
    let peaks = |readings: Vec<(Micros, u64)>| {
        let highest = readings
            .chunk_by(|a, b| a.0 / step == b.0 / step)
            .filter_map(|stretch| stretch.iter().max_by_key(|(_, kib)| *kib));
        highest
            .map(|(time, kib)| (seconds(*time), *kib as f64 * KIB as f64))
            .collect::<Vec<_>>()
    };
    let at_end = |trial: &Trial| trial.end.map(|end| (end, 0));
    let rss = peaks(
        trials()
            .flat_map(|trial| {
                trial
                    .measured()
                    .frames
                    .all()
                    .iter()
                    .map(|(time, frame)| (*time, frame.resident))
                    .chain(at_end(trial))
            })
            .collect(),
    );
    let pss = peaks(
        trials()
            .flat_map(|trial| {
                trial
                    .measured()
                    .frames
                    .all()
                    .iter()
                    .filter_map(|(time, frame)| Some((*time, frame.pss()?)))
                    .chain(at_end(trial))
            })
            .collect(),
    );
    let place = if run.hosts.len() > 1 {
        format!(" on {}", run.hosts[host].name)
    } else {
        String::new()
    };
    let figure = |title: &str, unit, lines: [(&str, Vec<(f64, f64)>); 2]| Figure {
        title: format!("{title}{place}"),
        x: Axis::new(
            "time",
            Unit::Seconds,
            Scale::linear(0.0, seconds(run.end + step)),
        ),
        y: Axis::new(
            "",
            unit,
            Scale::around(
                lines.iter().flat_map(|(_, line)| line).map(|(_, y)| *y),
                Scaling::Linear,
                true,
            ),
        ),
        categories: None,
        bands: (trials().flat_map(|trial| trial.phase_spans(run.end)))
            .map(|phase| Band {
                name: phase.name.to_owned(),
                from: seconds(phase.from),
                to: seconds(phase.to),
            })
            .collect(),
        notes: Vec::new(),
        traces: lines
            .into_iter()
            .enumerate()
            .map(|(rank, (label, line))| Trace::line(label, Ink::Series(rank), line))
            .collect(),
    };
    (rss.iter().filter(|(_, bytes)| *bytes > 0.0).count() >= 2).then(|| {
        [
            figure(
                "CPU during the run (100% is one core)",
                Unit::Percent,
                [
                    ("user", cpu(|usage| usage.user)),
                    ("system", cpu(|usage| usage.system)),
                ],
            ),
            figure(
                "memory during the run",
                Unit::Bytes,
                [("true use (PSS)", pss), ("naive sum (RES)", rss)],
            ),
        ]
    })
}
