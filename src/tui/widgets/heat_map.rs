//! A figure as tiles: a row for each series, a column for each x, shaded by y.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Pane;
use crate::plot::{Cell, Figure};
use crate::text::pad;
use crate::tui::theme;

const SHADES: [(&str, Style); 4] = [
    ("░", theme::QUIET),
    ("▒", theme::GOOD),
    ("▓", theme::WARNING),
    ("█", theme::BAD),
];
const NARROWEST: usize = 12;
const WIDEST: usize = 30;
const TALLEST: usize = 8;

pub fn draw(pane: Pane<'_>, figure: &Figure) {
    let grid = figure.grid();
    let (table, key) = pane.split_bottom(1);
    let names = grid.rows.iter().map(|(label, _)| label.width());
    let longest = names.fold(figure.x.label.width(), usize::max);
    let labels = longest.min(pane.width / 3) + 2;
    let width =
        (pane.width.saturating_sub(labels) / grid.columns.len().max(1)).clamp(NARROWEST, WIDEST);
    let pitch = (table.height.saturating_sub(1) / grid.rows.len().max(1)).clamp(1, TALLEST);
    let height = if pitch > 2 { pitch - 1 } else { pitch };

    let heading = grid.columns.iter().fold(
        pad(&format!(" {}", figure.x.label), labels),
        |line, column| line + &format!("{column:^0$} ", width - 1),
    );
    let mut lines = vec![Line::styled(heading, theme::STRONG)];
    for (label, cells) in &grid.rows {
        for row in 0..pitch {
            let has_text = row == (height - 1) / 2;
            let label = if has_text { label } else { "" };
            let mut line = Line::from(pad(&format!(" {label}"), labels));
            let cells = cells
                .iter()
                .map(|cell| cell.as_ref().filter(|_| row < height));
            line.extend(cells.flat_map(|cell| tile(cell, has_text, width)));
            lines.push(line);
        }
    }
    table.put_all(lines);

    let shades = SHADES.map(|(shade, style)| Span::styled(shade.repeat(2), style));
    let ends = [" lowest ", " highest"].map(Span::raw);
    key.put(0, [&ends[..1], &shades, &ends[1..]].concat());
}

/// One line of a tile, with the gap after it.
fn tile(cell: Option<&Cell>, has_text: bool, width: usize) -> Vec<Span<'static>> {
    let Some(cell) = cell else {
        return vec![Span::raw(" ".repeat(width))];
    };
    let (shade, style) = SHADES[((cell.heat * 4.0) as usize).min(3)];
    let text = String::from_iter(has_text.then(|| format!(" {} ", cell.text)));
    let around = (width - 1).saturating_sub(text.width());
    vec![
        Span::styled(shade.repeat(around / 2), style),
        Span::styled(text, theme::STRONG),
        Span::styled(shade.repeat(around.div_ceil(2)) + " ", style),
    ]
}
