//! The live processes of one trial, and their totals.

mod ends;
mod pss;
mod pss_sum;
mod signal;
mod snapshot;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

pub use self::snapshot::HostFiles;

use self::ends::Ends;
use self::pss::Pass;
use super::outside_pss::OutsidePss;
use super::true_use::TrueUse;
use crate::event::{Bounds, Counters, Memory, Pid, Sample, Usage};
use crate::measure::proc::children::{ChildFinder, ForkWatch};
use crate::measure::proc::counters::CounterReader;
use crate::measure::proc::{self, Look, Process, Refresh, Unsent};
use crate::sys::descriptors;
use crate::sys::procfs::Buffer;
use crate::units::Micros;

/// A sleeper is read again once in this many sweeps, since reclaim can change its figures
/// without waking it.
const REFRESH_SLEEPERS: u64 = 100;
/// In a large tree that takes longer, since one sweep reads only about so many of them.
const MOST_REFRESHED: u64 = 16;
const FULL_SAMPLE_EVERY: u64 = 300;
/// Descriptors left for everything else.
const RESERVED_FILES: usize = 64;
/// Most processes of a larger tree sleep, so files are kept open only for those seen to run again.
const SMALL_TREE: usize = 64;
/// The readings of a sweep that takes no longer count as those of one moment.
const MOMENT: Duration = Duration::from_millis(1);

pub const LOWER_BOUND: &str = "CPU times are a lower bound, from samples: a parent ignores SIGCHLD, so the kernel dropped its children's times; a shorter sample_every misses less";

/// What the processes of one sample add up to. In a large tree each walk over them is dear.
#[derive(Default, Clone, Copy)]
pub struct Sums {
    /// `None` if no process has figures.
    pub memory: Option<Memory>,
    /// By their own clocks, with those that have ended.
    pub usage: Usage,
    with_children: Usage,
    running: usize,
}

impl Sums {
    fn add(&mut self, process: &Process) {
        self.memory = [self.memory, process.memory]
            .into_iter()
            .flatten()
            .reduce(|sum, memory| sum.combine(memory, u64::saturating_add));
        self.usage = self.usage + process.activity.usage();
        self.with_children = self.with_children + process.usage_with_children();
        self.running += usize::from(process.is_running());
    }
}

#[derive(Default)]
pub struct Tree {
    pub counters: CounterReader,
    /// Parents come before their children.
    pub processes: IndexMap<Pid, Process>,
    pub buffer: Buffer,
    pub true_use: TrueUse,
    pub last_pass: Option<Pass>,
    /// The highest lower end of any pass's estimate, in KiB.
    pub largest_reading: u64,
    pub outside_pss: OutsidePss,
    /// Some process's PSS was not ours to read.
    pub has_unreadable: bool,
    /// A parent turned out to discard its children, of which any number may have gone unseen before.
    pub has_found_discarding: bool,
    /// Some child may have ended whose use the kernel has thrown away.
    pub may_have_discarded: bool,
    pub ends: Ends,
    pub last_sample: Sums,
    /// How many known processes had run since the sample before the last.
    pub ran: usize,
    /// The most CPU time that a sample has seen one thread use.
    pub busiest_thread: Micros,
    /// The parent of the first process and of every orphan; it is not part of the tree.
    keeper: Option<Pid>,
    forks: ForkWatch,
    spare_files: usize,
    sweeps: u64,
    samples: u64,
    gone: Vec<Pid>,
    /// The indices of the processes that a sample must look at, and the sums of all the others.
    awake: Vec<usize>,
    asleep: Sums,
    /// How many sweeps in a row have found no change of memory, and when the last one ended.
    still_sweeps: u64,
    swept: Option<Instant>,
    /// The last sampled use of those that have ended, their children's left out.
    departed: Usage,
    /// The use of ended processes that no live one accounts for.
    settled: Usage,
    /// The part of that which the kernel threw away, because a parent ignores SIGCHLD.
    pub dropped: Usage,
    total: Usage,
    sent_true_use: Option<Bounds>,
    host: HostFiles,
    /// Since the last snapshot, a process has ended whose last faults nobody will report.
    has_lost_faults: bool,
    /// Memory moved during the last sweep, which took more than a moment.
    is_late: bool,
    /// The keeper has reaped a process since the last sweep, which is counted twice until the next.
    has_reaped: bool,
}

impl Tree {
    pub fn new(keeper: Option<Pid>, host: HostFiles) -> Self {
        let mut tree = Self {
            keeper,
            spare_files: (descriptors::limits().0 as usize).saturating_sub(RESERVED_FILES),
            host,
            ..Self::default()
        };
        tree.forks.has_forked(&mut tree.buffer);
        tree.true_use = TrueUse::start_from(&tree.snapshot());
        tree
    }

    /// Brings every process up to date, and finds the new ones.
    pub fn sweep(&mut self) {
        self.sweep_with(Look::Exact);
    }

