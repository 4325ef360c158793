//! A figure with its legend, in little room.

use ratatui::text::{Line, Span};

use super::figure::{self, keyed};
use super::{Pane, frame, text_of, wrapped};
use crate::plot::{Figure, Ink, Trace};
use crate::tui::theme;

const TEXT_CHART_ROWS: usize = 16;

/// Draws the chart under a rule that holds its title.
pub fn draw_titled(pane: Pane<'_>, figure: &Figure) {
    let title = format!(" {} ", figure.title);
    let rule = "─".repeat(pane.width.saturating_sub(title.chars().count() + 2));
    let [start, end] = ["──", &rule].map(|it| Span::styled(it, theme::QUIET));
    draw(pane.put_all([start + Span::raw(title) + end]), figure);
    let scales = Line::styled(figure.log_axes(), theme::QUIET);
    pane.put_apart(Line::default(), scales);
}

/// The legend gets up to a third of the rows.
pub fn draw(pane: Pane<'_>, figure: &Figure) {
    let (width, room) = (pane.width, pane.height.saturating_sub(4).div_ceil(3));
    let notes = (figure.notes.iter()).map(|note| match note.rsplit_once(", R²") {
        Some((formula, _)) if note.chars().count() > width => formula,
        _ => note,
    });
    let notes = Vec::from_iter(notes.flat_map(|note| wrapped(note, width, theme::PLAIN)));
    let mut lines = legend(figure, width, room.saturating_sub(notes.len()).max(1));
    lines.extend(notes);
    lines.truncate(room);
    figure::draw(pane.put_below(lines), figure, None);
}

/// The chart as lines of text, for printing.
pub fn as_text(figure: &Figure, width: u16) -> String {
    let bars = figure.categories.as_ref().map(|_| figure.bars().len() + 1);
    let rows = bars.map_or(TEXT_CHART_ROWS, |rows| rows.min(100));
    text_of(&frame(width, rows as u16, |pane| draw_titled(pane, figure)))
}

/// A line for each trace if there is room. Otherwise the names share lines, and formulas follow.
fn legend(figure: &Figure, width: usize, room: usize) -> Vec<Line<'static>> {
    let is_listed = |trace: &&Trace| figure.categories.is_none() && !trace.legend().is_empty();
    let traces = || figure.traces.iter().filter(is_listed);
    let whole = Vec::from_iter(traces().map(|trace| keyed(trace.ink, trace.legend())));
    let has_formulas = traces().any(|trace| !trace.note.is_empty());
    if has_formulas && whole.len() <= room && whole.iter().all(|line| line.width() <= width) {
        return whole;
    }
    let measured = || traces().filter(|trace| trace.ink != Ink::Faint);
    let named = measured().chain(traces().find(|trace| trace.ink == Ink::Faint));
    let mut lines: Vec<Line<'_>> = Vec::new();
    for trace in named.filter(|trace| !trace.label.is_empty()) {
        let name = keyed(trace.ink, trace.label.clone() + " ");
        match lines.last_mut() {
            Some(last) if last.width() + name.width() <= width => last.extend(name),
            _ => lines.push(name),
        }
    }
    let formulas = measured().filter(|trace| !trace.note.is_empty());
    let formula = |trace: &Trace| shortened(&trace.note, &figure.x.label, width.saturating_sub(3));
    let formulas = Vec::from_iter(formulas.map(|trace| keyed(trace.ink, formula(trace))));
    if lines.len() + formulas.len() <= room {
        lines.extend(formulas);
    }
    lines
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
