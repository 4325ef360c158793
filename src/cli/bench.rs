//! `bench`: compares commands or expressions, with no scenario file. Its flags are spelled as hyperfine's are.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::arguments::duration;
use super::run::{self, Options};
use super::{Ending, say};
use crate::event::{Overrides, RunKind, Source};
use crate::failure::{Failure, Result, cause};
use crate::scenario::bench::{Bench, Candidate, Language, Values};
use crate::scenario::{Scenario, edit, source};
use crate::text::count;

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
    #[arg(long, group = "expressions", conflicts_with_all = ["shell", "no_shell", "ignore_failure"])]
    erlang: bool,
    /// Compare Elixir expressions instead
    #[arg(long, group = "expressions", conflicts_with_all = ["shell", "no_shell", "ignore_failure"])]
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
    /// The step of -P [default: 1]
    #[arg(short = 'D', long, value_name = "DELTA", requires = "parameter_scan")]
    parameter_step_size: Option<String>,
    /// A name for each command in turn; repeatable
    #[arg(short = 'n', long, value_name = "NAME")]
    command_name: Vec<String>,
    /// At least this many trials of each point [default: 3]
    #[arg(short, long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    min_runs: Option<u32>,
    /// At most this many trials of each point
    #[arg(short = 'M', long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: Option<u32>,
    /// Accept any exit code
    #[arg(short, long)]
    ignore_failure: bool,
    /// The shell that runs the commands, or none [default: sh]
    #[arg(short = 'S', long, value_name = "SHELL")]
    shell: Option<String>,
    /// Use no shell, whose start is otherwise part of the time
    #[arg(short = 'N', conflicts_with = "shell")]
    no_shell: bool,
    /// Run this first, untimed, such as a build
    #[arg(short, long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Run this before every trial, untimed; give it once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    prepare: Vec<String>,
    /// Run this after every trial, untimed; give it once, or once for each command
    #[arg(short = 'C', long, value_name = "COMMAND")]
    conclude: Vec<String>,
    /// Run this last, untimed, to undo --setup
    #[arg(short, long, value_name = "COMMAND")]
    cleanup: Option<String>,
    /// Also write the scenario to this new file, for `spawnscope run`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn main(mut arguments: Arguments) -> Result<Ending> {
    arguments
        .options
        .stdin
        .take_if(|path| path == Path::new("null"));
    let text = arguments.bench().and_then(|bench| bench.text());
    let source = source::generated(RunKind::Bench, &text.map_err(Failure::Input)?);
    let overrides = arguments.options.overrides(&source)?;
    // The user has not seen the scenario's text, so a place in it would not help.
    Scenario::read(&source, &overrides).map_err(|mistakes| Failure::Input(mistakes.first()))?;
    if let Some(path) = &arguments.save {
        save(&source, &overrides, path)?;
    }
    run::launch(source, overrides, arguments.options)
}

impl Arguments {
    fn bench(&self) -> std::result::Result<Bench, String> {
        let commands = self.commands.len();
        let miscount = |flag: &str, given: usize, cure: &str| {
            Err(format!(
                "{flag} is given {} for {}; {cure}",
                count(given, "time"),
                count(commands, "command")
            ))
        };
        for (flag, lines) in [("--prepare", &self.prepare), ("--conclude", &self.conclude)] {
            if lines.len() > 1 && lines.len() != commands {
                return miscount(flag, lines.len(), "give it once, or once for each");
            }
        }
        if self.command_name.len() > commands {
            return miscount(
                "-n",
                self.command_name.len(),
                "give at most one name for each",
            );
        }
        if self
            .min_runs
            .zip(self.max_runs)
            .is_some_and(|(least, most)| least > most)
        {
            return Err("--min-runs is above --max-runs; swap them".to_owned());
        }
        let candidates = self.commands.iter().enumerate().map(|(index, code)| {
            let own = |lines: &[String]| lines.get(index).or(lines.first()).cloned();
            Candidate {
                code: code.clone(),
                name: self.command_name.get(index).cloned(),
                prepare: own(&self.prepare),
                conclude: own(&self.conclude),
            }
        });
        let stdin = self.options.stdin.as_ref().filter(|path| path.is_file());
        Ok(Bench {
            language: self.language()?,
            candidates: candidates.collect(),
            params: self.params()?,
            init: self.init.clone(),
            budget: self.budget,
            setup: self.setup.clone(),
            cleanup: self.cleanup.clone(),
            stdin: stdin.map(|path| path.to_string_lossy().into_owned()),
            ignores_failure: self.ignore_failure,
            warms_each_point: self.options.overrides.overrides().warmup.is_some(),
            min_repeats: self.min_runs,
            max_repeats: self.max_runs,
        })
    }

    fn language(&self) -> std::result::Result<Language, String> {
        match self.shell.as_deref() {
            _ if self.erlang => Ok(Language::Erlang),
            _ if self.elixir => Ok(Language::Elixir),
            _ if self.no_shell => Ok(Language::NoShell),
            Some("none") => Ok(Language::NoShell),
            None | Some("default") => Ok(Language::Shell),
            Some(shell) => (shlex::split(shell).filter(|words| !words.is_empty()))
                .map(Language::OtherShell)
                .ok_or_else(|| format!("`{shell}` is not a shell; name one, such as -S bash")),
        }
    }

    fn params(&self) -> std::result::Result<Vec<(String, Values)>, String> {
        let number = |text: &str| {
            (text
                .parse::<f64>()
                .ok()
                .filter(|number| number.abs() < 1e15))
            .ok_or_else(|| format!("`{text}` is not a number; write -P and -D as in -P n 1 9 -D 2"))
        };
        let mut params = Vec::new();
        for [name, values] in self.parameter_list.as_chunks().0 {
            params.push((name.clone(), Values::List(split_list(values))));
        }
        for [name, from, to] in self.parameter_scan.as_chunks().0 {
            let step = self
                .parameter_step_size
                .as_deref()
                .map_or(Ok(1.0), number)?;
            let (from, to) = (number(from)?, number(to)?);
            params.push((name.clone(), Values::Range { from, to, step }));
        }
        for (index, (name, _)) in params.iter().enumerate() {
            if params[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(format!(
                    "the param `{name}` is given twice; put all its values in one list"
                ));
            }
        }
        Ok(params)
    }
}

/// `\,` is a comma within a value, and `\\` a backslash.
fn split_list(text: &str) -> Vec<String> {
    let (mut values, mut value) = (Vec::new(), String::new());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            ',' => values.push(std::mem::take(&mut value)),
            '\\' => value.push(
                letters
                    .next_if(|next| matches!(next, ',' | '\\'))
                    .unwrap_or('\\'),
            ),
            letter => value.push(letter),
        }
    }
    values.push(value);
    values
}

fn save(source: &Source, overrides: &Overrides, path: &Path) -> Result<()> {
    let text = edit::apply(&source.text, overrides).unwrap_or_else(|| source.text.clone());
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    let name = path.display();
    written.map_err(|error| {
        Failure::Input(format!(
            "cannot write {name}: {}; choose another name",
            cause(&error)
        ))
    })?;
    let is_here =
        (path.canonicalize().ok()).is_some_and(|path| path.parent() == Some(&source.folder));
    let caveat = if is_here {
        ""
    } else {
        ", in that file's folder"
    };
    say(&format!(
        "saved {name}; `spawnscope run` runs it again{caveat}"
    ));
    Ok(())
}
