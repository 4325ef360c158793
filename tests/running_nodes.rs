//! `attach` on an Erlang node, and the list of a node's processes.

mod bad_input;
mod findings;
mod getting_in;
mod node;

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use self::node::{COOKIE, NAME, Node, SHOP};
use crate::support::{Finished, Sandbox, Terminal, items, number, process, wait_until};

const MIB: f64 = 1_048_576.0;

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = items(list).iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// Watches until a list has the leaker, and the growth of the clogged mailbox.
fn watch_until_found(node: &Node, command: &mut Command) -> Finished {
    let running = node.sandbox.spawn(command.args(["--record", "run.jsonl"]));
    wait_until("both processes in the recording", || {
        let recording = node.sandbox.read("run.jsonl");
        let mut records = recording.lines().flat_map(serde_json::from_str::<Value>);
        records.any(|record| {
            let top = record["e"]["beam"]["top"].as_array().into_iter().flatten();
            let found = top.filter(|it| {
                it["name"] == "leaker"
                    || it["name"] == "clogged" && it["mailbox_growth"].as_f64() > Some(0.0)
            });
            found.count() == 2
        })
    });
    process::signal_once_handled(running.child.id(), Signal::SIGINT);
    running.finish().exits(130)
}

#[track_caller]
fn assert_figures(summary: &Value) {
    let processes = &summary["node"]["processes"];
    let (leaker, clogged) = (named(processes, "leaker"), named(processes, "clogged"));
    assert!(
        (45.0..46.0).contains(&(number(&leaker["binary_bytes"]) / MIB)),
        "{leaker}"
    );
    assert!(number(&leaker["memory_bytes"]) < MIB, "{leaker}");
    assert!(
        leaker["stack"][0]
            .as_str()
            .unwrap()
            .starts_with("shop:leak/1 (shop.erl:"),
        "{leaker}"
    );
    assert!(number(&clogged["mailbox"]) >= 100.0, "{clogged}");
    assert_eq!(
        named(&summary["node"]["ets_tables"], "stock")["rows"],
        50_000
    );
    assert!(number(&named(processes, "shop:init/1")["memory_bytes"]) > MIB);
}

#[test]
#[ignore = "needs erl"]
fn among_many_idle_processes_the_two_in_trouble_are_named_and_nothing_is_left() {
    let mut node = Node::start(100_000);
    let mut terminal = node.attach_in_terminal(&[NAME]);
    let finished = watch_until_found(&node, &mut node.attach(&[NAME, "--headless"]));
    finished.says(" leaker ").says(" clogged ").says(" stock ");
    terminal.wait_until("both names", |screen| {
        screen.contains("leaker") && screen.contains("clogged")
    });
    terminal.wait_for("OS: RSan");

    terminal.send("a");
    terminal.wait_until("a whole scan", |screen| !screen.contains("scanned"));
    terminal.send("ss");
    terminal.wait_for("↓binaries");
    terminal.send("\r");
    terminal.wait_for("shop:leak/1 (shop.erl:");
    terminal.send("\rv");
    terminal.wait_for("stock");

    let report = node.report();
    assert!(
        report.contains("visible []") && report.contains("wall times true"),
        "{report}"
    );
    node.kill_observers();
    node.wait_until_untouched();
}

#[test]
#[ignore = "needs erl"]
fn a_pid_leads_to_its_node_and_the_cookie_is_written_nowhere() {
    let mut node = Node::start_with("erl", SHOP, &["-sname", "shop@localhost"]);
    let finished = watch_until_found(
        &node,
        &mut node.attach(&[&node.pid().to_string(), "--json"]),
    );
    let summary = finished.json();
    assert_eq!(summary["node"]["name"], "shop@localhost");
    assert_eq!(summary["trials"][0]["processes"][0]["pid"], node.pid());
    assert_figures(&summary);
    assert!(
        node.sandbox
            .read("run.jsonl")
            .contains("-setcookie *** -sname")
    );
    assert_eq!(node.sandbox.summary("run.jsonl")["node"], summary["node"]);
    assert!(
        !format!(
            "{}{}{}",
            finished.stdout,
            finished.stderr,
            node.sandbox.read("run.jsonl")
        )
        .contains(COOKIE)
    );
    node.wait_until_untouched();
}

