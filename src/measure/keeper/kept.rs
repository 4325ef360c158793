//! The keeper's account of the tree that it is looking after.

use std::collections::HashSet;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::purge::{self, name_of};
use super::wire::{Report, Summary};
use crate::event::{Change, Exit, Pid};
use crate::measure::proc::{counters, read_stat};
use crate::sys::CpuClock;
use crate::sys::procfs::Buffer;
use crate::sys::wait::{self, Peek, WaitFor};
use crate::units::micros;
use crate::workload::Launch;
use crate::workload::reap::{Reaped, reap};

/// Enough to say which processes a warning is about.
const MOST_NAMES: usize = 8;
const TOO_SHORT_TO_SAMPLE: Duration = Duration::from_millis(2);

pub struct Kept<'a> {
    pub summary: Summary,
    launch: &'a Launch,
    /// The reports that are still to be sent.
    pub reports: Vec<Report>,
    signalled: HashSet<Pid>,
    reaped: usize,
}

impl<'a> Kept<'a> {
    pub fn new(launch: &'a Launch) -> Self {
        Self {
            summary: Summary::default(),
            launch,
            reports: Vec::new(),
            signalled: HashSet::new(),
            reaped: 0,
        }
    }

    pub fn begin(&mut self, root: Pid, began: Duration) {
        (self.summary.root, self.summary.began) = (root, began);
        if self.launch.is_server {
            self.reports.push(Report::Started { root, began });
        }
    }

    /// Reaps a child that has ended.
    pub fn reap(&mut self, pid: Pid) {
        if pid == self.summary.root {
            let buffer = &mut Buffer::default();
            self.summary.counters = self.summary.counters + counters::scheduled(pid, pid, buffer);
            // Its zombie still tells its own faults from its children's.
            self.summary.root_was_alone = self.summary.wall > TOO_SHORT_TO_SAMPLE
                && read_stat(pid, buffer).is_some_and(|(_, it)| it.children.minor_faults == 0);
        }
        let is_helper = !self.launch.helpers.is_empty() && self.launch.has_helper(&name_of(pid));
        if let Ok(reaped) = reap(pid, WaitFor::Ending) {
            self.count(reaped, is_helper);
        }
    }

    /// Reaps every child that has ended. Returns whether any is left.
    pub fn reap_ended(&mut self) -> bool {
        loop {
            match wait::peek(WaitFor::EndedAlready) {
                Peek::Changed(pid) => self.reap(pid),
                found => return found == Peek::NoneYet,
            }
        }
    }

    /// The first process has ended and others have not. A runtime's own helpers do not count.
    pub fn report_leftovers(&mut self) {
        let names = purge::own_children().into_iter().map(name_of);
        let names: Vec<String> = (names.filter(|name| !self.launch.has_helper(name)))
            .take(MOST_NAMES)
            .collect();
        if !names.is_empty() {
            self.summary.leftovers = names;
            self.reports.push(Report::Outlived {
                max_rss: self.summary.max_rss,
                wall: self.summary.wall,
            });
        }
    }

    /// Only our own unreaped children are signalled, since their pids cannot have been reused.
    pub fn signal_new(&mut self, signal: Signal) {
        for pid in purge::own_children() {
            if self.signalled.insert(pid) && kill(nix::unistd::Pid::from_raw(pid), signal).is_ok() {
                self.summary.had_to_end |= !self.launch.has_helper(&name_of(pid));
            }
        }
    }

    /// Returns the last reports, which end with the summary.
    pub fn kill_the_rest(mut self) -> Vec<Report> {
        let group = Some(self.summary.root).filter(|&root| root != 0);
        self.summary.survivors = purge::purge(group, |name, reaped| {
            let is_helper = self.launch.has_helper(name);
            if let Change::Ended { exit, .. } = reaped.life.change {
                self.summary.had_to_end |= matches!(exit, Exit::Signal { .. }) && !is_helper;
            }
            self.count(reaped, is_helper);
        });
        self.summary.root_was_alone &= self.reaped == 1;
        self.summary.keeper_cpu = micros(CpuClock::OWN.read().unwrap_or_default());
        self.reports.push(Report::Done(self.summary));
        self.reports
    }

    fn count(&mut self, reaped: Reaped, is_helper: bool) {
        let (life, usage) = (reaped.life, reaped.usage);
        if let (Change::Ended { exit, .. }, true) = (&life.change, life.pid == self.summary.root) {
            self.summary.exit.get_or_insert(*exit);
        }
        self.reaped += 1;
        self.signalled.remove(&life.pid);
        self.summary.total = self.summary.total + usage;
        self.summary.counters = self.summary.counters + reaped.counters;
        self.summary.max_rss = self.summary.max_rss.max(reaped.max_rss);
        let life = Some(life).filter(|_| !is_helper);
        self.reports.push(Report::Reaped(life, usage));
    }
}
