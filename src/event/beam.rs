//! What an Erlang node sees of itself. Sizes are in bytes, and rates are for a second.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::units::Micros;

/// One tick of the probe. The lists cost more than the counters, so only some samples have them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BeamSample {
    /// Time that the schedulers have had work, added up. Reading this and `memory` wakes them all, so
    /// on an attached node with many, only some samples have the two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<Micros>,
    pub run_queue: u64,
    pub processes: u64,
    /// `None` for an attached node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reductions: Option<u64>,
    /// By kind, with `total`.
    pub memory: IndexMap<String, u64>,
    /// Time by microstate, if that accounting is on.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub microstates: IndexMap<String, Micros>,
    /// Traffic over the node's present connections to other nodes, since they were made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_bytes: Option<u64>,
    /// How many atoms, processes, ports and ETS tables there are, and how many there may be.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub limits: IndexMap<String, [u64; 2]>,
    /// The processes that lead in some figure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<Vec<BeamProcess>>,
    /// The share of the processes that have been read in full at least once. Comes with `top`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scanned: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub census: Option<Census>,
    /// The largest ETS tables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<EtsTable>,
    /// The busiest ports and sockets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ports: Option<Vec<BeamPort>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persistent_terms: Option<PersistentTerms>,
    /// What has happened since the last sample.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restarts: Vec<Restarts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stalls: Vec<Stall>,
    /// Somebody else has the node's one system monitor, so no stall can be seen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_monitor_taken: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BeamProcess {
    pub pid: String,
    pub name: String,
    /// Heap, stack and mailbox, without the binaries.
    pub memory: u64,
    /// The mailbox was too long to be measured, so `memory` is only the least that it can be.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_memory_a_bound: bool,
    /// Live data and garbage. Unlike `memory`, this does not grow in steps.
    pub heap_in_use: u64,
    /// The binaries outside the heap that the process refers to.
    pub binaries: Option<u64>,
    /// There were too many references to tell which share a binary, so each counts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_binaries_a_bound: bool,
    pub reductions: u64,
    pub mailbox: u64,
    /// Rates are `None` until the process has been read twice.
    pub reductions_per_s: Option<f64>,
    pub collections_per_s: Option<f64>,
    pub memory_growth: Option<f64>,
    pub mailbox_growth: Option<f64>,
    /// Running, or ready to run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_at_work: bool,
    /// The end of the chain of calls that the process waits in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Callee>,
    /// The innermost call first.
    pub stack: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Callee {
    pub pid: String,
    pub name: String,
}

/// The sums of one pass over all processes, or on a large node their estimates from a sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Census {
    pub classes: Vec<ProcessClass>,
    /// Rates, births and deaths need an earlier pass to compare with.
    pub has_rates: bool,
    /// The sample had one process in so many.
    pub one_in: Option<u32>,
}

/// The processes that have one function, one supervisor and one application.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ProcessClass {
    /// The initial call or callback module; for a supervisor, its name.
    pub name: String,
    pub is_supervisor: bool,
    pub supervisor: Option<String>,
    pub application: Option<String>,
    /// Indexed by [`ClassSum`].
    pub sums: [f64; 9],
    /// How uncertain the sums are, if they are estimates.
    #[serde(default)]
    pub variances: Option<[f64; 9]>,
}

super::rows::serialize_as_array!(ProcessClass: name, is_supervisor, supervisor, application, sums, variances);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClassSum {
    Count,
    /// Heaps and stacks.
    Memory,
    HeapInUse,
    /// A binary counts once for each reference, so this tells who holds more, but not how much.
    BinaryReferences,
    Mailbox,
    ReductionsPerSecond,
    CollectionsPerSecond,
    Births,
    Deaths,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EtsTable {
    /// Tells apart the tables that share a name.
    pub id: u64,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub owner: String,
    pub rows: u64,
    /// Without the binaries outside the table.
    pub memory: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BeamPort {
    pub id: String,
    /// The driver or the program.
    pub name: String,
    pub owner: String,
    pub local: Option<String>,
    pub remote: Option<String>,
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub queued_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PersistentTerms {
    pub count: u64,
    pub memory: u64,
}

/// Counted either by following a registered name, or by asking a supervisor.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restarts {
    pub name: Option<String>,
    pub supervisor: Option<String>,
    pub count: u32,
    /// The atom that the exit reason begins with.
    pub reason: Option<String>,
}

/// A collection, or a turn of a process, that held a scheduler for long.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stall {
    pub pid: String,
    pub name: String,
    pub is_collection: bool,
    /// Where the turn began and ended.
    pub functions: Vec<String>,
    pub took: Micros,
    /// At most this much of that was a wait for a core.
    pub waited: Micros,
}

/// One process, described on request. This can hold users' data, and is never recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub pid: String,
    /// Each has a title and its lines.
    pub sections: Vec<(String, Vec<String>)>,
}
