//! Starting this binary on another host, where nothing need be installed but `sh`.

use std::io::{BufRead, Read};
use std::path::Path;
use std::process::Command;

use super::link::{Incoming, Link};
use super::payload::Payload;
use super::protocol::VERSION;
use crate::event::{FarSide, Target};
use crate::failure::{Failure, Result};
use crate::{folders, sys, text};

const BOOTSTRAP: &str = include_str!("../../../assets/bootstrap.sh");
/// The prefix of the lines that `bootstrap.sh` prints. Other lines come from login scripts, and are
/// ignored.
const MARKER: &str = "spawnscope-bootstrap";
const LONGEST_LINE: u64 = 4096;

pub fn check(target: &Target) -> Result<()> {
    match target {
        Target::Ssh(name)
            if name.is_empty()
                || name.starts_with('-')
                || name.contains(|c: char| c.is_whitespace() || c.is_control()) =>
        {
            Err(Failure::Input(format!(
                "`{}` is not a host; write [user@]host, and put options in ~/.ssh/config or SPAWNSCOPE_SSH",
                text::printable(name)
            )))
        }
        Target::Via(command) if command.trim().is_empty() => Err(Failure::Input(
            "--via is empty; give it a launcher, such as 'srun -n1 --unbuffered'".to_owned(),
        )),
        _ => Ok(()),
    }
}

/// A link to this binary, running in `role` on the target.
pub fn connect(target: &Target, role: &str, far_side: &FarSide) -> Result<(Link, Incoming)> {
    check(target)?;
    let mut shell = Command::new("/bin/sh");
    let cure = match target {
        Target::Local => return Link::open(sys::helper(role), false),
        Target::Ssh(name) => {
            let line = format!("{} \"$@\"", in_shells_place(&ssh_command()?));
            shell.args(["-c", &line, "ssh", "-T", "--", name, "sh"]);
            format!("check that `ssh {name}` works")
        }
        Target::Slurm(_) => {
            return Err(Failure::Input(
                "an array cannot be mixed with other hosts; start the run again".to_owned(),
            ));
        }
        Target::Via(launcher) => {
            shell.args(["-c", &format!("{} sh", in_shells_place(launcher.trim()))]);
            "the launcher must run the command after it, and pass on stdin and stdout".to_owned()
        }
    };
    let foreign = (far_side.agent.as_deref().map(Path::new)).filter(|path| path.is_file());
    let payload = Payload::new(foreign)?;
    let (link, mut output) = Link::open(shell, true)?;
    let _while_connecting = link.show_stderr();
    link.write(script(role, far_side, &payload, None).as_bytes());
    while let Some(said) = next_line(&mut output) {
        let wanted = |name: &str| payload.files().find(|file| file.name == name);
        match said {
            Said::Ready => return Ok((link, output)),
            Said::Send(name) if wanted(&name).is_some_and(|file| link.write(&file.content)) => {}
            Said::Send(_) => break,
            Said::Refusal(failure) => {
                link.explain_end();
                return Err(failure);
            }
            Said::SetupFailed => return Err(setup_failure(&link.explain_end())),
        }
    }
    let why = link.explain_end();
    Err(Failure::Missing(format!("cannot connect: {why}; {cure}")))
}

/// What `bootstrap.sh` reports.
enum Said {
    Ready,
    Send(String),
    SetupFailed,
    Refusal(Failure),
}

impl Said {
    /// `None` for a line of a login script.
    fn parse(line: &str) -> Option<Self> {
        let (before, said) = line.split_once(MARKER)?;
        let said = text::printable(said.trim());
        let (word, rest) = said.split_once(' ').unwrap_or((&said, ""));
        Some(match word {
            _ if before.trim_start().starts_with(|it: char| it.is_ascii_digit()) => {
                Self::Refusal(Failure::Input(
                    "the launcher puts a label before each line of output; leave out its --label or -l".to_owned(),
                ))
            }
            // `set -x` in a login script shows the marker too, but after a `+`.
            _ if !before.is_empty() => return None,
            "ready" => Self::Ready,
            "send" => Self::Send(rest.to_owned()),
            "refused" => Self::SetupFailed,
            "several" => Self::Refusal(Failure::Input(format!(
                "the launcher started {rest} tasks, and each would run every trial; ask for one task with several CPUs, as in 'srun -n1 -c{rest} --unbuffered'"
            ))),
            _ => Self::Refusal(Failure::Missing(format!(
                "{rest}; install spawnscope {VERSION} on that host's PATH or in ~/.cargo/bin, or name a build for it with --agent"
            ))),
        })
    }
}

