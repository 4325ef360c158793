//! Slurm's own commands.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::event::TaskState;
use crate::failure::{Failure, Result};
use crate::text;

#[derive(Clone)]
pub struct Array {
    /// A name of our choosing, since job ids are reused.
    pub name: String,
    pub tasks: usize,
}

impl Array {
    /// `options` are the user's, and come first so that they cannot rename the array or its logs.
    pub fn submit(&self, options: &[String], log: &Path, script: &str) -> Result<()> {
        let mut command = Command::new("sbatch");
        command.arg("--requeue").args(options).args([
            format!("--job-name={}", self.name),
            format!("--array=0-{}", self.tasks - 1),
            format!("--output={}", log.display()),
            "--open-mode=append".to_owned(),
        ]);
        run(command, script).map(drop)
    }

    /// The tasks that Slurm still remembers.
    pub fn states(&self) -> Result<Vec<TaskState>> {
        let mut command = self.command("squeue");
        command.args(["--noheader", "--array", "--states=all", "--format=%K|%T|%r"]);
        let task = |line: &str| {
            let mut fields = line.trim().splitn(3, '|').map(text::printable);
            Some(TaskState {
                target: fields.next()?.parse().ok()?,
                state: fields.next()?.to_lowercase().replace('_', " "),
                // A cancelled task keeps the reason for which it had been waiting.
                reason: fields
                    .next()
                    .filter(|it| it != "None" && !line.contains("|CANCELLED")),
            })
        };
        Ok(run(command, "")?.lines().filter_map(task).collect())
    }

    pub fn cancel(&self) -> Result<()> {
        run(self.command("scancel"), "").map(drop)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg(format!("--name={}", self.name));
        command
    }
}

fn run(mut command: Command, input: &str) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let output = command
        .stderr(Stdio::piped())
        .spawn()
        .and_then(|mut child| {
            // One that refuses its options does not read.
            let _ = child
                .stdin
                .take()
                .map(|mut it| it.write_all(input.as_bytes()));
            child.wait_with_output()
        });
    let output = output.map_err(|error| {
        let action = format!("run {}", command.get_program().display());
        Failure::cannot(
            action,
            &error,
            "use a host of the cluster, such as its login node",
        )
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
