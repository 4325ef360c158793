//! `bench`: compares commands or expressions, with no scenario file. Its flags are hyperfine's.

mod exports;
mod values;

use std::path::Path;
use std::time::Duration;

use clap::Args;
use indexmap::IndexMap;

pub use values::spell_out_shell;

use self::exports::Exports;
use super::Ending;
use super::arguments::duration;
use super::git::GitOptions;
use super::run::{self, Options};
use crate::analysis::Run;
use crate::event::RunKind;
use crate::export::hyperfine::Benchmarks;
use crate::failure::{Failure, Result};
use crate::scenario::bench::{Bench, Commands, Environment, Language, metrics};
use crate::scenario::{Scenario, source};

const OF_COMMANDS: [&str; 4] = ["shell", "default_shell", "no_shell", "ignore_failure"];

#[derive(Args)]
#[command(
    mut_arg("warmup", |arg| arg.short('w').help("Trials of each point to throw away first [default: one of each command]")),
    mut_arg("repeats", |arg| arg.short('r').visible_alias("runs").help("Exactly this many trials of each point [default: as many as a precision of 2% needs]")),
    mut_arg("stdin", |arg| arg.visible_alias("input"))
)]
pub struct Arguments {
    /// What to compare, each in quotes
    #[arg(required = true, value_name = "COMMAND")]
    commands: Vec<String>,
    /// Compare Erlang expressions instead
    #[arg(long, group = "expressions", conflicts_with_all = OF_COMMANDS)]
    erlang: bool,
    /// Compare Elixir expressions instead
    #[arg(long, group = "expressions", conflicts_with_all = OF_COMMANDS)]
    elixir: bool,
    /// Untimed code that binds the variables of the expressions
    #[arg(long, value_name = "CODE", requires = "expressions")]
    init: Option<String>,
    /// How long each trial calls its expression for [default: 100ms]
    #[arg(long, value_name = "D", requires = "expressions", value_parser = duration)]
    budget: Option<Duration>,
    /// Replace {NAME} by each of these values, which commas separate; repeatable
    #[arg(short = 'L', long, num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    parameter_list: Vec<String>,
    /// Replace {NAME} by each number from MIN to MAX
    #[arg(short = 'P', long, num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_negative_numbers = true)]
    parameter_scan: Vec<String>,
    /// The step of -P
    #[arg(
        short = 'D',
        long,
        value_name = "DELTA",
        requires = "parameter_scan",
        default_value = "1"
    )]
    parameter_step_size: String,
    /// A name for each command in turn, or one with a {NAME} for all; repeatable
    #[arg(short = 'n', long, value_name = "NAME")]
    command_name: Vec<String>,
    /// Set every command against this one, and not against the best
    #[arg(long, value_name = "COMMAND")]
    reference: Option<String>,
    /// A name for the reference
    #[arg(long, value_name = "NAME", requires = "reference")]
    reference_name: Option<String>,
    /// What to compare, by hyperfine's names or spawnscope's; the first decides the ranking. Or a preset: time, all
    #[arg(long, value_name = "METRIC[:UNIT],…")]
    metrics: Option<String>,
    /// At least this many trials of each point [default: 3]
    #[arg(short, long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    min_runs: Option<u32>,
    /// At most this many trials of each point
    #[arg(short = 'M', long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: Option<u32>,
    /// Accept these exit codes, or any; a signal counts as 128 plus its number
    #[arg(short, long, value_name = "CODES", num_args = 0..=1, require_equals = true, default_missing_value = "all-non-zero")]
    ignore_failure: Option<String>,
    /// The shell that runs the commands, or none [default: sh, if a command needs one]
    #[arg(long, value_name = "SHELL", overrides_with = "shell")]
    shell: Option<String>,
    /// Use sh, or the shell that is named next, as in -S bash
    #[arg(short = 'S', conflicts_with_all = ["shell", "no_shell"])]
    default_shell: bool,
    /// Use no shell, whatever the commands hold
    #[arg(short = 'N', conflicts_with = "shell")]
    no_shell: bool,
    /// Variables for a command and its untimed lines, as in 'A=1 B=2'; give it once, or once for each command
    #[arg(long, value_name = "ASSIGNMENTS", value_parser = values::environment)]
    env: Vec<Environment>,
    /// Where standard output goes: null, pipe, inherit or ./FILE; give it once, or once for each command [default: null]
    #[arg(long, value_name = "WHERE", value_parser = values::output)]
    output: Vec<String>,
    /// The same as --output inherit
    #[arg(long, conflicts_with = "output")]
    show_output: bool,
    /// Any style but auto and full is the same as --headless
    #[arg(long, value_parser = ["auto", "basic", "full", "nocolor", "color", "none"], hide_possible_values = true)]
    style: Option<String>,
    /// Run this before a command's trials, untimed; the commands then take no turns. With --git, once in each checkout
    #[arg(short, long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Run this before every trial, untimed; give it once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    prepare: Vec<String>,
    /// Run this after every trial, untimed; give it once, or once for each command
    #[arg(short = 'C', long, value_name = "COMMAND")]
    conclude: Vec<String>,
    /// Run this after a command's trials, untimed, to undo --setup
    #[arg(short, long, value_name = "COMMAND")]
    cleanup: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    git: GitOptions,
    #[command(flatten)]
    exports: Exports,
}

