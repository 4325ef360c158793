//! How many clients fit, from a recording whose figures are replaced by known ones.

use serde_json::json;

use super::*;
use crate::support::summary::MIB;

/// Sets a field in every object that has the field `beside`.
fn set(event: &mut Value, beside: &str, name: &str, value: f64) {
    let Some(fields) = event.as_object_mut() else {
        return;
    };
    if fields.contains_key(beside) {
        fields.insert(name.to_owned(), json!(value as u64));
    }
    (fields.values_mut()).for_each(|it| set(it, beside, name, value));
}

#[test]
fn page_tables_and_the_limit_of_a_cgroup_are_allowed_for() {
    let sandbox = Sandbox::new();
    let scenario = "params.clients = [1, 2, 4]
        workload = { shell = 'echo {clients}', metrics.count = '(.+)' }
        run = { repeats = 2, warmup = 0 }
        curve.y = 'count'";
    (sandbox.run_scenario(scenario, &["--record", "run.jsonl"])).exits(0);
    let as_server = |line: &str| {
        let line = line.replace(r#""count""#, r#""loaded_pss_bytes""#);
        let mut event: Value = serde_json::from_str(&line).unwrap();
        let clients = event["e"]["trial_end"]["metrics"]["loaded_pss_bytes"].as_f64();
        let clients = clients.unwrap_or_default();
        for (name, mib) in [
            ("page_tables_bytes", clients),
            ("loaded_pss_bytes", 3.0 * clients),
            ("idle_pss_bytes", 1.0),
        ] {
            set(&mut event, "wall_s", name, mib * MIB);
        }
        set(&mut event, "kernel", "cgroup_memory_bytes", 102.0 * MIB);
        format!("{event}\n")
    };
    let recording = String::from_iter(sandbox.read("run.jsonl").lines().map(as_server));
    sandbox.write("server.jsonl", recording);
    (sandbox
        .shell("$SPAWNSCOPE export server.jsonl -f md")
        .exits(0))
    .says("about 25")
    .says("would fill its cgroup's 102 MiB");
    (sandbox.shell("$SPAWNSCOPE predict server.jsonl --until loaded_pss_bytes=300MiB"))
        .says("at clients=100")
        .says("add about 100 MiB");
}
