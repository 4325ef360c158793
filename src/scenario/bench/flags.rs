//! The flags of `bench` that describe its scenario. They are hyperfine's.

use std::time::Duration;

use clap::Args;
use indexmap::IndexMap;

use super::{Environment, values};
use crate::scenario::rates::duration;

const OF_COMMANDS: [&str; 4] = ["shell", "default_shell", "no_shell", "ignore_failure"];

#[derive(Args)]
pub struct Flags {
    /// What to compare, each in quotes
    #[arg(required = true, value_name = "COMMAND")]
    pub commands: Vec<String>,
    /// Compare Erlang expressions instead
    #[arg(long, group = "expressions", conflicts_with_all = OF_COMMANDS)]
    pub erlang: bool,
    /// Compare Elixir expressions instead
    #[arg(long, group = "expressions", conflicts_with_all = OF_COMMANDS)]
    pub elixir: bool,
    /// Untimed code that binds the variables of the expressions
    #[arg(long, value_name = "CODE", requires = "expressions")]
    pub init: Option<String>,
    /// How long each trial calls its expression for [default: 100ms]
    #[arg(long, value_name = "D", requires = "expressions", value_parser = duration)]
    pub budget: Option<Duration>,
    /// Replace {NAME} by each of these values, which commas separate; repeatable
    #[arg(short = 'L', long, num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    pub parameter_list: Vec<String>,
    /// Replace {NAME} by each number from MIN to MAX
    #[arg(short = 'P', long, num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_negative_numbers = true)]
    pub parameter_scan: Vec<String>,
    /// The step of -P
    #[arg(
        short = 'D',
        long,
        value_name = "DELTA",
        requires = "parameter_scan",
        default_value = "1"
    )]
    pub parameter_step_size: String,
    /// A name for each command in turn, or one with a {NAME} for all; repeatable
    #[arg(short = 'n', long, value_name = "NAME")]
    pub command_name: Vec<String>,
    /// Set every command against this one, and not against the best
    #[arg(long, value_name = "COMMAND")]
    pub reference: Option<String>,
    /// A name for the reference
    #[arg(long, value_name = "NAME", requires = "reference")]
    pub reference_name: Option<String>,
    /// What to compare, by hyperfine's names or spawnscope's; the first decides the ranking. Or a preset: time, all
    #[arg(long, value_name = "METRIC[:UNIT],…")]
    pub metrics: Option<String>,
    /// At least this many trials of each point [default: 3]
    #[arg(short, long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    pub min_runs: Option<u32>,
    /// At most this many trials of each point
    #[arg(short = 'M', long, value_name = "N", conflicts_with = "repeats", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_runs: Option<u32>,
    /// Accept these exit codes, or any; a signal counts as 128 plus its number
    #[arg(short, long, value_name = "CODES", num_args = 0..=1, require_equals = true, default_missing_value = "all-non-zero")]
    pub ignore_failure: Option<String>,
    /// The shell that runs the commands, or none [default: sh, if a command needs one]
    #[arg(long, value_name = "SHELL", overrides_with = "shell")]
    pub shell: Option<String>,
    /// Use sh, or the shell that is named next, as in -S bash
    #[arg(short = 'S', conflicts_with_all = ["shell", "no_shell"])]
    pub default_shell: bool,
    /// Use no shell, whatever the commands hold
    #[arg(short = 'N', conflicts_with = "shell")]
    pub no_shell: bool,
    /// Variables for a command and its untimed lines, as in 'A=1 B=2'; give it once, or once for each command
    #[arg(long, value_name = "ASSIGNMENTS", value_parser = values::environment)]
    pub env: Vec<Environment>,
    /// Where standard output goes: null, pipe, inherit or ./FILE; give it once, or once for each command [default: null]
    #[arg(long, value_name = "WHERE", value_parser = values::output)]
    pub output: Vec<String>,
    /// The same as --output inherit
    #[arg(long, conflicts_with = "output")]
    pub show_output: bool,
    /// Any style but auto and full is the same as --headless
    #[arg(long, value_parser = ["auto", "basic", "full", "nocolor", "color", "none"], hide_possible_values = true)]
    pub style: Option<String>,
    /// Run this before a command's trials, untimed; the commands then take no turns. With --git, once in each checkout
    #[arg(short, long, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Run this before every trial, untimed; give it once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    pub prepare: Vec<String>,
    /// Run this after every trial, untimed; give it once, or once for each command
    #[arg(short = 'C', long, value_name = "COMMAND")]
    pub conclude: Vec<String>,
    /// Run this after a command's trials, untimed, to undo --setup
    #[arg(short, long, value_name = "COMMAND")]
    pub cleanup: Option<String>,
}

impl Flags {
    pub fn are_expressions(&self) -> bool {
        self.erlang || self.elixir
    }

    /// The files for standard output; `None` is the pipe.
    pub(super) fn stdout(&self) -> Vec<Option<String>> {
        let file = |output: &str| match output {
            "null" => Some("/dev/null".to_owned()),
            "pipe" | "inherit" => None,
            file => Some(file.to_owned()),
        };
        match &self.output[..] {
            // A node reports its crashes on standard output.
            [] => vec![file("null").filter(|_| !self.are_expressions() && !self.show_output)],
            outputs => outputs.iter().map(|output| file(output)).collect(),
        }
    }

    pub(super) fn params(&self) -> Result<IndexMap<String, Vec<String>>, String> {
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
