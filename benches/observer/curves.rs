//! Large sweeps: many series on the Curves screen, and many points in an export and a replay.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};

use crate::recording;
use crate::rig::{Rig, Running};
use crate::sweep::{Shape, Sweep};
use crate::table::{MIB, Row, medians, ms};
use crate::terminal::Terminal;
use crate::{Result, kernel};

const LIVE_TRIALS: usize = 40;
const TRIAL_TIME: Duration = Duration::from_millis(100);
const CURVES_TAB: &str = " Curves";

pub fn many_series(rig: &Rig) -> Result<Vec<Row>> {
    let (few, many) = (watch_curves(rig, 50)?, watch_curves(rig, 500)?);
    Ok(vec![Row::new(
        "the Curves screen, live, from 50 to 500 series",
        format!(
            "{:.1}× the CPU ({:.1}% to {:.1}% of a core)",
            many / few,
            100.0 * few,
            100.0 * many
        ),
        "≤ 12×",
        many <= 12.0 * few,
    )])
}

/// The share of a core that the UI takes while every series has a fit, and trials keep finishing.
fn watch_curves(rig: &Rig, series: usize) -> Result<f64> {
    let shape = Shape {
        series,
        sizes: 8,
        repeats: 5,
    };
    let path = rig.path("sweep.jsonl");
    let mut sweep = Sweep::create(rig, shape, &path)?;
    lock(&sweep.file)?;
    sweep.add_rounds(3)?;
    let mut terminal = Terminal::start(rig.spawnscope().arg("replay").arg(&path))?;
    let progress = format!("trial {}/", 3 * shape.series * shape.sizes);
    terminal.await_screen("the sweep to be read", |screen| {
        screen.contents().contains(&progress)
    })?;
    let text = terminal.screen().contents();
    let key = (text.split_once(CURVES_TAB)).and_then(|(before, _)| before.chars().last());
    terminal.press(key.ok_or("there is no Curves tab")?)?;
    terminal.await_screen("the fits", |screen| screen.contents().contains("R²"))?;

    let (start, before) = (Instant::now(), kernel::cpu(terminal.pid)?);
    for _ in 0..LIVE_TRIALS {
        sweep.add_trial()?;
        terminal.bytes_per_second(TRIAL_TIME);
    }
    Ok((kernel::cpu(terminal.pid)? - before) / start.elapsed().as_secs_f64())
}

/// A recording is followed as a live run for as long as its writer holds this lock.
fn lock(recording: &File) -> Result<()> {
    let whole_file = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    fcntl(recording, FcntlArg::F_OFD_SETLK(&whole_file))?;
    Ok(())
}

pub fn many_points(rig: &Rig) -> Result<Vec<Row>> {
    let shape = Shape {
        series: 100,
        sizes: 200,
        repeats: 2,
    };
    let path = rig.path("sweep.jsonl");
    Sweep::create(rig, shape, &path)?.complete()?;
    let memory = export_memory(rig, &path)?;
    let (seek, screen) = slowest_seek(rig, &path)?;
    fs::remove_file(path)?;
    Ok(vec![
        Row::new(
            "20,000 points in 100 fitted series, two trials each: JSON export",
            format!("{:.0} MiB", memory / MIB),
            "≤ 150 MiB",
            memory <= 150.0 * MIB,
        ),
        Row::new(
            "the same: a seek near the end, on the slowest screen",
            format!("{} on screen {screen}", ms(seek)),
            "≤ 30 ms",
            seek <= 0.03,
        ),
    ])
}

/// The export cannot get ahead of its pipe, so the last reading of its peak is from its end.
fn export_memory(rig: &Rig, recording: &Path) -> Result<f64> {
    let mut command = rig.spawnscope();
    command.args(["export", "--format=json"]).arg(recording);
    let mut export = Running(command.stdout(Stdio::piped()).spawn()?);
    let mut json = export.0.stdout.take().ok_or("the export has no output")?;
    let (mut peak, mut bytes) = (None, vec![0; 1 << 16]);
    while json.read(&mut bytes)? > 0 {
        peak = (kernel::figure(export.0.id(), "status", "VmHWM").ok()).or(peak);
    }
    let has_succeeded = export.0.wait()?.success();
    Ok(peak.filter(|_| has_succeeded).ok_or("the export failed")?)
}

/// Seeks over the last tenth of the run, where there are most results to compute. With the key of
/// the screen on which that took longest.
fn slowest_seek(rig: &Rig, path: &Path) -> Result<(f64, char)> {
    let (mut terminal, _) = recording::open(rig, path)?;
    terminal.press('L')?;
    terminal.await_screen("the end of the run", |screen| {
        screen.contents().contains("complete in")
    })?;
    let mut slowest = (0.0, '1');
    for screen in '1'..='8' {
        terminal.press(screen)?;
        let mut seek = |key| recording::time_seek(&mut terminal, key);
        let [back, forward] = medians(3, || Ok([seek('{')?, seek('}')?]))?;
        if back.max(forward) > slowest.0 {
            slowest = (back.max(forward), screen);
        }
    }
    Ok(slowest)
}
