//! The dialog that explains the figures on a screen, from the glossary.

use crossterm::event::KeyEvent;
use ratatui::text::{Line, Span};

use super::{Dialog, Reply, draw_choices, read_on};
use crate::analysis::run::Process;
use crate::catalogue::glossary;
use crate::event::Memory;
use crate::text::pad;
use crate::tui::figures::Figures;
use crate::tui::keymap::Action;
use crate::tui::shown::Shown;
use crate::tui::widgets::{Pane, Selection, wrapped};
use crate::tui::{columns, theme};
use crate::units::short_kib;

pub struct Explain {
    pub terms: Vec<String>,
    pub selection: Selection,
    /// The selected process's name and memory.
    process: Option<(String, Memory)>,
}

impl Explain {
    pub fn new(terms: &[&str], selected: Option<(&Process, Shown<'_>)>) -> Self {
        let process = selected.and_then(|(process, shown)| {
            let memory = Figures::of(process, &shown).memory.or(process.peak)?;
            Some((process.name.clone(), memory))
        });
        Self {
            terms: terms.iter().map(|it| it.to_string()).collect(),
            selection: Selection::default(),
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
    let row = |kind, [private, shared]: [Line<'static>; 2]| {
        Line::from([vec![pad(kind, 11).into()], private.spans, shared.spans].concat())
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
    fn draw(&mut self, screen: Pane<'_>) {
        let hints = "↑↓ other figures  Esc close";
        let inside = screen.popup("What the figures mean", hints, 72, 14);
        let longest = self.terms.iter().map(String::len).fold(0, usize::max);
        let (list, side) = inside.split_left(longest.min(22) + 3);
        let (_, side) = side.split_left(1);
        draw_choices(list, &self.terms, &mut self.selection);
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
        side.put_all(lines);
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        read_on(key, Action::Explain, &mut self.selection)
    }
}
