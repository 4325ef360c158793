//! One line of text being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use tui_input::{Input, InputRequest::*};
use unicode_width::UnicodeWidthStr;

use crate::tui::{keymap, theme};

#[derive(Debug, Clone)]
pub struct TextField {
    input: Input,
    /// Until the first key all of the text is selected, so that typing replaces it.
    is_selected: bool,
}

impl TextField {
    pub fn new(text: &str) -> Self {
        Self {
            input: Input::new(text.to_owned()),
            is_selected: true,
        }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    /// Returns whether the key was one for editing.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let request = match (key.code, keymap::typed(key)) {
            (_, Some(letter)) => InsertChar(letter),
            (KeyCode::Char('u'), _) if key.modifiers == KeyModifiers::CONTROL => DeleteFromStart,
            (KeyCode::Backspace, _) => DeletePrevChar,
            (KeyCode::Delete, _) => DeleteNextChar,
            (KeyCode::Left, _) => GoToPrevChar,
            (KeyCode::Right, _) => GoToNextChar,
            (KeyCode::Home, _) => GoToStart,
            (KeyCode::End, _) => GoToEnd,
            _ => return false,
        };
        let replaces = matches!(request, InsertChar(_) | DeleteNextChar);
        if std::mem::take(&mut self.is_selected) && replaces {
            self.input.reset();
        }
        self.input.handle(request);
        true
    }

    /// The text, scrolled so that the cursor is within `width`.
    pub fn spans(&self, width: usize) -> Vec<Span<'_>> {
        let text = self.text();
        if self.is_selected && !text.is_empty() {
            return vec![Span::styled(text, theme::SELECTED)];
        }
        let cursor = text.char_indices().nth(self.input.cursor());
        let (mut before, rest) = text.split_at(cursor.map_or(text.len(), |(offset, _)| offset));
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

#[cfg(test)]
mod tests {
    use KeyCode::{Backspace, Char, Delete, Home, Left};

    use super::*;

    #[test]
    fn typing_replaces_the_selected_text_and_other_keys_edit_it() {
        let after = |keys: &[KeyEvent]| {
            let mut field = TextField::new("1é3");
            assert!(keys.iter().all(|key| field.key(*key)));
            field.text().to_owned()
        };
        let clear = KeyEvent::new(Char('u'), KeyModifiers::CONTROL);
        assert_eq!(after(&[Char('7').into()]), "7");
        assert_eq!(after(&[Delete.into()]), "");
        assert_eq!(after(&[Backspace.into()]), "1é");
        assert_eq!(after(&[Home.into(), Char('7').into()]), "71é3");
        assert_eq!(after(&[Left.into(), clear]), "3");
    }
}
