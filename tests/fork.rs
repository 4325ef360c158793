//! The built-in fork workloads: their answers, and what they show about memory.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::summary::{MIB, children, metric, peak_mib, trial};
use crate::support::{Sandbox, assert_near, items, number, process};

/// The sum of the square of the matrix that the workload fills from MINSTD.
fn sum_of_square(size: usize) -> String {
    const MODULUS: u64 = (1 << 31) - 1;
    let states = std::iter::successors(Some(1_234_567), |state| Some(state * 16807 % MODULUS));
    let cells: Vec<u64> = states
        .skip(1)
        .take(size * size)
        .map(|state| 10 * state / MODULUS)
        .collect();
    let column_times_row = |k: usize| {
        cells.iter().skip(k).step_by(size).sum::<u64>()
            * cells[k * size..][..size].iter().sum::<u64>()
    };
    (0..size).map(column_times_row).sum::<u64>().to_string()
}

#[test]
fn the_small_matrix_has_its_known_square_with_every_kernel_and_1_to_12_processes() {
    let summary = Sandbox::new().once(
        "params = { size = 3, processes = { from = 1, to = 12 }, kernel = ['naive', 'row-major', 'tuned'] }
         workload.native = 'matrix'",
    );
    let answers: Vec<&Value> = items(&summary["trials"])
        .iter()
        .map(|trial| &trial["answer"])
        .collect();
    assert_eq!(answers, [&json!("993"); 36]);
}

#[test]
fn sizes_that_the_processes_do_not_divide_are_squared_correctly() {
    let summary = Sandbox::new().once(
        "params = { size = [1, 37, 130], processes = 7, kernel = ['naive', 'row-major', 'tuned'], input = ['private', 'shared', 'read-only'] }
         workload.native = 'matrix'",
    );
    for trial in items(&summary["trials"]) {
        assert_eq!(
            trial["answer"],
            sum_of_square(number(&trial["params"]["size"]) as usize),
            "{}",
            trial["params"]
        );
    }
}

#[test]
fn a_shared_input_moves_the_childrens_memory_from_anonymous_to_shared() {
    let summary = Sandbox::new().once(
        "params = { size = 1500, rows = 8, processes = 4 }
         workload = [
             { label = 'private', native = 'matrix', params.input = 'private' },
             { label = 'shared', native = 'matrix', params.input = 'shared' },
         ]",
    );
    let input = 8.0 * 1500.0 * 1500.0 / MIB;
    for (label, anonymous, shared) in [("private", input, 0.0), ("shared", 0.0, input)] {
        let children = children(trial(&summary, label));
        assert_eq!(children.len(), 3);
        for child in children {
            assert_near(&peak_mib(child, "rss_anon_bytes").into(), anonymous, 2.0);
            assert_near(&peak_mib(child, "rss_shmem_bytes").into(), shared, 1.0);
        }
    }
}

/// Above the data lie the program's own pages, whose number depends on the build and the page cache.
#[track_caller]
fn assert_peak(trial: &serde_json::Value, metric: &str, data: f64) {
    let program =
        |process: &serde_json::Value| number(&process["peak"]["rss_file_bytes"]) + 2.0 * MIB;
    let most: f64 = items(&trial["processes"]).iter().map(program).sum();
    assert_near(&trial["metrics"][metric], data + most / 2.0, most / 2.0);
}

#[test]
fn copy_on_write_shows_in_pss_while_rss_stays_put() {
    let summary = Sandbox::new().once(
        "params = { memory = '128MiB', children = 4, write_percent = [0, 50, 100], duration = '100ms' }
         workload.native = 'cow'",
    );
    for trial in items(&summary["trials"]) {
        let predicted =
            128.0 * MIB * (1.0 + 4.0 * number(&trial["params"]["write_percent"]) / 100.0);
        assert_near(&trial["metrics"]["predicted_pss_bytes"], predicted, 1.0);
        assert_peak(trial, "peak_pss_bytes", predicted);
        assert_peak(trial, "peak_rss_bytes", 5.0 * 128.0 * MIB);
    }
}

