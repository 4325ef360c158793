//! The dialogs that are only read: the keys, and a workload's source code.

use crossterm::event::KeyEvent;
use ratatui::text::{Line, Span};

use super::{Dialog, Reply, read_on};
use crate::event::Header;
use crate::text::{fill_lines, pad, printable};
use crate::tui::keymap::{self, Action, Group};
use crate::tui::theme;
use crate::tui::widgets::{Pane, Selection};
use crate::workload::listing::{self, Listing};

const HELP_WIDTH: usize = 70;
const CODE_WIDTH: usize = 126;

pub struct Pager {
    /// There is at least one page.
    pages: Vec<Page>,
    shown: usize,
    scroll: Selection,
    opener: Action,
}

/// A title, and a function that lays the text out within a width.
type Page = (String, Box<dyn Fn(usize) -> Vec<Line<'static>>>);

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
        let lines = |width| {
            if width < 2 * HELP_WIDTH || groups.len() <= 2 {
                return keys_of(groups);
            }
            let (left, right) = groups.split_at(groups.len().div_ceil(2));
            side_by_side(keys_of(left), keys_of(right))
        };
        Self::new(Action::Help, vec![("Keys".to_owned(), Box::new(lines))])
    }

    /// An attached tree has no code to show.
    pub fn code(header: &Header) -> Option<Self> {
        let scenario = Listing {
            name: "the scenario".to_owned(),
            text: header.source.as_ref()?.text.clone(),
        };
        let files = listing::of(header).into_iter().chain([scenario]);
        let page =
            |Listing { name, text }| -> Page { (name, Box::new(move |it| numbered(&text, it))) };
        Some(Self::new(Action::Code, files.map(page).collect()))
    }
}

fn keys_of(groups: &[Group]) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for group in groups {
        let title = Span::styled(group.title, theme::STRONG);
        lines.extend([Line::default(), title.into()]);
        for (keys, .., help) in group.bindings {
            let keys = format!(" {:<16}", keys.replace("2 3 4 5 6 7 8", "to"));
            lines.push(Span::styled(keys, theme::ACCENT) + Span::raw(*help));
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
        let mut comment_starts = ["//", "%", "# "].iter();
        let style = match comment_starts.any(|it| line.trim_start().starts_with(it)) {
            true => theme::QUIET,
            false => theme::PLAIN,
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
    fn draw(&mut self, screen: Pane<'_>) {
        let (title, lay_out) = &self.pages[self.shown];
        let lines = lay_out(screen.width.saturating_sub(4));
        let (mut title, mut hints) = (title.clone(), "Esc close".to_owned());
        if self.pages.len() > 1 {
            title += &format!(" ({}/{})", self.shown + 1, self.pages.len());
            hints.insert_str(0, "←→ file  ");
        }
        if lines.len() + 2 > screen.height {
            hints.insert_str(0, "↑↓ scroll  ");
        }
        let widths = lines.iter().map(Line::width);
        let width = widths.fold(title.len().max(hints.len()), usize::max);
        let inside = screen.popup(&title, &hints, width, lines.len());
        let shown = self.scroll.scrolled(lines.len(), inside.height);
        inside.put_all(lines.into_iter().skip(shown.start));
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match keymap::action(key, keymap::DIALOG_GROUPS) {
            Some(Action::Sideways(way)) if self.opener == Action::Code => {
                self.shown = way.step(self.shown, 1, self.pages.len());
                self.scroll = Selection::default();
                Reply::Stay
            }
            _ => read_on(key, self.opener, &mut self.scroll),
        }
    }
}
