//! How much memory a stopped thread is about to let go.

use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::event::Pid;
use crate::sys::ptrace::{self, Stop};
use crate::units::KIB;

pub fn most_kib(tid: Pid, stop: Stop) -> u64 {
    let call = match stop {
        Stop::Filtered => ptrace::filtered_call(tid),
        Stop::Exiting => None,
        _ => return 0,
    };
    let bytes = match call {
        Some((libc::SYS_munmap | libc::SYS_madvise | libc::SYS_mmap, [_, length, _])) => length,
        Some((libc::SYS_mremap, [_, old, new])) => old.saturating_sub(new),
        Some((libc::SYS_brk, [0, ..])) => 0,
        Some((libc::SYS_brk, [end, ..])) => heap_end(tid).unwrap_or(u64::MAX).saturating_sub(end),
        _ => u64::MAX,
    };
    bytes.div_ceil(KIB)
}

/// Zero for a process that has no heap yet.
fn heap_end(tid: Pid) -> Option<u64> {
    let lines = BufReader::new(File::open(format!("/proc/{tid}/maps")).ok()?).split(b'\n');
    let is_heap = |line: &Vec<u8>| line.ends_with(b" [heap]");
    let from_heap = lines.map_while(Result::ok).skip_while(|it| !is_heap(it));
    let Some(last) = from_heap.take_while(is_heap).last() else {
        return Some(0);
    };
    u64::from_str_radix(str::from_utf8(&last).ok()?.split(['-', ' ']).nth(1)?, 16).ok()
}
