//! The line of key hints under every screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::keymap::{self, Action, Group};
use super::theme;
use super::widgets::put_apart;

/// A longer footer is not read. The hints for help and quit come on top of these.
const MOST_HINTS: usize = 6;

/// An action, with another word than its usual one.
pub type Hint = (Action, Option<&'static str>);

/// Draws the first few of `hints`, and always those for help and quit.
pub fn draw(buffer: &mut Buffer, area: Rect, groups: &[Group], hints: &[Hint], aside: &str) {
    let line = |&(action, word): &Hint| {
        let (keys, usual) = keymap::hint(action, groups)?;
        Some(Line::from(vec![
            Span::styled(format!(" {keys}"), theme::ACCENT),
            Span::raw(format!(" {} ", word.unwrap_or(usual))),
        ]))
    };
    let always = [(Action::Help, None), (Action::Quit, None)];
    let always = Line::from_iter(always.iter().filter_map(line).flatten());
    let aside = Line::styled(if area.width >= 100 { aside } else { "" }, theme::QUIET);
    let mut used = always.width() + aside.width();
    let fitting = hints
        .iter()
        .filter_map(line)
        .take(MOST_HINTS)
        .take_while(|hint| {
            used += hint.width();
            used <= area.width.into()
        });
    let hints = fitting.flatten().chain(always).collect();
    put_apart(buffer, area, hints, aside);
}
