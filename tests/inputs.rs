//! Each trial gets its own point's setup, and all of its standard input.

use crate::support::summary::{assert_ended, assert_warns, metric};
use crate::support::{Sandbox, items, number};

/// Runs three variants three times, checks that each trial saw its own, and counts the builds.
#[track_caller]
fn builds(setup: &str, command: &str) -> usize {
    let sandbox = Sandbox::new();
    let scenario = format!(
        "params.v = [1, 2, 3]
         workload = {{ shell = '{command}', metrics.seen = '(\\d+)' }}
         run = {{ setup = '{setup}; echo built >> log', repeats = 3, seed = 1 }}"
    );
    let summary = sandbox.run_scenario(&scenario, &[]).exits(0).json();
    for trial in items(&summary["trials"]) {
        assert_eq!(metric(trial, "seen"), number(&trial["params"]["v"]));
    }
    sandbox.read("log").lines().count()
}

#[test]
fn a_setup_that_another_has_overwritten_is_run_again() {
    assert!(builds("echo {v} > built", "cat built") > 3);
    assert!(
        builds(
            "echo {v} > built; touch stamp-{v}",
            "test -e stamp-{v} && cat built"
        ) > 3
    );
}

#[test]
fn a_build_that_has_lasted_is_not_repeated() {
    assert_eq!(builds("echo {v} > built-{v}", "cat ./built-{v}"), 3);
    assert_eq!(
        builds("mkdir out{v}; echo {v} > out{v}/built", "cat out{v}/built"),
        3
    );
    assert_eq!(builds("true", "echo {v}"), 1);
}

#[test]
fn a_setup_can_be_given_a_timeout() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once_failing(
        "workload.command = 'true'\nrun = { setup = 'sleep 600', setup_timeout = '200ms' }",
    );
    assert_ended(&summary["trials"][0], "timeout", "setup was still running");
    sandbox.wait_until_empty();
}

#[test]
fn an_error_that_every_trial_would_share_stops_the_sweep() {
    let sandbox = Sandbox::new();
    let sweep = "params.n = { from = 1, to = 200 }\n";
    for workload in [
        "workload.command = 'no-such-program {n}'",
        "workload.shell = 'no-such-program {n}'",
    ] {
        let summary = sandbox
            .run_scenario(&format!("{sweep}{workload}"), &[])
            .exits(1)
            .json();
        assert!(items(&summary["trials"]).len() <= 5);
        assert_warns(&summary, "the rest were not run");
    }
    let summary = sandbox.once_failing(&format!("{sweep}workload.shell = 'test {{n}} = 77'"));
    assert_eq!(items(&summary["trials"]).len(), 200);
}

#[test]
fn every_trial_reads_the_redirected_file_from_the_same_offset() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "heading\na\nb\n");
    let exec = "$SPAWNSCOPE exec --repeats 2";
    for (line, lines) in [
        (format!("{exec} -- sh -c 'wc -l >> counts' < in.txt"), "3"),
        (
            format!("{{ read -r _; {exec} -- sh -c 'wc -l >> counts'; }} < in.txt"),
            "2",
        ),
        (
            format!("{exec} --stdin in.txt -- sh -c 'wc -l >> counts'"),
            "3",
        ),
        (
            format!("seq 5 | {exec} --stdin - -- sh -c 'wc -l >> counts'"),
            "5",
        ),
        (
            format!("{exec} --via env -- sh -c \"wc -l >> $PWD/counts\" < in.txt"),
            "3",
        ),
    ] {
        sandbox.write("counts", "");
        sandbox.shell(&line).exits(0);
        assert_eq!(
            sandbox.read("counts"),
            format!("{lines}\n{lines}\n"),
            "{line}"
        );
    }
}

#[test]
fn a_single_trial_reads_the_pipe_itself() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("seq 100000 | $SPAWNSCOPE exec -- sh -c 'wc -l > count'")
        .exits(0);
    assert_eq!(sandbox.read("count"), "100000\n");
    sandbox
        .shell("yes | $SPAWNSCOPE exec -- sh -c 'head -n 1 > first'")
        .exits(0);
    assert_eq!(sandbox.read("first"), "y\n");
}

#[test]
fn input_that_is_ignored_or_too_large_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("seq 5 | $SPAWNSCOPE exec --repeats 2 wc -l")
        .exits(0)
        .says("--stdin -");
    sandbox
        .shell("yes | $SPAWNSCOPE exec --stdin - wc -l")
        .exits(2)
        .says("64 MiB");
    sandbox
        .shell("$SPAWNSCOPE exec --stdin absent wc -l")
        .exits(2)
        .says("absent");
}
