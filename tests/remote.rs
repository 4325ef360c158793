//! Runs on other hosts: over a real sshd as a user without spawnscope, and through a launcher.

pub mod lab;

use nix::sys::signal::Signal;
use serde_json::Value;

use self::lab::Lab;
use crate::lifecycle::{
    GATED, STUBBORN, assert_empties_at_once, find, ok_repeats, start_until, stop_from_replay,
};
use crate::support::summary::{metric, trial};
use crate::support::{BINARY, Sandbox, Terminal, items, process, wait_until};

const COPIES: &str = ".cache/spawnscope/bin";

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[test]
#[ignore = "needs sshd and erl"]
fn fork_and_erlang_give_the_same_kind_of_summary_as_here() {
    let scenario = r#"
        [[workload]]
        label = "fork"
        native = "ring"
        [[workload]]
        label = "beam"
        erlang = "mine.erl"
        [[workload]]
        label = "files"
        shell = "cat data/number; echo uid=$(id -u)"
        metrics = { number = 'number=(\d+)', uid = 'uid=(\d+)' }
        [run]
        repeats = 1
        warmup = 0
        files = ["data/number"]
    "#;
    let lab = Lab::new();
    lab.near.write(
        "mine.erl",
        "-module(mine).\n-export([run/0]).\nrun() -> #{answer_count => 42}.\n",
    );
    lab.near.write("data/number", "number=7\n");
    let there = lab
        .start_scenario(scenario, &["--host=lab"])
        .finish()
        .exits(0)
        .json();
    let here = lab.near.once(scenario);
    assert_eq!(keys(&there), keys(&here));
    for workload in ["fork", "beam", "files"] {
        assert_eq!(
            keys(&trial(&there, workload)["metrics"]),
            keys(&trial(&here, workload)["metrics"])
        );
        assert_eq!(
            trial(&there, workload)["answer"],
            trial(&here, workload)["answer"]
        );
    }
    assert_eq!(
        (
            metric(trial(&there, "beam"), "answer_count"),
            metric(trial(&there, "files"), "number")
        ),
        (42.0, 7.0)
    );
    assert_ne!(metric(trial(&there, "files"), "uid"), 0.0);
    assert_eq!(there["hosts"][0]["name"], "lab");
    assert_eq!(there, lab.near.summary("run.jsonl"));
    assert_eq!(lab.far.shell("ls -A tmp").stdout, "");
}

#[test]
#[ignore = "needs sshd"]
fn the_binary_is_copied_once_and_again_if_damaged() {
    let lab = Lab::new();
    let copies = || {
        lab.far
            .shell(&format!("stat -c '%i %s %y' {COPIES}/*"))
            .exits(0)
            .stdout
    };
    lab.try_host("lab").exits(0);
    let first = copies();
    lab.try_host("lab").exits(0);
    assert_eq!((copies(), first.lines().count()), (first, 1));
    lab.far.shell(&format!("echo >> {COPIES}/*")).exits(0);
    lab.try_host("lab").exits(0);
    lab.far
        .shell(&format!("cmp $SPAWNSCOPE {COPIES}/*"))
        .exits(0);
}

#[test]
#[ignore = "needs sshd"]
fn a_killed_ssh_leaves_nothing_there_and_resume_finishes_the_run() {
    let lab = Lab::new();
    let run = lab.start_scenario(GATED, &["--host=lab"]);
    lab.near.wait_for_output("run.jsonl", "waiting");
    process::signal(find(&lab.near, "ssh"), Signal::SIGKILL);
    assert_empties_at_once(&lab.far);
    run.finish().exits(3).says("lab: the link was lost");
    lab.far.write("open", "");
    let summary = lab
        .start(&["resume", "run.jsonl", "--json"])
        .finish()
        .exits(0)
        .json();
    assert_eq!(
        (ok_repeats(&summary), &summary["status"]),
        (vec![0, 1, 2, 3], &"complete".into())
    );
    assert_eq!(lab.far.read("starts").len(), 5);
}

#[test]
#[ignore = "needs sshd"]
fn nothing_survives_there_when_the_front_ends() {
    let lab = Lab::new();
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let run = lab.start_scenario(STUBBORN, &["--host=lab"]);
        lab.near.wait_for_output("run.jsonl", "hidden");
        process::signal(run.child.id(), signal);
        assert_empties_at_once(&lab.far);
        run.finish();
        lab.near.wait_until_empty();
        assert_eq!(lab.near.summary("run.jsonl")["status"], "interrupted");
    }
}