fn setup_failure(why: &str) -> Failure {
    Failure::Missing(format!(
        "the --host-setup line failed: {why}; try it in `bash -l` on that host"
    ))
}

/// What the end of the script's log says went wrong.
pub fn explain_log(log: &str) -> Option<String> {
    let mut lines = log.lines().rev().filter(|line| !line.is_empty());
    let last = lines.next()?;
    match Said::parse(last) {
        None => Some(last.to_owned()),
        Some(Said::Refusal(failure)) => Some(failure.to_string()),
        Some(Said::SetupFailed) => Some(setup_failure(lines.next().unwrap_or("")).to_string()),
        Some(Said::Ready | Said::Send(_)) => None,
    }
}

/// Puts `exec` before a simple command, so that it replaces the shell and killing our child ends the
/// link.
fn in_shells_place(command: &str) -> String {
    match command.split_whitespace().next() {
        _ if command.contains([';', '&', '|', '\n']) => command.to_owned(),
        Some("exec" | "command") => command.to_owned(),
        Some(word) if word.contains('=') => format!("exec env {command}"),
        _ => format!("exec {command}"),
    }
}

fn ssh_command() -> Result<String> {
    match std::env::var("SPAWNSCOPE_SSH") {
        Ok(command) if !command.trim().is_empty() => Ok(command),
        _ if folders::find_program("ssh").is_some() => Ok("ssh".to_owned()),
        _ => Err(Failure::Missing(
            "ssh is not on PATH; install OpenSSH's client (apt install openssh-client)".to_owned(),
        )),
    }
}

/// `bootstrap.sh` with its variables. A task of an array finds the payload in a `shared` folder.
pub fn script(role: &str, far_side: &FarSide, payload: &Payload, shared: Option<&Path>) -> String {
    let system = (!payload.is_foreign).then(|| format!("Linux {}", sysinfo::System::cpu_arch()));
    let libraries = (payload.libraries.iter())
        .map(|file| format!("{}:{}:{}", file.name, file.hash(), file.content.len()));
    let step =
        ["SLURM_JOB_ID", "SLURM_STEP_ID"].map(|name| std::env::var(name).unwrap_or_default());
    let variables = [
        ("marker", MARKER),
        ("role", role),
        ("version", VERSION),
        ("system", &system.unwrap_or_default()),
        ("hash", &payload.program.hash()),
        ("size", &payload.program.content.len().to_string()),
        ("libraries", &Vec::from_iter(libraries).join(" ")),
        ("shared", &shared.unwrap_or(Path::new("")).to_string_lossy()),
        ("agent", far_side.agent.as_deref().unwrap_or_default()),
        ("setup", far_side.setup.as_deref().unwrap_or_default()),
        ("step", &step.join(".")),
    ];
    let assign =
        |(name, value)| format!("{name}={}\n", shlex::try_quote(value).unwrap_or_default());
    format!("{{\n{}{BOOTSTRAP}}}\n", variables.map(assign).concat())
}

fn next_line(output: &mut Incoming) -> Option<Said> {
    loop {
        let mut line = Vec::new();
        let length = (output.by_ref().take(LONGEST_LINE)).read_until(b'\n', &mut line);
        length.ok().filter(|&length| length > 0)?;
        if let Some(said) = Said::parse(&String::from_utf8_lossy(&line)) {
            return Some(said);
        }
    }
}

/// Puts the host's name before a failure, unless it happened on this machine.
pub fn name_host(target: &Target, mut failure: Failure) -> Failure {
    if *target != Target::Local {
        (failure.message_mut()).insert_str(0, &format!("{}: ", target.name()));
    }
    failure
}
