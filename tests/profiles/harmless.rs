//! A profiled program notices nothing, with perf events and without.

use serde_json::json;

use super::{Profiling, each_source, row};
use crate::support::{number, wait_until};

fn delicate() -> Profiling {
    let profiling = Profiling::new();
    profiling.sandbox.compile("delicate");
    profiling
}

#[test]
#[ignore = "slow"]
fn an_attached_program_runs_on_and_is_profiled() {
    each_source(delicate(), |profiling| {
        for (mode, call) in [("filtered", "nanosleep"), ("loop", "epoll_wait")] {
            let sandbox = &profiling.sandbox;
            sandbox.shell("rm -f ready stop").exits(0);
            let running = sandbox.spawn(sandbox.program(sandbox.path("delicate")).arg(mode));
            wait_until("it to be ready", || sandbox.path("ready").exists());
            let pid = running.child.id();
            let attach = |time| profiling.profile(&format!("attach {pid} --timeout {time}"));
            (0..4).for_each(|_| drop(attach("20ms")));
            let profile = attach("400ms");
            sandbox.write("stop", "");
            running.finish().exits(0);
            assert!(number(&row(&profile, "programs", "delicate")["cpu_s"]) > 0.0);
            assert!(number(&row(&profile, "waits", call)["seconds"]) > 0.0);
            if profiling.has_perf {
                assert!(number(&row(&profile, "cpu", "work")["self_s"]) > 0.0);
            } else {
                assert_eq!(profile["source"], "proc");
                assert!(profile["missing"].to_string().contains("need perf events"));
            }
        }
    });
}

#[test]
#[ignore = "slow"]
fn no_system_call_of_a_started_program_is_disturbed() {
    each_source(delicate(), |profiling| {
        profiling.sandbox.write("stop", "");
        for mode in ["filtered", "loop", "transfers", "undumpable"] {
            profiling.scenario(&format!("exec ./delicate {mode}"));
            let profile = profiling.profile("run scenario.toml");
            let missing = profile["missing"].to_string();
            assert!(!missing.contains("did not succeed"), "{mode}: {missing}");
            assert!(number(&row(&profile, "cpu", "work")["self_s"]) > 0.0);
            assert_ne!(profile["syscalls"], json!([]));
        }
    });
}

#[test]
#[ignore = "slow"]
fn exec_stops_nothing_unless_calls_are_asked_for() {
    let profiling = Profiling::new();
    let tracer = "exec -- sh -c 'grep TracerPid /proc/$$/status > tracer'";
    assert_eq!(profiling.profile(tracer)["syscalls"], json!([]));
    assert_eq!(profiling.sandbox.read("tracer"), "TracerPid:\t0\n");

    let copy = "exec --syscalls -- dd if=/dev/zero of=/dev/null bs=1 count=500 status=none";
    let profile = profiling.profile(copy);
    assert_eq!(row(&profile, "syscalls", "write")["count"], 500);
    assert!(profile["missing"].to_string().contains("twice for each"));
}

#[test]
#[ignore = "slow"]
fn calls_of_an_attached_program_are_counted_on_request() {
    let profiling = delicate();
    let sandbox = &profiling.sandbox;
    for (mode, is_counted) in [("loop", true), ("filtered", false)] {
        sandbox.shell("rm -f ready stop").exits(0);
        let running = sandbox.spawn(sandbox.program(sandbox.path("delicate")).arg(mode));
        wait_until("it to be ready", || sandbox.path("ready").exists());
        let pid = running.child.id();
        let profile = profiling.profile(&format!("attach {pid} --syscalls --timeout 300ms"));
        sandbox.write("stop", "");
        running.finish().exits(0);
        let is_forbidden = profile["missing"].to_string().contains("ptrace_scope");
        let has_counts = profile["syscalls"] != json!([]);
        assert_eq!(has_counts, is_counted && !is_forbidden, "{profile}");
    }
}
