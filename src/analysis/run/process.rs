//! One process of a trial: its exact results, and its history.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Floor, Mapping, Series};
use crate::event::{Activity, Exit, Limits, Memory, Pid, Share, Thread};
use crate::units::{self, Micros};

#[derive(Debug, Clone, Copy, Default)]
pub struct Reading {
    pub activity: Activity,
    pub memory: Option<Memory>,
    /// The descriptors beyond the fewest that it has had open.
    pub extra_descriptors: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Process {
    /// Its place in the trial's order of birth, which outlasts the forgetting of earlier ones.
    pub number: usize,
    /// Index into the trial's roles.
    pub role: usize,
    pub pid: Pid,
    pub parent_pid: Pid,
    /// Its first parent's index in the trial, which is always below its own.
    pub parent: Option<usize>,
    pub name: String,
    /// Its start time, which with the pid is its identity; `None` if no sample saw it.
    pub started: Option<u64>,
    pub born: Micros,
    /// When it left the tree, which a zombie does only once it is reaped.
    pub ended: Option<Micros>,
    pub zombie_from: Option<Micros>,
    /// `None` where a foreign parent reaped it and the kernel does not tell.
    pub exit: Option<Exit>,
    /// Whether its own parent has reported its end.
    pub(super) is_reaped: bool,
    /// Its own user and system time, as last known.
    pub cpu: Option<(Micros, Micros)>,
    /// Its CPU time at its role's first sample, if that saw it.
    pub cpu_at_start: Option<Micros>,
    /// The highest of each figure, which need not have come together.
    pub peak: Option<Memory>,
    /// The reading with the highest RES.
    pub largest: Option<Memory>,
    pub peak_pss: Option<u64>,
    pub(super) latest: Reading,
    /// The fewest descriptors that it has had open, and how many it has now.
    pub(super) descriptors: Option<[u32; 2]>,
    pub(super) limits: Limits,
    pub(super) floor: Floor<5, 16>,
    pub(super) mapping_floors: Vec<(Arc<str>, Floor<1, 16>)>,
    pub readings: Series<Reading>,
    pub shares: Series<Option<Share>>,
    pub threads: Series<Vec<Thread>>,
    /// Its command line or title; `None` from an exec until that is read again.
    pub commands: Series<Option<Arc<str>>>,
    pub mappings: Series<Vec<Mapping>>,
    /// The signal that stopped it, or `None` as it goes on.
    pub stops: Series<Option<i32>>,
}

impl Process {
    pub fn has_ended_at(&self, time: Micros) -> bool {
        self.ended.is_some_and(|ended| ended <= time)
    }

    pub fn is_alive_at(&self, time: Micros) -> bool {
        self.born <= time && self.ended.is_none_or(|ended| time < ended)
    }

    pub fn command(&self, time: Micros) -> Option<&str> {
        self.commands.at(time)?.as_deref()
    }

    /// Its command line from the word that gave it its name, without that word's folder: for
    /// `/usr/bin/python3 /usr/bin/gunicorn -w 4`, that is `gunicorn -w 4`.
    pub fn label(&self, time: Micros) -> Cow<'_, str> {
        let Some(command) = self.command(time) else {
            return Cow::Borrowed(&self.name);
        };
        let separators = command.match_indices(['/', ' ']);
        let rests = separators.map(|(at, _)| &command[at + 1..]);
        let is_program = |rest: &&str| {
            let more = rest.strip_prefix(&self.name);
            more.is_some_and(|more| !more.split(' ').next().unwrap_or_default().contains('/'))
        };
        match [command].into_iter().chain(rests).find(is_program) {
            Some(rest) => Cow::Borrowed(rest),
            None => Cow::Owned(format!("{} ({command})", self.name)),
        }
    }

    pub fn peak_resident(&self) -> Option<u64> {
        self.largest.map(|memory| memory.resident())
    }

    /// The wait status in words, or "ended" if that is unknown.
    pub fn ending(&self) -> String {
        (self.exit).map_or("ended".to_owned(), |exit| exit.to_string())
    }

    pub fn died(&self) -> Option<Micros> {
        self.zombie_from.into_iter().chain(self.ended).min()
    }

    /// How it ended and after how long, such as "exit 0 after 1.20 s".
    pub fn fate(&self) -> Option<String> {
        let how = self.ending();
        Some(match self.died()?.saturating_sub(self.born) {
            // An orphan that is first heard of at its end.
            0 => how,
            life => format!("{how} after {}", units::time(life)),
        })
    }
}
