//! Applying one record to a run.

use std::sync::Arc;

use super::thinning::BEAM_SAMPLE_WEIGHT;
use super::{Keep, LegState, Role, Run, Status, Trial};
use crate::event::{Event, HostInfo, Line, Outcome, Record, Slot, TrialResult};
use crate::units::Micros;

/// Thirty years: a later time is damage, and would overflow sums.
const LATEST_TIME: Micros = 1_000_000_000_000_000;

impl Run {
    pub fn read(&mut self, line: Line) {
        match line {
            _ if self.surplus.joined_lines > 0 => self.surplus.joined_lines += 1,
            Line::Header(header) if self.trials.is_empty() && *header == *self.header => {
                self.surplus.repeated_lines += 1
            }
            Line::Repeated => self.surplus.repeated_lines += 1,
            Line::Header(_) => self.surplus.joined_lines = 1,
            Line::Record(record) if record.time <= LATEST_TIME => match self.is_repeat(&record) {
                true => self.surplus.repeated_lines += 1,
                false => self.apply(record),
            },
            _ => self.damaged_lines += 1,
        }
    }

    /// No more events will come; whatever is still going was interrupted.
    pub fn close(&mut self) {
        for host in 0..self.hosts.len() {
            self.abandon_trial(host);
            self.hosts[host].is_paused = false;
        }
        if self.status == Status::Running {
            (self.status, self.is_cut_off) = (Status::Interrupted, true);
        }
    }

    /// Whether the record starts or ends a leg or a trial that the run already has.
    fn is_repeat(&mut self, record: &Record) -> bool {
        let host = self.legs.get(&record.leg).map(|leg| leg.host);
        let pool = host.map(|host| self.pool_of(host));
        let is_filled =
            |slot| pool.is_some_and(|it| self.surplus.filled_slots.contains(&(it, slot)));
        let is_taken = match &record.event {
            Event::Leg(start) => {
                host == Some(start.target) && self.hosts[start.target].info.is_some()
            }
            Event::TrialStart(slot) => is_filled(*slot) && !self.is_pooled(),
            Event::TrialEnd(it) if self.is_pooled() && it.outcome == Outcome::Interrupted => false,
            Event::TrialEnd(result) => is_filled(result.slot),
            Event::End(_) => false,
            _ => return false,
        };
        is_taken || !self.surplus.is_first_sight(record)
    }

    fn apply(&mut self, record: Record) {
        let leg = record.leg;
        self.end = self.end.max(record.time);
        match record.event {
            Event::Leg(start) if start.target < self.hosts.len() => {
                self.start_leg(leg, start.target, start.host)
            }
            Event::Leg(_) => self.damaged_lines += 1,
            Event::Task(task) => {
                if let Some(host) = self.hosts.get_mut(task.target) {
                    host.task = Some(task);
                }
            }
            // This warning is the front's, about a host that was never reached.
            Event::Warning(warning) if !self.legs.contains_key(&leg) => {
                self.warnings.insert(warning);
            }
            Event::Failure(failure) => {
                self.reopen();
                self.failures.push(failure);
            }
            Event::End(ending) => {
                self.recorder_cpu = self.recorder_cpu.saturating_add(ending.observer_cpu);
                self.close();
                self.is_cut_off = false;
                self.status = match ending.complete {
                    true => Status::Complete,
                    false => Status::Interrupted,
                };
            }
            // With one host, a damaged start of a leg need not cost all of its trials.
            _ if self.hosts.len() == 1 || self.legs.contains_key(&leg) => self.apply_in_leg(record),
            _ => {}
        }
    }

    /// What follows a closing line is a resumption, to which earlier failures no longer matter.
    fn reopen(&mut self) {
        if std::mem::replace(&mut self.status, Status::Running) != Status::Running {
            self.failures.clear();
            self.is_cut_off = false;
        }
    }

    fn start_leg(&mut self, leg: u32, host: usize, info: HostInfo) {
        self.reopen();
        self.abandon_trial(host);
        let state = self.legs.entry(leg).or_default();
        *state = LegState::default();
        (state.host, state.machine) = (host, Some(Arc::new(info.clone())));
        let targets = &self.header.targets;
        let is_twin =
            |other: usize| targets[other] == targets[host] || self.hosts[other].name == info.name;
        self.hosts[host].name = match (0..host).any(is_twin) {
            true => format!("{} #{}", info.name, host + 1),
            false => info.name.clone(),
        };
        (self.hosts[host].info, self.hosts[host].is_paused) = (Some(info), false);
    }

