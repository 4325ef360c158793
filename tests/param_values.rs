//! What a command receives for a param that is a number or a range.

use serde_json::json;

use crate::support::{Sandbox, items};

fn echoing(values: &str) -> String {
    format!(
        "params.v = {values}\nworkload.shell = 'echo {{v}} >> got'\nrun = {{ repeats = 1, warmup = 0 }}"
    )
}

#[track_caller]
fn assert_got(sandbox: &Sandbox, expected: &str) {
    let got = sandbox.read("got");
    let [mut got, mut expected] =
        [&got, expected].map(|text| Vec::from_iter(text.split_whitespace()));
    got.sort();
    expected.sort();
    assert_eq!(got, expected);
}

#[track_caller]
fn assert_file_gives(values: &str, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.once(&echoing(values));
    assert_got(&sandbox, expected);
}

#[test]
fn set_passes_on_what_was_typed() {
    for (typed, expected) in [
        ("3.10,3.20", "3.10 3.20"),
        ("3.1,3.10", "3.1 3.10"),
        ("2.0", "2.0"),
        (
            "007,0x10,0o755,+5,2024_01,1234e56,12:30",
            "007 0x10 0o755 +5 2024_01 1234e56 12:30",
        ),
        ("[[1.50, 2]]", "1.50 2"),
        ("1e3,2_000,1.5e4", "1000 2000 15000"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .run_scenario(&echoing("1"), &["--set", &format!("v={typed}")])
            .exits(0);
        assert_got(&sandbox, expected);
    }
}

#[test]
fn a_decimal_in_a_file_keeps_its_zeros() {
    assert_file_gives("[3.0, 3.9, 3.10]", "3.0 3.9 3.10");
    assert_file_gives("[2.0, 1e3, 0x10, 2_000]", "2 1000 16 2000");
    let sandbox = Sandbox::new();
    sandbox.once("workload = { command = ['sh', '-c', 'echo $0 $V > got', 3.10], env.V = 1.20 }");
    assert_got(&sandbox, "3.10 1.20");
}

#[test]
fn a_spelled_number_is_labelled_as_typed_and_is_still_a_number() {
    let sandbox = Sandbox::new();
    let claim = "\nexpect = { claim = 'c', of.v = 0.5, at_least = 0 }";
    let summary = sandbox
        .run_scenario(
            &(echoing("1") + claim),
            &["--set=v=0.25,0.50", "--repeats=2"],
        )
        .exits(0)
        .json();
    assert_eq!(items(&summary["points"])[1]["params"], json!({ "v": 0.5 }));
    assert!(summary["expectations"][0]["value"].is_number());
    sandbox.run(&["replay", "last"]).exits(0).says("v=0.50");
    sandbox
        .run(&["export", "last", "--format=html"])
        .exits(0)
        .says("[0.25, 0.50]");
}

#[test]
fn a_range_steps_by_the_unit_of_its_ends() {
    assert_file_gives("{ from = '1ms', to = '5ms' }", "1ms 2ms 3ms 4ms 5ms");
    assert_file_gives("{ from = '998 ms', to = '1s' }", "998ms 999ms 1s");
    assert_file_gives("{ from = '1MiB', to = '3MiB' }", "1MiB 2MiB 3MiB");
    assert_file_gives("{ from = '1s', to = 5, step = 2 }", "1s 3s 5s");
}

#[test]
fn a_range_is_exact() {
    assert_file_gives(
        "{ from = 9007199254740993, to = 9007199254740995 }",
        "9007199254740993 9007199254740994 9007199254740995",
    );
    assert_file_gives(
        "{ from = 9007199254740993, to = 3e16, factor = 3 }",
        "9007199254740993 27021597764222979",
    );
    assert_file_gives(
        "{ from = -0.3, to = 0.1, step = 0.1 }",
        "-0.3 -0.2 -0.1 0 0.1",
    );
    assert_file_gives("{ from = 2, to = 7, factor = 1.5 }", "2 3 5 7");
}

#[test]
fn a_seed_is_exact() {
    let summary = Sandbox::new().once("workload.shell = ':'\nrun.seed = 9007199254740993");
    assert_eq!(summary["seed"], 9007199254740993_u64);
}

#[test]
fn a_range_that_cannot_be_meant_is_refused() {
    for (range, cause) in [
        ("{ from = '1ms', to = '5ms', step = 1 }", "give it a unit"),
        ("{ from = '1ms', to = 5 }", "give this end one too"),
        ("{ from = '1s', to = '4B' }", "mixes a duration with a size"),
        (
            "{ from = 9007199254740993, to = 2e16, factor = 1.5 }",
            "too many digits",
        ),
    ] {
        Sandbox::new()
            .run_scenario(&echoing(range), &[])
            .exits(2)
            .says(cause);
    }
}

#[test]
fn a_recording_whose_points_would_now_differ_is_rerun_but_not_resumed() {
    // Release 0.1 passed on 3.10 as 3.1, and stepped through durations by the second.
    for (values, recorded, today) in [
        ("[3.10, 3.20]", json!([3.1, 3.2]), "3.10 3.20"),
        ("{ from = '1ms', to = '2ms' }", json!(["1ms"]), "1ms 2ms"),
    ] {
        let sandbox = Sandbox::new();
        let text = format!(
            "params.v = {values}\nworkload = {{ label = 'w', shell = 'echo {{v}} >> {}' }}\nrun = {{ repeats = 1, warmup = 0 }}",
            sandbox.path("got").display()
        );
        let points = items(&recorded)
            .iter()
            .map(|v| json!({ "workload": "w", "params": { "v": v } }));
        let header = json!({
            "format": 1, "spawnscope": "0.1.0", "started": "2026-01-01T00:00:00Z", "seed": 1,
            "outline": { "repeats": 1, "points": Vec::from_iter(points) }, "targets": ["local"],
            "source": { "name": "old.toml", "text": text, "folder": "", "files": [] },
            "overrides": {},
        });
        sandbox.write("old.jsonl", format!("{header}\n"));
        sandbox
            .run(&["resume", "old.jsonl", "--yes"])
            .exits(2)
            .says("no longer gives the recorded points");
        assert_got(&sandbox, "");
        sandbox.run(&["rerun", "old.jsonl", "--yes"]).exits(0);
        assert_got(&sandbox, today);
    }
}
