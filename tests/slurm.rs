//! `--via srun` and `--slurm`, on a real Slurm.

pub mod cluster;
mod queue;

use serde_json::Value;

use self::cluster::Cluster;
use crate::lifecycle::{GATED, find, ok_repeats};
use crate::spread::{SWEEP, assert_each_trial_once};
use crate::support::summary::{metric, trial};
use crate::support::{Sandbox, items, wait_until};

const VIA: &str = "--via=srun -n1 -c2 --unbuffered";

#[test]
#[ignore = "needs munge, slurmctld, slurmd and slurm-client"]
fn slurm_carries_a_run_and_a_cancelled_one_is_resumed() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    sandbox.write("job.toml", "[[workload]]\nnative = 'ring'\n[[workload]]\nlabel = 'job'\nshell = 'echo job=$SLURM_JOB_ID'\nmetrics = { job = 'job=(\\d+)' }");
    let summary = cluster
        .submit(&sandbox, &["run", "job.toml", "--json", "--repeats=2", VIA])
        .finish()
        .exits(0)
        .json();
    assert_eq!(
        (
            ok_repeats(&summary).len(),
            metric(trial(&summary, "job"), "job")
        ),
        (4, 1.0)
    );

    sandbox.write("gated.toml", GATED);
    let run = cluster.submit(
        &sandbox,
        &["run", "gated.toml", "--json", "--record=run.jsonl", VIA],
    );
    sandbox.wait_for_output("run.jsonl", "waiting");
    find(&sandbox, "scope-keeper");
    cluster.ask("scancel 2");
    run.finish().exits(3).says("spawnscope resume");
    sandbox.wait_until_empty();

    sandbox.write("open", "");
    let summary = cluster
        .submit(&sandbox, &["resume", "run.jsonl", "--json"])
        .finish()
        .exits(0)
        .json();
    assert_eq!(ok_repeats(&summary), [0, 1, 2, 3]);
    wait_until("an empty queue", || cluster.ask("squeue -h").is_empty());
}

#[test]
#[ignore = "needs munge, slurmctld, slurmd and slurm-client"]
fn srun_may_wait_in_the_queue_but_not_start_several_tasks_or_label_them() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    let exec = |via| cluster.submit(&sandbox, &["exec", "--json", "--via", via, "true"]);
    exec("srun -N1 -n2 --unbuffered")
        .finish()
        .exits(2)
        .says("srun -n1 -c2");
    exec("srun -n1 --label").finish().exits(2).says("--label");

    let blocker = cluster.ask("sbatch --parsable --exclusive -o /dev/null --wrap 'sleep 600'");
    wait_until("a full node", || {
        cluster.ask("squeue -h -o %T").trim() == "RUNNING"
    });
    let queued = exec("srun -n1 --unbuffered");
    wait_until("word of the queue", || {
        queued.stderr().contains("queued and waiting")
    });
    cluster.ask(&format!("scancel {blocker}"));
    queued.finish().exits(0);
}

