//! What a trial costs, seen on a program that does nothing.

use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::Result;
use crate::kernel::{self, Observer};
use crate::rig::{self, Rig};
use crate::table::{Row, medians, ms};

const TRIALS: usize = 1000;

fn path_of_true() -> Result<String> {
    Ok(rig::find_program("true")
        .ok_or("`true` is not on PATH")?
        .display()
        .to_string())
}

fn run_true(rig: &Rig, trials: usize) -> Result<Command> {
    rig.run_text(
        &format!("command = {}", json!([path_of_true()?])),
        &format!("repeats = {trials}"),
    )
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

pub fn against_hyperfine(rig: &Rig) -> Result<Vec<Row>> {
    let [wall, whole, their_wall, their_whole] = medians(5, || {
        let (ours, whole) = timed(|| rig::stdout(run_true(rig, TRIALS)?.arg("--json")))?;
        let args = [
            "-N",
            "--runs",
            &TRIALS.to_string(),
            "--export-json",
            "hyperfine.json",
            &path_of_true()?,
        ];
        let (_, their_whole) = timed(|| rig::stdout(rig.command("hyperfine").args(args)))?;
        let theirs = serde_json::from_slice(&std::fs::read(rig.path("hyperfine.json"))?)?;
        let their_wall = rig::number(&theirs, "/results/0/summary/time_wall_clock/median")
            .or_else(|_| rig::number(&theirs, "/results/0/median"))?;
        Ok([
            rig::number(
                &serde_json::from_slice(&ours)?,
                "/points/0/metrics/wall_s/median",
            )?,
            whole,
            their_wall,
            their_whole,
        ])
    })?;
    let figure = |ours: f64, theirs: f64| {
        format!(
            "{}; hyperfine {}; {:.2}×",
            ms(ours),
            ms(theirs),
            ours / theirs
        )
    };
    Ok(vec![
        Row::new(
            "`wall_s` of `true`",
            figure(wall, their_wall),
            "≤ 1.1× `hyperfine -N`",
            wall <= 1.1 * their_wall,
        ),
        Row::new(
            format!("the whole time for {TRIALS} such trials"),
            figure(whole, their_whole),
            "≤ 1.0× `hyperfine -N`",
            whole <= their_whole,
        ),
    ])
}

pub fn growth(rig: &Rig) -> Result<Vec<Row>> {
    let cost = |trials| -> Result<(f64, f64)> {
        let (resident, seconds) = timed(|| {
            let mut front = rig::quietly(run_true(rig, trials)?.arg("--headless"))?;
            let observer =
                rig::until("spawnscope's helpers", || Observer::find(front.0.id()).ok())?;
            let mut peaks = vec![0.0; observer.0.len()];
            rig::until("the run to end", || {
                observer.0.iter().zip(&mut peaks).for_each(|(&pid, peak)| {
                    *peak = kernel::figure(pid, "status", "VmHWM").unwrap_or(*peak)
                });
                front.0.try_wait().ok().flatten()
            })?;
            Ok(peaks.iter().sum())
        })?;
        Ok((seconds, resident))
    };
    Ok(vec![Row::growth(
        "trials (500 to 5000)",
        cost(500)?,
        cost(5000)?,
    )])
}
