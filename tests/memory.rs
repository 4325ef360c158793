//! Memory figures of programs that do not pause for a reading: each is right, or a range.

mod random_trees;

use serde_json::Value;

use crate::support::summary::{MIB, assert_ended, assert_warns, metric, trial};
use crate::support::{Sandbox, assert_near, items, number};

fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("memory");
    sandbox
}

/// What the processes need for themselves comes on top of the 3%.
fn tolerance(truth: f64) -> f64 {
    0.03 * truth + 3.0
}

/// The trial's peak PSS must be `truth` MiB, or a range that holds it. Returns whether it is a figure.
#[track_caller]
fn assert_holds(trial: &Value, truth: f64) -> bool {
    assert_eq!(trial["outcome"], "ok", "{}", trial["message"]);
    let [figure, low, high] = ["metrics", "lower_bounds", "upper_bounds"]
        .map(|column| (trial[column]["peak_pss_bytes"].as_f64()).map(|bytes| bytes / MIB));
    let least = figure.xor(low).expect("a figure or a range, and not both");
    let most = figure.or(high).unwrap_or(f64::INFINITY);
    assert!(
        (least - tolerance(truth)..=most + tolerance(truth)).contains(&truth),
        "the truth is {truth}; figure {figure:?}, range {low:?} to {high:?}"
    );
    assert!(metric(trial, "peak_rss_bytes") >= metric(trial, "max_rss_bytes").max(least * MIB));
    figure.is_some()
}

