//! Trials with several roles: a server under load, services, and marked phases.

mod failures;
mod load_reports;
mod real;

use serde_json::Value;

use crate::support::summary::{MIB, assert_warns, cpu_seconds, metric, warns};
use crate::support::{Sandbox, assert_near, items, number};

const SPIN: &str = "awk 'BEGIN { for (i = 0; i < 8e6; i++) n += i }'";

fn roles_of(trial: &Value) -> Vec<&Value> {
    items(&trial["processes"])
        .iter()
        .map(|process| &process["role"])
        .collect()
}

#[test]
#[ignore = "slow"]
fn neither_the_start_up_nor_the_load_is_in_the_servers_figures() {
    let sandbox = Sandbox::new();
    sandbox.compile("memory");
    let summary = sandbox.once(&format!(
        r#"[workload]
        shell = "{SPIN}; echo up; sleep 600"
        ready.output = "^up$"
        load.shell = "{SPIN}; ./memory spike 64 150; echo rate=7"
        load.metrics.rate = 'rate=(\d+)'"#
    ));
    let trial = &summary["trials"][0];
    let load_cpu = metric(trial, "load_cpu_s");
    assert!(load_cpu > 0.05 && metric(trial, "startup_s") > load_cpu / 4.0);
    assert!(cpu_seconds(trial) < load_cpu / 10.0 && metric(trial, "wall_s") > 0.3);
    for name in ["max_rss_bytes", "ready_pss_bytes", "loaded_pss_bytes"] {
        assert!(metric(trial, name) < 16.0 * MIB, "{name}");
    }
    assert_eq!(metric(trial, "rate"), 7.0);
    assert_eq!(trial["roles"][0]["name"], "load");
    assert!(
        roles_of(trial).contains(&&Value::from("load")) && roles_of(trial).contains(&&Value::Null)
    );
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn a_load_that_is_the_limit_is_named() {
    let scenario =
        |load: &str| format!("workload = {{ command = 'sleep 600', load.shell = \"{load}\" }}");
    let busy = "timeout 1 sh -c 'while :; do :; done'; true";
    // Beside other tests, a spinner may not get most of a core at the first try.
    let is_named = |_| warns(&Sandbox::new().once(&scenario(busy)), "load generator");
    assert!((0..20).any(is_named));
    assert!(!warns(
        &Sandbox::new().once(&scenario("sleep 0.3")),
        "load generator"
    ));
}

#[test]
#[ignore = "slow"]
fn services_are_ready_in_order_and_stopped_in_reverse() {
    let sandbox = Sandbox::new();
    sandbox.write("serve", "trap 'echo stop $1 >> log; exit' $2; echo start $1 >> log; touch $1; while :; do sleep 0.02; done");
    // An earlier trial's file must not count as this one's.
    sandbox.write("first", "");
    let summary = sandbox.once(
        "[workload]
         shell = 'echo client >> log'
         service = [
             { label = 'one', shell = 'sleep 0.5; exec sh serve first TERM', ready.file = 'first' },
             { label = 'two', command = 'sh serve second USR1', ready.shell = 'test -e second', stop_signal = 'usr1' },
         ]",
    );
    assert_eq!(
        sandbox.read("log"),
        "start first\nstart second\nclient\nstop second\nstop first\n"
    );
    assert_eq!(items(&summary["trials"][0]["roles"]).len(), 2);
}

#[test]
#[ignore = "slow"]
fn a_server_may_go_into_the_background_and_is_killed_after_its_grace() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once(
        r#"[workload]
        shell = "setsid sh -c 'trap : TERM; touch up; while :; do sleep 0.02; done' &"
        ready.file = "up"
        stop_grace = "100ms""#,
    );
    assert_warns(&summary, "did not stop within its grace");
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn the_port_is_new_in_each_trial_and_only_where_there_is_a_role() {
    let sandbox = Sandbox::new();
    let ports = |scenario: &str| {
        sandbox.write("ports", "");
        sandbox
            .run_scenario(scenario, &["--repeats=2", "--warmup=0", "--pss=off"])
            .exits(0);
        Vec::from_iter(sandbox.read("ports").lines().map(str::to_owned))
    };
    let with_load = "workload = { command = 'sleep 600', load.shell = 'echo {port} >> ports' }";
    let free = ports(&format!(
        "{with_load}\nrun.conclude = 'echo {{port}} >> ports'"
    ));
    assert!(
        free[0].parse::<u16>().is_ok() && free[0] == free[1] && free[1] != free[2],
        "{free:?}"
    );
    assert_eq!(
        ports(&format!("{with_load}\nparams.port = 80")),
        ["80", "80"]
    );
    assert_eq!(
        ports("workload.shell = 'echo {port} >> ports'"),
        ["{port}", "{port}"]
    );
}

#[test]
fn roles_with_cores_of_their_own_do_not_overlap() {
    let sandbox = Sandbox::new();
    sandbox.once(
        "[workload]
         shell = 'grep Cpus_allowed_list /proc/self/status > server; sleep 600'
         cores = 1
         ready.file = 'server'
         load = { shell = 'grep Cpus_allowed_list /proc/self/status > load', cores = 1 }",
    );
    assert_ne!(sandbox.read("server"), sandbox.read("load"));
    assert!(!sandbox.read("load").contains(['-', ',']));
}

#[test]
#[ignore = "needs erl"]
fn erlang_can_be_the_server_and_the_load() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "echo.erl",
        "-module(echo). -export([serve/1, ask/1]).
         serve(Port) ->
             {ok, Socket} = gen_tcp:listen(Port, [{ip, loopback}, {active, false}]),
             spawn(fun Accept() -> {ok, C} = gen_tcp:accept(Socket), gen_tcp:send(C, \"hi\"), gen_tcp:close(C), Accept() end).
         ask(Port) ->
             {ok, Socket} = gen_tcp:connect({127,0,0,1}, Port, [{active, false}]),
             {ok, Reply} = gen_tcp:recv(Socket, 2),
             gen_tcp:close(Socket),
             #{letters => length(Reply)}.",
    );
    let summary = sandbox.once(
        "[workload]
         erlang = 'echo.erl'
         call = 'serve'
         args = ['{port}']
         ready.port = '{port}'
         load = { erlang = 'echo.erl', call = 'ask', args = ['{port}'], budget = '100ms' }",
    );
    let trial = &summary["trials"][0];
    assert_eq!(metric(trial, "letters"), 2.0);
    assert!(metric(trial, "calls") >= 1.0 && metric(trial, "loaded_pss_bytes") > 10.0 * MIB);
    assert!(cpu_seconds(trial) > 0.0);
    sandbox.wait_until_empty();
}

#[test]
fn each_marked_phase_has_its_own_figures() {
    let sandbox = Sandbox::new();
    sandbox.compile("subject");
    let summary = sandbox.once(&format!(
        r#"curve.y = "held_pss_bytes"
        workload.shell = """
            rm -f go; spawnscope mark filling; ./subject hold 40 &
            until grep -q 'RssShmem:.*21504 kB' /proc/$!/status; do sleep 0.02; done
            spawnscope mark held; touch go; wait
            spawnscope mark busy; {SPIN}""""#
    ));
    let trial = &summary["trials"][0];
    assert_eq!(
        trial["phases"],
        serde_json::json!(["start", "filling", "held", "busy"])
    );
    assert!(metric(trial, "filling_pss_bytes") < 2.0 * MIB);
    for name in ["filling_end_pss_bytes", "held_pss_bytes"] {
        assert_near(&trial["metrics"][name], 62.0 * MIB, 2.0 * MIB);
    }
    assert!(metric(trial, "busy_cpu_s") > metric(trial, "held_cpu_s"));
    let phases: f64 = ["start", "filling", "held", "busy"]
        .map(|name| metric(trial, &format!("{name}_s")))
        .iter()
        .sum();
    assert!(phases <= number(&trial["metrics"]["wall_s"]));
}

#[test]
fn a_mark_outside_a_trial_does_nothing_and_a_bad_name_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["mark", "here"])
        .exits(0)
        .says("nothing was marked");
    sandbox.run(&["mark", "two words"]).exits(2).says("letters");
}

