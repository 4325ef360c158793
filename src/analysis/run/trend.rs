//! Leaks: a role's memory, descriptors or threads whose floor keeps rising.

use itertools::Itertools;

use super::{Floor, Process, Reading, Trial};
use crate::event::{Mappings, Resources};
use crate::stats::Estimate;
use crate::text::{aside, printable};
use crate::units::{KIB, Micros, SECOND, Unit, seconds};

const SHORTEST_TRIAL: Micros = 10 * SECOND;
/// Smaller mappings are not followed, since a process has hundreds.
const LEAST_MAPPING_KIB: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gauge {
    /// Anonymous pages, resident or swapped. Files and fixed shared segments fill up without a leak.
    #[serde(rename = "memory_bytes")]
    Memory,
    Descriptors,
    Threads,
}

/// A level of each gauge, and then of the two below. Memory is in KiB.
pub type Levels = [u64; 5];
const MEMORY_WITH_SHARED: usize = 3;
/// The address space outside the private data, which grows with each new shared mapping.
const MAPPED: usize = 4;

const GAUGES: [Gauge; 3] = [Gauge::Memory, Gauge::Descriptors, Gauge::Threads];
const LEAST_RISES: Levels = [1024, 8, 4, 1024, 1024];

impl Reading {
    pub(super) fn levels(&self) -> Levels {
        let memory = self.memory.unwrap_or_default();
        let anonymous = memory.anon.saturating_add(memory.swap);
        let (descriptors, threads) = (self.extra_descriptors, self.activity.threads);
        let with_shared = anonymous.saturating_add(memory.shmem);
        let mapped = memory.virt.saturating_sub(memory.data);
        [
            anonymous,
            descriptors.into(),
            threads.into(),
            with_shared,
            mapped,
        ]
    }
}

#[derive(Debug, Clone)]
pub struct Trend {
    pub of: Gauge,
    pub role: usize,
    pub per_s: Estimate,
    /// The name and pid of the process that grew most, and its mapping that did.
    pub process: Option<(String, i32)>,
    pub mapping: Option<String>,
    /// That process's part of the rise.
    share: f64,
    /// The time from the trial's end until the limit is reached.
    pub seconds_left: Option<f64>,
}

impl Trial {
    pub(super) fn take_resources(&mut self, role: usize, resources: Resources) {
        let role = &mut self.roles[role];
        let under_limit = (resources.memory_limit).map(|it| it.saturating_sub(role.sums.size()));
        let room = resources.memory_room.into_iter().chain(under_limit).min();
        let ceilings = room.map(|room| role.levels.map(|level| level.saturating_add(room)));
        role.memory_ceilings = ceilings.or(role.memory_ceilings);
        for (pid, open, limits) in resources.descriptors {
            let Some(&index) = self.by_pid.get(&pid) else {
                continue;
            };
            // Only growth counts, or a large tree would seem to leak while it is first being read.
            let process = &mut self.processes[index];
            let fewest = (process.descriptors).map_or(open, |[fewest, _]| fewest.min(open));
            (process.descriptors, process.limits) = (Some([fewest, open]), limits);
            self.update(pid, |reading| reading.extra_descriptors = open - fewest);
            self.note_floor(self.heard, index);
        }
    }

    pub(super) fn note_floor(&mut self, time: Micros, index: usize) {
        let process = &mut self.processes[index];
        (process.floor).note(time.saturating_sub(self.start), process.latest.levels());
    }

    pub(super) fn note_mapping_floors(&mut self, time: Micros, role: usize, reading: &Mappings) {
        let names = (reading.names.iter()).map(|(number, name)| (*number, printable(name).into()));
        self.roles[role].mapping_names.extend(names);
        let Some(&index) = self.by_pid.get(&reading.pid) else {
            return;
        };
        let floors = &mut self.processes[index].mapping_floors;
        for (number, size) in &reading.sizes {
            let Some(name) = self.roles[role].mapping_names.get(number) else {
                continue;
            };
            let known = floors.iter().position(|(known, _)| known == name);
            if known.is_none() && size.resident >= LEAST_MAPPING_KIB {
                floors.push((name.clone(), Floor::default()));
            }
            if let Some((_, floor)) = floors.iter_mut().find(|(known, _)| known == name) {
                floor.note(time.saturating_sub(self.start), [size.resident]);
            }
        }
    }

    /// Replaces the floors by the trends that they show.
    pub(super) fn find_trends(&mut self, end: Micros) {
        let length = end.saturating_sub(self.start);
        if length >= SHORTEST_TRIAL {
            let all = (0..self.roles.len()).cartesian_product(GAUGES);
            self.trends = Vec::from_iter(all.filter_map(|(role, of)| {
                let shared = (of == Gauge::Memory).then_some(MEMORY_WITH_SHARED);
                let mut gauges = shared.into_iter().chain([of as usize]);
                gauges.find_map(|gauge| self.trend(role, of, gauge, length))
            }));
        }
        for role in &mut self.roles {
            role.floor = Floor::default();
        }
        for process in &mut self.processes {
            (process.floor, process.mapping_floors) = Default::default();
        }
    }

