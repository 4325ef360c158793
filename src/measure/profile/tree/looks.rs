//! What a tree's records do not tell, and is read from `/proc`: where its threads sleep, how long
//! they waited for a core, and which of its processes are zombies.

use std::time::Duration;

use super::{DEEPEST_CALLER, Tree};
use crate::event::{LaneState, Nanos, Pid};
use crate::measure::profile::lanes::nanos;
use crate::measure::profile::sleep::{self, Seen};
use crate::measure::profile::thread::{State, Thread};
use crate::sys;

/// The files of further threads are opened for each look.
const MOST_OPEN_FILES: usize = 256;

/// The result of a look at a thread that was not known to be running.
pub struct Sighting {
    tid: Pid,
    state: State,
    began: Duration,
    pub ended: Duration,
}

impl Tree {
    /// For a source without switch records: counts the thread's CPU time since the last reading.
    pub fn read_clock(&mut self, tid: Pid) -> Option<()> {
        let (is_counting, clock) = (self.is_counting(), sleep::cpu_clock(tid, &mut self.buffer)?);
        let thread = self.threads.get_mut(&tid)?;
        let (state, added) = (thread.state, thread.set_clock(clock, is_counting));
        if !added.is_zero() {
            self.draft(tid)?.unplaced_cpu += nanos(added);
            self.enter(tid, state, sys::now());
        }
        Some(())
    }

    pub fn read_clocks(&mut self) {
        for tid in Vec::from_iter(self.threads.keys().copied()) {
            self.read_clock(tid);
        }
    }

    /// Looks where the threads sleep. Switch records tell when a sleep ends, so with them a long
    /// one is looked at ever more seldom; only its wait for a core is then still to be found.
    pub fn look_at_threads(&mut self, has_switches: bool) -> Vec<Sighting> {
        const LOOKS_PER_DOUBLING: u32 = 32;
        let now = sys::now();
        self.look_at_ended(now);
        self.looks += u32::from(self.is_counting());
        let is_due = |thread: &Thread| match thread.state {
            _ if !has_switches => true,
            State::Asleep(None) => true,
            State::Asleep(Some(_)) => {
                let slept = now.saturating_sub(thread.since);
                now >= thread.watch.last_look + slept / LOOKS_PER_DOUBLING
            }
            State::Ready => thread.watch.last_look.is_zero(),
            State::Running => false,
        };
        let due = (self.threads.iter()).filter(|(_, thread)| self.is_counting() && is_due(thread));
        let due = Vec::from_iter(due.map(|(tid, _)| *tid));
        (due.into_iter())
            .filter_map(|tid| self.look_at(tid, has_switches))
            .collect()
    }

    fn look_at(&mut self, tid: Pid, is_told_of_mappings: bool) -> Option<Sighting> {
        let (began, keeps_file) = (sys::now(), self.threads.len() <= MOST_OPEN_FILES);
        let watch = &mut self.threads.get_mut(&tid)?.watch;
        watch.last_look = began;
        let seen = watch.look(tid, keeps_file, &mut self.buffer)?;
        let ended = sys::now();
        let state = match seen {
            Seen::Runnable => State::Ready,
            Seen::StillAsleep(site) => State::Asleep(Some(site)),
            Seen::Asleep(sleep) => {
                if let Some(at) = sleep.position.filter(|_| !is_told_of_mappings) {
                    let (process, symbolizer) = self.process_of(tid)?;
                    process.space.refresh(tid, at.ip, symbolizer);
                }
                let stack = (sleep.position)
                    .and_then(|at| self.unwind(tid, &at.into(), DEEPEST_CALLER))
                    .unwrap_or_default();
                let names = stack.iter().map(|id| &*self.symbolizer.functions[*id].name);
                let site = self.site(&sleep.call, &stack, sleep.cause(names));
                self.threads.get_mut(&tid)?.watch.site = Some(site);
                State::Asleep(Some(site))
            }
        };
        Some(Sighting {
            tid,
            state,
            began,
            ended,
        })
    }

    /// Takes a sighting in, unless a switch record has overtaken it.
    pub fn note_sighting(&mut self, seen: Sighting) -> Option<()> {
        let thread = (self.threads.get_mut(&seen.tid)).filter(|it| it.since <= seen.began)?;
        match (thread.state, seen.state) {
            (State::Asleep(None), State::Asleep(_)) => thread.state = seen.state,
            (State::Running, _) => {}
            (old, new) if old != new => self.enter(seen.tid, new, seen.ended),
            _ => {}
        }
        Some(())
    }

    fn look_at_ended(&mut self, now: Duration) {
        let now = nanos(self.window(now));
        self.ended.retain(|&(pid, lane)| {
            let is_zombie = sleep::is_zombie(pid, &mut self.buffer);
            let end = self.lanes.draft(Some(lane)).map(|it| it.lane.end());
            if let (Some(true), Some(end)) = (is_zombie, end) {
                (self.lanes).extend(lane, LaneState::Zombie, None, now.saturating_sub(end));
            }
            is_zombie.is_some()
        });
    }

    /// Reads the waits for a core of the threads that have woken, each with the time of the reading.
    pub fn read_run_delays(&mut self) -> Vec<(Duration, Pid, Nanos)> {
        let due = self.threads.iter().filter(|(_, thread)| {
            self.opened.is_some()
                && (self.lanes.draft(thread.lane)).is_some_and(|it| it.wants_run_delay())
        });
        let read = |(&tid, _)| {
            sleep::run_delay(tid, &mut self.buffer).map(|delay| (sys::now(), tid, delay))
        };
        due.filter_map(read).collect()
    }

    pub fn note_run_delay(&mut self, tid: Pid, delay: Option<Nanos>) {
        if let Some(lane) = self.threads.get(&tid).and_then(|thread| thread.lane) {
            self.lanes.note_run_delay(lane, delay);
        }
    }

    pub fn look_at_processes(&mut self) {
        let now = sys::now();
        (self.processes.values_mut()).for_each(|process| process.look(now));
    }
}
