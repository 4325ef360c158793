//! The messages between the agent and a keeper: lines of JSON on a Unix socket, with descriptors alongside.

use std::io;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::event::{Counters, Exit, Life, Pid, Usage};
use crate::sys::descriptors;
use crate::units::Micros;
use crate::workload::Launch;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes with the output pipe and, if there is one, the channel.
    Start(Box<Order>),
    /// Asks the tree to end, and kills what is left after the grace.
    Terminate(Stop),
    Kill,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub launch: Launch,
    pub cpus: Vec<usize>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stop {
    pub signal: i32,
    pub grace: Duration,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Sent only for a server, since waking the agent would disturb the start of a short trial.
    Started { root: Pid, began: Duration },
    /// The usage includes that of the children it had reaped. How one of the runtime's own
    /// helpers ended is left out, since it would read as a failure.
    Reaped(Option<Life>, Usage),
    /// The first process has ended, and with it the timed window, but others still run.
    Outlived {
        /// The largest high-water mark among the reaped processes, in KiB.
        max_rss: u64,
        wall: Duration,
    },
    /// Nothing is left of the tree.
    Done(Summary),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub root: Pid,
    /// Why the process could not be started.
    pub refusal: Option<String>,
    pub exit: Option<Exit>,
    /// When the first process was executed, on the monotonic clock.
    pub began: Duration,
    pub wall: Duration,
    pub total: Usage,
    /// The whole tree's, but for the two times, which are those of its first thread.
    pub counters: Counters,
    pub timed_out: bool,
    /// The high-water mark of the largest process, in KiB.
    pub max_rss: u64,
    /// The first process had no child.
    pub root_was_alone: bool,
    /// The keeper itself was stopped and continued, and so may have read the clock late.
    pub was_suspended: bool,
    /// The first process was stopped by a signal.
    pub was_stopped: bool,
    /// The names of some of the processes that outlived the first.
    pub leftovers: Vec<String>,
    /// Some process ended only because we signalled it.
    pub had_to_end: bool,
    /// Some process was still there when the grace of a stop had passed.
    pub outlasted_grace: bool,
    /// Processes that we may not signal, such as a setuid program's.
    pub survivors: usize,
    pub keeper_cpu: Micros,
}

pub struct Wire {
    pub socket: UnixStream,
    pub fds: Vec<OwnedFd>,
    pending: Vec<u8>,
}

impl Wire {
    pub fn new(socket: UnixStream) -> Self {
        Self {
            socket,
            fds: Vec::new(),
            pending: Vec::new(),
        }
    }

    pub fn send(&self, messages: &[impl Serialize], fds: &[RawFd]) -> io::Result<()> {
        let mut lines = Vec::new();
        for message in messages {
            serde_json::to_writer(&mut lines, message)?;
            lines.push(b'\n');
        }
        descriptors::send_with(&self.socket, &lines, fds)
    }

    /// One read; `None` once the other side has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<Vec<T>> {
        let mut bytes = [0; 8192];
        match descriptors::receive_with(self.socket.as_fd(), &mut bytes, &mut self.fds) {
            Ok(length @ 1..) => self.pending.extend_from_slice(&bytes[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return None,
        }
        let complete = memchr::memrchr(b'\n', &self.pending).map_or(0, |end| end + 1);
        let lines = serde_json::Deserializer::from_slice(&self.pending[..complete]);
        let messages = Result::from_iter(lines.into_iter()).ok();
        self.pending.drain(..complete);
        messages
    }
}
