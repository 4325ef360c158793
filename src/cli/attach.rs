//! `attach`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::Ending;
use super::arguments::{RecordOptions, SamplingOptions};
use super::show::Display;
use crate::event::Overrides;
use crate::failure::Result;
use crate::measure::{Access, AttachTo, Attachment, NodeName};
use crate::scenario::rates::duration;
use crate::session;
use crate::units::micros;
use crate::watch::WatchedRun;

#[derive(Args)]
pub struct Arguments {
    /// The first process of the tree, or the name of an Erlang node
    #[arg(value_name = "PID|NAME|NAME@HOST", value_parser = subject)]
    to: AttachTo,
    /// The file that holds the node's cookie; otherwise the node's own is tried, then RELEASE_COOKIE or ~/.erlang.cookie
    #[arg(long, value_name = "FILE")]
    cookie_file: Option<PathBuf>,
    /// The distribution port of a node that has no epmd
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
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
        "give the id of one running process, as `pgrep -o NAME` prints it, or an Erlang node's NAME or NAME@HOST",
    )
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let overrides = arguments.sampling.add_to(Overrides {
        timeout: arguments.timeout.map(micros),
        ..Overrides::default()
    });
    let attachment = Attachment {
        to: arguments.to,
        access: Access {
            cookie_file: arguments.cookie_file,
            port: arguments.port,
        },
    };
    let session = session::attach(attachment, overrides, arguments.record.destination())?;
    (arguments.display).show(WatchedRun::new(session, arguments.display.keep()))
}
