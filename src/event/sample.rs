//! What one look at the live processes yields: raw cumulative integers, never rates.
//!
//! The rows that repeat for every process are written as arrays, in field order.

use serde::{Deserialize, Serialize};

use super::Bounds;
use super::rows::{fieldwise, serialize_as_array};
use crate::sys::procfs;
use crate::units::Micros;

pub type Pid = i32;

/// Only what changed since the last sample, unless it is `full`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// The whole tree so far, with the processes that have ended.
    pub total: Usage,
    /// Lists every live process, so that a damaged line does not spoil what follows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub full: bool,
    /// Applied first: a pid may be gone and seen again in one sample.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<Pid>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Identity>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cpu: Vec<(Pid, Activity)>,
    /// `None` where the kernel has no figures, as for a zombie.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Vec<(Pid, Option<Memory>)>,
    /// The sum of PSS, where its bounds have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub true_use: Option<Bounds>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Usage {
    pub user: Micros,
    pub system: Micros,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub switches: u64,
}

impl Usage {
    pub fn cpu(&self) -> Micros {
        self.user.saturating_add(self.system)
    }

    /// The split is an estimate, so one part can shrink while the sum, which is exact, grows.
    pub fn since(self, earlier: Self) -> Self {
        let mut grown = self.combine(earlier, u64::saturating_sub);
        let cpu = self.cpu().saturating_sub(earlier.cpu());
        (grown.user, grown.system) = Self::split(cpu, grown.user, grown.system);
        grown
    }

    /// Divides exact CPU time in the proportion of two coarser counts; with none, it is all user.
    pub fn split(cpu: Micros, user: u64, system: u64) -> (Micros, Micros) {
        // Most sleepers have no tick of system time, and the division below is slow.
        if system == 0 {
            return (cpu, 0);
        }
        let both = u128::from(user) + u128::from(system);
        let in_system = (u128::from(cpu) * u128::from(system) / both) as Micros;
        (cpu - in_system, in_system)
    }
}

serialize_as_array!(Usage: user, system, minor_faults, major_faults, switches);
fieldwise!(Usage: user, system, minor_faults, major_faults, switches);

/// A process is its pid plus its start time. Sent again when its name or parent changes.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Identity {
    pub pid: Pid,
    /// Clock ticks since boot.
    pub started: u64,
    pub parent: Pid,
    pub name: String,
}

serialize_as_array!(Identity: pid, started, parent, name);

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Activity {
    pub state: char,
    pub threads: u32,
    /// The process's CPU clock, which is exact; the ticks give only the split.
    pub cpu: Micros,
    pub user_ticks: u64,
    pub system_ticks: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub switches: u64,
}

impl Activity {
    pub fn usage(&self) -> Usage {
        let (user, system) = Usage::split(self.cpu, self.user_ticks, self.system_ticks);
        Usage {
            user,
            system,
            minor_faults: self.minor_faults,
            major_faults: self.major_faults,
            switches: self.switches,
        }
    }
}

serialize_as_array!(
    Activity: state, threads, cpu, user_ticks, system_ticks, minor_faults, major_faults, switches
);

/// A process's sizes from `status`, in KiB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Memory {
    pub anon: u64,
    pub file: u64,
    pub shmem: u64,
    pub virt: u64,
    pub swap: u64,
    pub locked: u64,
    pub code: u64,
    pub data: u64,
    pub page_tables: u64,
}

impl Memory {
    /// top's RES.
    pub fn resident(&self) -> u64 {
        self.anon.saturating_add(self.shareable())
    }

    /// top's SHR.
    pub fn shareable(&self) -> u64 {
        self.file.saturating_add(self.shmem)
    }
}

serialize_as_array!(Memory: anon, file, shmem, virt, swap, locked, code, data, page_tables);
fieldwise!(Memory: anon, file, shmem, virt, swap, locked, code, data, page_tables);

/// One pass over every process's `smaps_rollup`. Only readings of one pass may be added up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PssPass {
    /// The sum of PSS in KiB; `None` if some process could not be read, or the tree changed meanwhile.
    pub pss: Option<u64>,
    /// The sum of RES in the same pass.
    pub rss: u64,
    /// The processes whose sizes differ from the last pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<(Pid, Option<Share>)>,
}

/// A process's sizes from `smaps_rollup`, in KiB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Share {
    pub pss: u64,
    pub uss: u64,
}

serialize_as_array!(Share: pss, uss);

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Thread {
    pub tid: Pid,
    pub name: String,
    pub user: Micros,
    pub system: Micros,
}

serialize_as_array!(Thread: tid, name, user, system);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HostSample {
    pub memory: HostMemory,
    /// How busy each core was since the last host sample, in percent.
    pub cores: Vec<u8>,
}

/// The host's sizes from /proc/meminfo, in KiB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct HostMemory {
    pub total: u64,
    pub free: u64,
    pub available: u64,
    /// top's buff/cache, which includes `shmem`.
    pub cache: u64,
    pub shmem: u64,
    pub page_tables: u64,
}

impl HostMemory {
    pub fn parse(meminfo: &[u8]) -> Self {
        let mut memory = Self::default();
        for (key, value) in procfs::fields(meminfo) {
            let field = match key {
                b"MemTotal" => &mut memory.total,
                b"MemFree" => &mut memory.free,
                b"MemAvailable" => &mut memory.available,
                b"Buffers" | b"Cached" | b"SReclaimable" => &mut memory.cache,
                b"Shmem" => &mut memory.shmem,
                b"PageTables" => &mut memory.page_tables,
                _ => continue,
            };
            *field += procfs::number(value);
        }
        memory
    }

    /// "Used" as today's top has it.
    pub fn unavailable(&self) -> u64 {
        self.total.saturating_sub(self.available)
    }

    /// "Used" as top had it before procps 4, which misses shared memory.
    pub fn classic_used(&self) -> u64 {
        (self.total.saturating_sub(self.free)).saturating_sub(self.cache)
    }
}

serialize_as_array!(HostMemory: total, free, available, cache, shmem, page_tables);
