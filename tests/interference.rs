//! Things done to spawnscope or its files at an awkward moment: edits, deletions and signals.

use std::fs;

use nix::sys::signal::Signal;

use crate::lifecycle::{GATED, STUBBORN, ok_repeats, start_until};
use crate::support::summary::{assert_warns, metric};
use crate::support::{Sandbox, Terminal, items, process, wait_until};

/// Leaves `run.jsonl` with some of its trials done, and lets the others pass from now on.
fn interrupt(sandbox: &Sandbox, scenario: &str, options: &[&str]) {
    let run = start_until(sandbox, scenario, options, "waiting");
    process::signal_once_handled(run.child.id(), Signal::SIGTERM);
    run.finish();
    sandbox.write("open", "");
}

#[test]
#[ignore = "needs erl"]
fn resume_never_pools_two_versions_of_a_module() {
    let module = r#"-module(subject).
        -export([run/0]).
        -include("outer.hrl").
        run() -> gate(os:getenv("HOME")), #{version => ?VERSION}.
        gate(Home) ->
            case {file:make_dir(Home ++ "/first"), filelib:is_file(Home ++ "/open")} of
                {{error, eexist}, false} -> io:format("waiting~n"), timer:sleep(infinity);
                _ -> ok
            end."#;
    let scenario = "workload.erlang = 'src/subject.erl'\nrun = { repeats = 2, warmup = 0 }";
    for options in [&[][..], &["--via=env"]] {
        let sandbox = Sandbox::new();
        sandbox.write("src/subject.erl", module);
        sandbox.write("include/outer.hrl", "-include(\"inner.hrl\").\n");
        sandbox.write("include/inner.hrl", "-define(VERSION, 1).\n");
        interrupt(&sandbox, scenario, options);

        let mut resume = vec!["resume", "run.jsonl", "--json"];
        sandbox.write("include/inner.hrl", "-define(VERSION, 2).\n");
        if options.is_empty() {
            sandbox
                .run(&resume)
                .exits(2)
                .says("include/inner.hrl has changed");
            sandbox.write("src/subject.erl", module.replace("?VERSION", "3"));
            sandbox
                .run(&resume)
                .exits(2)
                .says("src/subject.erl and 1 other file");
            resume.push("--recorded-files");
        }
        let summary = sandbox.run(&resume).exits(0).json();
        let trials = items(&summary["trials"]).iter();
        let versions = trials
            .filter(|trial| trial["outcome"] == "ok")
            .map(|trial| metric(trial, "version"));
        assert_eq!(Vec::from_iter(versions), [1.0, 1.0]);
    }
}

#[test]
fn resume_names_a_listed_file_that_has_changed_or_gone() {
    let sandbox = Sandbox::new();
    sandbox.write("inputs/a.txt", "one");
    interrupt(&sandbox, &format!("{GATED}files = ['inputs']"), &[]);
    let resume = || sandbox.run(&["resume", "run.jsonl", "--json"]);
    sandbox.write("inputs/a.txt", "two");
    resume().exits(2).says("inputs/a.txt has changed");
    fs::remove_file(sandbox.path("inputs/a.txt")).unwrap();
    resume().exits(2).says("inputs/a.txt");
    sandbox.write("inputs/a.txt", "one");
    assert_eq!(ok_repeats(&resume().exits(0).json()), [0, 1, 2, 3]);
}

#[test]
fn resume_does_not_pool_the_trials_of_a_script_that_has_been_edited() {
    let sandbox = Sandbox::new();
    sandbox.write("work.sh", "true");
    let scenario = format!("{GATED}prepare = 'sh work.sh'");
    interrupt(&sandbox, &scenario, &[]);
    let script = fs::File::create(sandbox.path("work.sh")).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    script.set_modified(later).unwrap();
    let refused = sandbox.run(&["resume", "run.jsonl"]);
    refused.exits(2).says("work.sh has changed");
    let resumed = sandbox.run(&["resume", "run.jsonl", "--json", "--yes"]);
    assert_eq!(ok_repeats(&resumed.exits(0).json()), [0, 1, 2, 3]);
}

#[test]
fn a_detach_that_fails_says_so_and_the_run_stays_on_screen() {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.toml", STUBBORN);
    let mut terminal = Terminal::start(&sandbox, &["run", "scenario.toml", "--record=run.jsonl"]);
    terminal.wait_for("sleep");
    fs::create_dir(sandbox.path("run.jsonl.control")).unwrap();
    terminal.send("D");
    terminal.wait_for("not detached: cannot create");

    fs::remove_dir(sandbox.path("run.jsonl.control")).unwrap();
    fs::rename(sandbox.path("run.jsonl"), sandbox.path("moved.jsonl")).unwrap();
    terminal.send("D");
    terminal.wait_for("not detached: the recording was deleted or moved");

    fs::rename(sandbox.path("moved.jsonl"), sandbox.path("run.jsonl")).unwrap();
    terminal.send("D");
    terminal.wait_for("the run goes on");
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(sandbox.summary("run.jsonl")["status"], "running");
}

