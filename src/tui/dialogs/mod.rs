//! Dialogs, which open over a screen and receive its keys.

mod editor;
mod explain;
mod menu;
mod pager;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

pub use editor::Editor;
pub use explain::Explain;
pub use menu::Menu;
pub use pager::Pager;

use super::effect::{Dialog, Effect, Reply};
use super::keymap::{self, Action, Group};
use super::theme;
use super::widgets::put_all;
use super::widgets::selection::Selection;
use crate::text::pad;

const DISMISS: Reply = Reply::Close(Effect::Nothing);

/// Handles a key in a read-only dialog: it scrolls or closes. `opener`, the action that opened the
/// dialog, closes it too.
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

fn draw_choices(buffer: &mut Buffer, area: Rect, choices: &[String], selection: &mut Selection) {
    let shown = selection.window(choices.len(), area.height.into());
    let lines = shown.map(|index| match index == selection.index {
        true => Line::styled(
            pad(&format!("▸ {}", choices[index]), area.width.into()),
            theme::CHOSEN,
        ),
        false => Line::raw(format!("  {}", choices[index])),
    });
    put_all(buffer, area, lines);
}
