//! One trial: its result, its processes and its timeline.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::phases::Mark;
use super::process::Process;
use super::role::{Frame, Role};
use super::{Metrics, Series, Trend};
use crate::analysis::lanes::Shape;
use crate::catalogue::metrics::{SYSTEM, USER};
use crate::event::{
    Event, HostInfo, Measurement, NodeInfo, Outcome, Pid, Profile, Slot, TrialResult, Usage,
};
use crate::text;
use crate::units::Micros;

const MOST_ROLES: usize = 256;

#[derive(Debug, Clone, Default)]
pub struct Trial {
    pub host: usize,
    pub machine: Option<Arc<HostInfo>>,
    pub slot: Slot,
    pub start: Micros,
    pub end: Option<Micros>,
    pub result: Option<TrialResult<Metrics>>,
    /// Whether a later leg ran it again.
    pub is_superseded: bool,
    /// The measured role comes first.
    pub roles: Vec<Role>,
    pub processes: Vec<Process>,
    /// How many ended processes a bounded run has dropped from `processes`.
    pub forgotten: usize,
    /// The use of the host's earlier trials, so that a chart can run across trials.
    pub usage_before: Usage,
    pub phases: Series<Option<String>>,
    pub marks: Series<Mark>,
    pub output: Series<String>,
    pub profile: Option<Box<Profile>>,
    /// The analysis of the profile's timeline, once it has been asked for.
    pub shape: OnceLock<Option<Box<Shape>>>,
    /// The leaks that it showed, once it has ended.
    pub trends: Vec<Trend>,
    /// The time of the last event.
    pub(super) heard: Micros,
    /// The latest process with each pid.
    pub(super) by_pid: HashMap<Pid, usize>,
    /// Whether its timeline is kept, besides its results.
    pub(super) has_history: bool,
}

impl Trial {
    pub fn measured(&self) -> &Role {
        &self.roles[0]
    }

    /// The first role that is an Erlang node, or else the measured one.
    pub fn node_role(&self) -> &Role {
        let node = self.roles.iter().find(|role| role.node.is_some());
        node.unwrap_or(self.measured())
    }

    pub fn node(&self) -> Option<&NodeInfo> {
        self.node_role().node.as_deref()
    }

    pub fn is_over_at(&self, time: Micros) -> bool {
        self.end.is_some_and(|end| end <= time)
    }

    /// How many cores the measured role had.
    pub fn cores(&self) -> Option<usize> {
        (self.measured().cores).or(self.machine.as_ref().map(|it| it.cores))
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.result.as_ref().map(|result| result.outcome)
    }

    pub fn is_ok(&self) -> bool {
        self.outcome() == Some(Outcome::Ok)
    }

    /// The metric's value, if it is exact.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.measurement(name).exact()
    }

    /// The user and system time together.
    pub fn cpu_seconds(&self) -> Option<f64> {
        Some(self.metric(USER.name)? + self.metric(SYSTEM.name)?)
    }

    pub fn measurement(&self, name: &str) -> Measurement {
        let of_result = self.result.as_ref().and_then(|it| it.metrics.get(name));
        of_result.unwrap_or_default()
    }

    pub fn process(&self, number: usize) -> Option<&Process> {
        let index = (self.processes).binary_search_by_key(&number, |process| process.number);
        self.processes.get(index.ok()?)
    }

    /// Whether it belongs among the results: finished, and no warm-up.
    pub fn is_listed(&self) -> bool {
        self.result.is_some() && self.slot.repeat.is_some() && !self.is_superseded
    }

    /// The measured tree's use from the trial's start.
    pub fn usage_at(&self, time: Micros) -> Usage {
        self.usage_of(self.measured(), time)
    }

    /// One role's use from the trial's start, read between samples on a straight line.
    pub fn usage_of(&self, role: &Role, time: Micros) -> Usage {
        let passed = role.frames.until(time);
        let usage = |(at, frame): &(Micros, Frame)| (*at, frame.total);
        let (from, before) = passed.last().map_or((self.start, Usage::default()), usage);
        let total = self.result.as_ref().and_then(|result| match &role.name {
            Some(name) => result.roles.get(name).copied(),
            None => Some(result.total),
        });
        let next = role.frames.all().get(passed.len()).map(usage);
        let Some((to, after)) = next.or(self.end.zip(total)) else {
            return before;
        };
        let share = match time < to {
            true => time.saturating_sub(from) as f64 / to.saturating_sub(from).max(1) as f64,
            false => 1.0,
        };
        let grown = after.since(before);
        before + grown.combine(grown, |grown, _| (grown as f64 * share) as u64)
    }

    /// The role's index. `None` beyond the limit, which only a damaged recording reaches.
    pub(super) fn role_named(&mut self, name: Option<&str>) -> Option<usize> {
        let name = name.map(text::printable);
        if self.roles.len() < MOST_ROLES && !self.roles.iter().any(|role| role.name == name) {
            self.roles.push(Role::default());
            self.roles.last_mut()?.name = name.clone();
        }
        self.roles.iter().position(|role| role.name == name)
    }

    pub(super) fn apply(&mut self, time: Micros, role: usize, event: Event) {
        self.heard = self.heard.max(time);
        let sampled = self.roles[role].last_sampled(time);
        match event {
            Event::Sample(sample) => self.sample(time, role, sample),
            Event::Pss(pass) => self.pass(time, role, pass),
            Event::Life(life) => self.life(time, role, life),
            Event::Ends(exits) => self.take_exits(exits),
            Event::Cores(cores) => self.roles[role].cores = Some(cores),
            Event::Node(node) => self.roles[role].node = Some(node),
            Event::Commands(commands) => self.take_commands(sampled, commands),
            Event::Profile(mut profile) => self.profile = profile.check().then_some(profile),
            Event::Beam(sample) => self.roles[role].add_beam(time, *sample, self.has_history),
            Event::Inspection(answer) => self.roles[role].inspection = Some(answer),
            Event::Resources(resources) => self.take_resources(role, resources),
            Event::Mappings(reading) => {
                self.note_mapping_floors(time, role, &reading);
                if self.has_history {
                    self.take_mappings(sampled, role, reading);
                }
            }
            Event::Output(lines) => lines.lines().for_each(|line| {
                let line = text::printable(&without_colours(line));
                self.output.push(time, self.roles[role].qualify(&line))
            }),
            _ if !self.has_history => {}
            Event::Counters(counters) => self.roles[role].counters.push(time, counters),
            Event::Mark(name) => self.mark(time, text::printable(&name)),
            Event::Threads(pid, mut threads) => {
                for thread in &mut threads {
                    thread.name = text::printable(&thread.name);
                }
                if let Some(&index) = self.by_pid.get(&pid) {
                    self.processes[index].threads.push(sampled, threads);
                }
            }
            Event::Phase(phase) if role == 0 => {
                self.enter_phase(time, phase.as_deref().map(text::printable))
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self, time: Micros, result: TrialResult<Metrics>) {
        let time = time.max(self.heard);
        self.find_trends(time);
        (0..self.processes.len()).for_each(|index| self.retire(index, time));
        (self.end, self.slot, self.result) = (Some(time), result.slot, Some(result));
        self.by_pid = HashMap::new();
        self.processes.shrink_to_fit();
    }
}

/// The line without the escape sequences that colour a compiler's output.
fn without_colours(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    plain.extend(parts.map(|part| {
        let after = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        (after.strip_prefix(|c: char| c.is_ascii_alphabetic())).unwrap_or(part)
    }));
    plain
}
