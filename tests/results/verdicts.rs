//! Claims and comparisons.

use super::*;

#[test]
#[ignore = "slow"]
fn a_claim_is_judged_by_its_whole_interval() {
    for (bound, verdict, status) in [
        ("at_least = 2.5", "holds", 0),
        ("at_least = 3.01", "inconclusive", 0),
        ("at_most = 2.5", "fails", 1),
    ] {
        let claim = format!(
            "expect = {{ claim = 'c', metric = 'y', of.workload = 'slow', over.workload = 'fast', {bound} }}"
        );
        let summary = feed(
            &Sandbox::new(),
            &[scattered("slow", 6.0), scattered("fast", 2.0)],
            &claim,
            &[],
        )
        .exits(status)
        .json();
        assert_eq!(summary["expectations"][0]["verdict"], verdict);
        assert_near(&summary["expectations"][0]["value"], 3.0, 1e-9);
    }
}

#[test]
fn equal_bounds_fail_if_any_trial_gives_another_answer() {
    let scenario = "params.step = [0]
        workload = { shell = 'echo >> count; echo $((55 + {step} * ($(wc -l < count) % 2 * 2 - 1)))', metrics.sum = '(.+)' }
        run = { repeats = 4, warmup = 0 }
        expect = [{ claim = 'right', metric = 'sum', at_least = 55, at_most = 55 }]";
    let claim = |options| Sandbox::new().run_scenario(scenario, options);
    let right = claim(&[]).exits(0).json();
    assert_eq!(right["expectations"][0]["verdict"], "holds");
    let wrong = claim(&["--set=step=1"]).exits(1);
    wrong.says("56, wanted 55; wrong in 4 of 4 trials");
}

#[test]
fn a_claim_fails_where_nothing_was_printed_and_names_its_worst_point() {
    let scenario = "params.n = [1, 2, 3]
        workload = { shell = 'test {n} = 3 || echo {n}', metrics.y = '(.+)' }
        run.repeats = 2
        expect = [{ claim = 'all', metric = 'y', at_least = 0 }, { claim = 'pss', metric = 'peak_pss_bytes', at_least = 0 }]";
    let claims = |options| Sandbox::new().run_scenario(scenario, options);
    let silent = claims(&[]).exits(1).json();
    assert_eq!(
        silent["expectations"][0]["detail"],
        "no trial of n=3 reported `y`"
    );
    assert_eq!(silent["expectations"][0]["at"]["n"], 3);
    assert_ne!(silent["expectations"][1]["verdict"], "fails");
    claims(&["--set=n=1,2"]).exits(0).says("at n=1: 1 (1 to 1)");
}

#[test]
#[ignore = "needs erl"]
fn the_metrics_of_a_function_are_checked_against_its_code() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "work.erl",
        "-module(work).\n-export([go/0]).\ngo() -> halt(0), #{swaps => 1}.\n",
    );
    let scenario = |y: &str| {
        format!(
            "workload = {{ erlang = 'work.erl', call = 'work:go' }}\ncurve.y = '{y}'\nrun.repeats = 2\nexpect = {{ claim = 'c', metric = 'swaps', at_most = 5 }}"
        )
    };
    for (typed, meant) in [("swasp", "swaps"), ("wal_s", "wall_s")] {
        sandbox.write("s.toml", scenario(typed));
        sandbox
            .run(&["check", "s.toml"])
            .exits(2)
            .says(&format!("did you mean `{meant}`?"));
    }
    let halted = sandbox
        .run_scenario(&scenario("swaps"), &[])
        .exits(1)
        .json();
    assert_eq!(halted["expectations"][0]["verdict"], "fails");
}

#[test]
fn a_claim_can_be_about_a_coefficient() {
    let tables = "curve = { y = 'y', fit = 'power' }\nexpect = { claim = 'c', metric = 'y', coefficient = 'b', at_least = 1.9, at_most = 2.1 }";
    let summary = feed(
        &Sandbox::new(),
        &[around("a", &[1, 2, 4, 8], |x| x * x)],
        tables,
        &[],
    )
    .exits(0)
    .json();
    assert_eq!(summary["expectations"][0]["verdict"], "holds");
}

