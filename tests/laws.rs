//! Laws in two params, knees, and predictions from them.

use crate::support::{Sandbox, Terminal, assert_near, items, number};

/// A scenario whose metric `p99_s` is this awk expression.
fn scenario(params: &str, expression: &str, curve: &str) -> String {
    format!(
        r#"
[params]
{params}
[[workload]]
command = ["awk", "BEGIN {{ print {expression} }}"]
metrics = {{ p99_s = '(\S+)' }}
[run]
repeats = 1
warmup = 0
[[curve]]
y = "p99_s"
{curve}
"#
    )
}

const GRID: &str = "n = [10, 30, 100, 300]\nm = [1, 4, 16]";
const BOTH: &str = "x = ['n', 'm']";

#[test]
fn a_law_is_found_and_predicts() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once(&scenario(GRID, "2 + 0.05 * {n} * {m}", BOTH));
    let [law] = items(&summary["fits"]) else {
        panic!("{}", summary["fits"])
    };
    assert_eq!(law["formula"], "p99 = 2.00 s + 50.0 ms × n × m");
    assert_near(&law["coefficients"]["n*m"]["value"], 0.05, 1e-9);

    let predict = ["predict", "last", "--set", "n=3000", "--set", "m=8"];
    sandbox.run(&predict).exits(0).says("n 10.0× above 300");
    let answer = sandbox
        .run(&[&predict[..], &["--json"]].concat())
        .exits(0)
        .json();
    let prediction = &answer["predictions"][0];
    assert_eq!(prediction["y"], "p99_s");
    assert_near(&prediction["value"], 1202.0, 1e-6);
    assert_near(&prediction["ci95"][1], 1202.0, 1e-3);
    sandbox.run(&predict[..4]).exits(2).says("add --set m=");
    sandbox
        .run(&["predict", "last", "--set", "nn=1"])
        .exits(2)
        .says("there is no param `nn`");
    sandbox
        .run(&["export", "last", "-f", "html"])
        .exits(0)
        .says("<th>residuals</th>")
        .says("50.0 ms × n × m");
}

#[test]
fn too_few_points_get_the_number_that_is_needed() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once(&scenario("n = [1, 2, 3]\nm = [1, 2]", "{n} * {m}", BOTH));
    assert!(
        summary["unfitted"]
            .to_string()
            .contains("3 values of each param")
    );
    sandbox
        .run(&["predict", "last", "--set", "n=9", "--set", "m=9"])
        .exits(2)
        .says("needs 6 points");
    sandbox
        .run_scenario(&scenario(GRID, "{n} * {m}", "x = ['n', 'n']"), &[])
        .exits(2)
        .says("two different params");
}

#[test]
fn a_prediction_from_a_poor_fit_says_so() {
    let sandbox = Sandbox::new();
    sandbox.once(&scenario(GRID, "1 + ({n} * {m}) % 7", BOTH));
    sandbox
        .run(&["predict", "last", "--set", "n=50", "--set", "m=2"])
        .exits(0)
        .says("comes from a poor fit");
}

#[test]
fn a_prediction_whose_interval_reaches_zero_says_so() {
    let sandbox = Sandbox::new();
    let curve = "x = 'n'\nfit = 'linear'";
    sandbox.once(&scenario(
        "n = [10, 11, 12, 13]",
        "{n} + {n} % 2 / 5",
        curve,
    ));
    let warns_at = |set| {
        let printed = sandbox.run(&["predict", "last", "--set", set]).exits(0);
        printed.stdout.contains("the interval reaches down to zero")
    };
    assert!(warns_at("n=1") && !warns_at("n=12"));
    let at = |set| {
        sandbox
            .run(&["predict", "last", "--json", "--set", set])
            .json()["predictions"][0]
            .take()
    };
    assert_eq!(at("n=1")["ci95"][0], 0.0);
    let impossible = at("n=-5");
    assert!(impossible["value"].is_null() && impossible["ci95"].is_null());
    assert_eq!(impossible["poor"], "it falls below zero there");
}

#[test]
fn exponential_and_logarithmic_costs_are_named_and_have_no_knee() {
    let sandbox = Sandbox::new();
    for (sweep, cost, model, at, truth) in [
        (
            "{ from = 4, to = 18, step = 2 }",
            "2 ^ {n}",
            "exponential",
            "n=30",
            2_f64.powi(30),
        ),
        (
            "{ from = 16, to = 65536, factor = 4 }",
            "log({n}) / log(2)",
            "log",
            "n=1073741824",
            30.0,
        ),
    ] {
        let summary = sandbox.once(&scenario(&format!("n = {sweep}"), cost, ""));
        let fit = &summary["fits"][0];
        assert!(fit["model"] == model && fit["knee"].is_null(), "{fit}");
        let far = sandbox
            .run(&["predict", "last", "--json", "--set", at])
            .json();
        assert_near(&far["predictions"][0]["value"], truth, 1e-6 * truth);
    }
}

#[test]
fn a_knee_is_found_and_both_sides_are_fitted() {
    let sandbox = Sandbox::new();
    let sizes = "n = { from = 1, to = 512, factor = 2 }";
    let summary = sandbox.once(&scenario(
        sizes,
        "({n} < 40 ? 1 + {n} : 41 + 20 * ({n} - 40))",
        "",
    ));
    let knee = &summary["fits"][0]["knee"];
    assert_near(&knee["at"], 40.0, 0.01);
    assert_eq!(knee["below"]["formula"], "p99 = 1.00 s + 1.00 s per n");
    let far = sandbox
        .run(&["predict", "last", "--set", "n=1040", "--json"])
        .exits(0)
        .json();
    assert_near(&far["predictions"][0]["value"], 20041.0, 1.0);

    let step = sandbox.once(&scenario(sizes, "({n} < 40 ? 1 : 5)", ""));
    assert!((32.0..64.0).contains(&number(&step["fits"][0]["knee"]["at"])));
    let smooth = sandbox.once(&scenario(sizes, "3 + {n} * {n}", ""));
    assert!(smooth["fits"][0]["knee"].is_null());
}

#[test]
fn a_claim_on_a_coefficient_is_not_judged_across_a_knee() {
    let judged = |range: &str| {
        let claim = "[[expect]]\nclaim = 'c'\nmetric = 'p99_s'\ncoefficient = 'b'\nat_most = 15";
        let summary = Sandbox::new().once(&scenario(
            "n = { from = 1, to = 512, factor = 2 }",
            "({n} < 40 ? 1 + {n} : 41 + 20 * ({n} - 40))",
            &format!("fit = 'linear'\n{range}\n{claim}"),
        ));
        summary["expectations"][0].clone()
    };
    let across = judged("");
    assert_eq!(across["verdict"], "inconclusive");
    assert!(across["detail"].to_string().contains("has a knee"));
    assert_eq!(judged("to = 32")["verdict"], "holds");
}

#[test]
#[ignore = "slow"]
fn the_editor_and_check_estimate_from_an_earlier_run() {
    let sandbox = Sandbox::new();
    let text = "params.t = [0.02, 0.1, 0.3]\nrun.repeats = 2\n[[workload]]\ncommand = 'sleep {t}'";
    sandbox.write("s.toml", text);
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml"]);
    terminal.wait_for("complete in");
    terminal.send("e");
    terminal.wait_for("Enter runs 6 trials, taking about");
    sandbox
        .run(&["check", "s.toml", "--set", "t=0.2"])
        .exits(0)
        .says("by its last run, it will take about");
}
