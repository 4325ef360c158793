//! Profiles: what they find, what they leave alone, and where they are shown.

use serde_json::Value;

use crate::support::{BINARY, Sandbox, Terminal, assert_near, items, number};

const ONCE: &str = "[run]\nrepeats = 1\nwarmup = 0\n";

fn with_causes(sandbox: Sandbox) -> Sandbox {
    sandbox.add_program("causes.c");
    sandbox.shell("cc -O2 -o causes causes.c").exits(0);
    sandbox
}

fn scenario(command: &str) -> String {
    format!("[[workload]]\nshell = '{command}'\n{ONCE}")
}

/// The row of a table whose name or function is `key`.
fn row<'a>(profile: &'a Value, table: &str, key: &str) -> &'a Value {
    let found =
        (items(&profile[table]).iter()).find(|row| row["name"] == key || row["function"] == key);
    found.unwrap_or_else(|| panic!("no {key} in {}; {}", profile[table], profile["missing"]))
}

fn assert_finds_the_causes(profile: &Value) {
    let total = |function| number(&row(profile, "cpu", function)["total_s"]);
    assert!(
        (2.4..3.7).contains(&(total("heavy") / total("light"))),
        "{}",
        profile["cpu"]
    );
    assert!(total("main") >= total("heavy") + total("light") - 1e-6);
    let yields = row(profile, "syscalls", "sched_yield");
    assert_eq!(yields["count"], 300);
    assert_eq!(yields["callers"][0]["function"], "yields");
    assert!(number(&row(profile, "waits", "clock_nanosleep")["seconds"]) > 0.2);
    assert_eq!(row(profile, "programs", "causes")["count"], 2);
}

#[test]
#[ignore = "slow"]
fn each_cause_is_found_in_extra_trials_and_exported() {
    let sandbox = with_causes(Sandbox::unprivileged());
    let summary = sandbox
        .run_scenario(&scenario("exec ./causes"), &["--profile"])
        .exits(0)
        .json();
    assert_eq!(items(&summary["trials"]).len(), 1);
    assert_eq!(summary["trials"][0]["profiled"], false);
    let profile = &summary["profiles"][0];
    assert_finds_the_causes(profile);
    if sandbox
        .run(&["doctor"])
        .stdout
        .contains("allowed, for page faults")
    {
        assert_near(&row(profile, "faults", "dirty")["count"], 4096.0, 0.05);
    } else {
        assert!(profile["missing"].to_string().contains("need perf events"));
    }
    assert_eq!(sandbox.summary("last")["profiles"], summary["profiles"]);
    let export = |format| {
        sandbox
            .run(&["export", "last", "--format", format])
            .exits(0)
            .stdout
    };
    assert!(export("folded").contains(";main;heavy "));
    assert!(export("html").contains("<title>heavy: "));
}

#[test]
#[ignore = "slow"]
fn exec_runs_once_and_needs_no_perf_events() {
    let sandbox = with_causes(Sandbox::new());
    let refusing = |call, rest| sandbox.shell(&format!("./causes refuse {call} {BINARY} {rest}"));
    let exec = "exec --json --profile -- sh -c 'echo x >> runs; exec ./causes'";
    let summary = refusing("perf", exec).exits(0).json();
    assert_eq!(sandbox.read("runs"), "x\n");
    assert_eq!(summary["trials"][0]["profiled"], true);
    assert_finds_the_causes(&summary["profiles"][0]);
    assert!(
        summary["profiles"][0]["missing"]
            .to_string()
            .contains("perf_event_open is refused")
    );

    let summary = refusing("ptrace", "exec --json --profile -- true")
        .exits(0)
        .json();
    assert!(
        summary["profiles"][0]["missing"]
            .to_string()
            .contains("needs ptrace")
    );
    assert!(refusing("ptrace", "doctor").stdout.contains("needs ptrace"));
}

