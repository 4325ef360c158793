//! Waiting for children, with their resource use.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::errno::Errno;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};

/// Which changes to wait for.
#[derive(Clone, Copy)]
pub enum WaitFor {
    /// Without blocking.
    EndedAlready,
    Ending,
    EndingOrJobControl,
}

impl WaitFor {
    fn flags(self) -> i32 {
        libc::__WALL
            | match self {
                Self::EndedAlready => libc::WNOHANG,
                Self::Ending => 0,
                Self::EndingOrJobControl => libc::WUNTRACED | libc::WCONTINUED,
            }
    }
}

#[derive(Debug, PartialEq)]
pub enum Peek {
    Changed(i32),
    NoneYet,
    NoChildren,
}

/// Finds a child that has changed, and leaves it unreaped: its pid, name and clock are still its own.
pub fn peek(watch: WaitFor) -> Peek {
    let flags = libc::WEXITED | libc::WNOWAIT | watch.flags();
    loop {
        match wait_raw(None, flags) {
            Ok(None) => return Peek::NoneYet,
            Ok(Some(change)) => return Peek::Changed(change.id),
            Err(Errno::EINTR) => {}
            Err(_) => return Peek::NoChildren,
        }
    }
}

pub(super) struct Change {
    pub id: i32,
    pub code: i32,
    pub status: i32,
}

/// waitid(2). Unlike nix's wrapper, this takes real-time signals too.
pub(super) fn wait_raw(id: Option<i32>, flags: i32) -> nix::Result<Option<Change>> {
    let (kind, id) = id.map_or((libc::P_ALL, 0), |id| (libc::P_PID, id as libc::id_t));
    // SAFETY: siginfo_t is plain data for which zeroes are valid, waitid writes only to it, and
    // the fields that are read are set for a child or left at zero.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        Errno::result(libc::waitid(kind, id, &mut info, flags))?;
        Ok((info.si_pid() != 0).then(|| Change {
            id: info.si_pid(),
            code: info.si_code,
            status: info.si_status(),
        }))
    }
}

/// Waits until a killed child has ended, and leaves it unreaped. If another thread of ours traces
/// it, a plain wait would take its last stop away from that thread, and it would never end.
pub fn await_end(pid: i32) {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT | WaitPidFlag::__WALL;
    while let Ok(WaitStatus::PtraceEvent(..) | WaitStatus::PtraceSyscall(_)) | Err(Errno::EINTR) =
        waitid(Id::Pid(nix::unistd::Pid::from_raw(pid)), flags)
    {
        std::thread::yield_now();
    }
}

/// Whether this child has been stopped since the last call.
pub fn was_stopped(pid: i32) -> bool {
    let flags = WaitPidFlag::WSTOPPED | WaitPidFlag::WCONTINUED | WaitPidFlag::WNOHANG;
    let status = waitid(Id::Pid(nix::unistd::Pid::from_raw(pid)), flags);
    matches!(
        status,
        Ok(WaitStatus::Stopped(..) | WaitStatus::Continued(_))
    )
}

/// The child's wait status, and what it and the descendants it reaped have used.
pub fn reap(pid: i32, watch: WaitFor) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: rusage is plain data for which zeroes are valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    loop {
        // SAFETY: wait4 writes only to `status` and `usage`.
        match Errno::result(unsafe { libc::wait4(pid, &mut status, watch.flags(), &mut usage) }) {
            Err(Errno::EINTR) => {}
            result => return Ok(result.map(|_| (ExitStatus::from_raw(status), usage))?),
        }
    }
}
