//! What the kernel allows the profiler, and why not more.

use std::io;
use std::process::{Command, Stdio};

use perf_event::Builder;
use perf_event::events::Software;

use super::sources::Wanted;
use crate::failure::cause;
use crate::sys::ptrace;

fn setting(name: &str) -> Option<i32> {
    let text = std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
    text.trim().parse().ok()
}

pub(super) fn check_architecture() -> Result<(), String> {
    match cfg!(target_arch = "x86_64") {
        true => Ok(()),
        false => Err("Profiles can be taken only on x86-64.".to_owned()),
    }
}

fn why_no_perf(error: &io::Error, is_attached: bool) -> String {
    match (error.raw_os_error(), setting("perf_event_paranoid")) {
        (Some(libc::EACCES | libc::EPERM), Some(level @ 3..)) => {
            format!("kernel.perf_event_paranoid is {level}, and must be 2 or less")
        }
        (Some(libc::EACCES), _) if is_attached => {
            "the process is another user's, or has made itself undumpable".to_owned()
        }
        (Some(libc::EACCES | libc::EPERM | libc::ENOSYS), _) => format!(
            "perf_event_open is refused ({}), as a container's seccomp filter does",
            cause(error)
        ),
        (Some(libc::EMFILE), _) => "they take too many descriptors; raise `ulimit -n`".to_owned(),
        (Some(libc::ENOMEM), _) => "their buffers do not fit; raise `ulimit -l`".to_owned(),
        _ => format!("perf_event_open failed: {}", cause(error)),
    }
}

/// `None` if nothing is lost, since ptrace gives all that is wanted.
pub(super) fn no_perf(error: &io::Error, wanted: Wanted, is_attached: bool) -> Option<String> {
    let reason = why_no_perf(error, is_attached);
    match is_attached {
        true => Some(format!(
            "Functions and page faults of a running program need perf events, but {reason}. Its programs and waits come from /proc; `spawnscope exec --profile` gives functions too."
        )),
        false => (wanted.faults)
            .then(|| format!("Page faults by function need perf events, but {reason}.")),
    }
}

pub(super) fn no_ptrace(error: &io::Error, wanted: Wanted, is_attached: bool) -> String {
    let reason = match setting("yama/ptrace_scope") {
        Some(scope @ 2..) => format!("kernel.yama.ptrace_scope is {scope}, which forbids it"),
        Some(1) if is_attached => "kernel.yama.ptrace_scope is 1, which allows it only for what spawnscope has started; use `spawnscope exec`".to_owned(),
        _ => format!(
            "it is refused ({}): by a seccomp filter, or since the process is another user's or is already traced",
            cause(error)
        ),
    };
    match wanted.times {
        true => format!("Without perf events a profile needs ptrace, but {reason}."),
        false => format!("Counting system calls needs ptrace, but {reason}."),
    }
}

/// Why this user cannot have perf events.
pub fn check_perf_events() -> Result<(), String> {
    check_architecture()?;
    let event = Builder::new(Software::CPU_CLOCK).build();
    event.map(drop).map_err(|error| {
        let reason = why_no_perf(&error, false);
        format!("Page faults by function, and the functions of a running program, need perf events, but {reason}.")
    })
}

/// Why this user cannot trace a child.
pub fn check_tracing() -> Result<(), String> {
    check_architecture()?;
    try_tracing().map_err(|error| no_ptrace(&error, Wanted::default(), false))
}

pub fn try_tracing() -> io::Result<()> {
    let mut child = Command::new("/bin/sh").stdin(Stdio::piped()).spawn()?;
    let pid = child.id() as i32;
    // The end of the thread lets the child go.
    let seized = std::thread::Builder::new()
        .spawn(move || ptrace::seize(pid))?
        .join();
    child.wait()?;
    seized.unwrap_or(Ok(()))
}
