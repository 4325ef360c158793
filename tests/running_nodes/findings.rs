//! What is said to be wrong with a node, and what can be asked about its processes.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::named;
use super::node::{NAME, Node};
use crate::support::{Sandbox, items, number, process, wait_for, wait_until};

/// The nodes that have these do not spin, since on a busy host that counts as waiting for a core,
/// which would explain the stall.
const TROUBLES: [&str; 9] = [
    "busy grinder",
    "limit atoms",
    "mailbox_growth backend",
    "memory_growth ledger",
    "memory_growth packrat",
    "memory_growth persistent_term",
    "memory_growth troubles:guest/1",
    "restarts troubles:tire/0",
    "stall blocker",
];

fn findings(summary: &Value) -> BTreeSet<String> {
    let all = summary["node"]["findings"].as_array().into_iter().flatten();
    all.map(|it| format!("{} {}", it["kind"], it["subject"]).replace('"', ""))
        .collect()
}

/// The summary of `run.jsonl`, once that has this many passes over all processes and is `enough`.
fn summary_when(sandbox: &Sandbox, passes: usize, enough: impl Fn(&Value) -> bool) -> Value {
    wait_for("the findings", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        let has_passes = sandbox.read("run.jsonl").matches("\"census\"").count() >= passes;
        let summary = has_passes.then(|| sandbox.summary("run.jsonl"))?;
        println!("{:?}", findings(&summary));
        enough(&summary).then_some(summary)
    })
}

fn has_all_troubles(summary: &Value) -> bool {
    let found = findings(summary);
    TROUBLES.iter().all(|trouble| found.contains(*trouble))
}

#[test]
#[ignore = "needs erl, and the newest OTP's in $NEWEST_ERL"]
fn each_trouble_is_named_on_debians_and_the_newest_otp() {
    let newest = std::env::var("NEWEST_ERL").expect("tests/run sets NEWEST_ERL");
    for erl in ["erl", &newest] {
        let mut node = Node::start_with(
            erl,
            ["troubles", "main", "0"],
            &["-name", NAME, "+sbwt", "none"],
        );
        let mut terminal = node.attach_in_terminal(&[NAME, "--record=run.jsonl"]);
        let summary = summary_when(&node.sandbox, 4, has_all_troubles);
        let of_node = &summary["node"];
        let relayed = of_node["findings"].to_string();
        assert!(relayed.contains("cannot keep up: front <"), "{relayed}");
        assert_eq!(
            named(&of_node["processes"], "holder")["binary_bytes"],
            2 << 20
        );
        assert_eq!(named(&of_node["groups"], "troubles:guest/1")["count"], 600);
        assert_eq!(
            named(&of_node["supervisors"], "net_sup")["supervisor"],
            "kernel_sup"
        );
        assert!(number(&named(&of_node["applications"], "kernel")["count"]) > 10.0);
        assert!(number(&named(&of_node["limits"], "atoms")["full_in_s"]) > 500.0);
        assert!(number(&named(&of_node["ports"], "tcp_inet")["sent_bytes"]) > 0.0);

        terminal.wait_for("What is wrong");
        // A process that waits for a server is no server, and would take our request for work.
        terminal.send("/front\rd");
        terminal.wait_for("It is no gen_server");
        terminal.send("vvv");
        terminal.wait_for("Supervision tree");
        assert!(node.report().contains("monitor taken"));
        node.kill_observers();
        wait_until("the monitor's release", || {
            node.report().contains("monitor free")
        });
    }
}

#[test]
#[ignore = "needs erl"]
fn a_launched_node_gets_the_same_findings() {
    let sandbox = Sandbox::new();
    sandbox.add_program("troubles.erl");
    sandbox.write(
        "scenario.toml",
        "run = { repeats = 1, warmup = 0, timeout = '10m' }
         workload = { erlang = 'troubles.erl', call = 'open', flags = ['+sbwt', 'none'], wait = 'tree' }",
    );
    let running = sandbox.start(&["run", "scenario.toml", "--headless", "--record=run.jsonl"]);
    summary_when(&sandbox, 4, has_all_troubles);
    process::signal_once_handled(running.child.id(), Signal::SIGINT);
    running.finish().says("cannot keep up").says("grinder");
}

