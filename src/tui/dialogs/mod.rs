//! Dialogs, which open over a screen and receive its keys.

mod editor;
mod explain;
mod menu;
mod pager;

use crossterm::event::KeyEvent;
use ratatui::text::Line;

pub use editor::Editor;
pub use explain::Explain;
pub use menu::Menu;
pub use pager::Pager;

use super::effect::{Dialog, Effect, Reply};
use super::keymap::{self, Action};
use super::theme;
use crate::text::pad;
use crate::tui::widgets::{Pane, Selection};

const DISMISS: Reply = Reply::Close(Effect::Nothing);

/// Handles a key in a read-only dialog: it scrolls or closes. `opener`, the action that opened the
/// dialog, closes it too.
fn read_on(key: KeyEvent, opener: Action, selection: &mut Selection) -> Reply {
    match keymap::action(key, keymap::DIALOG_GROUPS) {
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

fn draw_choices(pane: Pane<'_>, choices: &[String], selection: &mut Selection) {
    let shown = selection.window(choices.len(), pane.height);
    let chosen = |text| Line::styled(pad(&format!("▸ {text}"), pane.width), theme::CHOSEN);
    pane.put_all(shown.map(|index| match index == selection.index {
        true => chosen(&choices[index]),
        false => Line::raw(format!("  {}", choices[index])),
    }));
}
