//! The threads of one process.

use super::Process;
use super::parse::{self, Stat, Status};
use crate::event::{Pid, Thread};
use crate::sys::procfs::{self, Buffer};
use crate::units::Micros;

impl Process {
    pub fn threads(&mut self, buffer: &mut Buffer) -> Vec<Thread> {
        let folder = format!("/proc/{}/task", self.pid());
        let mut switches = 0;
        let mut read = |tid| {
            switches +=
                parse::status(buffer.read_path(format!("{folder}/{tid}/status")).ok()?).switches;
            let (name, stat) = thread_stat(self.pid(), tid, buffer)?;
            let [user, system] =
                [stat.activity.user_ticks, stat.activity.system_ticks].map(parse::tick_time);
            Some(Thread {
                tid,
                name: String::from_utf8_lossy(name).into_owned(),
                user,
                system,
            })
        };
        let threads = Vec::from_iter(procfs::ids_in(&folder).into_iter().filter_map(&mut read));
        let times = threads.iter().map(|thread| thread.user + thread.system);
        self.busiest_share =
            times.clone().max().unwrap_or_default() as f64 / times.sum::<u64>().max(1) as f64;
        self.unsent.activity |= switches > self.activity.switches;
        self.activity.switches = switches.max(self.activity.switches);
        threads
    }

    /// The CPU time of its busiest thread, as far as that is known.
    pub fn busiest_thread(&self) -> Micros {
        match self.activity.threads {
            ..=1 if self.busiest_share == 0.0 => self.activity.cpu,
            _ => (self.activity.cpu as f64 * self.busiest_share) as Micros,
        }
    }

    /// Once the first thread has ended, /proc shows the process as a zombie with no memory.
    pub(super) fn read_other_thread(
        &mut self,
        stat: &mut Stat,
        buffer: &mut Buffer,
    ) -> Option<Status> {
        self.thread = live_thread(self.pid(), buffer);
        let (_, of_thread) = thread_stat(self.pid(), self.thread, buffer)?;
        (stat.activity.state, stat.stack) = (of_thread.activity.state, of_thread.stack);
        Some(parse::status(
            buffer.read_path(self.thread_file("status")).ok()?,
        ))
    }
}

/// With the thread's name.
pub fn thread_stat(pid: Pid, tid: Pid, buffer: &mut Buffer) -> Option<(&[u8], Stat)> {
    let path = format!("/proc/{pid}/task/{tid}/stat");
    parse::stat(buffer.read_path(path).ok()?)
}

/// A thread of the process that has not ended: the first one, as a rule.
pub(super) fn live_thread(pid: Pid, buffer: &mut Buffer) -> Pid {
    // Only a thread that has an address space has a program, and this is cheaper than a read.
    let has_program = |path: String| std::fs::read_link(path).is_ok();
    if has_program(format!("/proc/{pid}/exe")) {
        return pid;
    }
    let mut tids = procfs::ids_in(format!("/proc/{pid}/task")).into_iter();
    let mut state = |tid| Some(thread_stat(pid, tid, buffer)?.1.activity.state);
    let live = tids.find(|tid| state(*tid).is_some_and(|state| state != 'Z'));
    live.unwrap_or(pid)
}
