//! Making a run fit to hand to other people. Exporters take only a [`Redacted`] run.

mod allowed;
mod scenario;

use std::ops::Deref;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use self::allowed::AllowList;
use self::scenario::{Secrets, Variants};
use crate::analysis::Run;
use crate::failure::Failure;
use crate::secrets::{MASK, Masker};
use crate::workload::listing::{self, Listing};

/// How much of the watched processes' command lines is shown.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Disclosure {
    /// Export the watched command lines whole, but for the secrets that are known by their names
    #[arg(long)]
    pub full_command_lines: bool,
}

pub struct Redacted {
    run: Run,
    secrets: Secrets,
}

impl Redacted {
    pub fn new(mut run: Run, disclosure: Disclosure) -> Self {
        let secrets = scenario::mask(Arc::make_mut(&mut run.header));
        let mut allowed = AllowList::new(&run.header);
        // A recording by an earlier release has its command lines as they were.
        edit_command_lines(&mut run, |program, line| {
            let line = secrets.remove_from(&Masker::default().line(line));
            match disclosure.full_command_lines {
                true => line,
                false => allowed.filter(program, &line),
            }
        });
        edit_messages(&mut run, |message| secrets.remove_from(message));
        for role in run.trials.iter_mut().flat_map(|trial| &mut trial.roles) {
            if let Some(node) = &mut role.node {
                node.emulator_flags = Masker::default().arguments(&node.emulator_flags);
            }
        }
        for host in &mut run.hosts {
            host.name = Masker::default().line(&host.name);
        }
        Self { run, secrets }
    }

    /// The workloads' code, without the files that configure it.
    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        let code = listing::of(&self.run.header).into_iter();
        code.filter(|listing| !is_config(&listing.name))
            .map(|Listing { name, text }| Listing {
                name,
                text: self.secrets.remove_from(&text),
            })
    }
}

impl Deref for Redacted {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

/// A document that was worked out from `runs`, without the secrets of their scenarios. The runs are
/// masked only now, since points are paired and picked by their real params.
pub fn without_secrets(mut document: Value, runs: &[&Run]) -> Value {
    for run in runs {
        let secrets = scenario::mask(&mut (*run.header).clone());
        let mut variants = Variants::default();
        edit_texts(&mut document, &mut |text| match secrets.remove_from(text) {
            masked if masked == MASK => variants.tell_apart(text, masked),
            masked => masked,
        });
    }
    document
}

fn edit_texts(value: &mut Value, edit: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|it| edit_texts(it, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|it| edit_texts(it, edit)),
        _ => {}
    }
}

/// `edit` gets a process's name and its command line.
fn edit_command_lines(run: &mut Run, mut edit: impl FnMut(&str, &str) -> String) {
    for trial in &mut run.trials {
        for process in &mut trial.processes {
            for line in process.commands.values_mut().flatten() {
                *line = edit(&process.name, line).into();
            }
        }
        for program in trial.profile.iter_mut().flat_map(|it| &mut it.programs) {
            for process in &mut program.processes {
                process.command = edit(&program.name, &process.command);
            }
        }
    }
}

/// Edits the texts that may quote what a workload printed.
fn edit_messages(run: &mut Run, edit: impl Fn(&str) -> String) {
    let results = run.trials.iter_mut().flat_map(|trial| &mut trial.result);
    let of_trials = results.flat_map(|result| {
        let warnings = result.warnings.iter_mut().map(|warning| &mut warning.text);
        let texts = [&mut result.message, &mut result.details, &mut result.answer];
        texts.into_iter().flatten().chain(warnings)
    });
    let failures = run.failures.iter_mut().map(Failure::message_mut);
    (of_trials.chain(failures)).for_each(|text| *text = edit(text));
    run.warnings = IndexSet::from_iter(run.warnings.iter().map(|text| edit(text)));
}

/// Whether a file of this name is where projects keep their settings and keys.
fn is_config(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let is_setting =
        |part: &str| ["config", "args", "env", "secret", "cookie", "pem", "key"].contains(&part);
    parts.any(|folder| folder == "config")
        || ["runtime.exs", "COOKIE", ".netrc", ".pgpass"].contains(&name)
        || !name.starts_with("rebar.config") && name.split('.').skip(1).any(is_setting)
}
