//! What attaching and profiling cost a running Erlang node, and how soon its troubles are named.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use nix::unistd::Pid;

use crate::Result;
use crate::rig::{self, Rig, Running};
use crate::table::{Change, Row};

const WINDOW: Duration = Duration::from_secs(15);
const PROFILE_ROUNDS: usize = 8;
/// The probe's start is no part of a profile's steady cost.
const PROFILE_START: Duration = Duration::from_secs(1);
const PROFILED: Duration = Duration::from_secs(4);

/// A node on loopback, with no epmd.
struct Node {
    beam: Running,
    name: String,
    port: String,
}

impl Node {
    /// `erl` is the command up to the flags that name the node.
    fn start(erl: &mut Command, alive: &str) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let (name, port) = (format!("{alive}@127.0.0.1"), port.to_string());
        erl.args(["-noshell", "-name", &name, "-start_epmd", "false"])
            .args(["-erl_epmd_port", &port, "-setcookie", "bench"])
            .args(["-kernel", "inet_dist_use_interface", "{127,0,0,1}"]);
        let beam = Running(erl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        Ok(Self { beam, name, port })
    }

    fn cpu(&self) -> Result<f64> {
        let clock = nix::time::clock_getcpuclockid(Pid::from_raw(self.beam.0.id() as i32))?;
        Ok(Duration::from(clock.now()?).as_secs_f64())
    }

    fn attach(&self, rig: &Rig, time: Duration) -> Command {
        let mut command = rig.spawnscope();
        command.env("RELEASE_COOKIE", "bench");
        command.args(["attach", &self.name, "--port", &self.port]);
        command.args(["--timeout", &format!("{time:?}")]);
        command
    }

    /// A rally's round trips and CPU time so far.
    fn progress(&mut self) -> Result<[f64; 2]> {
        let (beam, mut line) = (&mut self.beam.0, String::new());
        writeln!(beam.stdin.as_mut().ok_or("no stdin")?)?;
        BufReader::new(beam.stdout.as_mut().ok_or("no stdout")?).read_line(&mut line)?;
        Ok([line.trim().parse()?, self.cpu()?])
    }
}

pub fn attach(rig: &Rig) -> Result<Vec<Row>> {
    let sources = ["tests/programs/shop.erl", "benches/observer/rally.erl"];
    let sources = sources.map(|it| format!("{}/{it}", env!("CARGO_MANIFEST_DIR")));
    rig::stdout(rig.command("erlc").args(sources))?;
    let mut rows = large_node(rig)?;
    rows.push(profile(rig)?);
    Ok(rows)
}

fn large_node(rig: &Rig) -> Result<Vec<Row>> {
    let mut erl = rig.command("erl");
    let node = Node::start(erl.args(["-run", "shop", "main", "100000"]), "shop")?;
    rig::until("the node", || rig.path("ready").exists().then_some(()))?;
    let cpu_in = |time| -> Result<f64> {
        let start = node.cpu()?;
        sleep(time);
        Ok(100.0 * (node.cpu()? - start) / time.as_secs_f64())
    };
    sleep(WINDOW / 5);
    let alone = cpu_in(WINDOW)?;
    let mut command = node.attach(rig, 4 * WINDOW);
    let mut watcher = rig::quietly(
        command
            .arg("--headless")
            .arg("--record")
            .arg(rig.path("node.jsonl")),
    )?;
    let first = cpu_in(WINDOW)? - alone;
    let early = std::fs::read_to_string(rig.path("node.jsonl"))?;
    let later = cpu_in(3 * WINDOW)? - alone;
    watcher.0.wait()?;
    let named = ["\"leaker\"", "\"clogged\""]
        .iter()
        .filter(|it| early.contains(*it))
        .count();
    let cost = |measure: &str, percent: f64| {
        Row::new(
            measure,
            format!("{percent:.2}% of a core"),
            "≤ 1%",
            percent <= 1.0,
        )
    };
    Ok(vec![
        cost(
            "attach: CPU of a node with 100,000 processes, first 15 s",
            first,
        ),
        Row::new(
            "the same: of a leak and a growing mailbox, named by then",
            named.to_string(),
            "2",
            named == 2,
        ),
        cost("the same: CPU in the next 45 s", later),
    ])
}

/// Two like nodes take turns at being profiled. They share one core, so that both see the same
/// machine. Each has half of it, so work that the probe does by the clock counts twice.
fn profile(rig: &Rig) -> Result<Row> {
    let start = |alive| {
        let mut erl = rig.command("taskset");
        Node::start(
            erl.args(["-c", "0", "erl", "+S", "1", "-s", "rally", "main"]),
            alive,
        )
    };
    let (mut profiled, mut other) = (start("left")?, start("right")?);
    let mut ratios = Vec::new();
    for _ in 0..PROFILE_ROUNDS {
        profiled.progress()?;
        let mut command = profiled.attach(rig, 2 * PROFILE_START + PROFILED);
        let mut profiler = rig::quietly(command.args(["--profile", "--headless"]))?;
        sleep(PROFILE_START);
        let before = [profiled.progress()?, other.progress()?];
        sleep(PROFILED);
        let after = [profiled.progress()?, other.progress()?];
        if !profiler.0.wait()?.success() {
            return Err("the profile failed".into());
        }
        let pace = |it: usize| (after[it][0] - before[it][0]) / (after[it][1] - before[it][1]);
        ratios.push(pace(1) / pace(0));
        std::mem::swap(&mut profiled, &mut other);
    }
    let change = Change::of(&ratios)?;
    Ok(Row::new(
        "attach --profile: a node that only passes messages, on half a core",
        change.to_string(),
        "≤ +5%",
        change.high <= 5.0,
    ))
}
