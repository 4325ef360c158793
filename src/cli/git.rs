//! `--git` and `--fail-above`: several revisions in one run, and the gate between them.

use std::path::Path;
use std::process::Command;

use clap::Args;

use super::compare::fraction;
use super::say;
use crate::event::{Overrides, Revision};
use crate::failure::{Failure, Result};

/// A gate goes on until it is decided, whatever this is; but only a run with a precision goes on.
const PRECISION: f64 = 0.02;

#[derive(Args)]
#[command(next_help_heading = "Revisions")]
pub struct GitOptions {
    /// Measure these revisions in turns, each in a checkout of its own that `setup` builds
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["host", "via", "slurm"])]
    git: Vec<String>,
    /// Exit with 1 if a revision is surely worse than the one before it by more than this, such as 5%; with 4 if it only seems so
    #[arg(long, value_name = "PERCENT", requires = "git", value_parser = fraction)]
    fail_above: Option<f64>,
}

impl GitOptions {
    pub fn is_given(&self) -> bool {
        !self.git.is_empty()
    }

    /// `folder` is the scenario's. Names are resolved here, so that `resume` measures the same commits.
    pub fn add_to(&self, mut overrides: Overrides, folder: &Path) -> Result<Overrides> {
        if !self.is_given() {
            return Ok(overrides);
        }
        if self.fail_above.is_some() && self.git.len() < 2 {
            return Err(Failure::Input(
                "--fail-above needs two revisions; name them as in --git main,HEAD".to_owned(),
            ));
        }
        let status = git(folder, &["status", "--porcelain", "-uno"])?;
        let changes = status.map_err(|said| {
            Failure::Input(format!(
                "--git needs a repository around {}, and git said: {said}",
                folder.display()
            ))
        })?;
        for name in &self.git {
            let mut name = name.trim().to_owned();
            let wanted = format!("{name}^{{commit}}");
            let commit = git(folder, &["rev-parse", "--verify", &wanted])?.map_err(|_| {
                Failure::Input(format!(
                    "`{name}` is no revision of this repository; correct it, or fetch it first. In a fresh clone a branch is origin/BRANCH"
                ))
            })?;
            // `^0` is git's own way to name the same commit again.
            while overrides.revisions.iter().any(|it| it.name == name) {
                name += "^0";
            }
            overrides.revisions.push(Revision { name, commit });
        }
        if !changes.is_empty() {
            say(
                "warning: --git measures commits, so your uncommitted changes are left out; to measure them, add $(git stash create) to the list",
            );
        }
        overrides.fail_above = self.fail_above;
        if self.fail_above.is_some() && overrides.repeats.is_none() {
            overrides.precision.get_or_insert(PRECISION);
        }
        Ok(overrides)
    }
}

/// What git printed, or else the first line of its complaint.
fn git(folder: &Path, args: &[&str]) -> Result<std::result::Result<String, String>> {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").args(args);
    let output = command.current_dir(folder).output();
    let output = output.map_err(|error| Failure::cannot("run git", &error, "install it"))?;
    let first_line = |bytes| String::from_utf8_lossy(bytes).lines().take(1).collect();
    Ok(match output.status.success() {
        true => Ok(first_line(&output.stdout)),
        false => Err(first_line(&output.stderr)),
    })
}
