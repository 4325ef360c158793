//! The list of subcommands, with their help.

use clap::Parser;

use super::show::Display;
use super::{attach, bench, check, compare, export, new, predict, recordings, repeat, run};
use crate::catalogue::jobs;

fn examples() -> String {
    let first = [
        ("Pick a bundled experiment", "spawnscope"),
        (
            "Run one with a param changed",
            "spawnscope run fork-cow --set children=8",
        ),
    ];
    let last = [
        (
            "Measure on another machine",
            "spawnscope run erl-ring --host lab1",
        ),
        (
            "Write a report of the newest run",
            "spawnscope export last -o report.html",
        ),
    ];
    let jobs = first.iter().chain(&jobs::ON_YOUR_OWN).chain(&last);
    let lines = String::from_iter(jobs.map(|(job, line)| format!("  {job}\n    {line}\n")));
    format!("Examples:\n{lines}\n{EXIT_STATUS}")
}

const EXIT_STATUS: &str = "\
Exit status:
  0 all well; 1 a trial, expectation or gate failed; 2 bad arguments, scenario
  or recording; 3 something needed is missing; 128+N ended by signal N";

/// Explore what concurrency costs: memory, CPU and timing curves of fork and Erlang workloads
#[derive(Parser)]
#[command(name = "spawnscope", version, after_help = examples())]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run a scenario
    #[command(
        after_help = "Examples:\n  spawnscope run fork-matrix --set input=shared --set processes=1,2,4\n  spawnscope run mine.toml --json > results.json\n  spawnscope run erl-ring --host lab1 --host lab2"
    )]
    Run(run::ScenarioArguments),
    /// Watch one command, once, with no scenario file
    #[command(
        after_help = "Examples:\n  spawnscope exec -- make -j4\n  spawnscope exec --repeats 20 --headless -- gzip -c big.txt"
    )]
    Exec(run::CommandArguments),
    /// Compare commands, or Erlang or Elixir expressions, until the answer is precise
    #[command(
        after_help = "Examples:\n  spawnscope bench 'grep -c x big.txt' 'awk \"/x/{n++} END{print n}\" big.txt'\n  spawnscope bench -L j 1,2,4 --prepare 'make clean' 'make -j{j}'\n  spawnscope bench --erlang --init 'L = lists:seq(1, 1000).' 'lists:sort(L).' 'lists:usort(L).'\n  spawnscope bench --elixir -L size 1000,10000 --init 'l = Enum.to_list(1..{size})' 'Enum.sum(l)' ':lists.sum(l)'"
    )]
    Bench(Box<bench::Arguments>),
    /// Watch a tree or an Erlang node that is already running, and leave it running
    #[command(
        after_help = "Examples:\n  spawnscope attach $(pgrep -o nginx) --headless --timeout 10s\n  spawnscope attach shop@db1 --cookie-file releases/COOKIE"
    )]
    Attach(attach::Arguments),
    /// Play a recording, or follow one that is still growing
    Replay {
        /// A path, `last`, or DEST:path on another host
        recording: String,
        #[command(flatten)]
        display: Display,
    },
    /// Run a recording's scenario again with the same overrides and order: here, or spread as it was
    Rerun(repeat::RerunArguments),
    /// Run the trials that an interrupted run lacks
    Resume(repeat::ResumeArguments),
    /// Compare two recordings, point by point
    #[command(after_help = "Example:\n  spawnscope compare main.jsonl last --fail-above 10%")]
    Compare(compare::Arguments),
    /// Work out a recording's fitted formulas at other params
    #[command(
        after_help = "Example:\n  spawnscope predict last --set processes=499900 --set laps=10000"
    )]
    Predict(predict::Arguments),
    /// Write a recording, or one report of several, in another format
    #[command(
        after_help = "Examples:\n  spawnscope export last -o report.html\n  spawnscope export last --format csv > trials.csv\n  spawnscope export last --chart 2 -o chart.png\n  spawnscope export old.jsonl new.jsonl --metric startup_s,peak_pss_bytes -o table.md"
    )]
    Export(export::Arguments),
    /// From inside a workload: begin a phase, and wait while its memory is read
    #[command(
        after_help = "Example:\n  spawnscope exec -- sh -c './fill; spawnscope mark query; ./query'"
    )]
    Mark {
        /// The phase's metrics are NAME_s, NAME_cpu_s, NAME_pss_bytes and NAME_end_pss_bytes
        #[arg(value_parser = crate::measure::mark::check_name)]
        name: String,
    },
    /// List the bundled scenarios and the built-in workloads
    List,
    /// List the recordings in the default folder, or prune them by age or size
    #[command(
        after_help = "Examples:\n  spawnscope recordings --older-than 30d\n  spawnscope recordings --beyond 1GiB --prune"
    )]
    Recordings(recordings::Arguments),
    /// Write a scenario to start from
    New(new::Arguments),
    /// Report every mistake in a scenario, or print the trials that it would run
    Check(check::Arguments),
    /// Say what this machine lacks, and what will disturb timings
    Doctor,
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}
