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
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn on_host(self, host: &str) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{host}: {message}")),
            Self::Missing(message) => Self::Missing(format!("{host}: {message}")),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Input(message) | Self::Missing(message)) = self;
        f.write_str(message)
    }
}

/// An I/O error as part of a sentence, without the "(os error 2)".
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    let text = text.split(" (os error").next().unwrap_or_default();
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_lowercase)
        .chain(letters)
        .collect()
}
