//! The commands of the guides and of the README's jobs work as typed, and show what the text says.

mod reader;

use self::reader::{Reader, commands_of};
use crate::docs::{blocks, page};
use crate::process_details::nginx::start_nginx;
use crate::remote::lab::{Lab, free_port};
use crate::slurm::cluster::Cluster;
use crate::support::summary::{MIB, metric};
use crate::support::{
    Sandbox, Terminal, assert_near, items, number, process, wait_for, wait_until,
};

#[track_caller]
fn quit(mut terminal: Terminal) {
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[track_caller]
fn pid_in(sandbox: &Sandbox, file: &str) -> u32 {
    wait_for(file, || sandbox.read(file).trim().parse().ok())
}

#[test]
#[ignore = "needs erl and xz"]
fn compare_two_things() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("compare-two-things", &sandbox);
    reader.run_through("bench").says("gzip is").says("than xz");
    reader.run_through("-L").says("level=1");
    reader.run_through("--erlang").says("lists:max(L) is");
    reader.run_through("compare").says("better");
}

#[test]
#[ignore = "needs python3"]
fn find_a_leak() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("find-a-leak", &sandbox);
    let watched = reader.run_through("attach");
    reader.run_through("kill");
    watched
        .says("memory keeps rising")
        .says("descriptors keep rising");
}

#[test]
fn mark_a_class() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("mark-a-class", &sandbox);
    let table = reader.run_through("--format md").stdout;
    let guide = page("docs/guides/mark-a-class.md");
    let rows = Vec::from_iter(guide.lines().filter(|line| line.starts_with("| s0")));
    assert!(
        table.replace('\\', "").contains(&rows.join("\n")),
        "{table}"
    );
    assert!(sandbox.read("marks.csv").contains("\ns01,2,holds,holds\n"));
}

#[test]
#[ignore = "needs git"]
fn gate_a_pull_request() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("gate-a-pull-request", &sandbox);
    let finished = reader.run_through("--git").says("exit status 1");
    finished.says("the gate fails at revision=HEAD: more than 5% higher");
}

#[test]
#[ignore = "needs elixir"]
fn measure_your_own_code() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("measure-your-own-code", &sandbox);
    reader.run_through("check").says("8 points");
    reader.run_through("predict").says("workers=2");
    reader.run_through("cache.toml");
    let cache = sandbox.summary("last");
    assert_eq!(items(&cache["trials"]).len(), 6);
    for trial in items(&cache["trials"]) {
        assert!(metric(trial, "calls_per_s") > 0.0);
        // A call of the server is a message each way, and a lookup of an integer allocates nothing.
        let is_server = trial["params"]["store"] == "server";
        let allocates = metric(trial, "allocated_bytes") > 100.0;
        assert_eq!(allocates, is_server, "{trial}");
    }
}

#[test]
#[ignore = "needs python3"]
fn how_many_clients_fit() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("how-many-clients-fit", &sandbox);
    let run = reader.run_through("run clients.toml");
    run.says("at rest").says("One more adds").says("would fill");
    reader
        .run_through("--until")
        .says("reaches 512 MiB at clients=");

    let until = |goal| sandbox.run(&["predict", "last", "--json", "--until", goal]);
    let found = &until("loaded_pss_bytes=512MiB").exits(0).json()["predictions"][0];
    let [clients, low, high] = [
        &found["at"]["clients"],
        &found["at_ci95"]["clients"][0],
        &found["at_ci95"]["clients"][1],
    ]
    .map(|it| it.as_f64().unwrap());
    assert!(
        (80.0..128.0).contains(&clients) && low < clients && clients < high,
        "{found}"
    );
    until("loaded_pss_bytes=1KiB")
        .exits(2)
        .says("never reaches");
    until("loaded_pss_bytes=plenty")
        .exits(2)
        .says("is not a value");
    until("loaded_pss=1GiB").exits(2).says("loaded_pss_bytes");
}

