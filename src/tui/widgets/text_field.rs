//! One line of text being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::tui::{keymap, theme};

#[derive(Debug, Clone, Default)]
pub struct TextField {
    pub text: String,
    /// A byte offset. `None` while all of it is selected, so that typing replaces it.
    cursor: Option<usize>,
}

impl TextField {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            cursor: None,
        }
    }

    /// Returns whether the key was one for editing.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let at = self.cursor.unwrap_or(self.text.len());
        let (before, after) = (
            self.text.floor_char_boundary(at.saturating_sub(1)),
            self.text.ceil_char_boundary(at + 1),
        );
        let (replaced, letter) = match (key.code, keymap::typed(key)) {
            (_, Some(letter)) => (self.cursor.unwrap_or(0)..at, Some(letter)),
            (KeyCode::Char('u'), _) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                (0..at, None)
            }
            (KeyCode::Backspace, _) => (before..at, None),
            (KeyCode::Delete, _) => (self.cursor.unwrap_or(0)..after, None),
            (KeyCode::Left, _) => (before..before, None),
            (KeyCode::Right, _) => (after..after, None),
            (KeyCode::Home, _) => (0..0, None),
            (KeyCode::End, _) => (self.text.len()..self.text.len(), None),
            _ => return false,
        };
        let inserted = letter.map(String::from).unwrap_or_default();
        self.cursor = Some(replaced.start + inserted.len());
        self.text.replace_range(replaced, &inserted);
        true
    }

    /// With the cursor in view.
    pub fn spans(&self, width: usize) -> Vec<Span<'_>> {
        let at = match self.cursor {
            None if !self.text.is_empty() => {
                return vec![Span::styled(&self.text, theme::SELECTED)];
            }
            cursor => cursor.unwrap_or(0),
        };
        let (mut before, rest) = self.text.split_at(at);
        while before.width() + 2 > width && !before.is_empty() {
            before = &before[before.ceil_char_boundary(1)..];
        }
        let (under, after) = rest.split_at(rest.ceil_char_boundary(1));
        vec![
            Span::raw(before),
            Span::styled(if under.is_empty() { " " } else { under }, theme::SELECTED),
            Span::raw(after),
        ]
    }
}