pub fn main(mut arguments: Arguments) -> Result<Ending> {
    (arguments.options.stdin).take_if(|path| path == Path::new("null"));
    (arguments.output).extend(arguments.show_output.then(|| "inherit".to_owned()));
    let bench = arguments.bench().map_err(Failure::Input)?;
    let source = source::generated(RunKind::Bench, &bench.text().map_err(Failure::Input)?);
    let Arguments {
        mut options,
        exports,
        ..
    } = arguments;
    let overrides = (arguments.git).add_to(options.overrides(&source)?, &source.folder)?;
    // The user has not seen the scenario's text, so a place in it would not help.
    Scenario::read(&source, &overrides).map_err(|mistakes| Failure::Input(mistakes.first()))?;
    exports.prepare(&source, &overrides)?;
    options.display.shows_output = arguments.output.iter().any(|it| it == "inherit");
    options.display.headless |= !matches!(arguments.style.as_deref(), None | Some("auto" | "full"));
    let export = |run: &Run| exports.write(|| Benchmarks::of(run, &bench));
    run::launch(source, overrides, options, &export)
}

impl Arguments {
    fn bench(&self) -> std::result::Result<Bench, String> {
        if (self.min_runs.zip(self.max_runs)).is_some_and(|(least, most)| least > most) {
            return Err("--min-runs is above --max-runs; swap them".to_owned());
        }
        let commands = self.commands()?;
        let stdin = self.options.stdin.as_ref().filter(|path| path.is_file());
        Ok(Bench {
            language: self.language(),
            candidates: commands.candidates()?,
            commands,
            scanned: self.parameter_scan.first().cloned(),
            metrics: (self.metrics.as_deref()).map_or(Ok(Vec::new()), metrics::parse)?,
            init: self.init.clone(),
            budget: self.budget,
            setup: self.setup.clone(),
            cleanup: self.cleanup.clone(),
            stdin: stdin.map(|path| path.to_string_lossy().into_owned()),
            exit_codes: (self.ignore_failure.as_deref())
                .map_or(Ok(Vec::new()), values::exit_codes)?,
            takes_turns: self.git.is_given() || self.setup.is_none() && self.cleanup.is_none(),
            warms_each_point: self.options.overrides.overrides().warmup.is_some(),
            min_repeats: self.min_runs,
            max_repeats: self.max_runs,
        })
    }

    fn commands(&self) -> std::result::Result<Commands, String> {
        let are_expressions = self.erlang || self.elixir;
        let file = |output: &str| match output {
            "null" => Some("/dev/null".to_owned()),
            "pipe" | "inherit" => None,
            file => Some(file.to_owned()),
        };
        Ok(Commands {
            codes: self.commands.clone(),
            are_expressions,
            params: self.params()?,
            names: self.command_name.clone(),
            reference: self.reference.clone(),
            reference_name: self.reference_name.clone(),
            prepare: self.prepare.clone(),
            conclude: self.conclude.clone(),
            env: self.env.clone(),
            stdout: match &self.output[..] {
                // A node reports its crashes on standard output.
                [] => vec![file("null").filter(|_| !are_expressions)],
                outputs => outputs.iter().map(|output| file(output)).collect(),
            },
        })
    }

    fn language(&self) -> Language {
        match self.shell.as_deref() {
            _ if self.erlang => Language::Erlang,
            _ if self.elixir => Language::Elixir,
            None if self.no_shell => Language::NoShell,
            None if self.default_shell => Language::Shell(None),
            None => Language::ShellIfNeeded,
            Some("none") => Language::NoShell,
            Some("default") => Language::Shell(None),
            Some(shell) => Language::Shell(Some(shell.to_owned())),
        }
    }

    fn params(&self) -> std::result::Result<IndexMap<String, Vec<String>>, String> {
        let lists = (self.parameter_list.as_chunks().0.iter())
            .map(|[name, list]| (name, Ok(values::list(list))));
        let scans = (self.parameter_scan.as_chunks().0.iter())
            .map(|[name, from, to]| (name, values::scan(from, to, &self.parameter_step_size)));
        let mut params = IndexMap::new();
        for (name, values) in lists.chain(scans) {
            if params.insert(name.clone(), values?).is_some() {
                return Err(format!(
                    "the param `{name}` is given twice; put all its values in one list"
                ));
            }
        }
        Ok(params)
    }
}
