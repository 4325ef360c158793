//! Which CPUs a process may run on.

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;

const CALLER: Pid = Pid::from_raw(0);

pub fn allowed() -> Vec<usize> {
    let Ok(set) = sched_getaffinity(CALLER) else {
        return vec![0];
    };
    (0..CpuSet::count())
        .filter(|&cpu| set.is_set(cpu) == Ok(true))
        .collect()
}

/// How many CPUs the host has, whether or not we may run on them.
pub fn configured() -> usize {
    let count = nix::unistd::sysconf(nix::unistd::SysconfVar::_NPROCESSORS_CONF);
    count.ok().flatten().map_or(1, |count| count as usize)
}

pub fn set_of(cpus: &[usize]) -> std::io::Result<CpuSet> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    Ok(set)
}