#[test]
#[ignore = "needs sshd"]
fn each_host_has_its_own_fit_and_a_failing_one_loses_no_other() {
    let scenario = "[params]\nn = [1, 2, 3]\n[[workload]]\nshell = 'sleep 0.0{n}'\n[run]\nrepeats = 2\n[[curve]]\nx = 'n'\ny = 'wall_s'\nfit = 'linear'";
    let lab = Lab::new();
    let summary = lab
        .start_scenario(scenario, &["--host=lab", "--host=down", "--host=lab2"])
        .finish()
        .exits(3)
        .says("down: ")
        .json();
    assert_eq!(ok_repeats(&summary).len(), 12);
    let mut hosts: Vec<_> = items(&summary["fits"])
        .iter()
        .map(|fit| fit["series"]["host"].as_str().unwrap())
        .collect();
    hosts.sort();
    assert_eq!(hosts, ["lab", "lab2"]);

    lab.near.write(
        "ssh_config",
        lab.near
            .read("ssh_config")
            .replace("Host down", "Host gone")
            .replace("Host lab lab1 lab2", "Host down"),
    );
    let summary = lab
        .start(&["resume", "run.jsonl", "--json"])
        .finish()
        .exits(0)
        .json();
    assert_eq!(
        (ok_repeats(&summary).len(), &summary["status"]),
        (18, &"complete".into())
    );
}

#[test]
#[ignore = "needs sshd"]
fn a_run_detached_there_is_followed_stopped_and_resumed_from_here() {
    let lab = Lab::new();
    lab.near.write("scenario.toml", GATED);
    let name = lab
        .start(&["run", "scenario.toml", "--host=lab", "--detach"])
        .finish()
        .exits(0)
        .stdout
        .trim()
        .to_owned();
    lab.near.wait_until_empty();
    lab.far
        .wait_for_output(name.strip_prefix("lab:").unwrap(), "waiting");
    assert_eq!(
        lab.start(&["export", "lab:last", "--format=json"])
            .finish()
            .exits(0)
            .json()["status"],
        "running"
    );
    lab.start(&["resume", &name, "--json"])
        .finish()
        .exits(2)
        .says("being written");

    stop_from_replay(&lab.near, &name, &[("SPAWNSCOPE_SSH", &lab.ssh())]);
    lab.far.wait_until_empty();
    lab.far.write("open", "");
    assert_eq!(
        ok_repeats(
            &lab.start(&["resume", &name, "--json"])
                .finish()
                .exits(0)
                .json()
        ),
        [0, 1, 2, 3]
    );
    assert_eq!(
        lab.start(&["export", &name, "--format=json"])
            .finish()
            .exits(0)
            .json()["status"],
        "complete"
    );
    lab.start(&["export", "lab:absent", "--format=json"])
        .finish()
        .exits(2)
        .says("lab: cannot read");
}

#[test]
#[ignore = "needs sshd"]
fn a_host_that_cannot_be_used_gives_the_cause_and_leaves_no_recording() {
    let lab = Lab::new();
    lab.try_host("down").exits(3).says("Connection refused");
    lab.try_host("locked").exits(3).says("Permission denied");
    lab.start_scenario(
        "[[workload]]\nerlang = 'ring'",
        &["--host=lab", "--erl=/absent/erl"],
    )
    .finish()
    .exits(3)
    .says("lab: there is no erl");
    assert!(!lab.near.path("run.jsonl").exists());
}

