//! A curve with its fits.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use crate::analysis::curve::CurveResult;
use crate::analysis::{answer, figures, tables};
use crate::plot::{Figure, Ink, Scaling};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::figure::{self, keyed};
use crate::tui::widgets::{
    chart, empty_panel, heat_map, notice, panel, put_all, split_bottom, wrapped,
};
use crate::units::significant;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum View {
    #[default]
    Curve,
    Speedup,
    Efficiency,
    Residuals,
    HeatMap,
}

/// What the user has chosen to see of the curves.
#[derive(Default)]
pub struct Choice {
    pub index: usize,
    pub view: View,
    pub scaling: [Scaling; 2],
    /// An index into the measured values of x.
    pub cursor: Option<usize>,
}

impl Choice {
    pub fn curve<'a>(&self, moment: &Moment<'a>) -> Option<(&'a CurveResult, Figure)> {
        let result = moment.results.curves.get(self.index)?;
        let mut figure = figures::curve(moment.run, result, moment.backdrops, self.scaling);
        if !moment.is_final() {
            figures::hush_unsure_fits(&mut figure, result);
        }
        let scaling = match self.view {
            View::Speedup => figures::speedup(&figure, result),
            View::Efficiency => figures::efficiency(&figure, result),
            _ => None,
        };
        Some((result, scaling.unwrap_or(figure)))
    }
}

/// Draws the small version of the panel. Unless another curve was picked, it is the Result's chart.
pub fn draw_compact(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, choice: &Choice) {
    let figure = match choice.index {
        0 => answer::main_curve(
            moment.run,
            moment.results,
            moment.backdrops,
            moment.is_final(),
        ),
        _ => choice.curve(moment).map(|(_, figure)| figure),
    };
    let Some(figure) = figure else { return };
    if let Some(inside) = frame(buffer, area, moment, &figure, &figure.title, String::new()) {
        chart::draw(buffer, inside, &figure);
    }
}

pub fn draw_large(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, choice: &Choice) {
    let Some((result, figure)) = choice.curve(moment) else {
        return empty_panel(buffer, area, "Curves", "This run has no curve.");
    };
    let title = match choice.view {
        View::Residuals => format!("residuals of {}", figure.title),
        _ => figure.title.clone(),
    };
    let place = match moment.results.curves.len() {
        1 => String::new(),
        curves => format!(" ↑↓ curve {}/{curves} ", choice.index + 1),
    };
    let Some(inside) = frame(buffer, area, moment, &figure, &title, place) else {
        return;
    };
    let leads = moment.results.leads.iter().filter(|_| choice.index == 0);
    let notes = leads.map(|lead| &lead.sentence).chain(&figure.notes);
    let notes = notes.flat_map(|it| wrapped(it, inside.width.saturating_sub(2), theme::STRONG));
    let notes = Vec::from_iter(notes.take(usize::from(inside.height) / 2));
    let (inside, foot) = split_bottom(inside, notes.len());
    put_all(buffer, foot.inner(Margin::new(1, 0)), notes);
    let cursor = choice
        .cursor
        .and_then(|index| figure.measured_xs().get(index).copied());
    let room = usize::from(inside.height) * 2 / 5;
    let mut lines = match cursor {
        Some(x) => readings(result, x),
        None => Some(details(result, &figure, inside.width, true))
            .filter(|lines| lines.len() <= room)
            .unwrap_or_else(|| details(result, &figure, inside.width, false)),
    };
    lines.truncate(room);
    let (plot, legend) = split_bottom(inside, lines.len());
    match choice.view {
        View::Curve | View::Speedup | View::Efficiency => {
            figure::draw(buffer, plot, &figure, cursor)
        }
        View::HeatMap => heat_map::draw(buffer, plot, &figure),
        View::Residuals => match figures::residuals(&figure, result) {
            residuals if residuals.is_empty() => notice(
                buffer,
                plot,
                "Without a fit there are no residuals; v shows the next view.",
            ),
            residuals if result.has_laws() => heat_map::draw(buffer, plot, &residuals),
            residuals => figure::draw(buffer, plot, &residuals, cursor),
        },
    }
    put_all(buffer, legend, lines);
}

/// Draws the panel's frame, and returns its inside if there is anything to plot.
fn frame(
    buffer: &mut Buffer,
    area: Rect,
    moment: &Moment<'_>,
    figure: &Figure,
    title: &str,
    place: String,
) -> Option<Rect> {
    let legend = vec![
        Span::styled(figure.log_axes(), theme::QUIET),
        Span::raw(place),
    ];
    let inside = panel(buffer, area, title, legend);
    let why = match moment.results.trials {
        _ if !figure.is_empty() => return Some(inside),
        0 => "The curve grows as trials finish.",
        _ => "No trial has given this metric yet; the Trials screen shows their outcomes.",
    };
    notice(buffer, inside, why);
    None
}

fn details(
    result: &CurveResult,
    figure: &Figure,
    width: u16,
    with_coefficients: bool,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let indented = |text: &str| {
        wrapped(text, width.saturating_sub(3), theme::PLAIN)
            .into_iter()
            .map(|line| Line::raw(format!("   {line}")))
    };
    let traces = figure.traces.iter().filter(|_| figure.categories.is_none());
    for (index, trace) in traces.enumerate() {
        let legend = Some(trace.legend()).filter(|legend| !legend.is_empty());
        lines.extend(legend.map(|legend| keyed(trace.ink, legend)));
        let Some(series) = result.series.get(index).filter(|_| with_coefficients) else {
            continue;
        };
        let fits = result.own_fit(series).into_iter().flat_map(|it| &it.fit);
        lines.extend(fits.flat_map(|fit| indented(&fit.describe_coefficients())));
        let steps = Vec::from_iter(series.speedups.iter().filter_map(|step| {
            Some(format!(
                "{}× at {}, {:.0}%, {:.2}",
                significant(step.speedup),
                result.show_x(step.x),
                step.efficiency_percent,
                step.serial_fraction?
            ))
        }));
        if !steps.is_empty() {
            let heading = "speed-up, efficiency, serial fraction";
            lines.extend(indented(&format!("{heading}: {}", steps.join("; "))));
        }
    }
    let crossings =
        (result.crossings.iter()).flat_map(|it| indented(&result.describe_crossing(it)));
    let laws = (result.fits.iter().flat_map(|found| &found.fit))
        .filter(|_| with_coefficients && result.has_laws());
    lines.extend(laws.flat_map(|law| indented(&law.describe_coefficients())));
    crossings.chain(lines).collect()
}

fn readings(result: &CurveResult, x: f64) -> Vec<Line<'static>> {
    let at_x = result.series.iter().filter_map(|series| {
        let (dot, unit) = (series.dots.iter().find(|dot| dot.x == x)?, result.y_unit());
        let fitted = result.fitted(series, x);
        let fitted = fitted.map_or_else(String::new, |y| format!(", fit {}", unit.format(y)));
        let text = format!(
            "{} {} (median {}, n={}{fitted})",
            series.label,
            tables::mean_with_margin(&dot.y, unit),
            unit.format(dot.y.median),
            dot.y.n
        );
        Some(keyed(Ink::Series(series.rank), text.trim_start().into()))
    });
    let heading = format!(" at {} = {}", result.curve.x, result.show_x(x));
    let heading = Line::styled(heading, theme::STRONG);
    [heading].into_iter().chain(at_x).collect()
}
