//! The list of a node's leading processes, or of its largest ETS tables.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::node::ShownNode;
use crate::analysis::beam::{Figure, Listing};
use crate::event::BeamProcess;
use crate::tui::dialogs::Pager;
use crate::tui::effect::Effect;
use crate::tui::theme;
use crate::tui::widgets::empty_panel;
use crate::tui::widgets::table::{Column, Row, Table, TableState};
use crate::units::SECOND;

const NOT_SCANNED: &str = "Not scanned yet: a scan gets under 1% of the time. Press a to scan now.";
const NEVER_SCANNED: &str = "The trial was too short for a scan, which gets under 1% of the time.";
/// The least widths of the columns of [`Figure::ALL`].
const FIGURE_WIDTHS: [usize; 5] = [10, 8, 7, 8, 6];
/// A list that is this much older than the counters says so.
const OLD_SECONDS: u64 = 5;

#[derive(Default)]
pub struct List {
    pub state: TableState,
    pub shows_tables: bool,
    /// The pid of each row, as last drawn.
    pids: Vec<String>,
}

impl List {
    pub fn switch_view(&mut self) {
        self.shows_tables ^= true;
        self.state = TableState {
            filter: std::mem::take(&mut self.state.filter),
            ..TableState::default()
        };
    }

    pub fn open(&mut self, node: &ShownNode<'_>) -> Effect {
        let listing = Listing::latest(node.samples).filter(|_| !self.shows_tables);
        let processes = listing.map(|it| self.processes(it)).unwrap_or_default();
        let selected = processes.get(self.state.selection.index);
        selected.map_or(Effect::Nothing, |process| {
            Effect::ask(Pager::stack(process))
        })
    }

    /// `None` for the leaders of each figure in turn.
    fn order(&self) -> Option<Figure> {
        Some(Figure::ALL[self.state.sorted_figure(Figure::ALL.len())?])
    }

    /// Once the user has moved the selection, it follows its process as the order changes.
    fn processes<'a>(&mut self, listing: Listing<'a>) -> Vec<&'a BeamProcess> {
        let mut processes = listing.processes(self.order());
        let state = &mut self.state;
        processes.retain(|it| state.matches(&it.name) || state.matches(&it.pid));
        let selected = self
            .pids
            .get(state.selection.index)
            .filter(|_| state.has_moved);
        let followed = processes.iter().position(|it| Some(&it.pid) == selected);
        state.selection.index = followed.unwrap_or(state.selection.index);
        self.pids = processes.iter().map(|it| it.pid.clone()).collect();
        processes
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, node: &ShownNode<'_>) {
        let title = match (self.shows_tables, self.order()) {
            (true, _) => "The largest ETS tables".to_owned(),
            (false, Some(figure)) => format!("Erlang processes, by {}", figure.name()),
            (false, None) => "The largest and busiest Erlang processes".to_owned(),
        };
        let Some(listing) = Listing::latest(node.samples) else {
            let why = match node.trial.end {
                _ if node.samples.is_empty() => node.why_empty(),
                Some(_) => NEVER_SCANNED,
                None => NOT_SCANNED,
            };
            return empty_panel(buffer, area, &title, why);
        };
        let age = (node.samples.last()).map_or(0, |(time, _)| (time - listing.time) / SECOND);
        let age = (age >= OLD_SECONDS).then(|| format!("{age} s old"));
        let doubts = age
            .into_iter()
            .chain(listing.progress().filter(|_| !self.shows_tables));
        let legend = doubts
            .map(|it| Span::styled(format!(" {it} "), theme::DOUBT))
            .collect();
        let why_empty = "None is listed.".into();
        if self.shows_tables {
            let (table, rows) = Table::of_report(listing.ets_tables(usize::MAX));
            let table = Table {
                title,
                legend,
                why_empty,
                ..table
            };
            return table.draw_sorted(buffer, area, &mut self.state, rows);
        }
        let names = [
            Column::text("pid", 16..=16),
            Column::text("name", 8..=usize::MAX),
            Column::rest(0),
        ];
        let figures =
            Figure::ALL.map(|it| Column::figure(it.heading(), FIGURE_WIDTHS[it as usize]));
        let table = Table {
            legend,
            why_empty,
            sorted_figure: self.state.sorted_figure(figures.len()),
            has_pointer: true,
            ..Table::new(title, names.into_iter().chain(figures))
        };
        let processes = self.processes(listing);
        table.draw(buffer, area, &mut self.state, processes, |process| {
            Row::new([&process.pid, &process.name, ""]).and(Figure::ALL.map(|it| it.text(process)))
        });
    }
}
