//! `rerun` and `resume`: the two commands that run what a recording says.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use clap::Args;
use indexmap::IndexSet;

use super::arguments::RecordOptions;
use super::show::Display;
use super::{Ending, say};
use crate::analysis::run::Status;
use crate::event::{FarSide, Header, Source, Target};
use crate::failure::{Failure, Result};
use crate::folders::find_program;
use crate::scenario::{Recipe, source};
use crate::session::{self, Request};
use crate::text::printable;
use crate::watch::{self, WatchedRun};

/// Programs that need not be executable, since an interpreter runs them.
const SCRIPT_ENDINGS: [&str; 8] = ["sh", "py", "js", "rb", "pl", "php", "lua", "jar"];

#[derive(Args)]
struct Arguments {
    /// A path, `last`, or DEST:path on another host
    recording: String,
    /// Run the commands of a recording made elsewhere without asking; resume although a program has changed
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    display: Display,
}

#[derive(Args)]
pub struct RerunArguments {
    #[command(flatten)]
    common: Arguments,
    #[command(flatten)]
    record: RecordOptions,
}

#[derive(Args)]
pub struct ResumeArguments {
    #[command(flatten)]
    common: Arguments,
    /// Run in a fresh folder, with the recorded copies of the scenario's files
    #[arg(long)]
    recorded_files: bool,
}

pub fn rerun(RerunArguments { common, record }: RerunArguments) -> Result<Ending> {
    let header = session::open(&common.recording)?.header;
    // A spread run would take too long on one host.
    let targets = match header.overrides.spread {
        true => header.targets.clone(),
        false => vec![Target::Local],
    };
    let mut source = runnable(&header, &targets, common.yes)?.clone();
    // The user's own scenario runs in its folder with today's files, so those are the ones to record.
    let mut current = source.clone();
    let in_place = session::is_own(&header)
        && source.folder.is_dir()
        && source::load(&mut current, &header.overrides).is_ok();
    // The new recording is signed as the user's own, so it must not name a folder that a stranger
    // chose.
    match in_place {
        true => source = current,
        false => source.folder.clear(),
    }
    let request = Request {
        source,
        overrides: header.overrides.clone(),
        targets,
        record: record.destination(),
        detach: false,
        seed: Some(header.seed),
        in_place,
    };
    let watch = WatchedRun::new(session::start(request)?, common.display.keep());
    common.display.show(watch)
}

pub fn resume(arguments: ResumeArguments) -> Result<Ending> {
    let Arguments { yes, display, .. } = arguments.common;
    let recording = session::open(&arguments.common.recording)?;
    let name = recording.name.clone();
    if recording.is_growing {
        return Err(Failure::Input(format!(
            "{name} is still being written; follow it with `spawnscope replay`"
        )));
    }
    let run = watch::fold(recording, display.keep())?;
    if run.surplus.joined_lines > 0 {
        return Err(Failure::Input(format!(
            "{name} holds more than one recording; resume the file that the run itself wrote"
        )));
    }
    let progress = watch::resume_point(&run);
    let done = (progress.done.iter().flatten()).filter(|done| done.slot.repeat.is_some());
    if run.status == Status::Complete && done.count() >= run.planned_trials() {
        say("this run is complete; there is nothing to resume");
        return display.show(WatchedRun::finished(run));
    }
    let header = run.header.clone();
    runnable(&header, &header.targets, yes)?;
    if let Some(program) = changed_program(&header, &name).filter(|_| !yes) {
        return Err(Failure::Input(format!(
            "{} has changed since the run stopped, so its trials would be of two programs; `spawnscope rerun` starts afresh, and --yes goes on all the same",
            program.display()
        )));
    }
    let session = session::resume(Some(&name), header, progress, arguments.recorded_files)?;
    let mut watch = WatchedRun::new(session, display.keep());
    // An array's session reads all of its parts again.
    if !watch.was_submitted {
        watch.run = run;
    }
    display.show(watch)
}

/// A program or script that a local run's commands name, and that is newer than the recording.
fn changed_program(header: &Header, recording: &str) -> Option<PathBuf> {
    let (source, scenario) = source::recorded(header).ok()?;
    let is_here = header.targets == [Target::Local] && session::is_own(header);
    let stopped = (fs::metadata(recording).ok().filter(|_| is_here)?.modified()).ok()?;
    let commands = Vec::from_iter(scenario.recipes.iter().flat_map(Recipe::commands));
    let is_separator = |letter: char| letter.is_whitespace() || "'\"`;|&()<>".contains(letter);
    let words: IndexSet<&str> = (commands.iter().flat_map(|it| it.split(is_separator))).collect();
    // The agent compares the recorded files themselves.
    let unrecorded =
        |path: &PathBuf| !(source.files.iter()).any(|it| source.folder.join(&it.path) == *path);
    let paths =
        (words.iter()).flat_map(|word| [Some(source.folder.join(word)), find_program(word)]);
    paths.flatten().filter(unrecorded).find(|path| {
        let ending = path.extension().unwrap_or_default();
        let is_script = SCRIPT_ENDINGS.iter().any(|it| ending == *it);
        path.metadata().is_ok_and(|file| {
            let is_program = file.is_file() && (is_script || file.mode() & 0o111 != 0);
            is_program && file.modified().is_ok_and(|time| time > stopped)
        })
    })
}

/// The recording's scenario, once it is known to be ours or the user has agreed to it.
fn runnable<'a>(header: &'a Header, targets: &[Target], has_agreed: bool) -> Result<&'a Source> {
    let (source, scenario) = source::recorded(header)?;
    if session::is_own(header) {
        return Ok(source);
    }
    let mut lines = IndexSet::<_>::from_iter(targets.iter().filter_map(|target| match target {
        Target::Local => None,
        Target::Ssh(host) => Some(format!("through: ssh {host}")),
        Target::Via(command) => Some(format!("through: {command}")),
        Target::Slurm(options) => Some(format!("through: sbatch {options}")),
    }));
    let FarSide { setup, agent } = &header.overrides.far_side;
    lines.extend((setup.iter()).map(|it| format!("on other hosts, first: {it}")));
    lines.extend((agent.iter()).map(|it| format!("on other hosts, as spawnscope: {it}")));
    lines.extend(scenario.recipes.iter().flat_map(Recipe::commands));
    lines.extend((source.files.iter()).map(|it| format!("with the file: {}", it.path)));
    say(
        "This recording was made elsewhere, or by an earlier release. It would run, in a fresh folder:",
    );
    (lines.iter()).for_each(|line| say(&format!("  {}", printable(line))));
    if has_agreed || asks("Run it? [y/N]") {
        return Ok(source);
    }
    Err(Failure::Input(
        "nothing was run; pass --yes to run these commands".to_owned(),
    ))
}

fn asks(question: &str) -> bool {
    say(question);
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}
