//! A temporary folder in which spawnscope runs, apart from the user's data and from other tests.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use indexmap::IndexMap;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::{Finished, poll, process, wait_for, wait_until};

pub const BINARY: &str = env!("CARGO_BIN_EXE_spawnscope");
const NOBODY: u32 = 65534;

/// A row of CSV, by column name.
pub type Row = IndexMap<String, String>;

pub struct Sandbox {
    folder: TempDir,
    binary: PathBuf,
    cache: PathBuf,
    user: Option<u32>,
}

impl Sandbox {
    /// Sandboxes share a cache, so that the Erlang modules are compiled once.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("spawnscope-test-")
            .tempdir()
            .unwrap();
        Self {
            folder,
            binary: BINARY.into(),
            cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
            user: None,
        }
    }

    /// Its commands run as `nobody` if the tests run as root.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        if geteuid().is_root() {
            sandbox.binary = sandbox.path("spawnscope");
            // Another process writes the copy: a descriptor here could leak into a fork, and make it "busy".
            sandbox
                .finish(sandbox.program("install").args([BINARY, "spawnscope"]))
                .exits(0);
            fs::set_permissions(sandbox.folder(), Permissions::from_mode(0o755)).unwrap();
            chown(sandbox.folder(), Some(NOBODY), Some(NOBODY)).unwrap();
            sandbox.cache = sandbox.path("cache");
            sandbox.user = Some(NOBODY);
        }
        sandbox
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Empty while the file does not exist.
    pub fn read(&self, name: &str) -> String {
        text_of(&self.path(name))
    }

    /// Copies a file from `tests/programs`.
    pub fn add_program(&self, name: &str) {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
        self.write(name, fs::read(programs.join(name)).unwrap());
    }

    /// Builds `tests/programs/NAME.c` as `./NAME`, with the C compiler that Rust links with.
    pub fn compile(&self, name: &str) {
        let source = format!("{name}.c");
        self.add_program(&source);
        self.finish(
            self.program("cc")
                .args(["-Wall", "-pthread", "-o", name, &source]),
        )
        .exits(0);
    }

    pub fn environment(&self) -> [(&'static str, PathBuf); 3] {
        [
            ("HOME", self.folder().to_owned()),
            ("XDG_DATA_HOME", self.path("data")),
            ("XDG_CACHE_HOME", self.cache.clone()),
        ]
    }

    /// Any program, set to run here. `$SPAWNSCOPE` is the binary, for shell lines.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder())
            .envs(self.environment())
            .env("SPAWNSCOPE", &self.binary)
            .stdin(Stdio::null());
        // SAFETY: the closure calls only `signal`, which is safe between fork and exec.
        unsafe { command.pre_exec(restore_default_signals) };
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    /// Its output goes to files, so that it never blocks on a pipe.
    pub fn spawn(&self, command: &mut Command) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let handle = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
        let child = command
            .stdout(handle(&stdout))
            .stderr(handle(&stderr))
            .spawn();
        Running {
            child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Finished {
        self.spawn(command).finish()
    }

    pub fn start(&self, args: &[&str]) -> Running {
        self.spawn(&mut self.command(args))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        self.start(args).finish()
    }

    #[track_caller]
    pub fn shell(&self, line: &str) -> Finished {
        self.finish(self.program("bash").args(["-c", line]))
    }

    /// Runs this text as `scenario.toml`, with `--json`.
    #[track_caller]
    pub fn run_scenario(&self, scenario: &str, options: &[&str]) -> Finished {
        self.write("scenario.toml", scenario);
        self.run(&[&["run", "scenario.toml", "--json"], options].concat())
    }

    /// The summary of one trial of each point, with no warm-up; all must go well.
    #[track_caller]
    pub fn once(&self, scenario: &str) -> Value {
        self.run_scenario(scenario, &["--repeats=1", "--warmup=0"])
            .exits(0)
            .json()
    }

    /// The same, where some trial must fail.
    #[track_caller]
    pub fn once_failing(&self, scenario: &str) -> Value {
        self.run_scenario(scenario, &["--repeats=1", "--warmup=0"])
            .exits(1)
            .json()
    }

    /// Waits for a recording to hold this text.
    #[track_caller]
    pub fn wait_for_record(&self, recording: &str, text: &str) {
        wait_until(&format!("{text} in {recording}"), || {
            self.read(recording)
                .lines()
                .skip(1)
                .any(|line| line.contains(text))
        });
    }

    /// Waits for the workload to print this text. Its command line, which is recorded too, does not count.
    #[track_caller]
    pub fn wait_for_output(&self, recording: &str, text: &str) {
        wait_until(&format!("the output {text} in {recording}"), || {
            self.read(recording)
                .lines()
                .any(|line| line.contains(r#""e":{"output":"#) && line.contains(text))
        });
    }

    /// Waits for each process's latest row in the `samples` export to meet the condition.
    #[track_caller]
    pub fn wait_for_samples(
        &self,
        recording: &str,
        condition: impl Fn(&[Row]) -> bool,
    ) -> Vec<Row> {
        wait_for("the processes to be sampled", || {
            let table = self.run(&["export", recording, "--format=samples"]).stdout;
            let rows = csv::Reader::from_reader(table.as_bytes())
                .into_deserialize::<Row>()
                .map(Result::unwrap);
            let latest: IndexMap<String, Row> = rows.map(|row| (row["pid"].clone(), row)).collect();
            Some(Vec::from_iter(latest.into_values())).filter(|rows| condition(rows))
        })
    }

    /// A recording's summary.
    #[track_caller]
    pub fn summary(&self, recording: &str) -> Value {
        self.run(&["export", recording, "--format", "json"])
            .exits(0)
            .json()
    }

    /// Every live process that was started from here, orphans included.
    pub fn processes(&self) -> Vec<u32> {
        process::with_variable(&format!("XDG_DATA_HOME={}", self.path("data").display()))
    }

    #[track_caller]
    pub fn wait_until_empty(&self) {
        let names = || {
            self.processes()
                .into_iter()
                .map(process::name)
                .collect::<Vec<_>>()
        };
        assert!(
            poll(|| self.processes().is_empty().then_some(())).is_some(),
            "these are still running: {:?}",
            names()
        );
    }
}

impl Drop for Sandbox {
    /// A failed test leaves nothing running. A keeper is only asked to end, so that it removes the
    /// scratch folder.
    fn drop(&mut self) {
        for pid in self.processes() {
            let signal = match process::name(pid).as_str() {
                "scope-keeper" => Signal::SIGTERM,
                _ => Signal::SIGKILL,
            };
            let _ = kill(Pid::from_raw(pid as i32), signal);
        }
    }
}

pub struct Running {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn stderr(&self) -> String {
        text_of(self.stderr.path())
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = poll(|| self.child.try_wait().unwrap());
        let (stdout, stderr) = (text_of(self.stdout.path()), text_of(self.stderr.path()));
        let Some(status) = status else {
            panic!("the command did not end:\n{stdout:.3000}\n{stderr:.3000}")
        };
        Finished {
            status,
            stdout,
            stderr,
        }
    }
}

/// `nohup` and a shell's `&` ignore some of these, and spawnscope would inherit and respect that.
fn restore_default_signals() -> std::io::Result<()> {
    for signal in [
        libc::SIGINT,
        libc::SIGQUIT,
        libc::SIGHUP,
        libc::SIGTERM,
        libc::SIGTSTP,
        libc::SIGXFSZ,
    ] {
        // SAFETY: the default disposition runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
