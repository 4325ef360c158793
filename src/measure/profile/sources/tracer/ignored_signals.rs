//! Keeping the signals that a thread ignores away from its system calls. The kernel drops them for
//! an untraced thread, but wakes a traced one so that its tracer can see them.

use crate::event::Pid;
use crate::measure::profile::status::Status;
use crate::sys::ptrace;

const SIGCHLD_BIT: u64 = 1 << (libc::SIGCHLD - 1);
/// The beginnings of the names of the calls that read, set or pass on the signal mask.
const USE_THE_MASK: [&str; 10] = [
    "rt_sig",
    "clone",
    "fork",
    "vfork",
    "exec",
    "ppoll",
    "pselect",
    "epoll_pwait",
    "io_pgetevents",
    "io_uring_enter",
];

/// Blocks SIGCHLD during each system call of a thread that has children and ignores their ends.
#[derive(Default)]
pub struct Shield {
    is_up: bool,
    /// The thread's own mask, during a call.
    mask: Option<u64>,
}

impl Shield {
    pub fn is_up(&self) -> bool {
        self.is_up
    }

    pub fn consider(&mut self, tid: Pid) {
        let children = std::fs::read(format!("/proc/{tid}/task/{tid}/children"));
        let has_children = !children.is_ok_and(|list| list.is_empty());
        self.is_up = has_children && Status::of(tid).ignores(libc::SIGCHLD);
    }

    pub fn enter_call(&mut self, tid: Pid, call: &str) {
        if self.is_up && !USE_THE_MASK.iter().any(|name| call.starts_with(name)) {
            self.mask = ptrace::signal_mask(tid);
            (self.mask.iter()).for_each(|mask| ptrace::set_signal_mask(tid, mask | SIGCHLD_BIT));
        }
    }

    pub fn leave_call(&mut self, tid: Pid, call: &str) {
        if let Some(mask) = self.mask.take() {
            ptrace::set_signal_mask(tid, mask);
        }
        if self.is_up && matches!(call, "wait4" | "waitid" | "rt_sigaction") {
            self.consider(tid);
        }
    }
}
