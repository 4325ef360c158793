//! A timeline's lanes: a row of cells for each, under the number that could run and a time axis.

use std::collections::HashSet;

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::Pane;
use crate::analysis::lanes::Traced;
use crate::analysis::lanes::picture::{Arrow, Cell, View};
use crate::analysis::lanes::rows::Row;
use crate::event::{LaneState, Nanos};
use crate::text::count;
use crate::tui::theme::{self, EIGHTHS};

/// Both ends of a message get one of these, in the order of sending. The letters of states are left out.
const MESSAGE_MARKS: &str = "123456789abcefghijklmnopqrsuvwyABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DEEPEST_INDENT: usize = 5;

/// Each state has a glyph of its own, so that the picture reads without colour.
fn look(cell: Cell) -> (char, Style) {
    let (glyph, colour) = match cell {
        Cell::Critical => ('▇', Color::Cyan),
        Cell::In(LaneState::Running) => ('▃', Color::Green),
        Cell::In(LaneState::Spinning) => ('~', Color::Yellow),
        Cell::In(LaneState::Ready) => ('░', Color::Yellow),
        Cell::In(LaneState::Lock) => ('x', Color::Red),
        Cell::In(LaneState::Pipe) => ('=', Color::Blue),
        Cell::In(LaneState::Disk) => ('d', Color::Magenta),
        Cell::In(LaneState::Timer) => ('t', Color::Blue),
        Cell::In(LaneState::Child) => ('─', Color::DarkGray),
        Cell::In(LaneState::Condition | LaneState::Receive) => ('·', Color::DarkGray),
        Cell::In(LaneState::Asleep) => (',', Color::DarkGray),
        Cell::In(LaneState::Zombie) => ('z', Color::Red),
    };
    (glyph, Style::new().fg(colour))
}

pub struct Lanes<'a> {
    pub traced: &'a Traced,
    pub view: View,
    /// The rows in view, and which of them is selected.
    pub rows: &'a [Row],
    pub selected: usize,
    pub cursor: Nanos,
}

/// The panes of the labels and of the cells.
pub fn split(pane: Pane<'_>) -> (Pane<'_>, Pane<'_>) {
    pane.split_left((pane.width / 4).min(28))
}

