//! Nodes that cannot be attached to, or that fail while they are watched.

use nix::sys::signal::Signal;

use super::node::{COOKIE, NAME, Node, free_port};
use crate::support::{Sandbox, process};

#[test]
#[ignore = "needs erl"]
fn a_refusal_gives_its_cause_and_cure() {
    let mut node = Node::start(10);
    let sandbox = &node.sandbox;
    let attach = |args: &[&str]| sandbox.finish(&mut node.attach(args));
    attach(&["store@127.0.0.1"])
        .exits(2)
        .says("no node called store")
        .says("those that are: shop");
    attach(&["shop@localhost"])
        .exits(2)
        .says("a long name")
        .says(&format!("attach {NAME}"));
    attach(&["shop@"]).exits(2).says("NAME@HOST");
    sandbox
        .finish(node.attach(&[NAME]).env("ERL_EPMD_PORT", free_port()))
        .exits(3)
        .says("no epmd answers");
    let mistyped = attach(&[NAME, "--cookie-file", COOKIE])
        .exits(2)
        .says("cannot read the file");
    assert!(!mistyped.stderr.contains(COOKIE));
    sandbox.write("empty", "");
    attach(&[NAME, "--cookie-file", "empty"])
        .exits(2)
        .says("does not hold a cookie");

    let cookie = sandbox.write(".erlang.cookie", "WRONGSECRET");
    let refused = attach(&[NAME])
        .exits(2)
        .says("refused the cookie")
        .says("--cookie-file");
    assert!(!refused.stderr.contains("WRONGSECRET"));
    // By pid, the view from the OS needs no cookie.
    let pid = node.pid().to_string();
    let mut terminal = node.attach_in_terminal(&[&pid, "--cookie-file=.erlang.cookie"]);
    terminal.wait_for("beam.smp");
    terminal.show("BEAM");
    terminal.wait_for("no view inside the node");
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));

    std::fs::remove_file(cookie).unwrap();
    sandbox
        .finish(node.attach(&[NAME]).env_remove("XDG_CONFIG_HOME"))
        .exits(2)
        .says("there is no cookie");
    node.wait_until_untouched();
}

#[test]
#[ignore = "needs erl"]
fn a_beam_without_a_name_is_watched_from_the_os() {
    let sandbox = Sandbox::new();
    let boot = r#"file:write_file("up", "up")"#;
    let beam = sandbox.spawn(sandbox.program("erl").args(["-noinput", "-eval", boot]));
    crate::support::wait_until("the boot", || sandbox.read("up") == "up");
    let pid = beam.child.id().to_string();
    let finished = sandbox.run(&["attach", &pid, "--timeout", "100ms"]);
    finished
        .exits(0)
        .says("is not a named node")
        .says("peak RSS");
}

#[test]
#[ignore = "needs erl"]
fn a_node_that_freezes_or_dies_is_reported_and_the_ui_goes_on() {
    let node = Node::start(10);
    let mut terminal = node.attach_in_terminal(&[NAME, "--record", "run.jsonl"]);
    terminal.wait_for("leaker");
    process::signal(node.pid(), Signal::SIGSTOP);
    node.sandbox
        .finish(&mut node.attach(&[NAME]))
        .exits(3)
        .says("frozen or overloaded");
    terminal.wait_for("no answer for");
    terminal.send("av");
    terminal.wait_for("stock");
    node.sandbox.wait_for_record("run.jsonl", "kill -CONT");
    process::signal(node.pid(), Signal::SIGCONT);
    terminal.wait_until("an answer", |screen| !screen.contains("no answer for"));

    process::signal(node.pid(), Signal::SIGKILL);
    node.sandbox
        .wait_for_record("run.jsonl", "closed the connection");
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));
}
