//! Floors that keep rising.

use crate::support::summary::MIB;
use crate::support::{Sandbox, assert_near, items, number};

#[test]
#[ignore = "slow"]
fn three_leaks_are_found_under_a_sawtooth_and_none_without() {
    let sandbox = Sandbox::new();
    sandbox.compile("leaks");
    let clean = sandbox.start(&["exec", "--json", "--", "./leaks"]);
    let leaking =
        sandbox.shell("ulimit -n 640; $SPAWNSCOPE exec --record leak.jsonl -- ./leaks yes");
    leaking.exits(0).says("in [heap] of leaks (pid");
    assert_eq!(clean.finish().exits(0).json()["trends"].to_string(), "[]");

    let summary = sandbox.summary("leak.jsonl");
    let trends = items(&summary["trends"]);
    let expected = [
        ("memory_bytes", 2.0 * MIB),
        ("descriptors", 20.0),
        ("threads", 2.0),
    ];
    assert_eq!(trends.len(), 3, "{trends:?}");
    for (trend, (of, rate)) in trends.iter().zip(expected) {
        assert_eq!(trend["of"], of);
        assert_near(&trend["per_s"], rate, 0.2 * rate);
        assert!(number(&trend["ci95"][0]) > 0.0);
    }
    assert_near(&trends[1]["limit_in_s"], (640.0 - 240.0) / 20.0, 6.0);
}

#[test]
#[ignore = "slow"]
fn shared_memory_leaks_if_more_is_mapped_and_not_if_a_segment_fills_up() {
    let sandbox = Sandbox::new();
    sandbox.compile("segments");
    let filling = sandbox.start(&["exec", "--json", "--", "./segments"]);
    let leaking = sandbox.run(&["exec", "--json", "--", "./segments", "yes"]);
    let trend = &leaking.exits(0).json()["trends"][0];
    assert_eq!(trend["of"], "memory_bytes");
    assert_near(&trend["per_s"], 2.0 * MIB, 0.4 * MIB);
    assert_eq!(filling.finish().exits(0).json()["trends"].to_string(), "[]");
}
