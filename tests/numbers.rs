//! CPU and memory figures for process trees that are awkward to measure.

use serde_json::Value;

use crate::support::summary::{
    MIB, assert_warns, children, cpu_seconds, metric, peak_mib, trial, warns,
};
use crate::support::{Row, Running, Sandbox, assert_near, items, number, wait_until};

fn with_subject(sandbox: Sandbox) -> Sandbox {
    sandbox.compile("subject");
    sandbox
}

fn start_subject(sandbox: &Sandbox, args: &[&str]) -> Running {
    sandbox.start(
        &[
            &["exec", "--json", "--record=run.jsonl", "--", "./subject"],
            args,
        ]
        .concat(),
    )
}

fn release(sandbox: &Sandbox, running: Running) -> Value {
    sandbox.write("go", "");
    running.finish().exits(0).json()
}

#[test]
fn a_small_job_after_a_large_one_reports_its_own_peak() {
    let summary = Sandbox::new().once(
        r#"
        workload = [
            { label = "large", native = "cow", params = { memory = "200MiB", children = 0, duration = "1ms" } },
            { label = "small", native = "cow", params = { memory = "5MiB", children = 0, duration = "1ms" } },
        ]
        run.seed = 1
        "#,
    );
    assert_near(
        &trial(&summary, "large")["metrics"]["peak_rss_bytes"],
        210.0 * MIB,
        15.0 * MIB,
    );
    assert_near(
        &trial(&summary, "small")["metrics"]["peak_rss_bytes"],
        15.0 * MIB,
        15.0 * MIB,
    );
}

#[test]
fn a_trial_that_is_not_sampled_has_times_and_no_pss() {
    let summary = Sandbox::new().once("workload.command = ['true']\nrun.sample_every = '1h'");
    let trial = &summary["trials"][0];
    assert!(metric(trial, "wall_s") > 0.0 && metric(trial, "minor_faults") > 0.0);
    assert_eq!(
        metric(trial, "peak_rss_bytes"),
        metric(trial, "max_rss_bytes")
    );
    assert_eq!(trial["metrics"]["peak_pss_bytes"], Value::Null);
}

#[test]
#[ignore = "needs top"]
fn memory_agrees_with_top() {
    let sandbox = with_subject(Sandbox::new());
    let running = start_subject(&sandbox, &["hold", "64"]);
    let processes = sandbox.wait_for_samples("run.jsonl", |all| {
        all.iter()
            .any(|process| process["rss_shmem_bytes"] == (33 << 20).to_string())
    });
    let top = sandbox
        .shell(&format!(
            "top -b -n 1 -e k -p {} | tail -n 1",
            processes[0]["pid"]
        ))
        .exits(0)
        .stdout;
    let [resident, shared] = [5, 6].map(|column| {
        top.split_whitespace()
            .nth(column)
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    });

    let summary = release(&sandbox, running);
    let [anon, shmem, file] = ["rss_anon_bytes", "rss_shmem_bytes", "rss_file_bytes"]
        .map(|name| peak_mib(&summary["trials"][0]["processes"][0], name));
    assert_near(&anon.into(), 64.0, 1.0);
    assert_near(&(anon + shmem + file).into(), resident, 1.0);
    assert_near(&(shmem + file).into(), shared, 1.0);
}

