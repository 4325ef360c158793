//! What the profiler found in one trial's timed window, with every name resolved.

use serde::{Deserialize, Serialize};

use super::rows::serialize_as_array;
use super::{PackedTimeline, Pid};
use crate::units::Micros;

/// The instruments of one trial. Stopping at each system call distorts times, but not counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    /// Functions, waits and programs.
    #[default]
    Times,
    /// System calls and page faults.
    Counts,
    /// Only a timeline, of Erlang processes, from the VM's own tracing.
    Messages,
    /// All but system calls, for a tree's one real run.
    Single,
    /// Everything at once, if system calls are asked for in that one run.
    Both,
}

impl Pass {
    pub fn of_one_run(takes_calls: bool) -> Self {
        if takes_calls {
            Self::Both
        } else {
            Self::Single
        }
    }

    pub fn takes_times(self) -> bool {
        !matches!(self, Self::Counts | Self::Messages)
    }

    pub fn takes_faults(self) -> bool {
        !matches!(self, Self::Times | Self::Messages)
    }

    pub fn takes_calls(self) -> bool {
        matches!(self, Self::Counts | Self::Both)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleSource {
    PerfEvents,
    Ptrace,
    /// No stacks: only what `/proc` shows.
    Proc,
    /// The probe inside an Erlang node.
    Node,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub pass: Pass,
    pub source: Option<SampleSource>,
    /// The functions that `tree` refers to.
    pub functions: Vec<Function>,
    /// The call tree, parents first. Its roots are programs.
    pub tree: Vec<CallNode>,
    /// Empty unless the tree was cut, and so no longer gives each function's sums.
    pub function_sums: Vec<FunctionSum>,
    pub syscalls: Vec<Site>,
    /// A site's name is the mapping.
    pub faults: Vec<Site>,
    /// Microseconds of sleep, added up over the threads that were not idle.
    pub waits: Vec<Site>,
    pub programs: Vec<Program>,
    /// Microseconds of work, by the name of an Erlang process and its innermost function.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub erlang_processes: Vec<Site>,
    /// The part of that work which was garbage collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collection: Option<Micros>,
    pub timeline: Option<PackedTimeline>,
    pub idle_threads: u64,
    /// Perf records that did not fit in their ring.
    pub lost_records: u64,
    /// What could not be measured, and why.
    pub missing: Vec<String>,
}

impl Profile {
    /// Makes its text safe to show. False if its tree is not one, as after damage.
    pub fn check(&mut self) -> bool {
        let of_calls = self.syscalls.iter_mut().chain(&mut self.waits);
        let sites = (of_calls.chain(&mut self.faults)).chain(&mut self.erlang_processes);
        let of_programs = self.programs.iter_mut().flat_map(|program| {
            let commands = program.processes.iter_mut().map(|it| &mut it.command);
            commands.chain([&mut program.name])
        });
        (sites.flat_map(|site| [&mut site.name, &mut site.function]))
            .chain(self.functions.iter_mut().map(|function| &mut function.name))
            .chain(of_programs)
            .chain(&mut self.missing)
            .for_each(|text| *text = crate::text::printable(text));
        let named = (self.tree.iter().map(|node| node.function))
            .chain(self.function_sums.iter().map(|sum| sum.function));
        named.max().is_none_or(|last| last < self.functions.len())
            && (self.tree.iter().enumerate())
                .all(|(index, node)| node.parent.is_none_or(|parent| parent < index))
    }

    /// The functions from a node of the tree out to its program.
    pub fn stack(&self, node: usize) -> impl Iterator<Item = &Function> {
        std::iter::successors(Some(node), |&node| self.tree[node].parent)
            .map(|node| &self.functions[self.tree[node].function])
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub kind: FunctionKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionKind {
    Program,
    Native,
    /// The C library and the loader, which act for their caller.
    Library,
    Erlang,
    /// Python, JavaScript or Java.
    Script,
    Kernel,
    /// The root above the threads that were idle throughout.
    Idle,
    /// A file without symbols, or a remark in brackets.
    Unnamed,
}

impl FunctionKind {
    /// Whether it is in the language of a runtime, whose own functions only act for it.
    pub fn is_script(self) -> bool {
        matches!(self, Self::Erlang | Self::Script)
    }

    /// Whether it heads stacks, and is no function.
    pub fn is_root(self) -> bool {
        matches!(self, Self::Program | Self::Idle)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FunctionSum {
    pub function: usize,
    pub own: Micros,
    /// The function's time with that of all it called.
    pub total: Micros,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct CallNode {
    pub parent: Option<usize>,
    pub function: usize,
    /// CPU time, without that of its children.
    pub own: Micros,
}

serialize_as_array!(CallNode: parent, function, own);

/// How much of one thing one function caused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub name: String,
    pub function: String,
    pub amount: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    pub name: String,
    pub count: u64,
    pub cpu: Micros,
    /// The largest process's peak, in KiB.
    pub max_rss: Option<u64>,
    pub is_rss_bound: bool,
    /// Fewer than `count` where there were too many to record.
    pub processes: Vec<ProgramRun>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramRun {
    pub pid: Pid,
    pub command: String,
    pub cpu: Micros,
    /// The process's peak, in KiB.
    pub max_rss: Option<u64>,
    /// The process ended unseen, so its peak may have been above the last reading.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rss_bound: bool,
}
