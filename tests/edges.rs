//! Places where a figure or a verdict could be wrong without anything looking amiss.

use crate::support::{Sandbox, items};

#[test]
fn a_metric_is_the_last_of_a_progress_line() {
    let summary = Sandbox::new().once(
        r#"
        [[workload]]
        shell = 'for i in $(seq 5000); do printf "rate=$i \r"; done'
        metrics = { rate = 'rate=(\S+)' }"#,
    );
    assert_eq!(summary["trials"][0]["metrics"]["rate"], 5000.0);
}

#[test]
fn a_parent_that_forks_before_its_window_is_still_listed_first() {
    let summary =
        Sandbox::new().once("[[workload]]\nnative = 'ping-pong'\n[run]\nsample_every = 'off'");
    let names: Vec<_> = items(&summary["trials"][0]["processes"])
        .iter()
        .map(|process| &process["name"])
        .collect();
    assert_eq!(names, ["parent", "child 1"]);
}

#[test]
fn more_cores_than_the_host_has_are_not_pretended() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario("[[workload]]\ncommand = ['true']\ncores = 100000", &[])
        .exits(0);
    assert_eq!(sandbox.summary("last")["trials"][0]["outcome"], "skipped");
}

#[test]
fn a_fifo_as_stdin_and_a_hanging_prepare_end() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkfifo input").exits(0);
    assert_eq!(
        sandbox.once("[[workload]]\ncommand = ['cat']\nstdin = 'input'")["trials"][0]["outcome"],
        "ok"
    );
    let summary = sandbox.once_failing(
        "[[workload]]\ncommand = ['true']\n[run]\nprepare = 'sleep 600'\ntimeout = '100ms'",
    );
    assert_eq!(summary["trials"][0]["outcome"], "timeout");
}

#[test]
fn a_claim_does_not_hold_for_a_series_without_data() {
    let sandbox = Sandbox::new();
    let scenario = r#"
        params = { n = [1, 2, 3] }
        workload = [
            { shell = "echo y={n}", metrics = { y = 'y=(\d+)' } },
            { shell = "echo {n}", metrics = { y = 'y=(\d+)' } },
        ]
        curve = { y = "y", fit = "linear" }
        expect = { claim = "rises", metric = "y", coefficient = "b", at_least = 0.5 }"#;
    sandbox.run_scenario(scenario, &["--repeats", "2"]).exits(1);
    assert_eq!(
        sandbox.summary("last")["expectations"][0]["verdict"],
        "fails"
    );
}

#[test]
fn a_claim_about_a_value_that_no_point_has_names_it() {
    let sandbox = Sandbox::new();
    let scenario = r#"
        params = { mode = ["fast", "slow"] }
        workload = { shell = ": {mode}" }
        expect = { claim = "c", of = { mode = "fats" }, at_least = 0 }"#;
    sandbox.run_scenario(scenario, &["--repeats", "2"]).exits(0);
    let report = sandbox.run(&["replay", "last"]).exits(0).stdout;
    assert!(
        report.contains("no point of this run has mode=fats"),
        "{report}"
    );
    let small = ["--set=memory=4MiB", "--set=duration=10ms", "--repeats=1"];
    sandbox
        .run(&[&["run", "fork-cow", "--headless"], &small[..]].concat())
        .says("has memory=256MiB");
}

#[test]
fn a_size_pairs_a_built_in_workload_with_a_command() {
    let sandbox = Sandbox::new();
    let scenario = r#"
        params = { size = ["1KiB", "2KiB"] }
        workload = [{ label = "a", native = "ping-pong" }, { label = "b", shell = ": {size}" }]
        expect = { claim = "c", of = { workload = "a" }, over = { workload = "b" }, at_least = 0 }"#;
    sandbox.run_scenario(scenario, &["--repeats", "2"]).exits(0);
    assert_eq!(
        items(&sandbox.summary("last")["expectations"])[0]["verdict"],
        "holds"
    );
}

#[test]
fn the_gate_fails_a_run_that_did_not_finish() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&[
            "exec",
            "--repeats",
            "3",
            "--record",
            "old.jsonl",
            "--",
            "true",
        ])
        .exits(0);
    sandbox.shell("head -n -1 old.jsonl > new.jsonl").exits(0);
    sandbox
        .run(&["compare", "old.jsonl", "old.jsonl", "--fail-above", "10%"])
        .exits(0);
    sandbox
        .run(&["compare", "old.jsonl", "new.jsonl", "--fail-above", "10%"])
        .exits(1);
}

#[test]
fn a_run_that_failed_throughout_says_so_once_and_on_export() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "broken.toml",
        "params.n = [1, 2, 3]\nworkload.shell = 'echo oops; exit 3 {n}'",
    );
    let run = sandbox.run(&["run", "broken.toml", "--repeats=2"]).exits(1);
    assert!(run.stdout.contains("of which 6 failed"), "{run}");
    assert_eq!(
        [&run.stdout, &run.stderr].map(|text| text.matches("oops").count()),
        [1, 1],
        "{run}"
    );
    sandbox
        .run(&["export", "last", "-o", "report.html"])
        .exits(0)
        .says("no trial of this run succeeded");
}

#[test]
fn a_lone_point_is_labelled_with_its_value() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "one.toml",
        "params.n = [1, 2]\nworkload.shell = ': {n}'\ncurve.x = 'n'",
    );
    let report = sandbox
        .run(&["run", "one.toml", "--set=n=7"])
        .exits(0)
        .stdout;
    assert!(
        report.contains("\nwith n=7\n") && report.contains("\n  n=7 "),
        "{report}"
    );
}

#[test]
fn the_columns_of_a_comparison_give_its_ratio() {
    let sandbox = Sandbox::new();
    for (name, values) in [("old.jsonl", "1\n100\n"), ("new.jsonl", "20\n20\n")] {
        sandbox.write("values", values);
        let scenario =
            r"workload = { shell = 'head -n 1 values; sed -i 1d values', metrics.y = '(\d+)' }";
        sandbox
            .run_scenario(scenario, &["--repeats=2", "--warmup=0", "--record", name])
            .exits(0);
    }
    let table = sandbox
        .run(&["compare", "old.jsonl", "new.jsonl", "--metric=y"])
        .exits(0)
        .stdout;
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("10.0 20.0 2.00×"), "{table}");
}
