//! Ways into the JSON summary.

use serde_json::Value;

use super::{items, number};

pub const MIB: f64 = 1024.0 * 1024.0;

/// The first trial of this workload.
#[track_caller]
pub fn trial<'a>(summary: &'a Value, workload: &str) -> &'a Value {
    let Some(trial) = items(&summary["trials"])
        .iter()
        .find(|trial| trial["workload"] == workload)
    else {
        panic!("no trial of {workload}")
    };
    trial
}

#[track_caller]
pub fn metric(trial: &Value, name: &str) -> f64 {
    let Some(value) = trial["metrics"][name].as_f64() else {
        panic!("no {name} in {} ({})", trial["metrics"], trial["message"])
    };
    value
}

#[track_caller]
pub fn cpu_seconds(trial: &Value) -> f64 {
    metric(trial, "user_s") + metric(trial, "system_s")
}

/// Those whose parent is in the trial too.
#[track_caller]
pub fn children(trial: &Value) -> Vec<&Value> {
    let all = items(&trial["processes"]);
    all.iter()
        .filter(|child| all.iter().any(|parent| parent["pid"] == child["ppid"]))
        .collect()
}

#[track_caller]
pub fn peak_mib(process: &Value, name: &str) -> f64 {
    number(&process["peak"][name]) / MIB
}

pub fn warns(summary: &Value, text: &str) -> bool {
    summary["warnings"].to_string().contains(text)
}

#[track_caller]
pub fn assert_warns(summary: &Value, text: &str) {
    assert!(
        warns(summary, text),
        "no {text:?} in {}",
        summary["warnings"]
    );
}

#[track_caller]
pub fn assert_ended(trial: &Value, outcome: &str, cause: &str) {
    let message = trial["message"].as_str().unwrap_or_default();
    assert!(
        trial["outcome"] == outcome && message.contains(cause),
        "expected {outcome} with {cause:?}, got {}: {message}",
        trial["outcome"]
    );
    assert_eq!(message.lines().count(), 1, "{message}");
}
