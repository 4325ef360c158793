//! A run as a Slurm job array. Slurm queues, places and requeues the tasks; each task runs its
//! share of the trials, and records it in a folder that the submitting host can see too.
//!
//! No file has two writers and nothing relies on a lock, since the folder is usually on NFS.

mod commands;
mod folder;
mod parts;
mod submit;

pub use commands::Array;
pub use folder::{PartName, ShardFolder};
pub use parts::Parts;
pub use submit::{start, submit};

/// The argument with which a task starts this binary.
pub const ROLE: &str = "__shard";
