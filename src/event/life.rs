//! Forks, stops and exits, as a process's parent saw them.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use super::Pid;
use crate::units::Micros;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Life {
    pub pid: Pid,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Forked {
        parent: Pid,
        name: String,
    },
    Stopped(i32),
    Continued,
    /// The CPU time is the process's own, without its children's.
    Ended {
        exit: Exit,
        user: Micros,
        system: Micros,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Exit {
    Code {
        code: i32,
    },
    Signal {
        signal: i32,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        core_dumped: bool,
    },
}

impl Exit {
    pub const SUCCESS: Self = Self::Code { code: 0 };

    /// The status that a shell reports: for a signal, 128 plus its number.
    pub fn shell_code(self) -> i32 {
        match self {
            Self::Code { code } => code,
            Self::Signal { signal, .. } => signal.saturating_add(128),
        }
    }

    /// `None` for a stop or a continuation.
    pub fn of_status(status: ExitStatus) -> Option<Self> {
        let killed = status.signal().map(|signal| Self::Signal {
            signal,
            core_dumped: status.core_dumped(),
        });
        killed.or(status.code().map(|code| Self::Code { code }))
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Code { code } => write!(f, "exit {code}"),
            Self::Signal {
                signal,
                core_dumped,
            } => {
                let dump = if core_dumped { ", core dumped" } else { "" };
                write!(f, "killed by {}{dump}", signal_name(signal))
            }
        }
    }
}

pub fn signal_name(number: i32) -> String {
    nix::sys::signal::Signal::try_from(number).map_or_else(
        |_| format!("signal {number}"),
        |signal| signal.as_str().to_owned(),
    )
}
