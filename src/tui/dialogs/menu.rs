//! A short list of things to do: a signal to send, a format to export, a question to answer.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;

use super::{DISMISS, Dialog, Reply, draw_choices};
use crate::tui::effect::Effect;
use crate::tui::keymap::{self, Action, Group};
use crate::tui::widgets::popup;
use crate::tui::widgets::selection::Selection;

const HINTS: &str = "Enter choose  Esc cancel";

pub struct Menu {
    title: String,
    texts: Vec<String>,
    effects: Vec<Effect>,
    selection: Selection,
}

impl Menu {
    pub fn ask(
        title: &str,
        choices: impl IntoIterator<Item = (impl Into<String>, Effect)>,
    ) -> Effect {
        let choices = choices
            .into_iter()
            .map(|(text, effect)| (text.into(), effect));
        let (texts, effects): (Vec<_>, _) = choices.unzip();
        Effect::ask(Self {
            title: title.to_owned(),
            selection: Selection::at(0, texts.len()),
            texts,
            effects,
        })
    }
}

impl Dialog for Menu {
    fn draw(&mut self, buffer: &mut Buffer) {
        let widths = self.texts.iter().map(|text| text.width() + 3);
        let width = widths.fold(self.title.width().max(HINTS.len()), usize::max);
        let inside = popup(buffer, &self.title, HINTS, width, self.texts.len());
        draw_choices(buffer, inside, &self.texts, &mut self.selection);
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match keymap::action(key, &[Group::Everywhere]) {
            Some(Action::Move(motion)) => self.selection.go(motion),
            Some(Action::Open) => {
                return Reply::Close(self.effects.swap_remove(self.selection.index));
            }
            Some(Action::Back | Action::Quit) => return DISMISS,
            _ => {}
        }
        Reply::Stay
    }
}
