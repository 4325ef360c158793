//! Finding a tree or an Erlang node that is already running. Nothing here can signal it.

use crate::event::Pid;
use crate::failure::{Failure, Result};
use crate::measure::node::{self, Access, AttachedNode, NodeName};
use crate::measure::proc;
use crate::measure::trial::Subject;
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

impl Attachment {
    /// A beam that does not let us in is still watched from the OS; the failure then says why.
    pub fn connect(&self) -> Result<(Subject, Option<Failure>)> {
        let (pid, node) = match self.to {
            AttachTo::Process(pid) => {
                let node = node::is_beam(pid).then(|| AttachedNode::by_pid(pid, &self.access));
                (Some(pid), node.transpose())
            }
            AttachTo::Node(ref name) => {
                let node = AttachedNode::by_name(name, &self.access)?;
                (node.pid, Ok(Some(node)))
            }
        };
        let refusal = node.as_ref().err().cloned();
        Ok((
            Subject::Attach(pid, node.ok().flatten().map(Box::new)),
            refusal,
        ))
    }
}
