//! The line of key hints under every screen.

use ratatui::text::{Line, Span};

use super::keymap::{self, Action, Group};
use super::theme;
use super::widgets::Pane;

/// A longer footer is not read. The hints for help and quit come on top of these.
const MOST_HINTS: usize = 6;

/// An action, with another word than its usual one.
pub type Hint = (Action, Option<&'static str>);

pub fn plain(actions: &[Action]) -> Vec<Hint> {
    actions.iter().map(|action| (*action, None)).collect()
}

/// Draws the first few of `hints`, and all of `always`.
pub fn draw(pane: Pane<'_>, groups: &[Group], hints: &[Hint], always: &[Hint], aside: &str) {
    let line = |&(action, word): &Hint| {
        let (keys, usual) = keymap::hint(action, groups)?;
        let word = Span::raw(format!(" {} ", word.unwrap_or(usual)));
        Some(Span::styled(format!(" {keys}"), theme::ACCENT) + word)
    };

    let always = Line::from_iter(always.iter().filter_map(line).flatten());
    let aside = Line::styled(if pane.width >= 100 { aside } else { "" }, theme::QUIET);
    let mut used = always.width() + aside.width();
    let lines = hints.iter().filter_map(line).take(MOST_HINTS);
    let fitting = lines.take_while(|hint| {
        used += hint.width();
        used <= pane.width
    });
    let hints = fitting.flatten().chain(always).collect();
    pane.put_apart(hints, aside);
}
