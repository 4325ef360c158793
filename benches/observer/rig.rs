//! A scratch folder, and the ways to start spawnscope and its loads in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Result, load};

pub const PATIENCE: Duration = Duration::from_secs(60);
const RECORDING: &str = "run.jsonl";
const FLAG: &str = "crowd-is-ready";

pub struct Rig {
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub struct Crowd {
    /// `asleep`, `stirring` or `busy`.
    pub manner: &'static str,
    pub count: usize,
}

/// A child that does not outlive its owner.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Rig {
    pub fn new() -> Result<Self> {
        Ok(Self {
            folder: TempDir::new()?,
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn recording(&self) -> PathBuf {
        self.path(RECORDING)
    }

    /// With none of the user's settings, and leaving nothing in their folders.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("TERM", "xterm-256color")
            .env("LC_ALL", "C.UTF-8");
        for name in ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
            command.env(name, self.folder.path());
        }
        command
    }

    pub fn spawnscope(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_spawnscope"))
    }

    /// `spawnscope run` of a file or a bundled name, into a fresh recording.
    pub fn run(&self, scenario: &str) -> Command {
        for stale in [RECORDING, FLAG] {
            let _ = fs::remove_file(self.path(stale));
        }
        let mut command = self.spawnscope();
        command.args(["run", scenario, "--record", RECORDING]);
        command
    }

    /// The same for a scenario made of the lines of its two tables.
    pub fn run_text(&self, workload: &str, settings: &str) -> Result<Command> {
        fs::write(
            self.path("scenario.toml"),
            format!(
                "[[workload]]\nlabel = \"load\"\n{workload}\n[run]\nwarmup = 0\npeak_trials = false\n{settings}\n"
            ),
        )?;
        Ok(self.run("scenario.toml"))
    }

    pub fn run_crowd(&self, crowd: Crowd) -> Result<Command> {
        self.run_text(
            &load_line(&["crowd", crowd.manner, &crowd.count.to_string(), FLAG])?,
            "repeats = 1",
        )
    }

    /// A crowd that spawnscope has no part in, for as long as `work` takes. That gets its parent's pid.
    pub fn beside_crowd<T>(&self, crowd: Crowd, work: impl FnOnce(u32) -> Result<T>) -> Result<T> {
        let _ = fs::remove_file(self.path(FLAG));
        let mut parent = Running(
            self.command(std::env::current_exe()?)
                .args([
                    load::ROLE,
                    "crowd",
                    crowd.manner,
                    &crowd.count.to_string(),
                    FLAG,
                ])
                .spawn()?,
        );
        self.await_crowd()?;
        let result = work(parent.0.id());
        self.dismiss_crowd()?;
        parent.0.wait()?;
        result
    }

    pub fn await_crowd(&self) -> Result<()> {
        until("the load to start", || {
            self.path(FLAG).exists().then_some(())
        })
    }

    pub fn dismiss_crowd(&self) -> Result<()> {
        Ok(fs::remove_file(self.path(FLAG))?)
    }

    pub fn count_events(&self, kind: &str) -> Result<usize> {
        Ok(fs::read_to_string(self.recording())?
            .matches(&format!("\"e\":{{\"{kind}\":"))
            .count())
    }

    /// Looks seldom, since reading a long recording would disturb what is being measured.
    pub fn await_events(&self, kind: &str, count: usize) -> Result<()> {
        until(&format!("{count} of `{kind}` in the recording"), || {
            sleep(Duration::from_millis(200));
            (self.count_events(kind).ok()? >= count).then_some(())
        })
    }

    pub fn await_event(&self, kind: &str) -> Result<()> {
        until(&format!("a `{kind}` in the recording"), || {
            self.count_events(kind)
                .ok()
                .filter(|&count| count > 0)
                .map(drop)
        })
    }
}

/// The line of a scenario that runs one of our loads.
pub fn load_line(args: &[&str]) -> Result<String> {
    let program = std::env::current_exe()?;
    Ok(format!(
        "command = {}",
        json!([&[&*program.to_string_lossy(), load::ROLE], args].concat())
    ))
}

pub fn quietly(command: &mut Command) -> Result<Running> {
    Ok(Running(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?,
    ))
}

pub fn stdout(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!(
            "{:?} ended with {}: {}",
            command.get_program(),
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into()),
    }
}

pub fn summary(run: &mut Command) -> Result<Value> {
    Ok(serde_json::from_slice(&stdout(run.arg("--json"))?)?)
}

pub fn number(document: &Value, pointer: &str) -> Result<f64> {
    Ok(document
        .pointer(pointer)
        .and_then(Value::as_f64)
        .ok_or_else(|| format!("there is no number at {pointer}"))?)
}

pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match look() {
            Some(found) => return Ok(found),
            None => sleep(Duration::from_millis(2)),
        }
    }
    Err(format!("gave up waiting for {what}").into())
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}