#[test]
fn a_recording_deleted_in_mid_run_is_written_again() {
    for options in [&[][..], &["--via=env"]] {
        let sandbox = Sandbox::new();
        let run = start_until(&sandbox, GATED, options, "waiting");
        fs::remove_file(sandbox.path("run.jsonl")).unwrap();
        sandbox.write("open", "");
        assert_warns(&run.finish().exits(0).json(), "has been written again");
        let saved = sandbox.summary("run.jsonl");
        assert_eq!(ok_repeats(&saved), [0, 1, 2, 3]);
        assert_eq!(saved["status"], "complete");
    }
}

#[test]
fn a_recording_whose_name_was_taken_is_saved_elsewhere() {
    let sandbox = Sandbox::new();
    let run = start_until(&sandbox, GATED, &[], "waiting");
    fs::rename(sandbox.write("other", "notes"), sandbox.path("run.jsonl")).unwrap();
    sandbox.write("open", "");
    let finished = run.finish().exits(0).says("no longer holds");
    assert!(!finished.stderr.contains("recording: "), "{finished}");
    assert_warns(&finished.json(), "data/spawnscope/run.jsonl");
    assert_eq!(sandbox.read("run.jsonl"), "notes");
    assert_eq!(ok_repeats(&sandbox.summary("last")), [0, 1, 2, 3]);
}

#[test]
#[ignore = "slow"]
fn a_key_that_comes_together_with_a_resize_is_not_missed() {
    let sandbox = Sandbox::new();
    sandbox.run(&["exec", "--", "true"]).exits(0);
    for _ in 0..40 {
        let mut terminal = Terminal::start(&sandbox, &["replay", "last"]);
        terminal.wait_for("Overview");
        terminal.send("?");
        terminal.wait_for("Keys");
        process::signal(terminal.pid(), Signal::SIGSTOP);
        terminal.resize((90, 28));
        process::signal(terminal.pid(), Signal::SIGCONT);
        terminal.send("\x03");
        assert_eq!(terminal.exit_code(), Some(130));
    }
}

#[test]
fn an_export_ended_by_a_signal_leaves_no_temporary_file() {
    let sandbox = Sandbox::new();
    let scenario = "workload.shell = 'for n in $(seq 50); do sleep 600 & done; echo waiting; wait'
        run.warmup = 0";
    let run = start_until(&sandbox, scenario, &[], "waiting");
    sandbox.wait_for_samples("run.jsonl", |rows| rows.len() > 50);
    process::signal_once_handled(run.child.id(), Signal::SIGTERM);
    run.finish();
    // Many more samples make an export that lasts long enough to be caught at work.
    let recording = sandbox.read("run.jsonl");
    let sample = recording
        .lines()
        .rfind(|line| line.contains(r#""sample":"#))
        .unwrap();
    let many = format!("{sample}\n").repeat(3000);
    sandbox.write(
        "long.jsonl",
        recording.replacen(&format!("{sample}\n"), &many, 1),
    );
    let has_draft = || {
        let mut entries = fs::read_dir(sandbox.folder()).unwrap().flatten();
        entries.any(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .starts_with(".spawnscope-")
        })
    };
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        wait_until("an export to be caught at work", || {
            let mut export = sandbox.start(&["export", "long.jsonl", "-o", "out.samples.csv"]);
            while !has_draft() {
                if export.child.try_wait().unwrap().is_some() {
                    return false;
                }
            }
            process::signal(export.child.id(), signal);
            let status = export.finish().status;
            assert!(!has_draft());
            status.code() == Some(128 + signal as i32)
        });
    }
}

#[test]
fn html_and_svg_hold_no_forbidden_character_and_no_infinity() {
    let sandbox = Sandbox::new();
    sandbox.once(
        r#"
        title = "a\u001b[2Jb\u0007c\uFFFFd"
        about = "e\u001bf\uFFFE"
        params.x = [-1e308, 1.0, 2.0, 1e308]
        workload = { label = "g\u0007\uFFFF", shell = "echo y={x} z=1", metrics = { y = 'y=(\S+)', z = 'z=(\S+)' } }
        curve = [{ x = "x", y = "y" }, { x = "x", y = "z" }]
        "#,
    );
    for format in ["html", "svg"] {
        let text = sandbox
            .run(&["export", "last", "--format", format])
            .exits(0)
            .stdout;
        assert!(
            !text.contains(['\x1b', '\x07', '\u{fffe}', '\u{ffff}']),
            "{format}"
        );
        for path in text.lines().filter(|line| line.starts_with("<path")) {
            assert!(!path.contains("inf") && !path.contains("NaN"), "{path}");
        }
        assert!(text.contains("Not drawn: 2 points"), "{format}");
    }
}
