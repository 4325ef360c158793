//! The reports of load generators, and figures that are printed with a unit.

use crate::support::summary::{assert_ended, assert_warns, metric, trial};
use crate::support::{Sandbox, items};

/// Takes 2 ms for a request, and refuses every fourth one under /some.
const APP: &str = "import itertools, time
count = itertools.count()
def app(request, respond):
    time.sleep(0.002)
    is_refused = request['PATH_INFO'] == '/some' and next(count) % 4 == 0
    respond('503 Busy' if is_refused else '200 OK', [('Content-Length', '0')])
    return []";

#[test]
#[ignore = "needs gunicorn and wrk and ab and hey"]
fn refused_requests_fail_the_trial_unless_they_are_allowed() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", APP);
    let workload = |(label, tool, path, keys): (&str, &str, &str, &str)| {
        format!(
            "[[workload]]
            label = '{label}'
            command = 'gunicorn -b 127.0.0.1:{{port}} app:app'
            ready.shell = 'ab 127.0.0.1:{{port}}/'
            load.shell = '{tool} http://127.0.0.1:{{port}}/{path}; echo done'
            {keys}\n"
        )
    };
    let [wrk, ab, hey] = ["wrk -d1s -t1 -c1 --latency", "ab -n 100", "hey -n 100 -c 1"];
    let allowed = "load.max_failed = '30%'";
    let workloads = [
        ("sound", wrk, "", "load.metrics.p90_s = '(1)s test'"),
        ("refusing", wrk, "some", ""),
        ("ab", ab, "some", allowed),
        ("hey", hey, "some", allowed),
    ];
    let summary = sandbox.once_failing(&workloads.map(workload).concat());
    assert_ended(trial(&summary, "refusing"), "failed", "`max_failed`");
    assert_eq!(metric(trial(&summary, "sound"), "p90_s"), 1.0);
    for (label, failed) in [("sound", 0.0), ("ab", 25.0), ("hey", 25.0)] {
        let trial = trial(&summary, label);
        assert_eq!(trial["outcome"], "ok");
        assert_eq!(metric(trial, "failed_percent"), failed, "{label}");
        assert!((1.0..500.0).contains(&metric(trial, "requests_per_s")));
        for name in ["mean_latency_s", "p50_s", "slowest_s"] {
            assert!((0.002..1.0).contains(&metric(trial, name)), "{label}");
        }
    }
}

#[test]
#[ignore = "needs redis"]
fn each_form_of_redis_benchmarks_report_is_read() {
    let summary = Sandbox::new().once(
        r#"params.form = ["--dbnum 0", "-q", "--csv"]
        [workload]
        command = "redis-server --bind 127.0.0.1 --port {port}"
        ready.port = "{port}"
        load.shell = "redis-benchmark -p {port} -n 2000 -t set,get $(echo {form})""#,
    );
    for trial in items(&summary["trials"]) {
        assert!(metric(trial, "requests_per_s") > 100.0);
        assert!((1e-6..0.1).contains(&metric(trial, "p50_s")));
    }
    assert_warns(&summary, "several reports");
}

#[test]
#[ignore = "needs postgres"]
fn pgbenchs_skipped_transactions_count_as_failed() {
    let sandbox = Sandbox::unprivileged();
    sandbox.write("nap.sql", "select pg_sleep(0.01)");
    let bin = sandbox
        .shell("ls -d /usr/lib/postgresql/*/bin | tail -1")
        .stdout;
    let scenario = r#"run.setup = "BIN/initdb --no-sync pg"
        params.pace = ["-t 5", "-t 20 -R 1000 -L 1"]
        [workload]
        command = "BIN/postgres -D pg -k '' -h 127.0.0.1 -p {port}"
        ready.output = "ready to accept connections"
        load.shell = "BIN/pgbench -n -f nap.sql -h 127.0.0.1 -p {port} $(echo {pace}) postgres""#;
    let summary = sandbox.once_failing(&scenario.replace("BIN", bin.trim()));
    for trial in items(&summary["trials"]) {
        if trial["params"]["pace"] != "-t 5" {
            assert_ended(trial, "failed", "of the load's 20 requests failed");
            continue;
        }
        assert!((1.0..100.0).contains(&metric(trial, "requests_per_s")));
        assert!((0.01..1.0).contains(&metric(trial, "mean_latency_s")));
    }
}

#[test]
fn a_printed_unit_is_converted_whether_or_not_the_group_holds_it() {
    let summary = Sandbox::new().once(
        r#"params.figure = ["850.00us", "1.70ms", "1.20s"]
        workload.command = "echo Latency {figure}"
        workload.metrics = { wide_s = 'Latency (\S+)', narrow_s = 'Latency ([\d.]+)' }"#,
    );
    for name in ["wide_s", "narrow_s"] {
        let points = items(&summary["points"]).iter();
        let values = Vec::from_iter(points.map(|point| &point["metrics"][name]["mean"]));
        assert_eq!(values, [0.00085, 0.0017, 1.2]);
    }
}
