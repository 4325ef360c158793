//! The messages that open a link: one line of JSON with a request, and one with the reply.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::event::{Header, Pid, Target, encode};
use crate::failure::{Failure, Result};
use crate::measure::{Assignment, Attachment};
use crate::units::Micros;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub header: Header,
    pub task: Task,
    /// How the agent is reached.
    pub target: Target,
    pub target_index: usize,
    pub leg: u32,
    pub start: Micros,
    pub assignment: Assignment,
    pub record: Option<RecordTo>,
    pub is_detached: bool,
    /// The front's pid, if it is on this host, and the CPU time that it had used before this run.
    pub front: Option<(Pid, Duration)>,
}

/// Where to run the header's scenario, or what to watch instead.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Task {
    #[default]
    InFreshFolder,
    InPlace,
    InPlaceIfOwn,
    Attach(Attachment),
}

/// Where a recording is written.
#[derive(Clone, Serialize, Deserialize)]
pub enum RecordTo {
    Default,
    New(PathBuf),
    Existing(PathBuf),
}

/// The reply has the same shape in every release, so that a mismatch of releases can be reported.
#[derive(Serialize, Deserialize)]
pub struct Reply {
    version: String,
    answer: serde_json::Value,
}

impl Reply {
    pub fn new(answer: Result<impl Serialize>) -> Self {
        Self {
            version: VERSION.to_owned(),
            answer: serde_json::to_value(answer).unwrap_or_default(),
        }
    }

    pub fn answer<T: DeserializeOwned>(self) -> Result<T> {
        let answer = serde_json::from_value(self.answer)
            .ok()
            .filter(|_| self.version == VERSION);
        let version = crate::text::printable(&self.version);
        answer.unwrap_or_else(|| Err(Failure::Missing(format!("spawnscope {version} answered, and this is {VERSION}; install the same release on both sides"))))
    }
}

pub fn write_line(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = Vec::new();
    encode(message, &mut line);
    output.write_all(&line)?;
    output.flush()
}

pub fn read_line<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// The messages on stdin, until it ends.
pub fn incoming<T: DeserializeOwned>() -> impl Iterator<Item = T> {
    let lines = io::stdin().lock().split(b'\n').map_while(io::Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}
