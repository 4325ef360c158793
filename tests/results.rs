//! Statistics and fits, on figures that the tests choose.

mod capacity;
mod dependence;
mod gate;
mod scaling;
mod verdicts;

use serde_json::Value;

use crate::support::summary::{assert_warns, warns};
use crate::support::{Finished, Sandbox, assert_near, items, number};

/// A label, and for each x the figure of each repeat.
type Series<'a> = (&'a str, Vec<(u64, Vec<f64>)>);

/// Runs workloads that report the given figures as the metric `y`.
fn feed(sandbox: &Sandbox, series: &[Series<'_>], tables: &str, options: &[&str]) -> Finished {
    let points = &series[0].1;
    let xs: Vec<u64> = points.iter().map(|(x, _)| *x).collect();
    let mut scenario = format!(
        "params.x = {xs:?}\nrun = {{ warmup = 0, repeats = {} }}\n{tables}\n",
        points[0].1.len()
    );
    for (label, points) in series {
        for (x, ys) in points {
            sandbox.write(
                &format!("{label}-{x}"),
                ys.iter().map(|y| format!("{y:e}\n")).collect::<String>(),
            );
        }
        scenario += &format!(
            "[[workload]]\nlabel = '{label}'\nshell = 'head -n 1 {label}-{{x}}; sed -i 1d {label}-{{x}}'\nmetrics.y = '(.+)'\n"
        );
    }
    sandbox.run_scenario(&scenario, options)
}

/// Two repeats of each x, a hair above and below the truth.
fn around<'a>(label: &'a str, xs: &[u64], truth: impl Fn(f64) -> f64) -> Series<'a> {
    (
        label,
        xs.iter()
            .map(|&x| {
                (
                    x,
                    [1.0001, 0.9999].map(|noise| truth(x as f64) * noise).into(),
                )
            })
            .collect(),
    )
}

fn fitted(series: Series<'_>, model: &str) -> Value {
    feed(
        &Sandbox::new(),
        &[series],
        &format!("curve = {{ y = 'y', fit = '{model}' }}"),
        &[],
    )
    .exits(0)
    .json()
}

fn scattered(label: &str, centre: f64) -> Series<'_> {
    (
        label,
        vec![(
            1,
            [0.98, 1.01, 1.0, 1.02, 0.99]
                .map(|noise| centre * noise)
                .into(),
        )],
    )
}

#[test]
fn a_point_has_its_statistics_and_students_interval() {
    let summary = feed(
        &Sandbox::new(),
        &[("a", vec![(1, vec![2.0, 4.0, 4.0, 5.0, 10.0])])],
        "",
        &[],
    )
    .exits(0)
    .json();
    let y = &summary["points"][0]["metrics"]["y"];
    for (name, expected) in [
        ("n", 5.0),
        ("median", 4.0),
        ("mean", 5.0),
        ("sd", 3.0),
        ("min", 2.0),
        ("max", 10.0),
    ] {
        assert_near(&y[name], expected, 1e-9);
    }
    // t(0.975, 4) = 2.776445
    assert_near(&y["ci95"][1], 5.0 + 2.776445 * 3.0 / 5_f64.sqrt(), 1e-5);
}

