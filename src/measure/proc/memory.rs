//! What `status` does not tell of a process's memory.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;

use super::rollup::{ByKind, Rollup};
use super::{Process, mappings};
use crate::event::{Activity, MappingSize, Memory};
use crate::sys::mapping::page_size;
use crate::units::KIB;

const FEW_FAULTS: u64 = 64;
const STILL_KIB: u64 = 64;
/// A fault on a file maps its neighbours too.
const PAGES_AROUND_A_FAULT: u64 = 16;

/// Before Linux 4.14 there is only the list of every mapping.
static ROLLUP: LazyLock<&str> =
    LazyLock::new(|| match Path::new("/proc/self/smaps_rollup").exists() {
        true => "smaps_rollup",
        false => "smaps",
    });

impl Process {
    /// RSan, RSfd and RSsh in KiB, with the lag made up.
    pub fn resident(&self) -> Option<ByKind<u64>> {
        let (memory, [anon, other]) = (self.memory?, self.lag);
        Some([
            memory.anon.saturating_add_signed(anon),
            memory.file.saturating_add_signed(other),
            memory.shmem,
        ])
    }

    /// Whether the faults since `before` look like those of a fork, after which a process faults on
    /// pages that it already has. A parent with SA_NOCLDWAIT shows no other sign of a child.
    pub(super) fn shows_fork(&self, before: &Activity, had: Option<Memory>) -> bool {
        let Some((had, has)) = had.zip(self.memory) else {
            return false;
        };
        let mapped = has.shareable().saturating_sub(had.shareable());
        let brought = has.anon.saturating_sub(had.anon) + mapped / PAGES_AROUND_A_FAULT;
        let new_pages = brought * KIB / page_size() as u64;
        let faults = (self.activity.minor_faults).saturating_sub(before.minor_faults);
        // Memory that is freed and taken again makes such faults too.
        let is_still = had.virt == has.virt && had.anon.abs_diff(has.anon) <= STILL_KIB;
        let has_freed = self.high_water > has.resident() + STILL_KIB;
        match faults.saturating_sub(new_pages) {
            0 | 1 => false,
            2..=FEW_FAULTS => is_still || before.state == 'S',
            _ => is_still && !has_freed,
        }
    }

    /// `rollup` must be of the same moment as the last reading of `status`.
    pub fn note_lag(&mut self, rollup: &Rollup) {
        // munmap takes a range out of `smaps_rollup` at once, and out of `status` bit by bit.
        let memory = (self.memory).filter(|it| !self.is_running() || it.resident() <= rollup.rss);
        if let Some(memory) = memory {
            let anon = rollup.anon as i64 - memory.anon as i64;
            self.lag = [anon, rollup.rss as i64 - memory.resident() as i64 - anon];
        }
    }

    /// The file is opened each time, since a kept one dies at exec.
    pub fn read_rollup(&self) -> Option<Rollup> {
        let shmem = self.memory?.shmem;
        let rollup = Rollup::parse(&fs::read(self.thread_file(&ROLLUP)).ok()?)?;
        Some(Rollup { shmem, ..rollup })
    }

    /// A read also fails for a process that is just ending.
    pub fn refuses_rollup(&self) -> bool {
        File::open(self.thread_file(&ROLLUP))
            .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    }

    pub fn read_mappings(&self) -> Option<IndexMap<String, MappingSize>> {
        let file = File::open(self.thread_file("smaps")).ok()?;
        (mappings::read(BufReader::new(file)).ok()).filter(|sizes| !sizes.is_empty())
    }

    /// The inode of each memfd that it has open, and how many KiB that holds.
    pub fn read_memfds(&self) -> impl Iterator<Item = (u64, u64)> + use<> {
        let descriptors = fs::read_dir(self.thread_file("fd"))
            .into_iter()
            .flatten()
            .flatten();
        descriptors.filter_map(|entry| {
            let target = fs::read_link(entry.path()).ok()?;
            target.to_str()?.strip_prefix("/memfd:")?;
            let file = fs::metadata(entry.path()).ok()?;
            Some((file.ino(), file.blocks() / 2))
        })
    }
}
