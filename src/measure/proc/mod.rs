//! Reading one process from /proc.

pub mod children;
pub mod command_line;
pub mod counters;
mod mappings;
mod memory;
pub mod parse;
pub mod rollup;
mod shortcut;
mod threads;

use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

pub use self::threads::thread_stat;

use self::parse::{Stat, Status};
use self::shortcut::Shortcut;
use self::threads::live_thread;
use crate::event::{Activity, Exit, Identity, Memory, Pid, Share, Thread, Usage};
use crate::sys::pidfd::PidFd;
use crate::sys::procfs::Buffer;
use crate::sys::{self, CpuClock};
use crate::units::{Micros, micros};

/// A process is long asleep once its clock has stood still for this many looks.
const LONG_SLEEP: u8 = 10;
const HARDLY_RUN: Micros = 1000;
/// Up to this many processes, every sample reads every clock.
pub const LARGE_TREE: usize = 256;

pub fn read_stat(pid: Pid, buffer: &mut Buffer) -> Option<(Identity, Stat)> {
    let (name, stat) = parse::stat(buffer.read_path(format!("/proc/{pid}/stat")).ok()?)?;
    Some((stat.identity(pid, name), stat))
}

/// What has changed since the process was last in a sample.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unsent {
    pub identity: bool,
    pub activity: bool,
    pub memory: bool,
    pub share: bool,
}

impl Unsent {
    pub const ALL: Self = Self {
        identity: true,
        activity: true,
        memory: true,
        share: false,
    };
}

/// How thoroughly a process is read again.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Look {
    /// For a sample, which may take the [`Shortcut`].
    Quick,
    /// For a result.
    Exact,
    /// Even if it has not run.
    Forced,
}

/// What reading a process again has shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Refresh {
    Gone,
    Changed,
    Same,
}

pub struct Process {
    pub identity: Identity,
    pub activity: Activity,
    pub memory: Option<Memory>,
    /// The highest that its RES has been since its exec or fork, in KiB.
    pub high_water: u64,
    pub hugetlb: u64,
    /// The KiB of anonymous and of other pages that the last pass found beyond `status`, whose
    /// counters can lag by a batch of pages for each CPU.
    pub lag: [i64; 2],
    /// When `stat` last showed a fault, another size or a reaped child.
    pub memory_changed: Instant,
    pub last_ran: Instant,
    /// One of its children has vanished unaccounted, as with SA_NOCLDWAIT, which /proc hides.
    pub has_discarded_child: bool,
    /// Its faults since the last snapshot looked like those of a fork.
    pub may_have_forked: bool,
    /// Its memory is not its own: it runs in its parent's address space, as after vfork, or it is
    /// spawnscope's own `mark`.
    pub borrows_memory: bool,
    pub share: Option<Share>,
    pub stat: Stat,
    pub unsent: Unsent,
    pub was_sent: bool,
    pub was_exit_sent: bool,
    /// The latest reading of its threads, if that is not recorded yet.
    pub unsent_threads: Option<Vec<Thread>>,
    /// The part of its CPU time that its busiest thread had, when they were last read.
    pub busiest_share: f64,
    /// Whether it has run since its threads were last read.
    pub threads_are_stale: bool,
    /// Whether it has run since the last look for new children.
    pub children_are_stale: bool,
    /// The thread whose files show the memory: the first one, unless that has ended.
    thread: Pid,
    clock: CpuClock,
    last_reading: std::time::Duration,
    /// How many times in a row its clock has stood still.
    idle_looks: u8,
    /// `stat` and `status`, kept open for a process that runs: that halves the cost of reading them.
    files: Option<[File; 2]>,
    shortcut: Shortcut,
    /// Tells how it ended, whoever has reaped it.
    pidfd: Option<PidFd>,
}

impl Process {
    pub fn find(pid: Pid, spare_files: &mut usize, buffer: &mut Buffer) -> Option<Self> {
        let mut process = Self {
            // What a process that /proc hides (hidepid) is left with.
            identity: Identity {
                pid,
                name: "?".to_owned(),
                ..Identity::default()
            },
            activity: Activity {
                state: '?',
                ..Activity::default()
            },
            memory: None,
            high_water: 0,
            hugetlb: 0,
            lag: [0; 2],
            memory_changed: Instant::now(),
            last_ran: Instant::now(),
            has_discarded_child: false,
            may_have_forked: false,
            borrows_memory: false,
            share: None,
            thread: pid,
            stat: Stat::default(),
            unsent: Unsent::ALL,
            was_sent: false,
            was_exit_sent: false,
            unsent_threads: None,
            busiest_share: 0.0,
            threads_are_stale: true,
            children_are_stale: true,
            idle_looks: 0,
            clock: CpuClock::of(pid)?,
            last_reading: Default::default(),
            files: None,
            shortcut: Shortcut::default(),
            pidfd: (*spare_files > 0).then(|| PidFd::open(pid).ok()).flatten(),
        };
        *spare_files -= process.open_files();
        if process.refresh(Look::Forced, spare_files, buffer) == Refresh::Gone {
            *spare_files += process.open_files();
            return None;
        }
        Some(process)
    }

