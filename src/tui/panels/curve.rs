//! A curve with its fits.

use ratatui::text::{Line, Span};

use crate::analysis::curve::CurveResult;
use crate::analysis::{answer, figures, tables};
use crate::plot::{Figure, Ink, Scaling};
use crate::text::wrap;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::figure::{self, keyed};
use crate::tui::widgets::{Pane, chart, heat_map, wrapped};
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

    pub fn cursor_x(&self, figure: &Figure) -> Option<f64> {
        figure.measured_xs().get(self.cursor?).copied()
    }
}

/// Draws the small version of the panel. Unless another curve was picked, it is the Result's chart.
pub fn draw_compact(pane: Pane<'_>, moment: &Moment<'_>, choice: &Choice) {
    let (run, backdrops) = (moment.run, moment.backdrops);
    let figure = match choice.index {
        _ if pane.is_empty() => None,
        0 => answer::main_curve(run, moment.results, backdrops, moment.is_final()),
        _ => choice.curve(moment).map(|(_, figure)| figure),
    };
    let Some(figure) = figure else { return };
    if let Some(inside) = frame(pane, moment, &figure, &figure.title, String::new()) {
        chart::draw(inside, &figure);
    }
}

pub fn draw_large(pane: Pane<'_>, moment: &Moment<'_>, choice: &Choice) {
    let Some((result, figure)) = choice.curve(moment) else {
        return pane.panel("Curves", []).notice("This run has no curve.");
    };
    let title = match choice.view {
        View::Residuals => format!("residuals of {}", figure.title),
        _ => figure.title.clone(),
    };
    let place = match moment.results.curves.len() {
        1 => String::new(),
        curves => format!(" ↑↓ curve {}/{curves} ", choice.index + 1),
    };
    let Some(inside) = frame(pane, moment, &figure, &title, place) else {
        return;
    };
    let leads = moment.results.leads.iter().filter(|_| choice.index == 0);
    let notes = leads.map(|lead| &lead.sentence).chain(&figure.notes);
    let notes = notes.flat_map(|it| wrapped(it, inside.width.saturating_sub(2), theme::STRONG));
    let notes = Vec::from_iter(notes.take(inside.height / 2));
    inside.inner(1, 0).put_below(notes.clone());
    let (inside, _) = inside.split_bottom(notes.len());
    let cursor = choice.cursor_x(&figure);
    let room = inside.height * 2 / 5;
    let mut lines = match cursor {
        Some(x) => readings(result, x),
        None => Some(details(result, &figure, inside.width, true))
            .filter(|lines| lines.len() <= room)
            .unwrap_or_else(|| details(result, &figure, inside.width, false)),
    };
    lines.truncate(room);
    let plot = inside.put_below(lines);
    match choice.view {
        View::Curve | View::Speedup | View::Efficiency => figure::draw(plot, &figure, cursor),
        View::HeatMap => heat_map::draw(plot, &figure),
        View::Residuals => match figures::residuals(&figure, result) {
            residuals if residuals.is_empty() => {
                plot.notice("Without a fit there are no residuals; v shows the next view.")
            }
            residuals if result.has_laws() => heat_map::draw(plot, &residuals),
            residuals => figure::draw(plot, &residuals, cursor),
        },
    }
}

/// Draws the panel's frame, and returns its inside if there is anything to plot.
fn frame<'a>(
    pane: Pane<'a>,
    moment: &Moment<'_>,
    figure: &Figure,
    title: &str,
    place: String,
) -> Option<Pane<'a>> {
    let scales = Span::styled(figure.log_axes(), theme::QUIET);
    let inside = pane.panel(title, [scales, Span::raw(place)]);
    let why = match moment.results.trials {
        _ if !figure.is_empty() => return Some(inside),
        0 => "The curve grows as trials finish.",
        _ => "No trial has given this metric yet; the Trials screen shows their outcomes.",
    };
    inside.notice(why);
    None
}

fn details(
    result: &CurveResult,
    figure: &Figure,
    width: usize,
    with_coefficients: bool,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let indented = |text: &str| {
        let lines = wrap(text, width.saturating_sub(3)).into_iter();
        lines.map(|line| Line::raw(format!("   {line}")))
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
            let (speedup, x) = (significant(step.speedup), result.show_x(step.x));
            let (efficiency, serial) = (step.efficiency_percent, step.serial_fraction?);
            Some(format!("{speedup}× at {x}, {efficiency:.0}%, {serial:.2}"))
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
        let (mean, median) = (
            tables::mean_with_margin(&dot.y, unit),
            unit.format(dot.y.median),
        );
        let (label, n) = (&series.label, dot.y.n);
        let text = format!("{label} {mean} (median {median}, n={n}{fitted})");
        Some(keyed(Ink::Series(series.rank), text.trim_start().into()))
    });
    let heading = format!(" at {} = {}", result.curve.x, result.show_x(x));
    let heading = Line::styled(heading, theme::STRONG);
    [heading].into_iter().chain(at_x).collect()
}
