//! Memory that PSS leaves out, or counts although the program has given it up.

use std::collections::HashMap;

use crate::event::Pid;
use crate::measure::proc::Process;
use crate::measure::proc::rollup::Rollup;

/// The most of each that the tree was seen to have, in KiB.
#[derive(Debug, Clone, Copy, Default)]
pub struct OutsidePss {
    pub page_tables: u64,
    pub hugetlb: u64,
    pub swapped: u64,
    pub memfds: u64,
    /// Given up with MADV_FREE, and in PSS until the kernel needs the pages.
    pub lazy_free: u64,
}

impl OutsidePss {
    /// Processes may share swapped and hugetlb pages, so the largest one's is all that is sure.
    pub(super) fn note_process(&mut self, process: &Process) {
        self.hugetlb = self.hugetlb.max(process.hugetlb);
        self.swapped = self.swapped.max(process.memory.map_or(0, |it| it.swap));
    }

    pub(super) fn note_pass(&mut self, rollups: &HashMap<Pid, Rollup>) {
        let each = |part: fn(&Rollup) -> u64| rollups.values().map(part);
        let shared = each(|it| it.shared_hugetlb).max().unwrap_or_default();
        self.hugetlb = self
            .hugetlb
            .max(shared + each(|it| it.private_hugetlb).sum::<u64>());
        self.swapped = self.swapped.max(each(|it| it.swap_pss).sum());
        self.lazy_free = self.lazy_free.max(each(|it| it.lazy_free).sum());
    }
}
