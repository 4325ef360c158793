//! The fold of events into a [`Run`].
//!
//! Exact results stand apart from the timeline, which may be thinned and is read by time: a panel
//! asks for the state at a moment, and live is just the latest one.

mod by_metric;
mod floor;
mod fold;
mod mappings;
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

pub use by_metric::ByMetric;
pub use mappings::Mapping;
pub use phases::Mark;
pub use process::{Process, Reading};
pub use role::{Frame, Role};
pub use series::Series;
pub use surplus::Surplus;
pub use trend::Trend;
pub use trial::Trial;

use self::by_metric::MetricNames;
use self::floor::Floor;
use crate::event::{
    HOST, Header, HostInfo, HostSample, Outline, Overhead, Point, Slot, TaskState, Usage, Value,
};
use crate::failure::Failure;
use crate::units::Micros;

/// How much of the timeline to hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Keep {
    Results,
    /// Thinned as it ages.
    Bounded,
    Everything,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Status {
    Running,
    Complete,
    Interrupted,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Complete => "complete",
            Self::Interrupted => "interrupted",
        }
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

#[derive(Debug, Clone)]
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
    /// Since the run was last resumed.
    pub failures: Vec<Failure>,
    /// Whether any trial has had an Erlang node.
    pub has_node: bool,
    pub damaged_lines: usize,
    pub surplus: Surplus,
    /// It stopped without a closing line.
    pub is_cut_off: bool,
    pub end: Micros,
    recorder_cpu: Micros,
    interrupted: HashMap<(usize, Slot), usize>,
    metric_names: MetricNames,
    keep: Keep,
    unweighed: usize,
}

impl Run {
    pub fn new(header: Arc<Header>, keep: Keep) -> Self {
        let mut hosts: Vec<Host> = header
            .targets
            .iter()
            .map(|target| Host {
                name: target.name().to_owned(),
                ..Host::default()
            })
            .collect();
        hosts.resize(hosts.len().max(1), Host::default());
        Self {
            header,
            status: Status::Running,
            hosts,
            legs: BTreeMap::new(),
            trials: Vec::new(),
            finished: 0,
            profiled: Vec::new(),
            warnings: IndexSet::new(),
            failures: Vec::new(),
            has_node: false,
            damaged_lines: 0,
            surplus: Surplus::default(),
            is_cut_off: false,
            end: 0,
            recorder_cpu: 0,
            interrupted: HashMap::new(),
            metric_names: MetricNames::default(),
            keep,
            unweighed: 0,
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
        Some(
            value
                .quantity(self.outline().unit(name))
                .filter(|_| matches!(value, Value::Text(_)))
                .map_or(value, Value::from_number),
        )
    }

    /// What tells a point on a host from the others.
    pub fn label(&self, host: usize, point: usize) -> String {
        let label = self.outline().label(&self.outline().points[point]);
        if self.pools() > 1 {
            format!("{} {label}", self.hosts[host].name)
        } else {
            label
        }
    }

    pub fn listed_trials(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.is_listed())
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
        self.trials_until(host, time)
            .last()
            .map(|&index| &self.trials[index])
    }

    /// The use of all of a host's trials up to `time`.
    pub fn usage_at(&self, host: usize, time: Micros) -> Usage {
        self.trial_at(host, time)
            .map(|trial| trial.usage_before + trial.usage_at(time))
            .unwrap_or_default()
    }

    /// The observer's account over all legs.
    pub fn overhead(&self) -> Overhead {
        self.legs.values().map(|leg| leg.overhead).fold(
            Overhead {
                cpu: self.recorder_cpu,
                ..Overhead::default()
            },
            |sum, leg| Overhead {
                cpu: sum.cpu.saturating_add(leg.cpu),
                elapsed: sum.elapsed.saturating_add(leg.elapsed),
                samples: sum.samples.saturating_add(leg.samples),
                late_samples: sum.late_samples.saturating_add(leg.late_samples),
                slowed_to: sum.slowed_to.max(leg.slowed_to),
                other_cpu: sum.other_cpu.saturating_add(leg.other_cpu),
            },
        )
    }

    /// From the trials so far, once there are some.
    pub fn time_left(&self) -> Option<Micros> {
        let left_in = |pool: usize| {
            let mut spent: HashMap<usize, (Micros, u64)> = HashMap::new();
            for trial in self
                .listed_trials()
                .filter(|trial| self.pool_of(trial.host) == pool)
            {
                let (time, count) = spent.entry(trial.slot.point).or_default();
                (*time, *count) = (
                    *time + trial.end.unwrap_or(trial.start) - trial.start,
                    *count + 1,
                );
            }
            let typical = spent
                .values()
                .map(|(time, count)| time / count)
                .sum::<Micros>()
                .checked_div(spent.len() as u64)?;
            let repeats = u64::from(self.outline().repeats);
            let left = |point| {
                spent
                    .get(&point)
                    .map_or(typical.saturating_mul(repeats), |(time, count)| {
                        (time / count).saturating_mul(repeats.saturating_sub(*count))
                    })
            };
            Some(
                (0..self.outline().points.len())
                    .map(left)
                    .fold(0, Micros::saturating_add),
            )
        };
        let with_further_rounds =
            |pool| Some(left_in(pool)?.saturating_add(self.further_time(pool)));
        let longest = (0..self.pools()).filter_map(with_further_rounds).max()?;
        Some(longest / self.hosts_sharing() as u64)
    }
}

#[cfg(test)]
mod tests;