    pub fn sweep_with(&mut self, look: Look) {
        self.refresh(look);
        if self.still_sweeps < 2 || self.processes.len() <= SMALL_TREE {
            let snapshot = self.snapshot();
            self.true_use.update(&snapshot);
        }
    }

    /// The processes that have run or changed lately.
    pub fn awake(&self) -> impl Iterator<Item = &Process> {
        self.awake.iter().map(|&index| &self.processes[index])
    }

    fn wake_all(&mut self) {
        (self.awake, self.asleep) = (Vec::from_iter(0..self.processes.len()), Sums::default());
    }

    /// Reads only the processes that have run lately. False if that is not enough, because one has
    /// ended or changed its memory: the totals and the bounds need all processes at the same moment.
    pub fn refresh_awake(&mut self) -> bool {
        !self.has_reaped
            && self.awake.iter().all(|&index| {
                let process = &mut self.processes[index];
                let before = process.footprint();
                process.refresh(Look::Quick, &mut self.spare_files, &mut self.buffer)
                    != Refresh::Gone
                    && process.footprint() == before
            })
    }

    /// Whether the host shows work that the processes known to be running do not explain.
    pub fn may_have_woken(&mut self) -> bool {
        (self.forks).is_host_busy(self.last_sample.running, &mut self.buffer)
    }

    /// Takes in a tree that is already running, and counts its peak from now on.
    pub fn attach(&mut self, pid: Pid) {
        self.adopt(pid);
        self.adopt_children_of(vec![pid]);
        self.wake_all();
        self.true_use = TrueUse::start_from(&self.snapshot());
    }

    fn refresh(&mut self, look: Look) {
        let (began, count_before) = (Instant::now(), self.processes.len());
        self.sweeps += 1;
        let (has_reaped, mut has_changed) = (std::mem::take(&mut self.has_reaped), false);
        let has_forked = self.forks.has_forked(&mut self.buffer);
        let refresh_every = REFRESH_SLEEPERS.max(count_before as u64 / MOST_REFRESHED);
        let (mut parents, mut gone) = (Vec::new(), HashSet::new());
        for (&pid, process) in &mut self.processes {
            let is_due = (pid as u64 + self.sweeps).is_multiple_of(refresh_every);
            let look = if is_due { Look::Forced } else { look };
            let found = process.refresh(look, &mut self.spare_files, &mut self.buffer);
            has_changed |= found != Refresh::Same;
            if found == Refresh::Gone {
                gone.insert(pid);
            } else if std::mem::take(&mut process.children_are_stale) && (has_forked || is_due) {
                parents.push(pid);
            }
        }
        if has_forked || !gone.is_empty() || self.sweeps.is_multiple_of(10) {
            parents.extend(self.keeper);
        }
        self.remove(&gone);
        self.adopt_children_of(parents);
        (self.still_sweeps, self.is_late) = (self.still_sweeps + 1, false);
        let has_turnover = has_reaped || !gone.is_empty() || self.processes.len() != count_before;
        if has_changed || has_turnover || !self.awake.is_empty() {
            let has_moved_since = |it: &Process| Some(it.memory_changed) >= self.swept;
            if has_turnover || self.processes.values().any(has_moved_since) {
                self.still_sweeps = 0;
            }
            if has_changed || has_turnover {
                self.wake_all();
            }
            let has_moved = |it: &Process| it.memory_changed >= began;
            self.is_late = began.elapsed() > MOMENT
                && self.processes.len() + gone.len() > 1
                && (!gone.is_empty() || self.processes.values().any(has_moved));
        }
        self.swept = Some(Instant::now());
    }

