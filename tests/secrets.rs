//! Secrets on watched command lines and in scenarios stay out of recordings and exports.

use serde_json::Value;

use crate::support::{Sandbox, items};

const FORMATS: [&[&str]; 8] = [
    &["--format=html", "--source"],
    &["--format=md", "--source"],
    &["--format=svg"],
    &["--format=csv"],
    &["--format=samples"],
    &["--format=json"],
    &["--format=perfetto"],
    &["--format=json", "--full-command-lines"],
];

/// Each child makes a mark, which waits until the tree has been read.
const CHILDREN: &str = r#"
child() { sh -c 'spawnscope mark read; :' "$@"; }
child erl -setcookie hunter1
child app --password=hunter2 postgres://app:hunter3@db -H "Authorization: Bearer hunter4"
child env API_TOKEN=hunter5
child app --level 3 children.sh unnamed-one
child app --level 3 children.sh unnamed-two
"#;

fn export(sandbox: &Sandbox, options: &[&str]) -> String {
    let words = [&["export", "run.jsonl"], options].concat();
    sandbox.run(&words).exits(0).stdout
}

#[track_caller]
fn assert_no_export_has(sandbox: &Sandbox, secret: &str) {
    for options in FORMATS {
        let text = export(sandbox, options);
        let leak = text.lines().find(|line| line.contains(secret));
        assert_eq!(leak, None, "{options:?}");
    }
}

/// The ends of the command lines of the children that have `--level`.
fn unnamed_arguments(summary: &Value) -> Vec<&str> {
    let processes = items(&summary["trials"][0]["processes"]).iter();
    let commands = processes.filter_map(|process| process["command"].as_str());
    Vec::from_iter(commands.filter_map(|it| Some(it.split_once("--level 3 children.sh ")?.1)))
}

fn watch_children(sandbox: &Sandbox, options: &[&str]) -> Value {
    sandbox.write("children.sh", CHILDREN);
    let exec = ["exec", "--json", "--record=run.jsonl"];
    let words = [&exec, options, &["sh", "children.sh"]].concat();
    sandbox.run(&words).exits(0).json()
}

#[test]
fn named_secrets_are_never_recorded_and_other_words_are_exported_only_on_request() {
    let sandbox = Sandbox::new();
    let summary = watch_children(&sandbox, &[]);
    let recording = sandbox.read("run.jsonl");
    assert!(recording.contains("app --password=*** postgres://app:***@db -H Authorization: ***"));
    assert!(recording.contains("-setcookie ***") && recording.contains("API_TOKEN=***"));
    assert!(!recording.contains("hunter"));

    let hidden = unnamed_arguments(&summary);
    assert!(hidden.len() == 2 && hidden[0] != hidden[1], "{hidden:?}");
    assert!(!summary.to_string().contains("unnamed"));
    assert!(!export(&sandbox, &["--format=perfetto"]).contains("unnamed"));
    let whole = export(&sandbox, &["--format=json", "--full-command-lines"]);
    assert_eq!(
        unnamed_arguments(&serde_json::from_str(&whole).unwrap()),
        ["unnamed-one", "unnamed-two"]
    );
}

#[test]
fn a_recording_with_unmasked_lines_is_masked_in_exports() {
    let sandbox = Sandbox::new();
    watch_children(&sandbox, &["--profile"]);
    assert!(!sandbox.read("run.jsonl").contains("hunter"));
    let recording = sandbox.read("run.jsonl").replace("***", "hunter");
    // The profiler may find a child gone before it has read its line.
    let unmasked = r#""command":"erl -setcookie hunter "#;
    let recording = recording.replace(r#""command":""#, unmasked);
    assert!(recording.contains(unmasked));
    sandbox.write("run.jsonl", recording);
    assert_no_export_has(&sandbox, "hunter");
    assert!(!export(&sandbox, &["--format=html"]).contains("unnamed-"));
}

const SCENARIO: &str = r#"
# OLD_TOKEN = "hunter-0"
run.files = ["config", "main.sh"]
[params]
login = ["hunter-1", "hunter-2"]
[[workload]]
shell = 'sh main.sh --password=hunter-3 "$API_TOKEN"'
env = { API_TOKEN = "hunter-4", DB_PASSWORD = "{login}", DB = "postgres://app:hunter-5@db", MODE = "quick" }
"#;

#[test]
fn a_scenarios_secrets_and_config_reach_no_export() {
    let sandbox = Sandbox::new();
    sandbox.write("config/runtime.exs", "config :app, salt: \"hunter-6\"");
    sandbox.write("main.sh", "spawnscope mark read; echo refused $2; exit 1");
    let options = ["--record=run.jsonl", "--repeats=1", "--warmup=0"];
    let finished = sandbox.run_scenario(SCENARIO, &options).exits(1);
    assert!(!finished.stdout.contains("hunter"), "{finished}");
    assert_no_export_has(&sandbox, "hunter");

    let summary = finished.json();
    let logins = [0, 1].map(|point| &summary["points"][point]["params"]["login"]);
    assert_eq!(logins, ["***", "*** #2"]);
    assert!(
        summary["trials"][0]["message"]
            .to_string()
            .contains("refused ***")
    );
    let page = export(&sandbox, &["--format=html", "--source"]);
    assert!(page.contains("quick") && page.contains("echo refused $2"));
}

#[test]
fn comparisons_and_predictions_tell_secret_params_apart_without_showing_them() {
    let sandbox = Sandbox::new();
    let scenario = "params = { n = [1, 2, 3], login = ['hunter-1', 'hunter-2'] }
        workload = [{ command = ['true', '{n}'], env = { DB_PASSWORD = '{login}' } }]
        curve = [{ x = 'n', fit = 'linear' }]";
    let options = ["--record=run.jsonl", "--repeats=2"];
    sandbox.run_scenario(scenario, &options).exits(0);
    for command in ["compare run.jsonl", "predict --set n=9"] {
        let finished = sandbox.shell(&format!("$SPAWNSCOPE {command} run.jsonl --json"));
        let text = finished.exits(0).stdout;
        assert!(
            text.contains("*** #2") && !text.contains("hunter"),
            "{text}"
        );
    }
}

#[test]
fn an_inherited_secret_that_a_failing_command_prints_reaches_no_export() {
    let sandbox = Sandbox::new();
    sandbox.write("login.sh", "echo \"refused: $DB_PASSWORD\"; exit 1");
    let run =
        sandbox.shell("DB_PASSWORD=swordfish9 $SPAWNSCOPE exec --record run.jsonl sh login.sh");
    assert!(!run.status.success());
    assert!(export(&sandbox, &["--format=json"]).contains("refused: ***"));
    assert_no_export_has(&sandbox, "swordfish9");
}
