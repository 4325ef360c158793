//! Where each process's memory is.
//!
//! Reading `smaps` walks every page, as a PSS pass does, so it is paid for from the passes' budget
//! and takes at most a quarter of that. A process is read again only once its size has changed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};

use super::{Budget, Collector, PASSES, Pause, Sampling, Sources};
use crate::event::{self, Event, MappingSize, Pid, PssRate};
use crate::measure::proc::{LARGE_TREE, Process};
use crate::sys;

/// The least time between turns, and before the first: a short trial is not read at all.
const BETWEEN_TURNS: Duration = Duration::from_secs(1);
const BETWEEN_READINGS: Duration = Duration::from_secs(2);
/// The part of the PSS budget that may go to mappings.
const SHARE_OF_BUDGET: f64 = 0.25;
const SHARE_IN_LARGE_TREE: f64 = 0.05;
/// Passes over a large tree keep the budget in debt, so a turn does not wait for all of that.
const TOLERATED_DEBT: Duration = Duration::from_millis(500);
/// A turn has the CPU time saved since the last one, up to this, and ends with the process that
/// takes it past that.
const LONGEST_TURN: Duration = Duration::from_millis(20);
const TURN_AT_MARK: Duration = Duration::from_millis(100);
/// A tree that goes on working through a mark is not kept from its cores for long.
const TURN_AT_BUSY_MARK: Duration = Duration::from_millis(5);
/// Processes outside the tree move the PSS of libraries by fewer KiB than this.
const LEAST_CHANGE: u64 = 32;
/// One reading in this many lists everything, so that a lost line does not spoil what follows.
const FULL_EVERY: u32 = 16;
/// A program can make new files and segments without end; beyond this, numbers are used again.
const MOST_NAMES: usize = 16_384;

pub struct Mappings {
    known: HashMap<Pid, Known>,
    /// A name's index is its number in the events.
    names: IndexSet<String>,
    due: Instant,
    /// Passes at a fixed rate take no notice of the budget.
    ignores_debt: bool,
    is_at_mark: bool,
}

struct Known {
    started: u64,
    read: Instant,
    readings: u32,
    totals: [u64; 3],
    sizes: IndexMap<u32, MappingSize>,
}

/// RES, PSS and USS, as the samples and passes have them.
fn totals(process: &Process) -> [u64; 3] {
    let resident = process.memory.unwrap_or_default().resident();
    let share = process.share.unwrap_or_default();
    [resident, share.pss, share.uss]
}

impl Mappings {
    pub fn new(sampling: &Sampling) -> Self {
        Self {
            known: HashMap::new(),
            names: IndexSet::new(),
            due: Instant::now() + BETWEEN_TURNS,
            ignores_debt: sampling.pss != PssRate::Auto,
            is_at_mark: false,
        }
    }

    fn is_stale(&self, process: &Process, now: Instant) -> bool {
        let Some(known) = self.known.get(&process.pid()) else {
            return true;
        };
        let mut pairs = known.totals.into_iter().zip(totals(process));
        match self.is_at_mark {
            true => pairs.any(|(then, now)| then != now),
            false => {
                now - known.read >= BETWEEN_READINGS
                    && pairs.any(|(then, now)| then.abs_diff(now) >= LEAST_CHANGE)
            }
        }
    }

    /// `None` if nothing has changed, or the process cannot be read.
    fn read(&mut self, process: &Process, now: Instant) -> Option<Event> {
        if self.names.len() > MOST_NAMES {
            (self.names, self.known) = Default::default();
        }
        let known = self.known.entry(process.pid()).or_insert_with(|| Known {
            started: process.identity.started,
            read: now,
            readings: 0,
            totals: [0; 3],
            sizes: IndexMap::new(),
        });
        (known.read, known.totals) = (now, totals(process));
        let mut reading = event::Mappings {
            pid: process.pid(),
            full: known.readings.is_multiple_of(FULL_EVERY),
            ..event::Mappings::default()
        };
        let mut sizes = IndexMap::new();
        for (name, size) in process.read_mappings()? {
            let (number, is_new) = self.names.insert_full(name.clone());
            reading
                .names
                .extend(is_new.then_some((number as u32, name)));
            sizes.insert(number as u32, size);
        }
        let before = std::mem::replace(&mut known.sizes, sizes);
        let changed = (known.sizes.iter())
            .filter(|(number, size)| reading.full || before.get(*number) != Some(size))
            .map(|(number, size)| (*number, *size));
        let gone = (before.keys())
            .filter(|number| !reading.full && !known.sizes.contains_key(*number))
            .map(|number| (*number, MappingSize::default()));
        reading.sizes = changed.chain(gone).collect();
        known.readings += 1;
        (!reading.sizes.is_empty()).then_some(Event::Mappings(reading))
    }
}

impl Collector for Mappings {
    fn is_due(&mut self, _: &Sources<'_>, budget: &mut Budget) -> bool {
        Instant::now() >= self.due && (self.ignores_debt || budget.wait() <= TOLERATED_DEBT)
    }

    /// A workload that holds at its peak would wait twice as long.
    fn is_due_in(&mut self, pause: Pause) -> bool {
        self.is_at_mark = pause == Pause::Mark;
        self.is_at_mark
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        let (now, cpu_before) = (Instant::now(), sys::thread_cpu());
        let cost = || sys::thread_cpu().saturating_sub(cpu_before);
        self.known.retain(|pid, known| {
            (tree.processes.get(pid)).is_some_and(|it| it.identity.started == known.started)
        });
        let mut stale: Vec<&Process> = (tree.processes.values())
            .filter(|it| it.was_sent && it.memory.is_some() && self.is_stale(it, now))
            .collect();
        // Those that have waited longest go first, and of those the largest.
        stale.sort_by_cached_key(|process| {
            let read = self.known.get(&process.pid()).map(|known| known.read);
            (read, std::cmp::Reverse(totals(process)))
        });
        let is_at_mark = std::mem::take(&mut self.is_at_mark);
        let part = match tree.processes.len() > LARGE_TREE {
            true => SHARE_IN_LARGE_TREE,
            false => SHARE_OF_BUDGET,
        };
        let share = part * PASSES.share_of_core;
        let is_busy = |it: &Process| it.is_running() && !it.borrows_memory;
        let turn = match is_at_mark {
            true if tree.processes.values().any(is_busy) => TURN_AT_BUSY_MARK,
            true => TURN_AT_MARK,
            false => (now.saturating_duration_since(self.due) + BETWEEN_TURNS)
                .mul_f64(share)
                .min(LONGEST_TURN),
        };
        let mut events = Vec::new();
        for process in stale {
            events.extend(self.read(process, now));
            if cost() >= turn {
                break;
            }
        }
        // Nothing is timed at a mark, so its reading need not be made up for.
        let overrun = cost().saturating_sub(turn) * u32::from(!is_at_mark);
        self.due = now + BETWEEN_TURNS + overrun.div_f64(share);
        events
    }
}
