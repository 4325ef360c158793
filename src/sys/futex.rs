//! Sleeping on a word of shared memory.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::time::TimeSpec;

/// Sleeps while `word` holds `expected`, or less long. Returns false if the time ran out.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> bool {
    let timeout = timeout.map(TimeSpec::from);
    let timeout = timeout.as_ref().map_or(std::ptr::null(), |time| {
        time.as_ref() as *const libc::timespec
    });
    // SAFETY: `word` is a live, aligned 32-bit word, and `timeout` is null or outlives the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            libc::FUTEX_WAIT,
            expected,
            timeout,
        )
    };
    Errno::result(result) != Err(Errno::ETIMEDOUT)
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: `word` is a live, aligned 32-bit word, which the call does not even read.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, 1) };
}
