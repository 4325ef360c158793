//! Roles that go wrong, and the lines that tidy up after a trial.

use std::net::TcpListener;

use nix::sys::signal::Signal;

use crate::support::summary::{assert_ended, assert_warns};
use crate::support::{Sandbox, process, wait_until};

#[test]
#[ignore = "slow"]
fn a_role_that_fails_is_named_with_its_last_output_and_leaves_nothing() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port_is_taken = format!(
        "command = 'sleep 600', ready.port = {}",
        taken.local_addr().unwrap().port()
    );
    let cases = [
        (
            "shell = 'sleep 600 & echo bad config; exit 3', ready.port = '{port}'",
            "the server ended with exit 3 before it was ready; it said: bad config",
        ),
        (
            "shell = 'echo warming; sleep 600', ready = { port = '{port}', timeout = '1s' }",
            "nothing listens on port",
        ),
        (
            "command = 'sleep 600', ready = { shell = 'sleep 600', timeout = '200ms' }",
            "has not exited with 0",
        ),
        (&port_is_taken, "is taken"),
        (
            "command = 'sleep 600', load.shell = 'echo refused; exit 7'",
            "the load ended with exit 7",
        ),
        (
            "command = 'sleep 600', load.command = 'no-such-load'",
            "the load: no-such-load is not on PATH",
        ),
        (
            "shell = 'until [ -e hit ]; do sleep 0.02; done; echo overrun; kill -ABRT $$', load.shell = 'touch hit; sleep 600'",
            "the server was killed by SIGABRT",
        ),
        (
            "command = 'true', service = { label = 'db', shell = 'echo locked; exit 1', ready.file = 'up' }",
            "the service db ended with exit 1 before it was ready; it said: locked",
        ),
    ];
    for (workload, cause) in cases {
        let sandbox = Sandbox::new();
        let summary = sandbox.once_failing(&format!("workload = {{ {workload} }}"));
        assert_ended(&summary["trials"][0], "failed", cause);
        sandbox.wait_until_empty();
    }
}

#[test]
fn mistakes_in_a_role_are_found_before_the_run() {
    let sandbox = Sandbox::new();
    for (keys, cause) in [
        ("ready = {}", "no condition"),
        ("ready.prot = 80", "`port`"),
        ("ready.port = 70000", "not a port"),
        ("ready.output = '('", "regular expression"),
        ("stop_signal = 'INT'", "only for a service"),
        ("ready.port = 80, stop_signal = 'BYE'", "not a signal"),
        ("load.cores = 1", "exactly one of"),
        ("exit_codes = [300]", "at most 255"),
    ] {
        sandbox.write(
            "bad.toml",
            format!("workload = {{ command = 'true', {keys} }}"),
        );
        sandbox.run(&["check", "bad.toml"]).exits(2).says(cause);
    }
}

#[test]
fn exit_codes_are_accepted_and_offered() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once_failing("workload.command = 'false'");
    assert_ended(&summary["trials"][0], "failed", "exit_codes = [0, 1]");
    sandbox.once("workload = { command = 'false', exit_codes = [0, 1] }");
}

#[test]
fn conclude_follows_every_trial_and_cleanup_every_setup() {
    let sandbox = Sandbox::new();
    let summary = sandbox.once_failing(
        "params.n = [1, 2]
         workload.shell = 'echo trial {n} >> log; test {n} = 1'
         [run]
         seed = 3
         setup = 'echo setup {n} >> log'
         conclude = 'echo conclude {n} >> log'
         cleanup = 'echo cleanup {n} >> log; false'",
    );
    let steps = |n| format!("setup {n}\ntrial {n}\nconclude {n}\ncleanup {n}\n");
    assert!([steps(1) + &steps(2), steps(2) + &steps(1)].contains(&sandbox.read("log")));
    assert_warns(&summary, "cleanup failed");
}

#[test]
fn an_interrupted_run_still_tidies_up() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "long.toml",
        "workload.shell = 'touch begun; sleep 600'\nrun = { conclude = 'touch concluded', cleanup = 'touch cleaned' }",
    );
    let running = sandbox.start(&["run", "long.toml"]);
    wait_until("the trial", || sandbox.path("begun").exists());
    process::signal_once_handled(running.child.id(), Signal::SIGINT);
    running.finish().exits(130);
    assert!(sandbox.path("concluded").exists() && sandbox.path("cleaned").exists());
}
