//! Trials that the observer, or someone else, could make wrong without a sign.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::summary::{assert_ended, assert_warns, metric, warns};
use crate::support::{Running, Sandbox, items, process, wait_for, wait_until};

#[test]
fn a_metric_is_found_at_either_end_of_a_long_output() {
    let summary = Sandbox::new().once(
        r#"[workload]
        shell = "echo first=1 first=2; seq 300000; echo last=4; printf 'last=5'"
        metrics = { first = 'first=(\d+)', last = 'last=(\d+)', line = '^(15000\d)$' }"#,
    );
    let found = ["first", "last", "line"].map(|name| metric(&summary["trials"][0], name));
    assert_eq!(found, [2.0, 5.0, 150_009.0]);
}

#[test]
fn patterns_are_not_matched_while_the_workload_runs() {
    // Matching these lines as they come would take minutes, and the timeout is far shorter.
    let summary = Sandbox::new().once(
        r#"run.timeout = "20s"
        [workload]
        shell = "line=$(printf %016000d 0 | tr 0 A); for i in $(seq 300); do echo $line; done; echo 7"
        metrics.slow = '(.*[^A-Z]|[A-Z])'"#,
    );
    assert_eq!(metric(&summary["trials"][0], "slow"), 7.0);
}

const SLOW_PATTERN: &str = r#"[workload]
    shell = "line=$(printf %015000d 0 | tr 0 A); for i in $(seq 300); do echo $line; done; touch printed"
    metrics.slow = '(?:.*[^A-Z]|[A-Z])(x)?'"#;

#[test]
#[ignore = "slow"]
fn a_pattern_that_takes_too_long_is_given_up_at_the_timeout() {
    let summary = Sandbox::new().once(&format!("run.timeout = '5s'\n{SLOW_PATTERN}"));
    assert!(summary["trials"][0]["metrics"]["slow"].is_null());
    assert_warns(&summary, "too slow");
}

#[test]
fn a_slow_pattern_does_not_hold_up_term() {
    let sandbox = Sandbox::new();
    sandbox.write("slow.toml", SLOW_PATTERN);
    let running = sandbox.start(&["run", "slow.toml", "--json", "--warmup=0"]);
    wait_until("the output", || sandbox.path("printed").exists());
    process::signal_once_handled(running.child.id(), Signal::SIGTERM);
    let summary = running.finish().exits(143).json();
    assert_ended(&summary["trials"][0], "interrupted", "stopped");
    sandbox.wait_until_empty();
}

fn named(sandbox: &Sandbox, name: &str) -> u32 {
    wait_for(name, || {
        sandbox
            .processes()
            .into_iter()
            .find(|&pid| process::name(pid) == name)
    })
}

/// A run whose first trial waits in a process named `cat` until [`release`] is called.
fn start_waiting(sandbox: &Sandbox, args: &[&str], workload: &str) -> Running {
    sandbox.shell("mkfifo gate").exits(0);
    sandbox.write(
        "wait.toml",
        format!("workload.shell = '{workload}'\nrun = {{ repeats = 1, warmup = 0 }}"),
    );
    sandbox.start(args)
}

fn stop(sandbox: &Sandbox, names: &[&str]) -> Vec<u32> {
    named(sandbox, "cat");
    let pids = Vec::from_iter(names.iter().map(|name| named(sandbox, name)));
    for &pid in &pids {
        process::signal(pid, Signal::SIGSTOP);
        wait_until("the stop", || process::state(pid) == Some('T'));
    }
    pids
}

fn stop_and_continue(sandbox: &Sandbox, names: &[&str]) {
    for pid in stop(sandbox, names) {
        process::signal(pid, Signal::SIGCONT);
    }
}

fn release(sandbox: &Sandbox, running: Running) -> Value {
    // Opening the FIFO waits until `cat` has opened it too; only then may a plain file replace it.
    sandbox.shell("{ rm gate; touch gate; } > gate").exits(0);
    running.finish().exits(0).json()
}

