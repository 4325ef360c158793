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

pub trait Dialog {
    fn draw(&mut self, buffer: &mut Buffer);
    fn key(&mut self, key: KeyEvent) -> Reply;
}

pub enum Reply {
    Stay,
    Close(Effect),
}

const DISMISS: Reply = Reply::Close(Effect::Nothing);
