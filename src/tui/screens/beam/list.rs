//! One of a node's lists at a time: its processes, tables, groups, ports or limits.

use ratatui::text::Span;

use super::node::ShownNode;
use crate::analysis::beam::lists::List;
use crate::tui::keymap::Way;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Column, Table, TableState};
use crate::units::SECOND;

const NOT_SCANNED: &str = "Not scanned yet: a scan gets under 1% of the time. Press a to scan now.";
const NEVER_SCANNED: &str = "The trial was too short for a scan, which gets under 1% of the time.";
/// Figures are dropped before a name is cut shorter than this.
const NAME_WIDTH: usize = 24;
/// A list that is this much older than the counters says so.
const OLD_SECONDS: u64 = 10;

#[derive(Default)]
pub struct Lists {
    pub state: TableState,
    pub shown: List,
    /// The first cell of each row as last drawn, which for a process is its pid.
    keys: Vec<String>,
}

impl Lists {
    pub fn switch(&mut self, way: Way) {
        self.shown = List::ALL[way.around(self.shown as usize, List::ALL.len())];
        self.state = TableState {
            filter: std::mem::take(&mut self.state.filter),
            ..TableState::default()
        };
    }

    pub fn selected_pid(&self) -> Option<&String> {
        let key = self.keys.get(self.state.selection.index);
        key.filter(|_| self.shown == List::Processes)
    }

    pub fn draw(&mut self, pane: Pane<'_>, node: &ShownNode<'_>) {
        let history = node.history();
        let (mut table, mut rows) = Table::of_report(self.shown.table(history));
        if let Some(first) = table.title.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        let age = self.shown.age(history).map(|age| age / SECOND);
        let old = age
            .filter(|age| *age >= OLD_SECONDS)
            .map(|age| format!("{age} s old"));
        let progress = history.progress().filter(|_| self.shown == List::Processes);
        let doubts = old.into_iter().chain(progress);
        table.legend =
            Vec::from_iter(doubts.map(|it| Span::styled(format!(" {it} "), theme::WARNING)));
        table.extra_gap = 0;
        for column in table.columns.iter_mut().filter(|it| it.name == "name") {
            *column = Column::text("name", NAME_WIDTH..=usize::MAX);
        }
        table.why_empty = match (age, node.trial.end) {
            _ if node.samples.is_empty() => node.why_empty(),
            (Some(_), _) => "None is listed.",
            (None, Some(_)) => NEVER_SCANNED,
            (None, None) => NOT_SCANNED,
        }
        .into();
        table.arrange(&self.state, &mut rows);
        // Once the user has moved the selection, it follows its process as the order changes.
        let keys = Vec::from_iter(rows.iter().map(|row| row.cells[0].line.to_string()));
        let selected = self.selected_pid().filter(|_| self.state.has_moved);
        if let Some(index) = keys.iter().position(|key| Some(key) == selected) {
            self.state.selection.index = index;
        }
        self.keys = keys;
        table.draw(pane, &mut self.state, rows, |row| row);
    }
}
