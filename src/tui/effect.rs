//! The effects that a key can have. The app returns them, and the driver carries them out.

use std::path::PathBuf;

use crossterm::event::KeyEvent;

use super::widgets::Pane;
use crate::event::{Command, Overrides, Source};
use crate::export::Format;
use crate::units::Micros;

/// A scenario as it would be run next.
#[derive(Clone)]
pub struct Draft {
    pub source: Source,
    pub overrides: Overrides,
}

impl Draft {
    pub fn of(source: Source) -> Box<Self> {
        let overrides = Overrides::default();
        Box::new(Self { source, overrides })
    }
}

pub enum Effect {
    Nothing,
    /// Shows one line in the footer, until the next key.
    Tell(String),
    Ask(Box<dyn Dialog>),
    /// Quits; with a signal, the exit status is 128 plus its number.
    Quit(Option<i32>),
    Suspend,
    Redraw,
    ToPicker,
    /// Shows the processes of a host at a moment.
    GoTo(usize, Micros),
    Start(Box<Draft>),
    /// Opens a recording, and optionally another to overlay on its curves.
    Replay(PathBuf, Option<PathBuf>),
    /// Sends a command to one host, or with `None` to all of them.
    Send(Option<usize>, Command),
    /// Profiles a point on a host, in a run that is over.
    Profile(usize, usize),
    Detach,
    Export(Format),
    Save(Box<Draft>),
    OpenEditor(Box<Draft>),
    Delete(PathBuf),
}

/// Declared here and not in `dialogs`, since an effect opens a dialog and a dialog ends in an effect.
pub trait Dialog {
    fn draw(&mut self, screen: Pane<'_>);
    fn key(&mut self, key: KeyEvent) -> Reply;
}

pub enum Reply {
    Stay,
    Close(Effect),
    /// The dialog closes, and the key is then handled as if it had not been open.
    PassOn,
}

impl Effect {
    pub fn ask(dialog: impl Dialog + 'static) -> Self {
        Self::Ask(Box::new(dialog))
    }

    pub fn tell(text: &str) -> Self {
        Self::Tell(text.to_owned())
    }
}

impl From<crate::failure::Result<Effect>> for Effect {
    fn from(result: crate::failure::Result<Effect>) -> Self {
        result.unwrap_or_else(|failure| Self::Tell(failure.to_string()))
    }
}
