//! Signalling the tree's processes: for the user, or to hold them still in an untimed trial.

use std::io;
use std::time::Duration;

use super::Tree;
use crate::event::Pid;
use crate::measure::proc::{self, Process};
use crate::sys::signals;

/// A process that has not run, or not changed its memory, for so long is left alone.
const RAN_LATELY: Duration = Duration::from_millis(100);
const CHANGED_LATELY: Duration = Duration::from_secs(2);

fn is_changing(process: &Process) -> bool {
    process.memory_changed.elapsed() < CHANGED_LATELY
}

impl Tree {
    /// Stops the processes whose memory is changing, and with `all` any other that has just run.
    /// Returns whether there were any. The signal takes effect before a process runs again.
    pub fn stop_active(&mut self, all: bool) -> bool {
        let is_active = |process: &&Process| {
            (is_changing(process) || all && process.last_ran.elapsed() < RAN_LATELY)
                && process.memory.is_some()
                && (process.activity.state != 'T' || self.ever_stopped.contains(&process.pid()))
                && !self.stopped.contains(&process.pid())
        };
        let active = Vec::from_iter(self.processes.values().filter(is_active).map(Process::pid));
        for &pid in &active {
            if self.signal_known(pid, libc::SIGSTOP).is_some() {
                self.stopped.insert(pid);
            }
        }
        self.ever_stopped.extend(&active);
        !active.is_empty()
    }

    /// Continues all but the changing ones beyond `most`, which wait for their turn. Returns how many.
    pub fn continue_stopped(&mut self, most: usize) -> usize {
        let (mut turn, mut changing) = (Vec::new(), 0);
        self.stopped.retain(|pid| {
            let is_changing = self.processes.get(pid).is_some_and(is_changing);
            changing += usize::from(is_changing);
            let waits = is_changing && changing > most;
            turn.extend((!waits).then_some(*pid));
            waits
        });
        for &pid in &turn {
            self.signal_known(pid, libc::SIGCONT);
        }
        turn.len()
    }

    fn signal_known(&mut self, pid: Pid, signal: i32) -> Option<()> {
        let started = self.processes.get(&pid)?.identity.started;
        self.signal(pid, started, signal).ok()
    }

    /// Signals only a process of this tree, and never a later one with its pid.
    pub fn signal(&mut self, pid: Pid, started: u64, signal: i32) -> io::Result<()> {
        let is_ours = self
            .processes
            .get(&pid)
            .is_some_and(|process| process.identity.started == started);
        signals::send_checked(pid, signal, || {
            is_ours
                && proc::read_stat(pid, &mut self.buffer)
                    .is_some_and(|(now, _)| now.started == started)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_needs_the_pid_and_the_start_time() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let (pid, mut tree) = (
            child.id() as Pid,
            Tree::new(None, crate::measure::sampling::tree::HostFiles::open()),
        );
        let started = proc::read_stat(pid, &mut tree.buffer).unwrap().0.started;
        assert!(
            tree.signal(pid, started, libc::SIGKILL).is_err(),
            "it is not in the tree"
        );
        tree.adopt(pid);
        assert!(
            tree.signal(pid, started + 1, libc::SIGKILL).is_err(),
            "that is another process"
        );
        tree.signal(pid, started, libc::SIGKILL).unwrap();
        assert!(!child.wait().unwrap().success());
    }
}
