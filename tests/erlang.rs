//! Real Erlang nodes: the built-in workloads, the user's own code, and the ways that both fail.

use serde_json::Value;

use crate::support::summary::{assert_ended, assert_warns, metric, trial, warns};
use crate::support::{Sandbox, items, number};

fn with_sample() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add_program("sample.erl");
    sandbox
}

fn failed_trial(sandbox: &Sandbox, workload: &str) -> Value {
    let summary = sandbox.once_failing(&format!("workload = {{ {workload} }}"));
    sandbox.wait_until_empty();
    assert!(!sandbox.path("erl_crash.dump").exists());
    summary["trials"][0].clone()
}

#[test]
fn a_missing_erl_is_named_with_the_cure() {
    let sandbox = Sandbox::new();
    sandbox
        .finish(
            sandbox
                .command(&["run", "erl-ring"])
                .env("PATH", sandbox.folder()),
        )
        .exits(3)
        .says("erl")
        .says("install");
    sandbox
        .run(&["run", "erl-ring", "--erl", "./absent"])
        .exits(3)
        .says("absent");
}

#[test]
#[ignore = "needs erl"]
fn a_nodes_own_helpers_leave_its_cpu_time_a_figure() {
    let scenario = "workload = { erlang = 'ring', params = { processes = 100, laps = 10 }, flags = '+S 1:1', cores = 1 }
        run = { budget = '100ms', peak_trials = false }";
    let finished = Sandbox::new().run_scenario(scenario, &["--repeats", "15"]);
    let summary = finished.exits(0).json();
    assert_eq!(items(&summary["trials"]).len(), 15);
    assert!(!warns(&summary, "SIGCHLD"), "{}", summary["warnings"]);
}

#[test]
#[ignore = "needs erl"]
fn the_ring_times_its_phases_apart_and_sizes_the_process_table() {
    let summary = Sandbox::new().once("workload = { erlang = 'ring', params = { processes = 270_000, laps = 2 }, flags = '+S 1:1' }");
    let trial = &summary["trials"][0];
    assert_eq!(trial["answer"], "540000");
    for name in [
        "create_s",
        "create_cpu_s",
        "message_s",
        "message_cpu_s",
        "hop_s",
    ] {
        assert!(metric(trial, name) > 0.0, "{name}");
    }
    assert!(metric(trial, "message_s") < metric(trial, "wall_s"));
    assert!(
        metric(trial, "peak_rss_bytes") > 270_000.0 * 1000.0
            && metric(trial, "process_bytes") > 1000.0
    );
    assert!(
        trial["erlang"]["otp"]
            .as_str()
            .is_some_and(|release| release >= "25"),
        "{}",
        trial["erlang"]
    );
}

#[test]
#[ignore = "needs erl"]
fn the_built_in_workloads_give_their_known_answers() {
    let summary = Sandbox::new().once(
        "workload = [
             { label = '1234', erlang = 'tail-call', params = { n = 1234, body = 'add' } },
             { label = '500', erlang = 'spawn', params.processes = 500 },
             { label = '7', erlang = 'ring', params = { processes = 1, laps = 7, trace = true } },
             { label = '0', erlang = 'ordering', params.rounds = 1000 },
             { label = '100', erlang = 'batching', params = { items = 100, batch = 7 } },
             { label = '3.14159265358979323846', erlang = 'busy-wait', params = { processes = 20, digits = 20 } },
         ]",
    );
    for trial in items(&summary["trials"]) {
        assert_eq!(
            trial["answer"], trial["workload"],
            "each label is the answer"
        );
    }
}

#[test]
#[ignore = "needs erl"]
fn body_recursion_keeps_a_frame_for_each_message() {
    let summary = Sandbox::new().once(
        "params.messages = 50_000
         workload = [{ label = 'tail', erlang = 'recursion' }, { label = 'body', erlang = 'recursion', params.style = 'body' }]",
    );
    assert!(metric(trial(&summary, "tail"), "server_bytes") < 50_000.0);
    assert!(metric(trial(&summary, "body"), "server_bytes") > 8.0 * 50_000.0);
}

