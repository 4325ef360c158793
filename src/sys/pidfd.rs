//! A handle on one process, which a later one with the same pid cannot take over.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use nix::errno::Errno;

pub struct PidFd(OwnedFd);

impl PidFd {
    /// Fails with ENOSYS before Linux 5.3.
    pub fn open(pid: i32) -> nix::Result<Self> {
        // SAFETY: pidfd_open takes two integers and touches no memory.
        let fd = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(fd as i32) }))
    }

    pub fn signal(&self, signal: i32) -> nix::Result<()> {
        let (fd, info) = (self.0.as_raw_fd(), null_mut::<libc::siginfo_t>());
        // SAFETY: the call takes integers, and a null siginfo is allowed.
        let sent = unsafe { libc::syscall(libc::SYS_pidfd_send_signal, fd, signal, info, 0) };
        Errno::result(sent).map(drop)
    }

    /// The wait status of a process that anyone has reaped. Linux 6.15 is the first to keep it.
    pub fn wait_status(&self) -> Option<i32> {
        let wanted = u64::from(libc::PIDFD_INFO_EXIT);
        // SAFETY: pidfd_info is plain data for which zeroes are valid, and the request carries its
        // size, beyond which the kernel writes nothing.
        let (result, info) = unsafe {
            let mut info: libc::pidfd_info = std::mem::zeroed();
            info.mask = wanted;
            let result = libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info);
            (result, info)
        };
        (result == 0 && info.mask & wanted != 0).then_some(info.exit_code)
    }
}
