//! Where one process's memory is: its mappings, added up by name.

use serde::{Deserialize, Serialize};

use super::Pid;
use super::rows::{fieldwise, serialize_as_array};

/// One reading of a process's `smaps`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mappings {
    pub pid: Pid,
    /// Lists every mapping, and not only those that differ from the last reading.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub full: bool,
    /// The names that are new to this role of this trial, each with its number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<(u32, String)>,
    /// Each mapping under its name's number. One that is no longer resident has the size zero.
    pub sizes: Vec<(u32, MappingSize)>,
}

/// A mapping's sizes, in KiB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct MappingSize {
    pub resident: u64,
    pub pss: u64,
    /// The resident part that no other process maps.
    pub private: u64,
}

impl MappingSize {
    pub fn shared(&self) -> u64 {
        self.resident.saturating_sub(self.private)
    }
}

serialize_as_array!(MappingSize: resident, pss, private);
fieldwise!(MappingSize: resident, pss, private);
