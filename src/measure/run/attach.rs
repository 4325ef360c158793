//! Finding a tree or an Erlang node that is already running. Nothing here can signal it.

use crate::event::{Event, Pid};
use crate::failure::{Failure, Result};
use crate::measure::node::{self, Access, AttachedNode, NodeName};
use crate::measure::trial::Subject;
use crate::measure::{EventWriter, proc};
use crate::sys::procfs::Buffer;

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum AttachTo {
    Process(Pid),
    Node(NodeName),
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Attachment {
    pub to: AttachTo,
    pub access: Access,
}

pub fn process_name(pid: Pid) -> Result<String> {
    let found = proc::read_stat(pid, &mut Buffer::default())
        .filter(|_| crate::sys::CpuClock::of(pid).is_some());
    found.map(|(identity, _)| identity.name).ok_or_else(|| {
        Failure::Input(format!(
            "there is no process {pid} to be seen; find its pid with `pgrep -o NAME`"
        ))
    })
}

/// An attachment that is ready to be watched.
pub struct Attached {
    /// `None` for a node on another machine.
    pub pid: Option<Pid>,
    node: Option<Result<AttachedNode>>,
}

impl Attachment {
    pub fn connect(&self) -> Result<Attached> {
        let (pid, node) = match self.to {
            AttachTo::Process(pid) => {
                let node = node::is_beam(pid).then(|| AttachedNode::by_pid(pid, &self.access));
                (Some(pid), node)
            }
            AttachTo::Node(ref name) => {
                let node = AttachedNode::by_name(name, &self.access)?;
                (node.pid, Some(Ok(node)))
            }
        };
        Ok(Attached { pid, node })
    }
}

impl Attached {
    /// A beam that does not let us in is still watched from the OS.
    pub fn into_subject(self, events: &mut EventWriter<'_>) -> Subject {
        let node = self.node.transpose().unwrap_or_else(|failure| {
            events.note(Event::NodeRefused(failure.to_string()));
            None
        });
        Subject::Attach(self.pid, node.map(Box::new))
    }
}
