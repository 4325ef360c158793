//! A sweep that is spread over ssh hosts, and arrays that are only read.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::lifecycle::find;
use crate::remote::lab::Lab;
use crate::support::summary::{assert_warns, warns};
use crate::support::{Sandbox, items, process, wait_until};

/// Sixteen trials. The workload's line is still to come.
pub const SWEEP: &str = "[params]\nn = [1, 2, 3, 4]\n[run]\nrepeats = 4\nwarmup = 0\npeak_trials = false\n[[workload]]\n";
const TWO_HOSTS: [&str; 3] = ["--host=lab", "--host=lab2", "--spread"];

#[track_caller]
pub fn assert_each_trial_once(summary: &Value) {
    let trials = items(&summary["trials"]);
    assert!(
        trials.iter().all(|trial| trial["outcome"] == "ok"),
        "{trials:?}"
    );
    let slots = BTreeSet::from_iter(
        trials
            .iter()
            .map(|trial| (trial["params"]["n"].as_u64(), trial["repeat"].as_u64())),
    );
    assert_eq!(
        (trials.len(), slots.len(), items(&summary["points"]).len()),
        (16, 16, 4)
    );
    assert_eq!(summary["status"], "complete");
}

#[test]
#[ignore = "needs sshd"]
fn hosts_take_whole_rounds_and_the_others_take_the_trials_of_one_that_is_down() {
    let lab = Lab::new();
    let scenario = format!("{SWEEP}command = ['true', '{{n}}']");
    let summary = lab
        .start_scenario(&scenario, &TWO_HOSTS)
        .finish()
        .exits(0)
        .json();
    assert_each_trial_once(&summary);
    for trial in items(&summary["trials"]) {
        assert_eq!(
            trial["host"],
            ["lab", "lab2"][trial["repeat"].as_u64().unwrap() as usize % 2]
        );
    }
    assert_eq!(summary, lab.near.summary("run.jsonl"));

    let summary = lab
        .start_scenario(
            &scenario,
            &["--host=down", "--host=lab", "--spread", "--profile"],
        )
        .finish()
        .exits(0)
        .json();
    assert_each_trial_once(&summary);
    assert_warns(&summary, "down: cannot connect");
    assert_eq!(summary["profiles"][3]["host"], "all");
}

#[test]
#[ignore = "needs sshd"]
fn when_one_ssh_is_killed_the_other_goes_on_and_after_both_resume_does() {
    let lab = Lab::new();
    let gated = format!(
        "{SWEEP}shell = 'cd; echo >> starts; [ $(wc -l < starts) -lt 4 ] || until [ -e open ]; do sleep 0.02; done # {{n}}'"
    );
    for killed in [1, 2] {
        lab.far.shell("rm -f open starts");
        let run = lab.start_scenario(&gated, &TWO_HOSTS);
        wait_until("both at the gate", || lab.far.read("starts").len() == 5);
        for _ in 0..killed {
            let ssh = find(&lab.near, "ssh");
            process::signal(ssh, Signal::SIGKILL);
            wait_until("ssh to end", || !lab.near.processes().contains(&ssh));
        }
        lab.far.write("open", "");
        let summary = match killed {
            1 => run.finish(),
            _ => {
                run.finish().exits(3).says("the link was lost");
                lab.start(&["resume", "run.jsonl", "--json"]).finish()
            }
        };
        assert_each_trial_once(&summary.exits(0).json());
    }
}

#[test]
#[ignore = "slow"]
fn a_host_that_is_slower_than_the_rest_is_named() {
    let sandbox = Sandbox::new();
    let scenario = format!("{SWEEP}shell = 'sleep $PAUSE # {{n}}'");
    let spread = |second: &str| {
        let options = ["--via=env PAUSE=0.1", second, "--spread"];
        sandbox.run_scenario(&scenario, &options).exits(0).json()
    };
    assert_warns(&spread("--via=env PAUSE=0.4"), "#2 took");
    assert!(!warns(&spread("--via=env PAUSE=0.10"), "hosts d"));
}