#[test]
#[ignore = "needs erl"]
fn a_budget_repeats_the_call_and_reports_per_call() {
    let summary = Sandbox::new()
        .once("workload = { erlang = 'tail-call', params.n = 10 }\nrun.budget = '500ms'");
    let trial = &summary["trials"][0];
    assert!(
        metric(trial, "calls") > 1.0 && metric(trial, "wall_s") < 0.5,
        "{}",
        trial["metrics"]
    );
}

#[test]
#[ignore = "needs erl"]
fn a_phase_of_microseconds_never_claims_more_cpu_than_there_is() {
    let summary = Sandbox::new().once(
        "workload = { erlang = 'ring', params = { processes = 2, laps = 2 } }\nrun.budget = '50ms'",
    );
    let most = 125.0 * number(&summary["hosts"][0]["cores"]);
    let metrics = &summary["trials"][0]["metrics"];
    assert!(
        metrics["cpu_percent"]
            .as_f64()
            .is_none_or(|percent| percent <= most),
        "{metrics}"
    );
}

#[test]
#[ignore = "needs erl"]
fn the_users_module_is_compiled_and_flags_can_be_swept() {
    let sandbox = with_sample();
    let summary = sandbox.once("params.s = [1, 200]\nworkload = { erlang = 'sample.erl', flags = ['+S', '{s}:{s}', '+sbwt', 'none'] }");
    for trial in items(&summary["trials"]) {
        assert_eq!(
            (metric(trial, "schedulers"), metric(trial, "interpreted")),
            (number(&trial["params"]["s"]), 0.0)
        );
    }
    assert_warns(&summary, "schedulers");
    assert!(!sandbox.path("sample.beam").exists());
}

#[test]
#[ignore = "needs erl"]
fn erl_itself_can_be_swept() {
    let sandbox = with_sample();
    for schedulers in [3, 5] {
        sandbox.write(
            &format!("erl-{schedulers}"),
            format!("#!/bin/sh\nexec erl +S {schedulers} \"$@\"\n"),
        );
    }
    sandbox
        .shell("mkdir bin && install erl-3 erl-5 bin")
        .exits(0);
    let summary = sandbox.once(
        "params.release = [3, 5]\nworkload = { erlang = 'sample.erl', erl = 'bin/erl-{release}' }",
    );
    for trial in items(&summary["trials"]) {
        assert_eq!(trial["erlang"]["schedulers"], trial["params"]["release"]);
    }
}

#[test]
#[ignore = "needs erl"]
fn arguments_keep_their_types_and_are_never_code() {
    let sandbox = with_sample();
    let summary = sandbox.once(
        r#"
        params = { n = 3_000_000_000, text = '"), halt(9), ("é' }
        workload = { erlang = "sample.erl", call = "echo", args = ["{n}", "{text}", { atom = "fast" }] }
        "#,
    );
    assert_eq!(metric(&summary["trials"][0], "double"), 6e9);
    assert_eq!(sandbox.read("echoed"), r#""), halt(9), ("é"#);
}

#[test]
#[ignore = "needs erl"]
fn the_users_output_is_recorded_with_any_probe() {
    let sandbox = with_sample();
    let scenario = "params.probe = ['on', 'off', 'msacc']\nworkload = { erlang = 'sample.erl', probe = '{probe}' }";
    // A missed peak of PSS would add trials.
    sandbox
        .run_scenario(
            scenario,
            &[
                "--repeats=1",
                "--warmup=0",
                "--pss=off",
                "--record=run.jsonl",
            ],
        )
        .exits(0);
    assert_eq!(
        sandbox
            .read("run.jsonl")
            .matches("hello from Erlang")
            .count(),
        3
    );
}

#[test]
#[ignore = "needs erl"]
fn processes_left_running_are_named_or_waited_for() {
    let sandbox = with_sample();
    assert_warns(
        &sandbox.once("workload = { erlang = 'sample.erl', call = 'leave', args = [600_000] }"),
        "Erlang processes in sample:leave/1",
    );
    let summary = sandbox
        .once("workload = { erlang = 'sample.erl', call = 'leave', args = [100], wait = 'tree' }\nrun.peak_trials = false");
    assert!(!warns(&summary, "Erlang processes"));
    assert_eq!(sandbox.read("finished"), "xxx");
}

#[test]
#[ignore = "needs erl"]
fn processes_may_die_while_the_probe_inspects_them() {
    let summary = with_sample()
        .once("workload = { erlang = 'sample.erl', call = 'churn', args = [400], wait = 'tree' }");
    assert!(metric(&summary["trials"][0], "peak_vm_bytes") > 0.0);
}

#[test]
#[ignore = "needs erl"]
fn a_module_can_call_a_project_that_is_already_built() {
    let sandbox = with_sample();
    sandbox
        .shell("mkdir -p _build/app/ebin && erlc -o _build/app/ebin sample.erl && rm sample.erl")
        .exits(0);
    sandbox.write(
        "caller.erl",
        "-module(caller).\n-export([run/0]).\nrun() -> sample:run().\n",
    );
    let summary = sandbox.once("workload = { erlang = 'caller.erl', paths = ['_build/*/ebin'] }");
    assert_eq!(metric(&summary["trials"][0], "interpreted"), 0.0);
}

#[test]
#[ignore = "needs erl"]
fn a_compile_error_has_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "broken.erl",
        "-module(broken).\n-export([run/0]).\nrun() -> Unbound.\n",
    );
    assert_ended(
        &failed_trial(&sandbox, "erlang = 'broken.erl'"),
        "failed",
        "broken.erl:3: variable 'Unbound' is unbound",
    );
}

