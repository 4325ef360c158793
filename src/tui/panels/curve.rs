//! A curve with its fits.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use crate::analysis::curve::{CurveResult, NO_FIT};
use crate::analysis::{figures, tables};
use crate::plot::{Figure, Ink, Scaling, Trace};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::figure::{self, keyed};
use crate::tui::widgets::{heat_map, notice, panel, put_all, split_bottom, wrapped};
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
        let curve = figures::curve(moment.run, result, moment.backdrops, self.scaling);
        let scaling = match self.view {
            View::Speedup => figures::speedup(&curve, result),
            View::Efficiency => figures::efficiency(&curve, result),
            _ => None,
        };
        Some((result, scaling.unwrap_or(curve)))
    }
}

/// Draws the small version of the panel, with a legend line for each fit that there is room for.
pub fn draw_compact(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, choice: &Choice) {
    let Some(Content {
        inside,
        result,
        figure,
    }) = frame(buffer, area, moment, choice, false)
    else {
        return;
    };
    let room = usize::from(inside.height).saturating_sub(4).div_ceil(3);
    let traces: Vec<&Trace> = figure
        .traces
        .iter()
        .filter(|trace| figure.categories.is_none() && !trace.legend().is_empty())
        .collect();
    let width = usize::from(inside.width);
    let mut lines: Vec<Line<'_>> = traces
        .iter()
        .map(|trace| keyed(trace.ink, trace.legend()))
        .collect();
    let measured = || traces.iter().filter(|trace| trace.ink != Ink::Faint);
    if lines.len() > room || lines.iter().any(|line| line.width() > width) {
        let is_earlier = |trace: &&&Trace| {
            moment
                .backdrops
                .iter()
                .any(|backdrop| trace.label.starts_with(&backdrop.label))
        };
        let named = measured()
            .chain(traces.iter().find(is_earlier))
            .filter(|trace| !trace.label.is_empty());
        let names: Line<'_> = named
            .flat_map(|trace| keyed(trace.ink, trace.label.clone()))
            .collect();
        let formulas = measured()
            .filter(|trace| !trace.note.is_empty())
            .map(|trace| {
                let formula = shortened(&trace.note, &result.curve.x, width.saturating_sub(3));
                keyed(trace.ink, formula)
            });
        lines = (names.width() > 0)
            .then_some(names)
            .into_iter()
            .chain(formulas)
            .take(room)
            .collect();
    }
    let (plot, legend) = split_bottom(inside, lines.len());
    figure::draw(buffer, plot, &figure, None);
    put_all(buffer, legend, lines);
}

/// Until it fits, a formula loses its R², then the name of y, and then the name of x.
fn shortened(note: &str, x: &str, width: usize) -> String {
    let formula = note.split(", ").next().unwrap_or(note);
    let with_y = match formula.split_once(" = ") {
        Some((left, right)) if left.starts_with("poor") => format!("poor: y = {right}"),
        Some((_, right)) => format!("y = {right}"),
        None => formula.to_owned(),
    };
    let pieces = with_y.split_inclusive([' ', '(', ')', '^', '²', '³']);
    let with_x = pieces.map(|piece| match piece.strip_prefix(x) {
        Some(rest) if !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') => {
            format!("x{rest}")
        }
        _ => piece.to_owned(),
    });
    let fitting = [note, formula, &with_y]
        .into_iter()
        .find(|text| text.chars().count() <= width);
    fitting.map_or_else(|| with_x.collect(), str::to_owned)
}

pub fn draw_large(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, choice: &Choice) {
    let Some(Content {
        inside,
        result,
        figure,
    }) = frame(buffer, area, moment, choice, true)
    else {
        return;
    };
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

struct Content<'a> {
    inside: Rect,
    result: &'a CurveResult,
    figure: Figure,
}

