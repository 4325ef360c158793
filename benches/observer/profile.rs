//! What a profile costs the watched program and the recording, and how fast its timeline is drawn.

use std::fs;
use std::process::Command;
use std::time::Instant;

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Row, medians, ms};
use crate::terminal::Terminal;

const EXPR_LOOP: &str = "for n in $(seq 300); do expr $n + 1; done > /dev/null";
const BUILD_SECONDS: f64 = 15.0;

fn exec(rig: &Rig, flags: &[&str], line: &str) -> Command {
    let _ = fs::remove_file(rig.recording());
    let mut command = rig.spawnscope();
    command
        .args(["exec", "--json", "--record"])
        .arg(rig.recording());
    command.args(flags).args(["--", "sh", "-c", line]);
    command
}

fn compile(rig: &Rig) -> Result<()> {
    fs::write(rig.path("profile.c"), include_str!("profile.c"))?;
    rig::stdout(rig.command("cc").args(["-O2", "-o", "job", "profile.c"])).map(drop)
}

pub fn slowdown(rig: &Rig) -> Result<Vec<Row>> {
    let wall = |flags| {
        let summary = serde_json::from_slice(&rig::stdout(&mut exec(rig, flags, EXPR_LOOP))?)?;
        rig::number(&summary, "/trials/0/metrics/wall_s")
    };
    let [ratio] = medians(15, || Ok([wall(&["--profile"])? / wall(&[])?]))?;
    let measure = "`exec --profile` on a shell loop of 300 `expr`, against `exec`";
    Ok(vec![Row::new(
        measure,
        format!("{ratio:.2}×"),
        "≤ 1.25×",
        ratio <= 1.25,
    )])
}

/// The job counts the time that is taken from it, which a machine's wandering speed does not change.
pub fn beside_perf(rig: &Rig) -> Result<Vec<Row>> {
    const SPIN: &str = "./job spin > lost";
    const PERF: &str =
        "record -qN -e cpu-clock:u -F 997 --call-graph dwarf,16384 -o perf.data sh -c";
    compile(rig)?;
    let percent_lost = |command: &mut Command| -> Result<f64> {
        rig::stdout(command)?;
        Ok(100.0
            * fs::read_to_string(rig.path("lost"))?
                .trim()
                .parse::<f64>()?)
    };
    let [alone, ours, perf] = medians(9, || {
        Ok([
            percent_lost(rig.command("sh").args(["-c", SPIN]))?,
            percent_lost(&mut exec(rig, &["--profile"], SPIN))?,
            percent_lost(rig.command("perf").args(PERF.split(' ')).arg(SPIN))?,
        ])
    })?;
    Ok(vec![Row::new(
        "time taken from a CPU-bound job by `exec --profile`, and by `perf record` at the same rate",
        format!("{:.2}% and {:.2}%", ours - alone, perf - alone),
        "no more than perf",
        ours <= perf,
    )])
}

pub fn size(rig: &Rig) -> Result<Vec<Row>> {
    let function =
        |n| format!("int f{n}(int x) {{ int s = 0; while (x--) s += x % {n}1; return s; }}\n");
    fs::write(rig.path("many.c"), String::from_iter((1..30).map(function)))?;
    let line = format!(
        "seq 100000 | timeout {BUILD_SECONDS} xargs -P0$(nproc) -I@ cc -O2 -c many.c -o /dev/null; true"
    );
    rig::stdout(&mut exec(rig, &["--profile"], &line))?;
    let recording = fs::read_to_string(rig.recording())?;
    let (_, rest) = recording
        .split_once("\"timeline\":\"")
        .ok_or("no timeline was recorded")?;
    let megabytes = rest.find('"').unwrap_or_default() as f64 / 1e6 * 60.0 / BUILD_SECONDS;
    let measure = "recording: the timeline of compiling on all cores, for each minute";
    Ok(vec![Row::new(
        measure,
        format!("{megabytes:.2} MB"),
        "≤ 5 MB",
        megabytes <= 5.0,
    )])
}

pub fn zoom(rig: &Rig) -> Result<Vec<Row>> {
    compile(rig)?;
    rig::stdout(&mut exec(rig, &["--profile"], "./job rally"))?;
    let mut terminal = Terminal::start(rig.spawnscope().arg("replay").arg(rig.recording()))?;
    terminal.await_tabs()?;
    terminal.press('L')?;
    terminal.await_screen("the last tab", |it| it.contents().contains(" Timeline"))?;
    let tabs = terminal.screen().contents();
    let number = tabs
        .split(" Timeline")
        .next()
        .and_then(|it| it.chars().last());
    terminal.press(number.ok_or("the tab has no number")?)?;
    terminal.await_screen("a timeline that was cut", |it| {
        it.contents().contains(": the first ")
    })?;
    let mut time = |key| -> Result<f64> {
        std::thread::sleep(std::time::Duration::from_millis(80));
        terminal.catch_up();
        let (before, start) = (terminal.screen().contents(), Instant::now());
        terminal.press(key)?;
        terminal.await_screen("another view", |it| it.contents() != before)?;
        Ok(start.elapsed().as_secs_f64())
    };
    let times = medians(5, || Ok([time('+')?, time('>')?, time('<')?, time('-')?]))?;
    let slowest = times.into_iter().fold(0.0, f64::max);
    let measure = "a zoom or pan on a timeline of a million intervals";
    Ok(vec![Row::new(
        measure,
        ms(slowest),
        "≤ 30 ms",
        slowest <= 0.03,
    )])
}
