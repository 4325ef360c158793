//! Drawing helpers that know nothing about runs.

pub mod area;
mod axes;
pub mod chart;
pub mod figure;
pub mod flame;
pub mod heat_map;
pub mod lanes;
pub mod selection;
pub mod table;
pub mod text_field;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::theme::{self, Fill};
use crate::text::{clip, printable, wrap};

/// Draws the frame, and returns the inside. A legend that does not fit is packed closer, and is
/// dropped before the title is cut.
pub fn panel(buffer: &mut Buffer, area: Rect, title: &str, legend: Vec<Span<'_>>) -> Rect {
    let title = format!(
        " {} ",
        clip(&printable(title), usize::from(area.width).saturating_sub(4))
    );
    let room = usize::from(area.width).saturating_sub(title.width() + 2);
    let mut legend = Line::from(legend).right_aligned();
    if legend.width() > room {
        for span in legend.spans.iter_mut().skip(1) {
            span.content = span.content.trim_start().to_owned().into();
        }
    }
    let fits = legend.width() <= room;
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme::QUIET)
        .title_style(Style::reset())
        .title(Span::styled(title, theme::STRONG));
    if fits { block.title(legend) } else { block }.render(area, buffer);
    area.inner(Margin::new(1, 1))
}

/// Draws a panel in the middle of the screen, and returns its inside, of `width` by `height` if that
/// fits.
pub fn popup(buffer: &mut Buffer, title: &str, hints: &str, width: usize, height: usize) -> Rect {
    let screen = buffer.area;
    let fit = |wanted: usize, room: u16| wanted.min(usize::from(room)) as u16;
    let width = Constraint::Length(fit(width + 4, screen.width));
    let area = screen.centered(width, Constraint::Length(fit(height + 2, screen.height)));
    Clear.render(area, buffer);
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme::ACCENT);
    block
        .title(format!(" {} ", printable(title)))
        .title_bottom(Line::styled(format!(" {hints} "), Style::reset()).right_aligned())
        .render(area, buffer);
    area.inner(Margin::new(2, 1))
}

/// Makes a line safe to show. One that is too long ends in an ellipsis.
fn clipped(mut line: Line<'_>, mut room: usize) -> Line<'_> {
    for span in &mut line.spans {
        span.content = clip(&printable(&span.content), room).into();
        room = room.saturating_sub(span.width());
    }
    line
}

/// Draws a line in one row of an area, if it has that row.
pub fn put<'a>(buffer: &mut Buffer, area: Rect, row: usize, line: impl Into<Line<'a>>) {
    if let Some(row) = area.rows().nth(row) {
        clipped(line.into(), row.width.into()).render(row, buffer);
    }
}

/// Draws two lines at the ends of one row. If both do not fit, `left` is cut.
pub fn put_apart(buffer: &mut Buffer, area: Rect, left: Line<'_>, right: Line<'_>) {
    let widths = [
        Constraint::Fill(1),
        Constraint::Length(right.width() as u16),
    ];
    let [left_area, right_area] = Layout::horizontal(widths).areas(area);
    put(buffer, left_area, 0, left);
    put(buffer, right_area, 0, right);
}

pub fn put_all<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        put(buffer, row, 0, line);
    }
}

pub fn wrapped(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    wrap(text, width.into())
        .into_iter()
        .map(|line| Line::styled(line, style))
        .collect()
}

/// Says why a panel is empty.
pub fn notice(buffer: &mut Buffer, area: Rect, text: &str) {
    let lines = wrapped(text, area.width.saturating_sub(2).max(1), theme::QUIET);
    let top = usize::from(area.height).saturating_sub(lines.len()) / 2;
    put_all(
        buffer,
        split_top(area, top).1,
        lines.into_iter().map(Line::centered),
    );
}

pub fn empty_panel(buffer: &mut Buffer, area: Rect, title: &str, why: &str) {
    let inside = panel(buffer, area, title, Vec::new());
    notice(buffer, inside, why);
}

/// The first `rows` of an area, and the rest.
pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let rows = rows.min(area.height.into()) as u16;
    let top = Rect::new(area.x, area.y, area.width, rows);
    let rest = Rect::new(area.x, top.bottom(), area.width, area.height - rows);
    (top, rest)
}

pub fn split_bottom(area: Rect, rows: usize) -> (Rect, Rect) {
    split_top(area, usize::from(area.height).saturating_sub(rows))
}

/// A stacked bar, padded to `width`, which a total of `full` would fill.
pub fn bar(parts: &[(f64, Fill)], full: f64, width: usize) -> Vec<Span<'static>> {
    let (mut sum, mut used) = (0.0, 0);
    let mut spans = Vec::new();
    for (amount, fill) in parts {
        sum += amount;
        let until = ((sum / full * width as f64).round() as usize).clamp(used, width);
        spans.push(Span::styled(
            fill.glyph.to_string().repeat(until - used),
            fill.style,
        ));
        used = until;
    }
    spans.push(Span::raw(" ".repeat(width - used)));
    spans
}