/// Attaching needs no erl, so the release that is installed beside spawnscope cannot matter.
#[test]
#[ignore = "needs erl, and the newest OTP's in $NEWEST_ERL"]
fn nodes_of_debians_and_the_newest_otp_are_watched_alike() {
    let newest = std::env::var("NEWEST_ERL").expect("tests/run sets NEWEST_ERL");
    let beside_newest = std::path::Path::new(&newest).parent().unwrap();
    let releases = [("erl", beside_newest), (&*newest, "/usr/bin".as_ref())].map(|(erl, path)| {
        let mut node = Node::start_with(erl, SHOP, &["-name", NAME]);
        node.sandbox.write(".erlang.cookie", "another");
        let mut command = node.attach(&[NAME, "--json"]);
        command.env("PATH", path).env("RELEASE_COOKIE", COOKIE);
        let summary = watch_until_found(&node, &mut command).json();
        assert_figures(&summary);
        node.wait_until_untouched();
        summary["trials"][0]["erlang"]["otp"].clone()
    });
    assert_ne!(releases[0], releases[1]);
}

/// An epmd that sends its clients to a tunnel, whose far end is the node. Returns its port.
fn tunnel_to(node: &Node) -> String {
    let mut epmd = TcpStream::connect(format!("127.0.0.1:{}", node.epmd_port)).unwrap();
    let mut names = Vec::new();
    epmd.write_all(b"\0\x01n").unwrap();
    epmd.read_to_end(&mut names).unwrap();
    let names = String::from_utf8_lossy(&names[4..]);
    let far_end = format!("127.0.0.1:{}", names.split_whitespace().last().unwrap());
    let [mapper, tunnel] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let port = |listener: &TcpListener| listener.local_addr().unwrap().port().to_string();
    let mapper_port = port(&mapper);
    std::thread::spawn(move || {
        let (mut client, _) = mapper.accept().unwrap();
        client.read_exact(&mut [0; 3]).unwrap();
        writeln!(client, "\0\0\0\0name shop at port {}", port(&tunnel)).unwrap();
        drop(client);
        let (near, far) = (
            tunnel.accept().unwrap().0,
            TcpStream::connect(far_end).unwrap(),
        );
        let pass = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        };
        std::thread::scope(|scope| {
            scope.spawn(|| pass(&near, &far));
            pass(&far, &near);
        });
    });
    mapper_port
}

#[test]
#[ignore = "needs erl"]
fn a_node_elsewhere_has_the_view_inside_and_no_figure_from_the_os() {
    let mut node = Node::start(10);
    node.sandbox.write(".erlang.cookie", "another");
    node.sandbox.write("COOKIE", COOKIE);
    let mut command = node.attach(&[NAME, "--json", "--cookie-file", "COOKIE"]);
    command.env("ERL_EPMD_PORT", tunnel_to(&node));
    let summary = watch_until_found(&node, &mut command).json();
    assert_figures(&summary);
    let trial = &summary["trials"][0];
    assert!(
        trial["metrics"]["user_s"].is_null() && trial["processes"][0].is_null(),
        "{trial}"
    );
    node.wait_until_untouched();

    let mut terminal = Terminal::start(&node.sandbox, &["replay", "run.jsonl"]);
    terminal.show("BEAM");
    terminal.send("L");
    terminal.wait_for("leaker");
    terminal.show("Overview");
    terminal.wait_for("not visible");

    let stored = node.sandbox.path("data/spawnscope/node.jsonl");
    std::fs::create_dir_all(stored.parent().unwrap()).unwrap();
    std::fs::copy(node.sandbox.path("run.jsonl"), stored).unwrap();
    let mut picker = Terminal::start(&node.sandbox, &[]);
    picker.wait_for("Type to filter");
    picker.send("recordings\r");
    picker.wait_for("schedulers online");
}

#[test]
#[ignore = "needs erl"]
fn each_launched_node_has_its_list_and_scans_on_a_key() {
    let sandbox = Sandbox::new();
    sandbox.add_program("shop.erl");
    sandbox.write("idle.erl", "-module(idle). -export([run/0]). run() -> Held = binary:copy(<<1>>, 9 bsl 20), receive never -> Held end.");
    sandbox.write(
        "scenario.toml",
        "run = { repeats = 1, warmup = 0, timeout = '10m' }
         [workload]
         erlang = 'shop.erl'
         call = 'shop:open'
         args = [50000]
         ready = { output = 'open' }
         load = { erlang = 'idle.erl', call = 'idle:run' }",
    );
    let mut terminal = Terminal::start(&sandbox, &["run", "scenario.toml"]);
    terminal.show("BEAM");
    terminal.wait_for("node 1 of 2");
    terminal.send("a");
    terminal.wait_until("a whole scan", |screen| {
        screen.contains("leaker") && !screen.contains("scanned")
    });
    terminal.send("B");
    terminal.wait_for("node 2 of 2");
    terminal.wait_until("the user's own process", |screen| {
        screen
            .lines()
            .any(|line| line.contains("idle:run/0") && line.contains("9.00 MiB"))
    });
}
