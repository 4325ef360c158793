//! Recordings: where they go, what damage they survive, and how far they are trusted.

use serde_json::{Value, json};

use crate::support::summary::assert_warns;
use crate::support::{Sandbox, items};

const FORMAT_1: &str = include_str!("fixtures/format-1.jsonl");
const COUNTING: &str =
    "params.n = [1, 2, 3]\nworkload.shell = 'echo {n} >> ran'\nrun = { repeats = 2, warmup = 0 }";

fn summary_of(sandbox: &Sandbox, content: impl AsRef<[u8]>) -> Value {
    sandbox.write("given.jsonl", content);
    sandbox.summary("given.jsonl")
}

fn ok_trials(summary: &Value) -> usize {
    summary["trials"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|trial| trial["outcome"] == "ok")
        .count()
}

fn with_header(recording: &str, edit: impl FnOnce(&mut Value)) -> String {
    let (header, records) = recording.split_once('\n').unwrap();
    let mut header = serde_json::from_str(header).unwrap();
    edit(&mut header);
    format!("{header}\n{records}")
}

#[test]
fn a_format_1_recording_opens_whole() {
    let sandbox = Sandbox::new();
    let summary = summary_of(&sandbox, FORMAT_1);
    assert_eq!(
        (&summary["status"], ok_trials(&summary)),
        (&json!("complete"), 4)
    );
    assert!(!summary["warnings"].to_string().contains("damaged"));
    assert!(
        items(&summary["trials"])
            .iter()
            .all(|trial| trial["answer"].is_string()
                && trial["metrics"]["peak_rss_bytes"].is_number())
    );
    for format in ["csv", "samples", "md", "svg", "html", "perfetto"] {
        assert!(
            !sandbox
                .run(&["export", "given.jsonl", "--format", format])
                .exits(0)
                .stdout
                .is_empty(),
            "{format}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_recording_cut_anywhere_gives_every_trial_before_the_cut() {
    let sandbox = Sandbox::new();
    let first_record = FORMAT_1.find('\n').unwrap() + 1;
    let mut random = fastrand::Rng::with_seed(1);
    for cut in (0..60)
        .map(|_| random.usize(first_record..FORMAT_1.len() - 1))
        .chain([first_record])
    {
        let kept = &FORMAT_1.as_bytes()[..cut];
        let whole_lines = kept
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let summary = summary_of(&sandbox, kept);
        assert_eq!(
            ok_trials(&summary),
            whole_lines
                .filter(|line| line["e"]["trial_end"].is_object())
                .count(),
            "cut at {cut}"
        );
        assert_eq!(summary["status"], "interrupted", "cut at {cut}");
        let is_at_line_end = kept.ends_with(b"\n") || FORMAT_1.as_bytes()[cut] == b'\n';
        assert_warns(
            &summary,
            if is_at_line_end {
                "no closing line"
            } else {
                "cut or damaged"
            },
        );
    }
}

#[test]
fn a_damaged_line_costs_only_itself() {
    let sandbox = Sandbox::new();
    for kind in ["leg", "trial_start", "sample", "life"] {
        let damaged = FORMAT_1.replacen(&format!("{{\"{kind}\":"), "\0\u{fffd}", 1);
        let summary = summary_of(&sandbox, damaged);
        assert_eq!(ok_trials(&summary), 4, "{kind}");
        assert_warns(&summary, "damaged");
    }
}

#[test]
fn what_is_not_a_readable_recording_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let newer = with_header(FORMAT_1, |header| header["format"] = 99.into());
    for (content, reason) in [
        ("", "empty"),
        ("title = 'x'\n", "not a recording"),
        (&FORMAT_1[..100], "first line"),
        (&newer, "upgrade"),
    ] {
        sandbox.write("given.jsonl", content);
        sandbox
            .run(&["replay", "given.jsonl"])
            .exits(2)
            .says("given.jsonl")
            .says(reason);
    }
    sandbox
        .run(&["replay", "absent.jsonl"])
        .exits(2)
        .says("absent.jsonl");
    sandbox.run(&["replay", "last"]).exits(2).says("recording");
}

#[test]
fn last_is_the_newest_and_no_record_leaves_nothing() {
    let sandbox = Sandbox::new();
    for (word, options) in [
        ("first", &[][..]),
        ("second", &[]),
        ("third", &["--no-record"]),
    ] {
        sandbox
            .run(&[&["exec"], options, &["--", "echo", word]].concat())
            .exits(0);
    }
    assert_eq!(sandbox.summary("last")["title"], "echo second");
}

#[test]
fn a_recording_that_cannot_be_made_is_refused_before_the_run() {
    let sandbox = Sandbox::unprivileged();
    sandbox.write("taken.jsonl", "precious");
    sandbox.shell("mkdir -m 555 sealed").exits(0);
    for path in ["taken.jsonl", "absent/run.jsonl", "sealed/run.jsonl"] {
        let refused = sandbox
            .run_scenario(COUNTING, &["--record", path])
            .says(path);
        assert!(matches!(refused.status.code(), Some(2 | 3)), "{refused}");
    }
    assert_eq!(
        [sandbox.read("taken.jsonl"), sandbox.read("ran")],
        ["precious", ""]
    );
}

#[test]
fn results_still_arrive_when_the_recording_cannot_grow() {
    let sandbox = Sandbox::new();
    sandbox.write("counting.toml", COUNTING);
    let run = sandbox.shell("(trap '' XFSZ; ulimit -f 3; exec $SPAWNSCOPE run counting.toml --json --repeats 5 --record run.jsonl 2>&3) 3> >(cat >&2) | cat");
    assert_eq!(ok_trials(&run.json()), 15);
    assert!(ok_trials(&sandbox.summary("run.jsonl")) < 15);
    run.says("recording");
}

#[test]
fn rerun_repeats_the_scenario_the_overrides_and_the_order() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(COUNTING, &["--set", "n=4,5,6,7"])
        .exits(0);
    let order = sandbox.read("ran");
    sandbox.write("scenario.toml", "no longer a scenario");
    sandbox.run(&["rerun", "last"]).exits(0);
    assert_eq!(
        (order.lines().count(), sandbox.read("ran")),
        (8, order.repeat(2))
    );
}

