//! Sleeping on a word of shared memory.

use std::ptr::null;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{FUTEX_WAIT, FUTEX_WAKE, SYS_futex};
use nix::errno::Errno;
use nix::sys::time::TimeSpec;

/// Sleeps while `word` holds `expected`, or less long. Returns false if the time ran out.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> bool {
    let timeout = timeout.map(TimeSpec::from);
    let timeout: *const libc::timespec = timeout.as_ref().map_or(null(), |time| time.as_ref());
    let word = word.as_ptr();
    // SAFETY: `word` is a live, aligned 32-bit word, and `timeout` is null or outlives the call.
    let result = unsafe { libc::syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout) };
    Errno::result(result) != Err(Errno::ETIMEDOUT)
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: `word` is a live, aligned 32-bit word, which the call does not even read.
    unsafe { libc::syscall(SYS_futex, word.as_ptr(), FUTEX_WAKE, 1) };
}
