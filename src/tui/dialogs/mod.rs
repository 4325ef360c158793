//! What opens over a screen and takes its keys.

mod editor;
mod explain;
mod help;
mod menu;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;

pub use editor::Editor;
pub use explain::Explain;
pub use help::Help;
pub use menu::Menu;

use super::effect::Effect;
use super::keymap::{self, Action, Group};
use super::widgets::selection::Selection;

pub trait Dialog {
    fn draw(&mut self, buffer: &mut Buffer);
    fn key(&mut self, key: KeyEvent) -> Reply;
}

pub enum Reply {
    Stay,
    Close(Effect),
    /// It closes, and the key has its usual meaning.
    PassOn,
}

const DISMISS: Reply = Reply::Close(Effect::Nothing);

/// For a dialog that is only there to be read, and that `opener` opened.
fn read_on(key: KeyEvent, opener: Action, selection: &mut Selection) -> Reply {
    match keymap::action(key, &[Group::Looking, Group::Everywhere]) {
        Some(Action::Move(motion)) => {
            selection.go(motion);
            Reply::Stay
        }
        Some(action) if [opener, Action::Back, Action::Open, Action::Quit].contains(&action) => {
            DISMISS
        }
        _ => Reply::PassOn,
    }
}
