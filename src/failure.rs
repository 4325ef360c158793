//! The one error type that reaches the user.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why spawnscope could not do what was asked: the cause and, where there is one, the cure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// Bad arguments, scenario or recording.
    Input(String),
    /// Something needed is missing: erl, a host, disk.
    Missing(String),
    /// A program is missing that a login shell might find.
    #[serde(rename(serialize = "missing"))]
    NotOnPath(String),
    /// What ended a run that can be resumed.
    CutShort(String),
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn message_mut(&mut self) -> &mut String {
        let (Self::Input(message)
        | Self::Missing(message)
        | Self::NotOnPath(message)
        | Self::CutShort(message)) = self;
        message
    }

    /// Something needed could not be had: "cannot ACTION: CAUSE; CURE".
    pub fn cannot(action: impl fmt::Display, error: &std::io::Error, cure: &str) -> Self {
        Self::Missing(format!("cannot {action}: {}; {cure}", cause(error)))
    }

    /// The same for something that the user has named.
    pub fn bad_name(action: impl fmt::Display, error: &std::io::Error, cure: &str) -> Self {
        Self::Input(Self::cannot(action, error, cure).to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(message) | Self::Missing(message) | Self::NotOnPath(message) => {
                f.write_str(message)
            }
            Self::CutShort(cause) => write!(f, "{cause}; `spawnscope resume` finishes the run"),
        }
    }
}

/// An I/O error as part of a sentence, without the "(os error 2)".
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    let text = text.split(" (os error").next().unwrap_or_default();
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_lowercase);
    first.chain(letters).collect()
}
