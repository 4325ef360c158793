//! Every bundled scenario, at a small size.

use std::collections::BTreeSet;

use crate::support::summary::metric;
use crate::support::{Sandbox, items};

/// Its name, the params that make it small, and a metric that every trial must have above 0.
type Case = (&'static str, &'static str, &'static str);

const FORK: &[Case] = &[
    ("fork-matrix", "size=20,40 linger=0s", "flops_per_s"),
    ("fork-break-even", "size=16,32", "flops_per_s"),
    ("fork-scaling", "size=60 processes=1,2,3", "flops_per_s"),
    ("fork-weak-scaling", "size=60 rows_each=10", "flops_per_s"),
    ("fork-cow", "memory=8MiB duration=20ms", "peak_pss_bytes"),
    (
        "fork-shared",
        "memory=8MiB duration=20ms",
        "predicted_page_tables_bytes",
    ),
    (
        "fork-server",
        "workers=2 memory=4MiB duration=20ms",
        "idle_pss_bytes",
    ),
    ("fork-children", "n=1000 duration=20ms", "wall_s"),
    ("fork-cost", "memory=1MiB", "cycle_s"),
    ("fork-ping-pong", "size=4KiB", "round_trip_s"),
];

const ERLANG: &[Case] = &[
    ("erl-ring", "processes=10,100 laps=10", "hop_s"),
    ("erl-tail-call", "n=1000", "step_s"),
    ("erl-spawn", "processes=100", "spawn_s"),
    ("erl-send", "messages=1000 schedulers=2", "wall_s"),
    ("erl-reduce", "processes=5 message_cost=1ms", "messages"),
    ("erl-scan", "processes=2,7 message_cost=1ms", "messages"),
    ("erl-message-size", "elements=1000", "wall_s"),
    (
        "erl-busy-wait",
        "processes=30 sbwt=none,very_long",
        "scheduler_percent",
    ),
    ("erl-send-cost", "n=10000 counter=float", "step_s"),
    ("erl-ordering", "rounds=20 schedulers=2", "wall_s"),
    ("erl-mailbox", "backlog=100", "pending"),
    ("erl-recursion", "messages=1000", "server_bytes"),
    ("erl-distribution", "size=64B", "wall_s"),
];

const BOTH: &[Case] = &[
    ("cost-ladder", "", "calls"),
    ("ring-both", "processes=10", "hop_s"),
    ("batching", "batch=10 items=100", "per_item_s"),
];

fn run_small(cases: &[Case]) {
    let sandbox = Sandbox::new();
    for &(name, params, positive) in cases {
        let mut command = sandbox.command(&["run", name, "--json", "--repeats=1", "--warmup=0"]);
        command.args(params.split_whitespace().flat_map(|param| ["--set", param]));
        let summary = sandbox.finish(&mut command).exits(0).json();
        for trial in items(&summary["trials"]) {
            assert!(
                trial["outcome"] == "ok" && metric(trial, positive) > 0.0,
                "{name}: {trial}"
            );
        }
        assert!(
            items(&summary["expectations"])
                .iter()
                .all(|expectation| expectation["verdict"] != "fails"),
            "{name}"
        );
    }
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn fork_scenarios_run() {
    run_small(FORK);
}

#[test]
#[ignore = "needs erl"]
fn erlang_scenarios_run() {
    run_small(ERLANG);
}

#[test]
#[ignore = "needs erl"]
fn scenarios_on_both_runtimes_run() {
    run_small(BOTH);
}

#[test]
fn every_scenario_file_is_listed_checks_clean_and_has_a_case_here() {
    let sandbox = Sandbox::new();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let names: BTreeSet<String> = files
        .map(|file| {
            file.unwrap()
                .path()
                .file_stem()
                .unwrap()
                .display()
                .to_string()
        })
        .collect();
    assert_eq!(
        names,
        [FORK, ERLANG, BOTH]
            .concat()
            .iter()
            .map(|case| case.0.to_owned())
            .collect()
    );
    let list = sandbox.run(&["list"]).exits(0).stdout;
    for name in &names {
        assert!(
            list.split_whitespace().any(|word| word == name),
            "{name} is not in:\n{list}"
        );
        sandbox.run(&["check", name]).exits(0);
    }
}
