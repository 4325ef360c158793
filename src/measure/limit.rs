//! The limit on a tree's true use of memory.
//!
//! It cannot wait for PSS, so it is watched with what is free at every tick: the sum of RES, which
//! is an upper bound, and the host's available memory. Only when both say that the limit may be
//! passed is a PSS pass forced.

use super::host::{self, Meminfo};
use super::tree::Tree;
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

    /// Completes a sentence that has named the amount.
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

pub enum Risk {
    None,
    /// Only a PSS pass can tell.
    Unclear,
    /// By at least this many bytes in all.
    Passed(u64),
}

pub struct Guard {
    pub limit: Limit,
    /// The last true use, and the host's available memory then, in KiB.
    known: (u64, u64),
}

impl Guard {
    pub fn new(limit: Limit, meminfo: &mut Meminfo) -> Self {
        Self {
            limit,
            known: (0, meminfo.read().available),
        }
    }

    pub fn risk(&self, tree: &Tree, rss: u64, meminfo: &mut Meminfo) -> Risk {
        let limit = self.limit.bytes / KIB;
        if rss <= limit {
            return Risk::None;
        }
        let largest = tree
            .processes
            .values()
            .filter_map(|process| process.memory)
            .map(|memory| memory.anon + memory.shmem)
            .max()
            .unwrap_or_default();
        let (used, available) = self.known;
        match () {
            () if largest.max(used) > limit => Risk::Passed(largest.max(used) * KIB),
            // The kernel hands out pages from per-CPU lists that this figure does not see at once.
            () if used == 0
                || used + available.saturating_sub(meminfo.read().available) > limit =>
            {
                Risk::Unclear
            }
            () => Risk::None,
        }
    }

    /// Where a process hides its PSS, the host's own loss of memory has to stand in.
    pub fn learn(&mut self, pss: Option<u64>, tree: &Tree, meminfo: &mut Meminfo) {
        let (used, before) = self.known;
        let available = meminfo.read().available;
        let hidden = tree
            .processes
            .values()
            .filter(|process| process.share.is_none())
            .filter_map(|process| process.memory);
        let at_most = hidden.map(|memory| memory.anon + memory.shmem).sum::<u64>();
        let readable: u64 = tree
            .processes
            .values()
            .filter_map(|process| process.share)
            .map(|share| share.pss)
            .sum();
        match pss {
            Some(pss) => self.known = (pss, available),
            None if at_most > 0 => {
                self.known = (
                    (used + before.saturating_sub(available)).min(readable + at_most),
                    available,
                )
            }
            None => {}
        }
    }
}
