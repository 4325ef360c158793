//! Other views of a curve, on its own x axis: residuals, speed-up and efficiency.

use super::curve::measured;
use crate::analysis::curve::{CurveResult, CurveSeries, Speedup};
use crate::plot::{Axis, Figure, Ink, Mark, Scale, Scaling, Trace};
use crate::units::Unit;

/// How far each mean lies from its fit, in percent of the fit.
pub fn residuals(curve: &Figure, result: &CurveResult) -> Figure {
    let trace = |series: &CurveSeries| {
        let marks = series.dots.iter().map(|dot| {
            let fitted = result.fitted(series, dot.x)?;
            let relative = |y: f64| 100.0 * (y - fitted) / fitted.abs();
            let interval = dot.y.ci95.map(|ends| ends.map(relative));
            Some(Mark::new(dot.x, relative(dot.y.mean), interval))
        });
        Some(Trace {
            marks: marks.collect::<Option<_>>()?,
            line: Vec::new(),
            ..measured(result, series)
        })
    };
    let mut traces = Vec::from_iter(result.series.iter().filter_map(trace));
    let misses = traces.iter().flat_map(|it| &it.marks).map(|it| it.y.abs());
    let reach = 1.5 * misses.filter(|it| it.is_finite()).fold(1.0, f64::max);
    let zero = [0.0, 1.0].map(|position| (curve.x.scale.value_at(position), 0.0));
    traces.push(Trace::line("", Ink::Faint, zero.into()));
    let y = Axis::new("residual", Unit::Percent, Scale::linear(-reach, reach));
    let title = format!("residuals of {}", curve.title);
    Figure::new(&title, curve.x.clone(), y, traces)
}

/// `None` unless the curve has speed-ups. The ideal line is the last trace.
pub fn speedup(curve: &Figure, result: &CurveResult) -> Option<Figure> {
    against_ideal(curve, result, result.speedup_name(), Unit::Plain, |_| 1.0)
}

pub fn efficiency(curve: &Figure, result: &CurveResult) -> Option<Figure> {
    let percent = |ideal: f64| 100.0 / ideal;
    against_ideal(curve, result, "efficiency", Unit::Percent, percent)
}

/// The figures of speed-up and efficiency, if the curve has them.
pub fn scaling(curve: &Figure, result: &CurveResult) -> impl Iterator<Item = Figure> + use<> {
    (speedup(curve, result).into_iter()).chain(efficiency(curve, result))
}

/// `factor` takes the ideal speed-up at some x, and gives what a speed-up there is multiplied by.
fn against_ideal(
    curve: &Figure,
    result: &CurveResult,
    name: &str,
    unit: Unit,
    factor: fn(f64) -> f64,
) -> Option<Figure> {
    let mark = |step: &Speedup| {
        let y = |speedup: f64| speedup * factor(step.ideal);
        Mark::new(step.x, y(step.speedup), step.ci95.map(|ends| ends.map(y)))
    };
    let trace = |series: &CurveSeries| {
        let marks = series.speedups.iter().map(mark).collect();
        Trace::joined(&series.label, Ink::Series(series.rank), marks)
    };
    let steps = result.series.iter().flat_map(|series| &series.speedups);
    let last = steps.max_by(|a, b| a.ideal.total_cmp(&b.ideal))?;
    let base = last.x / last.ideal;
    let forecast = |series: &CurveSeries| {
        let line = (series.forecast.iter()).map(|(x, speedup)| (*x, speedup * factor(x / base)));
        let label = format!("{} forecast, on as many cores", series.label);
        let ink = Ink::Series(series.rank + result.series.len());
        Some(Trace::line(label.trim_start(), ink, line.collect())).filter(|it| it.line.len() > 1)
    };
    let mut traces = Vec::from_iter(result.series.iter().map(trace));
    traces.extend(result.series.iter().filter_map(forecast));
    let reach = (traces.iter().flat_map(|it| &it.line)).fold(last.x, |reach, (x, _)| reach.max(*x));
    // An ideal that rises far above the measured speed-ups would press them flat.
    let best = (traces.iter().flat_map(|it| &it.line)).fold(1.0, |best, (_, y)| y.max(best));
    let end = match unit {
        Unit::Percent => reach / base,
        _ => (reach / base).min(2.0 * best),
    };
    let ideal = [1.0, end].map(|it| (it * base, it * factor(it)));
    traces.push(Trace::line("ideal", Ink::Faint, ideal.into()));
    let ys = traces.iter().flat_map(|it| &it.line).map(|(_, y)| *y);
    let y = Axis::new(name, unit, Scale::around(ys, Scaling::Linear, true));
    let mut x = curve.x.clone();
    if x.stops.last().is_some_and(|last| *last < reach) {
        x.stops.push(reach);
    }
    let xs = (x.stops.iter().copied()).chain(curve.measured_xs());
    x.scale = Scale::around(xs, Scaling::Linear, false);
    let title = format!("{name} in {}", curve.title);
    Some(Figure::new(&title, x, y, traces))
}
