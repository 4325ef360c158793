//! The threads that wait for the tracer, and the order in which they go on.
//!
//! Untraced, a thread keeps its core through a system call. If all were resumed at once they would
//! advance in step, and a hundred workers would each hold their exit's last pages at one moment.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::event::Pid;
use crate::sys::ptrace::{self, Stop};
use crate::sys::{cpus, procfs};

/// The thread that has waited longest gets a turn this often, so that none starves.
pub const TURN: Duration = Duration::from_millis(1);
const WRITES: [libc::c_long; 5] = [
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendfile,
];

pub struct Held {
    /// The latest stop is last.
    stops: IndexMap<Pid, Stop>,
    cores: usize,
    oldest_due: Instant,
}

impl Held {
    pub fn new() -> Self {
        Self {
            stops: IndexMap::new(),
            cores: cpus::allowed().len().max(1),
            oldest_due: Instant::now(),
        }
    }

    pub fn add(&mut self, tid: Pid, stop: Stop) {
        self.stops.shift_remove(&tid);
        match stop {
            Stop::Ended => ptrace::release(tid),
            _ => drop(self.stops.insert(tid, stop)),
        }
    }

    /// A thread that waits in the middle of a write is left alone, since the write would end short.
    pub fn interrupt(&self, tid: Pid) {
        let is_writing = || {
            let line = std::fs::read(format!("/proc/{tid}/syscall")).unwrap_or_default();
            WRITES.contains(&(procfs::number(&line) as libc::c_long))
        };
        if !self.stops.contains_key(&tid) && !is_writing() {
            ptrace::interrupt(tid);
        }
    }

    /// The threads to resume next: one for each core, of those that stopped last.
    pub fn next_turn(&mut self) -> Vec<(Pid, Stop)> {
        let (now, latest) = (Instant::now(), self.stops.len().saturating_sub(self.cores));
        let is_oldest_due = now >= self.oldest_due;
        if is_oldest_due {
            self.oldest_due = now + TURN;
        }
        let stops = self.stops.iter().enumerate();
        let chosen = stops.filter(|(index, _)| *index >= latest || *index == 0 && is_oldest_due);
        Vec::from_iter(chosen.map(|(_, (tid, stop))| (*tid, *stop)))
    }

    pub fn resume(&mut self, tid: Pid, stop: Stop) {
        self.stops.shift_remove(&tid);
        if matches!(stop, Stop::Signal(_) | Stop::Trapped) {
            ptrace::restart_if_failed(tid);
        }
        match stop {
            Stop::JobControl => ptrace::listen(tid),
            Stop::Signal(signal) => ptrace::resume(tid, signal, false),
            _ => ptrace::resume(tid, 0, false),
        }
    }
}
