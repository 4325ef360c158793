//! Which CPUs a process may run on.

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::{Pid, SysconfVar};

pub fn allowed() -> Vec<usize> {
    allowed_for(0).unwrap_or_else(|| vec![0])
}

pub fn allowed_for(tid: i32) -> Option<Vec<usize>> {
    let set = sched_getaffinity(Pid::from_raw(tid)).ok()?;
    Some(Vec::from_iter(
        (0..CpuSet::count()).filter(|&cpu| set.is_set(cpu) == Ok(true)),
    ))
}

/// How many CPUs the host has, whether or not we may run on them.
pub fn configured() -> usize {
    super::sysconf(SysconfVar::_NPROCESSORS_CONF, 1)
}

pub fn set_of(cpus: &[usize]) -> std::io::Result<CpuSet> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    Ok(set)
}
