//! The other monitors, at their default settings but for the interval. Start-up is left out.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use crate::rig::{Rig, Running};
use crate::terminal::Terminal;
use crate::{Result, kernel};

const REFRESHES: usize = 4;
/// Long enough for a silence between refreshes, by which they are counted.
const INTERVAL_MS: u32 = 400;

/// CPU seconds for each refresh.
pub fn top(rig: &Rig) -> Result<f64> {
    let mut top = Running(
        rig.command("top")
            .args(["-b", "-d", "0.1"])
            .stdout(Stdio::piped())
            .spawn()?,
    );
    let lines = BufReader::new(top.0.stdout.take().ok_or("top has no output")?).lines();
    let mut headings = lines
        .map_while(std::io::Result::ok)
        .filter(|line| line.starts_with("top - "));
    let mut cpu_after = |refreshes: usize| {
        headings
            .nth(refreshes - 1)
            .ok_or("top ended early".into())
            .and_then(|_| kernel::cpu(top.0.id()))
    };
    let before = cpu_after(2)?;
    Ok((cpu_after(2 * REFRESHES)? - before) / (2 * REFRESHES) as f64)
}

pub fn htop(rig: &Rig) -> Result<f64> {
    cpu_per_refresh(Terminal::start(
        rig.command("htop")
            .args(["-d", &(INTERVAL_MS / 100).to_string()]),
    )?)
}

pub fn btop(rig: &Rig) -> Result<f64> {
    cpu_per_refresh(start_btop(rig, INTERVAL_MS)?)
}

pub fn btop_bytes_per_second(rig: &Rig) -> Result<f64> {
    let mut btop = start_btop(rig, 1000)?;
    await_table(&mut btop)?;
    Ok(btop.bytes_per_second(Duration::from_secs(4)))
}

/// Without its clock, whose redrawing would be counted as a refresh.
fn start_btop(rig: &Rig, interval_ms: u32) -> Result<Terminal> {
    std::fs::create_dir_all(rig.path("btop"))?;
    std::fs::write(
        rig.path("btop/btop.conf"),
        format!("#? Config file for btop\nupdate_ms = {interval_ms}\nclock_format = \"\"\n"),
    )?;
    Terminal::start(rig.command("btop").arg("--utf-force"))
}

fn await_table(terminal: &mut Terminal) -> Result<()> {
    terminal.await_screen("a table of processes", |screen| {
        screen.contents().to_lowercase().contains("pid")
    })?;
    terminal.await_burst()
}

fn cpu_per_refresh(mut terminal: Terminal) -> Result<f64> {
    await_table(&mut terminal)?;
    let before = kernel::cpu(terminal.pid)?;
    (0..REFRESHES).try_for_each(|_| terminal.await_burst())?;
    Ok((kernel::cpu(terminal.pid)? - before) / REFRESHES as f64)
}
