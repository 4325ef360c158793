//! `run` and `exec`.

use std::path::PathBuf;

use clap::Args;

use super::arguments::{OverrideOptions, RecordOptions, SamplingOptions};
use super::git::GitOptions;
use super::hosts::HostOptions;
use super::show::{Afterwards, Display};
use super::signals::EndingSignal;
use super::{Ending, compile, complain, print, say, stdin};
use crate::event::{Overrides, RunKind, Source};
use crate::failure::{Failure, Result};
use crate::folders;
use crate::scenario::{edit, source};
use crate::session::{self, Request};
use crate::watch::WatchedRun;

#[derive(Args)]
pub struct ScenarioArguments {
    /// A path, or a bundled scenario's name
    scenario: String,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    git: GitOptions,
}

#[derive(Args)]
pub struct CommandArguments {
    #[command(flatten)]
    options: Options,
    /// The program and its arguments, after --
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    words: Vec<String>,
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub overrides: OverrideOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
    /// Give every trial this file as its standard input; - is spawnscope's own, such as a pipe
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    #[command(flatten)]
    pub display: Display,
    #[command(flatten)]
    record: RecordOptions,
    /// Go on without this terminal, and print the recording's path
    #[arg(long, conflicts_with_all = ["no_record", "json"])]
    detach: bool,
    #[command(flatten)]
    hosts: HostOptions,
}

pub fn scenario(arguments: ScenarioArguments) -> Result<Ending> {
    let (source, options) = (source::find(&arguments.scenario)?, arguments.options);
    let overrides = (arguments.git).add_to(options.overrides(&source)?, &source.folder)?;
    launch(source, overrides, options, &|_| Ok(()))
}

pub fn command(arguments: CommandArguments) -> Result<Ending> {
    if let [first, _, ..] = &arguments.words[..]
        && first.contains(' ')
        && arguments.options.hosts.is_local()
        && !std::path::Path::new(first).exists()
        && folders::find_program(first).is_none()
    {
        let words = shlex::try_join(arguments.words.iter().map(String::as_str));
        return Err(Failure::Input(format!(
            "`exec` runs one program, and there is none called `{first}`; to compare commands, use: spawnscope bench {}",
            words.unwrap_or_default()
        )));
    }
    let source = source::generated(RunKind::Exec, &edit::for_command(&arguments.words));
    let overrides = arguments.options.overrides(&source)?;
    launch(source, overrides, arguments.options, &|_| Ok(()))
}

impl Options {
    /// Call this only once, since it may read standard input to its end.
    pub fn overrides(&self, source: &Source) -> Result<Overrides> {
        let is_local = self.hosts.is_local();
        Ok(Overrides {
            stdin: match &self.stdin {
                Some(path) => Some(stdin::named(path, is_local)?),
                None if source.kind == RunKind::Exec => stdin::inherited(is_local)?,
                None => None,
            },
            spread: self.hosts.is_spread(),
            far_side: self.hosts.far_side(),
            ..self.sampling.add_to(self.overrides.overrides())
        })
    }
}

pub fn launch(
    mut source: Source,
    overrides: Overrides,
    options: Options,
    afterwards: Afterwards<'_>,
) -> Result<Ending> {
    let scenario = source::load(&mut source, &overrides)?;
    let mut expressions = compile::first_expressions(&scenario).peekable();
    if options.hosts.is_local() && expressions.peek().is_some() {
        let signal = EndingSignal::catch();
        let compiled = compile::compile(expressions, &scenario, &source);
        if let Some(signal) = signal.release() {
            return Ok(Ending::Signal(signal));
        }
        compiled?;
    }
    let request = Request {
        source,
        overrides,
        targets: options.hosts.targets(),
        record: options.record.destination(),
        detach: options.detach,
        seed: None,
        in_place: true,
    };
    let mut watch = WatchedRun::new(session::start(request)?, options.display.keep());
    if !options.detach {
        return options.display.show_then(watch, afterwards);
    }
    watch.absorb(std::time::Duration::ZERO);
    print(&(watch.recordings.join("\n") + "\n"))?;
    say("the run goes on; `spawnscope replay` with that path follows it, and can stop it");
    watch.run.failures.iter().for_each(complain);
    Ok(match watch.run.failures[..] {
        [] => Ending::Well,
        _ => Ending::Missing,
    })
}
