//! The table that every screen uses: it lays out its columns, scrolls, filters and sorts.

mod layout;
mod row;

use std::borrow::Cow;

use ratatui::layout::Constraint;
use ratatui::text::{Line, Span};
use ratatui::widgets as ratatui_widgets;
use unicode_width::UnicodeWidthStr;

pub use layout::Column;
pub use row::{Cell, Row};

use self::layout::Kind;
use super::{Pane, Selection};
use crate::analysis::tables;
use crate::tui::keymap::Action;
use crate::tui::theme;
use crate::units::magnitude;

/// What the user has done to a table.
#[derive(Default)]
pub struct TableState {
    pub filter: String,
    pub selection: Selection,
    pub sort_presses: usize,
    /// Whether the user has moved the selection since the order last changed.
    pub has_moved: bool,
    /// Whether the last frame had no room for the table, so that another takes the keys.
    pub is_hidden: bool,
}

impl TableState {
    /// Returns whether the action was one for a table.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Move(motion) => {
                self.selection.go(motion);
                self.has_moved = true;
            }
            Action::Sort => {
                self.sort_presses += 1;
                (self.selection.index, self.has_moved) = (0, false);
            }
            Action::Back if !self.filter.is_empty() => self.filter.clear(),
            _ => return false,
        }
        true
    }

    /// Which of this many figures to sort by. After the last, the table has its own order again.
    pub fn sorted_figure(&self, figures: usize) -> Option<usize> {
        (self.sort_presses % (figures + 1)).checked_sub(1)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.filter.is_empty() || text.to_lowercase().contains(&self.filter.to_lowercase())
    }
}

#[derive(Default)]
pub struct Table<'a> {
    /// Without a title, the table has no panel around it.
    pub title: String,
    pub legend: Vec<Span<'a>>,
    /// Added to the legend while some rows are out of view.
    pub hint_if_cut: &'a str,
    pub why_empty: Cow<'a, str>,
    pub columns: Vec<Column>,
    /// Spaces between columns, besides the one that there always is.
    pub extra_gap: usize,
    /// The figure that the rows are in the order of, and the selected one. Only figures count.
    pub sorted_figure: Option<usize>,
    pub selected_figure: Option<usize>,
    /// Whether ↑ and ↓ move a pointer, where otherwise they scroll.
    pub has_pointer: bool,
    pub above: Vec<Line<'a>>,
    /// Stays under the heading while the rows scroll.
    pub pinned: Option<Row<'a>>,
    pub below: Vec<Line<'a>>,
}

