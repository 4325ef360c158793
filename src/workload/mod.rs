//! The things that are measured, and how each kind is started.

pub mod beam;
pub mod native;
pub mod protocol;
pub mod reap;
mod workspace;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use workspace::Workspace;

use crate::event::Outcome;
use crate::scenario::{Program, Recipe, ShellLine};

/// A process to start.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    /// `None` removes a variable.
    pub env: Vec<(String, Option<String>)>,
    pub cwd: PathBuf,
    pub stdin: Option<PathBuf>,
    pub wait_for_tree: bool,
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

    pub fn shell(line: &ShellLine, cwd: PathBuf) -> Self {
        let env = line
            .variables
            .iter()
            .map(|(name, value)| (name.clone(), Some(value.clone())))
            .collect();
        Self {
            program: "/bin/sh".to_owned(),
            args: vec!["-c".to_owned(), line.line.clone()],
            env,
            cwd,
            ..Self::default()
        }
    }
}

/// Why a trial could not start.
#[derive(Debug, Clone)]
pub struct Setback {
    pub outcome: Outcome,
    pub message: String,
    pub output: String,
}

impl Setback {
    pub fn new(outcome: Outcome, message: String) -> Self {
        Self {
            outcome,
            message,
            output: String::new(),
        }
    }
}

/// Runs untimed work, such as a compiler, under the keeper.
pub trait Errands {
    /// `what` reads like "compiling ring.erl". Returns the output.
    fn run(&mut self, what: &str, launch: &Launch) -> Result<String, Setback>;
}

/// How to start one trial, compiling first whatever that needs.
pub fn launch(
    recipe: &Recipe,
    workspace: &mut Workspace,
    toolchains: &mut beam::Toolchains,
    errands: &mut dyn Errands,
) -> Result<Launch, Setback> {
    let mut launch = match &recipe.program {
        Program::Native(builtin, args) => native::launch(builtin, args, recipe.budget),
        Program::Beam(beam) => toolchains.launch(beam, recipe, workspace, errands)?,
        Program::Shell(line) => Launch::shell(line, PathBuf::new()),
        Program::Command(words) => {
            let mut words = words.iter().cloned();
            Launch {
                program: words.next().unwrap_or_default(),
                args: words.collect(),
                ..Launch::default()
            }
        }
    };
    launch.env.extend(
        recipe
            .env
            .iter()
            .map(|(name, value)| (name.clone(), Some(value.clone()))),
    );
    launch.cwd = workspace.path(recipe.cwd.as_deref().unwrap_or_default());
    launch.stdin = recipe.stdin.as_deref().map(|file| workspace.path(file));
    launch.wait_for_tree = recipe.wait_for_tree;
    Ok(launch)
}
