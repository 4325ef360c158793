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
        // SAFETY: siginfo_t is plain data for which zeroes are valid, waitid writes only to it,
        // and si_pid is set for a child or left at zero.
        let (result, pid) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let result = libc::waitid(libc::P_ALL, 0, &mut info, flags);
            (result, info.si_pid())
        };
        match Errno::result(result) {
            Ok(_) if pid == 0 => return Peek::NoneYet,
            Ok(_) => return Peek::Changed(pid),
            Err(Errno::EINTR) => {}
            Err(_) => return Peek::NoChildren,
        }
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
