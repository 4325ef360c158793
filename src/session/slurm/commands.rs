//! Slurm's own commands.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Command;

use crate::event::TaskState;
use crate::failure::{Failure, Result};
use crate::text;

/// Variables that would narrow what squeue and scancel see, or send them to another cluster.
const FILTERS: [&str; 3] = ["SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS"];

#[derive(Clone)]
pub struct Array {
    /// A name of our choosing, since job ids are reused.
    pub name: String,
    pub tasks: usize,
    /// `None` for the cluster that this host belongs to.
    pub cluster: Option<String>,
}

impl Array {
    /// `options` are the user's, and come first so that they cannot rename the array or its logs.
    /// sbatch itself writes `JOB[;CLUSTER]` to the `receipt`, so that a kill cannot lose it.
    pub fn submit(
        &self,
        options: &[String],
        log: &Path,
        script: &str,
        receipt: &Path,
    ) -> Result<()> {
        let mut command = Command::new("sbatch");
        let is_quiet = |option: &&String| ["-Q", "--quiet"].contains(&option.as_str());
        command
            .args(["--requeue", "--parsable"])
            .args(options.iter().filter(|option| !is_quiet(option)))
            .arg(format!("--job-name={}", self.name))
            .arg(format!("--array=0-{}", self.tasks - 1))
            .arg(format!("--output={}", log.display()))
            .arg("--open-mode=append");
        let mut connect = || -> io::Result<()> {
            let mut input = tempfile::tempfile_in(receipt.with_file_name(""))?;
            input.write_all(script.as_bytes())?;
            input.rewind()?;
            command.stdin(input).stdout(File::create(receipt)?);
            Ok(())
        };
        connect().map_err(|it| Failure::cannot("write the batch script", &it, "make room"))?;
        run(&mut command).map(drop)
    }

    /// The tasks that Slurm still remembers.
    pub fn states(&self) -> Result<Vec<TaskState>> {
        let mut command = self.command("squeue");
        command.args(["--noheader", "--all", "--array", "--states=all"]);
        command.arg("--format=%K|%T|%r");
        let task = |line: &str| {
            let mut fields = line.trim().splitn(3, '|').map(text::printable);
            let target = fields.next()?.parse().ok()?;
            let state = fields.next()?.to_lowercase().replace('_', " ");
            // A cancelled task keeps the reason for which it had been waiting.
            let reason = fields
                .next()
                .filter(|it| it != "None" && state != "cancelled");
            Some(TaskState {
                target,
                state,
                reason,
            })
        };
        // A busy controller often times out once.
        let listing = run(&mut command).or_else(|_| run(&mut command))?;
        Ok(listing.lines().filter_map(task).collect())
    }

    pub fn cancel(&self) -> Result<()> {
        run(&mut self.command("scancel")).map(drop)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if (FILTERS.iter()).any(|filter| name.to_string_lossy().starts_with(filter)) {
                command.env_remove(name);
            }
        }
        command.arg(format!("--name={}", self.name));
        command.args(self.cluster.iter().map(|it| format!("--clusters={it}")));
        command
    }
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        let cure = "use a host of the cluster, such as its login node";
        Failure::cannot(format!("run {program}"), &error, cure)
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = text::printable(String::from_utf8_lossy(&output.stderr).trim());
    Err(Failure::Missing(format!(
        "Slurm refused: {}; check the options of --slurm, and that `sinfo` works",
        text::clip(&said, 400)
    )))
}
