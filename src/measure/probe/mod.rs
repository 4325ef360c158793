//! Reading one process from /proc.

pub mod children;
pub mod parse;

use std::fs::File;
use std::io;

use self::parse::Stat;
use crate::event::{Activity, Identity, Memory, Pid, Share, Thread, Usage};
use crate::sys::CpuClock;
use crate::sys::procfs::{self, Buffer};
use crate::units::micros;

pub fn read_stat(pid: Pid, buffer: &mut Buffer) -> Option<(Identity, Stat)> {
    let (name, stat) = parse::stat(buffer.read_path(format!("/proc/{pid}/stat")).ok()?)?;
    Some((
        Identity {
            pid,
            started: stat.started,
            parent: stat.parent,
            name: String::from_utf8_lossy(name).into_owned(),
        },
        stat,
    ))
}

/// What has changed since the process was last in a sample.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unsent {
    pub identity: bool,
    pub activity: bool,
    pub memory: bool,
}

impl Unsent {
    pub const ALL: Self = Self {
        identity: true,
        activity: true,
        memory: true,
    };
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Look {
    Gone,
    Idle,
    Ran,
}

pub struct Process {
    pub identity: Identity,
    pub activity: Activity,
    pub memory: Option<Memory>,
    pub share: Option<Share>,
    pub stat: Stat,
    pub unsent: Unsent,
    pub was_sent: bool,
    /// Whether it has run since its threads were last read.
    pub threads_are_stale: bool,
    clock: CpuClock,
    last_reading: std::time::Duration,
    /// `stat` and `status`, kept open for a process that runs: that halves the cost of a look.
    files: Option<[File; 2]>,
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
            share: None,
            stat: Stat::default(),
            unsent: Unsent::ALL,
            was_sent: false,
            threads_are_stale: true,
            clock: CpuClock::of(pid)?,
            last_reading: Default::default(),
            files: None,
        };
        (process.look(true, spare_files, buffer) != Look::Gone).then_some(process)
    }

    pub fn pid(&self) -> Pid {
        self.identity.pid
    }

    /// A process whose CPU clock stands still has neither forked nor faulted, so its files are
    /// read only if `anyway`. `spare_files` is how many more descriptors may be kept open.
    pub fn look(&mut self, anyway: bool, spare_files: &mut usize, buffer: &mut Buffer) -> Look {
        let Some(reading) = self.clock.read() else {
            return Look::Gone;
        };
        let has_run = std::mem::replace(&mut self.last_reading, reading) != reading;
        // A clock can lag its running process by a kernel tick, and a state changes without it.
        if !has_run && !anyway && !matches!(self.activity.state, 'R' | 'D') {
            return Look::Idle;
        }
        self.threads_are_stale = true;
        let before = self.activity;
        let had_files = self.files.is_some();
        match self.files.take().map_or_else(|| self.open(), Ok) {
            Ok(files) if self.read(&files, buffer).is_some() => {
                if had_files || (has_run && *spare_files >= files.len()) {
                    *spare_files -= if had_files { 0 } else { files.len() };
                    self.files = Some(files);
                }
            }
            // It is hidden, and its clock is all that we have; or it will be gone at the next look.
            Err(_) => self.set_memory(None),
            Ok(files) => {
                self.files = had_files.then_some(files);
                self.activity = before;
                return Look::Gone;
            }
        }
        self.activity.cpu = micros(reading).max(before.cpu);
        self.unsent.activity |= self.activity != before;
        Look::Ran
    }

    pub fn open_files(&self) -> usize {
        self.files.as_ref().map_or(0, |files| files.len())
    }

    fn open(&self) -> io::Result<[File; 2]> {
        Ok([
            File::open(format!("/proc/{}/stat", self.pid()))?,
            File::open(format!("/proc/{}/status", self.pid()))?,
        ])
    }

    /// `None` if it has gone, or if its pid is now another's.
    fn read(&mut self, [stat_file, status_file]: &[File; 2], buffer: &mut Buffer) -> Option<()> {
        let (name, stat) = parse::stat(buffer.read(stat_file).ok()?)?;
        if self.identity.started != 0 && stat.started != self.identity.started {
            return None;
        }
        let name = String::from_utf8_lossy(name);
        if (&*name, stat.parent, stat.started)
            != (
                &self.identity.name,
                self.identity.parent,
                self.identity.started,
            )
        {
            self.identity = Identity {
                pid: self.pid(),
                started: stat.started,
                parent: stat.parent,
                name: name.into_owned(),
            };
            self.unsent.identity = true;
        }
        let (memory, switches) = parse::status(buffer.read(status_file).ok()?);
        self.set_memory(memory);
        self.stat = stat;
        // `status` counts the first thread's switches alone; `threads` adds the rest.
        self.activity = Activity {
            switches: switches.max(self.activity.switches),
            ..stat.activity
        };
        Some(())
    }

    fn set_memory(&mut self, memory: Option<Memory>) {
        self.unsent.memory |= std::mem::replace(&mut self.memory, memory) != memory;
    }

    /// With the children that it has reaped.
    pub fn usage_with_children(&self) -> Usage {
        self.activity.usage() + self.stat.children
    }

    pub fn threads(&mut self, buffer: &mut Buffer) -> Vec<Thread> {
        let folder = format!("/proc/{}/task", self.pid());
        let mut switches = 0;
        let mut read = |tid| {
            switches += parse::status(buffer.read_path(format!("{folder}/{tid}/status")).ok()?).1;
            let (name, stat) = parse::stat(buffer.read_path(format!("{folder}/{tid}/stat")).ok()?)?;
            let [user, system] =
                [stat.activity.user_ticks, stat.activity.system_ticks].map(parse::tick_time);
            Some(Thread {
                tid,
                name: String::from_utf8_lossy(name).into_owned(),
                user,
                system,
            })
        };
        let threads = procfs::ids_in(&folder)
            .into_iter()
            .filter_map(&mut read)
            .collect();
        self.unsent.activity |= switches > self.activity.switches;
        self.activity.switches = switches.max(self.activity.switches);
        self.threads_are_stale = false;
        threads
    }

    /// Its share and its resident size. The file is opened each time, since a kept one dies at exec.
    pub fn read_share(&self, buffer: &mut Buffer) -> Option<(Share, u64)> {
        parse::rollup(
            buffer
                .read_path(format!("/proc/{}/smaps_rollup", self.pid()))
                .ok()?,
        )
    }
}
