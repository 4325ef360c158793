//! Asking Slurm about an array, with scripts in the place of its commands.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Finished, Sandbox};

/// The array waits in a hidden partition of the cluster `far`. Each line of `outages` is one timeout.
const SQUEUE: &str = r#"
[ ! -s outages ] || { sed -i 1d outages; echo 'Socket timed out' >&2; exit 1; }
case "$SQUEUE_USERS $* " in ' '*--clusters=far*' --all '*) [ -e ended ] || echo '0|PENDING|Priority';; esac"#;
const SBATCH: &str = r#"echo >> submissions; case "$*" in *--parsable*-Mfar*) echo '7;far';; esac"#;

fn submitted() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, script) in [("bin/squeue", SQUEUE), ("bin/sbatch", SBATCH)] {
        let path = sandbox.write(name, format!("#!/bin/sh\n{script}"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    }
    run(
        &sandbox,
        "exec --slurm=-Mfar --detach --record=run.jsonl true",
    )
    .exits(0);
    sandbox
}

fn run(sandbox: &Sandbox, arguments: &str) -> Finished {
    sandbox.shell(&format!(
        "PATH=$PWD/bin:$PATH SQUEUE_USERS=other $SPAWNSCOPE {arguments}"
    ))
}

#[test]
fn an_array_that_may_be_in_the_queue_is_never_submitted_again() {
    let sandbox = submitted();
    for timeouts in [0, 1, 100] {
        sandbox.write("outages", "\n".repeat(timeouts));
        let summary = run(&sandbox, "export run.jsonl --format=json").exits(0);
        assert_eq!(summary.json()["status"], "running");
        sandbox.write("outages", "\n".repeat(timeouts));
        run(&sandbox, "resume run.jsonl").exits(2).says("replay");
    }
    assert_eq!(sandbox.read("submissions").len(), 1);

    sandbox.write("outages", "\n");
    sandbox.write("ended", "");
    run(&sandbox, "resume run.jsonl")
        .exits(3)
        .says("ended without 1 trial");
    assert_eq!(sandbox.read("submissions").len(), 2);
}

#[test]
#[ignore = "slow"]
fn a_controller_that_never_answers_leaves_the_state_unknown() {
    let sandbox = submitted();
    sandbox.write("outages", "\n".repeat(100));
    run(&sandbox, "replay run.jsonl").says("unknown whether it is still running");
}