#[test]
fn a_trial_that_was_stopped_from_outside_is_run_again() {
    let all = ["scope-agent", "scope-keeper", "cat"];
    for names in [&all[..1], &all[1..2], &all[2..], &all] {
        let sandbox = Sandbox::new();
        let line = "echo >> runs; exec cat gate";
        let running = start_waiting(&sandbox, &["run", "wait.toml", "--json"], line);
        stop_and_continue(&sandbox, names);
        let summary = release(&sandbox, running);
        assert_eq!(sandbox.read("runs").lines().count(), 2, "{names:?}");
        assert_eq!(items(&summary["trials"]).len(), 1);
        assert_eq!(summary["trials"][0]["outcome"], "ok");
        assert_warns(&summary, "run again");
    }
}

#[test]
fn exec_does_not_run_a_stopped_command_twice() {
    let sandbox = Sandbox::new();
    let running = start_waiting(&sandbox, &["exec", "--json", "cat", "gate"], "");
    stop_and_continue(&sandbox, &["scope-keeper"]);
    assert_ended(
        &release(&sandbox, running)["trials"][0],
        "interrupted",
        "stopped from outside",
    );
}

const HELPERS: [&[&str]; 3] = [
    &["scope-keeper"],
    &["scope-agent"],
    &["scope-agent", "scope-keeper"],
];

/// A run for each set of [`HELPERS`], with those processes stopped and never continued by the test.
fn with_stopped_helpers(options: &[&str]) -> [(Sandbox, Running); 3] {
    HELPERS.map(|names| {
        let sandbox = Sandbox::new();
        let args = [&["run", "wait.toml", "--json"], options].concat();
        let running = start_waiting(&sandbox, &args, "exec cat gate");
        stop(&sandbox, names);
        (sandbox, running)
    })
}

#[test]
#[ignore = "slow"]
fn the_timeout_ends_a_run_whose_agent_or_keeper_was_stopped() {
    for (sandbox, running) in with_stopped_helpers(&["--timeout=3s"]) {
        let summary = running.finish().exits(1).json();
        assert_ended(&summary["trials"][0], "timeout", "still running");
        sandbox.wait_until_empty();
    }
}