#[test]
#[ignore = "slow"]
fn every_model_recovers_its_coefficients() {
    type Case = (
        &'static str,
        &'static [u64],
        fn(f64) -> f64,
        &'static [(&'static str, f64)],
    );
    const WIDE: &[u64] = &[1, 30, 1000, 30_000, 1_000_000, 1_000_000_000];
    const CORES: &[u64] = &[1, 2, 4, 8, 16, 32, 64];
    let cases: [Case; 6] = [
        (
            "linear",
            WIDE,
            |x| 1.5e-6 + 8.8e-7 * x,
            &[("a", 1.5e-6), ("b", 8.8e-7)],
        ),
        (
            "quadratic",
            WIDE,
            |x| 5.0 + 0.3 * x + 2e-4 * x * x,
            &[("a", 5.0), ("b", 0.3), ("c", 2e-4)],
        ),
        (
            "power",
            WIDE,
            |x| 3.0 * x.powf(1.5),
            &[("a", 3.0), ("b", 1.5)],
        ),
        (
            "nlogn",
            WIDE,
            |x| 7.0 + 0.2 * x * x.log2(),
            &[("a", 7.0), ("b", 0.2)],
        ),
        (
            "amdahl",
            CORES,
            |x| 12.0 * (0.1 + 0.9 / x),
            &[("t1", 12.0), ("serial", 0.1)],
        ),
        (
            "usl",
            CORES,
            |x| 90.0 * x / (1.0 + 0.03 * (x - 1.0) + 0.001 * x * (x - 1.0)),
            &[("gamma", 90.0), ("alpha", 0.03), ("beta", 0.001)],
        ),
    ];
    for (model, xs, truth, coefficients) in cases {
        let fit = &fitted(around("a", xs, truth), model)["fits"][0];
        assert!(
            fit["model"] == model && number(&fit["r2"]) > 0.999 && fit["poor"].is_null(),
            "{fit}"
        );
        for &(name, expected) in coefficients {
            let found = &fit["coefficients"][name];
            assert_near(&found["value"], expected, expected * 1e-4);
            assert!(
                number(&found["ci95"][0]) < expected && expected < number(&found["ci95"][1]),
                "{model} {name}: {found}"
            );
        }
    }
}

#[test]
fn auto_prefers_the_simplest_model_that_fits() {
    let xs = [10, 20, 40, 80, 160, 320];
    assert_eq!(
        fitted(around("a", &xs, |x| 4.0 + 2.0 * x), "auto")["fits"][0]["model"],
        "linear"
    );
    assert_eq!(
        fitted(around("a", &xs, |x| 2.0 * x.powi(3)), "auto")["fits"][0]["model"],
        "power"
    );
}

#[test]
fn a_line_through_a_knee_is_called_poor() {
    let summary = fitted(
        around("a", &[1, 2, 3, 4, 5, 6, 7, 8], |x| {
            10.0 + 30.0 * (x - 5.0).max(0.0)
        }),
        "linear",
    );
    assert!(
        summary["fits"][0]["poor"].is_string(),
        "{}",
        summary["fits"]
    );
    assert_warns(&summary, "poor");
}

#[test]
fn data_that_cannot_be_fitted_gives_the_reason_and_still_draws() {
    for (series, model) in [
        (around("a", &[5], |x| x), "linear"),
        (around("a", &[0, 1, 2, 3], |x| x), "power"),
    ] {
        let sandbox = Sandbox::new();
        let summary = feed(
            &sandbox,
            &[series],
            &format!("curve = {{ y = 'y', fit = '{model}' }}"),
            &[],
        )
        .exits(0)
        .json();
        assert_eq!(summary["fits"], serde_json::json!([]));
        assert!(
            summary["unfitted"][0]["reason"].is_string(),
            "{}",
            summary["unfitted"]
        );
        assert!(
            !sandbox
                .run(&["export", "last", "--format=svg"])
                .exits(0)
                .stdout
                .contains("NaN")
        );
    }
}

#[test]
fn equal_values_give_a_flat_chart_and_no_false_slope() {
    let sandbox = Sandbox::new();
    let summary = feed(
        &sandbox,
        &[("a", [1, 2, 3].map(|x| (x, vec![7.0; 2])).into())],
        "curve = { y = 'y', fit = 'linear' }",
        &[],
    )
    .exits(0)
    .json();
    let slope = summary["fits"][0]["coefficients"]["b"]["value"].as_f64();
    assert!(
        slope.map_or(summary["unfitted"][0]["reason"].is_string(), |slope| slope
            .abs()
            < 1e-9),
        "{summary}"
    );
    assert!(
        !sandbox
            .run(&["export", "last", "--format=svg"])
            .exits(0)
            .stdout
            .contains("NaN")
    );
}

