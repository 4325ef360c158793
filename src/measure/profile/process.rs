//! One process of a profiled tree, while it runs one program.

use std::collections::HashSet;
use std::time::Duration;

use super::names::Space;
use super::runtimes;
use super::status::Status;
use crate::event::{Pid, ProgramRun};
use crate::measure::proc::command_line;
use crate::sys;
use crate::text::{clip, printable};
use crate::units::micros;

const LONGEST_COMMAND: usize = 2000;
/// The kernel cuts a process's name to this many bytes.
const LONGEST_NAME: usize = 15;

#[derive(Default)]
pub struct Process {
    pub pid: Pid,
    pub name: String,
    pub space: Space,
    pub threads: HashSet<Pid>,
    /// If not, it is a fork that still runs its parent's program.
    pub has_executed: bool,
    /// Its threads' CPU time in the timed window; `None` if it did not live in that.
    pub cpu: Option<Duration>,
    /// The program's file, which stands in for a command line that was not read in time.
    file: Option<String>,
    command: Option<Reading<String>>,
    /// A pattern for the files that it writes only because of the options it got from us.
    pub litter: Option<String>,
    peak_kib: Option<Reading<u64>>,
    is_peak_final: bool,
    /// On the monotonic clock.
    began: Duration,
    last_look: Duration,
}

#[derive(Clone)]
struct Reading<T> {
    value: T,
    at: Duration,
}

impl Process {
    pub fn new(pid: Pid, name: &str, space: Space, began: Duration) -> Self {
        Self {
            pid,
            name: printable(name),
            space,
            began,
            ..Self::default()
        }
    }

    pub fn forked(&self, pid: Pid, space: Space, now: Duration) -> Self {
        Self {
            file: self.file.clone(),
            command: self.command.clone(),
            ..Self::new(pid, &self.name, space, now)
        }
    }

    /// The first code that is mapped after an exec is the program's.
    pub fn note_code(&mut self, path: &str) {
        if self.file.is_none() {
            self.complete_name(path);
            self.file = Some(path.to_owned());
        }
    }

    /// The kernel's name may be cut, and is "exe" for our own workloads.
    fn complete_name(&mut self, path: &str) {
        let whole = path.rsplit('/').next().unwrap_or(path);
        if self.name == "exe" || self.name.len() == LONGEST_NAME && whole.starts_with(&self.name) {
            self.name = printable(whole);
        }
    }

    /// Reads what is gone once the process is: often while it is young, and then ever more seldom.
    pub fn look(&mut self, now: Duration) {
        const LOOKS_PER_DOUBLING: u32 = 16;
        const LONGEST_PAUSE: Duration = Duration::from_secs(1);
        let pause = (now.saturating_sub(self.began) / LOOKS_PER_DOUBLING).min(LONGEST_PAUSE);
        if now >= self.last_look + pause {
            self.last_look = now;
            self.read_command();
            self.read_peak(false);
        }
    }

    pub fn read_command(&mut self) {
        if self.command.is_some() {
            return;
        }
        let arguments = command_line::arguments(self.pid);
        if let Some(program) = arguments.first() {
            self.complete_name(program);
            self.litter = runtimes::litter(self.pid, &self.name, &arguments);
            let line = shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default();
            self.command = Some(Reading {
                value: clip(&printable(&line), LONGEST_COMMAND),
                at: sys::now(),
            });
        }
    }

    /// `is_final` says that nothing which the process does from now on counts.
    pub fn read_peak(&mut self, is_final: bool) {
        // Once the first thread has ended, only the others show the memory.
        let mut statuses = self.threads.iter().map(|tid| Status::of(*tid));
        let value = statuses.find_map(|status| status.number("VmHWM"));
        self.is_peak_final = is_final && (value.is_some() || self.is_peak_final);
        if let Some(value) = value {
            let at = sys::now();
            self.peak_kib = Some(Reading { value, at });
        }
    }

    /// Records come late, so a reading may already have been of the program that followed.
    pub fn forget_readings_after(&mut self, exec: Duration) {
        self.command.take_if(|reading| reading.at > exec);
        self.peak_kib.take_if(|reading| reading.at > exec);
        self.is_peak_final = false;
    }

    pub fn into_run(self) -> Option<ProgramRun> {
        let without_arguments = self.file.map(|file| printable(&file) + " …");
        let command = self.command.map(|it| it.value).or(without_arguments);
        Some(ProgramRun {
            pid: self.pid,
            command: command.unwrap_or_default(),
            cpu: micros(self.cpu?),
            max_rss: self.peak_kib.map(|reading| reading.value),
            is_rss_bound: !self.is_peak_final,
        })
    }
}