#[test]
fn on_a_machine_that_is_slowing_down_a_against_a_has_no_winner() {
    let summary = Sandbox::new().run_scenario(
        r#"
        workload = [
            { label = "a", shell = "echo >> clock; expr 100 + $(wc -l < clock)", metrics.y = '(\d+)' },
            { label = "b", shell = "echo >> clock; expr 100 + $(wc -l < clock)", metrics.y = '(\d+)' },
        ]
        run = { repeats = 15, seed = 1 }
        curve.y = "y"
        expect = { claim = "a is slower", metric = "y", of.workload = "a", over.workload = "b", at_least = 1 }
        "#,
        &[],
    );
    let summary = summary.exits(0).json();
    assert_eq!(summary["expectations"][0]["verdict"], "inconclusive");
}

#[test]
fn trials_are_shuffled_within_rounds_by_the_seed() {
    let order = |seed: u32| {
        let summary = Sandbox::new().run_scenario(&format!("params.n = {{ from = 1, to = 6 }}\nworkload.shell = ': {{n}}'\nrun = {{ repeats = 3, seed = {seed} }}"), &[]).exits(0).json();
        items(&summary["trials"])
            .iter()
            .map(|trial| number(&trial["params"]["n"]) as u32)
            .collect::<Vec<_>>()
    };
    let first = order(1);
    assert_eq!(first, order(1));
    assert_ne!(first, order(2));
    assert!(
        first
            .chunks(6)
            .all(|round| (1..=6).all(|n| round.contains(&n))),
        "{first:?}"
    );
}

#[test]
fn the_gate_fails_on_a_clear_regression_only() {
    let sandbox = Sandbox::new();
    for (name, centre) in [
        ("old", 1.0),
        ("same", 1.005),
        ("slower", 1.4),
        ("faster", 0.5),
    ] {
        feed(&sandbox, &[scattered("a", centre)], "", &["--record", name]).exits(0);
    }
    let compare = |new| sandbox.run(&["compare", "old", new, "--metric=y", "--fail-above=10%"]);
    compare("same").exits(0).says("no clear difference");
    compare("faster").exits(0);
    compare("slower").exits(1).says("1.4");
    assert!(
        sandbox
            .run(&["compare", "old", "slower", "--metric=y", "--json"])
            .exits(0)
            .json()
            .is_object()
    );
}

#[test]
fn recordings_with_nothing_in_common_are_not_compared() {
    let sandbox = Sandbox::new();
    feed(&sandbox, &[around("a", &[1], |x| x)], "", &["--record=old"]).exits(0);
    feed(&sandbox, &[around("a", &[2], |x| x)], "", &["--record=new"]).exits(0);
    sandbox
        .run(&["compare", "old", "new"])
        .exits(2)
        .says("point");
    sandbox
        .run(&["compare", "old", "old", "--metric=wall"])
        .exits(2)
        .says("wall_s");
}

#[test]
fn points_that_ran_in_blocks_are_not_paired_by_round() {
    // Round by round the second is exactly twice the first, but their trials did not take turns.
    let scenario = "params.n = [1, 2]
        workload = { shell = 'echo >> {n}.log; echo $(( {n} * (10 + $(wc -l < {n}.log)) ))', metrics.y_s = '(.+)' }
        run = { repeats = 6, warmup = 0 }";
    let lowest_ratio = |order: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "s.toml",
            scenario.replace("warmup", &format!("order = '{order}', warmup")),
        );
        sandbox.run(&["run", "s.toml", "--headless"]).exits(0);
        let compared = sandbox.run(&["compare", "last", "--along=n", "--metric=y_s", "--json"]);
        number(&compared.exits(0).json()["points"][0]["ci95"][0])
    };
    assert!(lowest_ratio("rounds") > 1.999);
    assert!(lowest_ratio("points") < 1.9);
}
