//! A very large tree that sleeps: what sampling it costs, and how soon one that wakes is seen.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::Result;
use crate::kernel::{self, Observer};
use crate::rig::{self, Rig};
use crate::sampling::{asleep, settled_cost};
use crate::table::{Row, ms};

const SLEEPERS: usize = 10_000;
const CROWD: usize = 50_000;
const WINDOW: Duration = Duration::from_secs(5);
const WAKES: usize = 12;
/// Out of step with the samples, so that the wakes fall all over the gap between two readings.
const BETWEEN_WAKES: Duration = Duration::from_millis(130);

pub fn ten_thousand(rig: &Rig) -> Result<Vec<Row>> {
    let front = rig::quietly(rig.run_crowd(asleep(SLEEPERS))?.arg("--headless"))?;
    let cost = settled_cost(rig, front.0.id(), WINDOW)?;
    let delay = longest_delay(rig, &Observer::find(front.0.id())?)?;
    rig.dismiss_crowd()?;
    rig.await_event("end")?;
    let percent = 100.0 * cost.cpu_per_sample * cost.samples_per_s;
    Ok(vec![
        Row::new(
            format!("{SLEEPERS} sleepers, headless and recording: CPU"),
            format!("{percent:.2}% of a core at {:.0} Hz", cost.samples_per_s),
            "≤ 3% at 10 Hz",
            percent <= 3.0 && cost.samples_per_s >= 9.5,
        ),
        Row::new(
            format!("the same: until one that wakes is seen, at worst of {WAKES}"),
            ms(delay),
            "≤ 1 s",
            delay <= 1.0,
        ),
    ])
}

/// Where the kernel has too few pids for so many, the cost is scaled up from as many as fit.
pub fn fifty_thousand(rig: &Rig) -> Result<Vec<Row>> {
    let pids: usize = fs::read_to_string("/proc/sys/kernel/pid_max")?
        .trim()
        .parse()?;
    let count = CROWD.min(pids * 3 / 4 / 1000 * 1000);
    let front = rig::quietly(rig.run_crowd(asleep(count))?.arg("--headless"))?;
    let cost = settled_cost(rig, front.0.id(), WINDOW)?;
    rig.dismiss_crowd()?;
    rig.await_event("end")?;
    let (rate, percent) = (
        cost.samples_per_s,
        100.0 * cost.cpu_per_sample * cost.samples_per_s,
    );
    let scaled = percent * CROWD as f64 / count as f64;
    let basis = match count {
        CROWD => String::new(),
        _ => format!(", scaled up from {percent:.2}% for the {count} that `pid_max` allows"),
    };
    Ok(vec![Row::new(
        format!("{CROWD} sleepers, headless and recording: CPU"),
        format!("{scaled:.2}% of a core at {rate:.0} Hz{basis}"),
        "≤ 10% at 10 Hz",
        scaled <= 10.0 && rate >= 9.5,
    )])
}

/// A sleeper that is stopped runs for microseconds, which is the hardest wake to notice.
fn longest_delay(rig: &Rig, observer: &Observer) -> Result<f64> {
    let parents = observer.0.last().into_iter().copied();
    let sleepers = parents
        .flat_map(kernel::children)
        .flat_map(kernel::children);
    let mut wakes = Vec::new();
    for pid in sleepers.step_by(SLEEPERS / WAKES).take(WAKES) {
        wakes.push((pid, fs::metadata(rig.recording())?.len() as usize));
        kill(Pid::from_raw(pid as i32), Signal::SIGSTOP)?;
        sleep(BETWEEN_WAKES);
    }
    sleep(Duration::from_secs(2));
    let recording = fs::read_to_string(rig.recording())?;
    for &(pid, _) in &wakes {
        kill(Pid::from_raw(pid as i32), Signal::SIGCONT)?;
    }
    // The time of the last record before the wake stands for it, which can only lengthen the delay.
    let delay = |&(pid, length): &(u32, usize)| {
        let (before, after) = recording.split_at_checked(length)?;
        let stopped = format!("[{pid},[\"T\"");
        let seen = after.lines().find(|line| line.contains(&stopped))?;
        Some(time_of(seen)? - before.lines().rev().find_map(time_of)?)
    };
    let delays: Option<Vec<f64>> = wakes.iter().map(delay).collect();
    let longest = delays.and_then(|delays| delays.into_iter().reduce(f64::max));
    Ok(longest.ok_or("a sleeper that woke was not seen")?)
}

/// The time in seconds.
fn time_of(line: &str) -> Option<f64> {
    Some(serde_json::from_str::<Value>(line).ok()?["t"].as_f64()? / 1e6)
}
