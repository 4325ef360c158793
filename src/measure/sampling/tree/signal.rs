//! Signalling one of the tree's processes for the user.

use std::io;

use super::Tree;
use crate::event::Pid;
use crate::measure::proc;
use crate::sys::signals;

impl Tree {
    /// Signals only a process of this tree, and never a later one with its pid.
    pub fn signal(&mut self, pid: Pid, started: u64, signal: i32) -> io::Result<()> {
        let known = self.processes.get(&pid).map(|it| it.identity.started);
        signals::send_checked(pid, signal, || {
            let now = proc::read_stat(pid, &mut self.buffer).map(|(it, _)| it.started);
            known == Some(started) && now == known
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
        let (pid, mut tree) = (child.id() as Pid, Tree::default());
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
