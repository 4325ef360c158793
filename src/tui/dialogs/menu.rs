//! A short list of things to do: a signal to send, a format to export, a question to answer.

use crossterm::event::KeyEvent;
use unicode_width::UnicodeWidthStr;

use super::{DISMISS, Dialog, Reply, draw_choices};
use crate::tui::effect::Effect;
use crate::tui::keymap::{self, Action};
use crate::tui::widgets::{Pane, Selection};

const HINTS: &str = "Enter choose  Esc cancel";

pub struct Menu {
    title: String,
    texts: Vec<String>,
    effects: Vec<Effect>,
    selection: Selection,
}

impl Menu {
    /// Asks before an effect, with the refusal selected.
    pub fn confirm(title: &str, no: &str, yes: &str, effect: Effect) -> Effect {
        Self::ask(title, [(no.into(), Effect::Nothing), (yes.into(), effect)])
    }

    pub fn ask(title: &str, choices: impl IntoIterator<Item = (String, Effect)>) -> Effect {
        let (texts, effects): (Vec<_>, _) = choices.into_iter().unzip();
        Effect::ask(Self {
            title: title.to_owned(),
            selection: Selection::at(0, texts.len()),
            texts,
            effects,
        })
    }
}

impl Dialog for Menu {
    fn draw(&mut self, screen: Pane<'_>) {
        let widths = self.texts.iter().map(|text| text.width() + 3);
        let width = widths.fold(self.title.width().max(HINTS.len()), usize::max);
        let inside = screen.popup(&self.title, HINTS, width, self.texts.len());
        draw_choices(inside, &self.texts, &mut self.selection);
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match keymap::action(key, keymap::DIALOG_GROUPS) {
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
