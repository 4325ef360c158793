//! Debian's gunicorn and nginx under wrk, against the kernel's own figures.

use crate::support::summary::{cpu_seconds, metric};
use crate::support::{Sandbox, assert_near, items};

#[test]
#[ignore = "needs gunicorn and wrk"]
fn gunicorns_memory_and_cpu_are_the_kernels() {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "server"]).exits(0);
    sandbox.write(
        "load",
        r#"tree="$(cat pid) $(cat /proc/$(cat pid)/task/*/children)"
        sum() { for pid in $tree; do cat /proc/$pid/$1; done | awk "$2 END { print n }"; }
        before=$(sum schedstat '{ n += $1 / 1e9 }')
        wrk -d1s http://127.0.0.1:$1/; sleep 0.3
        echo cpu=$(sum schedstat "BEGIN { n = -$before } { n += \$1 / 1e9 }") pss=$(sum smaps_rollup '/^Pss:/ { n += $2 }')"#,
    );
    let summary = sandbox.once(
        r#"[workload]
        command = "gunicorn --preload -w 3 --pid pid -b 127.0.0.1:{port} table_app:app"
        ready.port = "{port}"
        load = { command = "sh load {port}", metrics = { cpu = 'cpu=(\S+)', pss = 'pss=(\d+)' } }"#,
    );
    let trial = &summary["trials"][0];
    let (cpu, pss) = (metric(trial, "cpu"), 1024.0 * metric(trial, "pss"));
    assert_near(&cpu_seconds(trial).into(), cpu, 0.05 * cpu);
    assert_near(&trial["metrics"]["loaded_pss_bytes"], pss, 0.03 * pss);
}

#[test]
#[ignore = "needs nginx and wrk"]
fn an_nginx_sweep_gives_requests_a_second_over_workers() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "nginx.in",
        "worker_processes WORKERS; pid nginx.pid; error_log stderr; events {}
         http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
                uwsgi_temp_path .; scgi_temp_path .;
                server { listen 127.0.0.1:PORT; return 200 hello; } }",
    );
    let summary = sandbox.once(
        r#"params.workers = [1, 2]
        run.prepare = "sed 's/WORKERS/{workers}/; s/PORT/{port}/' nginx.in > nginx.conf"
        curve.y = "requests_per_s"
        [workload]
        shell = "exec /usr/sbin/nginx -p $PWD -c nginx.conf -e stderr"
        ready.port = "{port}"
        stop_signal = "QUIT"
        load = { command = "wrk -d1s http://127.0.0.1:{port}/" }"#,
    );
    assert_eq!(items(&summary["points"]).len(), 2);
    for trial in items(&summary["trials"]) {
        assert!(metric(trial, "requests_per_s") > 100.0 && cpu_seconds(trial) > 0.0);
    }
    sandbox.wait_until_empty();
}
