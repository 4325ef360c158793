//! Finding a process's children.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::event::Pid;
use crate::sys::procfs::{self, Buffer};

/// Finds the children of several processes, with at most one scan of /proc for them all.
#[derive(Default)]
pub struct ChildFinder {
    scanned: Option<HashMap<Pid, Vec<Pid>>>,
}

impl ChildFinder {
    /// The `children` files are forty times cheaper than a scan of /proc, but some kernels lack
    /// them, and they can miss a child while another exits: ask again later.
    pub fn children(&mut self, pid: Pid, has_threads: bool) -> Vec<Pid> {
        static HAS_FILES: LazyLock<bool> =
            LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
        if !*HAS_FILES {
            let scanned = self.scanned.get_or_insert_with(scan);
            return scanned.get(&pid).cloned().unwrap_or_default();
        }
        let threads = if has_threads {
            procfs::ids_in(format!("/proc/{pid}/task"))
        } else {
            vec![pid]
        };
        let mut children = Vec::new();
        for tid in threads {
            let list = fs::read_to_string(format!("/proc/{pid}/task/{tid}/children"));
            children.extend((list.unwrap_or_default().split(' ')).flat_map(str::parse::<Pid>));
        }
        children
    }
}

fn scan() -> HashMap<Pid, Vec<Pid>> {
    let (pids, mut buffer) = (procfs::ids_in("/proc").into_iter(), Buffer::default());
    let all = pids.filter_map(|pid| super::read_stat(pid, &mut buffer));
    all.map(|(it, _)| (it.parent, it.pid)).into_group_map()
}

/// Tells whether anything on the host has forked, by the last pid given out; if not, no tree has grown.
#[derive(Default)]
pub struct ForkWatch {
    last_pid: [u64; 2],
    /// How many pids the host has given out, up to the last look.
    pub pids: u64,
}

impl ForkWatch {
    /// Stays true for a second look, since a child has its pid before it is in its parent's list.
    pub fn has_forked(&mut self, buffer: &mut Buffer) -> bool {
        let (_, latest) = self.read(buffer);
        let [older, last] = self.last_pid;
        // When the pids wrap around, or cannot be read, any number may have been given out.
        self.pids += (latest.checked_sub(last).filter(|_| last > 0)).unwrap_or(u32::MAX.into());
        self.last_pid = [self.last_pid[1], latest];
        latest == 0 || latest != older
    }

    /// Whether the host has forked since the last look, or runs more than this thread and `known`
    /// others. This does not count as a look.
    pub fn is_host_busy(&mut self, known: usize, buffer: &mut Buffer) -> bool {
        let (running, latest) = self.read(buffer);
        running != known as u64 + 1 || latest != self.last_pid[1]
    }

    /// The host's runnable threads and its last pid; zeros if they cannot be read.
    fn read(&mut self, buffer: &mut Buffer) -> (u64, u64) {
        // Opening it for each trial would cost a short one 1% of its time.
        static LOADAVG: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/loadavg").ok());
        let text = LOADAVG.as_ref().and_then(|file| buffer.read(file).ok());
        let mut numbers = procfs::numbers(text.unwrap_or_default()).skip(3);
        numbers.next_tuple().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scan_finds_what_the_files_do() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let (own, pid) = (crate::sys::own_pid(), child.id() as i32);
        let in_files = super::ChildFinder::default().children(own, true);
        let found = (super::scan()[&own].contains(&pid), in_files.contains(&pid));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(found, (true, true));
    }
}