    /// The first quarter of the trial is left out as a warm-up, and its last twentieth as a shutdown.
    fn trend(&self, role: usize, of: Gauge, gauge: usize, length: Micros) -> Option<Trend> {
        let span = [length / 4, length - (length / 20).max(SECOND)];
        let whole = &self.roles[role];
        let floor = whole.floor.points(gauge);
        let rate = floor.steady_rate(span, LEAST_RISES[gauge] as f64)?;
        let is_there = |it: &&Process| it.role == role && it.is_alive_at(self.start + span[1]);
        let members = self.processes.iter().filter(is_there);
        let rises = members.filter_map(|it| Some((it.floor.points(gauge).rise(span)?, it)));
        let top = rises.clone().max_by(|a, b| a.0.total_cmp(&b.0));
        if gauge == MEMORY_WITH_SHARED {
            // A segment that only fills up leaves the address space level.
            let (own, grower) = top.map(|(rise, it)| (rise, &it.floor))?;
            let shared = own - grower.points(of as usize).rise(span).unwrap_or(0.0);
            (shared > own / 10.0).then_some(())?;
            grower.points(MAPPED).steady_rate(span, shared / 2.0)?;
        }
        let all = floor.rise(span)?.max(rises.map(|(rise, _)| rise).sum());
        let share = top.map_or(0.0, |(rise, _)| rise / all);
        let mapping = top.filter(|_| of == Gauge::Memory).and_then(|(own, it)| {
            let floors = it.mapping_floors.iter();
            let rises = floors.filter_map(|(name, it)| Some((it.points(0).rise(span)?, name)));
            let (rise, name) = rises.max_by(|a, b| a.0.total_cmp(&b.0))?;
            (rise >= own / 3.0).then(|| name.to_string())
        });
        let (then, low) = floor.last_low(span)?;
        let level = low + rate.value * seconds(length.saturating_sub(then));
        // The limit on descriptors is each process's own, and that on threads is the user's.
        let room = match (of, top) {
            (Gauge::Memory, _) => whole.memory_ceilings.map(|kib| kib[gauge] as f64 - level),
            (Gauge::Descriptors, Some((_, it))) => (it.limits.0.zip(it.descriptors))
                .map(|(limit, [_, open])| (limit as f64 - f64::from(open)) / share),
            (Gauge::Threads, Some((_, it))) => it.limits.1.map(|limit| limit as f64 - level),
            (_, None) => None,
        };
        Some(Trend {
            of,
            role,
            per_s: rate.times(if of == Gauge::Memory { KIB as f64 } else { 1.0 }),
            process: top.map(|(_, it)| (it.name.clone(), it.pid)),
            mapping,
            share,
            seconds_left: room.map(|room| room.max(0.0) / rate.value),
        })
    }
}

impl Trend {
    pub fn sentence(&self) -> String {
        let (subject, limit) = match self.of {
            Gauge::Memory => ("memory keeps", "the available memory is used up"),
            Gauge::Descriptors => ("open descriptors keep", "it reaches its limit (ulimit -n)"),
            Gauge::Threads => ("threads keep", "they reach the user's limit (ulimit -u)"),
        };
        let (unit, least) = match self.of {
            Gauge::Memory => (Unit::Bytes, 1e5),
            _ => (Unit::Plain, 1.0),
        };
        let mut periods = [(1.0, "a second"), (60.0, "a minute")].into_iter();
        let (length, period) = periods
            .find(|(length, _)| length * self.per_s.value >= least)
            .unwrap_or((3600.0, "an hour"));
        let rate = self.per_s.times(length);
        let mut text = format!("{subject} rising by {} {period}", unit.format(rate.value));
        text += &aside(rate.ci95_above(0.0).map(|ends| unit.format_interval(ends)));
        text.extend(self.process.iter().map(|(name, pid)| {
            let mapping = (self.mapping.as_ref().map(|it| format!("{it} of "))).unwrap_or_default();
            let part = (self.share < 0.8).then(|| format!("{:.0}% of it ", 100.0 * self.share));
            let part = part.unwrap_or_default();
            format!(", {part}in {mapping}{name} (pid {pid})")
        }));
        let left = self.seconds_left.map(roughly);
        text.extend(left.map(|time| format!("; at that rate {limit} within {time}")));
        text
    }
}

fn roughly(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let fitting = units.into_iter().find(|it| seconds >= 2.0 * it.0);
    let (length, name) = fitting.unwrap_or((1.0, "s"));
    format!("{} {name}", (seconds / length).ceil())
}