    fn abandon_trial(&mut self, host: usize) {
        self.hosts[host].busy = None;
        let last = self.hosts[host].trials.last().copied();
        if let Some(index) = last.filter(|&index| self.trials[index].result.is_none()) {
            let trial = &self.trials[index];
            let message = "the recording ends before it does".to_owned();
            let mut result = TrialResult::unmeasured(trial.slot, Outcome::Interrupted, message);
            result.total = trial.usage_at(trial.heard);
            self.finish(index, trial.heard, result);
        }
    }

    fn apply_in_leg(&mut self, record: Record) {
        let (leg_number, number, time) = (record.leg, record.trial, record.time);
        let (role, event) = (record.role.as_deref(), record.event);
        let leg = self.legs.entry(leg_number).or_default();
        let host = leg.host;
        let current = (leg.trial.filter(|(known, _)| Some(*known) == number))
            .map(|(_, index)| index)
            .filter(|&index| self.trials[index].result.is_none());
        match event {
            Event::Overhead(overhead) => leg.overhead = overhead,
            Event::Busy(what) => self.hosts[host].busy = Some(what),
            Event::Paused(is_paused) => self.hosts[host].is_paused = is_paused,
            Event::Warning(warning) if self.pools() > 1 => {
                (self.warnings).insert(format!("{}: {warning}", self.hosts[host].name));
            }
            Event::Warning(warning) => drop(self.warnings.insert(warning)),
            Event::NodeRefused(why) => {
                self.node_refusal = Some(format!("there is no view inside the node: {why}"));
                self.warnings.extend(self.node_refusal.clone());
            }
            Event::Host(sample) if self.keep != Keep::Results => {
                self.hosts[host].samples.push(time, sample)
            }
            Event::TrialStart(slot) => drop(self.start_trial(leg_number, number, time, slot)),
            Event::TrialEnd(result) if result.slot.point < self.header.outline.points.len() => {
                let start = || self.start_trial(leg_number, number, time, result.slot);
                if let Some(index) = current.or_else(start) {
                    self.finish(index, time, *result);
                }
            }
            event => {
                self.has_node |= matches!(event, Event::Node(_));
                let added = match &event {
                    Event::Sample(sample) => 1 + sample.cpu.len(),
                    Event::Mappings(_) => 20,
                    Event::Beam(_) => BEAM_SAMPLE_WEIGHT,
                    _ => 4,
                };
                // One trial is a command being watched, whose user wants to read what it says.
                let is_unread = matches!(event, Event::Output(_))
                    && self.keep == Keep::Results
                    && !self.has_one_trial();
                if let Some(index) = current
                    && let Some(role) = self.trials[index].role_named(role)
                    && !is_unread
                {
                    self.trials[index].apply(time, role, event);
                }
                if self.keep == Keep::Bounded {
                    self.stay_bounded(added);
                }
            }
        }
    }

    fn start_trial(
        &mut self,
        leg: u32,
        number: Option<u32>,
        time: Micros,
        slot: Slot,
    ) -> Option<usize> {
        self.outline().points.get(slot.point)?;
        let (host, index) = (self.legs.get(&leg)?.host, self.trials.len());
        self.abandon_trial(host);
        // Only the last trial's lists are in the results.
        if let (Keep::Results, Some(&last)) = (self.keep, self.hosts[host].trials.last()) {
            (self.trials[last].roles.iter_mut()).for_each(|role| role.beam = Default::default());
        }
        let previous = self.hosts[host].trials.last();
        let start = time.max(previous.and_then(|&it| self.trials[it].end).unwrap_or(0));
        self.trials.push(Trial {
            host,
            slot,
            start,
            heard: start,
            machine: self.legs.get(&leg)?.machine.clone(),
            usage_before: self.usage_at(host, start),
            roles: vec![Role::default()],
            has_history: self.keep != Keep::Results,
            ..Trial::default()
        });
        self.hosts[host].trials.push(index);
        self.legs.get_mut(&leg)?.trial = number.map(|number| (number, index));
        Some(index)
    }

    fn finish(&mut self, index: usize, time: Micros, result: TrialResult) {
        let result = result.map_metrics(|metrics| self.metric_names.share(metrics));
        let key = (self.pool_of(self.trials[index].host), result.slot);
        // A pool's hosts are read in any order, so a trial's rerun may have come before it.
        self.trials[index].is_superseded = self.surplus.filled_slots.contains(&key);
        if let Some(earlier) = self.interrupted.remove(&key) {
            self.trials[earlier].is_superseded = true;
        }
        if result.outcome == Outcome::Interrupted {
            self.interrupted.insert(key, index);
        } else if result.slot.repeat.is_some() {
            self.surplus.filled_slots.insert(key);
        }
        if result.slot.profile.is_some() || self.trials[index].profile.is_some() {
            self.profiled.push(index);
        }
        self.trials[index].finish(time, result);
        self.finished += 1;
    }
}
