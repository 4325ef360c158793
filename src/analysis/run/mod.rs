//! The fold of events into a [`Run`].
//!
//! Exact results stand apart from the timeline, which may be thinned and is read by time: a panel
//! asks for the state at a moment, and live is just the latest one.

mod floor;
mod fold;
mod mappings;
mod metrics;
mod phases;
mod planned;
mod pools;
mod process;
mod role;
mod series;
mod surplus;
mod thinning;
mod tree;
mod trend;
mod trial;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexSet;

pub use mappings::Mapping;
pub use metrics::Metrics;
pub use phases::Mark;
pub use process::{Process, Reading};
pub use role::{Frame, Role};
pub use series::Series;
pub use surplus::Surplus;
pub use trend::Trend;
pub use trial::Trial;

use self::floor::Floor;
use self::metrics::MetricNames;
use crate::event::{
    HOST, Header, HostInfo, HostSample, Outline, Overhead, Point, Slot, TaskState, Usage, Value,
};
use crate::failure::Failure;
use crate::units::Micros;

/// How much of the timeline to hold.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Keep {
    #[default]
    Results,
    /// All of it, thinned as it ages.
    Bounded,
    Everything,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Running,
    Complete,
    Interrupted,
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Host {
    /// `None` until it has been reached.
    pub info: Option<HostInfo>,
    pub name: String,
    /// Indices into the run's trials, in order of time.
    pub trials: Vec<usize>,
    pub samples: Series<HostSample>,
    /// The untimed work going on now.
    pub busy: Option<String>,
    pub is_paused: bool,
    /// What Slurm says of it, if it is a task of an array.
    pub task: Option<TaskState>,
}

#[derive(Debug, Clone, Default)]
pub struct LegState {
    pub host: usize,
    /// A task that is requeued or resumed may land on another node.
    pub machine: Option<Arc<HostInfo>>,
    pub overhead: Overhead,
    /// Its latest trial's number, and that trial's index.
    trial: Option<(u32, usize)>,
}

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub header: Arc<Header>,
    pub status: Status,
    /// One for each of the header's targets.
    pub hosts: Vec<Host>,
    pub legs: BTreeMap<u32, LegState>,
    pub trials: Vec<Trial>,
    /// Trials that have a result, warm-ups included.
    pub finished: usize,
    /// Indices of the finished trials that were to be profiled.
    pub profiled: Vec<usize>,
    pub warnings: IndexSet<String>,
    /// What has gone wrong since the run was last resumed.
    pub failures: Vec<Failure>,
    /// Whether any trial has had an Erlang node.
    pub has_node: bool,
    /// The warning that says why an attached beam did not let us in.
    pub node_refusal: Option<String>,
    pub damaged_lines: usize,
    pub surplus: Surplus,
    /// Whether it stopped without a closing line.
    pub is_cut_off: bool,
    pub end: Micros,
    recorder_cpu: Micros,
    interrupted: HashMap<(usize, Slot), usize>,
    metric_names: MetricNames,
    keep: Keep,
    /// How much history has come since it was last weighed.
    unweighed: usize,
}

impl Run {
    pub fn new(header: Arc<Header>, keep: Keep) -> Self {
        let mut hosts = vec![Host::default(); header.targets.len().max(1)];
        for (host, target) in hosts.iter_mut().zip(&header.targets) {
            host.name = target.name().to_owned();
        }
        Self {
            header,
            hosts,
            keep,
            ..Self::default()
        }
    }

    pub fn outline(&self) -> &Outline {
        &self.header.outline
    }

    pub fn point(&self, trial: &Trial) -> &Point {
        &self.outline().points[trial.slot.point]
    }

    /// A param of a point, where `host` is one too. A size or duration that a built-in workload
    /// shares with a command is a number for both.
    pub fn param(&self, host: usize, point: usize, name: &str) -> Option<Value> {
        if name == HOST {
            return Some(Value::Text(self.pool_name(host).to_owned()));
        }
        let value = self.outline().points[point].get(name)?;
        match value.quantity(self.outline().unit(name)) {
            Some(amount) if value.number().is_none() => Some(Value::from_number(amount)),
            _ => Some(value),
        }
    }

    /// What tells a point on a host from the others.
    pub fn label(&self, host: usize, point: usize) -> String {
        let label = self.outline().label(&self.outline().points[point]);
        match self.pools() {
            1 => label,
            _ => format!("{} {label}", self.hosts[host].name),
        }
    }

    pub fn listed_trials(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.is_listed())
    }

    pub fn trials_on(&self, host: usize) -> impl Iterator<Item = &Trial> {
        self.hosts[host].trials.iter().map(|&it| &self.trials[it])
    }

    /// The Erlang node of the last trial, if its probe has reported.
    pub fn last_node(&self) -> Option<&Role> {
        Some(self.trials.last()?.node_role()).filter(|role| role.beam.len() > 0)
    }

    /// The host's trials that have started by `time`.
    pub fn trials_until(&self, host: usize, time: Micros) -> &[usize] {
        let trials = &self.hosts[host].trials;
        &trials[..trials.partition_point(|&index| self.trials[index].start <= time)]
    }

    pub fn trial_at(&self, host: usize, time: Micros) -> Option<&Trial> {
        Some(&self.trials[*self.trials_until(host, time).last()?])
    }

    /// The use of all of a host's trials up to `time`.
    pub fn usage_at(&self, host: usize, time: Micros) -> Usage {
        let trial = self.trial_at(host, time);
        trial.map_or(Usage::default(), |it| it.usage_before + it.usage_at(time))
    }

    /// The observer's account over all legs.
    pub fn overhead(&self) -> Overhead {
        let legs = || self.legs.values().map(|leg| leg.overhead);
        let mut sum = legs().fold(Overhead::default(), |sum, leg| sum + leg);
        sum.cpu = sum.cpu.saturating_add(self.recorder_cpu);
        sum.slowed_to = legs().map(|leg| leg.slowed_to).max().unwrap_or_default();
        sum
    }
}

#[cfg(test)]
mod tests;
