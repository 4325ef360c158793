//! A cheaper reading of a process that runs without changing its memory.
//!
//! `status` costs more than the clock and `stat` together. While `stat` shows the same faults and
//! sizes, all that is new in `status` is the count of context switches, and `schedstat` gives that
//! for a fifth of the cost, as the number of turns that the process has had on a core.

use std::fs::File;
use std::sync::LazyLock;

use crate::event::Pid;
use crate::sys::procfs::{self, Buffer};

/// Then `status` is read again, since `mlock`, `mprotect` and freeing a few pages may not show in
/// `stat`.
const MOST_IN_A_ROW: u8 = 9;

#[derive(Default)]
pub struct Shortcut {
    schedstat: Option<File>,
    /// The switches and the turns at the last reading of `status`, if the shortcut may be taken.
    start: Option<(u64, u64)>,
    taken: u8,
}

impl Shortcut {
    /// Call with the switches that `status` has just shown.
    pub fn open(&mut self, pid: Pid, switches: u64, spare_files: &mut usize, buffer: &mut Buffer) {
        // Some kernels have no such file, and some fill it with zeros.
        static HAS_TURNS: LazyLock<bool> = LazyLock::new(|| {
            std::fs::read("/proc/thread-self/schedstat").is_ok_and(|line| turns(&line) > Some(0))
        });
        if self.schedstat.is_none() && *spare_files > 0 && *HAS_TURNS {
            self.schedstat = File::open(format!("/proc/{pid}/schedstat")).ok();
            *spare_files -= self.open_files();
        }
        self.start = self.read_turns(buffer).map(|turns| (switches, turns));
        self.taken = 0;
    }

    pub fn close(&mut self) {
        (self.start, self.taken) = (None, 0);
    }

    /// The switches so far, or up to two fewer. `None` if `status` has to be read.
    pub fn take(&mut self, is_running: bool, buffer: &mut Buffer) -> Option<u64> {
        let (switches, turns) = self.start.filter(|_| self.taken < MOST_IN_A_ROW)?;
        // A turn counts as it begins, and a switch as the turn ends.
        let ended = (self.read_turns(buffer)?).saturating_sub(turns + u64::from(is_running));
        self.taken += 1;
        Some(switches + ended)
    }

    /// Whether the last reading took it.
    pub fn was_taken(&self) -> bool {
        self.taken > 0
    }

    pub fn open_files(&self) -> usize {
        usize::from(self.schedstat.is_some())
    }

    fn read_turns(&self, buffer: &mut Buffer) -> Option<u64> {
        turns(buffer.read(self.schedstat.as_ref()?).ok()?)
    }
}

fn turns(schedstat: &[u8]) -> Option<u64> {
    procfs::numbers(schedstat).nth(2)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::measure::proc::{Look, Process};

    #[test]
    fn quick_looks_follow_the_switches_and_an_exact_one_has_those_of_status() {
        let mut cat = Command::new("cat");
        let mut cat = (cat.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
        let (pid, mut spare_files, mut buffer) = (cat.id() as Pid, 8, Buffer::default());
        let mut process = Process::find(pid, &mut spare_files, &mut buffer).unwrap();
        let mut shortcuts = 0;
        for round in 1..=60 {
            cat.stdin.as_mut().unwrap().write_all(b"x").unwrap();
            cat.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            // This file names a system call only once the process has left its core.
            let path = format!("/proc/{pid}/syscall");
            while std::fs::read(&path).is_ok_and(|text| text.starts_with(b"running")) {}
            let status = std::fs::read(format!("/proc/{pid}/status")).unwrap();
            let status = crate::measure::proc::parse::status(&status);
            process.refresh(Look::Quick, &mut spare_files, &mut buffer);
            shortcuts += usize::from(process.shortcut.was_taken());
            assert_eq!(process.memory, status.memory);
            let behind = status.switches.abs_diff(process.activity.switches);
            assert!(behind <= 2, "{behind}");
            if round % 20 == 0 {
                process.refresh(Look::Exact, &mut spare_files, &mut buffer);
                assert!(!process.shortcut.was_taken());
            }
        }
        drop(cat.stdin.take());
        cat.wait().unwrap();
        assert!(shortcuts > 0 || !std::fs::exists("/proc/self/schedstat").unwrap());
        assert_eq!(spare_files + process.open_files(), 8);
    }
}
