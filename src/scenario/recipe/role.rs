//! One role of a trial: a program, with one point's params put in.

use std::sync::Arc;
use std::time::Duration;

use regex::bytes::Regex;

use crate::catalogue::{Args, Builtin, Needs};
use crate::event::Value;
use crate::scenario::text::Location;
use crate::scenario::{BuildTool, Probe, Project, ShellLine};
use crate::text::clip;

#[derive(Debug, Clone)]
pub struct Role {
    pub kind: RoleKind,
    /// "load", or a service's label. The measured role has none.
    pub name: Option<String>,
    pub program: Program,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub stdin: Option<String>,
    /// A file that takes the place of the log.
    pub stdout: Option<String>,
    pub wait_for_tree: bool,
    pub cores: Option<usize>,
    pub budget: Option<Duration>,
    pub patterns: Arc<[(String, Regex)]>,
    /// The exit codes that mean success.
    pub exit_codes: Vec<i32>,
    /// The share of a load's requests that may fail.
    pub max_failed: f64,
    /// Set if the role keeps running until the trial stops it.
    pub server: Option<Server>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RoleKind {
    /// Unmeasured, and ready before the measured role starts.
    Service,
    Measured,
    /// Unmeasured, and started once the measured role is ready. Its life is the timed window.
    Load,
}

#[derive(Debug, Clone)]
pub struct Server {
    pub ready: Option<Ready>,
    pub stop_signal: i32,
    pub stop_grace: Duration,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            ready: None,
            stop_signal: libc::SIGTERM,
            stop_grace: Duration::from_secs(5),
        }
    }
}

/// A server is ready once every condition that is given has held.
#[derive(Debug, Clone)]
pub struct Ready {
    pub port: Option<String>,
    /// A regular expression for a line of its output.
    pub output: Option<String>,
    pub file: Option<String>,
    pub shell: Option<ShellLine>,
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub enum Program {
    Native(&'static Builtin, Args),
    Beam(Beam),
    Command(Vec<String>),
    Shell(ShellLine),
}

#[derive(Debug, Clone)]
pub struct Beam {
    pub entry: Entry,
    pub project: Option<Project>,
    /// Set if the workload has `peers`.
    pub member: Option<Member>,
    pub erl: Option<String>,
    pub flags: Vec<String>,
    pub paths: Vec<String>,
    pub probe: Probe,
    /// Where the key that names the workload is.
    pub(in crate::scenario) place: Location,
}

/// A node's place among those of a trial. The peers start first, and the workload's own node last.
#[derive(Debug, Clone, Copy)]
pub struct Member {
    /// How many nodes start before it.
    pub earlier: usize,
    pub is_peer: bool,
}

#[derive(Debug, Clone)]
pub enum Entry {
    Builtin(&'static Builtin, Args),
    Call(Box<Call>),
}

/// A call of the user's own code.
#[derive(Debug, Clone)]
pub struct Call {
    pub is_elixir: bool,
    pub code: Code,
    /// `None` for an expression, and for a script whose top-level code is the workload.
    pub function: Option<String>,
    /// An untimed function that takes the `args`, and whose result `function` takes instead.
    pub init: Option<String>,
    pub args: Vec<Argument>,
    /// How many processes make the call at once.
    pub clients: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Code {
    File(String),
    /// The project's own, with no file beside it.
    Project,
    /// Code that stands in the scenario, and any untimed code that binds its variables.
    Expression(String, Option<String>),
}

#[derive(Debug, Clone)]
pub enum Argument {
    Value(Value),
    Atom(String),
    List(Vec<Argument>),
}

impl Member {
    /// The name of the peer that starts after this many others: its role's, and its node's before the `@`.
    pub fn peer_name(earlier: usize) -> String {
        format!("peer{}", earlier + 1)
    }
}

impl Beam {
    /// `None` for a built-in workload.
    pub fn call(&self) -> Option<&Call> {
        match &self.entry {
            Entry::Call(call) => Some(call),
            Entry::Builtin(..) => None,
        }
    }

    /// The user's source file, as the scenario names it.
    pub fn file(&self) -> Option<&String> {
        match &self.call()?.code {
            Code::File(file) => Some(file),
            _ => None,
        }
    }

    pub fn is_expression(&self) -> bool {
        (self.call()).is_some_and(|call| matches!(call.code, Code::Expression(..)))
    }

    pub fn needs_elixir(&self) -> bool {
        self.call().is_some_and(|call| call.is_elixir)
            || (self.project.as_ref()).is_some_and(|project| project.tool == BuildTool::Mix)
    }

    /// The user's code, in words. `None` for a built-in workload.
    pub fn own_code(&self) -> Option<String> {
        let project = self.project.as_ref().map(Project::describe);
        match (&self.call()?.code, project) {
            (Code::Expression(code, _), _) => Some(format!("`{}`", clip(code.trim(), 40))),
            (Code::File(file), Some(project)) => Some(format!("{file} with {project}")),
            (Code::File(file), None) => Some(file.clone()),
            (Code::Project, project) => project,
        }
    }
}

impl Role {
    pub fn builtin(&self) -> Option<(&'static Builtin, &Args)> {
        match &self.program {
            Program::Native(builtin, args)
            | Program::Beam(Beam {
                entry: Entry::Builtin(builtin, args),
                ..
            }) => Some((builtin, args)),
            _ => None,
        }
    }

    pub fn beam(&self) -> Option<&Beam> {
        match &self.program {
            Program::Beam(beam) => Some(beam),
            _ => None,
        }
    }

    pub fn ready(&self) -> Option<&Ready> {
        self.server.as_ref()?.ready.as_ref()
    }

    /// Whether it marks its own timed spans, on the channel.
    pub fn marks_spans(&self) -> bool {
        matches!(self.program, Program::Native(..) | Program::Beam(_))
    }

    pub fn may_print_load_report(&self) -> bool {
        self.kind == RoleKind::Load && !self.marks_spans()
    }

    pub fn clients(&self) -> Option<u64> {
        self.beam()?.call()?.clients
    }

    pub fn needs(&self) -> Needs {
        let of_clients = Needs {
            processes: self.clients().unwrap_or_default() as f64,
            ..Needs::default()
        };
        (self.builtin()).map_or(of_clients, |(builtin, args)| (builtin.needs)(args))
    }

    pub fn runs_users_function(&self) -> bool {
        self.beam().is_some() && self.builtin().is_none()
    }

    /// Whether the trial reports the reductions and the allocation of its call.
    pub fn has_call_cost(&self) -> bool {
        self.runs_users_function() && self.kind == RoleKind::Measured && self.server.is_none()
    }

    pub fn is_peer(&self) -> bool {
        (self.beam().and_then(|beam| beam.member)).is_some_and(|member| member.is_peer)
    }
}
