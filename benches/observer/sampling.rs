//! The CPU that a sample takes, in all of spawnscope's processes together.

use std::thread::sleep;
use std::time::Duration;

use crate::kernel::{self, Observer};
use crate::rig::{self, Crowd, Rig};
use crate::table::{Row, medians, ms};
use crate::terminal::Terminal;
use crate::{Result, peers};

const INTERVAL: Duration = Duration::from_millis(100);
/// Enough samples for the sampler to have met every process, and read the PSS of the new plateau.
const SETTLING: usize = 30;
const WINDOW: Duration = Duration::from_secs(3);
const SLEEPERS: usize = 1000;
/// Few enough that sampling them all stays within its tenth of a core.
const STIRRING: Crowd = Crowd {
    manner: "stirring",
    count: 200,
};

pub fn asleep(count: usize) -> Crowd {
    Crowd {
        manner: "asleep",
        count,
    }
}

pub struct Cost {
    pub cpu_per_sample: f64,
    pub samples_per_s: f64,
    resident: f64,
}

/// Measures a run that has just been started on a crowd, and ends it.
fn steady_cost(rig: &Rig, front: u32) -> Result<Cost> {
    let cost = settled_cost(rig, front, WINDOW)?;
    rig.dismiss_crowd()?;
    rig.await_event("end")?;
    Ok(cost)
}

/// Waits for a crowd to start and for its sampling to settle, and then measures for `window`.
pub fn settled_cost(rig: &Rig, front: u32, window: Duration) -> Result<Cost> {
    rig.await_crowd()?;
    rig.await_events("sample", rig.count_events("sample")? + SETTLING)?;
    let observer = Observer::find(front)?;
    let (samples_before, cpu_before) = (rig.count_events("sample")?, observer.cpu()?);
    sleep(window);
    let (cpu, samples) = (
        observer.cpu()? - cpu_before,
        (rig.count_events("sample")? - samples_before) as f64,
    );
    let cost = Cost {
        cpu_per_sample: cpu / samples,
        samples_per_s: samples / window.as_secs_f64(),
        resident: observer.peak_resident()?,
    };
    if samples > 0.0 {
        Ok(cost)
    } else {
        Err("spawnscope recorded no samples".into())
    }
}

fn headless_cost(rig: &Rig, crowd: Crowd) -> Result<Cost> {
    let front = rig::quietly(rig.run_crowd(crowd)?.arg("--headless"))?;
    steady_cost(rig, front.0.id())
}

pub fn headless(rig: &Rig) -> Result<Vec<Row>> {
    let [ours, rate, top] = medians(2, || {
        let cost = headless_cost(rig, asleep(SLEEPERS))?;
        let top = rig.beside_crowd(asleep(SLEEPERS), |_| peers::top(rig))?;
        Ok([cost.cpu_per_sample, cost.samples_per_s, top])
    })?;
    let share = top / ours;
    Ok(vec![Row::new(
        format!("CPU per sample, headless and recording, {SLEEPERS} sleepers"),
        format!(
            "{} at {rate:.0} Hz; top {}; 1/{share:.1}",
            ms(ours),
            ms(top)
        ),
        "≤ 1/40 of `top -b`",
        share >= 40.0,
    )])
}

pub fn with_ui(rig: &Rig) -> Result<Vec<Row>> {
    let cost = Terminal::start(&rig.run_crowd(asleep(SLEEPERS))?)
        .and_then(|terminal| steady_cost(rig, terminal.pid))?;
    let peers = |_| Ok([peers::htop(rig)?, peers::btop(rig)?]);
    let [htop, btop] = rig.beside_crowd(asleep(SLEEPERS), peers)?;
    let (share, rate) = (htop.min(btop) / cost.cpu_per_sample, cost.samples_per_s);
    let [ours, htop, btop] = [cost.cpu_per_sample, htop, btop].map(ms);
    Ok(vec![Row::new(
        format!("CPU per sample, UI at 120×40, {SLEEPERS} sleepers"),
        format!("{ours} at {rate:.0} Hz; htop {htop}, btop {btop}; 1/{share:.1}"),
        "≤ 1/4 of the better",
        share >= 4.0,
    )])
}

pub fn active(rig: &Rig) -> Result<Vec<Row>> {
    let [ours, floor] = medians(2, || {
        let ours = headless_cost(rig, STIRRING)?.cpu_per_sample / STIRRING.count as f64;
        Ok([
            ours,
            rig.beside_crowd(asleep(STIRRING.count), |parent| {
                kernel::floor(&kernel::children(parent), INTERVAL)
            })?,
        ])
    })?;
    let figure = format!(
        "{:.1} µs; floor {:.1} µs; {:.2}×",
        ours * 1e6,
        floor * 1e6,
        ours / floor
    );
    Ok(vec![Row::new(
        format!(
            "CPU per process per sample, when all {} have run",
            STIRRING.count
        ),
        figure,
        "≤ 1.3× bare reads of `stat` and `status`",
        ours <= 1.3 * floor,
    )])
}

pub fn own_account(rig: &Rig) -> Result<Vec<Row>> {
    let mut front = rig::quietly(rig.run_crowd(STIRRING)?.arg("--headless"))?;
    rig.await_crowd()?;
    let observer = Observer::find(front.0.id())?;
    sleep(WINDOW);
    rig.dismiss_crowd()?;
    // A clock goes with its process, so the last reading of each has to do.
    let mut clocks = vec![0.0; observer.0.len()];
    rig::until("the run to end", || {
        observer
            .0
            .iter()
            .zip(&mut clocks)
            .for_each(|(&pid, clock)| *clock = kernel::cpu(pid).unwrap_or(*clock));
        front.0.try_wait().ok().flatten()
    })?;
    let summary = rig::stdout(
        rig.spawnscope()
            .arg("export")
            .arg(rig.recording())
            .args(["--format", "json"]),
    )?;
    let (reported, actual) = (
        rig::number(&serde_json::from_slice(&summary)?, "/observer/cpu_s")?,
        clocks.iter().sum::<f64>(),
    );
    let figure = format!(
        "{}; the kernel {}; {:.2}×",
        ms(reported),
        ms(actual),
        reported / actual
    );
    Ok(vec![Row::new(
        "`observer.cpu_s` against the kernel's clocks",
        figure,
        "within 10%",
        (reported / actual - 1.0).abs() <= 0.1,
    )])
}

pub fn growth(rig: &Rig) -> Result<Vec<Row>> {
    let cost =
        |count| headless_cost(rig, asleep(count)).map(|cost| (cost.cpu_per_sample, cost.resident));
    Ok(vec![Row::growth(
        "processes (500 to 5000), per sample",
        cost(500)?,
        cost(5000)?,
    )])
}
