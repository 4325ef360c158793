//! The smaller commands, and the rules that all of them follow.

use nix::sys::signal::Signal;

use crate::support::summary::assert_ended;
use crate::support::{Sandbox, items, process};

const COMMANDS: [&str; 15] = [
    "run",
    "exec",
    "attach",
    "replay",
    "rerun",
    "resume",
    "compare",
    "export",
    "list",
    "new",
    "check",
    "doctor",
    "schema",
    "completions",
    "man",
];

#[test]
fn help_the_manual_and_completions_name_every_command() {
    let sandbox = Sandbox::new();
    for args in [
        &["--help"][..],
        &["man"],
        &["completions", "bash"],
        &["completions", "zsh"],
        &["completions", "fish"],
    ] {
        let text = sandbox.run(args).exits(0).stdout;
        assert!(
            COMMANDS.iter().all(|command| text.contains(command)),
            "{args:?}"
        );
    }
    sandbox.run(&["--help"]).says("Examples");
    sandbox
        .shell("$SPAWNSCOPE completions bash | bash -n")
        .exits(0);
}

#[test]
fn bad_arguments_exit_with_2() {
    let sandbox = Sandbox::new();
    for args in [
        &["runn"][..],
        &["run"],
        &["exec"],
        &["run", "fork-cow", "--set", "memory"],
        &["run", "fork-cow", "--timeout", "5"],
        &["run", "fork-cow", "--repeats", "0"],
        &["new", "nothing"],
    ] {
        let refused = sandbox.run(args).exits(2);
        assert!(
            refused.stdout.is_empty() && !refused.stderr.is_empty(),
            "{args:?}"
        );
    }
}

#[test]
fn without_a_terminal_progress_goes_to_stderr_and_tables_to_stdout() {
    let run = Sandbox::new()
        .run(&[
            "run",
            "fork-matrix",
            "--set",
            "size=10,20,30",
            "--set=linger=0s",
            "--repeats=2",
        ])
        .exits(0);
    assert!(
        run.stdout.contains("private") && run.stdout.contains("shared") && !run.stderr.is_empty(),
        "{run}"
    );
    assert!(
        !run.stdout.contains('\x1b') && !run.stderr.contains('\x1b'),
        "{run}"
    );
}

#[test]
fn exec_runs_a_command_once_with_its_words_untouched() {
    let sandbox = Sandbox::new();
    let summary = sandbox
        .run(&[
            "exec",
            "--json",
            "--",
            "sh",
            "-c",
            "printf '%s|' \"$@\" >> seen; exit 7",
            "-",
            "a b",
            "{workload}",
            "",
            "--json",
        ])
        .exits(1)
        .json();
    assert_eq!(sandbox.read("seen"), "a b|{workload}||--json|");
    assert_ended(&summary["trials"][0], "failed", "exit 7");
    assert_eq!(
        summary["trials"][0]["processes"][0]["exit"],
        serde_json::json!({"code": 7})
    );
}

#[test]
fn attach_watches_a_tree_and_leaves_it_running() {
    let sandbox = Sandbox::new();
    let watched = sandbox.spawn(sandbox.program("sleep").arg("600"));
    let watcher = sandbox.start(&[
        "attach",
        &watched.child.id().to_string(),
        "--json",
        "--record=run.jsonl",
    ]);
    sandbox.wait_for_record("run.jsonl", "sleep");
    process::signal_once_handled(watcher.child.id(), Signal::SIGINT);
    let summary = watcher.finish().json();
    assert_eq!(
        summary["trials"][0]["processes"][0]["pid"],
        watched.child.id()
    );
    assert!(process::is_alive(watched.child.id()));
}

#[test]
fn check_prints_the_trials_and_runs_none() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.toml",
        "params.word = ['north', 'south']\nworkload.shell = 'touch ran {word}'\nrun.repeats = 7",
    );
    sandbox
        .run(&["check", "plan.toml"])
        .exits(0)
        .says("north")
        .says("south")
        .says("14 trials");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "slow"]
fn new_writes_a_valid_scenario_of_each_kind_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    for kind in ["command", "shell", "native", "erlang", "elixir", "fork-cow"] {
        let file = format!("{kind}.toml");
        sandbox.run(&["new", kind, "-o", &file]).exits(0);
        sandbox.run(&["check", &file]).exits(0);
    }
    assert_eq!(
        sandbox.read("fork-cow.toml"),
        include_str!("../scenarios/fork-cow.toml")
    );
    sandbox
        .run(&["new", "shell", "-o", "fork-cow.toml"])
        .exits(2)
        .says("fork-cow.toml");
    assert_eq!(
        sandbox.read("fork-cow.toml"),
        include_str!("../scenarios/fork-cow.toml")
    );
}

#[test]
fn the_schema_describes_every_table() {
    let schema = Sandbox::new().run(&["schema"]).exits(0).json();
    assert_eq!(items(&schema["required"]), ["workload"]);
    for table in ["params", "workload", "run", "curve", "expect"] {
        assert!(
            schema["properties"][table]["description"].is_string(),
            "{table}"
        );
    }
}

#[test]
#[ignore = "needs erl"]
fn doctor_finds_erlang() {
    Sandbox::new().run(&["doctor"]).exits(0).says("OTP");
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let sandbox = Sandbox::new();
    for command in [
        "list",
        "schema",
        "man",
        "completions bash",
        "check fork-cost",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox
            .command(&command.split(' ').collect::<Vec<_>>())
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{command}");
    }
}

#[test]
fn no_export_minds_a_closed_pipe() {
    let sandbox = Sandbox::new();
    // Long enough to be written in several pieces.
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/erl-ring.jsonl");
    for format in ["samples", "csv", "json", "html", "md", "svg"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut export = sandbox.command(&["export", recording, "-f", format]);
        let output = export.stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{format}");
        assert!(output.status.success(), "{format}");
    }
}

#[test]
fn a_headless_exec_passes_the_output_on_to_stderr() {
    let run = Sandbox::new()
        .run(&["exec", "--", "expr", "6000", "+", "543"])
        .exits(0);
    assert!(
        run.stderr.contains("6543\n") && !run.stdout.contains("6543"),
        "{run}"
    );
}

#[test]
fn a_scenario_without_run_and_an_empty_pid_get_their_cures() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["mine.toml"])
        .exits(2)
        .says("spawnscope run mine.toml");
    sandbox.run(&["attach", ""]).exits(2).says("pgrep");
}
