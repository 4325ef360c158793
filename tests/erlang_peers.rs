//! Trials of several Erlang nodes.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::erlang_calls::with_module;
use crate::support::summary::{assert_ended, metric, trial};
use crate::support::{items, process, wait_until};

#[test]
#[ignore = "needs erl"]
fn peers_are_connected_have_the_code_and_are_roles_with_their_own_samples() {
    let sandbox = with_module(
        "others(_) -> length(nodes()).
         run() ->
             Seen = [erpc:call(Peer, ?MODULE, others, [binary:copy(<<0>>, 100000)]) || Peer <- nodes()],
             #{peers => length(Seen), links => lists:sum(Seen)}.",
    );
    let summary = sandbox
        .run_scenario(
            "params.n = [0, 2]\nworkload = { erlang = 'subject.erl', peers = '{n}' }",
            &["--repeats=1", "--warmup=0", "--record=run.jsonl"],
        )
        .exits(0)
        .json();
    for trial in items(&summary["trials"]) {
        let peers = trial["roles"].as_array().unwrap().len() as f64;
        assert_eq!(trial["params"]["n"].as_f64(), Some(peers));
        assert_eq!(
            (metric(trial, "peers"), metric(trial, "links")),
            (peers, peers * peers)
        );
        let roles = items(&trial["processes"])
            .iter()
            .map(|process| process["role"].to_string());
        assert_eq!(BTreeSet::from_iter(roles).len() as f64, peers + 1.0);
    }
    let recording = sandbox.read("run.jsonl");
    let records = recording
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let has_received =
        |record: &Value| record["e"]["beam"]["received_bytes"].as_u64() > Some(100_000);
    let receivers = records
        .filter(has_received)
        .map(|record| record["role"].clone());
    let receivers =
        BTreeSet::from_iter(receivers.filter_map(|role| role.as_str().map(str::to_owned)));
    assert_eq!(Vec::from_iter(receivers), ["peer1", "peer2"]);
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs erl"]
fn what_a_peer_allocates_for_the_call_is_counted() {
    let summary = with_module(
        "start() -> spawn(hd(nodes()), fun Serve() -> receive From -> From ! length(lists:seq(1, 100000)), Serve() end end).
         run(Server) -> Server ! self(), receive _ -> ok end.",
    )
    .once("params.n = [1, 2]\nworkload = { erlang = 'subject.erl', init = 'start', peers = 1, clients = '{n}', budget = '100ms' }");
    let bytes = metric(&summary["trials"][0], "allocated_bytes");
    assert!((1.5e6..1.8e6).contains(&bytes), "{bytes}");
    assert_eq!(summary["unfitted"][0]["y"], "calls_per_s");
}

#[test]
#[ignore = "needs erl"]
fn the_nodes_are_private_to_their_trial() {
    let sandbox = with_module(
        r#"listening() -> [Address || Port <- erlang:ports(), {name, "tcp_inet"} <- [erlang:port_info(Port, name)],
                                      {ok, {Address, _}} <- [inet:sockname(Port)]].
           run() ->
               [{127, 0, 0, 1}] = lists:usort(lists:append([erpc:call(Node, ?MODULE, listening, []) || Node <- [node() | nodes()]])),
               ok = file:write_file("cookies", [atom_to_list(erlang:get_cookie()), "\n"], [append]),
               Wait = fun Wait() -> filelib:is_file("go") orelse (timer:sleep(10) =:= ok andalso Wait()) end,
               Wait()."#,
    );
    sandbox.write(
        "peers.toml",
        "workload = { erlang = 'subject.erl', peers = 1 }\nrun.peak_trials = false",
    );
    let run = sandbox.start(&["run", "peers.toml", "--repeats=1", "--record=run.jsonl"]);
    wait_until("the cookie", || {
        std::fs::read_to_string(sandbox.path("cookies")).is_ok_and(|text| text.ends_with('\n'))
    });
    let cookie = sandbox.read("cookies").trim().to_owned();
    assert!(cookie.len() > 32);
    for pid in sandbox.processes() {
        assert_ne!(process::name(pid), "epmd");
        for part in ["cmdline", "environ"] {
            let content = std::fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&content).contains(&cookie));
        }
    }
    sandbox.write("go", "");
    run.finish().exits(0);
    assert_eq!(
        BTreeSet::from_iter(sandbox.read("cookies").lines()).len(),
        2
    );
    assert!(!sandbox.read("run.jsonl").contains(&cookie));
    assert!(!sandbox.path(".erlang.cookie").exists());
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs erl"]
fn a_peer_that_dies_or_is_lacking_is_named() {
    let sandbox =
        with_module("run() -> erpc:cast(hd(nodes()), erlang, halt, [3]), timer:sleep(infinity).");
    let summary = sandbox.once_failing(
        "workload = [{ erlang = 'subject.erl', peers = 1 }, { erlang = 'round-trip' }]",
    );
    assert_ended(
        trial(&summary, "subject.erl"),
        "failed",
        "the node peer1 ended with exit 3",
    );
    assert_ended(trial(&summary, "round-trip"), "failed", "add peers = 1");
    sandbox.wait_until_empty();
}
