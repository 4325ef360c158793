//! The host: what it is, how much memory it has to give, and how busy it is.

use std::collections::HashSet;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use sysinfo::{CpuRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::event::{HostInfo, HostMemory, HostSample, Pid};
use crate::failure::{Failure, Result};
use crate::sys::procfs::{self, Buffer};
use crate::sys::{cpus, descriptors};
use crate::units::KIB;

/// The kernel counts in steps of 10 ms, so reading the cores more often would give noise.
const READ_EVERY: Duration = Duration::from_millis(500);
/// Before this, `waitid` refuses `__WALL`.
const OLDEST_KERNEL: [u32; 2] = [4, 7];

fn with_cpus() -> Option<System> {
    let usage = CpuRefreshKind::nothing().with_usage();
    System::new_with_specifics(RefreshKind::nothing().with_cpu(usage)).ok()
}

pub fn name() -> String {
    System::host_name().unwrap_or_else(|_| "localhost".to_owned())
}

pub fn describe() -> HostInfo {
    let setting = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    let chosen = |choices: String| Some(choices.split_once('[')?.1.split_once(']')?.0.to_owned());
    let brand = with_cpus().and_then(|it| Some(it.cpus().first()?.brand().trim().to_owned()));
    HostInfo {
        name: name(),
        cpu: (brand.filter(|brand| !brand.is_empty())).unwrap_or_else(System::cpu_arch),
        cores: cpus::allowed().len(),
        memory_bytes: Meminfo::open().read().total * KIB,
        cgroup_memory_bytes: cgroup_memory(std::process::id()).map(|(limit, _)| limit),
        kernel: System::kernel_version().unwrap_or_default(),
        os: System::long_os_version().ok(),
        governor: setting("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        huge_pages: setting("/sys/kernel/mm/transparent_hugepage/enabled").and_then(chosen),
        libc: crate::sys::libc_version(),
    }
}

pub fn check_kernel() -> Result<()> {
    let release = System::kernel_version().unwrap_or_default();
    let numbers = release.split(|c: char| !c.is_ascii_digit());
    let numbers = numbers.map_while(|number| number.parse().ok());
    match Vec::<u32>::from_iter(numbers)[..] {
        [major, minor, ..] if [major, minor] < OLDEST_KERNEL => Err(Failure::Missing(format!(
            "Linux {release} cannot wait for every kind of child, so workloads could be left running; use a host with Linux {}.{} or later",
            OLDEST_KERNEL[0], OLDEST_KERNEL[1]
        ))),
        _ => Ok(()),
    }
}

/// The CPUs that others keep busy for most of the next moment, which this waits for.
pub fn busy_cpus() -> HashSet<usize> {
    let Some(mut system) = with_cpus() else {
        return HashSet::new();
    };
    std::thread::sleep(sysinfo::MINIMUM_CPU_UPDATE_INTERVAL);
    system.refresh_cpu_usage();
    let busy = system.cpus().iter().filter(|cpu| cpu.usage() > 50.0);
    busy.map(number_of).collect()
}

fn number_of(cpu: &sysinfo::Cpu) -> usize {
    procfs::number(cpu.name().as_bytes()) as usize
}

pub fn load_average() -> Option<f64> {
    System::load_average().ok().map(|load| load.one)
}

/// The limit of a process's cgroup and the room under it, in bytes, if it has a limit.
pub fn cgroup_memory(pid: u32) -> Option<(u64, u64)> {
    // Looking at processes makes sysinfo raise the limit on open files, which workloads would inherit.
    let (file_limit, _) = descriptors::limits();
    let (mut system, pid) = (System::new().ok()?, sysinfo::Pid::from_u32(pid));
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    descriptors::set_soft_limit(file_limit);
    let limits = system.process(pid)?.cgroup_limits()?;
    // Page cache counts as use there, but gives way.
    let room = limits.total_memory.saturating_sub(limits.rss);
    (limits.total_memory < Meminfo::open().read().total * KIB)
        .then_some((limits.total_memory, room))
}

/// The available bytes, within the cgroup's limit.
pub fn available_memory() -> u64 {
    memory_available_to(std::process::id() as Pid)
}

pub fn memory_available_to(pid: Pid) -> u64 {
    let on_host = Meminfo::open().read().available * KIB;
    cgroup_memory(pid as u32).map_or(on_host, |(_, room)| room.min(on_host))
}

pub struct Meminfo(Option<File>, Buffer);

impl Meminfo {
    pub fn open() -> Self {
        Self(File::open("/proc/meminfo").ok(), Buffer::default())
    }

    pub fn read(&mut self) -> HostMemory {
        let text = self.0.as_ref().and_then(|file| self.1.read(file).ok());
        text.map(HostMemory::parse).unwrap_or_default()
    }
}

pub struct HostMeter {
    pub meminfo: Meminfo,
    /// The CPUs that the workloads may run on.
    pub usable: Vec<usize>,
    /// The time that anyone has used on those CPUs since the meter was made.
    pub busy: Duration,
    system: Option<System>,
    cores: Vec<u8>,
    looked: Instant,
}

impl HostMeter {
    pub fn new() -> Self {
        Self {
            meminfo: Meminfo::open(),
            usable: cpus::allowed(),
            busy: Duration::ZERO,
            system: with_cpus(),
            cores: Vec::new(),
            looked: Instant::now(),
        }
    }

    pub fn is_due(&self) -> bool {
        self.looked.elapsed() >= READ_EVERY
    }

    pub fn sample(&mut self) -> HostSample {
        if let (true, Some(system)) = (self.is_due(), &mut self.system) {
            system.refresh_cpu_usage();
            let usage = |cpu: &sysinfo::Cpu| cpu.usage().round() as u8;
            self.cores = system.cpus().iter().map(usage).collect();
            let usable = (system.cpus().iter()).filter(|cpu| self.usable.contains(&number_of(cpu)));
            let percent: u32 = usable.map(|cpu| u32::from(usage(cpu))).sum();
            self.busy +=
                std::mem::replace(&mut self.looked, Instant::now()).elapsed() * percent / 100;
        }
        HostSample {
            memory: self.meminfo.read(),
            cores: self.cores.clone(),
        }
    }
}