#[test]
#[ignore = "needs munge, slurmctld, slurmd and slurm-client"]
fn an_array_runs_its_shares_at_once_and_is_one_run_by_one_name() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    // No trial ends until four tasks are in one.
    let meeting = "cd; touch at.$SLURM_ARRAY_TASK_ID; until [ $(ls at.* | wc -l) = 4 ]; do sleep 0.02; done; echo n={n} $GREETING";
    sandbox.write(
        "s.toml",
        format!("{SWEEP}shell = '{meeting}'\nmetrics = {{ hello = 'hello=(\\d)' }}"),
    );
    let submit = |args: &[&str]| cluster.submit(&sandbox, args).finish();
    let array = [
        "--slurm=-t 5",
        "--shards=4",
        "--host-setup=export GREETING=hello=7",
        "--record=run.jsonl",
    ];
    let summary = submit(&[&["run", "s.toml", "--json"], &array[..]].concat())
        .exits(0)
        .json();
    assert_each_trial_once(&summary);
    assert_eq!(metric(&summary["trials"][0], "hello"), 7.0);
    assert_eq!(summary["trials"][0]["host"], summary["hosts"][0]["name"]);

    let points = |summary: &Value| {
        Vec::from_iter(items(&summary["points"]).iter().map(|point| {
            (
                point["params"].clone(),
                point["metrics"]["wall_s"]["n"].clone(),
            )
        }))
    };
    let local = sandbox.shell(
        "SLURM_ARRAY_TASK_ID=0 GREETING=hello=7 $SPAWNSCOPE run s.toml --json --record=local.jsonl",
    );
    assert_eq!(points(&summary), points(&local.exits(0).json()));
    assert_eq!(points(&sandbox.summary("run.jsonl")), points(&summary));
    assert!(
        sandbox
            .run(&["compare", "local.jsonl", "run.jsonl"])
            .exits(0)
            .stdout
            .contains("n=4")
    );
    assert_each_trial_once(&submit(&["rerun", "run.jsonl", "--json"]).exits(0).json());

    submit(&["run", "s.toml", "--slurm=-p nowhere", "--record=no.jsonl"])
        .exits(3)
        .says("nowhere");
    assert_eq!(sandbox.shell("ls -d no.*").stdout, "");
    submit(&["run", "s.toml", "--slurm=", "--host-setup=false"])
        .exits(3)
        .says("--host-setup line failed");
}

/// Each task's second trial waits for the file `open`.
fn write_gated_sweep(sandbox: &Sandbox) {
    let gate = "cd; echo >> starts.$SLURM_ARRAY_TASK_ID; [ $(wc -l < starts.$SLURM_ARRAY_TASK_ID) -lt 2 ] || until [ -e open ]; do sleep 0.02; done # {n}";
    sandbox.write("s.toml", format!("{SWEEP}shell = '{gate}'"));
}

#[test]
#[ignore = "needs munge, slurmctld, slurmd and slurm-client"]
fn after_a_cancelled_task_and_a_requeued_one_resume_ends_with_every_trial_once() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    write_gated_sweep(&sandbox);
    let run = cluster.submit(
        &sandbox,
        &[
            "run",
            "s.toml",
            "--json",
            "--slurm=",
            "--shards=4",
            "--record=run.jsonl",
        ],
    );
    wait_until("four tasks at the gate", || {
        (0..4).all(|task| sandbox.read(&format!("starts.{task}")).len() == 2)
    });
    let resume = || {
        cluster
            .submit(&sandbox, &["resume", "run.jsonl", "--json"])
            .finish()
    };
    resume().exits(2).says("spawnscope replay");
    // Slurm holds a requeued task for `cred_expire`. If hurried, its node may refuse it as revoked.
    cluster.ask("scancel 1_0; SLURM_CONF=$PWD/slurm.conf scontrol requeue 1_1");
    wait_until("both to end", || {
        cluster
            .ask("squeue -h -r -t running,completing")
            .lines()
            .count()
            == 2
    });
    sandbox.write("open", "");
    run.finish()
        .exits(3)
        .says("without 3 trials (task 0: cancelled");
    assert_each_trial_once(&resume().exits(0).json());
    // Sixteen trials, and the two that were cut off.
    assert_eq!(sandbox.shell("cat starts.*").stdout.len(), 18);
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs munge, slurmctld, slurmd and slurm-client"]
fn the_screens_show_each_task_and_a_replay_can_cancel_the_array() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    write_gated_sweep(&sandbox);
    cluster
        .submit(
            &sandbox,
            &["run", "s.toml", "--slurm=-c2", "--shards=3", "--detach"],
        )
        .finish()
        .exits(0);
    let mut terminal = cluster.terminal(&sandbox, &["replay", "last"]);
    terminal.wait_for("trial");
    terminal.show("Log");
    terminal.wait_for("2 running, 1 pending (Resources)");
    terminal.send("S");
    terminal.wait_for("3 cancelled");
    sandbox.write("open", "");
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));
    sandbox.wait_until_empty();
}
