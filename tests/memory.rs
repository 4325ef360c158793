//! Memory figures of programs that do not pause for a reading: each is right, or a bound.

mod random_trees;

use serde_json::Value;

use crate::support::summary::{MIB, assert_ended, assert_warns, metric, trial};
use crate::support::{Sandbox, assert_near, items, number};

fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("memory");
    sandbox
}

/// The peak PSS in MiB if it is a figure. Either way it must agree with `truth`, give or take
/// what the processes need for themselves.
#[track_caller]
fn hold_rule(trial: &Value, truth: f64) -> Option<f64> {
    assert_eq!(trial["outcome"], "ok", "{}", trial["message"]);
    let tolerance = 0.03 * truth + 3.0;
    let figure = trial["metrics"]["peak_pss_bytes"]
        .as_f64()
        .map(|bytes| bytes / MIB);
    let bound = trial["lower_bounds"]["peak_pss_bytes"]
        .as_f64()
        .map(|bytes| bytes / MIB);
    assert!(
        match (figure, bound) {
            (Some(figure), None) => (figure - truth).abs() <= tolerance,
            (None, bound) => bound.is_none_or(|bound| bound <= truth + tolerance),
            _ => false,
        },
        "the truth is {truth}; figure {figure:?}, bound {bound:?}"
    );
    assert!(
        metric(trial, "peak_rss_bytes")
            >= metric(trial, "max_rss_bytes").max(figure.unwrap_or(0.0) * MIB)
    );
    figure
}

/// A very busy machine may leave a bound, so one figure among the trials will do.
#[track_caller]
fn assert_peak(sandbox: &Sandbox, scenario: &str, truth: f64) -> Value {
    let summary = sandbox
        .run_scenario(scenario, &["--repeats=3", "--warmup=0"])
        .exits(0)
        .json();
    let figures = items(&summary["trials"])
        .iter()
        .filter_map(|trial| hold_rule(trial, truth));
    assert!(figures.count() > 0, "only bounds: {}", summary["warnings"]);
    summary
}

#[test]
#[ignore = "slow"]
fn pages_that_are_copied_while_res_stands_still_are_counted() {
    assert_peak(
        &with_program(),
        "workload.command = './memory copy-late 60 400'",
        240.0,
    );
}

#[test]
#[ignore = "slow"]
fn a_peak_that_cannot_be_read_is_a_bound_with_one_warning_and_no_fit() {
    let run = with_program().run_scenario(
        "params.size = [20, 25, 30]
         workload.command = './memory copy-unseen {size} 0'
         run = { sample_every = '1s', repeats = 2, warmup = 0 }
         curve = { y = 'peak_pss_bytes', fit = 'linear' }
         expect = { claim = 'it is small', metric = 'peak_pss_bytes', at_most = '50MiB' }",
        &[],
    );
    let summary = run.exits(0).json();
    for trial in items(&summary["trials"]) {
        assert_eq!(
            hold_rule(trial, 4.0 * number(&trial["params"]["size"])),
            None
        );
    }
    assert_eq!(summary["fits"], serde_json::json!([]));
    assert_eq!(summary["expectations"][0]["verdict"], "inconclusive");
    assert_eq!(
        summary["warnings"]
            .to_string()
            .matches("lower bound")
            .count(),
        1,
        "{}",
        summary["warnings"]
    );
}

#[test]
#[ignore = "slow"]
fn a_bound_is_printed_as_one() {
    let command = [
        "exec",
        "--sample-every=1s",
        "./memory",
        "copy-unseen",
        "40",
        "0",
    ];
    with_program()
        .run(&command)
        .exits(0)
        .says("≥ ")
        .says("rest at its peak");
}

