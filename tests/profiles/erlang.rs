//! The timeline of Erlang processes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::ONCE;
use crate::support::{Sandbox, Terminal, assert_near, items, number};

struct Traced {
    sandbox: Sandbox,
    parallelism: Value,
    timeline: Value,
}

impl Traced {
    fn of(workload: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.add_program("teams.erl");
        let scenario = format!("[[workload]]\n{workload}\n{ONCE}");
        let finished = sandbox.run_scenario(&scenario, &["--profile", "--record=run.jsonl"]);
        let parallelism = finished.exits(0).json()["profiles"][0]["parallelism"].take();
        let recording = sandbox.read("run.jsonl");
        let line = (recording.lines()).find(|line| line.contains(r#""pass":"messages""#));
        let record: Value = serde_json::from_str(line.unwrap()).unwrap();
        let packed = record["e"]["profile"]["timeline"].as_str().unwrap();
        let bytes = BASE64_STANDARD.decode(packed).unwrap();
        let json = miniz_oxide::inflate::decompress_to_vec_zlib(&bytes).unwrap();
        Self {
            sandbox,
            parallelism,
            timeline: serde_json::from_slice(&json).unwrap(),
        }
    }

    fn of_team(case: &str, keys: &str) -> Self {
        Self::of(&format!(
            "erlang = 'teams.erl'\nargs = [{{ atom = '{case}' }}]\ncores = 1\n{keys}"
        ))
    }

    fn lane(&self, index: &Value) -> &Value {
        &self.timeline["lanes"][number(index) as usize]
    }

    fn messages(&self, tag: &str) -> Vec<&Value> {
        let index = items(&self.timeline["names"])
            .iter()
            .position(|it| it == tag);
        let all = items(&self.timeline["messages"]).iter();
        all.filter(|it| it["tag"] == index.unwrap()).collect()
    }

    fn assert_two_cores_take(&self, share_of_work: f64) {
        let (found, work) = (&self.parallelism, number(&self.parallelism["work_s"]));
        assert_near(
            &found["forecast"][1]["wall_s"],
            share_of_work * work,
            0.12 * work,
        );
    }

    fn svg(&self) -> String {
        let args = ["export", "run.jsonl", "--format", "svg"];
        self.sandbox.run(&args).exits(0).stdout
    }
}

#[test]
#[ignore = "needs erl, and the newest OTP's in $NEWEST_ERL"]
fn an_uneven_map_is_forecast_from_one_core_on_any_otp() {
    let newest = std::env::var("NEWEST_ERL").expect("tests/run sets NEWEST_ERL");
    for erl in ["erl", &newest] {
        let traced = Traced::of_team("uneven", &format!("erl = '{erl}'"));
        let found = &traced.parallelism;
        assert_eq!(found["limit"], "imbalance", "{found}");
        assert_eq!(found["where"], "teams:crunch/2", "{found}");
        traced.assert_two_cores_take(0.75);
        let programs = items(&traced.timeline["lanes"]).iter();
        let workers = programs.filter(|it| it["program"].to_string().contains("teams:map/1-fun"));
        assert_eq!(workers.count(), 2);
    }
}

#[test]
#[ignore = "needs erl"]
fn a_message_that_was_not_waited_for_still_orders_the_forecast() {
    Traced::of_team("late_message", "").assert_two_cores_take(0.8);
}

#[test]
#[ignore = "needs erl"]
fn a_call_shows_its_tag_and_its_servers_timer_but_no_content() {
    let traced = Traced::of_team("server", "");
    assert_eq!(traced.parallelism["limit"], "waiting");
    assert!(number(&traced.parallelism["span_s"]) > 0.099);
    let (request, reply) = (traced.messages("store")[0], traced.messages("reply")[0]);
    let server = traced.lane(&request["to"]);
    assert_eq!(
        [&server["name"], &server["program"]],
        ["vault", "teams:init/1"]
    );
    assert_eq!(
        [&reply["from"], &reply["to"]],
        [&request["to"], &request["from"]]
    );
    assert!(number(&request["bytes"]) > 20.0);
    assert!(!traced.timeline.to_string().contains("combination"));
}

#[test]
#[ignore = "needs erl"]
fn a_token_goes_round_a_large_ring_until_the_timeline_is_cut() {
    let traced = Traced::of("erlang = 'ring'\nparams = { processes = 200, laps = 1000 }");
    let hops = traced.messages("token");
    assert!((10_000..100_000).contains(&hops.len()), "{}", hops.len());
    assert!(hops.windows(2).all(|two| two[0]["to"] == two[1]["from"]));
    assert_eq!(traced.parallelism["span_s"], Value::Null);
    let svg = traced.svg();
    for text in [
        "the first",
        "199 × relay/1",
        "13 from",
        "A few of its messages",
    ] {
        assert!(svg.contains(text), "{text}");
    }
}

#[test]
#[ignore = "needs erl"]
fn a_backlog_is_named_as_the_cause() {
    let traced = Traced::of("erlang = 'mailbox'\nparams.backlog = 20000");
    let place = "accumulate/1, behind 20000 unmatched messages";
    assert_eq!(traced.parallelism["where"], place);
}

#[test]
#[ignore = "needs erl"]
fn messages_between_peers_are_seen_to_overtake() {
    let traced =
        Traced::of("erlang = 'ordering'\npeers = 2\nparams = { rounds = 8, size = '1MiB' }");
    for (tag, sender) in [("m1", "<peer1."), ("m2", "<peer1."), ("m3", "<peer2.")] {
        let messages = traced.messages(tag);
        assert_eq!(messages.len(), 8, "{tag}");
        assert!(
            traced.lane(&messages[0]["from"])["id"]
                .to_string()
                .contains(sender)
        );
    }
    let mut terminal = Terminal::start(&traced.sandbox, &["replay", "run.jsonl"]);
    terminal.wait_for("Overview");
    terminal.send("L");
    terminal.wait_for("Timeline");
    terminal.show("Timeline");
    terminal.wait_for("! overtaken");
}

#[test]
#[ignore = "needs erl and elixir"]
fn elixir_tasks_are_named_by_their_function() {
    let traced = Traced::of(
        "elixir_expression = '1..3 |> Enum.map(&Task.async(Process, :sleep, [&1])) |> Task.await_many(); Task.await(Task.async(Enum, :sum, [1..9]))'",
    );
    let lanes = items(&traced.timeline["lanes"]);
    assert!(
        lanes.iter().any(|it| it["program"] == "Enum.sum/1"),
        "{lanes:?}"
    );
    assert_eq!(traced.messages("reply").len(), 4);
}
