//! The kernel's own figures, read without any of spawnscope's code.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;

use crate::Result;
use crate::table::medians;

const HELPERS: [&str; 2] = ["scope-agent", "scope-keeper"];

pub fn machine() -> Result<String> {
    let cpu =
        field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.to_owned());
    Ok(format!(
        "{cpu}, {} cores, Linux {}",
        available_parallelism()?,
        fs::read_to_string("/proc/sys/kernel/osrelease")?.trim()
    ))
}

/// Seconds, over all of the process's threads.
pub fn cpu(pid: u32) -> Result<f64> {
    seconds(clock_getcpuclockid(Pid::from_raw(pid as i32))?)
}

fn seconds(clock: ClockId) -> Result<f64> {
    Ok(Duration::from(clock.now()?).as_secs_f64())
}

fn field(path: &str, key: &str) -> Result<String> {
    let text = fs::read_to_string(path)?;
    let line = text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key);
    Ok(line
        .ok_or_else(|| format!("{path} has no {key}"))?
        .1
        .trim()
        .to_owned())
}

/// A number from a file of `key: value` lines under /proc/PID; sizes are in bytes.
pub fn figure(pid: u32, file: &str, key: &str) -> Result<f64> {
    let value = field(&format!("/proc/{pid}/{file}"), key)?;
    Ok(match value.strip_suffix(" kB") {
        Some(kib) => kib.parse::<f64>()? * 1024.0,
        None => value.parse()?,
    })
}

pub fn children(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = tasks
        .filter_map(|task| fs::read_to_string(task.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|pid| pid.parse().ok())
        .collect()
}

/// All of spawnscope's own processes: the front, the agent and the keeper.
pub struct Observer(pub Vec<u32>);

impl Observer {
    pub fn find(front: u32) -> Result<Self> {
        let mut pids = vec![front];
        for helper in HELPERS {
            let is_helper = |pid: &u32| {
                fs::read_to_string(format!("/proc/{pid}/comm"))
                    .is_ok_and(|name| name.trim() == helper)
            };
            let found = pids.iter().copied().flat_map(children).find(is_helper);
            pids.push(found.ok_or_else(|| format!("spawnscope has no process called {helper}"))?);
        }
        Ok(Self(pids))
    }

    pub fn cpu(&self) -> Result<f64> {
        self.0.iter().copied().map(cpu).sum()
    }

    /// The sum of each process's own peak, in which the binary's pages count three times.
    pub fn peak_resident(&self) -> Result<f64> {
        self.0
            .iter()
            .map(|&pid| figure(pid, "status", "VmHWM"))
            .sum()
    }

    pub fn pss(&self) -> Result<f64> {
        self.0
            .iter()
            .map(|&pid| figure(pid, "smaps_rollup", "Pss"))
            .sum()
    }
}

/// The least CPU that a sampler can spend on a process: `stat` and `status` kept open, one pread
/// each, and no parsing. The pause lets the caches go cold, as they do between real samples.
pub fn floor(pids: &[u32], pause: Duration) -> Result<f64> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let paths = pids
        .iter()
        .flat_map(|pid| ["stat", "status"].map(|name| format!("/proc/{pid}/{name}")));
    let files = paths.map(File::open).collect::<std::io::Result<Vec<_>>>()?;
    let mut text = [0; 8192];
    let [sweep] = medians(15, || {
        sleep(pause);
        let before = seconds(ClockId::CLOCK_THREAD_CPUTIME_ID)?;
        files
            .iter()
            .try_for_each(|file| file.read_at(&mut text, 0).map(drop))?;
        Ok([seconds(ClockId::CLOCK_THREAD_CPUTIME_ID)? - before])
    })?;
    Ok(sweep / pids.len() as f64)
}