#[test]
fn someone_elses_recording_runs_nothing_until_its_commands_are_accepted() {
    let (theirs, ours) = (Sandbox::new(), Sandbox::new());
    let marker = ours.path("marker");
    theirs
        .run(&[
            "exec",
            "--record=run.jsonl",
            "--",
            "touch",
            marker.to_str().unwrap(),
        ])
        .exits(0);
    std::fs::remove_file(&marker).unwrap();
    ours.write("run.jsonl", theirs.read("run.jsonl"));

    for command in [
        &["replay", "run.jsonl"][..],
        &["export", "run.jsonl", "--format=html"],
        &["compare", "run.jsonl", "run.jsonl"],
    ] {
        ours.run(command).exits(0);
    }
    ours.run(&["rerun", "run.jsonl"])
        .exits(2)
        .says("touch")
        .says("--yes");
    assert!(!marker.exists());
    ours.run(&["rerun", "run.jsonl", "--yes"]).exits(0);
    assert!(marker.exists());
}

#[test]
fn the_files_in_a_recording_unpack_only_inside_a_fresh_folder() {
    let (theirs, ours) = (Sandbox::new(), Sandbox::new());
    theirs.write("input", "travelled");
    theirs
        .run_scenario(
            "workload.shell = 'grep travelled input'\nrun = { files = ['input'], repeats = 1 }",
            &["--record=run.jsonl"],
        )
        .exits(0);
    let climbing = format!("{}{}", "../".repeat(20), ours.path("climbed").display());
    let forged = with_header(&theirs.read("run.jsonl"), |header| {
        let escaping = [json!(ours.path("absolute")), json!(climbing)]
            .map(|path| json!({ "path": path, "executable": true, "base64": "eA==" }));
        header["source"]["files"]
            .as_array_mut()
            .unwrap()
            .extend(escaping);
    });
    drop(theirs);
    ours.write("run.jsonl", forged);
    ours.run(&["rerun", "run.jsonl", "--yes"]).exits(0);
    assert!(
        ["absolute", "climbed", "input"]
            .iter()
            .all(|name| !ours.path(name).exists())
    );
}