#[test]
#[ignore = "slow"]
fn roles_work_through_a_launcher_and_when_detached() {
    let sandbox = Sandbox::new();
    let small = [
        "run",
        "fork-server",
        "--set=workers=2",
        "--set=memory=16MiB",
        "--set=duration=20ms",
        "--repeats=1",
    ];
    let remote = sandbox
        .run(&[&small[..], &["--via=env", "--json"]].concat())
        .exits(0)
        .json();
    sandbox
        .run(&[&small[..], &["--detach", "--record=run.jsonl"]].concat())
        .exits(0);
    let detached = sandbox
        .run(&["replay", "run.jsonl", "--json"])
        .exits(0)
        .json();
    for trial in [remote, detached]
        .iter()
        .flat_map(|summary| items(&summary["trials"]))
    {
        let copies = if trial["params"]["access"] == "write" {
            32.0
        } else {
            0.0
        };
        // On a busy host, so short a load may leave a narrow range.
        let least = trial["lower_bounds"]["loaded_pss_bytes"].as_f64();
        let loaded = least.unwrap_or_else(|| metric(trial, "loaded_pss_bytes"));
        let growth = loaded - metric(trial, "ready_pss_bytes");
        assert_near(&growth.into(), copies * MIB, 4.0 * MIB);
    }
}

#[test]
#[ignore = "slow"]
fn a_worker_that_ends_with_its_client_is_in_the_loaded_memory_only() {
    let sandbox = Sandbox::new();
    sandbox.compile("memory");
    let summary = sandbox.once(
        r#"[workload]
        shell = "mkfifo asked done; echo up; read _ < asked; ./memory hold 50 1200; echo > done; exec sleep 600"
        ready.output = "up"
        load.shell = "echo > asked; read _ < done"
        [run]
        prepare = "rm -f asked done""#,
    );
    let metrics = &summary["trials"][0]["metrics"];
    assert_near(&metrics["loaded_pss_bytes"], 51.0 * MIB, 2.0 * MIB);
    assert_near(&metrics["idle_pss_bytes"], MIB, MIB);
}

#[test]
#[ignore = "slow"]
fn a_mark_beyond_the_limit_is_refused_and_its_time_goes_to_no_phase() {
    let line = "for n in $(seq 64); do spawnscope mark m$n || echo refused=$n; done; sleep 1.5";
    let summary = Sandbox::new().once(&format!(
        r"workload = {{ shell = '{line}', metrics.refused = 'refused=(\d+)' }}
        run.pss = 'off'"
    ));
    let trial = &summary["trials"][0];
    assert_eq!(metric(trial, "refused"), 64.0);
    assert!(metric(trial, "m63_s") < 1.5);
    assert!(warns(&summary, "at most 63"));
}