/// Every trial must hold the truth, and the point must have it as a figure.
#[track_caller]
fn assert_peak(sandbox: &Sandbox, scenario: &str, truth: f64) -> Value {
    let summary = sandbox
        .run_scenario(scenario, &["--repeats=2", "--warmup=0"])
        .exits(0)
        .json();
    assert_eq!(items(&summary["trials"]).len(), 2);
    for trial in items(&summary["trials"]) {
        assert_holds(trial, truth);
    }
    let peak = &summary["points"][0]["metrics"]["peak_pss_bytes"];
    assert_near(&peak["median"], truth * MIB, tolerance(truth) * MIB);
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
fn a_peak_that_the_timed_trials_miss_comes_from_untimed_ones() {
    let run = with_program().run_scenario(
        "params.size = [20, 25, 30]
         workload.command = './memory copy-unseen {size} 0'
         run = { sample_every = '1s', repeats = 1, warmup = 0 }
         curve = { y = 'peak_pss_bytes', fit = 'linear' }",
        &[],
    );
    let summary = run.exits(0).json();
    assert_eq!(items(&summary["trials"]).len(), 3);
    for (point, size) in items(&summary["points"]).iter().zip([20.0, 25.0, 30.0]) {
        let (metrics, truth) = (&point["metrics"], 4.0 * size);
        assert_near(
            &metrics["peak_pss_bytes"]["median"],
            truth * MIB,
            tolerance(truth) * MIB,
        );
        assert_eq!(metrics["wall_s"]["n"], 1, "an untimed trial has no time");
    }
    let is_figure = |trial| assert_holds(trial, 4.0 * number(&trial["params"]["size"]));
    assert!(!items(&summary["trials"]).iter().all(is_figure));
    assert_eq!(items(&summary["fits"]).len(), 1);
}

#[test]
#[ignore = "slow"]
fn the_peak_is_found_however_the_memory_is_let_go() {
    let run = with_program().run_scenario(
        "params.way = ['brk', 'madvise', 'mremap', 'mmap', 'exec', 'kill', 'thread', 'pieces', 'shmdt']
         workload.command = './memory release 40 {way}'
         run = { sample_every = '300ms', repeats = 1, warmup = 0 }",
        &[],
    );
    let summary = run.exits(0).json();
    assert_eq!(items(&summary["points"]).len(), 9);
    for point in items(&summary["points"]) {
        let peak = &point["metrics"]["peak_pss_bytes"]["median"];
        assert_near(peak, 80.0 * MIB, tolerance(80.0) * MIB);
    }
}

#[test]
#[ignore = "slow"]
fn an_untimed_trial_does_not_cut_a_write_short() {
    let scenario = "workload.command = './memory write-whole 20'\nrun.sample_every = '300ms'";
    assert_peak(&with_program(), scenario, 60.0);
}

#[test]
#[ignore = "slow"]
fn exec_runs_its_command_once_and_prints_a_range() {
    let sandbox = with_program();
    let line = "echo ran >> log; exec ./memory copy-unseen 40 0";
    let run = sandbox.run(&["exec", "--sample-every=1s", "sh", "-c", line]);
    let run = run.exits(0).says("peak PSS is only a range");
    let range = regex::Regex::new(r"[\d.]+( [KM]iB)? to [\d.]+ MiB").unwrap();
    assert!(range.is_match(&(run.stdout + &run.stderr)));
    assert_eq!(sandbox.read("log"), "ran\n");
}

#[test]
#[ignore = "slow"]
fn an_untimed_trial_that_fails_costs_the_run_nothing() {
    let line = "mkdir once && exec ./memory copy-unseen 20 0";
    let scenario = format!("workload.shell = '{line}'\nrun.sample_every = '1s'");
    let summary = with_program().once(&scenario);
    assert_holds(&summary["trials"][0], 80.0);
    assert_eq!(summary["status"], "complete");
}

#[test]
#[ignore = "slow"]
fn a_peak_that_no_timed_trial_can_have_had_is_thrown_away() {
    let line = "size=60; mkdir once || size=5; exec ./memory copy-unseen $size 0";
    let scenario = format!("workload.shell = '{line}'\nrun.sample_every = '1s'");
    let summary = with_program().once(&scenario);
    assert!(!assert_holds(&summary["trials"][0], 240.0));
    assert!(summary["points"][0]["metrics"]["peak_pss_bytes"].is_null());
}

#[test]
#[ignore = "slow"]
fn a_child_that_the_kernel_discards_is_not_lost() {
    assert_peak(
        &with_program(),
        "workload.command = './memory discard 30 1300'",
        60.0,
    );
}

#[test]
#[ignore = "slow"]
fn a_discarded_child_of_a_parent_that_never_rests_is_not_lost() {
    let scenario = "workload.command = './memory discard-busily 12 1330'";
    assert_peak(&with_program(), scenario, 24.0);
}

#[test]
#[ignore = "slow"]
fn a_chain_of_tiny_processes_gets_a_figure() {
    let line = "seq 60 | xargs -P2 -n1 ./memory spike 0";
    assert_peak(&with_program(), &format!("workload.shell = '{line}'"), 1.0);
}

#[test]
#[ignore = "slow"]
fn memory_that_pss_leaves_out_or_overcounts_is_named() {
    let sandbox = with_program();
    for (kind, name, size) in [
        ("memfd", "memfd_bytes", 40.0),
        ("lazy-free", "lazy_free_bytes", 40.0),
        ("sparse", "page_tables_bytes", 8.0),
    ] {
        let summary = sandbox.once(&format!("workload.command = './memory {kind} {size} 700'"));
        assert_near(
            &summary["trials"][0]["metrics"][name],
            size * MIB,
            2.0 * MIB,
        );
        if kind != "sparse" {
            assert_warns(&summary, name);
        }
    }
    let plain = sandbox.once("workload.command = './memory spike 40 150'");
    assert!(
        plain["trials"][0]["metrics"]
            .get("page_tables_bytes")
            .is_none()
    );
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
    let summary = sandbox.once(scenario);
    let trial = &summary["trials"][0];
    // How narrow a range is depends on what shared memory the rest of the host has.
    if !assert_holds(trial, 128.0) {
        assert_near(
            &trial["lower_bounds"]["peak_pss_bytes"],
            128.0 * MIB,
            4.0 * MIB,
        );
    }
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
fn what_workers_copy_on_their_way_out_is_counted() {
    let line = "./memory serve 40 & until rmdir serving 2>/dev/null; do sleep 0.05; done; sleep 0.3; kill $!; wait";
    assert_peak(
        &with_program(),
        &format!("workload.shell = '{line}'"),
        160.0,
    );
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
        assert_holds(trial(&summary, "memory"), 240.0),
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
