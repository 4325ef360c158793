//! Every export format, and text that must stay text in each.

use serde_json::Value;

use crate::support::{Sandbox, items, number};

const SWEEP: &str = "
    title = 'Copying on write'
    params = { write_percent = [0, 50, 100], memory = '8MiB', children = 2, duration = '10ms' }
    workload.native = 'cow'
    run = { repeats = 2, warmup = 0 }
    curve = { y = 'peak_pss_bytes', fit = 'linear' }";

const HOSTILE: &str = r#"
    title = "<script>alert(1)</script>"
    about = "<img src=x onerror=alert(1)>"
    params.text = ["<script>", "=1+1", "$(touch ran)", "a|b", "\u001b[31m\"'&,"]
    workload = { label = "</svg><script>", shell = "printf '%s\\n' {text} '{text}' \"{text}\" >> seen" }
    run = { repeats = 1, warmup = 0 }"#;

fn recorded(scenario: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    let summary = sandbox.run_scenario(scenario, &[]).exits(0).json();
    (sandbox, summary)
}

fn export(sandbox: &Sandbox, format: &str) -> String {
    sandbox
        .run(&["export", "last", "--format", format])
        .exits(0)
        .stdout
}

/// Fails on a row with more or fewer fields than the header.
fn column(table: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let index = reader
        .headers()
        .unwrap()
        .iter()
        .position(|header| header == name)
        .unwrap_or_else(|| panic!("no {name} in:\n{table}"));
    reader
        .records()
        .map(|row| row.unwrap()[index].to_owned())
        .collect()
}

#[test]
fn the_json_export_equals_the_runs_own_summary() {
    let (sandbox, summary) = recorded(SWEEP);
    assert_eq!(sandbox.summary("last"), summary);
    assert_eq!(
        (&summary["format"], &summary["status"]),
        (&1.into(), &"complete".into())
    );
    assert_eq!(summary["trials"][0]["params"]["memory"], 8 << 20);
    assert!(
        number(&summary["hosts"][0]["cores"]) >= 1.0 && number(&summary["observer"]["cpu_s"]) > 0.0
    );
}

#[test]
fn csv_has_a_row_for_each_trial_and_samples_for_each_process() {
    let (sandbox, summary) = recorded(SWEEP);
    let trials = items(&summary["trials"]);
    let times: Vec<f64> = column(&export(&sandbox, "csv"), "wall_s")
        .iter()
        .map(|time| time.parse().unwrap())
        .collect();
    assert_eq!(
        times,
        trials
            .iter()
            .map(|trial| number(&trial["metrics"]["wall_s"]))
            .collect::<Vec<_>>()
    );

    let sampled = column(&export(&sandbox, "samples"), "pid");
    for process in trials.iter().flat_map(|trial| items(&trial["processes"])) {
        assert!(sampled.contains(&process["pid"].to_string()), "{process}");
    }
}

#[test]
fn reports_carry_the_story_and_fetch_nothing() {
    let (sandbox, _) = recorded(SWEEP);
    for (format, marker) in [
        ("md", "| point |"),
        ("svg", "</svg>"),
        ("html", "prefers-color-scheme"),
    ] {
        let report = export(&sandbox, format);
        assert!(
            report.contains(marker) && report.replace('\\', "").contains("write_percent"),
            "{format}"
        );
        assert!(
            ["src=", "href=\"http", "@import", "NaN"]
                .iter()
                .all(|text| !report.contains(text)),
            "{format}"
        );
    }
    assert!(
        ["Copying on write", "<svg", "<table"]
            .iter()
            .all(|text| export(&sandbox, "html").contains(text))
    );
}

#[test]
fn perfetto_has_lanes_and_counters() {
    let (sandbox, _) = recorded(SWEEP);
    let trace = sandbox
        .run(&["export", "last", "--format=perfetto"])
        .exits(0)
        .json();
    for phase in ["M", "X", "C"] {
        assert!(
            items(&trace["traceEvents"])
                .iter()
                .any(|event| event["ph"] == phase),
            "{phase}"
        );
    }
}

#[test]
fn a_file_is_written_whole_or_not_at_all() {
    let (sandbox, _) = recorded(SWEEP);
    sandbox
        .run(&["export", "last", "--format=html", "-o", "report.html"])
        .exits(0);
    assert_eq!(sandbox.read("report.html"), export(&sandbox, "html"));

    sandbox.write("report.html", "the old report");
    let too_small = sandbox
        .shell("trap '' XFSZ; ulimit -f 1; $SPAWNSCOPE export last --format html -o report.html")
        .says("report.html");
    assert!(!too_small.status.success());
    assert_eq!(sandbox.read("report.html"), "the old report");
}

#[test]
fn hostile_text_stays_text() {
    let (sandbox, _) = recorded(HOSTILE);
    assert_eq!(sandbox.read("seen").matches("$(touch ran)\n").count(), 3);
    assert!(!sandbox.path("ran").exists());
    for format in ["html", "svg", "md"] {
        let report = export(&sandbox, format).replace("\\<", "");
        assert!(
            ["<script", "<img", "\x1b"]
                .iter()
                .all(|text| !report.contains(text)),
            "{format}:\n{report}"
        );
    }
    assert!(export(&sandbox, "md").contains(r"a\|b"));
    let cells = column(&export(&sandbox, "csv"), "text");
    assert!(
        cells
            .iter()
            .any(|cell| cell.ends_with("=1+1") && !cell.starts_with('=')),
        "{cells:?}"
    );
    assert!(
        !sandbox
            .run(&["replay", "last"])
            .exits(0)
            .stdout
            .contains('\x1b')
    );
}