#[test]
#[ignore = "needs gunicorn and wrk"]
fn size_a_server() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("size-a-server", &sandbox);
    reader.run_through("new server");
    let guide = page("docs/guides/size-a-server.md");
    let (_, printed) = blocks(&guide).find(|block| block.0 == "toml").unwrap();
    let keys = |text: &str| text.parse::<toml::Table>().unwrap();
    assert_eq!(keys(&sandbox.read("server.toml")), keys(printed));

    reader.run_through("predict").says("loaded PSS");
    for trial in items(&sandbox.summary("last")["trials"]) {
        assert!(metric(trial, "requests_per_s") > 0.0);
        assert!(metric(trial, "loaded_pss_bytes") > metric(trial, "ready_pss_bytes"));
    }

    reader.run_through("--daemon");
    let server = pid_in(&sandbox, "server.pid");
    let mut terminal = reader.open("attach");
    // The server handles HUP by the time it has workers.
    let children = || sandbox.shell(&format!("pgrep -P {server}")).stdout;
    let old = wait_for("two workers", || {
        Some(children()).filter(|pids| pids.lines().count() == 2)
    });
    terminal.wait_for(old.lines().last().unwrap());
    terminal.send("m");
    terminal.wait_for("growth");
    reader.run_through("-HUP");
    let new = wait_for("a new worker", || {
        let mut pids = Vec::from_iter(children().lines().map(str::to_owned));
        pids.retain(|pid| !old.lines().any(|known| known == pid));
        pids.pop()
    });
    terminal.wait_for(&new);
    quit(terminal);
    assert!(process::is_alive(server));
    reader.run_through("kill");
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs erl"]
fn what_is_wrong_with_a_node() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("what-is-wrong-with-a-node", &sandbox)
        .with("ERL_EPMD_ADDRESS", "127.0.0.1")
        .with("ERL_EPMD_PORT", free_port().to_string())
        .with("RELEASE_COOKIE", "");
    reader.run_through("-detached");
    let node = pid_in(&sandbox, "shop.pid");
    let mut terminal = reader.open("attach");
    terminal.wait_for("orders");
    quit(terminal);
    reader.run_through("--headless").says("cannot keep up");
    let summary = sandbox.summary("last");
    let processes = items(&summary["node"]["processes"]);
    let orders = processes.iter().find(|process| process["name"] == "orders");
    assert!(number(&orders.unwrap()["mailbox"]) > 0.0);
    assert!(orders.unwrap()["stack"].to_string().contains("take_orders"));
    reader.run_through("kill");
    wait_until("the node to stop", || !process::is_alive(node));
}

#[test]
#[ignore = "needs erl"]
fn find_out_why() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("find-out-why", &sandbox);
    reader
        .run_through("exec")
        .says("expr was started 100 times, for ");
    let summary = sandbox.summary("last");
    let programs = items(&summary["profiles"][0]["programs"]);
    let expr = programs.iter().find(|program| program["name"] == "expr");
    assert_eq!(expr.unwrap()["count"], 100);
    reader.run_through("export");
    assert!(sandbox.read("why.html").contains("lists:member/2"));
}

#[test]
#[ignore = "slow"]
fn see_why_it_does_not_scale() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("see-why-it-does-not-scale", &sandbox);
    reader.run_through("run").says("On 2 cores this would take");
    reader.run_through("export");
    reader.run_through("export");
    assert!(sandbox.read("timeline.trace.json").contains("timeline of"));
}

#[test]
#[ignore = "slow"]
fn teach_a_class() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::of_guide("teach-a-class", &sandbox);
    let mut terminal = reader.open("replay");
    terminal.wait_for("child 4");
    quit(terminal);
    reader.run_through("export");
    let summary = sandbox.summary("last");
    let prediction = items(&summary["expectations"]).last().unwrap();
    assert_near(&prediction["value"], 512.0 * MIB, 32.0 * MIB);
    assert!(sandbox.read("report.html").contains("double the memory"));
}

#[test]
#[ignore = "needs sshd, munge, slurmctld, slurmd and slurm-client"]
fn use_a_cluster() {
    let (lab, cluster) = (Lab::new(), Cluster::start());
    let mut reader = Reader::of_guide("use-a-cluster", &lab.near)
        .with("SPAWNSCOPE_SSH", lab.ssh())
        .with("SLURM_CONF", cluster.config().to_str().unwrap())
        .with("XDG_CACHE_HOME", lab.near.path("cache").to_str().unwrap());
    let trials = || items(&lab.near.summary("last")["trials"]).len();
    for command in ["--host lab2", "--spread"] {
        reader.run_through(command);
        assert_eq!(trials(), 8);
    }
    reader.run_through("replay").says("4 of 4 trials");
    reader.run_through("--via");
    assert_eq!(trials(), 4);
    reader.run_through("--slurm");
    assert_eq!(trials(), 8);
    reader.run_through("resume").says("nothing to resume");
}

/// A job's commands are left to the test of its guide, if that has the same ones.
#[test]
#[ignore = "needs nginx"]
fn the_readmes_jobs() {
    let readme = page("README.md");
    let jobs = readme.split("\n## ").find(|part| part.starts_with("Jobs"));
    let mut commands = Vec::new();
    for job in jobs.unwrap().lines().filter(|line| line.starts_with("- ")) {
        let guide = job.split(['(', ')']).find(|part| part.ends_with(".md"));
        let in_guide = guide.map(commands_of).unwrap_or_default();
        let own = job.split('`').skip(1).step_by(2).map(str::to_owned);
        commands.extend(own.filter(|command| !in_guide.contains(command)));
    }

    let sandbox = Sandbox::new();
    let _nginx = start_nginx(&sandbox, free_port());
    pid_in(&sandbox, "nginx.pid");
    let mut reader = Reader::new(commands, &sandbox);
    // The machine may run other copies of nginx, so pgrep is confined to this one.
    sandbox.write(
        "pgrep",
        "#!/bin/sh\nexec /usr/bin/pgrep -F nginx.pid \"$@\"\n",
    );
    sandbox.shell("install pgrep bin").exits(0);

    reader.run_through("exec").says("wall");
    reader.run_through("run command.toml").says("blocks");
    let mut terminal = reader.open("attach");
    terminal.wait_for("nginx: worker");
    quit(terminal);
    reader.run_through("export");
    assert!(sandbox.read("report.html").contains("nginx: worker"));
}