#[test]
fn a_metric_that_is_not_finite_is_null_with_a_warning() {
    let summary = feed(
        &Sandbox::new(),
        &[("a", vec![(1, vec![f64::NAN, f64::INFINITY, 3.0])])],
        "",
        &[],
    )
    .exits(0)
    .json();
    assert_eq!(
        items(&summary["trials"])
            .iter()
            .filter(|trial| trial["metrics"]["y"].is_null())
            .count(),
        2
    );
    assert_near(&summary["points"][0]["metrics"]["y"]["mean"], 3.0, 0.0);
    assert_warns(&summary, "not a finite number");
}

#[test]
fn outliers_and_drift_are_warned_of() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(
            "workload.command = ['true']\nrun = { repeats = 12, warmup = 0 }",
            &["--record=run.jsonl"],
        )
        .exits(0);
    let recording = sandbox.read("run.jsonl");
    // A real recording, with each trial's time made up from its repeat and its start.
    let with_times = |wall_s: fn(f64, f64) -> f64| {
        let mut start = 0.0;
        let lines = recording.lines().map(|line| {
            let mut record: Value = serde_json::from_str(line).unwrap();
            if record["e"]["trial_start"].is_object() {
                start = number(&record["t"]);
            }
            if let Some(result) = record.pointer_mut("/e/trial_end") {
                result["metrics"]["wall_s"] =
                    wall_s(number(&result["slot"]["repeat"]), start).into();
            }
            format!("{record}\n")
        });
        sandbox.write("edited.jsonl", lines.collect::<String>());
        sandbox.summary("edited.jsonl")
    };
    let steady = with_times(|_, _| 1.0);
    assert!(
        !warns(&steady, "outlier") && !warns(&steady, "drift"),
        "{}",
        steady["warnings"]
    );
    assert_warns(
        &with_times(|repeat, _| if repeat == 5.0 { 50.0 } else { 1.0 }),
        "outlier",
    );
    assert_warns(&with_times(|repeat, start| start + repeat % 2.0), "drift");
}

#[test]
fn crossings_and_speed_ups_are_found() {
    let xs = [1, 2, 4, 8, 16];
    let series = [
        around("flat", &xs, |_| 4.0),
        around("falling", &xs, |x| 12.0 / x),
    ];
    let summary = feed(
        &Sandbox::new(),
        &series,
        "curve = { x = 'x', y = 'y', fit = 'none', speedup = true }",
        &[],
    )
    .exits(0)
    .json();
    assert_near(&summary["crossings"][0]["at"], 3.0, 0.4);
    assert!(!items(&summary["speedups"]).is_empty());
}

#[test]
fn claims_speed_ups_and_crossings_allow_for_drift_between_blocks() {
    // The shell's pid makes the last digits vary, as those of a clocked time do.
    let scenario = r#"
[params]
n = [100, 103]
[[workload]]
label = "rising"
shell = "echo {n}.000$$"
metrics = { took_s = '(\S+)' }
[[workload]]
label = "level"
shell = ": {n}; echo 101.500$$"
metrics = { took_s = '(\S+)' }
[[curve]]
x = "n"
y = "took_s"
speedup = true
[[expect]]
claim = "It rises by over 1%"
metric = "took_s"
of = { workload = "rising", n = 103 }
over = { workload = "rising", n = 100 }
at_least = 1.01
[run]
repeats = 3
warmup = 0
"#;
    for (order, verdict) in [("rounds", "holds"), ("points", "inconclusive")] {
        let scenario = format!("{scenario}order = '{order}'");
        let summary = Sandbox::new().run_scenario(&scenario, &[]).exits(0).json();
        let is_clear = order == "rounds";
        assert_eq!(summary["expectations"][0]["verdict"], verdict);
        assert_eq!(summary["crossings"][0].is_object(), is_clear, "{order}");
        let highest_speed_up = number(&summary["speedups"][0]["points"][1]["ci95"][1]);
        assert_eq!(highest_speed_up < 1.0, is_clear, "{order}");
    }
}
