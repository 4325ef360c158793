//! The ways to name a node, and what connecting leaves there.

use super::node::{NAME, Node, SHOP, free_port};

#[track_caller]
fn assert_gets_in(node: &Node, args: &[&str]) {
    let mut command = node.attach(&[args, &["--json", "--timeout=10ms"]].concat());
    let summary = node.sandbox.finish(&mut command).exits(0).json();
    assert_eq!(summary["trials"][0]["erlang"]["name"], NAME, "{summary:#}");
}

#[test]
#[ignore = "needs erl"]
fn a_pid_or_a_short_name_leads_to_the_nodes_own_cookie() {
    let node = Node::start(10);
    node.sandbox.write(".erlang.cookie", "another");
    assert_gets_in(&node, &["shop"]);
    assert_gets_in(&node, &[&node.pid().to_string()]);
}

#[test]
#[ignore = "needs erl"]
fn a_node_without_epmd_is_found_by_its_pid_or_its_port() {
    let port = free_port();
    let mut node = Node::start_with("erl", SHOP, &["-name", NAME, "-erl_epmd_port", &port]);
    node.epmd_port = free_port();
    assert_gets_in(&node, &[&node.pid().to_string()]);
    assert_gets_in(&node, &[NAME, "--port", &port]);
    let mut without_port = node.attach(&[NAME]);
    node.sandbox
        .finish(&mut without_port)
        .exits(3)
        .says("--port");
}

#[test]
#[ignore = "needs erl"]
fn attaching_again_adds_no_atom() {
    let mut node = Node::start(10);
    let mut atoms_after_attaching = |run: usize| {
        let file = format!("{run}.jsonl");
        let _watcher =
            node.sandbox
                .spawn(&mut node.attach(&[NAME, "--headless", "--record", &file]));
        crate::support::wait_until("three lists", || {
            node.sandbox.read(&file).matches("\"top\"").count() >= 3
        });
        node.kill_observers();
        node.wait_until_untouched();
        node.atoms()
    };
    assert_eq!(atoms_after_attaching(1), atoms_after_attaching(2));
}
