//! A role that is ready to start.

use std::time::Duration;

use crate::event::{Pass, Pid, PssRate, SampleRate};
use crate::measure::node::AttachedNode;
use crate::measure::sampling::{Limit, Sampling};
use crate::scenario::{Role, RoleKind, Server};
use crate::sys::cpus;
use crate::workload::{Launch, Port};

pub struct RoleSpec<'a> {
    pub subject: Subject,
    /// What the scenario says of it; an attached tree and an untimed step have nothing there.
    pub definition: Option<&'a Role>,
    pub port: Port,
    /// Empty for all that we have.
    pub cpus: Vec<usize>,
    pub timeout: Option<Duration>,
    pub sampling: Sampling,
    pub limit: Option<Limit>,
    /// How much of its output may be recorded. With `None`, nothing about it is.
    pub output_room: Option<usize>,
    pub profile: Option<Pass>,
}

pub enum Subject {
    Launch(Launch),
    /// A tree that is already running, by its first process, and the Erlang node that it runs.
    /// A node on another machine has no tree.
    Attach(Option<Pid>, Option<Box<AttachedNode>>),
}

impl Subject {
    pub fn has_tree(&self) -> bool {
        !matches!(self, Self::Attach(None, _))
    }
}

impl<'a> RoleSpec<'a> {
    /// A role that is neither sampled nor recorded.
    pub fn new(subject: Subject, timeout: Option<Duration>) -> Self {
        Self {
            subject,
            definition: None,
            port: Port::default(),
            cpus: Vec::new(),
            timeout,
            sampling: Sampling {
                rate: SampleRate::Off,
                pss: PssRate::Off,
                command_lines: false,
                is_peak_held: false,
            },
            limit: None,
            output_room: None,
            profile: None,
        }
    }

    pub fn kind(&self) -> RoleKind {
        match (self.definition, &self.subject) {
            (Some(role), _) => role.kind,
            (None, Subject::Attach(..)) => RoleKind::Measured,
            (None, Subject::Launch(_)) => RoleKind::Service,
        }
    }

    pub fn usable_cpus(&self) -> Vec<usize> {
        (Some(self.cpus.clone()).filter(|cpus| !cpus.is_empty())).unwrap_or_else(cpus::allowed)
    }

    pub fn node(&self) -> Option<&AttachedNode> {
        match &self.subject {
            Subject::Attach(_, node) => node.as_deref(),
            Subject::Launch(_) => None,
        }
    }

    pub fn name(&self) -> Option<&'a str> {
        self.definition?.name.as_deref()
    }

    pub fn server(&self) -> Option<&'a Server> {
        self.definition?.server.as_ref()
    }
}
