//! Drawing helpers that know nothing about runs.

pub mod area;
mod axes;
pub mod chart;
pub mod figure;
pub mod flame;
pub mod heat_map;
pub mod lanes;
mod pane;
mod selection;
pub mod table;
mod text_field;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub use pane::{Pane, frame, text_of};
pub use selection::Selection;
pub use text_field::TextField;

use super::theme::Fill;
use crate::text::{clip, printable, wrap};

/// Makes a line safe to show. One that is too long ends in an ellipsis.
fn clipped(mut line: Line<'_>, mut room: usize) -> Line<'_> {
    for span in &mut line.spans {
        span.content = clip(&printable(&span.content), room).into();
        room = room.saturating_sub(span.width());
    }
    line
}

pub fn wrapped(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let lines = wrap(text, width.max(1)).into_iter();
    lines.map(|line| Line::styled(line, style)).collect()
}

/// A stacked bar, padded to `width`, which a total of `full` would fill.
pub fn bar(parts: &[(f64, Fill)], full: f64, width: usize) -> Vec<Span<'static>> {
    let (mut sum, mut used) = (0.0, 0);
    let mut spans = Vec::new();
    for (amount, fill) in parts {
        sum += amount;
        let until = ((sum / full * width as f64).round() as usize).clamp(used, width);
        let blocks = fill.glyph.to_string().repeat(until - used);
        spans.push(Span::styled(blocks, fill.style));
        used = until;
    }
    spans.push(Span::raw(" ".repeat(width - used)));
    spans
}
