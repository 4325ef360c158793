//! Trials that go wrong: each is marked with its cause, and the run goes on.

use crate::support::summary::{MIB, assert_ended, assert_warns, metric, trial};
use crate::support::{Sandbox, assert_near, items};

#[test]
fn a_crash_is_marked_with_its_last_output_and_left_out_of_the_fit() {
    let summary = Sandbox::new().once_failing(
        r#"
        params.n = [1, 2, 3, 4, 5]
        curve = { y = "y", fit = "linear" }
        [workload]
        shell = "if [ {n} = 3 ]; then echo y=1000 and falling; kill -ABRT $$; fi; echo y={n}"
        metrics.y = 'y=(\d+)'
        "#,
    );
    let (failed, fine): (Vec<_>, Vec<_>) = items(&summary["trials"])
        .iter()
        .partition(|trial| trial["params"]["n"] == 3);
    assert_ended(failed[0], "failed", "SIGABRT");
    assert_ended(failed[0], "failed", "and falling");
    assert_eq!(
        fine.iter().filter(|trial| trial["outcome"] == "ok").count(),
        4
    );
    assert_near(&summary["fits"][0]["coefficients"]["b"]["value"], 1.0, 1e-9);
    assert_eq!(summary["status"], "complete");
}

#[test]
#[ignore = "slow"]
fn a_hang_is_ended_at_the_timeout() {
    let sandbox = Sandbox::new();
    let summary =
        sandbox.once_failing("workload.shell = 'echo waiting; sleep 600'\nrun.timeout = '2s'");
    assert_ended(&summary["trials"][0], "timeout", "waiting");
    sandbox.wait_until_empty();
}

#[test]
fn a_tree_that_passes_the_memory_limit_is_ended() {
    let sandbox = Sandbox::new();
    sandbox.compile("subject");
    let summary = sandbox.once_failing(
        "workload = [{ label = 'greedy', shell = './subject grow 60 & ./subject grow 60' }, { label = 'modest', command = ['true'] }]
         run.memory_limit = '100MiB'",
    );
    assert_ended(trial(&summary, "greedy"), "memory_limit", "memory_limit");
    assert_eq!(trial(&summary, "modest")["outcome"], "ok");
    sandbox.wait_until_empty();
}

#[test]
fn a_tree_that_hides_its_pss_is_still_held_to_the_limit() {
    let sandbox = Sandbox::unprivileged();
    sandbox.compile("subject");
    let summary = sandbox.once_failing(
        "workload.shell = 'for i in 1 2 3 4 5 6 7 8; do ./subject grow-unseen 90 & done; wait'
         run = { memory_limit = '100MiB', timeout = '20s' }",
    );
    assert_ended(&summary["trials"][0], "memory_limit", "memory_limit");
}

#[test]
fn the_memory_limit_is_on_true_use_and_not_on_the_sum_of_rss() {
    let summary = Sandbox::new().once(
        "workload = { native = 'cow', params = { memory = '64MiB', children = 7, write_percent = 0, duration = '300ms' } }
         run.memory_limit = '128MiB'",
    );
    assert!(metric(&summary["trials"][0], "peak_rss_bytes") > 512.0 * MIB);
}

#[test]
fn a_size_that_cannot_fit_is_refused_before_it_starts() {
    let summary =
        Sandbox::new().once_failing("workload = { native = 'matrix', params.size = 1_000_000 }");
    assert_ended(&summary["trials"][0], "memory_limit", "would need");
    assert_eq!(summary["trials"][0]["processes"], serde_json::json!([]));
    assert_warns(&summary, "will not be run");
}

#[test]
fn a_sweep_of_hours_is_estimated_first() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "long.toml",
        "workload = { native = 'children', params = { task = 'sleep', duration = '1h' } }",
    );
    let run = sandbox
        .run(&["run", "long.toml", "--json", "--warmup=0", "--timeout=10ms"])
        .exits(1);
    assert_warns(&run.json(), "this run will take");
}

#[test]
fn a_fork_refused_by_the_process_limit_fails_the_trial_with_that_cause() {
    let sandbox = Sandbox::unprivileged();
    sandbox.write("many.toml", "workload = { native = 'ring', params = { processes = 3000, laps = 1, transport = 'futex' } }");
    // The limit counts every thread that the user already has.
    let limit =
        "$(( $(find /proc/[0-9]*/task/* -maxdepth 0 -user $UID 2>/dev/null | wc -l) + 200 ))";
    let summary = sandbox
        .shell(&format!(
            "ulimit -u {limit}; exec $SPAWNSCOPE run many.toml --json --repeats 1 --warmup 0"
        ))
        .exits(1)
        .json();
    assert_ended(&summary["trials"][0], "failed", "ulimit -u");
    sandbox.wait_until_empty();
}

#[test]
fn a_missing_program_and_a_failed_setup_are_named() {
    let sandbox = Sandbox::new();
    assert_ended(
        &sandbox.once_failing("workload.command = ['./absent']")["trials"][0],
        "failed",
        "./absent",
    );
    let summary = sandbox
        .once_failing("workload.command = ['true']\nrun.setup = 'echo no compiler >&2; exit 4'");
    assert_ended(&summary["trials"][0], "failed", "setup failed: no compiler");
}

#[test]
#[ignore = "slow"]
fn a_flood_of_output_is_cut_and_the_cut_is_stated() {
    for flood in [
        "yes | head -c 100000000",
        "head -c 20000000 /dev/urandom",
        "head -c 1073741824 /dev/zero",
    ] {
        let sandbox = Sandbox::new();
        // The address space is smaller than the longest line.
        sandbox
            .shell(&format!(
                "ulimit -v 900000; $SPAWNSCOPE exec --json --record run.jsonl -- sh -c '{flood}'"
            ))
            .exits(0);
        let recording = sandbox.read("run.jsonl");
        assert!(
            recording.len() < 2 << 20 && recording.contains("output were cut"),
            "{flood}: {} bytes",
            recording.len()
        );
        assert_eq!(sandbox.summary("run.jsonl")["status"], "complete");
    }
}

#[test]
fn endless_output_does_not_hold_off_the_timeout() {
    let summary = Sandbox::new().once_failing("workload.command = ['yes']\nrun.timeout = '300ms'");
    assert_ended(&summary["trials"][0], "timeout", "timeout");
}

#[test]
fn stdin_is_empty_unless_a_file_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("input", "from the file");
    sandbox.write(
        "read.toml",
        "workload = [{ shell = 'wc -c > plain' }, { shell = 'cat > fed', stdin = 'input' }]",
    );
    sandbox
        .shell("echo for spawnscope | $SPAWNSCOPE run read.toml --repeats 1")
        .exits(0);
    assert_eq!(
        [sandbox.read("plain"), sandbox.read("fed")],
        ["0\n", "from the file"]
    );
}