    pub fn pid(&self) -> Pid {
        self.identity.pid
    }

    /// A process whose CPU clock stands still has neither forked nor faulted, so its files are
    /// not read. `spare_files` is how many more descriptors may be kept open.
    pub fn refresh(&mut self, look: Look, spare_files: &mut usize, buffer: &mut Buffer) -> Refresh {
        let Some(reading) = self.clock.read() else {
            return Refresh::Gone;
        };
        let has_run = reading != self.last_reading;
        // A clock can lag its running process by a kernel tick, and a state changes without it.
        if has_run || self.is_running() || self.activity.state == 't' {
            (self.idle_looks, self.last_ran) = (0, Instant::now());
        } else if look == Look::Quick || look == Look::Exact && !self.shortcut.was_taken() {
            self.idle_looks = self.idle_looks.saturating_add(1);
            return Refresh::Same;
        }
        (self.threads_are_stale, self.children_are_stale) = (true, true);
        let (before, had) = (self.activity, self.memory);
        let had_files = self.files.is_some();
        match self.files.take().map_or_else(|| self.open(), Ok) {
            Ok(files) if self.read(&files, look, spare_files, buffer).is_some() => {
                if had_files || (has_run && *spare_files >= files.len()) {
                    *spare_files -= if had_files { 0 } else { files.len() };
                    self.files = Some(files);
                }
            }
            Err(_) if self.clock.read().is_none() => return Refresh::Gone,
            // The process is hidden, and its clock is all that we have.
            Err(_) => self.set_memory(None),
            Ok(files) => {
                self.files = had_files.then_some(files);
                self.activity = before;
                return Refresh::Gone;
            }
        }
        self.activity.cpu = micros(reading).max(before.cpu);
        self.unsent.activity |= self.activity != before;
        self.may_have_forked |= self.shows_fork(&before, had);
        self.last_reading = reading;
        match has_run || (before, had) != (self.activity, self.memory) || self.unsent.identity {
            true => Refresh::Changed,
            false => Refresh::Same,
        }
    }

    pub fn open_files(&self) -> usize {
        self.files.as_ref().map_or(0, |files| files.len())
            + self.shortcut.open_files()
            + usize::from(self.pidfd.is_some())
    }

    fn open(&self) -> io::Result<[File; 2]> {
        Ok([
            File::open(format!("/proc/{}/stat", self.pid()))?,
            File::open(format!("/proc/{}/status", self.pid()))?,
        ])
    }

    /// `None` if it has gone, or if its pid is now another's.
    fn read(
        &mut self,
        [stat_file, status_file]: &[File; 2],
        look: Look,
        spare_files: &mut usize,
        buffer: &mut Buffer,
    ) -> Option<()> {
        let (name, mut stat) = parse::stat(buffer.read(stat_file).ok()?)?;
        if self.identity.started != 0 && stat.started != self.identity.started {
            return None;
        }
        let known = &self.identity;
        let has_moved = (stat.parent, stat.started) != (known.parent, known.started);
        if has_moved || String::from_utf8_lossy(name) != known.name {
            self.identity = stat.identity(self.pid(), name);
            self.unsent.identity = true;
        }
        let may_cut_short = look == Look::Quick
            && self.memory.is_some()
            && stat.activity.threads == 1
            && stat.has_memory_of(&self.stat);
        let is_running = stat.activity.state == 'R';
        let switches = match may_cut_short.then(|| self.shortcut.take(is_running, buffer)) {
            Some(Some(switches)) => switches,
            _ => {
                let switches = self.read_status(status_file, &mut stat, buffer)?;
                match may_cut_short {
                    true => (self.shortcut).open(self.pid(), switches, spare_files, buffer),
                    false => self.shortcut.close(),
                }
                switches
            }
        };
        if !stat.has_memory_of(&self.stat) || stat.children != self.stat.children {
            self.memory_changed = Instant::now();
        }
        if stat.stack != self.stat.stack {
            self.lag = [0; 2];
        }
        self.stat = stat;
        // `status` counts the first thread's switches alone; `threads` adds the rest.
        self.activity = Activity {
            switches: switches.max(self.activity.switches),
            ..stat.activity
        };
        Some(())
    }