#[test]
fn shared_memory_counts_once_in_pss_and_in_every_readers_rss() {
    let summary = Sandbox::unprivileged().once("workload = { native = 'shared', params = { memory = '64MiB', processes = 4, duration = '50ms' } }");
    assert_peak(&summary["trials"][0], "peak_pss_bytes", 64.0 * MIB);
    assert_peak(&summary["trials"][0], "peak_rss_bytes", 4.0 * 64.0 * MIB);
}

#[test]
fn children_compute_fibonacci_numbers_modulo_2_to_the_64() {
    let summary = Sandbox::new()
        .once("params = { n = [0, 10, 100], children = 2 }\nworkload.native = 'children'");
    for (n, answer) in [(0, "0"), (10, "55"), (100, "3736710778780434371")] {
        let trial = items(&summary["trials"])
            .iter()
            .find(|trial| trial["params"]["n"] == n)
            .unwrap();
        assert_eq!(trial["answer"], answer);
        assert_eq!(
            children(trial)
                .iter()
                .map(|child| &child["exit"])
                .collect::<Vec<_>>(),
            [&json!({"code": 0}); 2]
        );
    }
}

#[test]
fn a_signalled_child_has_its_status_reported_and_fails_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("sleepers.toml", "workload = { native = 'children', params = { children = 2, task = 'sleep', duration = '1h' } }");
    let running = sandbox.start(&[
        "run",
        "sleepers.toml",
        "--json",
        "--repeats=1",
        "--warmup=0",
        "--record=run.jsonl",
    ]);
    let sampled = sandbox.wait_for_samples("run.jsonl", |processes| {
        processes
            .iter()
            .filter(|process| process["name"].starts_with("child"))
            .count()
            == 2
    });
    for (child, signal) in sampled
        .iter()
        .filter(|process| process["name"].starts_with("child"))
        .zip([Signal::SIGKILL, Signal::SIGTERM])
    {
        process::signal(child["pid"].parse().unwrap(), signal);
    }

    let summary = running.finish().exits(0).json();
    let exits: Vec<&Value> = children(&summary["trials"][0])
        .iter()
        .map(|child| &child["exit"])
        .collect();
    assert_eq!(exits, [&json!({"signal": 9}), &json!({"signal": 15})]);
    assert_eq!(metric(&summary["trials"][0], "signalled"), 2.0);
}

#[test]
fn messages_arrive_intact_over_every_transport() {
    let summary = Sandbox::new().once(
        "params.transport = ['pipe', 'socket', 'futex']
         workload = [
             { label = '35', native = 'ring', params = { processes = 5, laps = 7 } },
             { label = '7', native = 'ring', params = { processes = 1, laps = 7 } },
             { label = '1048576', native = 'ping-pong', params = { size = '1MiB', round_trips = 1 } },
             { label = '100', native = 'batching', params = { items = 100, batch = 7 } },
         ]",
    );
    for trial in items(&summary["trials"]) {
        assert_eq!(
            trial["answer"], trial["workload"],
            "each label is the answer; {}",
            trial["params"]
        );
    }
}

#[test]
fn every_way_to_create_is_timed_per_call_within_a_budget() {
    let summary = Sandbox::new().once(
        "params = { method = ['fork', 'vfork', 'posix-spawn', 'thread'], pages = ['small', 'huge', 'shared'], memory = '4MiB' }
         workload.native = 'create'
         run.budget = '10ms'",
    );
    for trial in items(&summary["trials"]) {
        assert!(
            metric(trial, "create_s") > 0.0
                && metric(trial, "create_s") <= metric(trial, "cycle_s"),
            "{trial}"
        );
        assert!(metric(trial, "calls") >= 1.0, "{trial}");
    }
}
