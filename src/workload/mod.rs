//! The things that are measured, and how each kind is started.

pub mod beam;
pub mod checkout;
pub mod listing;
pub mod native;
mod port;
pub mod protocol;
pub mod reap;
mod workspace;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use port::Port;
pub use workspace::Workspace;

use crate::event::{Command, Exit, Outcome};
use crate::scenario::ShellLine;

/// A process to start.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    /// `None` removes a variable.
    pub env: Vec<(String, Option<String>)>,
    pub cwd: PathBuf,
    pub stdin: Option<PathBuf>,
    /// Where in that file reading starts.
    pub stdin_offset: u64,
    /// A file that takes the place of the output pipe, which keeps only standard error.
    pub stdout: Option<PathBuf>,
    pub wait_for_tree: bool,
    /// If the first process succeeds, what it leaves running lives until we ask for its end.
    pub spares_leftovers: bool,
    /// A server's start is reported at once, and the failure of its first process ends the tree.
    pub is_server: bool,
    /// Its calls that release memory wait for the tracer of its peak.
    pub stops_at_releases: bool,
    /// Names of processes that a runtime leaves behind by design, and that deserve no warning.
    pub helpers: Vec<String>,
    /// `Some` gives it the private channel, with these bytes waiting there.
    #[serde(skip)]
    pub greeting: Option<Vec<u8>>,
}

impl Launch {
    pub fn has_helper(&self, name: &str) -> bool {
        self.helpers.iter().any(|helper| helper == name)
    }

    /// The value that the process will find in its environment.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.env.iter().rfind(|(known, _)| known == name);
        own.map_or_else(|| std::env::var(name).ok(), |(_, value)| value.clone())
    }

    pub fn set(&mut self, variable: &str, value: String) {
        self.env.push((variable.to_owned(), Some(value)));
    }

    pub fn with_port(mut self, port: Port) -> Self {
        let values = self.env.iter_mut().filter_map(|(_, value)| value.as_mut());
        for text in values.chain(&mut self.args).chain([&mut self.program]) {
            *text = port.fill(text);
        }
        self
    }

    pub fn of(program: &str, args: &[impl AsRef<str>], cwd: &Path) -> Self {
        Self {
            program: program.to_owned(),
            args: args.iter().map(|arg| arg.as_ref().to_owned()).collect(),
            cwd: cwd.to_owned(),
            ..Self::default()
        }
    }

    pub fn shell(line: &ShellLine, cwd: PathBuf) -> Self {
        let mut words = line.shell.iter().map(String::as_str);
        let program = words.next().unwrap_or("/bin/sh");
        let args = Vec::from_iter(words.chain(["-c", &line.line]));
        Self::of(program, &args, &cwd).with_env(&line.variables)
    }

    pub fn with_env(mut self, variables: &[(String, String)]) -> Self {
        let set = (variables.iter().cloned()).map(|(name, value)| (name, Some(value)));
        self.env.extend(set);
        self
    }
}

/// Why a trial, or an untimed step before it, is not `ok`.
#[derive(Debug, Clone, Default)]
pub struct Problem {
    pub outcome: Outcome,
    pub message: String,
    /// What the step that failed had printed.
    pub output: String,
    /// The sentence in which our compiler step has summed up that output.
    pub diagnosis: Option<String>,
    pub exit: Option<Exit>,
}

impl Problem {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self {
            outcome,
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn of_command(command: Command) -> Option<Self> {
        match command {
            Command::Stop => Some(Self::new(Outcome::Interrupted, "the run was stopped")),
            Command::Skip => Some(Self::new(Outcome::Skipped, "it was skipped by the user")),
            _ => None,
        }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::new(Outcome::Failed, message)
    }
}

/// Runs untimed work, such as a compiler, under the keeper.
pub trait StepRunner {
    /// `what` reads like "compiling ring.erl". Returns the output.
    fn run(&mut self, what: &str, launch: &Launch) -> Result<String, Problem>;
}
