//! How runs end, go on without their terminal, and are taken up again.

mod chaos;

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::summary::{metric, trial};
use crate::support::{Running, Sandbox, Terminal, items, process, wait_for, wait_until};

/// Leaves a grandchild in a session of its own, deaf to every signal that can be ignored.
pub const STUBBORN: &str = r#"
[[workload]]
shell = '''(setsid sh -c 'trap "" TERM HUP INT; echo hidden; exec sleep 600' &); sleep 600'''
[run]
warmup = 0
"#;

/// Four trials; the third waits until the file `open` is in the home folder. Each notes its start.
pub const GATED: &str = r#"
[[workload]]
shell = '''cd; echo >> starts; [ $(wc -l < starts) -lt 3 ] && exit; echo waiting; until [ -e open ]; do sleep 0.02; done'''
[run]
repeats = 4
warmup = 0
"#;

pub fn ok_repeats(summary: &Value) -> Vec<u64> {
    let trials = summary["trials"].as_array().unwrap().iter();
    trials
        .filter(|trial| trial["outcome"] == "ok")
        .map(|trial| trial["repeat"].as_u64().unwrap())
        .collect()
}

pub fn find(sandbox: &Sandbox, name: &str) -> u32 {
    wait_for(name, || {
        sandbox
            .processes()
            .into_iter()
            .find(|&pid| process::name(pid) == name)
    })
}

/// Returns once the run's recording, `run.jsonl`, shows that the workload has printed `word`.
pub fn start_until(sandbox: &Sandbox, scenario: &str, options: &[&str], word: &str) -> Running {
    sandbox.write("scenario.toml", scenario);
    let run = sandbox.start(
        &[
            &["run", "scenario.toml", "--json", "--record=run.jsonl"],
            options,
        ]
        .concat(),
    );
    sandbox.wait_for_output("run.jsonl", word);
    run
}

#[track_caller]
pub fn assert_empties_at_once(sandbox: &Sandbox) {
    let start = Instant::now();
    sandbox.wait_until_empty();
    assert!(
        start.elapsed() < Duration::from_secs(2),
        "it took {:?}",
        start.elapsed()
    );
}

#[test]
fn nothing_survives_a_timeout() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(STUBBORN, &["--repeats=1", "--timeout=500ms"])
        .exits(1);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn nothing_survives_a_signal_and_the_exit_status_names_it() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let sandbox = Sandbox::new();
        let run = start_until(&sandbox, STUBBORN, &[], "hidden");
        process::signal(run.child.id(), signal);
        run.finish().exits(128 + signal as i32);
        assert_eq!(sandbox.processes(), [0; 0], "{signal}");
        assert_eq!(sandbox.summary("run.jsonl")["status"], "interrupted");
    }
}

#[test]
fn nothing_survives_when_the_front_is_killed() {
    let sandbox = Sandbox::new();
    let run = start_until(&sandbox, STUBBORN, &[], "hidden");
    process::signal(run.child.id(), Signal::SIGKILL);
    run.finish();
    assert_empties_at_once(&sandbox);
    assert_eq!(
        sandbox.summary("run.jsonl")["trials"][0]["outcome"],
        "interrupted"
    );
}

#[test]
fn nothing_survives_when_a_helper_is_killed_and_the_cure_is_given() {
    for (helper, signal) in ["scope-agent", "scope-keeper"]
        .into_iter()
        .flat_map(|helper| [(helper, Signal::SIGKILL), (helper, Signal::SIGTERM)])
    {
        let sandbox = Sandbox::new();
        let run = start_until(&sandbox, STUBBORN, &[], "hidden");
        process::signal(find(&sandbox, helper), signal);
        run.finish().exits(3).says("spawnscope resume");
        assert_eq!(sandbox.processes(), [0; 0], "{helper}");
        assert_eq!(sandbox.summary("run.jsonl")["status"], "interrupted");
    }
}

