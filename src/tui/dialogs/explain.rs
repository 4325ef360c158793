//! The dialog that explains the figures on a screen, from the glossary.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Span};

use super::{Dialog, Reply, draw_choices, read_on};
use crate::catalogue::glossary;
use crate::event::Memory;
use crate::text::pad;
use crate::tui::keymap::Action;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{popup, put_all, wrapped};
use crate::tui::{columns, theme};
use crate::units::short_kib;

pub struct Explain {
    terms: Vec<String>,
    selection: Selection,
    /// The selected process's name and memory.
    process: Option<(String, Memory)>,
}

impl Explain {
    pub fn new((terms, selected): (Vec<String>, usize), process: Option<(String, Memory)>) -> Self {
        Self {
            selection: Selection::at(selected, terms.len()),
            terms,
            process,
        }
    }
}

/// A process's memory as private or shared, and anonymous or file-backed. The kernel gives one figure
/// for both kinds of file pages, and counts a private file page as anonymous once it is written.
fn four_kinds(name: &str, memory: &Memory) -> Vec<Line<'static>> {
    let cell = |index: usize, kib: u64| {
        let fill = theme::RESIDENT[index];
        let figure = format!(" {} {}", fill.name, short_kib(kib));
        Span::styled(fill.glyph.to_string(), fill.style)
            + Span::styled(pad(&figure, 19), theme::STRONG)
    };
    let row = |kind: &str, cells: [Line<'static>; 2]| {
        Line::from_iter(
            [Span::raw(pad(kind, 11))]
                .into_iter()
                .chain(cells.into_iter().flatten()),
        )
    };
    let words =
        |private, shared, style| Line::styled(format!("{:11}{private:20}{shared}", ""), style);
    vec![
        Line::default(),
        Line::styled(format!("The four kinds in {name}"), theme::STRONG),
        words("private", "shared", theme::PLAIN),
        row("anonymous", [cell(0, memory.anon), cell(1, memory.shmem)]),
        words("heap, stack", "MAP_SHARED, shm", theme::QUIET),
        row("file", [cell(2, memory.file), "also in RSfd".into()]),
        words("program, libraries", "mapped data files", theme::QUIET),
    ]
}

impl Dialog for Explain {
    fn draw(&mut self, buffer: &mut Buffer) {
        let hints = "↑↓ other figures  Esc close";
        let inside = popup(buffer, "What the figures mean", hints, 72, 14);
        let names = self
            .terms
            .iter()
            .map(String::len)
            .fold(0, usize::max)
            .min(22);
        let widths = [Constraint::Length(names as u16 + 3), Constraint::Fill(1)];
        let [list, side] = Layout::horizontal(widths).spacing(1).areas(inside);
        draw_choices(buffer, list, &self.terms, &mut self.selection);
        let Some(term) = self.terms.get(self.selection.index) else {
            return;
        };
        let text = glossary::explain(term).unwrap_or_else(|| "A metric that this scenario or its workload defines; the ending of its name gives its unit.".to_owned());
        let mut lines = wrapped(&text, side.width, theme::PLAIN);
        if let Some((name, memory)) = &self.process
            && columns::MEMORY.iter().any(|column| column.name == term)
        {
            lines.extend(four_kinds(name, memory));
        }
        put_all(buffer, side, lines);
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        read_on(key, Action::Explain, &mut self.selection)
    }
}