#[test]
#[ignore = "slow"]
fn the_cost_of_counting_calls_is_not_blamed_on_the_program() {
    let sandbox = Sandbox::new();
    let copy = "dd if=/dev/zero of=/dev/null bs=1 count=12000 status=none";
    (sandbox
        .shell(&format!("{BINARY} exec --profile -- {copy}"))
        .exits(0))
    .says("write (kernel), with the profiler's stops")
    .says("so their times are upper bounds")
    .says("was called 120");
    let apart = sandbox.run_scenario(&scenario(copy), &["--profile"]);
    let missing = apart.exits(0).json()["profiles"][0]["missing"].to_string();
    assert!(!missing.contains("upper bounds"), "{missing}");
}

#[test]
#[ignore = "slow"]
fn signals_statuses_and_blocking_calls_are_undisturbed() {
    let sandbox = with_causes(Sandbox::new());
    let summary = sandbox
        .run_scenario(&scenario("./causes calm"), &["--profile"])
        .exits(0)
        .json();
    let missing = summary["profiles"][0]["missing"].to_string();
    assert!(!missing.contains("did not succeed"), "{missing}");
    sandbox
        .run(&["exec", "--json", "--profile", "--", "./causes", "calm"])
        .exits(0);
}

#[test]
#[ignore = "slow"]
fn every_short_program_is_listed_and_they_add_up() {
    let sandbox = Sandbox::new();
    let build = "for i in 1 2 3 4; do echo \"int f$i;\" > $i.c; cc -c $i.c; done";
    let exec = |flags: &[&str]| {
        let args = [
            &["exec", "--json", "--profile"],
            flags,
            &["--", "sh", "-c", build],
        ]
        .concat();
        sandbox.run(&args).exits(0).json()
    };
    let summary = exec(&[]);
    let profile = &summary["profiles"][0];
    assert_eq!(row(profile, "programs", "as")["count"], 4);
    let compiler = row(profile, "programs", "cc1");
    assert!(compiler["processes"].to_string().contains("4.c"));
    assert!(number(&compiler["max_rss_bytes"]) > 1e6);
    let listed: f64 = items(&profile["programs"])
        .iter()
        .map(|it| number(&it["cpu_s"]))
        .sum();
    let total = crate::support::summary::cpu_seconds(&summary["trials"][0]);
    assert_near(&listed.into(), total, 0.02);
    assert!(
        !exec(&["--no-command-lines"])["profiles"][0]["programs"]
            .to_string()
            .contains("4.c")
    );
}

#[test]
fn a_built_in_workload_is_profiled_only_in_its_window() {
    let sandbox = Sandbox::new();
    let text = format!(
        "[[workload]]\nnative = 'cow'\nparams = {{ memory = '8MiB', duration = '60ms' }}\n{ONCE}profile = true"
    );
    let summary = sandbox.run_scenario(&text, &[]).exits(0).json();
    let profile = &summary["profiles"][0];
    assert!(!profile["syscalls"].to_string().contains("execve"));
    let copier = profile["faults"][0]["function"].as_str();
    assert!(
        copier.is_some_and(|name| name.ends_with("cow::write_to_shared_page"))
            || profile["missing"].to_string().contains("need perf events"),
        "{profile}"
    );
}

#[test]
#[ignore = "needs erl"]
fn the_sentence_names_the_slow_erlang_call() {
    let sandbox = Sandbox::new();
    sandbox.write("look.erl", "-module(look).\n-export([run/1]).\n\
        run(How) -> L = lists:seq(1, 60000), M = maps:from_keys(L, 1), true = lists:all(fun(X) -> has(How, X, L, M) end, L), ok.\n\
        has(1, X, L, _) -> lists:member(X, L);\nhas(0, X, _, M) -> is_map_key(X, M).\n");
    let text = format!(
        "[params]\nhow = [0, 1]\n[[workload]]\nerlang = 'look.erl'\nargs = ['{{how}}']\n{ONCE}"
    );
    let summary = sandbox.run_scenario(&text, &["--profile"]).exits(0).json();
    let slow = &summary["profiles"][1];
    assert_eq!(slow["cpu"][0]["function"], "lists:member/2", "{slow}");
    assert!(number(&row(slow, "cpu", "look:run/1")["total_s"]) > 0.0);
    let sentence = summary["differences"][0]["sentence"].to_string();
    assert!(
        sentence.contains("of the extra time is in lists:member/2"),
        "{sentence}"
    );
}

