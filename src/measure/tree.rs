//! The live processes of one trial, and their totals.

use std::collections::HashSet;
use std::io;

use indexmap::IndexMap;

use super::probe::children::{Census, ForkWatch};
use super::probe::{self, Look, Process, Unsent};
use crate::event::{Memory, Pid, Sample, Usage};
use crate::sys::procfs::Buffer;
use crate::sys::{descriptors, signals};

/// A sleeper is read again once in this many sweeps, since reclaim and a parent's death can
/// change its figures without waking it.
const REFRESH_SLEEPERS: u64 = 100;
const FULL_SAMPLE_EVERY: u64 = 300;
/// Descriptors left for everything else.
const RESERVED_FILES: usize = 64;
/// In a larger tree most processes sleep, so files are kept open only for those seen to run again.
const SMALL_TREE: usize = 64;

pub const LOWER_BOUND: &str = "CPU times are a lower bound, from samples: a parent ignores SIGCHLD, so the kernel dropped its children's times; a shorter sample_every misses less";

pub struct Tree {
    /// Parents come before their children.
    pub processes: IndexMap<Pid, Process>,
    pub buffer: Buffer,
    /// The parent of the first process and of every orphan; it is not part of the tree.
    keeper: Option<Pid>,
    forks: ForkWatch,
    spare_files: usize,
    sweeps: u64,
    samples: u64,
    gone: Vec<Pid>,
    /// The last sampled use of those that have ended, their children's left out.
    departed: Usage,
    /// The use of ended processes that no live one accounts for.
    settled: Usage,
    /// The part of that which the kernel threw away, because a parent ignores SIGCHLD.
    pub dropped: Usage,
    total: Usage,
}

impl Tree {
    pub fn new(keeper: Option<Pid>) -> Self {
        Self {
            processes: IndexMap::new(),
            buffer: Buffer::default(),
            keeper,
            forks: ForkWatch::default(),
            spare_files: (descriptors::limits().0 as usize).saturating_sub(RESERVED_FILES),
            sweeps: 0,
            samples: 0,
            gone: Vec::new(),
            departed: Usage::default(),
            settled: Usage::default(),
            dropped: Usage::default(),
            total: Usage::default(),
        }
    }

    /// Brings every process up to date, and finds the new ones.
    pub fn sweep(&mut self) {
        self.sweeps += 1;
        let has_forked = self.forks.has_forked(&mut self.buffer);
        let (mut parents, mut gone) = (Vec::new(), HashSet::new());
        for (&pid, process) in &mut self.processes {
            let is_due = (pid as u64 + self.sweeps).is_multiple_of(REFRESH_SLEEPERS);
            match process.look(is_due, &mut self.spare_files, &mut self.buffer) {
                Look::Gone => drop(gone.insert(pid)),
                Look::Ran if has_forked || is_due => parents.push(pid),
                _ => {}
            }
        }
        if has_forked || !gone.is_empty() || self.sweeps.is_multiple_of(10) {
            parents.extend(self.keeper);
        }
        self.remove(&gone);
        self.adopt_children_of(parents);
    }

    pub fn adopt_with_descendants(&mut self, pid: Pid) {
        self.adopt(pid);
        self.adopt_children_of(vec![pid]);
    }

    fn adopt_children_of(&mut self, mut parents: Vec<Pid>) {
        let mut census = Census::default();
        while let Some(parent) = parents.pop() {
            let has_threads = self
                .processes
                .get(&parent)
                .is_some_and(|process| process.activity.threads > 1);
            parents.extend(
                census
                    .children(parent, has_threads)
                    .into_iter()
                    .filter(|&child| self.adopt(child)),
            );
        }
    }

    /// False if it is known already, or gone.
    fn adopt(&mut self, pid: Pid) -> bool {
        let spare_files = if self.processes.len() < SMALL_TREE {
            &mut self.spare_files
        } else {
            &mut 0
        };
        let found = (!self.processes.contains_key(&pid) && pid != crate::sys::own_pid())
            .then(|| Process::find(pid, spare_files, &mut self.buffer));
        found
            .flatten()
            .is_some_and(|process| self.processes.insert(pid, process).is_none())
    }

    fn remove(&mut self, gone: &HashSet<Pid>) {
        for process in gone.iter().filter_map(|pid| self.processes.get(pid)) {
            self.spare_files += process.open_files();
            self.departed = self.departed + process.activity.usage();
            self.gone.extend(process.was_sent.then_some(process.pid()));
            let parent = self.processes.get(&process.identity.parent);
            if parent
                .is_some_and(|parent| parent.stat.ignores_sigchld && !gone.contains(&parent.pid()))
            {
                self.dropped = self.dropped + process.usage_with_children();
                self.settled = self.settled + process.usage_with_children();
            } else if parent.is_none() && self.keeper.is_none() {
                self.settled = self.settled + process.usage_with_children();
            }
        }
        if !gone.is_empty() {
            self.processes.retain(|pid, _| !gone.contains(pid));
        }
    }

    /// The keeper has reaped a process, and knows its use exactly. The next sweep finds it gone.
    pub fn reaped(&mut self, usage: Usage) {
        self.settled = self.settled + usage;
    }

    /// As of the last sweep.
    pub fn usage_without(&self, left_out: Option<Pid>) -> Usage {
        let counted = self
            .processes
            .values()
            .filter(|process| Some(process.pid()) != left_out);
        counted.fold(self.settled, |sum, process| {
            sum + process.usage_with_children()
        })
    }

    /// What the processes' own clocks have shown: a lower bound, whatever their parents do.
    pub fn sampled_usage(&self) -> Usage {
        self.processes
            .values()
            .fold(self.departed, |sum, process| sum + process.activity.usage())
    }

    /// The sum over processes; `None` if none has figures.
    pub fn memory(&self) -> Option<Memory> {
        self.processes
            .values()
            .filter_map(|process| process.memory)
            .reduce(|sum, memory| sum.combine(memory, u64::saturating_add))
    }

    /// What has changed since the last one.
    pub fn take_sample(&mut self) -> Sample {
        self.samples += 1;
        let full = self.samples.is_multiple_of(FULL_SAMPLE_EVERY);
        // A child's time is out of sight between its end and its parent's next reading.
        self.total = [self.total, self.sampled_usage(), self.usage_without(None)]
            .into_iter()
            .max_by_key(Usage::cpu)
            .unwrap_or_default();
        let mut sample = Sample {
            total: self.total,
            full,
            gone: std::mem::take(&mut self.gone),
            ..Sample::default()
        };
        for (&pid, process) in &mut self.processes {
            let unsent = std::mem::take(&mut process.unsent);
            let unsent = if full { Unsent::ALL } else { unsent };
            process.was_sent = true;
            sample
                .seen
                .extend(unsent.identity.then(|| process.identity.clone()));
            sample
                .cpu
                .extend(unsent.activity.then_some((pid, process.activity)));
            sample
                .memory
                .extend(unsent.memory.then_some((pid, process.memory)));
        }
        sample
    }

    /// Only ever to a process of this tree, and not to a later one with its pid.
    pub fn signal(&mut self, pid: Pid, started: u64, signal: i32) -> io::Result<()> {
        let is_ours = self
            .processes
            .get(&pid)
            .is_some_and(|process| process.identity.started == started);
        signals::send_checked(pid, signal, || {
            is_ours
                && probe::read_stat(pid, &mut self.buffer)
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
        let (pid, mut tree) = (child.id() as Pid, Tree::new(None));
        let started = probe::read_stat(pid, &mut tree.buffer).unwrap().0.started;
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
