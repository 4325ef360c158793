//! The options that say what to read and how often, which `run`, `exec` and `attach` share.

use clap::Args;

use crate::event::{Overrides, PssRate, SampleRate};
use crate::scenario::rates;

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