impl Lanes<'_> {
    /// The rows above the lanes, in an area of this height.
    pub fn head_rows(height: usize) -> usize {
        1 + (height / 6).clamp(1, 4)
    }

    /// Returns the legend of what it has drawn.
    pub fn draw(&self, pane: Pane<'_>) -> Vec<Span<'static>> {
        let (head, body) = pane.split_top(Self::head_rows(pane.height));
        let (chart, axis) = head.split_bottom(1);
        self.draw_runnable(chart);
        self.draw_axis(split(axis).1);
        let (labels, cells) = split(body);
        let spacing = (body.height / self.rows.len().max(1)).clamp(1, 2);
        let mut seen = HashSet::new();
        for (index, row) in self.rows.iter().enumerate() {
            let (y, is_selected) = (index * spacing, index == self.selected);
            let label = format!("{}{}", " ".repeat(row.depth.min(DEEPEST_INDENT)), row.label);
            let label = match is_selected {
                true => Span::styled(format!("▸{label}"), theme::ACCENT),
                false => Span::raw(format!(" {label}")),
            };
            let (room, _) = labels.split_left(labels.width.saturating_sub(1));
            room.put(y, label);
            for (x, cell) in self.view.cells(self.traced, row).into_iter().enumerate() {
                if let Some((glyph, style)) = cell.map(look) {
                    cells.write([x, y], glyph, style);
                }
                seen.extend(cell);
            }
            self.draw_life(cells, y, row);
        }
        let most = self.view.columns.min(MESSAGE_MARKS.len());
        let messages = &self.traced.timeline.messages;
        let arrows = self.view.arrows(self.traced, messages, self.rows, most);
        self.draw_arrows(cells, spacing, arrows.as_deref().unwrap_or(&[]));
        if let Some(x) = self.view.column(self.cursor) {
            let place = [x, self.selected * spacing];
            cells.with_cell(place, |cell| _ = cell.set_style(theme::SELECTED));
        }
        let entry = |cell: Cell| theme::legend_entry(look(cell), cell.words());
        let entries = Cell::all().filter(|it| seen.contains(it)).flat_map(entry);
        let is_crowded = arrows.is_none() && !messages.is_empty();
        let has_race = arrows.iter().flatten().any(|it| it.is_overtaken);
        entries
            .chain(has_race.then(|| Span::styled(" ! overtaken", theme::WARNING)))
            .chain(is_crowded.then(|| Span::styled(" + shows messages", theme::QUIET)))
            .collect()
    }

    /// Solid as far as there are cores, and shaded above that.
    fn draw_runnable(&self, pane: Pane<'_>) {
        let (timeline, (labels, chart)) = (&self.traced.timeline, split(pane));
        let (runnable, height) = (self.view.runnable(timeline), pane.height);
        let cores = Some(timeline.cores).filter(|cores| *cores < usize::MAX);
        let most = runnable.iter().copied().fold(1.0, f64::max).round();
        let top = most.max(cores.unwrap_or_default() as f64);
        let lines = [
            format!(" could run: {most}"),
            cores.map_or(String::new(), |it| format!(" {}", count(it, "core"))),
        ];
        labels.put_all(lines.map(|line| Span::styled(line, theme::QUIET)));
        for (x, number) in runnable.into_iter().enumerate() {
            let eighths = (number / top * (8 * height) as f64).round() as usize;
            for level in (0..height).take_while(|level| eighths > 8 * level) {
                let filled = (eighths - 8 * level).min(8);
                let middle = (level as f64 + 0.5) / height as f64 * top;
                let (glyph, style) = match middle > timeline.cores as f64 {
                    true if filled < 4 => continue,
                    true => look(Cell::In(LaneState::Ready)),
                    false => (EIGHTHS[filled - 1], theme::GOOD),
                };
                chart.write([x, height - 1 - level], glyph, style);
            }
        }
    }

    fn draw_axis(&self, pane: Pane<'_>) {
        let columns = self.view.columns;
        let write = |x: usize, text: String, style| {
            let (_, rest) = pane.split_left(x);
            if text.chars().count() <= rest.width || style != theme::QUIET {
                rest.put(0, Span::styled(text, style));
            }
        };
        for (place, text) in self.view.ticks(columns / 11) {
            let x = (place * columns as f64) as usize;
            // A label that has lost a digit to the cursor would mislead.
            let covers = |cursor: usize| (x + 1..=x + text.chars().count()).contains(&cursor);
            let is_covered = self.view.column(self.cursor).is_some_and(covers);
            let text = if is_covered { "" } else { &text };
            write(x, format!("│{text}"), theme::QUIET);
        }
        let marks = self.traced.timeline.marks.iter();
        let marks = marks.map(|(time, name)| (*time, format!("◆{name}"), theme::WARNING));
        for (time, text, style) in marks.chain([(self.cursor, "▼".to_owned(), theme::ACCENT)]) {
            if let Some(x) = self.view.column(time) {
                write(x, text, style);
            }
        }
    }

    /// A fork and an exit stand just outside the lane, and an exec on it, where it is long enough.
    fn draw_life(&self, pane: Pane<'_>, y: usize, row: &Row) {
        let [only] = row.lanes[..] else { return };
        let (lane, view) = (&self.traced.timeline.lanes[only], self.view);
        let start = view.column(lane.start).filter(|_| lane.parent.is_some());
        let end = view.column(lane.end()).filter(|_| lane.has_exited);
        let (before, after) = (start.and_then(|x| x.checked_sub(1)), end.map(|x| x + 1));
        let is_inside = |time: &&Nanos| view.x(**time) - view.x(lane.start) >= 1.0;
        let execs = lane.execs.iter().filter(is_inside);
        let execs = execs.map(|time| (view.column(*time), '»'));
        for (x, glyph) in [(before, '└'), (after, '┤')].into_iter().chain(execs) {
            if let Some(x) = x {
                pane.write([x, y], glyph, theme::QUIET);
            }
        }
    }

    /// A line crosses only empty and sleeping cells.
    fn draw_arrows(&self, pane: Pane<'_>, spacing: usize, arrows: &[Arrow]) {
        let are_messages = !self.traced.timeline.messages.is_empty();
        let mut ends = Vec::new();
        for (arrow, mark) in arrows.iter().zip(MESSAGE_MARKS.chars()) {
            let times = [arrow.message.sent, arrow.message.arrived];
            let [from, to] = arrow.rows.map(|row| Some(spacing * row?));
            if are_messages {
                let [sent, taken] = times.map(|time| self.view.column(time));
                ends.push((sent.zip(from), mark, theme::STRONG.fg(Color::Reset)));
                ends.push((taken.zip(to), mark, theme::CHOSEN));
                let beside = taken
                    .zip(to)
                    .map(|(x, y)| (x + 2 - spacing, y + spacing - 1));
                ends.push((beside.filter(|_| arrow.is_overtaken), '!', theme::WARNING));
            }
            let Some((from, to)) = from.zip(to) else {
                continue;
            };
            let [left, right] = times.map(|time| self.view.x(time));
            let glyph = match (right - left < from.abs_diff(to) as f64 / 2.0, from < to) {
                (true, true) => '↓',
                (true, false) => '↑',
                (false, true) => '╲',
                (false, false) => '╱',
            };
            for y in from.min(to) + 1..from.max(to) {
                let x = left + (right - left) * y.abs_diff(from) as f64 / to.abs_diff(from) as f64;
                pane.with_cell([x as usize, y], |cell| {
                    if x >= 0.0 && (cell.symbol() == " " || cell.fg == Color::DarkGray) {
                        cell.set_char(glyph).set_fg(Color::Cyan);
                    }
                });
            }
        }
        for (place, mark, style) in ends {
            if let Some(place) = place {
                pane.write(place.into(), mark, style);
            }
        }
    }
}