impl<'a> Table<'a> {
    pub fn new(title: impl Into<String>, columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            title: title.into(),
            columns: columns.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A table of the reports, with its rows for [`Self::draw_sorted`].
    pub fn of_report(table: tables::Table) -> (Self, Vec<Row<'a>>) {
        let column = |column: &tables::Column| match column.is_numeric {
            true => Column::figure(&column.name, 0),
            false => Column::text(&column.name, 12..=usize::MAX),
        };
        let widget = Self {
            extra_gap: 1,
            has_pointer: true,
            ..Self::new(table.title, table.columns.iter().map(column))
        };
        let cell = |text: String| Cell::figure(magnitude(&text), text);
        let row = |texts: Vec<String>| Row::new(texts.into_iter().map(cell));
        (widget, table.rows.into_iter().map(row).collect())
    }

    /// Keeps the rows that match the filter, and sorts them by their cells' values.
    pub fn arrange(&mut self, state: &TableState, rows: &mut Vec<Row<'a>>) {
        let matches = |cell: &Cell<'_>| state.matches(&cell.line.to_string());
        rows.retain(|row| row.cells.iter().any(matches));
        self.sorted_figure = state.sorted_figure(self.figure_columns().count());
        if let Some(column) = self.column_of(self.sorted_figure) {
            let value = |row: &Row<'_>| row.cells.get(column).and_then(|cell| cell.value);
            sort_descending(rows, value);
        }
    }

    pub fn draw_sorted(mut self, pane: Pane<'_>, state: &mut TableState, mut rows: Vec<Row<'a>>) {
        self.arrange(state, &mut rows);
        self.draw(pane, state, rows, |row| row);
    }

    /// Draws items that are already filtered and in order. Only those in view are made into rows.
    pub fn draw<T>(
        mut self,
        pane: Pane<'_>,
        state: &mut TableState,
        mut items: Vec<T>,
        row: impl FnMut(T) -> Row<'a>,
    ) {
        state.is_hidden = pane.is_empty();
        if state.is_hidden {
            return;
        }
        let borders = if self.title.is_empty() { 0 } else { 2 };
        let fixed_rows = usize::from(self.has_heading()) + usize::from(self.pinned.is_some());
        let taken = borders + fixed_rows + self.above.len() + self.below.len();
        let page = pane.height.saturating_sub(taken);
        let shown = match self.has_pointer {
            true => state.selection.window(items.len(), page),
            false => state.selection.scrolled(items.len(), page),
        };
        if !state.filter.is_empty() {
            self.title += &format!(" /{}", state.filter);
        }
        if shown.len() < items.len() {
            let position = match self.has_pointer {
                true => state.selection.position(),
                false => format!(" {}-{} of {} ", shown.start + 1, shown.end, items.len()),
            };
            self.legend.push(Span::styled(position, theme::QUIET));
            self.legend.push(Span::raw(self.hint_if_cut));
        }
        let inside = match borders {
            0 => pane,
            _ => pane.panel(&self.title, self.legend.drain(..)),
        };
        let body = inside.put_all(self.above.drain(..));
        match (items.is_empty(), state.filter.is_empty()) {
            (true, true) => return body.notice(&self.why_empty),
            (true, false) => return body.notice("Nothing matches the filter; Esc clears it."),
            (false, _) => {}
        }
        let body = body.put_below(std::mem::take(&mut self.below));
        let heading = self.has_heading().then(|| self.heading());
        let pointer = (self.has_pointer).then(|| fixed_rows + state.selection.index - shown.start);
        let rows = heading.into_iter().chain(self.pinned.take());
        let rows = rows.chain(items.drain(shown).map(row)).collect();
        self.draw_rows(body, rows, pointer);
    }

    fn has_heading(&self) -> bool {
        self.columns.iter().any(|column| !column.name.is_empty())
    }

    fn figure_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&index| self.columns[index].kind == Kind::Figure)
    }

    fn column_of(&self, figure: Option<usize>) -> Option<usize> {
        self.figure_columns().nth(figure?)
    }

    fn heading(&self) -> Row<'a> {
        let cell = |(index, Column { name, .. }): (usize, &Column)| {
            let is_at = |figure| self.column_of(figure) == Some(index);
            let arrow = if is_at(self.sorted_figure) { "↓" } else { "" };
            let style = is_at(self.selected_figure).then_some(theme::SELECTED);
            Span::styled(format!("{arrow}{name}"), style.unwrap_or_default())
        };
        Row::new(self.columns.iter().enumerate().map(cell)).style(theme::STRONG)
    }

    fn draw_rows(&self, pane: Pane<'_>, rows: Vec<Row<'a>>, pointer: Option<usize>) {
        let content = |(index, column): (usize, &Column)| {
            let cells = rows.iter().filter_map(|row| row.cells.get(index));
            let with_arrow = column.name.width() + usize::from(column.kind == Kind::Figure);
            cells.fold(with_arrow, |widest, cell| widest.max(cell.line.width()))
        };
        let contents = Vec::from_iter(self.columns.iter().enumerate().map(content));
        // The first cell of the screen's row is the pointer's.
        let (room, gap) = (pane.width.saturating_sub(1), 1 + self.extra_gap);
        let cursor = self.column_of(self.selected_figure.or(self.sorted_figure));
        let widths = layout::widths(&self.columns, &contents, room, gap, cursor.unwrap_or(0));

        let fitted = rows.into_iter().enumerate().map(|(index, row)| {
            let (mark, style) = match Some(index) == pointer {
                true => ("▸", theme::ACCENT),
                false => ("", row.style),
            };
            let (mut cells, mut left) = (vec![ratatui_widgets::Cell::new(mark)], room);
            let placed = row.cells.into_iter().zip(&self.columns).zip(&widths);
            for ((cell, column), &width) in placed.filter(|(_, width)| **width > 0) {
                let line = match column.kind {
                    Kind::Id | Kind::Figure => cell.within(width).right_aligned(),
                    Kind::Text | Kind::Rest => cell.within(width),
                };
                cells.extend([line.into(), "".into()]);
                left = left.saturating_sub(width + gap);
            }
            let tail = row.tail.map(|tail| tail.within(left));
            cells.extend(tail.map(|it| ratatui_widgets::Cell::new(it).column_span(u16::MAX)));
            ratatui_widgets::Row::new(cells).style(style)
        });
        // Gaps are columns too, since ratatui's own spacing would also follow the pointer.
        let placed = widths.iter().filter(|width| **width > 0);
        let lengths = [1].into_iter().chain(placed.flat_map(|&it| [it, gap]));
        let lengths = lengths.map(|length| Constraint::Length(length as u16));
        let table = ratatui_widgets::Table::new(fitted, lengths.chain([Constraint::Fill(1)]));
        pane.render(table.column_spacing(0));
    }
}

/// Items without a value go last, and equal ones keep their order.
pub fn sort_descending<T>(items: &mut [T], value: impl Fn(&T) -> Option<f64>) {
    let key = |item: &T| value(item).filter(|it| !it.is_nan()).unwrap_or(f64::MIN);
    items.sort_by(|a, b| key(b).total_cmp(&key(a)));
}