#[test]
#[ignore = "slow"]
fn a_helper_that_is_started_in_any_way_adds_nothing() {
    let sandbox = with_program();
    for way in ["fork", "posix_spawn", "vfork"] {
        let scenario =
            format!("workload.command = './memory helpers 150 {way}'\nrun.memory_limit = '220MiB'");
        let summary = assert_peak(&sandbox, &scenario, 150.0);
        for trial in items(&summary["trials"]).iter().filter(|_| way != "fork") {
            assert_near(&trial["metrics"]["peak_rss_bytes"], 152.0 * MIB, 4.0 * MIB);
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_process_whose_main_thread_has_ended_is_read_and_limited() {
    let sandbox = with_program();
    assert_peak(
        &sandbox,
        "workload.command = './memory lose-main-thread 80 400'",
        80.0,
    );
    let summary = sandbox.once_failing(
        "workload.command = './memory lose-main-thread 80 60000'\nrun.memory_limit = '40MiB'",
    );
    assert_ended(&summary["trials"][0], "memory_limit", "memory_limit");
    assert!(metric(&summary["trials"][0], "wall_s") > 0.2);
}

#[test]
#[ignore = "needs time"]
fn max_rss_is_what_gnu_time_says_however_short_the_trial() {
    let sandbox = with_program();
    for command in ["true", "./memory spike 48 0", "./memory spike 48 150"] {
        let theirs = sandbox
            .shell(&format!("/usr/bin/time -f %M {command}"))
            .exits(0)
            .stderr;
        let theirs = theirs.trim().parse::<f64>().unwrap() * 1024.0;
        let summary = sandbox.once(&format!("workload.command = '{command}'"));
        for name in ["max_rss_bytes", "peak_rss_bytes"] {
            assert_near(&summary["trials"][0]["metrics"][name], theirs, MIB);
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_spike_between_two_samples_is_found() {
    assert_peak(
        &with_program(),
        "workload.command = './memory spike 48 250'",
        48.0,
    );
}

#[test]
fn a_claim_about_a_short_commands_memory_is_judged() {
    let run = with_program().run_scenario(
        "workload.command = './memory spike 8 0'
         expect = { claim = 'it is tiny', metric = 'max_rss_bytes', at_most = '4MiB' }",
        &[],
    );
    assert_eq!(run.exits(1).json()["expectations"][0]["verdict"], "fails");
}

#[test]
#[ignore = "slow"]
fn a_shared_block_is_counted_once_while_workers_are_still_mapping_it() {
    let sandbox = with_program();
    let scenario = "workload.command = './memory map-shared 128 400'\nrun.pss = '20ms'";
    assert_peak(&sandbox, scenario, 128.0);
}

#[test]
#[ignore = "slow"]
fn a_status_that_lags_does_not_cost_the_pss() {
    let sandbox = Sandbox::new();
    sandbox.add_program("lagging_status.c");
    sandbox
        .shell("cc -shared -fPIC -o lag.so lagging_status.c")
        .exits(0);
    let run = "$SPAWNSCOPE exec --json --repeats 3 -- env -u LD_PRELOAD ./memory copy-late 1 400";
    sandbox.compile("memory");
    let summary = sandbox
        .shell(&format!("LD_PRELOAD=./lag.so {run}"))
        .exits(0)
        .json();
    let process = &summary["trials"][0]["processes"][0];
    assert_eq!(process["peak"]["rss_anon_bytes"], 0, "the status does lag");
    assert_near(
        &summary["points"][0]["metrics"]["peak_pss_bytes"]["median"],
        4.7 * MIB,
        0.8 * MIB,
    );
}

#[test]
#[ignore = "slow"]
fn a_servers_shutdown_is_left_out_and_that_is_said() {
    let line = "./memory serve 96 & until rmdir serving 2>/dev/null; do sleep 0.05; done; sleep 0.6; kill $!; wait";
    let summary = assert_peak(&with_program(), &format!("workload.shell = '{line}'"), 96.0);
    assert_warns(&summary, "shutdown");
}

#[test]
#[ignore = "slow"]
fn an_attached_tree_follows_the_same_rule() {
    let sandbox = with_program();
    let line = "./memory copy-late 60 1000 &
        until grep -qx memory /proc/$!/comm; do sleep 0.01; done
        $SPAWNSCOPE attach $! --json --pss auto --sample-every 50ms";
    let summary = sandbox.shell(line).exits(0).json();
    assert!(
        hold_rule(trial(&summary, "memory"), 240.0).is_some(),
        "{}",
        summary["warnings"]
    );
}

#[test]
#[ignore = "slow"]
fn pss_can_be_read_at_a_fixed_rate_or_not_at_all() {
    let sandbox = Sandbox::new();
    let passes = |name: &str, options: &[&str]| {
        let record = format!("--record={name}");
        sandbox
            .run(&[&["exec", &record], options, &["sleep", "1"]].concat())
            .exits(0);
        let count = |kind: &str| {
            sandbox
                .read(name)
                .matches(&format!("\"e\":{{\"{kind}\""))
                .count()
        };
        (count("pss"), count("sample"))
    };
    let (fixed, samples) = passes("fixed", &["--pss=50ms"]);
    assert!(
        fixed > 4 && fixed + 2 >= samples,
        "{fixed} passes in {samples} samples"
    );
    assert!(passes("auto", &[]).0 <= 2);
    assert_eq!(passes("off", &["--pss=off"]).0, 0);
    assert_eq!(passes("unsampled", &["--sample-every=off"]), (0, 0));
    sandbox
        .run(&["exec", "--pss=often", "true"])
        .exits(2)
        .says("200ms");
}
