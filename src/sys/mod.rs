//! System calls behind safe functions: the home of `unsafe`.

pub mod cpus;
pub mod create;
pub mod descriptors;
pub mod futex;
pub mod gemm;
pub mod lock;
pub mod mapping;
pub mod perf;
pub mod pidfd;
pub mod procfs;
pub mod ptrace;
pub mod seccomp;
pub mod signals;
pub mod spawn;
pub mod wait;

use std::ffi::CString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::time::{ClockId, clock_getcpuclockid, clock_gettime};
use nix::unistd::{Pid, SysconfVar};

/// The monotonic clock, which all processes of a host share.
pub fn now() -> Duration {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(Duration::ZERO, Duration::from)
}

/// A process's CPU time, exact and over all its threads. It can be read until the process is reaped.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CpuClock(ClockId);

impl CpuClock {
    pub const OWN: Self = Self(ClockId::CLOCK_PROCESS_CPUTIME_ID);

    pub fn of(pid: i32) -> Option<Self> {
        clock_getcpuclockid(Pid::from_raw(pid)).ok().map(Self)
    }

    pub fn read(self) -> Option<Duration> {
        clock_gettime(self.0).ok().map(Duration::from)
    }
}

/// The calling thread's CPU time, for work that has a budget.
pub fn thread_cpu() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from)
}

pub fn sysconf(variable: SysconfVar, fallback: usize) -> usize {
    let value = nix::unistd::sysconf(variable).ok().flatten();
    value.map_or(fallback, |value| value as usize)
}

/// This binary, even after it has been rebuilt or deleted.
pub const OWN_BINARY: &str = "/proc/self/exe";

/// On a host whose libc is too old, this binary is run by a copy of its own loader, which is then
/// what [`OWN_BINARY`] names. These are the arguments that make that run the binary; none otherwise.
pub fn loader_arguments() -> Vec<String> {
    let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    match Vec::from_iter(line.split('\0').skip(1).take(3))[..] {
        [option @ "--library-path", folder, binary] => {
            [option, folder, binary].map(str::to_owned).to_vec()
        }
        _ => Vec::new(),
    }
}

/// Such as "glibc 2.36".
#[cfg(target_env = "gnu")]
pub fn libc_version() -> Option<String> {
    // SAFETY: the function returns a static string with a terminator.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    Some(format!("glibc {}", version.to_str().ok()?))
}

#[cfg(not(target_env = "gnu"))]
pub fn libc_version() -> Option<String> {
    cfg!(target_env = "musl").then(|| "musl".to_owned())
}

/// Runs this binary in one of its internal roles.
pub fn helper(role: &str) -> Command {
    let mut command = Command::new(OWN_BINARY);
    (command.arg0("spawnscope").args(loader_arguments())).arg(role);
    // This makes it fork. posix_spawn would set two signals to be ignored, down to the workloads.
    // SAFETY: the closure does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
    command
}

/// The name that top shows.
pub fn set_name(name: &str) {
    if let Ok(name) = CString::new(name) {
        let _ = nix::sys::prctl::set_name(&name);
    }
}

/// Whether two threads have one address space, as a vfork child and its parent do. `None` where
/// the kernel or a seccomp filter refuses kcmp(2).
pub fn share_memory(one: i32, other: i32) -> Option<bool> {
    const KCMP_VM: i32 = 1;
    // SAFETY: with KCMP_VM, kcmp takes only integers and touches no memory.
    let order = unsafe { libc::syscall(libc::SYS_kcmp, one, other, KCMP_VM, 0, 0) };
    (order >= 0).then_some(order == 0)
}

pub fn own_pid() -> i32 {
    Pid::this().as_raw()
}