    fn adopt_children_of(&mut self, mut parents: Vec<Pid>) {
        let mut finder = ChildFinder::default();
        while let Some(parent) = parents.pop() {
            let known = self.processes.get(&parent);
            let children = finder.children(parent, known.is_some_and(|it| it.activity.threads > 1));
            parents.extend(children.into_iter().filter(|&child| self.adopt(child)));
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

    /// Notes if a process that has gone was not added to its parent's totals.
    fn check_reaping(&mut self, child: Pid) -> Option<()> {
        let child = self.processes.get(&child)?;
        let faults = child.usage_with_children().minor_faults;
        let (parent, is_helper) = (child.identity.parent, child.is_part_of_erlang());
        let parent = self.processes.get_mut(&parent)?;
        if !parent.discards_children() && parent.stat.children.minor_faults < faults {
            // Its last reading may be from just before it reaped the child.
            let (_, now) = proc::read_stat(parent.pid(), &mut self.buffer)?;
            parent.has_discarded_child =
                now.children.minor_faults < faults && now.stack != 0 && !now.ignores_sigchld;
            self.has_found_discarding |= parent.has_discarded_child;
        }
        parent.has_discarded_child |= parent.stat.ignores_sigchld && !is_helper;
        Some(())
    }

    fn remove(&mut self, gone: &HashSet<Pid>) {
        for &pid in gone {
            self.check_reaping(pid);
            self.ends.note(&mut self.processes[&pid], self.keeper);
        }
        for process in gone.iter().filter_map(|pid| self.processes.get(pid)) {
            self.spare_files += process.open_files();
            self.departed = self.departed + process.activity.usage();
            self.gone.extend(process.was_sent.then_some(process.pid()));
            let parent = self.processes.get(&process.identity.parent);
            let is_dropped =
                parent.is_some_and(|it| it.discards_children() && !gone.contains(&it.pid()));
            if is_dropped {
                self.may_have_discarded |= parent.is_some_and(Process::may_discard_unseen);
                self.dropped = self.dropped + process.usage_with_children();
            }
            if is_dropped || parent.is_none() && self.keeper.is_none() {
                self.settled = self.settled + process.usage_with_children();
                self.has_lost_faults = true;
            }
        }
        if !gone.is_empty() {
            self.processes.retain(|pid, _| !gone.contains(pid));
            // An orphan gets its new parent without waking.
            for orphan in (self.processes.values_mut())
                .filter(|it| it.is_long_asleep() && gone.contains(&it.identity.parent))
            {
                orphan.refresh(Look::Forced, &mut self.spare_files, &mut self.buffer);
            }
        }
    }

    /// The keeper has reaped a process, and knows its use exactly. The next sweep finds it gone.
    pub fn reaped(&mut self, usage: Usage) {
        self.settled = self.settled + usage;
        self.has_reaped = true;
    }

    /// As of the last sweep.
    pub fn usage_without(&self, left_out: Option<Pid>) -> Usage {
        let counted = (self.processes.values()).filter(|it| Some(it.pid()) != left_out);
        counted.fold(self.settled, |sum, it| sum + it.usage_with_children())
    }

    /// Reads the processes that the last sweep found.
    pub fn read_counters(&mut self) -> Counters {
        self.counters
            .read(self.processes.values(), &mut self.buffer)
    }

    /// The same a few at a time. `None` until the last turn of a round.
    pub fn read_counters_in_turn(&mut self) -> Option<Counters> {
        let count = self.processes.len();
        let is_wanted = |it: &Process| !it.is_one_of_idle_many(count);
        (self.counters).take_turn(self.processes.values(), is_wanted, &mut self.buffer)
    }

    /// What the processes' own clocks have shown: a lower bound, whatever their parents do.
    pub fn sampled_usage(&self) -> Usage {
        self.processes
            .values()
            .fold(self.departed, |sum, process| sum + process.activity.usage())
    }

    /// What has changed since the last one.
    pub fn take_sample(&mut self, with_true_use: bool) -> Sample {
        self.samples += 1;
        let full = self.samples.is_multiple_of(FULL_SAMPLE_EVERY);
        let true_use = with_true_use.then_some(self.true_use.now);
        let has_changed = std::mem::replace(&mut self.sent_true_use, true_use) != true_use || full;
        let mut sample = Sample {
            true_use: true_use.filter(|_| has_changed),
            full,
            gone: std::mem::take(&mut self.gone),
            ..Sample::default()
        };
        if full {
            self.wake_all();
        }
        let mut sums = self.asleep;
        self.awake.retain(|&index| {
            let process = &mut self.processes[index];
            let (pid, share) = (process.pid(), process.unsent.share);
            let sent = Unsent {
                share,
                ..Unsent::default()
            };
            let unsent = std::mem::replace(&mut process.unsent, sent);
            let unsent = if full { Unsent::ALL } else { unsent };
            process.was_sent = true;
            if process.is_zombie() {
                self.ends.note(process, self.keeper);
            }
            sums.add(process);
            self.outside_pss.note_process(process);
            self.busiest_thread = self.busiest_thread.max(process.busiest_thread());
            (sample.seen).extend(unsent.identity.then(|| process.identity.clone()));
            (sample.cpu).extend(unsent.activity.then_some((pid, process.activity)));
            (sample.memory).extend(unsent.memory.then_some((pid, process.memory)));
            if process.is_long_asleep() {
                self.asleep.add(process);
            }
            !process.is_long_asleep()
        });
        self.ran = sample.cpu.len().saturating_sub(sample.seen.len());
        sums.usage = sums.usage + self.departed;
        let page_tables = sums.memory.map_or(0, |sum| sum.page_tables);
        self.outside_pss.page_tables = self.outside_pss.page_tables.max(page_tables);
        // A child's time is out of sight between its end and its parent's next reading.
        self.total = [self.total, sums.usage, sums.with_children + self.settled]
            .into_iter()
            .max_by_key(Usage::cpu)
            .unwrap_or_default();
        (sample.total, self.last_sample) = (self.total, sums);
        sample
    }
}