#[test]
fn conclude_and_cleanup_run_after_the_keeper_is_killed() {
    let sandbox = Sandbox::new();
    let scenario = format!("{STUBBORN}conclude = 'echo a >>tidied'\ncleanup = 'echo b >>tidied'");
    let run = start_until(&sandbox, &scenario, &[], "hidden");
    process::signal(find(&sandbox, "scope-keeper"), Signal::SIGKILL);
    run.finish().exits(3);
    assert_eq!(sandbox.read("tidied"), "a\nb\n");
}

#[test]
#[ignore = "slow"]
fn nothing_survives_when_the_keeper_of_a_traced_trial_is_killed() {
    let line = "grep -q 'TracerPid:.0$' /proc/$$/status || { echo traced; sleep 600; }";
    for setting in ["sample_every = '1s'", "profile = true\npss = 'off'"] {
        let sandbox = Sandbox::new();
        sandbox.compile("memory");
        let scenario = format!(
            "workload.shell = \"./memory copy-unseen 20 0; {line}\"\n[run]\nrepeats = 1\nwarmup = 0\n{setting}"
        );
        let run = start_until(&sandbox, &scenario, &[], "traced");
        process::signal(find(&sandbox, "scope-keeper"), Signal::SIGKILL);
        run.finish().exits(3);
        assert_empties_at_once(&sandbox);
    }
}

