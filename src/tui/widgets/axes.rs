//! Axes with round ticks, around a plotting area.

use unicode_width::UnicodeWidthStr;

use super::Pane;
use crate::plot::Axis;
use crate::text::pad_left;
use crate::tui::theme;

/// Which of `cells` a position from 0 to 1 falls in.
pub fn cell(position: f64, cells: usize) -> usize {
    ((position * cells as f64) as usize).min(cells.saturating_sub(1))
}

/// The row of a position from 0 at the bottom to 1 at the top.
pub fn row(position: f64, pane: Pane<'_>) -> usize {
    pane.height.saturating_sub(1 + cell(position, pane.height))
}

/// Returns the plotting area; `None` if there is no room for one.
pub fn draw<'a>(pane: Pane<'a>, x: &Axis, y: &Axis) -> Option<Pane<'a>> {
    let (upper, lower) = pane.split_bottom(2);
    let y_ticks = y.ticks(upper.height.div_ceil(2).clamp(3, 7));
    let labels = y_ticks.iter().map(|(_, label)| label.width());
    let margin = labels.fold(4, usize::max) + 1;
    let (left, plot) = upper.split_left(margin);
    if plot.height == 0 || plot.width <= 3 {
        return None;
    }
    draw_y(left, &y_ticks);
    lower.write([margin - 1, 0], '└', theme::QUIET);
    draw_x(lower, margin, x);
    Some(plot)
}

pub fn draw_y(pane: Pane<'_>, ticks: &[(f64, String)]) {
    let edge = pane.width.saturating_sub(1);
    (0..pane.height).for_each(|y| pane.write([edge, y], '│', theme::QUIET));
    for (position, label) in ticks {
        let y = row(*position, pane);
        pane.write([0, y], pad_left(label, edge), theme::PLAIN);
        pane.write([edge, y], '┤', theme::QUIET);
    }
}

/// Draws the x axis in two rows, the line and the labels, from column `margin` on.
pub fn draw_x(pane: Pane<'_>, margin: usize, axis: &Axis) {
    let length = pane.width.saturating_sub(margin);
    pane.write([margin, 0], "─".repeat(length), theme::QUIET);
    let mut free_from = margin.saturating_sub(1);
    for (position, label) in axis.ticks((length / 7).min(10)) {
        let (x, width) = (margin + cell(position, length), label.width());
        let start = (x.saturating_sub(width / 2)).min(pane.width.saturating_sub(width));
        if start >= free_from {
            pane.write([x, 0], '┬', theme::QUIET);
            pane.write([start, 1], label, theme::PLAIN);
            free_from = start + width + 1;
        }
    }
}
