//! What a tree can run out of.

use serde::{Deserialize, Serialize};

use super::Pid;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    /// Each process whose count of open descriptors is new or has changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub descriptors: Vec<(Pid, u32, Limits)>,
    /// How many more KiB the host and the cgroup have to give.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_room: Option<u64>,
    /// The KiB of true use at which the trial is ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_limit: Option<u64>,
}

/// A process's soft limits on descriptors and on threads; `None` is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits(pub Option<u64>, pub Option<u64>);
