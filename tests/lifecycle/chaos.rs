//! Runs ended at random moments. `SPAWNSCOPE_CHAOS=200` asks for more of them.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::ok_repeats;
use crate::support::{Sandbox, Terminal, process};

const TRIALS: usize = 3;
/// `None` closes the terminal.
const ENDINGS: [Option<Signal>; 5] = [
    Some(Signal::SIGINT),
    Some(Signal::SIGTERM),
    Some(Signal::SIGHUP),
    Some(Signal::SIGKILL),
    None,
];
const SCENARIO: &str = r#"
[[workload]]
shell = '''echo >> starts; (setsid sh -c 'trap "" TERM HUP INT; sleep 600' &); sleep 0.01'''
[run]
warmup = 0
sample_every = "5ms"
peak_trials = false
"#;
/// Every role hides a process that ignores the signals which ask it to end.
const WITH_ROLES: &str = r#"
[[workload]]
shell = '''echo >> starts; (setsid sh -c 'trap "" TERM HUP INT; sleep 600' &); echo up; sleep 600'''
ready.output = "up"
stop_grace = "20ms"
load.shell = '''(setsid sleep 0.05 &); sleep 0.02'''
[[workload.service]]
shell = '''(setsid sh -c 'trap "" TERM HUP INT; sleep 600' &); sleep 600'''
ready.shell = "true"
stop_grace = "20ms"
[run]
warmup = 0
sample_every = "5ms"
peak_trials = false
"#;

#[test]
#[ignore = "slow"]
fn chaos_leaves_no_process_and_loses_no_trial() {
    let runs = std::env::var("SPAWNSCOPE_CHAOS").map_or(10, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for run in 0..runs {
        let (ending, is_headless) = (ENDINGS[run % ENDINGS.len()], run % 2 == 1);
        // Squared, to favour the start, where the most can go wrong.
        let moment = Duration::from_secs_f64(1.5 * random.f64().powi(2));
        println!("run {run}: {ending:?} after {moment:?}, headless: {is_headless}");
        let sandbox = Sandbox::new();
        sandbox.write(
            "scenario.toml",
            if run % 3 == 0 { SCENARIO } else { WITH_ROLES },
        );
        end_a_run(&sandbox, ending, moment, is_headless);
        check_what_is_left(&sandbox);
    }
}

fn end_a_run(sandbox: &Sandbox, ending: Option<Signal>, moment: Duration, is_headless: bool) {
    let repeats = format!("--repeats={TRIALS}");
    let mut arguments = vec!["run", "scenario.toml", "--record=run.jsonl", &repeats];
    arguments.extend(is_headless.then_some("--headless"));
    let mut terminal = Terminal::start(sandbox, &arguments);
    std::thread::sleep(moment);
    match ending {
        Some(signal) => process::signal(terminal.pid(), signal),
        None => terminal.close(),
    }
    terminal.exit_code();
    sandbox.wait_until_empty();
}

fn check_what_is_left(sandbox: &Sandbox) {
    let started = sandbox.read("starts").len();
    if !sandbox.path("run.jsonl").exists() {
        return assert_eq!(started, 0);
    }
    let finished = ok_repeats(&sandbox.summary("run.jsonl")).len();
    assert!(
        finished + 1 >= started,
        "{started} trials started, and {finished} are recorded"
    );
    let resumed = sandbox
        .run(&["resume", "run.jsonl", "--json"])
        .exits(0)
        .json();
    assert_eq!(ok_repeats(&resumed), Vec::from_iter(0..TRIALS as u64));
    assert_eq!(sandbox.read("starts").len() - started, TRIALS - finished);
}