#[test]
fn no_scratch_is_left_where_a_workload_has_made_folders_read_only() {
    let sandbox = Sandbox::unprivileged();
    sandbox.write("a.toml", "workload.shell = 'mkdir -p cache/module; chmod 0 cache/module cache'\nrun = { repeats = 1, warmup = 0 }");
    sandbox.shell("mkdir tmp").exits(0);
    let mut run = sandbox.command(&["run", "a.toml", "--via=env"]);
    sandbox
        .finish(run.env("TMPDIR", sandbox.path("tmp")))
        .exits(0);
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn nothing_of_a_compiler_survives_ctrl_c_in_check() {
    let sandbox = Sandbox::new();
    let erl = sandbox.write("erl", "#!/bin/sh\nsleep 600 &\nwait\n");
    std::fs::set_permissions(erl, PermissionsExt::from_mode(0o700)).unwrap();
    sandbox.write(
        "a.toml",
        "workload = { erlang_expression = 'ok', erl = './erl' }",
    );
    let check = sandbox.start(&["check", "a.toml"]);
    find(&sandbox, "sleep");
    process::signal(check.child.id(), Signal::SIGINT);
    check.finish().exits(130);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn no_scratch_is_left_when_a_helper_is_killed() {
    for helper in ["scope-agent", "scope-keeper"] {
        let sandbox = Sandbox::new();
        sandbox.write("scenario.toml", STUBBORN);
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        let scratch_count = || sandbox.path("tmp").read_dir().unwrap().count();
        let run = sandbox.spawn(
            sandbox
                .command(&["run", "scenario.toml", "--record=run.jsonl"])
                .env("TMPDIR", sandbox.path("tmp")),
        );
        sandbox.wait_for_output("run.jsonl", "hidden");
        assert_eq!(scratch_count(), 1);
        process::signal(find(&sandbox, helper), Signal::SIGKILL);
        run.finish().exits(3);
        assert_eq!(scratch_count(), 0, "{helper}");
    }
}

#[test]
fn an_interrupted_command_has_its_last_words_passed_on_once() {
    let sandbox = Sandbox::new();
    let scenario = "workload.shell = '[ -e said ] && exit; echo first; printf last; touch said; sleep 600'\nrun = { repeats = 1, warmup = 0 }";
    let run = start_until(&sandbox, scenario, &[], "first");
    wait_until("its last word", || sandbox.path("said").exists());
    process::signal(run.child.id(), Signal::SIGINT);
    run.finish().exits(130).says("first\nlast\n");
    let resumed = sandbox.run(&["resume", "run.jsonl"]).exits(0);
    assert!(!resumed.stderr.contains("first\n"), "{resumed}");
}

#[test]
fn a_stopped_front_does_not_hold_up_the_run() {
    let sandbox = Sandbox::new();
    let run = start_until(
        &sandbox,
        &GATED.replace("done'''", "done; seq 100000'''"),
        &[],
        "waiting",
    );
    process::signal(run.child.id(), Signal::SIGSTOP);
    sandbox.write("open", "");
    sandbox.wait_for_record("run.jsonl", r#""complete":true"#);
    process::signal(run.child.id(), Signal::SIGCONT);
    assert_eq!(ok_repeats(&run.finish().exits(0).json()), [0, 1, 2, 3]);
}

#[test]
fn resume_runs_only_what_is_missing_even_after_a_cut_line() {
    let sandbox = Sandbox::new();
    let run = start_until(&sandbox, GATED, &[], "waiting");
    process::signal(run.child.id(), Signal::SIGTERM);
    run.finish();
    let recording = sandbox.read("run.jsonl");
    sandbox.write("run.jsonl", &recording[..recording.len() - 9]);
    sandbox.write("open", "");

    let summary = sandbox.run(&["resume", "last", "--json"]).exits(0).json();
    assert_eq!(
        (ok_repeats(&summary), &summary["status"]),
        (vec![0, 1, 2, 3], &"complete".into())
    );
    assert_eq!(sandbox.read("starts").len(), 5);
    assert_eq!(summary["trials"], sandbox.summary("run.jsonl")["trials"]);
    sandbox.run(&["resume", "last", "--json"]).exits(0);
    assert_eq!(sandbox.read("starts").len(), 5);
}

#[test]
fn resume_completes_a_recording_that_ran_out_of_room() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "scenario.toml",
        "[[workload]]\ncommand = ['true']\n[run]\nrepeats = 40",
    );
    sandbox
        .shell("ulimit -f 4; $SPAWNSCOPE run scenario.toml --record run.jsonl > /dev/null")
        .exits(3);
    assert!(ok_repeats(&sandbox.summary("run.jsonl")).len() < 40);
    assert_eq!(
        ok_repeats(
            &sandbox
                .run(&["resume", "run.jsonl", "--json"])
                .exits(0)
                .json()
        )
        .len(),
        40
    );
}

#[test]
fn two_writers_never_share_a_recording() {
    let sandbox = Sandbox::new();
    let run = start_until(&sandbox, GATED, &[], "waiting");
    assert_eq!(sandbox.summary("run.jsonl")["status"], "running");
    sandbox
        .run(&["resume", "run.jsonl", "--json"])
        .exits(2)
        .says("being written");
    sandbox
        .run(&["run", "scenario.toml", "--record=run.jsonl"])
        .exits(2)
        .says("exists");
    sandbox.write("open", "");
    run.finish().exits(0);
    assert_eq!(ok_repeats(&sandbox.summary("run.jsonl")), [0, 1, 2, 3]);
}

#[test]
fn runs_that_start_together_get_recordings_of_their_own() {
    let sandbox = Sandbox::new();
    for run in [(); 4].map(|()| sandbox.start(&["exec", "--json", "--", "true"])) {
        run.finish().exits(0);
    }
    assert_eq!(
        sandbox
            .shell("ls data/spawnscope/*.jsonl")
            .stdout
            .lines()
            .count(),
        4
    );
}

#[test]
fn an_edited_recording_is_no_longer_ones_own() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(
            "[[workload]]\nshell = 'touch ~/first'",
            &["--record=run.jsonl"],
        )
        .exits(0);
    let header = sandbox
        .read("run.jsonl")
        .lines()
        .next()
        .unwrap()
        .replace("~/first", "~/other");
    sandbox.write("edited.jsonl", header + "\n");
    sandbox
        .run(&["resume", "edited.jsonl"])
        .exits(2)
        .says("--yes");
    assert!(!sandbox.path("other").exists());
    sandbox.run(&["resume", "edited.jsonl", "--yes"]).exits(0);
    assert!(sandbox.path("other").exists());
}

