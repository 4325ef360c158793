//! The timeline: its limits and forecasts from one core, its screen and its exports.

use serde_json::Value;

use super::{ONCE, Profiling, each_source};
use crate::support::{Terminal, assert_near, items, number};

fn limits() -> Profiling {
    let profiling = Profiling::new();
    profiling.sandbox.add_program("limits.c");
    (profiling
        .sandbox
        .shell("cc -O2 -pthread -o limits limits.c"))
    .exits(0);
    profiling
}

fn on_one_core(profiling: &Profiling, limit: &str) -> Value {
    let scenario = format!("[[workload]]\ncommand = ['./limits', '{limit}']\ncores = 1\n{ONCE}");
    profiling.sandbox.write("scenario.toml", scenario);
    profiling.profile("run scenario.toml")["parallelism"].take()
}

fn assert_forecast(found: &Value, on_two_cores: f64) {
    let second = &found["forecast"][1];
    assert_eq!(second["cores"], 2, "{found}");
    assert_near(&second["wall_s"], on_two_cores, 0.2 * on_two_cores);
    assert!(number(&found["span_s"]) <= number(&second["wall_s"]) * 1.01);
}

#[test]
#[ignore = "slow"]
fn each_limit_is_named_and_two_cores_are_forecast_from_one() {
    let profiling = limits();
    for (limit, place, on_two_cores) in [
        ("none", None, 0.2),
        ("imbalance", Some("share"), 0.3),
        ("serial", Some("set_up"), 0.3),
        ("lock", Some("guarded"), 0.32),
        ("stage", Some("produce"), 0.33),
        ("waiting", Some("main"), 0.32),
    ] {
        let found = on_one_core(&profiling, limit);
        assert_eq!(found["limit"], limit, "{found}");
        assert_eq!(found["where"].as_str(), place, "{found}");
        assert_forecast(&found, on_two_cores);
    }
}

#[test]
#[ignore = "slow"]
fn a_pool_that_counts_one_core_gets_no_forecast() {
    let profiling = Profiling::new();
    let pool = "seq 4 | xargs -P $(nproc) -n1 awk 'BEGIN { for (i = 0; i < 3e6; i++) sum += i }'";
    let scenario = format!("[[workload]]\nshell = \"{pool}\"\ncores = 1\n{ONCE}");
    profiling.sandbox.write("scenario.toml", scenario);
    let found = profiling.profile("run scenario.toml")["parallelism"].take();
    assert_eq!(found["forecast"].to_string(), "[]", "{found}");
    assert!(found["sentence"].to_string().contains("how many workers"));
}

#[test]
#[ignore = "slow"]
fn every_source_gives_a_timeline_that_is_exported() {
    each_source(limits(), |profiling| {
        let found = on_one_core(profiling, "imbalance");
        assert_eq!(found["limit"], "imbalance", "{found}");
        assert_near(&found["work_s"], 0.4, 0.06);
        assert_forecast(&found, 0.3);
        let export = |format| {
            let args = ["export", "last", "--format", format];
            profiling.sandbox.run(&args).exits(0).stdout
        };
        for picture in [export("svg"), export("html")] {
            assert!(picture.contains("on 1 core") && picture.contains("critical path"));
            assert_eq!(picture.contains("seen every"), !profiling.has_perf);
        }
        let trace: Value = serde_json::from_str(&export("perfetto")).unwrap();
        let events = items(&trace["traceEvents"]);
        assert!(events.iter().any(|it| it["name"] == "share"));
        assert!(
            events
                .iter()
                .any(|it| it["ph"] == "f" && it["name"] == "wake")
        );
    });
}

#[test]
#[ignore = "slow"]
fn the_screen_shows_waits_and_zombies_and_follows_the_critical_path() {
    let profiling = limits();
    on_one_core(&profiling, "waiting");
    let mut terminal = Terminal::start(&profiling.sandbox, &["replay", "last"]);
    terminal.wait_for("Overview");
    terminal.send("L");
    terminal.wait_for("Timeline");
    terminal.show("Timeline");
    for text in ["tttttttt", "zzzzzzzz", "asleep (timer) in main"] {
        terminal.wait_for(text);
    }
    terminal.send("++++++++");
    terminal.wait_for("│+");
    terminal.send("vv");
    terminal.wait_for("the critical path, in order");
}
