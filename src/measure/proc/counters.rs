//! Reading the cheap counters. The kernel keeps them for each thread and hands the wait for a core
//! on to no parent, so the last reading of every thread is kept.

use std::collections::HashMap;

use super::Process;
use crate::event::{Counters, Pid};
use crate::sys::procfs::{self, Buffer};
use crate::units::Micros;

/// Beyond this, the readings of threads that have ended are dropped; their sum stays.
const MOST_PROCESSES: usize = 4096;
/// About 20 ms of reading, so that a large tree does not hold up the next sample.
const MOST_IN_TURN: usize = 256;

#[derive(Default)]
pub struct CounterReader {
    processes: HashMap<Pid, Reading>,
    pub sum: Counters,
    /// How many processes the earlier turns of this round have dealt with.
    done: usize,
}

#[derive(Default)]
struct Reading {
    started: u64,
    cpu: Option<Micros>,
    threads: HashMap<Pid, Counters>,
}

impl CounterReader {
    /// Reads the processes that have run since their last reading. Returns the sum.
    pub fn read<'a>(
        &mut self,
        live: impl Iterator<Item = &'a Process> + Clone,
        buffer: &mut Buffer,
    ) -> Counters {
        for process in live.clone() {
            self.read_process(process, buffer);
        }
        self.end_round(live)
    }

    /// Does the same in turns. `None` until the last turn of a round.
    pub fn take_turn<'a>(
        &mut self,
        live: impl Iterator<Item = &'a Process> + Clone,
        is_wanted: impl Fn(&Process) -> bool,
        buffer: &mut Buffer,
    ) -> Option<Counters> {
        let mut left = MOST_IN_TURN;
        for process in live.clone().skip(self.done) {
            (left > 0).then_some(())?;
            left -= usize::from(is_wanted(process) && self.read_process(process, buffer));
            self.done += 1;
        }
        Some(self.end_round(live))
    }

    /// False if it has not run since its last reading.
    fn read_process(&mut self, process: &Process, buffer: &mut Buffer) -> bool {
        let (pid, started) = (process.pid(), process.identity.started);
        let last = self.processes.entry(pid).or_default();
        if std::mem::replace(&mut last.started, started) != started {
            (last.cpu, last.threads) = Default::default();
        }
        if last.cpu.replace(process.activity.cpu) == Some(process.activity.cpu) {
            return false;
        }
        let tids = match process.activity.threads {
            ..=1 => vec![pid],
            _ => procfs::ids_in(format!("/proc/{pid}/task")),
        };
        let mut before = std::mem::take(&mut last.threads);
        for tid in tids {
            let earlier = before.remove(&tid).unwrap_or_default();
            let now = of_thread(pid, tid, buffer).combine(earlier, u64::max);
            self.sum = self.sum + now.since(earlier);
            last.threads.insert(tid, now);
        }
        true
    }

    fn end_round<'a>(&mut self, live: impl Iterator<Item = &'a Process>) -> Counters {
        self.done = 0;
        if self.processes.len() > MOST_PROCESSES {
            let kept = live.filter_map(|process| self.processes.remove_entry(&process.pid()));
            self.processes = kept.collect();
        }
        self.sum
    }

    /// The sum, with a later reading of a process's first thread.
    pub fn with_last_reading(&self, pid: Pid, last: Counters) -> Counters {
        let known = self.processes.get(&pid).and_then(|it| it.threads.get(&pid));
        self.sum + last.since(known.copied().unwrap_or_default())
    }
}

/// Only the two times, which even a zombie shows.
pub fn scheduled(pid: Pid, tid: Pid, buffer: &mut Buffer) -> Counters {
    let line = buffer.read_path(format!("/proc/{pid}/task/{tid}/schedstat"));
    let mut times = procfs::numbers(line.unwrap_or_default()).map(|nanoseconds| nanoseconds / 1000);
    Counters {
        cpu: times.next().unwrap_or_default(),
        core_wait: times.next().unwrap_or_default(),
        ..Counters::default()
    }
}

fn of_thread(pid: Pid, tid: Pid, buffer: &mut Buffer) -> Counters {
    let mut counters = scheduled(pid, tid, buffer);
    for file in ["status", "io"] {
        let text = buffer.read_path(format!("/proc/{pid}/task/{tid}/{file}"));
        for (key, value) in procfs::fields(text.unwrap_or_default()) {
            let field = match key {
                b"voluntary_ctxt_switches" => &mut counters.voluntary,
                b"nonvoluntary_ctxt_switches" => &mut counters.forced,
                b"read_bytes" => &mut counters.read,
                b"write_bytes" => &mut counters.written,
                _ => continue,
            };
            *field = procfs::number(value);
        }
    }
    counters
}
