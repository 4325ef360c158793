//! One role of a trial: a program, with one point's params put in.

use std::sync::Arc;
use std::time::Duration;

use regex::bytes::Regex;

use crate::catalogue::{Args, Builtin, Needs};
use crate::event::Value;
use crate::scenario::checking::settings::Probe;
use crate::scenario::expansion::shell::ShellLine;
use crate::scenario::files::project::{BuildTool, Project};
use crate::scenario::text::mistake::Location;

#[derive(Debug)]
pub struct Role {
    pub kind: RoleKind,
    /// "load", or a service's label. The measured role has none.
    pub name: Option<String>,
    pub program: Program,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub stdin: Option<String>,
    pub wait_for_tree: bool,
    pub cores: Option<usize>,
    pub budget: Option<Duration>,
    pub patterns: Arc<[(String, Regex)]>,
    /// The exit codes that mean success.
    pub exit_codes: Vec<i32>,
    /// The share of a load's requests that may fail.
    pub max_failed: f64,
    /// Set if it keeps running until the trial stops it.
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

#[derive(Debug)]
pub struct Server {
    pub ready: Option<Ready>,
    pub stop_signal: i32,
    pub stop_grace: Duration,
}

/// A server is ready once every condition that is given has held.
#[derive(Debug)]
pub struct Ready {
    pub port: Option<String>,
    /// A regular expression for a line of its output.
    pub output: Option<String>,
    pub file: Option<String>,
    pub shell: Option<ShellLine>,
    pub timeout: Duration,
}

#[derive(Debug)]
pub enum Program {
    Native(&'static Builtin, Args),
    Beam(Beam),
    Command(Vec<String>),
    Shell(ShellLine),
}

#[derive(Debug, Clone)]
pub struct Beam {
    pub entry: Entry,
    /// An untimed function that takes the entry's `args`, and whose result the call takes instead.
    pub init: Option<String>,
    /// How many processes make the call at once.
    pub clients: Option<u64>,
    pub project: Option<Project>,
    /// Set if the workload has `peers`.
    pub member: Option<Member>,
    pub erl: Option<String>,
    pub flags: Vec<String>,
    pub paths: Vec<String>,
    pub probe: Probe,
    /// Of the key that names the workload.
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
    Erlang {
        file: String,
        call: String,
        args: Vec<Argument>,
    },
    /// With no `call`, the script's own top-level code is the workload.
    Elixir {
        file: String,
        call: Option<String>,
        args: Vec<Argument>,
    },
    /// A function of the project, with no file beside it.
    Project {
        call: String,
        args: Vec<Argument>,
    },
    Expression(Expression),
}

/// Code that stands in the scenario itself, with the params put in.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Expression {
    pub is_elixir: bool,
    pub code: String,
    /// Untimed code whose variables `code` may use; it may be empty.
    pub init: String,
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
    pub fn needs_elixir(&self) -> bool {
        matches!(self.entry, Entry::Elixir { .. })
            || self
                .entry
                .expression()
                .is_some_and(|expression| expression.is_elixir)
            || (self.project.as_ref()).is_some_and(|project| project.tool == BuildTool::Mix)
    }

    /// The user's code, in words. `None` for a built-in workload.
    pub fn own_code(&self) -> Option<String> {
        if let Some(expression) = self.entry.expression() {
            return Some(format!(
                "`{}`",
                crate::text::clip(expression.code.trim(), 40)
            ));
        }
        match (
            self.entry.file(),
            self.project.as_ref().map(Project::describe),
        ) {
            (Some(file), Some(project)) => Some(format!("{file} with {project}")),
            (file, project) => project.or(file.map(str::to_owned)),
        }
    }
}

impl Entry {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::Expression(expression) => Some(expression),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Builtin(..) | Self::Project { .. } | Self::Expression(_) => None,
            Self::Erlang { file, .. } | Self::Elixir { file, .. } => Some(file),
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

    pub fn needs(&self) -> Needs {
        let clients = self.beam().and_then(|beam| beam.clients);
        self.builtin().map_or(
            Needs {
                processes: clients.unwrap_or_default() as f64,
                ..Needs::default()
            },
            |(builtin, args)| (builtin.needs)(args),
        )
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