    /// Brings the memory up to date, and returns the context switches.
    fn read_status(&mut self, file: &File, stat: &mut Stat, buffer: &mut Buffer) -> Option<u64> {
        // Asked before `status` is read: after a "no", the figures there are surely its own.
        let was_borrowing = self.activity.state == '?' || self.borrows_memory;
        let shares = match stat.is_forked && was_borrowing {
            true => sys::share_memory(self.pid(), live_thread(stat.parent, buffer)),
            false => Some(false),
        };
        let mut status = parse::status(buffer.read(file).ok()?);
        let switches = status.switches;
        self.thread = self.pid();
        if status.memory.is_none() && stat.activity.threads > 1 {
            status = self.read_other_thread(stat, buffer).unwrap_or(status);
        }
        self.borrows_memory = shares.unwrap_or_else(|| looks_like(stat.parent, &status, buffer))
            || self.identity.name == super::mark::PROCESS_NAME;
        self.set_memory(status.memory.filter(|_| !self.borrows_memory));
        (self.high_water, self.hugetlb) = (status.high_water, status.hugetlb);
        Some(switches)
    }

    fn thread_file(&self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.pid(), self.thread)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.activity.state, 'R' | 'D')
    }

    pub fn is_long_asleep(&self) -> bool {
        self.idle_looks >= LONG_SLEEP
    }

    /// Whether it is one of `count` in a large tree, and has hardly ever run. Its details can wait.
    pub fn is_one_of_idle_many(&self, count: usize) -> bool {
        count > LARGE_TREE && self.is_long_asleep() && self.activity.cpu < HARDLY_RUN
    }

    /// A value that stays the same while the process neither faults, frees memory, nor reaps a child.
    pub fn footprint(&self) -> impl PartialEq + use<> {
        let faults = (self.activity.minor_faults, self.activity.major_faults);
        (self.memory, self.high_water, faults, self.stat.children)
    }

    /// The kernel throws away the use of its children when they end.
    pub fn discards_children(&self) -> bool {
        self.stat.ignores_sigchld || self.has_discarded_child
    }

    pub fn may_discard_unseen(&self) -> bool {
        self.has_discarded_child || self.stat.ignores_sigchld && !self.is_part_of_erlang()
    }

    /// These ignore SIGCHLD only while their children are one another, which last as long as the node.
    pub fn is_part_of_erlang(&self) -> bool {
        ["beam.smp", "erl_child_setup", "inet_gethost"].contains(&&*self.identity.name)
    }

    /// Exit or exec is taking down its address space, which still has its share of every page.
    pub fn is_in_transit(&self) -> bool {
        self.memory.is_none() && !self.is_zombie() && !self.borrows_memory && !self.is_hidden()
    }

    pub fn is_zombie(&self) -> bool {
        self.activity.state == 'Z' && self.activity.threads <= 1
    }

    /// How a zombie or a process that has gone ended, where the kernel tells us that.
    pub fn exit(&self) -> Option<Exit> {
        let of_zombie = || self.stat.wait_status.filter(|_| self.is_zombie());
        let status = (self.pidfd.as_ref().and_then(PidFd::wait_status)).or_else(of_zombie)?;
        Exit::of_status(ExitStatus::from_raw(status))
    }

    /// /proc keeps it from us altogether, as under hidepid.
    pub fn is_hidden(&self) -> bool {
        self.activity.state == '?'
    }

    fn set_memory(&mut self, memory: Option<Memory>) {
        self.unsent.memory |= std::mem::replace(&mut self.memory, memory) != memory;
    }

    /// With the children that it has reaped.
    pub fn usage_with_children(&self) -> Usage {
        self.activity.usage() + self.stat.children
    }

    pub fn read_command_line(&self) -> Option<String> {
        command_line::read(&self.thread_file("cmdline"))
    }
}

/// Stands in for kcmp. A forked child starts with none of its parent's file pages, so the two
/// have the same size and file pages only if they have one address space.
fn looks_like(parent: Pid, child: &Status, buffer: &mut Buffer) -> bool {
    let key = |status: &Status| status.memory.map(|memory| (memory.virt, memory.file));
    let text = buffer.read_path(format!("/proc/{parent}/status"));
    text.is_ok_and(|text| key(child).is_some() && key(&parse::status(text)) == key(child))
}
