//! Compiling a scenario's Erlang and Elixir code ahead of a run, the way that the run would.

use std::collections::HashSet;

use indexmap::IndexSet;
use signal_hook::iterator::Signals;

use crate::event::{Command, Exit, Source};
use crate::failure::{Failure, Result};
use crate::measure::keeper::Keepers;
use crate::measure::{CommandQueue, Context, EventWriter, Observer};
use crate::scenario::{Beam, Role, Scenario};
use crate::sys::signals;
use crate::workload::{Port, Workspace, beam};

/// `scope_compile.erl` exits with this when the fault is in the user's file, and not in the tools.
const SOURCE_IS_WRONG: Exit = Exit::Code { code: 65 };

/// Each workload's expression at its first point, so that a slip costs no run.
pub fn first_expressions(scenario: &Scenario) -> impl Iterator<Item = &Role> {
    let mut seen = HashSet::new();
    (scenario.outline.points.iter().zip(&scenario.recipes))
        .filter(move |(point, _)| seen.insert(&point.workload))
        .flat_map(|(_, recipe)| &recipe.roles)
        .filter(|role| role.beam().is_some_and(Beam::is_expression))
}

/// Fails with the compiler's errors. Returns a note for each file that could not be judged here.
/// A signal to end cuts it short, and is the caller's to act on.
pub fn compile<'a>(
    roles: impl Iterator<Item = &'a Role>,
    scenario: &Scenario,
    source: &Source,
) -> Result<IndexSet<String>> {
    let (mut notes, mut errors, mut seen) = (IndexSet::new(), IndexSet::new(), HashSet::new());
    let with_code = roles.filter_map(|role| Some((role, role.beam()?, role.beam()?.own_code()?)));
    // Points that agree in these need only one compilation.
    let distinct = Vec::from_iter(with_code.filter(|(_, beam, _)| {
        let code = beam.call().map(|call| (&call.code, call.is_elixir));
        seen.insert((code, &beam.project, &beam.erl, &beam.paths))
    }));
    if distinct.is_empty() {
        return Ok(notes);
    }
    let mut workspace = Workspace::in_place(source);
    let keepers = Keepers::new(workspace.scratch().ok().map(Into::into))?;
    let commands = stop_at_signal()
        .map_err(|it| Failure::cannot("compile", &it, "check `ulimit -u` and `ulimit -n`"))?;
    let nowhere = &mut ();
    let events = EventWriter::new(nowhere, 0, 0);
    let mut steps = Context::new(keepers, None, events, commands, Observer::new(None));
    let has_setup = scenario.recipes.iter().any(|recipe| recipe.setup.is_some());
    for (role, beam, file) in distinct {
        let launch = match beam::locate(beam, &workspace) {
            _ if steps.commands.is_stopping => break,
            Ok(_) => workspace.launch(role, Port::default(), &mut steps),
            Err(missing) => Err(missing.to_string().into()),
        };
        let Err(problem) = launch else { continue };
        let message = problem.diagnosis.unwrap_or(problem.message);
        let error = format!("{file} does not compile: {message}");
        match problem.exit == Some(SOURCE_IS_WRONG) {
            false => notes.insert(format!("{file} was not compiled here: {message}")),
            true if beam.is_expression() => errors.insert(error + &caret(&problem.output)),
            true if has_setup => notes.insert(format!(
                "{file} does not compile before `setup` has run: {message}"
            )),
            true => errors.insert(error + &details(&problem.output, source)),
        };
    }
    // The orphans of an agent that starts later are not ours to reap.
    let _ = nix::sys::prctl::set_child_subreaper(false);
    match errors.is_empty() {
        true => Ok(notes),
        false => Err(Failure::Input(Vec::from_iter(errors).join("\n"))),
    }
}

fn stop_at_signal() -> std::io::Result<CommandQueue> {
    let (commands, mut signals) = (CommandQueue::new()?, Signals::new(signals::ending())?);
    let sender = commands.sender();
    let listen = move || signals.forever().for_each(|_| sender.send(Command::Stop));
    std::thread::Builder::new().spawn(listen).map(|_| commands)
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
        .filter(|line| !line.trim().is_empty())
        .map(|line| format!("\n  {}", line.replace(&folder, "")))
        .collect()
}
