//! The name of an Erlang node.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An atom holds no more.
const LONGEST: usize = 255;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NodeName {
    /// The part before the `@`, which epmd knows it by.
    pub alive: String,
    /// `None` for a node on this machine, whatever it calls its host.
    pub host: Option<String>,
}

impl NodeName {
    pub fn parse(text: &str) -> Option<Self> {
        let is_part = |part: &str| {
            !part.is_empty() && !part.contains(|c: char| c == '@' || c <= ' ' || c.is_control())
        };
        let is_word = text.starts_with(char::is_alphabetic)
            && (text.chars()).all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        let (alive, host) = match text.split_once('@') {
            Some((alive, host)) if is_part(alive) && is_part(host) => (alive, Some(host)),
            None if is_word => (text, None),
            _ => return None,
        };
        (text.len() <= LONGEST).then(|| Self {
            alive: alive.to_owned(),
            host: host.map(str::to_owned),
        })
    }

    pub fn matches(&self, full: &Self) -> bool {
        self.alive == full.alive && (self.host.is_none() || self.host == full.host)
    }

    /// As erl's flags have it: `-name` gives a long name, and `-sname` a short one.
    pub fn kind(&self) -> Option<&'static str> {
        let is_long = self.host.as_ref()?.contains(['.', ':']);
        Some(if is_long { "long" } else { "short" })
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.alive)?;
        self.host.iter().try_for_each(|host| write!(f, "@{host}"))
    }
}