#[test]
fn a_recording_is_private_and_holds_no_environment() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("umask 0; TOKEN=hunter2 $SPAWNSCOPE exec --record run.jsonl -- true")
        .exits(0);
    for name in ["run.jsonl", "data/spawnscope/key"] {
        assert_eq!(
            sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777,
            0o600,
            "{name}"
        );
    }
    assert!(!sandbox.read("run.jsonl").contains("hunter2"));
}

#[test]
fn a_detached_run_goes_on_and_is_followed_to_its_end() {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.toml", GATED);
    // Command substitution would hang if the run kept hold of stdout or stderr.
    let path = sandbox
        .shell("echo $($SPAWNSCOPE run scenario.toml --detach 2> >(cat >&2))")
        .exits(0)
        .stdout;
    sandbox.wait_for_output(path.trim(), "waiting");
    process::signal(find(&sandbox, "scope-agent"), Signal::SIGHUP);
    let follower = sandbox.start(&["replay", "last", "--json"]);
    sandbox.write("open", "");
    follower.finish().exits(0);
    sandbox.wait_until_empty();
    assert_eq!(ok_repeats(&sandbox.summary(path.trim())), [0, 1, 2, 3]);
    assert!(!sandbox.path(&format!("{}.control", path.trim())).exists());
}

#[test]
fn a_key_detaches_and_a_later_replay_stops_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.toml", STUBBORN);
    let mut terminal = Terminal::start(&sandbox, &["run", "scenario.toml", "--record=run.jsonl"]);
    terminal.wait_until("the workload", |_| {
        sandbox.read("run.jsonl").contains(r"hidden\n")
    });
    terminal.send(DETACH_KEYS);
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.close();
    wait_until("the control file", || {
        sandbox.path("run.jsonl.control").exists()
    });
    stop_from_replay(&sandbox, "run.jsonl", &[]);
    sandbox.wait_until_empty();
    assert_eq!(sandbox.summary("run.jsonl")["status"], "interrupted");
}

const DETACH_KEYS: &str = "D";
const STOP_KEYS: &str = "S";

/// Follows a run of [`STUBBORN`], stops it, and leaves.
pub fn stop_from_replay(sandbox: &Sandbox, recording: &str, environment: &[(&str, &str)]) {
    let mut terminal = Terminal::spawn(
        sandbox,
        &[crate::support::BINARY, "replay", recording],
        (120, 36),
        environment,
    );
    terminal.wait_for("sleep");
    terminal.send(STOP_KEYS);
    terminal.wait_for("interrupted");
    terminal.send("q");
    terminal.exit_code();
}

#[test]
fn detaching_is_refused_where_it_cannot_work() {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.toml", STUBBORN);
    sandbox
        .run(&["run", "scenario.toml", "--detach", "--no-record"])
        .exits(2);
    sandbox
        .run(&["run", "scenario.toml", "--detach", "--via=env"])
        .exits(2);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn attach_watches_a_tree_and_leaves_it_running() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.spawn(
        sandbox
            .program("sh")
            .args(["-c", "sleep 600 & while :; do :; done"]),
    );
    let (pid, child) = (server.child.id(), find(&sandbox, "sleep"));
    let summary = sandbox
        .run(&["attach", &pid.to_string(), "--json", "--timeout=500ms"])
        .exits(0)
        .json();
    assert!(metric(trial(&summary, "sh"), "cpu_percent") > 2.0);
    assert_eq!(items(&summary["trials"][0]["processes"]).len(), 2);

    let watcher = sandbox.start(&["attach", &pid.to_string(), "--json", "--record=run.jsonl"]);
    sandbox.wait_for_record("run.jsonl", "sample");
    process::signal(watcher.child.id(), Signal::SIGKILL);
    watcher.finish();
    wait_until("only the tree to be left", || {
        sandbox.processes().len() == 2
    });
    assert!(process::is_alive(pid) && process::is_alive(child));
    server.child.kill().unwrap();
    server.finish();
    sandbox
        .run(&["attach", &pid.to_string(), "--json"])
        .exits(2)
        .says("no process");
    sandbox.run(&["rerun", "run.jsonl", "--yes"]).exits(2);
}