/// Draws the panel's frame. With no curve to show, it draws a notice and returns `None`.
fn frame<'a>(
    buffer: &mut Buffer,
    area: Rect,
    moment: &Moment<'a>,
    choice: &Choice,
    is_large: bool,
) -> Option<Content<'a>> {
    let Some((result, figure)) = choice.curve(moment) else {
        let inside = panel(buffer, area, "Curve", Vec::new());
        notice(
            buffer,
            inside,
            "An attached tree has no trials to draw a curve through.",
        );
        return None;
    };
    let view = match choice.view {
        View::Residuals if is_large => "residuals of ",
        _ => "",
    };
    let axes = match (
        figure.x.scale.is_log && figure.categories.is_none(),
        figure.y.scale.is_log,
    ) {
        (true, true) => " log-log ",
        (true, false) => " log x ",
        (false, true) if figure.categories.is_some() => " log scale ",
        (false, true) => " log y ",
        (false, false) => "",
    };
    let curves = moment.results.curves.len();
    let place = if is_large && curves > 1 {
        format!(" ↑↓ curve {}/{curves} ", choice.index + 1)
    } else {
        String::new()
    };
    let inside = panel(
        buffer,
        area,
        &format!("{view}{}", figure.title),
        vec![Span::styled(axes, theme::QUIET), Span::raw(place)],
    );
    if figure.is_empty() {
        let why = if moment.results.trials == 0 {
            "The curve grows as trials finish."
        } else {
            "No trial has given this metric yet; the Trials screen shows their outcomes."
        };
        notice(buffer, inside, why);
        return None;
    }
    let leads = moment.results.leads.iter().filter(|_| choice.index == 0);
    let width = inside.width.saturating_sub(2);
    // A small panel gives a formula no second row just for its R².
    let notes = figure
        .notes
        .iter()
        .map(|note| match note.rsplit_once(", R²") {
            Some((formula, _)) if note.chars().count() > width.into() => formula,
            _ => note,
        });
    let sentences = leads.map(|lead| lead.sentence.as_str()).chain(notes);
    let lines = sentences.flat_map(|text| match text.starts_with(NO_FIT) {
        true => wrapped(text, width, theme::QUIET),
        false => wrapped(text, width, theme::STRONG),
    });
    let mut answer = Vec::from_iter(lines);
    answer.truncate(usize::from(inside.height) / 2);
    let (inside, foot) = split_bottom(inside, answer.len());
    put_all(buffer, foot.inner(Margin::new(1, 0)), answer);
    Some(Content {
        inside,
        result,
        figure,
    })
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
    for (index, trace) in figure
        .traces
        .iter()
        .enumerate()
        .filter(|_| figure.categories.is_none())
    {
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
        lines.extend(
            indented(&format!(
                "speed-up, efficiency, serial fraction: {}",
                steps.join("; ")
            ))
            .filter(|_| !steps.is_empty()),
        );
    }
    let crossings: Vec<Line<'_>> = result
        .crossings
        .iter()
        .flat_map(|crossing| indented(&result.describe_crossing(crossing)))
        .collect();
    let laws = (result.fits.iter().flat_map(|found| &found.fit))
        .filter(|_| with_coefficients && result.has_laws());
    lines.extend(laws.flat_map(|law| indented(&law.describe_coefficients())));
    [crossings, lines].concat()
}

fn readings(result: &CurveResult, x: f64) -> Vec<Line<'static>> {
    let at_x = result.series.iter().filter_map(|series| {
        let (dot, unit) = (series.dots.iter().find(|dot| dot.x == x)?, result.y_unit());
        let fitted = (result
            .fitted(series, x)
            .map(|y| format!(", fit {}", unit.format(y))))
        .unwrap_or_default();
        let text = format!(
            "{} {} (median {}, n={}{fitted})",
            series.label,
            tables::mean_with_margin(&dot.y, unit),
            unit.format(dot.y.median),
            dot.y.n
        );
        Some(keyed(
            Ink::Series(series.rank),
            text.trim_start().to_owned(),
        ))
    });
    [Line::styled(
        format!(" at {} = {}", result.curve.x, result.show_x(x)),
        theme::STRONG,
    )]
    .into_iter()
    .chain(at_x)
    .collect()
}
