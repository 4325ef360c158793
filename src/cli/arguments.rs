//! The options that several subcommands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::event::{Overrides, PssRate, SampleRate};
use crate::scenario::precision;
use crate::scenario::rates::{self, duration};
use crate::session::RecordTo;
use crate::units::micros;

#[derive(Args)]
pub struct OverrideOptions {
    /// Replace a param; repeatable. Each value is read as TOML, else as text
    #[arg(long, value_name = "NAME=V[,V…]", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Trials of each point
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeats: Option<u32>,
    /// Go on until each point's 95% interval is within this share of its mean, such as 2%
    #[arg(long, value_name = "PERCENT", value_parser = precision::parse)]
    precision: Option<f64>,
    /// Give up on the precision after this long [default: 10s for each point]
    #[arg(long, value_name = "D", value_parser = duration)]
    max_time: Option<Duration>,
    /// Trials of each workload to throw away first
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// End a trial that takes longer than this, such as 60s
    #[arg(long, value_name = "D", value_parser = duration)]
    timeout: Option<Duration>,
    /// Which Erlang [default: the scenario's, else erl on PATH]
    #[arg(long, value_name = "PATH")]
    erl: Option<String>,
}

impl OverrideOptions {
    pub fn overrides(&self) -> Overrides {
        // A relative path in a scenario would start from the scenario's folder.
        let anchored = |erl: &String| match std::path::absolute(erl) {
            Ok(path) if erl.contains('/') => path.to_string_lossy().into_owned(),
            _ => erl.clone(),
        };
        Overrides {
            set: self.set.iter().cloned().collect(),
            repeats: self.repeats,
            precision: self.precision,
            max_time: self.max_time.map(micros),
            warmup: self.warmup,
            timeout: self.timeout.map(micros),
            erl: self.erl.as_ref().map(anchored),
            ..Overrides::default()
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct SamplingOptions {
    /// The time between samples, or off [default: 100ms]
    #[arg(long, value_name = "D", value_parser = rates::sample_rate)]
    pub sample_every: Option<SampleRate>,
    /// When to read PSS: auto, off, or a fixed interval such as 200ms [default: auto]
    #[arg(long, value_name = "WHEN", value_parser = rates::pss_rate)]
    pub pss: Option<PssRate>,
    /// Neither show nor record the processes' command lines
    #[arg(long)]
    pub no_command_lines: bool,
    /// Find out why: functions, page faults, waits and programs. A scenario gets extra trials for it, which count system calls too
    #[arg(long)]
    pub profile: bool,
    /// Profile, and count system calls in the one run of exec or attach too. That stops it at each call, and so slows it
    #[arg(long)]
    pub syscalls: bool,
}

impl SamplingOptions {
    pub fn add_to(self, overrides: Overrides) -> Overrides {
        Overrides {
            sample_every: self.sample_every,
            pss: self.pss,
            command_lines: self.no_command_lines.then_some(false),
            profile: self.profile || self.syscalls,
            syscalls: self.syscalls,
            ..overrides
        }
    }
}

#[derive(Args)]
pub struct RecordOptions {
    /// Record to this new file [default: one under $XDG_DATA_HOME/spawnscope]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Keep no recording
    #[arg(long, conflicts_with = "record")]
    no_record: bool,
}

impl RecordOptions {
    pub fn destination(&self) -> Option<RecordTo> {
        let place = self.record.clone().map_or(RecordTo::Default, RecordTo::New);
        (!self.no_record).then_some(place)
    }
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, values) = text
        .split_once('=')
        .ok_or("write it as NAME=VALUE, such as size=100,200")?;
    Ok((name.trim().to_owned(), values.to_owned()))
}
