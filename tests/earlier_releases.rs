//! Recordings made by releases 0.1 and 0.2, each beside the JSON summary that its release gave.
//!
//! The recordings were signed with `release-key`, which was made for these tests and protects nothing.

use std::path::Path;

use serde_json::{Map, Value};

use crate::lifecycle::ok_repeats;
use crate::support::Sandbox;
use crate::support::summary::warns;

/// Fields that are written for people, and may be reworded.
const PROSE: [&str; 5] = ["warnings", "detail", "formula", "sentence", "missing"];
/// Conclusions that are drawn anew from the trials, by methods that a release may improve.
const CONCLUSIONS: [&str; 5] = ["fits", "unfitted", "crossings", "differences", "node"];
/// Fits are computed, and may differ in their last digits.
const ROUNDING: f64 = 1e-9;

fn fixture(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::fs::read(folder.join(name)).unwrap()
}

/// `now` may have fields that `released` lacks.
fn assert_kept(released: &Value, now: &Value, path: &str) {
    match (released, now) {
        (Value::Object(released), Value::Object(now)) => {
            for (name, value) in released {
                let path = format!("{path}.{name}");
                assert!(now.contains_key(name), "{path} is gone");
                if !PROSE.contains(&name.as_str()) {
                    assert_kept(value, &now[name], &path);
                }
            }
        }
        (Value::Array(released), Value::Array(now)) => {
            assert_eq!(released.len(), now.len(), "the length of {path}");
            for (index, (released, now)) in released.iter().zip(now).enumerate() {
                assert_kept(released, now, &format!("{path}[{index}]"));
            }
        }
        // An interval now stops at zero.
        _ if path.ends_with("ci95[0]") && released.as_f64() < Some(0.0) && now == 0.0 => {}
        _ if released.is_f64() && now.is_f64() => {
            let [released, now] = [released, now].map(|number| number.as_f64().unwrap());
            assert!(
                (released - now).abs() <= ROUNDING * released.abs(),
                "{path} was {released}, and is {now}"
            );
        }
        _ => assert_eq!(released, now, "{path}"),
    }
}

/// Opens each recording of a release, and holds its summary against the released one.
fn assert_all_kept(release: &str, names: &[&str], left_out: &[&str]) {
    let sandbox = Sandbox::new();
    for name in names {
        let name = format!("release-{release}/{name}");
        sandbox.write("run.jsonl", fixture(&format!("{name}.jsonl")));
        let mut released: Map<_, _> =
            serde_json::from_slice(&fixture(&format!("{name}.json"))).unwrap();
        released.retain(|field, _| !left_out.contains(&field.as_str()));
        let now = sandbox.summary("run.jsonl");
        assert_kept(&released.into(), &now, &name);
        assert!(!warns(&now, "damaged"), "{name}: {}", now["warnings"]);
    }
}

#[test]
fn recordings_of_the_first_release_give_the_same_summaries() {
    assert_all_kept(
        "0.1",
        &["fork", "erlang", "attach", "interrupted", "resumed"],
        &[],
    );
}

#[test]
fn recordings_of_the_second_release_give_the_same_trials_and_points() {
    let names = [
        "attach",
        "bench",
        "bound",
        "erlang",
        "exec-profile",
        "fork",
        "hosts",
        "interrupted",
        "run-profile",
        "server",
        "spread",
    ];
    assert_all_kept("0.2", &names, &CONCLUSIONS);
}

#[test]
fn an_earlier_seal_asks_before_its_run_is_resumed() {
    for release in ["0.1", "0.2"] {
        let sandbox = Sandbox::new();
        let recording = fixture(&format!("release-{release}/interrupted.jsonl"));
        sandbox.write("run.jsonl", &recording);
        sandbox.write("data/spawnscope/key", fixture("release-key"));
        sandbox
            .run(&["resume", "run.jsonl"])
            .exits(2)
            .says("by an earlier release");

        let summary = sandbox
            .run(&["resume", "run.jsonl", "--json", "--yes"])
            .exits(0)
            .json();
        assert_eq!(ok_repeats(&summary), [0, 1, 2, 3]);
        assert_eq!(summary["status"], "complete");
        assert!(sandbox.read("run.jsonl").as_bytes().starts_with(&recording));
    }
}

#[test]
fn a_seal_holds_only_for_the_bytes_as_written_and_for_its_owner() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["exec", "--record=run.jsonl", "--", "true"])
        .exits(0);
    let recording = sandbox.read("run.jsonl");
    let rerun = |text: &str| {
        sandbox.write("copy.jsonl", text);
        sandbox.run(&["rerun", "copy.jsonl", "--no-record"])
    };
    rerun(&recording).exits(0);
    for (written, changed) in [
        (r#"[\"true"#, r#"[\"false"#),
        (r#""seed""#, r#""new":1,"seed""#),
    ] {
        rerun(&recording.replacen(written, changed, 1))
            .exits(2)
            .says("made elsewhere");
    }
    sandbox.write("data/spawnscope/key", [7; 32]);
    rerun(&recording).exits(2).says("made elsewhere");
}

#[test]
fn a_name_that_spawnscope_has_since_taken_is_refused_with_its_cure() {
    Sandbox::new()
        .run_scenario(
            "workload = { shell = ':', metrics.max_rss_bytes = '(1)' }",
            &[],
        )
        .exits(2)
        .says("use another name");
}
