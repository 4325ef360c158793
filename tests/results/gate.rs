//! `compare --fail-above`, beyond a plain ratio between two runs.

use super::*;

/// Compares two runs whose trials each run the next of the given shell lines.
fn gate(old: [&str; 5], new: [&str; 5]) -> Finished {
    let sandbox = Sandbox::new();
    let scenario = "workload = { shell = 'line=$(head -n 1 lines); sed -i 1d lines; eval $line', metrics.y = '(.+)' }\nrun.warmup = 0";
    for (name, lines) in [("old", old), ("new", new)] {
        sandbox.write("lines", lines.join("\n"));
        sandbox.run_scenario(scenario, &["--record", name]);
    }
    let compared = sandbox.run(&[
        "compare",
        "old",
        "new",
        "--metric=y",
        "--fail-above=10%",
        "--json",
    ]);
    assert_eq!(
        compared.json()["gate"]["failed"],
        !compared.status.success()
    );
    compared
}

const STEADY: [&str; 5] = ["echo 10"; 5];
const ZERO: [&str; 5] = ["echo 0"; 5];

#[test]
#[ignore = "slow"]
fn more_failed_trials_fail_the_gate() {
    let flaky = ["echo 10", "false", "echo 10", "echo 10", "echo 10"];
    gate(STEADY, ["echo 10", "false", "false", "false", "false"])
        .exits(1)
        .says("4 of 5 new trials failed");
    gate(STEADY, flaky).exits(1);
    gate(flaky, flaky).exits(0);
    gate(flaky, STEADY).exits(0);
}

#[test]
#[ignore = "slow"]
fn a_metric_that_has_vanished_fails_the_gate() {
    gate(STEADY, [":"; 5])
        .exits(1)
        .says("0 of 5 new trials have `y`");
    gate(STEADY, ["echo 10", "echo 10", ":", ":", ":"]).exits(1);
    gate([":"; 5], STEADY).exits(0);
}

#[test]
#[ignore = "slow"]
fn values_of_zero_or_below_are_judged_by_their_difference() {
    gate(ZERO, STEADY).exits(1).says("higher");
    gate(ZERO, ["echo 1", "echo 9000", "echo 2", "echo 3", "echo 1"]).exits(1);
    gate(["echo 0", "echo 1", "echo 0", "echo 1", "echo 0"], STEADY).exits(1);
    gate(["echo -10"; 5], ["echo -5"; 5]).exits(1);
    gate(["echo -10"; 5], ["echo -9.5"; 5]).exits(0);
    gate(ZERO, ZERO).exits(0);
    gate(STEADY, ZERO).exits(0);
}

#[test]
fn a_rate_is_guarded_against_a_fall_and_one_trial_decides_nothing() {
    let sandbox = Sandbox::new();
    for (name, rate, repeats) in [("fast", 1000, "5"), ("slow", 500, "5"), ("once", 50, "1")] {
        let scenario = format!(
            "workload = {{ shell = 'echo >> n; echo {rate}.$(wc -l < n)', metrics.jobs_per_s = '(.+)' }}"
        );
        (sandbox.run_scenario(&scenario, &["--record", name, "--repeats", repeats])).exits(0);
    }
    let gate = |old, new| {
        sandbox.run(&[
            "compare",
            old,
            new,
            "--metric=jobs_per_s",
            "--fail-above=5%",
        ])
    };
    assert!(!gate("fast", "slow").status.success());
    assert_ne!(gate("slow", "fast").status.code(), Some(1));
    gate("fast", "once").exits(4).says("use --repeats 5");
}

#[test]
fn within_a_run_the_gate_sees_through_drift() {
    let sandbox = Sandbox::new();
    let drifting = |cost: f64| Vec::from_iter((1..=8).map(|round| cost * f64::from(round)));
    let steps = vec![(1, drifting(1.0)), (2, drifting(1.1)), (3, drifting(1.12))];
    feed(&sandbox, &[("a", steps)], "", &[]).exits(0);
    let along =
        |options: &str| sandbox.shell(&format!("$SPAWNSCOPE compare last --metric=y {options}"));
    let failed = along("--along x --fail-above 5%")
        .exits(1)
        .says("fails at x=2");
    assert!(!failed.stderr.contains("x=3"), "{failed}");
    along("--along x --fail-above 11%").exits(0);
    along("--along z").exits(2).says("use one of x");
}

#[test]
fn a_change_that_another_host_explains_exits_with_4() {
    let sandbox = Sandbox::new();
    for (name, tens) in [("old", 1), ("new", 2), ("far", 90)] {
        let scenario = format!(
            "workload = {{ shell = 'echo >> {name}.n; echo {tens}0.$(wc -l < {name}.n)', metrics.busy_s = '(.+)' }}"
        );
        sandbox
            .run_scenario(&scenario, &["--record", name])
            .exits(0);
        let moved = sandbox
            .read(name)
            .replace(r#""cpu":""#, &format!(r#""cpu":"{name} "#));
        sandbox.write(name, moved);
    }
    let gate = |new| {
        sandbox.run(&[
            "compare",
            "old",
            new,
            "--metric=busy_s",
            "--fail-above=5%",
            "--json",
        ])
    };
    let unclear = gate("new").exits(4).says("the hosts differ").json();
    assert_eq!(unclear["points"][0]["verdict"], "cannot tell");
    assert_eq!(unclear["gate"]["cannot_tell"], true);
    gate("far").exits(1);
}
