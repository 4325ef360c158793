//! The one request to a perf event that its crate does not wrap.

use std::io;
use std::os::fd::AsRawFd;

use nix::errno::Errno;

/// Makes an event write its records to the ring of another on the same CPU.
pub fn redirect(event: &impl AsRawFd, ring: &impl AsRawFd) -> io::Result<()> {
    const SET_OUTPUT: u16 = 0x2405;
    // SAFETY: this request takes a descriptor, and touches no memory.
    let result = unsafe { libc::ioctl(event.as_raw_fd(), SET_OUTPUT.into(), ring.as_raw_fd()) };
    Ok(Errno::result(result).map(drop)?)
}
