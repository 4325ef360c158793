//! `bench`: compares commands or expressions, with no scenario file.

mod exports;

use std::path::Path;

use clap::Args;

use self::exports::Exports;
use super::Ending;
use super::git::GitOptions;
use super::run::{self, Options};
use crate::analysis::Run;
use crate::event::RunKind;
use crate::export::hyperfine::Benchmarks;
use crate::failure::{Failure, Result};
use crate::scenario::bench::{Bench, Flags};
use crate::scenario::{Scenario, source};

#[derive(Args)]
#[command(
    mut_arg("warmup", |arg| arg.short('w').help("Trials of each point to throw away first [default: one of each command]")),
    mut_arg("repeats", |arg| arg.short('r').visible_alias("runs").help("Exactly this many trials of each point [default: as many as a precision of 2% needs]")),
    mut_arg("stdin", |arg| arg.visible_alias("input"))
)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,

    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    git: GitOptions,
    #[command(flatten)]
    exports: Exports,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let (flags, mut options, exports) = (arguments.flags, arguments.options, arguments.exports);
    options.stdin.take_if(|path| path == Path::new("null"));
    options.display.shows_output =
        flags.show_output || flags.output.iter().any(|it| it == "inherit");
    options.display.headless |= !matches!(flags.style.as_deref(), None | Some("auto" | "full"));
    let stdin = options.stdin.as_ref().filter(|path| path.is_file());
    let bench = Bench {
        stdin: stdin.map(|path| path.to_string_lossy().into_owned()),
        has_revisions: arguments.git.is_given(),
        warms_each_point: options.overrides.overrides().warmup.is_some(),
        ..Bench::new(flags).map_err(Failure::Input)?
    };
    let source = source::generated(RunKind::Bench, &bench.text().map_err(Failure::Input)?);
    let overrides = (arguments.git).add_to(options.overrides(&source)?, &source.folder)?;
    // The user has not seen the scenario's text, so a place in it would not help.
    Scenario::read(&source, &overrides).map_err(|mistakes| Failure::Input(mistakes.first()))?;
    exports.prepare(&source, &overrides)?;
    let export = |run: &Run| exports.write(|| Benchmarks::of(run, &bench));
    run::launch(source, overrides, options, &export)
}