#[test]
#[ignore = "slow"]
fn compare_says_where_the_extra_time_is() {
    let sandbox = with_causes(Sandbox::new());
    for (name, command) in [("old", "true"), ("new", "./causes")] {
        sandbox
            .run(&[
                "exec",
                "--json",
                "--profile",
                "--record",
                name,
                "--",
                command,
            ])
            .exits(0);
    }
    let compared = sandbox
        .run(&["compare", "old", "new", "--json"])
        .exits(0)
        .json();
    assert_eq!(compared["differences"][0]["cpu"][0]["function"], "heavy");
    assert!(
        sandbox
            .run(&["compare", "old", "new"])
            .stdout
            .contains("of the extra time is")
    );
}

#[test]
fn an_attached_tree_is_profiled_and_let_go() {
    let sandbox = with_causes(Sandbox::new());
    let mut spinner = sandbox.spawn(sandbox.program(sandbox.path("causes")).arg("spin"));
    let pid = spinner.child.id().to_string();
    let summary = sandbox
        .run(&["attach", &pid, "--profile", "--json", "--timeout=500ms"])
        .exits(0)
        .json();
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    spinner.child.kill().unwrap();
    assert!(
        status.contains("TracerPid:\t0") && status.contains("State:\tR"),
        "{status}"
    );
    let profile = &summary["profiles"][0];
    if !profile["missing"].to_string().contains("ptrace_scope") {
        assert!(number(&row(profile, "cpu", "heavy")["self_s"]) > 0.0);
    }
}

#[test]
#[ignore = "slow"]
fn resume_takes_only_the_profile_that_is_left() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(
            &scenario("echo x >> runs"),
            &["--profile", "--record", "whole"],
        )
        .exits(0);
    let whole = sandbox.read("whole");
    let last_start = whole[..whole.rfind("trial_start").unwrap()]
        .rfind('\n')
        .unwrap();
    sandbox.write("cut", &whole[..=last_start]);
    let summary = sandbox.run(&["resume", "cut", "--json"]).exits(0).json();
    assert_eq!(sandbox.read("runs").lines().count(), 4);
    assert_eq!(summary["status"], "complete");
    assert_eq!(
        row(&summary["profiles"][0], "syscalls", "write")["count"],
        1
    );
}

#[test]
#[ignore = "slow"]
fn one_key_profiles_a_finished_run() {
    let sandbox = with_causes(Sandbox::new());
    sandbox.write("s.toml", scenario("exec ./causes"));
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml"]);
    terminal.send("8");
    terminal.wait_for("no profile yet");
    terminal.wait_for("e edit");
    terminal.send("P");
    terminal.wait_for("▏heavy");
    terminal.send("/light\rN\r");
    terminal.wait_until("the zoom", |screen| {
        screen.contains("▏light") && !screen.contains("▏heavy")
    });
    terminal.send("\x1b");
    terminal.wait_until("the filter to go", |screen| !screen.contains("/light"));
    terminal.send("vv");
    terminal.wait_for("made by");
    terminal.send("q");
    terminal.exit_code();
    assert_finds_the_causes(&sandbox.summary("last")["profiles"][0]);
}

#[test]
#[ignore = "slow"]
fn why_follows_the_chosen_trial_and_the_chosen_baseline() {
    let sandbox = Sandbox::new();
    let sweep = format!("params.s = [0.01, 0.3]\n{}", scenario("sleep {s}"));
    sandbox.run_scenario(&sweep, &["--profile"]).exits(0);
    let mut terminal = Terminal::start(&sandbox, &["replay", "last"]);
    terminal.wait_for("Overview");
    terminal.send("L");
    terminal.wait_for("profiled trial");
    terminal.send("6/s=0.3\r");
    terminal.wait_for("/s=0.3");
    terminal.send("\r8");
    terminal.wait_for("s=0.3: CPU");
    terminal.send("V");
    terminal.wait_for("from s=0.01 to s=0.3");
    terminal.send("bc/sleep\r");
    terminal.wait_for("from s=0.3 to s=0.01");
    terminal.wait_for("/sleep");
}
