//! Compiling a scenario's Erlang and Elixir files for `check`, the way that a run would.

use std::collections::HashSet;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use indexmap::IndexSet;

use super::signals::EndingSignal;
use crate::event::Source;
use crate::failure::{Failure, Result, cause};
use crate::scenario::{Beam, Role, Scenario};
use crate::workload::beam::{self, Toolchains};
use crate::workload::{self, Launch, Port, StartFailure, StepRunner, Workspace};

const POLL: Duration = Duration::from_millis(10);
const MOST_OUTPUT: u64 = 64 << 10;
/// `scope_compile.erl` exits with this when the fault is in the user's file, and not in the tools.
const SOURCE_IS_WRONG: i32 = 65;
/// Starts the line in which `scope_compile.erl` sums up a failure.
const SUMMARY: &str = "spawnscope: ";

/// Fails with the compiler's errors. Returns a note for each file that could not be judged here.
pub fn user_modules(
    scenario: &Scenario,
    source: &Source,
    signal: &EndingSignal,
) -> Result<IndexSet<String>> {
    compile(scenario.roles(), scenario, source, signal)
}

/// Compiles each workload's expression at its first point, so that a slip costs no run.
pub fn first_expressions(
    scenario: &Scenario,
    source: &Source,
    signal: &EndingSignal,
) -> Result<()> {
    let mut seen = HashSet::new();
    let roles = (scenario.outline.points.iter().zip(&scenario.recipes))
        .filter(|(point, _)| seen.insert(&point.workload))
        .flat_map(|(_, recipe)| &recipe.roles)
        .filter(|role| role.beam().is_some_and(Beam::is_expression));
    compile(roles, scenario, source, signal).map(drop)
}

fn compile<'a>(
    roles: impl Iterator<Item = &'a Role>,
    scenario: &Scenario,
    source: &Source,
    signal: &EndingSignal,
) -> Result<IndexSet<String>> {
    let (mut workspace, mut toolchains) = (Workspace::in_place(source), Toolchains::default());
    let mut seen = HashSet::new();
    let (mut notes, mut errors) = (IndexSet::new(), IndexSet::new());
    let has_setup = scenario.recipes.iter().any(|recipe| recipe.setup.is_some());
    for role in roles {
        let Some((beam, file)) = role.beam().and_then(|it| Some((it, it.own_code()?))) else {
            continue;
        };
        // Points that agree in these need only one compilation.
        let code = beam.call().map(|call| (&call.code, call.is_elixir));
        let compilation = (code, &beam.project, &beam.erl, &beam.paths);
        if signal.caught().is_some() || !seen.insert(compilation) {
            continue;
        }
        if let Err(missing) = beam::locate(beam, &workspace) {
            notes.insert(format!("{file} was not compiled here: {missing}"));
            continue;
        }
        let mut compiler = Compiler {
            signal,
            blames_source: false,
        };
        let port = Port::default();
        let launch = workload::launch(role, port, &mut workspace, &mut toolchains, &mut compiler);
        let Err(StartFailure {
            message, output, ..
        }) = launch
        else {
            continue;
        };
        let error = format!("{file} does not compile: {message}");
        match compiler.blames_source {
            false => notes.insert(format!("{file} was not compiled here: {message}")),
            true if beam.is_expression() => errors.insert(error + &caret(&output)),
            true if has_setup => notes.insert(format!(
                "{file} does not compile before `setup` has run: {message}"
            )),
            true => errors.insert(error + &details(&output, source)),
        };
    }
    match errors.is_empty() {
        true => Ok(notes),
        false => Err(Failure::Input(Vec::from_iter(errors).join("\n"))),
    }
}

/// The line of an expression and the caret under it, which the compiler printed last.
fn caret(output: &str) -> String {
    let lines = Vec::from_iter(output.lines());
    let found = lines.windows(2).rfind(|pair| pair[1].trim() == "^");
    found.map_or_else(String::new, |pair| {
        format!("\n  {}\n  {}", pair[0], pair[1])
    })
}

/// All that the compiler printed, indented, with paths from the scenario's folder.
fn details(output: &str, source: &Source) -> String {
    let folder = format!("{}/", source.folder.display());
    output
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with(SUMMARY))
        .map(|line| format!("\n  {}", line.replace(&folder, "")))
        .collect()
}

/// Runs the steps of a compilation as plain child processes, since nothing is measured.
struct Compiler<'a> {
    signal: &'a EndingSignal,
    blames_source: bool,
}

impl StepRunner for Compiler<'_> {
    fn run(&mut self, what: &str, launch: &Launch) -> std::result::Result<String, StartFailure> {
        let finished = self.output_of(launch);
        let (code, output) = finished.map_err(|it| format!("{what} failed: {}", cause(&it)))?;
        if code == Some(0) {
            return Ok(output);
        }
        self.blames_source = code == Some(SOURCE_IS_WRONG);
        let summary = output.lines().rev().find_map(|it| it.strip_prefix(SUMMARY));
        let failure = StartFailure::from(summary.map_or(format!("{what} failed"), str::to_owned));
        Err(StartFailure { output, ..failure })
    }
}

impl Compiler<'_> {
    /// The exit code, and the end of stdout and stderr together.
    fn output_of(&self, launch: &Launch) -> io::Result<(Option<i32>, String)> {
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).current_dir(&launch.cwd);
        for (name, value) in &launch.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut child = command.stdin(Stdio::null()).spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if self.signal.caught().is_some() {
                child.kill()?;
            }
            std::thread::sleep(POLL);
        };
        let start = log.metadata()?.len().saturating_sub(MOST_OUTPUT);
        log.seek(io::SeekFrom::Start(start))?;
        let mut output = Vec::new();
        log.read_to_end(&mut output)?;
        Ok((status.code(), String::from_utf8_lossy(&output).into_owned()))
    }
}