#[test]
#[ignore = "needs erl"]
fn a_calm_node_has_no_finding_and_its_data_is_shown_but_not_recorded() {
    let mut node = Node::start_with("erl", ["troubles", "calm", "0"], &["-name", NAME]);
    let mut terminal = node.attach_in_terminal(&[NAME, "--record=run.jsonl"]);
    terminal.wait_for("vault");
    terminal.send("/vault\r");
    terminal.wait_until("the filter", |screen| !screen.contains("hoarder"));
    terminal.send("\r");
    assert!(!terminal.wait_for("trap_exit false").contains("hunter2"));
    terminal.send("d");
    terminal.wait_for("hunter2");
    terminal.send("\r\x1b");
    terminal.wait_for("hoarder");
    terminal.send("/hoarder\r");
    terminal.wait_until("the filter", |screen| !screen.contains("vault"));
    terminal.send("d");
    terminal.wait_for("{letter,1}");

    let summary = summary_when(&node.sandbox, 6, |_| true);
    assert_eq!(findings(&summary), BTreeSet::new());
    assert_eq!(summary["node"]["stalls_watched"], false);
    let recording = node.sandbox.read("run.jsonl");
    assert!(!recording.contains("hunter2") && !recording.contains("letter"));
    terminal.send("q");
    node.wait_until_untouched();
}

#[test]
#[ignore = "needs erl"]
fn a_large_node_has_its_sums_by_group_from_a_sample() {
    let node = Node::start(30_000);
    let _watcher =
        (node.sandbox).spawn(&mut node.attach(&[NAME, "--headless", "--record=run.jsonl"]));
    wait_until("a census", || {
        node.sandbox.read("run.jsonl").contains("\"one_in\"")
    });
    let summary = node.sandbox.summary("run.jsonl");
    let crowd = &summary["node"]["groups"][0];
    let (count, margin) = (number(&crowd["count"]), number(&crowd["margins"]["count"]));
    assert_eq!(summary["node"]["sampled_one_in"], 32);
    assert!(
        margin < 3000.0 && (count - 30_000.0).abs() < 2.0 * margin,
        "{crowd}"
    );
    let supervisor = named(&summary["node"]["supervisors"], "net_sup");
    assert_eq!(supervisor["supervisor"], "kernel_sup");
    assert_eq!(named(&summary["node"]["groups"], "net_sup")["count"], 1);
}

#[test]
#[ignore = "needs erl"]
fn a_turn_that_only_waited_for_a_core_is_no_stall() {
    // The node is the least urgent of two programs that never rest, on one core.
    let node = Node::start_with(
        "erl",
        ["troubles", "toil", "0"],
        &["-name", NAME, "+S", "1"],
    );
    let core = nix::sched::sched_getcpu().unwrap().to_string();
    let sandbox = &node.sandbox;
    let _watcher = sandbox.spawn(&mut node.attach(&[NAME, "--headless", "--record=run.jsonl"]));
    wait_until("the probe", || {
        sandbox.read("run.jsonl").contains("\"top\"")
    });
    let script = format!(
        "taskset -a -p -c {core} {0} && renice 19 $(ls /proc/{0}/task) && exec taskset -c {core} sh -c 'while :; do :; done'",
        node.pid()
    );
    let _rival = sandbox.spawn(sandbox.program("sh").args(["-c", &script]));
    let has_long_turns = |_: &Value| sandbox.read("run.jsonl").matches("\"took\"").count() >= 10;
    let summary = summary_when(sandbox, 0, has_long_turns);
    assert!(!findings(&summary).iter().any(|it| it.starts_with("stall")));
    assert_eq!(summary["node"]["stalls_watched"], false);
}

#[test]
#[ignore = "needs erl"]
fn a_node_without_flags_is_profiled_in_its_own_terms() {
    let mut node = Node::start_with("erl", ["troubles", "main", "0"], &["-name", NAME]);
    let mut command = node.attach(&[NAME, "--profile", "--json", "--timeout=4s"]);
    let summary = node.sandbox.finish(&mut command).exits(0).json();
    let profile = &summary["profiles"][0];
    let mut functions = items(&profile["cpu"]).iter();
    let counting = functions.find(|it| it["function"] == "troubles:count_down/1");
    assert!(number(&counting.unwrap()["self_s"]) > 0.02, "{profile:#}");
    assert!(number(&named(&profile["erlang_processes"], "grinder")["seconds"]) > 0.02);
    assert!(number(&named(&profile["waits"], "receive in troubles:repeat/3")["seconds"]) > 0.2);
    assert!(number(&profile["collection_s"]) > 0.0);

    // The accounting of microstates is on only now and then.
    let _killed = node
        .sandbox
        .spawn(&mut node.attach(&[NAME, "--profile", "--headless"]));
    wait_until("the accounting", || {
        node.report().contains("microstates on")
    });
    node.kill_observers();
    wait_until("the probe's end", || node.report().contains("hidden 0"));
    wait_until("its end", || node.report().contains("microstates off"));
}