#[test]
#[ignore = "slow"]
fn an_orphan_is_ended_and_counted_so_far() {
    let sandbox = with_subject(Sandbox::new());
    let summary = sandbox.once("workload.command = ['./subject', 'orphan', '250']");
    assert!(cpu_seconds(&summary["trials"][0]) >= 0.24, "{summary}");
    assert_warns(&summary, "outlived the first");
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn an_orphan_is_counted_in_full_when_the_tree_is_waited_for() {
    let sandbox = with_subject(Sandbox::new());
    sandbox.write("go", "");
    let summary =
        sandbox.once("workload = { command = ['./subject', 'orphan', '250'], wait = 'tree' }");
    assert_near(&cpu_seconds(&summary["trials"][0]).into(), 0.55, 0.06);
    assert!(!warns(&summary, "outlived"));
}

#[test]
#[ignore = "slow"]
fn children_of_a_parent_that_ignores_sigchld_count_as_a_lower_bound() {
    let summary = with_subject(Sandbox::new()).once(
        "workload.command = ['./subject', 'ignore-children', '600']\nrun.sample_every = '20ms'",
    );
    let trial = &summary["trials"][0];
    let least = ["user_s", "system_s"].map(|name| number(&trial["lower_bounds"][name]));
    assert_near(&(least[0] + least[1]).into(), 0.4, 0.25);
    assert!(trial["metrics"]["user_s"].is_null());
    assert_warns(&summary, "lower bound");
}

#[test]
#[ignore = "needs time"]
fn a_storm_of_short_children_totals_what_the_kernel_says() {
    let sandbox = with_subject(Sandbox::new());
    let summary = sandbox.once("workload.command = ['/usr/bin/time', '-o', 'times', '-f', '%U %S', './subject', 'storm', '500']\nrun.peak_trials = false");
    let times: Vec<f64> = sandbox
        .read("times")
        .split_whitespace()
        .map(|time| time.parse().unwrap())
        .collect();
    let trial = &summary["trials"][0];
    assert!(cpu_seconds(trial) >= 0.5);
    // time(1) cuts to hundredths, and leaves out its own use.
    assert_near(&trial["metrics"]["user_s"], times[0], 0.025);
    assert_near(&trial["metrics"]["system_s"], times[1], 0.025);
    assert!(
        items(&trial["processes"])
            .iter()
            .all(|process| process["user_s"].as_f64().is_none_or(|time| time >= 0.0))
    );
}

#[test]
fn odd_process_names_shift_no_fields_and_reach_no_terminal() {
    let sandbox = with_subject(Sandbox::new());
    let running = start_subject(&sandbox, &["names"]);
    let parts = ["a b", "x) R 1 (", "lines", "red"];
    sandbox.wait_for_samples("run.jsonl", |all| {
        parts
            .iter()
            .all(|part| all.iter().any(|process| process["name"].contains(part)))
    });

    let summary = release(&sandbox, running);
    let named = children(&summary["trials"][0]);
    assert_eq!(named.len(), 4);
    assert!(named.iter().all(
        |process| peak_mib(process, "rss_anon_bytes") < 2.0 && number(&process["user_s"]) < 1.0
    ));
    for command in [
        &["replay", "run.jsonl"][..],
        &["export", "run.jsonl", "--format=md"],
        &["export", "run.jsonl", "--format=samples"],
    ] {
        assert!(
            !sandbox.run(command).exits(0).stdout.contains('\x1b'),
            "{command:?}"
        );
    }
}

#[test]
fn what_proc_does_not_tell_is_null_and_never_zero() {
    let sandbox = with_subject(Sandbox::unprivileged());
    let running = start_subject(&sandbox, &["opaque"]);
    sandbox.wait_for_samples("run.jsonl", |all| {
        all.len() == 4
            && all
                .iter()
                .any(|process| process["name"] == "plain" && !process["pss_bytes"].is_empty())
    });

    let summary = release(&sandbox, running);
    let processes = items(&summary["trials"][0]["processes"]);
    for process in processes {
        assert!(
            process["peak"]["pss_bytes"] != 0 && process["peak"]["rss_anon_bytes"] != 0,
            "{process}"
        );
    }
    let secretive = processes
        .iter()
        .find(|process| process["name"] == "secretive")
        .unwrap();
    assert!(
        secretive["peak"]["pss_bytes"].is_null() && peak_mib(secretive, "rss_anon_bytes") > 0.0,
        "{secretive}"
    );
}

#[test]
#[ignore = "slow"]
fn more_processes_than_file_descriptors_are_all_seen() {
    let sandbox = with_subject(Sandbox::new());
    let running = sandbox.spawn(sandbox.program("sh").args([
        "-c",
        "ulimit -n 256; exec $SPAWNSCOPE exec --json --record run.jsonl -- ./subject crowd 1250",
    ]));
    sandbox.wait_for_samples("run.jsonl", |all| all.len() == 1251);
    assert_eq!(
        children(&release(&sandbox, running)["trials"][0]).len(),
        1250
    );
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn one_of_many_sleepers_is_seen_to_wake_and_its_time_counts_once() {
    let sandbox = with_subject(Sandbox::new());
    let running = start_subject(&sandbox, &["waker", "400"]);
    let waker = |all: &[Row]| all.iter().find(|it| it["name"] == "waker").cloned();
    let all = sandbox.wait_for_samples("run.jsonl", |all| waker(all).is_some());
    let pid = waker(&all).unwrap()["pid"].clone();
    let totals = || -> Vec<f64> {
        let recording = sandbox.read("run.jsonl");
        let cpu = |line| {
            let record: Value = serde_json::from_str(line).ok()?;
            let total = record.pointer("/e/sample/total")?;
            Some((number(&total[0]) + number(&total[1])) / 1e6)
        };
        recording.lines().filter_map(cpu).collect()
    };
    let wake_from_long_sleep = || {
        let samples = totals().len();
        wait_until("a long sleep", || totals().len() > samples + 15);
        sandbox.shell(&format!("kill -USR1 {pid}")).exits(0);
    };

    wake_from_long_sleep();
    let all = sandbox.wait_for_samples("run.jsonl", |all| {
        let anon = waker(all).and_then(|it| it["rss_anon_bytes"].parse::<f64>().ok());
        anon >= Some(64.0 * MIB) && waker(all).is_some_and(|it| it["state"] == "S")
    });
    let times = ["user_s", "system_s"].map(|name| waker(&all).unwrap()[name].clone());
    let used: f64 = times.iter().map(|time| time.parse::<f64>().unwrap()).sum();
    assert!(used >= 0.3, "{times:?}");
    let before_its_end = totals().pop().unwrap();

    wake_from_long_sleep();
    sandbox.wait_for_record("run.jsonl", &format!("\"gone\":[{pid}]"));
    assert_near(&totals().pop().unwrap().into(), before_its_end, 0.2);
    let summary = release(&sandbox, running);
    assert!(cpu_seconds(&summary["trials"][0]) >= used - 0.02);
    sandbox.wait_until_empty();
}

#[test]
fn the_workload_keeps_the_users_limits_and_signal_dispositions() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "report",
        "{ ulimit -Sn; exec grep -E 'SigIgn|SigBlk' /proc/self/status; } > $1",
    );
    sandbox.shell("ulimit -Sn 300; trap '' USR1 HUP; sh report direct && $SPAWNSCOPE exec -- sh report measured").exits(0);
    assert!(sandbox.read("direct").starts_with("300\n"));
    assert_eq!(sandbox.read("measured"), sandbox.read("direct"));
}

#[test]
fn a_workload_is_confined_to_the_chosen_cpu() {
    let cpu = nix::sched::sched_getcpu().unwrap();
    let sandbox = Sandbox::new();
    sandbox.once(&format!(
        "workload.shell = 'grep Cpus_allowed_list /proc/self/status > allowed'\nrun.cpus = [{cpu}]"
    ));
    assert_eq!(
        sandbox.read("allowed"),
        format!("Cpus_allowed_list:\t{cpu}\n")
    );
}