#[test]
#[ignore = "slow"]
fn ctrl_c_ends_a_run_whose_agent_or_keeper_was_stopped() {
    let runs = with_stopped_helpers(&["--record=run.jsonl", "--profile"]);
    for (_, running) in &runs {
        process::signal_once_handled(running.child.id(), Signal::SIGINT);
    }
    for (sandbox, running) in runs {
        running.finish().exits(130);
        assert!(sandbox.read("run.jsonl").contains(r#"{"end":"#));
        sandbox.wait_until_empty();
    }
}

#[test]
#[ignore = "slow"]
fn nothing_outlives_the_kill_of_a_run_whose_agent_or_keeper_was_stopped() {
    for victim in ["spawnscope", "scope-agent"] {
        for names in HELPERS {
            let sandbox = Sandbox::new();
            let running = start_waiting(&sandbox, &["exec", "--json", "cat", "gate"], "");
            stop(&sandbox, names);
            process::signal(named(&sandbox, victim), Signal::SIGKILL);
            running.finish();
            sandbox.wait_until_empty();
        }
    }
}

#[test]
#[ignore = "slow"]
fn term_ends_a_detached_run_whose_agent_was_stopped() {
    let sandbox = Sandbox::new();
    let args = ["run", "wait.toml", "--detach", "--record=run.jsonl"];
    let running = start_waiting(&sandbox, &args, "exec cat gate");
    running.finish().exits(0);
    let agent = stop(&sandbox, &["scope-agent"])[0];
    process::signal(agent, Signal::SIGTERM);
    sandbox.wait_until_empty();
}

#[test]
fn a_stopped_child_is_named() {
    let sandbox = Sandbox::new();
    let args = ["run", "wait.toml", "--json", "--record=run.jsonl"];
    let running = start_waiting(&sandbox, &args, "cat gate; true");
    let child = named(&sandbox, "cat");
    process::signal(child, Signal::SIGSTOP);
    sandbox.wait_for_record("run.jsonl", "[\"T\",");
    process::signal(child, Signal::SIGCONT);
    assert_warns(&release(&sandbox, running), "that pause (cat)");
}

#[test]
#[ignore = "slow"]
fn a_helper_gets_time_to_tidy_up_and_then_term_before_kill() {
    let sandbox = Sandbox::new();
    let summary = sandbox
        .once("workload.shell = '(while kill -0 $$; do :; done; touch tidied) 2>/dev/null &'");
    assert!(sandbox.path("tidied").exists() && !warns(&summary, "outlived"));

    sandbox.write(
        "helper",
        "trap 'touch got-term' TERM; touch trapped; while :; do sleep 0.05; done",
    );
    let summary = sandbox.once(
        "params.n = [1, 2]
         workload.shell = 'rm -f trapped; sh helper {n} & until [ -e trapped ]; do :; done'",
    );
    assert!(sandbox.path("got-term").exists());
    assert_eq!(
        summary["warnings"].to_string().matches("outlived").count(),
        1
    );
    assert_warns(&summary, "(sh, at n=1, n=2)");
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs erl"]
fn an_erlang_trial_at_the_memory_limit_has_its_time() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "hog.erl",
        "-module(hog). -export([run/0]).
         run() -> timer:sleep(300), B = binary:copy(<<1>>, 300000000), timer:sleep(60000), B.",
    );
    let summary = sandbox.once_failing("workload.erlang = 'hog.erl'\nrun.memory_limit = '150MiB'");
    assert_ended(&summary["trials"][0], "memory_limit", "memory_limit");
    assert!(metric(&summary["trials"][0], "wall_s") > 0.3);
}

#[test]
fn crowding_counts_the_workloads_own_cores() {
    let spin = "timeout 0.8 sh -c 'while :; do :; done'";
    let summary = Sandbox::new().once(&format!(
        "workload = {{ shell = \"{spin} & {spin}; wait\", cores = 1 }}"
    ));
    assert_warns(&summary, "more processes than cores");
}

#[test]
#[ignore = "slow"]
fn load_on_a_cpu_that_the_run_cannot_use_is_not_counted() {
    let sandbox = Sandbox::new();
    let cpus = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let cpus = Vec::from_iter((0..1024).filter(|&cpu| cpus.is_set(cpu) == Ok(true)));
    assert!(cpus.len() > 1, "this test needs two CPUs");
    let spinners = Vec::from_iter(cpus.iter().take(2).map(|cpu| {
        let cpu = cpu.to_string();
        sandbox.spawn(sandbox.program("taskset").args([
            "-c",
            &cpu,
            "sh",
            "-c",
            "while :; do :; done",
        ]))
    }));
    sandbox.write(
        "one.toml",
        format!(
            "workload.command = 'sleep 2'\nrun = {{ cpus = [{}], repeats = 1, warmup = 0 }}",
            cpus[1]
        ),
    );
    let summary = sandbox.run(&["run", "one.toml", "--json"]).exits(0).json();
    let warnings = summary["warnings"].to_string();
    let (_, load) = warnings.split_once("other load kept ").unwrap();
    assert!(load[..3].parse::<f64>().unwrap() <= 1.1, "{warnings}");
    drop(spinners);
}

#[test]
fn too_few_open_files_are_named_as_the_cause() {
    let sandbox = Sandbox::new();
    for limit in [12, 16, 20] {
        let line = format!("ulimit -n {limit}; $SPAWNSCOPE exec true");
        sandbox.shell(&line).exits(3).says("ulimit -n");
    }
    sandbox
        .shell("ulimit -n 24; $SPAWNSCOPE exec sleep 0.3")
        .exits(0);
}

#[test]
#[ignore = "slow"]
fn two_runs_at_once_are_confined_to_different_cores() {
    let start = || {
        let sandbox = Sandbox::new();
        let line = "grep Cpus_allowed_list /proc/self/status > cpus; exec sleep 600";
        sandbox.write(
            "s.toml",
            format!("workload = {{ shell = '{line}', cores = 1 }}"),
        );
        let running = sandbox.start(&["run", "s.toml", "--json"]);
        (sandbox, running)
    };
    // Other tests' runs may have taken the other cores for a while.
    wait_until("two runs on different cores", || {
        let runs = [start(), start()];
        let [first, second] = runs.each_ref().map(|(sandbox, _)| {
            wait_for("a trial", || {
                Some(sandbox.read("cpus")).filter(|it| !it.is_empty())
            })
        });
        first != second
    });
}
