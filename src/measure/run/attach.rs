//! A run of one trial on a tree or an Erlang node that is already running. Nothing here can signal it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::catalogue::metrics::WALL;
use crate::event::{
    Command, Event, Measurements, NO_VIEW_INSIDE, Outcome, Pass, Pid, PssRate, SampleRate, Slot,
    TrialResult,
};
use crate::failure::{Failure, Result};
use crate::measure::context::Context;
use crate::measure::keeper::Keepers;
use crate::measure::node::{self, AttachedNode, NodeName};
use crate::measure::sampling::{Observer, Sampling};
use crate::measure::trial::{self, RoleSpec, Subject};
use crate::measure::{CommandQueue, EventWriter, proc};
use crate::sys::descriptors;
use crate::sys::procfs::Buffer;
use crate::workload::Port;

const SLOT: Slot = Slot {
    point: 0,
    repeat: Some(0),
    profile: None,
};
/// Without samples from the OS, an event this often keeps the timeline moving while a node is silent.
const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum AttachTo {
    Process(Pid),
    Node(NodeName),
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Attachment {
    pub to: AttachTo,
    pub cookie_file: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub sample_every: SampleRate,
    pub pss: PssRate,
    pub command_lines: bool,
    pub profile: Option<Pass>,
}

/// The process's name.
pub fn describe_process(pid: Pid) -> Result<String> {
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
    settings: Attachment,
    /// `None` for a node on another machine.
    pid: Option<Pid>,
    /// A beam that does not let us in is still watched from the OS.
    node: Option<Result<AttachedNode>>,
}

impl Attachment {
    pub fn connect(&self) -> Result<Attached> {
        let cookie_file = self.cookie_file.as_deref();
        let (pid, node) = match self.to {
            AttachTo::Process(pid) => {
                let node = node::is_beam(pid).then(|| AttachedNode::by_pid(pid, cookie_file));
                (Some(pid), node)
            }
            AttachTo::Node(ref name) => {
                let node = AttachedNode::by_name(name, cookie_file)?;
                if self.profile.is_some() && node.pid.is_none() {
                    return Err(Failure::Input(format!(
                        "the process of {name} is not visible from here, so it cannot be profiled; run spawnscope beside it"
                    )));
                }
                (node.pid, Some(Ok(node)))
            }
        };
        Ok(Attached {
            settings: self.clone(),
            pid,
            node,
        })
    }

    fn watch_tree(&self, pid: Pid, context: &mut Context<'_>) -> TrialResult {
        let role = RoleSpec {
            subject: Subject::Attach(pid),
            definition: None,
            port: Port::default(),
            cpus: Vec::new(),
            timeout: self.timeout,
            sampling: Sampling {
                rate: self.sample_every,
                pss: self.pss,
                command_lines: self.command_lines,
                is_peak_held: false,
            },
            limit: None,
            output_room: Some(0),
            profile: self.profile,
        };
        trial::run(context, SLOT, None, vec![role]).result
    }

    /// With no tree there is no role for the trial loop to run, and no figure but the time.
    fn watch_node_alone(&self, mut node: AttachedNode, context: &mut Context<'_>) -> TrialResult {
        let (began, mut marks) = (Instant::now(), 0);
        loop {
            for command in context.take_commands() {
                match command {
                    Command::Scan => node.scan(),
                    Command::Mark => {
                        marks += 1;
                        context.events.note(Event::Mark(format!("mark{marks}")));
                    }
                    _ => {}
                }
            }
            node.advance(&mut context.events);
            let left = (self.timeout).map_or(HEARTBEAT, |all| all.saturating_sub(began.elapsed()));
            if context.commands.is_stopping || left.is_zero() || node.descriptor().is_none() {
                break;
            }
            (context.events).note(Event::Overhead(context.observer.overhead(0)));
            context.events.flush();
            let sources = [node.descriptor(), Some(context.commands.descriptor())];
            descriptors::readable(&sources, Some(left.min(HEARTBEAT)));
        }
        let mut metrics = Measurements::default();
        metrics.set(WALL.name, began.elapsed().as_secs_f64());
        TrialResult {
            message: None,
            metrics,
            ..TrialResult::unmeasured(SLOT, Outcome::Ok, String::new())
        }
    }
}

impl Attached {
    /// The trial lasts until the tree or the node ends, the time is up, or we are told to stop.
    pub fn watch(self, events: EventWriter<'_>, commands: CommandQueue, observer: Observer) {
        let mut context = Context::new(Keepers::new(), events, commands, observer);
        if self.pid.is_some() {
            (context.events).note(Event::Host(context.observer.host.sample()));
        }
        context.events.start_trial(SLOT);
        let node = self.node.transpose().unwrap_or_else(|failure| {
            (context.events).warn(format!("{NO_VIEW_INSIDE}: {failure}"));
            None
        });
        let result = match (self.pid, node) {
            (Some(pid), node) => {
                context.node = node;
                let result = self.settings.watch_tree(pid, &mut context);
                // A node that has died may have been missed in /proc before its connection closed.
                if let Some(mut node) = context.node.take() {
                    node.advance(&mut context.events);
                }
                result
            }
            (None, Some(node)) => self.settings.watch_node_alone(node, &mut context),
            (None, None) => return,
        };
        context.events.end_trial(result);
        context
            .events
            .note(Event::Overhead(context.observer.overhead(0)));
    }
}