#[test]
#[ignore = "needs sshd"]
fn a_banner_does_no_harm() {
    let lab = Lab::new();
    lab.on_login(r#"echo Welcome; echo 'Quota: 98%' >&2; head -c 9000 /dev/zero; printf '{"format": \377 no line break'"#);
    lab.try_host("lab").exits(0);
}

#[test]
#[ignore = "needs sshd"]
fn a_read_only_full_or_noexec_home_is_worked_around() {
    let lab = Lab::new();
    lab.far.shell("mkdir -m 500 .cache").exits(0);
    lab.try_host("lab").exits(0);
    lab.far
        .shell("unshare -rm mount -t tmpfs none .cache")
        .exits(0);
    for option in ["size=64k", "noexec"] {
        lab.on_login(&format!(
            r#"exec unshare -rm sh -c "mount -t tmpfs -o {option} none .cache && exec $1""#
        ));
        lab.try_host("lab").exits(0);
        wait_until("the temporary copy to go", || {
            lab.far.shell("ls -A tmp").stdout.is_empty()
        });
    }
}

#[test]
#[ignore = "needs sshd"]
fn where_no_copy_fits_the_same_release_must_be_installed() {
    let lab = Lab::new();
    lab.on_login("ulimit -f 64");
    lab.try_host("lab")
        .exits(3)
        .says("no copy could be stored")
        .says("install spawnscope");

    lab.on_login("");
    lab.far.shell("echo 'echo Linux sparc64' > bin/uname; echo 'echo spawnscope 0.0.1' > bin/spawnscope; chmod +x bin/*").exits(0);
    lab.try_host("lab")
        .exits(3)
        .says("sparc64")
        .says("spawnscope 0.0.1");
    lab.far.shell("ln -sf $SPAWNSCOPE bin/spawnscope").exits(0);
    lab.try_host("lab").exits(0);
}

#[test]
fn a_host_that_looks_like_an_option_is_refused() {
    let sandbox = Sandbox::new();
    for arguments in [
        "run fork-cow --host=-oProxyCommand=x",
        "export --format=json -- -oProxyCommand=x:last",
    ] {
        sandbox
            .shell(&format!(
                "SPAWNSCOPE_SSH='touch called; :' $SPAWNSCOPE {arguments}"
            ))
            .exits(2)
            .says("is not a host");
    }
    assert!(!sandbox.path("called").exists());
}

#[test]
#[ignore = "slow"]
fn a_launcher_carries_the_run_and_its_resumption() {
    let sandbox = Sandbox::new();
    let run = start_until(
        &sandbox,
        GATED,
        &["--via", "env XDG_CACHE_HOME=\"$HOME/cache\" nice"],
        "waiting",
    );
    process::signal(run.child.id(), Signal::SIGTERM);
    run.finish().exits(143);
    sandbox.wait_until_empty();
    sandbox.write("open", "");
    assert_eq!(
        ok_repeats(
            &sandbox
                .run(&["resume", "run.jsonl", "--json"])
                .exits(0)
                .json()
        ),
        [0, 1, 2, 3]
    );
}

#[test]
#[ignore = "slow"]
fn a_launcher_that_fails_is_quoted() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(GATED, &["--via", "no-such-launcher"])
        .exits(3)
        .says("not found");
    sandbox
        .run_scenario(GATED, &["--via", "</dev/null env"])
        .exits(3)
        .says("stdin");
}

#[test]
#[ignore = "needs sshd"]
fn ctrl_c_reaches_ssh_too_and_is_not_called_a_lost_link() {
    let lab = Lab::new();
    lab.near.write("scenario.toml", STUBBORN);
    let words = [
        BINARY,
        "run",
        "scenario.toml",
        "--headless",
        "--host=lab",
        "--record=run.jsonl",
    ];
    let mut terminal = Terminal::spawn(
        &lab.near,
        &words,
        (100, 30),
        &[("SPAWNSCOPE_SSH", &lab.ssh())],
    );
    lab.near.wait_for_output("run.jsonl", "hidden");
    terminal.send("\x03");
    assert_empties_at_once(&lab.far);
    assert_eq!(terminal.exit_code(), Some(130));
    assert!(!terminal.text().contains("lost"), "{}", terminal.text());
}

#[test]
#[ignore = "needs sshd"]
fn a_jump_host_is_used_and_a_prompt_is_answered_before_the_ui_opens() {
    let lab = Lab::new();
    lab.near
        .shell("cp user-key guarded-key && ssh-keygen -q -p -N sesame -f guarded-key")
        .exits(0);
    let ssh = lab.ssh();
    let mut terminal = Terminal::spawn(
        &lab.near,
        &[BINARY, "exec", "--host=guarded", "--", "true"],
        (80, 24),
        &[("SPAWNSCOPE_SSH", &ssh)],
    );
    for (prompts, again) in [(1, "r"), (2, "q")] {
        terminal.wait_until("the prompt", |screen| {
            screen.matches("Enter passphrase").count() == prompts
        });
        terminal.send("sesame\r");
        terminal.wait_for("complete in");
        terminal.send(again);
    }
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(lab.near.summary("last")["hosts"][0]["name"], "guarded");
}
