//! A timeline's lanes: a row of cells for each, under the number that could run and a time axis.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::{put, split_top};
use crate::analysis::lanes::Traced;
use crate::analysis::lanes::picture::{Arrow, Cell, View};
use crate::analysis::lanes::rows::Row;
use crate::event::{LaneState, Nanos};
use crate::text::count;
use crate::tui::theme::{self, EIGHTHS};

/// Both ends of a message get one of these, in the order of sending.
const MESSAGE_MARKS: &str = "123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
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

/// The labels' area and the cells'.
pub fn split(area: Rect) -> [Rect; 2] {
    let width = (area.width / 4).min(28);
    let labels = Rect { width, ..area };
    let cells = Rect::new(labels.right(), area.y, area.width - width, area.height);
    [labels, cells]
}

fn set(buffer: &mut Buffer, area: Rect, [column, row]: [usize; 2], glyph: char, style: Style) {
    if column < area.width.into() && row < area.height.into() {
        buffer[(area.x + column as u16, area.y + row as u16)]
            .set_char(glyph)
            .set_style(style);
    }
}

impl Lanes<'_> {
    /// The rows above the lanes, in an area of this height.
    pub fn head_rows(height: u16) -> usize {
        1 + usize::from(height / 6).clamp(1, 4)
    }

    /// Returns the legend of what it has drawn.
    pub fn draw(&self, buffer: &mut Buffer, area: Rect) -> Vec<Span<'static>> {
        let (head, body) = split_top(area, Self::head_rows(area.height));
        let (chart, axis) = split_top(head, usize::from(head.height).saturating_sub(1));
        self.draw_runnable(buffer, chart);
        self.draw_axis(buffer, split(axis)[1]);
        let [labels, cells] = split(body);
        let spacing = (usize::from(body.height) / self.rows.len().max(1)).clamp(1, 2);
        let mut seen = HashSet::new();
        for (index, row) in self.rows.iter().enumerate() {
            let (y, is_selected) = (index * spacing, index == self.selected);
            let label = format!("{}{}", " ".repeat(row.depth.min(DEEPEST_INDENT)), row.label);
            let (pointer, style) = if is_selected {
                ('▸', theme::ACCENT)
            } else {
                (' ', theme::PLAIN)
            };
            let room = Rect {
                width: labels.width.saturating_sub(1),
                ..labels
            };
            let label = Span::styled(format!("{pointer}{label}"), style);
            put(buffer, room, y, label);
            for (x, cell) in self.view.cells(self.traced, row).into_iter().enumerate() {
                if let Some((glyph, style)) = cell.map(look) {
                    set(buffer, cells, [x, y], glyph, style);
                }
                seen.extend(cell);
            }
            self.draw_life(buffer, cells, y, row);
        }
        let most = self.view.columns.min(MESSAGE_MARKS.len());
        let messages = &self.traced.timeline.messages;
        let arrows = self.view.arrows(self.traced, messages, self.rows, most);
        self.draw_arrows(buffer, cells, spacing, arrows.as_deref().unwrap_or(&[]));
        if let Some(x) = self.view.column(self.cursor) {
            let y = (self.selected * spacing) as u16;
            let at = Rect::new(cells.x + x as u16, cells.y + y, 1, 1);
            buffer.set_style(at.intersection(cells), theme::SELECTED);
        }
        let entries = Cell::all()
            .filter(|cell| seen.contains(cell))
            .flat_map(|cell| {
                let (glyph, style) = look(cell);
                [
                    Span::styled(format!(" {glyph}"), style),
                    Span::raw(format!(" {} ", cell.words())),
                ]
            });
        let is_crowded = arrows.is_none() && !self.traced.timeline.messages.is_empty();
        let has_race = arrows.iter().flatten().any(|it| it.is_overtaken);
        entries
            .chain(has_race.then(|| Span::styled(" ! overtaken", theme::DOUBT)))
            .chain(is_crowded.then(|| Span::styled(" + shows messages", theme::QUIET)))
            .collect()
    }

    /// Solid as far as there are cores, and shaded above that.
    fn draw_runnable(&self, buffer: &mut Buffer, area: Rect) {
        let (timeline, [labels, chart]) = (&self.traced.timeline, split(area));
        let (runnable, height) = (self.view.runnable(timeline), usize::from(area.height));
        let cores = Some(timeline.cores).filter(|cores| *cores < usize::MAX);
        let most = runnable.iter().copied().fold(1.0, f64::max).round();
        let top = most.max(cores.unwrap_or_default() as f64);
        let lines = [
            format!(" could run: {most}"),
            cores.map_or(String::new(), |it| format!(" {}", count(it, "core"))),
        ];
        (lines.into_iter().enumerate())
            .for_each(|(row, line)| put(buffer, labels, row, Span::styled(line, theme::QUIET)));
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
                set(buffer, chart, [x, height - 1 - level], glyph, style);
            }
        }
    }

    fn draw_axis(&self, buffer: &mut Buffer, area: Rect) {
        let columns = self.view.columns;
        let mut write = |x: usize, text: String, style| {
            let width = area.width.saturating_sub(x as u16);
            let rest = Rect::new(area.x + x as u16, area.y, width, area.height);
            if text.chars().count() <= rest.width.into() || style != theme::QUIET {
                put(buffer, rest, 0, Span::styled(text, style));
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
        let marks = marks.map(|(time, name)| (*time, format!("◆{name}"), theme::DOUBT));
        for (time, text, style) in marks.chain([(self.cursor, "▼".to_owned(), theme::ACCENT)]) {
            if let Some(x) = self.view.column(time) {
                write(x, text, style);
            }
        }
    }

    /// A fork and an exit stand just outside the lane, and an exec on it, where it is long enough.
    fn draw_life(&self, buffer: &mut Buffer, area: Rect, y: usize, row: &Row) {
        let [only] = row.lanes[..] else { return };
        let (lane, view) = (&self.traced.timeline.lanes[only], self.view);
        let start = view.column(lane.start).filter(|_| lane.parent.is_some());
        let end = view.column(lane.end()).filter(|_| lane.has_exited);
        let (before, after) = (start.and_then(|x| x.checked_sub(1)), end.map(|x| x + 1));
        let is_inside = |time: &&Nanos| view.x(**time) - view.x(lane.start) >= 1.0;
        let execs = lane.execs.iter().filter(is_inside);
        let execs = execs.map(|time| (view.column(*time), '»'));
        for (x, glyph) in [(before, '└'), (after, '┤')].into_iter().chain(execs) {
            x.into_iter()
                .for_each(|x| set(buffer, area, [x, y], glyph, theme::QUIET));
        }
    }

    /// A line crosses only empty and sleeping cells.
    fn draw_arrows(&self, buffer: &mut Buffer, area: Rect, spacing: usize, arrows: &[Arrow]) {
        let are_messages = !self.traced.timeline.messages.is_empty();
        let mut ends = Vec::new();
        for (arrow, mark) in arrows.iter().zip(MESSAGE_MARKS.chars()) {
            let times = [arrow.message.sent, arrow.message.arrived];
            let [from, to] = arrow.rows.map(|row| Some(spacing * row?));
            if are_messages {
                let [sent, taken] = times.map(|time| self.view.column(time));
                ends.push((sent.zip(from), mark, theme::STRONG));
                ends.push((taken.zip(to), mark, theme::CHOSEN));
                let beside = taken
                    .zip(to.map(|y| y + spacing - 1))
                    .map(|(x, y)| (x + 2 - spacing, y));
                ends.push((beside.filter(|_| arrow.is_overtaken), '!', theme::DOUBT));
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
                let cell = buffer.cell((area.x.saturating_add(x as u16), area.y + y as u16));
                if x >= 0.0 && cell.is_some_and(|it| it.symbol() == " " || it.fg == Color::DarkGray)
                {
                    let style = Style::new().fg(Color::Cyan);
                    set(buffer, area, [x as usize, y], glyph, style);
                }
            }
        }
        for (place, mark, style) in ends {
            place
                .into_iter()
                .for_each(|place| set(buffer, area, place.into(), mark, style));
        }
    }
}
