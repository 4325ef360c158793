//! The cheap counters, which tell a tree that sleeps from one that waits for a disk or a core.

use serde::{Deserialize, Serialize};

use super::rows::fieldwise;
use crate::units::Micros;

/// Cumulative, and added up over threads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// The CPU time of the threads that the other figures cover.
    pub cpu: Micros,
    /// Ready to run, but without a core.
    pub core_wait: Micros,
    /// Bytes from and to storage.
    pub read: u64,
    pub written: u64,
    /// Context switches.
    pub voluntary: u64,
    pub forced: u64,
}

impl Counters {
    pub fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }
}

fieldwise!(Counters: cpu, core_wait, read, written, voluntary, forced);
