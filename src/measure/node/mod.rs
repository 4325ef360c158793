//! An Erlang node that is already running, watched over its distribution port.
//!
//! We speak the distribution protocol ourselves, as a hidden node that listens on no port. No erl is
//! needed here, and the cookie never leaves this process.

mod connection;
mod cookie;
mod epmd;
mod handshake;
mod local;
mod name;
mod program;
mod request;
mod terms;

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use local::is_beam;
pub use name::NodeName;
pub use request::Request;

use self::connection::{Connection, Signal};
use self::cookie::Cookie;
use super::events::EventWriter;
use crate::event::{Event, NodeInfo, Pid};
use crate::failure::{Failure, Result};
use crate::sys::descriptors;
use crate::workload::protocol::{Message, StackReport};

/// How long a node that has let us in may take to start the probe.
const START_PATIENCE: Duration = Duration::from_secs(30);
/// The probe reports at least every 3 s, so a node that is silent for this long deserves a warning.
const SILENCE: Duration = Duration::from_secs(5);

pub struct AttachedNode {
    /// The node's process, if that is on this machine.
    pub pid: Option<Pid>,
    name: String,
    /// `None` once the connection is lost.
    connection: Option<Connection>,
    /// What has come and is not yet recorded.
    unrecorded: Vec<Signal>,
    info: Option<NodeInfo>,
    /// When the node's silence will be worth a warning.
    answer_due: Option<Instant>,
}

/// What the user has said of how to get in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Access {
    pub cookie_file: Option<PathBuf>,
    /// The distribution port of a node that has no epmd.
    pub port: Option<u16>,
}

impl AttachedNode {
    pub fn by_name(name: &NodeName, access: &Access) -> Result<Self> {
        let address = epmd::find(name, access.port)?;
        let pid = (name.host.is_none()).then(|| local::node_at(address.port()));
        let cookies = Cookie::candidates(access.cookie_file.as_deref(), pid.flatten())?;
        Self::connect(address, &name.to_string(), Some(name), &cookies)
    }

    pub fn by_pid(pid: Pid, access: &Access) -> Result<Self> {
        let address = local::find_node(pid, access.port)?;
        let cookies = Cookie::candidates(access.cookie_file.as_deref(), Some(pid))?;
        let label = format!("the node of process {pid}");
        let node = Self::connect(address, &label, None, &cookies)?;
        match node.pid == Some(pid) {
            true => Ok(node),
            false => Err(Failure::Input(format!(
                "the node {} is not process {pid}; attach to the node by its name",
                node.name
            ))),
        }
    }

    /// `label` stands for the node in messages, until it has told its name.
    fn connect(
        address: SocketAddr,
        label: &str,
        wanted: Option<&NodeName>,
        cookies: &[Cookie],
    ) -> Result<Self> {
        let mut attempt = Err(Failure::Input(cookie::CURE.to_owned()));
        for cookie in cookies {
            if let Err(Failure::Input(_)) = attempt {
                attempt = handshake::introduce(address, label, wanted, cookie);
            }
        }
        let introduced = attempt?;
        let name = introduced.name.to_string();
        let mut connection = Connection::start_probe(introduced);
        let failed =
            |why: &str| Failure::Missing(format!("the probe did not start on {name}: {why}"));
        let deadline = Instant::now() + START_PATIENCE;
        let mut signals = Vec::new();
        while signals.is_empty() {
            let left = deadline.checked_duration_since(Instant::now());
            let left = left.ok_or_else(|| failed("the node is too busy to answer; try again"))?;
            descriptors::readable(&[Some(connection.descriptor())], Some(left));
            signals = connection.receive();
        }
        let mut node = match signals.remove(0) {
            Signal::Message(message) => match serde_json::from_value(message) {
                Ok(Message::Node(node)) => node,
                _ => return Err(failed("its answer could not be read")),
            },
            Signal::Exit(reason) => return Err(failed(&format!("it ended with {reason}"))),
            Signal::Closed => return Err(failed("the node closed the connection; see its log")),
        };
        let is_here = connection.is_to_this_machine(address);
        let pid =
            (node.os_pid).filter(|pid| is_here && local::is_node(*pid, address.port(), &name));
        node.emulator_flags = pid.map(local::emulator_flags).unwrap_or_default();
        Ok(Self {
            pid,
            name,
            connection: Some(connection),
            unrecorded: signals,
            info: Some(node),
            answer_due: Some(Instant::now() + SILENCE),
        })
    }

    /// Whether the kernel's samples of the node would have the names of its Erlang functions.
    pub fn has_perf_map(&self) -> bool {
        self.pid
            .and_then(|pid| local::flag(pid, "-JPperf"))
            .is_some()
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.connection.as_ref().map(Connection::descriptor)
    }

    /// When the node needs attention, even if it has said nothing.
    pub fn next_due(&self) -> Option<Instant> {
        self.answer_due
    }

    pub fn request(&mut self, request: Request) {
        if let Some(connection) = &mut self.connection {
            connection.tell_probe(&request.term());
        }
    }

    /// Records what the node has said, or that it has fallen silent, and returns what is for the
    /// profiler. It never waits.
    pub fn advance(&mut self, events: &mut EventWriter<'_>) -> Vec<StackReport> {
        let mut reports = Vec::new();
        if let Some(info) = self.info.take() {
            events.note(Event::Node(Box::new(info)));
        }
        (self.unrecorded).extend(self.connection.iter_mut().flat_map(Connection::receive));
        let name = &self.name;
        for signal in self.unrecorded.drain(..) {
            let loss = match signal {
                Signal::Message(message) => {
                    self.answer_due = Some(Instant::now() + SILENCE);
                    match serde_json::from_value(message) {
                        Ok(Message::Beam(sample)) => events.note(Event::Beam(sample)),
                        Ok(Message::Inspection(it)) => events.note(Event::Inspection(it)),
                        Ok(Message::Stacks(report)) => reports.push(report),
                        _ => {}
                    }
                    continue;
                }
                Signal::Exit(reason) => {
                    format!("the probe on {name} ended with {reason}; attach again")
                }
                Signal::Closed => format!(
                    "{name} closed the connection: it has stopped or crashed, or has cut us off; see its log or erl_crash.dump, and attach again once it runs"
                ),
            };
            (self.connection, self.answer_due) = (None, None);
            events.warn(loss);
            break;
        }
        if (self.answer_due.take_if(|due| *due <= Instant::now())).is_some() {
            events.warn(format!(
                "{name} did not answer for {} s or more: it is frozen, overloaded or cut off; check its state with `ps` on its machine, where `kill -CONT` continues a stopped one",
                SILENCE.as_secs()
            ));
        }
        reports
    }
}
