//! The limit on a tree's true use of memory.
//!
//! The bounds of the true use are known at every tick. Where they lie on both sides of the limit,
//! and the host has lost enough available memory to pass it, a PSS pass decides.

use super::tree::Tree;
use crate::measure::host::{self, Meminfo};
use crate::units::{KIB, bytes};

#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub bytes: u64,
    is_chosen: bool,
}

impl Limit {
    /// The scenario's own, unless the machine or the cgroup has less to give.
    pub fn new(chosen: Option<u64>) -> Self {
        let available = host::available_memory();
        match chosen {
            Some(bytes) if bytes <= available => Self {
                bytes,
                is_chosen: true,
            },
            Some(_) => Self {
                bytes: available,
                is_chosen: false,
            },
            None => Self {
                bytes: available / 5 * 4,
                is_chosen: false,
            },
        }
    }

    /// Why the limit applies and how to raise it, to follow "the tree used 3 GiB, ".
    pub fn explain(self) -> String {
        match self.is_chosen {
            true => format!(
                "over the memory_limit of {}; raise that, or use a smaller size",
                bytes(self.bytes)
            ),
            false => format!(
                "over the {} that this host can spare; use a smaller size",
                bytes(self.bytes)
            ),
        }
    }
}

pub struct Guard {
    limit: Limit,
    /// The true use at the last pass that was made for the limit, if there was one, in KiB.
    used: Option<u64>,
    /// The host's available memory at that pass, or else at the start, in KiB.
    available: u64,
}

impl Guard {
    pub fn new(limit: Limit, available: u64) -> Self {
        Self {
            limit,
            used: None,
            available,
        }
    }

    /// The tree must be freshly swept. The error says how the limit was passed.
    pub fn check(&mut self, tree: &mut Tree, meminfo: &mut Meminfo) -> Result<(), String> {
        let (limit, bounds) = (self.limit.bytes / KIB, tree.true_use.now);
        let sizes = tree.awake().filter_map(|process| process.memory);
        let largest = sizes.map(|memory| memory.anon + memory.shmem).max();
        let mut sure = bounds.low.max(largest.unwrap_or_default());
        if sure <= limit && bounds.high > limit {
            sure = sure.max(self.decide(tree, meminfo.read().available));
        }
        match sure > limit {
            true => Err(format!(
                "the tree used {}, {}",
                bytes(sure * KIB),
                self.limit.explain()
            )),
            false => Ok(()),
        }
    }

    fn decide(&mut self, tree: &mut Tree, available: u64) -> u64 {
        let by_host = self.used.unwrap_or_default() + self.available.saturating_sub(available);
        // The host's figure misses the pages on per-CPU lists, so it cannot spare the first pass.
        if self.used.is_some() && by_host <= self.limit.bytes / KIB {
            return 0;
        }
        let pass = tree.read_pss();
        let sure = tree.true_use.now.low.max(pass.reading.unwrap_or_default());
        // Where a process hides its PSS, the host's own loss of memory has to stand in.
        let used = by_host.clamp(sure, sure + pass.unreadable);
        if pass.reading.is_some() || pass.unreadable > 0 {
            (self.used, self.available) = (Some(used), available);
        }
        used
    }
}
