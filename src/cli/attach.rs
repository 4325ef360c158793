//! `attach`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::Ending;
use super::arguments::{RecordOptions, duration};
use super::sampling::SamplingOptions;
use super::show::Display;
use crate::event::Pass;
use crate::event::PssRate;
use crate::failure::Result;
use crate::measure::{AttachTo, Attachment, NodeName};
use crate::scenario::rates::DEFAULT_SAMPLE_RATE;
use crate::session;
use crate::watch::WatchedRun;

#[derive(Args)]
pub struct Arguments {
    /// The first process of the tree, or the name of an Erlang node
    #[arg(value_name = "PID|NAME@HOST", value_parser = subject)]
    to: AttachTo,
    /// The file that holds the node's cookie; otherwise RELEASE_COOKIE or ~/.erlang.cookie does
    #[arg(long, value_name = "FILE")]
    cookie_file: Option<PathBuf>,
    /// Stop watching after this long, such as 10s
    #[arg(long, value_name = "D", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    display: Display,
    #[command(flatten)]
    record: RecordOptions,
}

fn subject(text: &str) -> std::result::Result<AttachTo, &'static str> {
    let pid = text.trim().parse().ok().filter(|pid| *pid > 0);
    let node = NodeName::parse(text.trim()).map(AttachTo::Node);
    pid.map(AttachTo::Process).or(node).ok_or(
        "give the id of one running process, as `pgrep -o NAME` prints it, or an Erlang node's NAME@HOST",
    )
}

pub fn main(
    Arguments {
        to,
        cookie_file,
        timeout,
        sampling,
        display,
        record,
    }: Arguments,
) -> Result<Ending> {
    let attachment = Attachment {
        to,
        cookie_file,
        timeout,
        sample_every: sampling.sample_every.unwrap_or(DEFAULT_SAMPLE_RATE),
        pss: sampling.pss.unwrap_or(PssRate::Auto),
        command_lines: !sampling.no_command_lines,
        profile: (sampling.profile || sampling.syscalls)
            .then_some(Pass::of_one_run(sampling.syscalls)),
    };
    let session = session::attach(attachment, record.destination())?;
    display.show(WatchedRun::new(session, display.keep()))
}
