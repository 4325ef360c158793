//! The tree and its host as the tracker of the true use sees them.

use std::collections::HashSet;
use std::fs::File;
use std::rc::Rc;

use nix::unistd::SysconfVar;

use super::Tree;
use crate::event::{Bounds, Pid, Usage};
use crate::measure::proc::Process;
use crate::measure::proc::rollup::{FILE, SHMEM};
use crate::measure::sampling::true_use::{HostCounts, Reading, Snapshot};
use crate::sys;
use crate::sys::mapping::page_size;
use crate::sys::procfs::{self, Buffer};
use crate::units::KIB;

/// How far the sums in `meminfo` can trail the truth, in KiB for each CPU.
const MEMINFO_DRIFT: u64 = 512;

/// The host's own counts, which limit what the tree can have done unseen.
#[derive(Clone, Default)]
pub struct HostFiles {
    vmstat: Option<Rc<File>>,
    meminfo: Option<Rc<File>>,
    counts: HostCounts,
    /// `Mapped` and `Shmem` when they were last read.
    held: [u64; 2],
    drift: u64,
    /// The tree's use at the last snapshot.
    usage: Usage,
}

impl HostFiles {
    pub fn open() -> Self {
        Self {
            vmstat: File::open("/proc/vmstat").ok().map(Rc::new),
            meminfo: File::open("/proc/meminfo").ok().map(Rc::new),
            drift: MEMINFO_DRIFT * sys::sysconf(SysconfVar::_NPROCESSORS_ONLN, 1) as u64,
            ..Self::default()
        }
    }

    pub fn read_counts(&mut self, buffer: &mut Buffer) {
        let Some(text) = (self.vmstat.as_ref()).and_then(|file| buffer.read_whole(file).ok())
        else {
            // Any number of faults may have been made.
            self.counts.faulted = self.counts.faulted.saturating_add(u32::MAX.into());
            return;
        };
        let count = |key| value_of(key, text).unwrap_or_default();
        self.counts.faulted = count("\npgfault ") * page();
        // Before Linux 5.8 a write copies a whole huge page, and counts as one of these too.
        let huge = count("\nthp_fault_alloc ") + count("\nthp_fault_fallback ");
        self.counts.huge_faulted = huge * pages_in_huge_page() * page();
    }

    /// The larger of this reading and the last, since the sweep lies between them.
    fn read_held(&mut self, buffer: &mut Buffer) -> Option<[u64; 2]> {
        let text = buffer.read(self.meminfo.as_ref()?).ok()?;
        let now = [value_of("\nMapped:", text)?, value_of("\nShmem:", text)?];
        let before = std::mem::replace(&mut self.held, now);
        Some([0, 1].map(|index| now[index].max(before[index]) + self.drift))
    }
}

impl Tree {
    pub(super) fn snapshot(&mut self) -> Snapshot {
        let parents: HashSet<Pid> =
            (self.processes.values().map(|it| it.identity.parent)).collect();
        let reading = |process: &Process| Reading {
            pid: process.pid(),
            started: process.identity.started,
            stack: process.stat.stack,
            is_forked: process.stat.is_forked,
            is_parent: process.stat.children.minor_faults > 0
                || process.discards_children()
                || parents.contains(&process.pid()),
            resident: process.resident(),
            high_water: process.high_water,
            faulted: faulted(process.activity.usage()),
        };
        let readings = Vec::from_iter(self.processes.values().map(reading));
        for (process, reading) in self.processes.values_mut().zip(&readings) {
            process.may_have_forked &= !reading.is_parent && !reading.is_forked;
        }
        let usage = self.usage_without(None);
        let has_grown = faulted(self.host.usage) != faulted(usage);
        let mut snapshot = Snapshot {
            readings,
            has_hidden: self.processes.values().any(Process::is_hidden),
            is_late: self.is_late,
            ..self.empty_snapshot(usage)
        };
        self.has_unreadable |= snapshot.has_hidden;
        if has_grown
            && self.processes.len() > 1
            && let Some(held) = self.host.read_held(&mut self.buffer)
        {
            for (kind, held) in [FILE, SHMEM].into_iter().zip(held) {
                let mut sizes = snapshot.readings.iter().filter_map(|it| it.resident);
                // A container's `meminfo` can leave out pages that were charged to others.
                snapshot.host_holds[kind] = sizes.all(|size| size[kind] <= held).then_some(held);
            }
        }
        snapshot
    }

    fn empty_snapshot(&mut self, usage: Usage) -> Snapshot {
        let before = std::mem::replace(&mut self.host.usage, usage);
        let pids_before = std::mem::replace(&mut self.host.counts.pids, self.forks.pids);
        let mut may_lack_faults = std::mem::take(&mut self.has_lost_faults);
        for process in self.processes.values_mut() {
            let shows_fork = std::mem::take(&mut process.may_have_forked);
            let may_discard = process.may_discard_unseen() && usage != before;
            if self.forks.pids > pids_before {
                may_lack_faults |= shows_fork || may_discard;
                self.may_have_discarded |= may_discard;
            }
        }
        if faulted(usage) != faulted(before) || may_lack_faults {
            self.host.read_counts(&mut self.buffer);
        }
        Snapshot {
            faulted: faulted(usage),
            may_lack_faults,
            host: self.host.counts,
            pages_in_huge_page: pages_in_huge_page(),
            ..Snapshot::default()
        }
    }

    /// The keeper has reaped the last process. `root_alone` says that this was the only one.
    pub fn end(&mut self, total: Usage, max_rss: u64, root_alone: Option<Pid>) {
        let last = root_alone.and_then(|root| self.true_use.readings.get(&root).copied());
        self.forks.has_forked(&mut self.buffer);
        let is_short = faulted(total + self.dropped) < self.true_use.explained;
        self.has_lost_faults |=
            is_short || self.processes.values().any(Process::may_discard_unseen);
        let mut ended = self.empty_snapshot(total + self.dropped);
        ended.faulted = ended.faulted.max(self.true_use.explained);
        if let Some(root) = last.filter(|root| root.resident.is_some()) {
            // All that happened since the last sweep was its own doing.
            ended.readings.push(Reading {
                faulted: ended.faulted,
                high_water: max_rss.max(root.high_water),
                ..root
            });
            self.true_use.update(&ended);
            ended.readings.clear();
        }
        self.true_use.update(&ended);
    }
}

fn value_of(key: &str, text: &[u8]) -> Option<u64> {
    let start = memchr::memmem::find(text, key.as_bytes())?;
    Some(procfs::number(&text[start + key.len()..]))
}

/// The size of a page in KiB.
fn page() -> u64 {
    page_size() as u64 / KIB
}

/// A huge page is what one page table maps, at eight bytes an entry.
fn pages_in_huge_page() -> u64 {
    page_size() as u64 / 8
}

/// The KiB that were faulted in, at one page for each fault.
fn faulted(usage: Usage) -> u64 {
    ((usage.minor_faults + usage.major_faults) * page()).min(Bounds::UNKNOWN)
}
