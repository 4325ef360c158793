//! A short list of things to do: a signal to send, a format to export, a question to answer.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{DISMISS, Dialog, Reply};
use crate::text::pad;
use crate::tui::effect::Effect;
use crate::tui::keymap::{self, Action, Group};
use crate::tui::theme;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{popup, put_all};

const HINTS: &str = "Enter choose  Esc cancel";

pub struct Menu {
    title: String,
    choices: Vec<(String, Effect)>,
    selection: Selection,
}

impl Menu {
    pub fn new(title: String, choices: Vec<(String, Effect)>) -> Self {
        Self {
            title,
            selection: Selection::at(0, choices.len()),
            choices,
        }
    }
}

impl Dialog for Menu {
    fn draw(&mut self, buffer: &mut Buffer) {
        let width = self
            .choices
            .iter()
            .map(|(text, _)| text.width() + 3)
            .chain([self.title.width(), HINTS.len()])
            .max()
            .unwrap_or_default();
        let inside = popup(buffer, &self.title, HINTS, width, self.choices.len());
        let lines = self
            .selection
            .window(self.choices.len(), inside.height.into())
            .map(|index| match index == self.selection.index {
                true => Line::styled(
                    pad(&format!("▸ {}", self.choices[index].0), inside.width.into()),
                    theme::ACCENT.patch(theme::SELECTED),
                ),
                false => Line::raw(format!("  {}", self.choices[index].0)),
            });
        put_all(buffer, inside, lines);
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match keymap::action(key, &[Group::Everywhere]) {
            Some(Action::Move(motion)) => self.selection.go(motion),
            Some(Action::Open) => {
                return Reply::Close(self.choices.swap_remove(self.selection.index).1);
            }
            Some(Action::Back | Action::Quit) => return DISMISS,
            _ => {}
        }
        Reply::Stay
    }
}