#[test]
#[ignore = "needs erl"]
fn each_way_for_a_node_to_fail_has_its_sentence() {
    let sandbox = with_sample();
    for (keys, cause) in [
        ("call = 'crash'", "out_of_cheese"),
        ("call = 'absent'", "exports no absent/0"),
        ("flags = '+sbwt sometimes'", "check the workload's `flags`"),
        ("call = 'exhaust', flags = '+P 1024'", "+P"),
        ("call = 'hoard'", "out of memory"),
    ] {
        assert_ended(
            &failed_trial(&sandbox, &format!("erlang = 'sample.erl', {keys}")),
            "failed",
            cause,
        );
    }
}

#[test]
#[ignore = "needs elixir"]
fn elixir_runs_as_a_function_and_as_a_script() {
    let sandbox = Sandbox::new();
    sandbox.add_program("sample.exs");
    sandbox.write(
        "script.exs",
        r#"File.write!("argv", Enum.join(System.argv(), "|"))"#,
    );
    let summary = sandbox.once(
        "params.n = 100
         workload = [{ elixir = 'sample.exs', call = 'Sample.total', args = ['{n}', 'héllo'] }, { elixir = 'script.exs', args = ['{n}', 'x'] }]",
    );
    let called = trial(&summary, "sample.exs");
    assert_eq!(
        (metric(called, "total"), metric(called, "letters")),
        (5050.0, 5.0)
    );
    assert_eq!(sandbox.read("argv"), "100|x");
}

#[test]
#[ignore = "needs elixir"]
fn an_elixir_compile_error_has_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "broken.exs",
        "defmodule Broken do\n  def run, do: absent()\nend\n",
    );
    assert_ended(
        &failed_trial(&sandbox, "elixir = 'broken.exs', call = 'Broken.run'"),
        "failed",
        "broken.exs:2",
    );
}

#[test]
#[ignore = "needs erl"]
fn an_elixir_that_this_otp_cannot_load_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.add_program("sample.exs");
    sandbox.write("other/bin/elixir", "#!/bin/sh\n");
    sandbox.write(
        "other/lib/elixir/ebin/elixir.app",
        "{application, elixir, [{mod, {elixir, []}}]}.",
    );
    sandbox.write(
        "other/lib/elixir/ebin/elixir.beam",
        "FOR1 from another release",
    );
    sandbox.write("other.toml", "workload.elixir = 'sample.exs'");
    let run = sandbox.shell("chmod +x other/bin/elixir; PATH=$PWD/other/bin:$PATH $SPAWNSCOPE run other.toml --json --repeats 1").exits(1);
    assert_ended(&run.json()["trials"][0], "failed", "does not run on OTP");
}

#[test]
#[ignore = "needs erl"]
fn the_nodes_own_helpers_are_not_shown_as_killed() {
    let summary = Sandbox::new()
        .once("workload = { erlang = 'ring', params = { processes = 10, laps = 1 } }");
    let exits = items(&summary["trials"][0]["processes"])
        .iter()
        .map(|process| &process["exit"]);
    assert_eq!(
        Vec::from_iter(exits.filter(|exit| !exit.is_null())),
        [&serde_json::json!({ "code": 0 })]
    );
}
