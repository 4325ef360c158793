//! Profiles: what they find, what they leave alone, and where they are shown.

mod erlang;
mod harmless;
mod names;
mod timeline;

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

/// Takes profiles as an ordinary user, who either has perf events or is refused them as in a container.
struct Profiling {
    sandbox: Sandbox,
    has_perf: bool,
}

impl Profiling {
    fn new() -> Self {
        Self::in_sandbox(Sandbox::unprivileged())
    }

    fn in_sandbox(sandbox: Sandbox) -> Self {
        Self {
            sandbox: with_causes(sandbox),
            has_perf: true,
        }
    }

    fn scenario(&self, command: &str) {
        self.sandbox.write("scenario.toml", scenario(command));
    }

    /// The first profile of a subcommand that must succeed.
    #[track_caller]
    fn profile(&self, line: &str) -> Value {
        let (subcommand, rest) = line.split_once(' ').unwrap();
        let filter = if self.has_perf {
            ""
        } else {
            "./causes refuse perf"
        };
        let line = format!("{filter} $SPAWNSCOPE {subcommand} --profile --json {rest}");
        let profile = self.sandbox.shell(&line).exits(0).json()["profiles"][0].take();
        assert_eq!(
            profile["source"] == "perf_events",
            self.has_perf,
            "{}",
            profile["missing"]
        );
        profile
    }
}

fn each_source(mut profiling: Profiling, check: impl Fn(&Profiling)) {
    for has_perf in [true, false] {
        println!("with perf events: {has_perf}");
        profiling.has_perf = has_perf;
        check(&profiling);
    }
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
    assert_near(&row(profile, "faults", "dirty")["count"], 4096.0, 0.05);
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
    let exec = "exec --json --syscalls -- sh -c 'echo x >> runs; exec ./causes'";
    let summary = refusing("perf", exec).exits(0).json();
    assert_eq!(sandbox.read("runs"), "x\n");
    assert_eq!(summary["trials"][0]["profiled"], true);
    assert_finds_the_causes(&summary["profiles"][0]);
    assert!(
        summary["profiles"][0]["missing"]
            .to_string()
            .contains("perf_event_open is refused")
    );

    let summary = refusing("ptrace", "exec --json --syscalls -- true")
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
fn signals_statuses_and_blocking_calls_are_undisturbed() {
    each_source(Profiling::new(), |profiling| {
        profiling.scenario("./causes calm");
        let missing = profiling.profile("run scenario.toml")["missing"].to_string();
        assert!(!missing.contains("did not succeed"), "{missing}");
        profiling.profile("exec -- ./causes calm");
    });
}

#[test]
fn a_scenario_has_the_peak_of_every_short_program() {
    each_source(Profiling::new(), |profiling| {
        profiling.scenario("for i in 1 2 3 4 5; do expr $i + 1; done");
        let profile = profiling.profile("run scenario.toml");
        assert_eq!(row(&profile, "programs", "expr")["count"], 5);
        assert!(number(&row(&profile, "programs", "expr")["max_rss_bytes"]) > 1e5);
    });
}

#[test]
#[ignore = "slow"]
fn a_difference_that_the_timed_trials_deny_is_not_explained() {
    let sandbox = with_causes(Sandbox::new());
    // Only the profiled trial of the second point, which is its third run, is slow.
    let line = "echo >> runs{n}; [ {n}$(wc -l < runs{n}) = 23 ] && ./causes; sleep 0.$((3 - {n}))";
    let text = format!("params.n = [1, 2]\n{}", scenario(line));
    let summary = sandbox
        .run_scenario(&text, &["--profile", "--repeats=2"])
        .exits(0)
        .json();
    let difference = &summary["differences"][0];
    assert_eq!(difference["cpu"][0]["function"], "heavy");
    assert!(
        !difference["sentence"].to_string().contains("extra time"),
        "{difference}"
    );
}

#[test]
#[ignore = "slow"]
fn every_short_program_is_listed_and_they_add_up() {
    let sandbox = Sandbox::new();
    let build = "for i in 1 2 3 4; do echo \"int f$i;\" > $i.c; cc -c $i.c; done; sleep 0.25";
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
    assert_eq!(items(&compiler["processes"]).len(), 4);
    let sleeper = row(profile, "programs", "sleep");
    assert_eq!(sleeper["processes"][0]["command"], "sleep 0.25");
    assert!(number(&sleeper["least_max_rss_bytes"]) > 1e5);
    let listed: f64 = items(&profile["programs"])
        .iter()
        .map(|it| number(&it["cpu_s"]))
        .sum();
    let total = crate::support::summary::cpu_seconds(&summary["trials"][0]);
    assert!(listed > 0.98 * total, "{listed} of {total}");
    assert!(
        !exec(&["--no-command-lines"])["profiles"][0]["programs"]
            .to_string()
            .contains("sleep 0.25")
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
        copier.is_some_and(|name| name.ends_with("cow::write_to_shared_page")),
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
    terminal.show("Why");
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
    terminal.show("Trials");
    terminal.send("/s=0.3\r");
    terminal.wait_for("/s=0.3");
    terminal.send("\r");
    terminal.show("Why");
    terminal.wait_for("s=0.3: CPU");
    terminal.send("V");
    terminal.wait_for("from s=0.01 to s=0.3");
    terminal.send("bc/sleep\r");
    terminal.wait_for("from s=0.3 to s=0.01");
    terminal.wait_for("/sleep");
}
