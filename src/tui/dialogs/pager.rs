//! The dialogs that are only read: the keys, and a workload's source code.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::{Dialog, Reply, read_on};
use crate::event::Header;
use crate::text::{fill_lines, pad, printable};
use crate::tui::keymap::{self, Action, BINDINGS, Group};
use crate::tui::theme;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{popup, put_all};
use crate::workload::listing::{self, Listing};

const HELP_WIDTH: usize = 70;
const CODE_WIDTH: usize = 126;

pub struct Pager {
    /// Never empty.
    pages: Vec<Page>,
    shown: usize,
    scroll: Selection,
    opener: Action,
}

struct Page {
    title: String,
    /// Lays the text out within a width.
    lines: Box<dyn Fn(usize) -> Vec<Line<'static>>>,
}

impl Page {
    fn new(title: String, lines: impl Fn(usize) -> Vec<Line<'static>> + 'static) -> Self {
        let lines = Box::new(lines);
        Self { title, lines }
    }
}

impl Pager {
    fn new(opener: Action, pages: Vec<Page>) -> Self {
        Self {
            pages,
            shown: 0,
            scroll: Selection::default(),
            opener,
        }
    }

    pub fn help(groups: &'static [Group]) -> Self {
        let page = Page::new("Keys".to_owned(), |width| {
            if width < 2 * HELP_WIDTH || groups.len() <= 2 {
                return keys_of(groups);
            }
            let (left, right) = groups.split_at(groups.len().div_ceil(2));
            side_by_side(keys_of(left), keys_of(right))
        });
        Self::new(Action::Help, vec![page])
    }

    /// `None` for an attached tree.
    pub fn code(header: &Header) -> Option<Self> {
        let scenario = Listing {
            name: "the scenario".to_owned(),
            text: header.source.as_ref()?.text.clone(),
        };
        let files = listing::of(header).into_iter().chain([scenario]);
        let page = |file: Listing| Page::new(file.name, move |width| numbered(&file.text, width));
        Some(Self::new(Action::Code, files.map(page).collect()))
    }
}

fn keys_of(groups: &[Group]) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for group in groups {
        lines.extend([
            Line::default(),
            Span::styled(group.title(), theme::STRONG).into(),
        ]);
        for binding in BINDINGS.iter().filter(|binding| binding.group == *group) {
            let keys = Span::styled(
                format!(" {:<16}", binding.keys.replace("2 3 4 5 6 7 8", "to")),
                theme::ACCENT,
            );
            lines.push(keys + Span::raw(binding.help));
        }
    }
    lines.split_off(1)
}

fn side_by_side<'a>(mut left: Vec<Line<'a>>, right: Vec<Line<'a>>) -> Vec<Line<'a>> {
    left.resize(left.len().max(right.len()), Line::default());
    for (left, right) in left.iter_mut().zip(right) {
        left.push_span(pad("", HELP_WIDTH.saturating_sub(left.width())));
        left.extend(right);
    }
    left
}

fn numbered(text: &str, width: usize) -> Vec<Line<'static>> {
    const MARGIN: usize = 5;
    let width = width.clamp(MARGIN + 1, CODE_WIDTH) - MARGIN;
    let mut rows = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let line = printable(&line.replace('\t', "    "));
        let is_comment = ["//", "%", "# "]
            .iter()
            .any(|it| line.trim_start().starts_with(it));
        let style = if is_comment {
            theme::QUIET
        } else {
            theme::PLAIN
        };
        let mut pieces = fill_lines(line.split_inclusive(' '), [width; 2]);
        pieces.resize(pieces.len().max(1), String::new());
        let mut number = (index + 1).to_string();
        for piece in pieces {
            let margin = Span::styled(format!("{:>4} ", std::mem::take(&mut number)), theme::QUIET);
            rows.push(margin + Span::styled(piece, style));
        }
    }
    rows
}

impl Dialog for Pager {
    fn draw(&mut self, buffer: &mut Buffer) {
        let page = &self.pages[self.shown];
        let lines = (page.lines)(usize::from(buffer.area.width).saturating_sub(4));
        let (mut title, mut hints) = (page.title.clone(), "Esc close".to_owned());
        if self.pages.len() > 1 {
            title += &format!(" ({}/{})", self.shown + 1, self.pages.len());
            hints.insert_str(0, "←→ file  ");
        }
        if lines.len() + 2 > buffer.area.height.into() {
            hints.insert_str(0, "↑↓ scroll  ");
        }
        let width = lines
            .iter()
            .map(Line::width)
            .fold(title.len().max(hints.len()), usize::max);
        let inside = popup(buffer, &title, &hints, width, lines.len());
        let shown = self.scroll.scrolled(lines.len(), inside.height.into());
        put_all(buffer, inside, lines.into_iter().skip(shown.start));
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match keymap::action(key, &[Group::Looking]) {
            Some(Action::Sideways(way)) if self.opener == Action::Code => {
                self.shown = way.step(self.shown, 1, self.pages.len());
                self.scroll = Selection::default();
                Reply::Stay
            }
            _ => read_on(key, self.opener, &mut self.scroll),
        }
    }
}
