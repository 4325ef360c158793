//! The events of a run: the same on the wire and on disk.
//!
//! A recording is JSON Lines: a [`Header`], then one [`Record`] a line. It is only ever appended
//! to. A released field keeps its name and meaning; a new one needs a default.

mod beam;
mod bounds;
mod command;
mod counters;
mod header;
mod lanes;
mod life;
mod mappings;
mod measurement;
mod outline;
mod profile;
mod reader;
mod resources;
mod result;
mod rows;
mod sample;
mod task;
mod upgrade;
mod value;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use beam::*;
pub use bounds::*;
pub use command::*;
pub use counters::*;
pub use header::*;
pub use lanes::*;
pub use life::*;
pub use mappings::*;
pub use measurement::*;
pub use outline::*;
pub use profile::*;
pub use reader::*;
pub use resources::*;
pub use result::*;
pub use sample::*;
pub use task::*;
pub use value::*;

use crate::failure::Failure;
use crate::units::Micros;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Which start or resumption, on which host: see [`Leg`].
    pub leg: u32,
    /// Counts the leg's trials, warm-ups included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<u32>,
    /// Which of the trial's roles it is about, unless that is the measured one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Arc<str>>,
    #[serde(rename = "t")]
    pub time: Micros,
    #[serde(rename = "e")]
    pub event: Event,
}

impl Record {
    /// A record that belongs to no trial.
    pub fn new(leg: u32, time: Micros, event: Event) -> Self {
        Self {
            leg,
            trial: None,
            role: None,
            time,
            event,
        }
    }
}

/// Appends one line of JSON.
pub fn encode(value: &impl Serialize, lines: &mut Vec<u8>) {
    let start = lines.len();
    match serde_json::to_writer(&mut *lines, value) {
        Ok(()) => lines.push(b'\n'),
        Err(_) => lines.truncate(start),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Leg(Box<Leg>),
    /// Untimed work between trials, such as compiling.
    Busy(String),
    Paused(bool),
    TrialStart(Slot),
    /// How many cores the workload is confined to, if fewer than the run has.
    Cores(usize),
    Sample(Sample),
    Pss(PssPass),
    Counters(Counters),
    Threads(Pid, Vec<Thread>),
    /// Command lines or titles that are new or have changed, each with the processes that have it.
    Commands(Vec<(String, Vec<Pid>)>),
    Mappings(Mappings),
    Resources(Resources),
    Host(HostSample),
    Node(Box<NodeInfo>),
    /// Why an attached beam is watched only from the OS.
    NodeRefused(String),
    Beam(Box<BeamSample>),
    /// Shown, and never recorded.
    Inspection(Inspection),
    /// A timed phase begins, or with `None` ends.
    Phase(Option<String>),
    /// The measured tree has just been read in full, and growth counts from here.
    Mark(String),
    Life(Life),
    /// How processes ended, as seen from outside. Their parents need not have reaped them yet.
    Ends(Vec<(Pid, Exit)>),
    Output(String),
    Profile(Box<Profile>),
    TrialEnd(Box<TrialResult>),
    #[serde(rename = "tally")]
    #[strum(serialize = "tally")]
    Overhead(Overhead),
    /// What Slurm says of a task of the array. It is asked for anew, and never recorded.
    Task(TaskState),
    Warning(String),
    Failure(Failure),
    /// The closing line. A resumption may follow it.
    End(Ending),
}

impl Event {
    /// Whether only the timeline suffers when this is dropped on a stalled link.
    pub fn is_expendable(&self) -> bool {
        matches!(
            self,
            Self::Sample(_)
                | Self::Pss(_)
                | Self::Counters(_)
                | Self::Resources(_)
                | Self::Threads(..)
                | Self::Commands(_)
                | Self::Host(_)
                | Self::Beam(_)
                | Self::Output(_)
        )
    }
}

/// One start or resumption of the run on one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    /// Index into the header's targets.
    pub target: usize,
    pub host: HostInfo,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostInfo {
    pub name: String,
    pub cpu: String,
    /// How many cores the run may use.
    pub cores: usize,
    pub memory_bytes: u64,
    /// The limit of the run's cgroup, where that is less than the host has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cgroup_memory_bytes: Option<u64>,
    pub kernel: String,
    pub os: Option<String>,
    pub governor: Option<String>,
    pub huge_pages: Option<String>,
    /// The C library that the built-in workloads ran on.
    pub libc: Option<String>,
}

/// A place in the plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    /// Index into the outline's points.
    pub point: usize,
    /// `None` for a warm-up, and for the extra trials of a profile or a peak.
    pub repeat: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Pass>,
    /// The trial is an extra one, made only to find the peak PSS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finds_peak: bool,
}

impl Slot {
    /// What to call a trial that enters no statistic.
    pub fn untimed_name(&self) -> &'static str {
        if self.profile.is_some() {
            "profile"
        } else if self.finds_peak {
            "finding the peak"
        } else {
            "warm-up"
        }
    }
}

/// What an Erlang node really had, whatever was asked for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeInfo {
    /// Only an attached node has its name recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The node's own account of its pid, which in a container is not ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os_pid: Option<Pid>,
    pub otp: String,
    pub erts: String,
    pub flavor: String,
    pub schedulers: usize,
    pub schedulers_online: usize,
    pub dirty_cpu_schedulers: usize,
    pub dirty_io_schedulers: usize,
    pub process_limit: u64,
    pub emulator_flags: Vec<String>,
    pub probe: bool,
}

/// The observer's own account of one leg so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overhead {
    pub cpu: Micros,
    pub elapsed: Micros,
    pub samples: u64,
    pub late_samples: u64,
    /// The longest interval that sampling had to slow down to, or 0.
    pub slowed_to: Micros,
    /// CPU used on the host by neither workload nor observer.
    pub other_cpu: Micros,
}

rows::fieldwise!(Overhead: cpu, elapsed, samples, late_samples, slowed_to, other_cpu);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub complete: bool,
    /// CPU used on the recording side of a remote run, which no leg counts.
    #[serde(default)]
    pub observer_cpu: Micros,
}
