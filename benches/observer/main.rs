//! What watching costs: the release binary beside top, htop, btop and hyperfine, as a Markdown table.
//!
//! `cargo bench` measures every group of rows, and `cargo bench -- slowdown trials` only those whose
//! names contain one of the words. The word `quick` stands for the groups with the headline rows.
//! A missed target is a result; only a failure to measure is an error.

mod clients;
mod curves;
mod kernel;
mod load;
mod peers;
mod profile;
mod recording;
mod rig;
mod running_node;
mod sampling;
mod screen;
mod shards;
mod sleepers;
mod slowdown;
mod sweep;
mod table;
mod terminal;
mod trials;
mod uncooperative;
mod verdict;

use std::process::ExitCode;
use std::time::Instant;

use rig::Rig;
use table::Row;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Group {
    name: &'static str,
    needs: &'static [&'static str],
    measure: Measure,
}

type Measure = fn(&Rig) -> Result<Vec<Row>>;

const fn group(name: &'static str, needs: &'static [&'static str], measure: Measure) -> Group {
    Group {
        name,
        needs,
        measure,
    }
}

/// Together they take about two minutes.
const QUICK: &[&str] = &[
    "sampling-headless",
    "sampling-active",
    "sampling-sleepers",
    "screen-live",
    "screen-cow",
    "trials-true",
];

const GROUPS: &[Group] = &[
    group("sampling-headless", &["top"], sampling::headless),
    group("sampling-ui", &["htop", "btop"], sampling::with_ui),
    group("sampling-active", &[], sampling::active),
    group("sampling-sleepers", &[], sleepers::ten_thousand),
    group("sampling-crowd", &[], sleepers::fifty_thousand),
    group("verdict", &["hyperfine"], verdict::time_to_answer),
    group("account", &[], sampling::own_account),
    group("screen-live", &["btop"], screen::live),
    group("screen-cow", &[], screen::copy_on_write),
    group("screen-latency", &[], screen::latency),
    group("slowdown-cores", &[], slowdown::all_cores),
    group("slowdown-mmap", &[], slowdown::mapping),
    group("slowdown-probe", &["erl"], slowdown::probe),
    group("profile-slowdown", &[], profile::slowdown),
    group("profile-perf", &["cc", "perf"], profile::beside_perf),
    group("profile-zoom", &["cc"], profile::zoom),
    group("profile-size", &["cc"], profile::size),
    group("late-write", &[], uncooperative::late_write),
    group("chatty", &[], uncooperative::chatty),
    group("clients", &["erl"], clients::cost_of_timing),
    group("running-node", &["erl"], running_node::attach),
    group("trials-true", &["hyperfine"], trials::against_hyperfine),
    group("recording-hour", &[], recording::an_hour),
    group("recording-long", &[], recording::six_hours),
    group("sweep-series", &[], curves::many_series),
    group("sweep-points", &[], curves::many_points),
    group("shards", &[], shards::follow),
    group("growth-processes", &[], sampling::growth),
    group("growth-trials", &[], trials::growth),
];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match args.split_first() {
        Some((role, rest)) if role == load::ROLE => load::run(rest),
        // `cargo test --all-targets` runs this too, on a debug build, without the flag.
        _ if !args.iter().any(|arg| arg == "--bench") => Ok(()),
        _ => choose(&args).and_then(|groups| measure(&groups)),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn choose(args: &[String]) -> Result<Vec<&'static Group>> {
    let words: Vec<&str> = args
        .iter()
        .filter(|arg| !arg.starts_with('-'))
        .flat_map(|arg| match arg.as_str() {
            "quick" => QUICK.to_vec(),
            word => vec![word],
        })
        .collect();
    if let Some(word) = words
        .iter()
        .find(|word| !GROUPS.iter().any(|group| group.name.contains(**word)))
    {
        let names: Vec<&str> = GROUPS.iter().map(|group| group.name).collect();
        return Err(format!(
            "no group is called `{word}`; there are {}, and `quick` for the main ones",
            names.join(", ")
        )
        .into());
    }
    let groups: Vec<&Group> = GROUPS
        .iter()
        .filter(|group| words.is_empty() || words.iter().any(|word| group.name.contains(word)))
        .collect();
    match groups.iter().flat_map(|group| group.needs).find(|program| rig::find_program(program).is_none()) {
        Some(program) => Err(format!("`{program}` is not on PATH, and the comparison needs it; install it, or name other groups").into()),
        None => Ok(groups),
    }
}

fn measure(groups: &[&Group]) -> Result<()> {
    let rig = Rig::new()?;
    println!("{}\n\n{}", kernel::machine()?, table::HEADER);
    let mut failed = Vec::new();
    for group in groups {
        let start = Instant::now();
        match (group.measure)(&rig) {
            Ok(rows) => rows.iter().for_each(|row| println!("{row}")),
            Err(error) => {
                eprintln!("{}: {error}", group.name);
                failed.push(group.name);
            }
        }
        eprintln!("{} took {:.0} s", group.name, start.elapsed().as_secs_f64());
    }
    if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("could not measure {}", failed.join(", ")).into())
    }
}
