//! One process's address space: what is mapped where.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::Symbolizer;
use super::files::CodeFile;
use super::perf_map::PerfMap;
use crate::event::Pid;

/// Where the kernel reports no mappings, they are read again this often; and so seldom that the
/// reading takes at most one part in [`REREAD_SHARE`] of the time.
const REREAD_AFTER: Duration = Duration::from_millis(10);
const REREAD_SHARE: u32 = 50;

#[derive(Clone)]
pub struct Mapping {
    pub range: Range<u64>,
    pub is_code: bool,
    pub offset: u64,
    pub inode: u64,
    pub path: Arc<str>,
}

#[derive(Default)]
pub struct Space {
    pub(super) pid: Pid,
    /// By first address. Code has its file, unless it was made at run time.
    mappings: BTreeMap<u64, (Mapping, Option<Rc<CodeFile>>)>,
    /// Set if the mappings come from `/proc`: until when they are trusted.
    fresh_until: Option<Instant>,
    pub(super) memory: OnceCell<Option<File>>,
    pub(super) perf_map: Rc<RefCell<PerfMap>>,
}

impl Space {
    /// An empty space, which [`Self::map`] or [`Self::read_mappings`] fills.
    pub fn new(pid: Pid, born: Option<SystemTime>) -> Self {
        Self {
            pid,
            perf_map: Rc::new(RefCell::new(PerfMap::new(pid, born, None))),
            ..Self::default()
        }
    }

    pub fn forked(&self, pid: Pid, born: Option<SystemTime>) -> Self {
        let perf_map = PerfMap::new(pid, born, Some(self.perf_map.clone()));
        Self {
            mappings: self.mappings.clone(),
            perf_map: Rc::new(RefCell::new(perf_map)),
            ..Self::new(pid, born)
        }
    }

    /// The new mapping replaces whatever it overlaps.
    pub fn map(&mut self, mapping: Mapping, symbolizer: &mut Symbolizer) {
        let Range { start, end } = mapping.range;
        let before_end = self.mappings.range(..end).rev();
        let overlapped = before_end.take_while(|(_, (old, _))| old.range.end > start);
        for key in Vec::from_iter(overlapped.map(|(key, _)| *key)) {
            let Some((old, file)) = self.mappings.remove(&key) else {
                continue;
            };
            for range in [old.range.start..start, end..old.range.end] {
                if !range.is_empty() {
                    let part = Mapping {
                        offset: old.offset.wrapping_add(range.start - old.range.start),
                        range,
                        ..old.clone()
                    };
                    self.mappings.insert(part.range.start, (part, file.clone()));
                }
            }
        }
        let has_file = mapping.is_code && (mapping.inode != 0 || &*mapping.path == "[vdso]");
        let file = has_file.then(|| symbolizer.files.open(self.pid, &mapping));
        self.mappings.insert(start, (mapping, file));
    }

    pub fn read_mappings(&mut self, tid: Pid, symbolizer: &mut Symbolizer) {
        for mapping in Mapping::read_all(tid) {
            let known = self.mappings.get(&mapping.range.start).map(|(it, _)| it);
            let is_known = known.is_some_and(|it| {
                (&it.range, it.inode, it.is_code)
                    == (&mapping.range, mapping.inode, mapping.is_code)
            });
            if !is_known {
                self.map(mapping, symbolizer);
            }
        }
    }

    /// Reads the mappings if they may have changed, for a source that is not told of changes.
    pub fn refresh(&mut self, tid: Pid, ip: u64, symbolizer: &mut Symbolizer) {
        let began = Instant::now();
        if self.fresh_until.is_none_or(|until| began > until) || self.code_at(ip).is_none() {
            self.read_mappings(tid, symbolizer);
            self.fresh_until = Some(began + REREAD_AFTER.max(began.elapsed() * REREAD_SHARE));
        }
    }

    pub fn distrust_mappings(&mut self) {
        self.fresh_until = None;
    }

    /// What a person would call the mapping that holds `address`.
    pub fn mapping_name(&self, address: u64) -> &str {
        // Perf events do not report what mremap does.
        (self.find(address)).map_or("(moved or grown mapping)", |(it, _)| it.name())
    }

    pub fn close(&self, program: &str, is_ours: bool, symbolizer: &mut Symbolizer) {
        (self.perf_map.borrow_mut()).close(program, is_ours, symbolizer);
    }

    pub(super) fn code_at(&self, address: u64) -> Option<&(Mapping, Option<Rc<CodeFile>>)> {
        self.find(address).filter(|(mapping, _)| mapping.is_code)
    }

    fn find(&self, address: u64) -> Option<&(Mapping, Option<Rc<CodeFile>>)> {
        let (_, found) = self.mappings.range(..=address).next_back()?;
        found.0.range.contains(&address).then_some(found)
    }
}

impl Mapping {
    pub(super) fn read_all(tid: Pid) -> Vec<Self> {
        let text = std::fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        text.lines().filter_map(Self::parse).collect()
    }

    fn parse(line: &str) -> Option<Self> {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let ((start, end), access) = (fields.next()?.split_once('-')?, fields.next()?);
        Some(Self {
            range: hex(start)?..hex(end)?,
            is_code: access.contains('x'),
            offset: hex(fields.next()?)?,
            inode: fields.nth(1)?.parse().ok()?,
            path: fields.next().unwrap_or_default().trim_start().into(),
        })
    }

    pub fn name(&self) -> &str {
        match self.path.trim_end_matches(" (deleted)") {
            "" | "//anon" => "[anonymous]",
            "/dev/zero" => "[shared anonymous]",
            path => path.rsplit('/').next().unwrap_or(path),
        }
    }
}
