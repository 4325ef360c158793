//! Axes with round ticks, around a plotting area.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::plot::Axis;
use crate::text::pad_left;
use crate::tui::theme;

/// Which of `cells` a position from 0 to 1 falls in.
pub fn cell(position: f64, cells: u16) -> u16 {
    ((position * f64::from(cells)) as u16).min(cells.saturating_sub(1))
}

/// Returns the plotting area; `None` if there is no room for one.
pub fn draw(buffer: &mut Buffer, area: Rect, x: &Axis, y: &Axis) -> Option<Rect> {
    let height = area.height.checked_sub(2).filter(|height| *height > 0)?;
    let y_ticks = y.ticks(usize::from(height).div_ceil(2).clamp(3, 7));
    let labels = y_ticks.iter().map(|(_, label)| label.width());
    let margin = labels.fold(4, usize::max) as u16 + 1;
    let width = area.width.checked_sub(margin).filter(|width| *width > 3)?;
    let plot = Rect::new(area.x + margin, area.y, width, height);
    draw_y(buffer, area, plot, &y_ticks);
    buffer.set_string(plot.x - 1, plot.bottom(), "└", theme::QUIET);
    draw_x(buffer, Rect::new(plot.x, plot.bottom(), width, 2), x);
    Some(plot)
}

/// Draws the y axis in the columns of `area` that are left of `plot`.
pub fn draw_y(buffer: &mut Buffer, area: Rect, plot: Rect, ticks: &[(f64, String)]) {
    let margin = usize::from(plot.x - 1 - area.x);
    for row in plot.top()..plot.bottom() {
        buffer.set_string(plot.x - 1, row, "│", theme::QUIET);
    }
    for (position, label) in ticks {
        let row = plot.bottom() - 1 - cell(*position, plot.height);
        buffer.set_string(area.x, row, pad_left(label, margin), theme::PLAIN);
        buffer.set_string(plot.x - 1, row, "┤", theme::QUIET);
    }
}

/// Draws the x axis in two rows: the line, and the labels.
pub fn draw_x(buffer: &mut Buffer, area: Rect, axis: &Axis) {
    buffer.set_string(area.x, area.y, "─".repeat(area.width.into()), theme::QUIET);
    let mut free_from = area.x.saturating_sub(1);
    for (position, label) in axis.ticks(usize::from(area.width / 7).min(10)) {
        let (column, width) = (area.x + cell(position, area.width), label.width() as u16);
        let start = column
            .saturating_sub(width / 2)
            .min(area.right().saturating_sub(width));
        if start >= free_from {
            buffer.set_string(column, area.y, "┬", theme::QUIET);
            buffer.set_string(start, area.y + 1, label, theme::PLAIN);
            free_from = start + width + 1;
        }
    }
}
