//! Signals: which to catch, and sending one without hitting a reused pid.

use std::io;
use std::ptr::null;
use std::sync::Arc;

use nix::errno::Errno;

use super::pidfd::PidFd;

/// The signals that ask us to end, less those the user has set to be ignored, as nohup does.
/// Leaving those alone also hands the disposition on to the workloads.
pub fn ending() -> Vec<i32> {
    let all = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
    all.into_iter()
        .filter(|&signal| !is_ignored(signal))
        .collect()
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: sigaction is plain data for which zeroes are valid; with a null new action the call
    // only reads the current one into it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes a write past `ulimit -f` an error like a full disk, instead of the end of the process.
pub fn survive_file_size_limit() {
    if !is_ignored(libc::SIGXFSZ) {
        let _ = signal_hook::flag::register(libc::SIGXFSZ, Arc::default());
    }
}

/// Sends `signal` if `is_the_one` holds after the pid has been pinned by a pidfd.
pub fn send_checked(pid: i32, signal: i32, is_the_one: impl FnOnce() -> bool) -> io::Result<()> {
    let pidfd = match PidFd::open(pid) {
        // Before Linux 5.3 the check alone must do.
        Err(Errno::ENOSYS) => None,
        opened => Some(opened?),
    };
    if !is_the_one() {
        return Err(Errno::ESRCH.into());
    }
    let sent = match pidfd {
        Some(pidfd) => pidfd.signal(signal),
        // SAFETY: kill takes two integers.
        None => Errno::result(unsafe { libc::kill(pid, signal) }).map(drop),
    };
    Ok(sent?)
}
