//! Decides when a `setup` line must run, so that every trial sees its own point's.
//!
//! Points take turns, so one point's setup may overwrite another's. A line is therefore run again
//! whenever another has run since, unless its build is sure to have lasted: the workload names a
//! file that this line alone wrote, and no later line has overwritten anything that it wrote.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::event::Outcome;
use crate::scenario::ShellLine;
use crate::workload::Problem;

/// No build is known to last in a larger folder, since looking would take too long.
const MOST_FILES: usize = 20_000;
/// A file up to this size is kept, to tell a log that is added to from one that is replaced.
const LARGEST_LOG: u64 = 64 << 10;

#[derive(Default)]
pub struct Setups {
    folder: PathBuf,
    /// Whether the points differ in their lines. An only line has no other to overwrite its build.
    has_several: bool,
    latest: Option<ShellLine>,
    /// A failure is kept too, so that each trial does not wait for the same one.
    builds: HashMap<ShellLine, Result<Build, Problem>>,
}

/// The files that a line wrote, with their contents if they are small.
type Build = HashMap<PathBuf, Option<Vec<u8>>>;

/// A file's inode and size, and when it last changed.
type Version = (u64, u64, i64, i64);

impl Setups {
    pub fn new(folder: PathBuf, has_several: bool) -> Self {
        Self {
            folder,
            has_several,
            ..Self::default()
        }
    }

    /// Calls `run` unless the line's work is still there. `commands` is what the trial will run.
    pub fn ensure(
        &mut self,
        line: &ShellLine,
        commands: impl FnOnce() -> String,
        run: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        match self.builds.get(line) {
            Some(Err(failure)) => return Err(failure.clone()),
            Some(Ok(_)) if self.latest.as_ref() == Some(line) => return Ok(()),
            Some(Ok(build)) if self.names_own_file(build, &commands()) => return Ok(()),
            _ => self.builds.remove(line),
        };
        let before = self.list_files();
        let result = run();
        let written = before
            .zip(self.list_files())
            .map(|(before, after)| changed(&before, &after));
        self.builds.retain(|_, other| match (other, &written) {
            (Ok(other), Some(written)) => written.iter().all(|path| is_intact(other, path)),
            (other, _) => other.is_err(),
        });
        self.latest = Some(line.clone());
        let with_content = |path: PathBuf| (path.clone(), small_content(&path));
        let build = written.into_iter().flatten().map(with_content).collect();
        if !matches!(&result, Err(failure) if failure.outcome == Outcome::Skipped) {
            self.builds
                .insert(line.clone(), result.clone().map(|()| build));
        }
        result
    }

    /// `cleanup` has run, and may have undone any of them.
    pub fn forget_builds(&mut self) {
        self.builds.retain(|_, build| build.is_err());
    }

    fn names_own_file(&self, build: &Build, commands: &str) -> bool {
        let others =
            || (self.builds.values().flatten()).filter(|other| !std::ptr::eq(*other, build));
        let is_gap = |c: char| c.is_whitespace() || "/'\"=<>;|&(),".contains(c);
        let words = Vec::from_iter(commands.split(is_gap).map(OsStr::new));
        let is_named = |part: &Path| part.file_name().is_some_and(|name| words.contains(&name));
        let is_shared = |part| (others().flat_map(Build::keys)).any(|path| path.starts_with(part));
        // A folder of its own will do as well, such as a `cwd`.
        let mut parts = (build.keys())
            .flat_map(|path| path.ancestors().take_while(|part| *part != self.folder));
        parts.any(|part| is_named(part) && !is_shared(part))
    }

    fn list_files(&self) -> Option<HashMap<PathBuf, Version>> {
        let (mut files, mut folders) = (HashMap::new(), vec![self.folder.clone()]);
        let mut room = MOST_FILES * usize::from(self.has_several);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                room = room.checked_sub(1)?;
                match entry.metadata() {
                    Ok(file) if file.is_dir() => folders.push(entry.path()),
                    Ok(file) => drop(files.insert(entry.path(), version(&file))),
                    Err(_) => {}
                }
            }
        }
        Some(files).filter(|_| self.has_several)
    }
}

fn version(file: &fs::Metadata) -> Version {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// The files that were written, made or removed.
fn changed(before: &HashMap<PathBuf, Version>, after: &HashMap<PathBuf, Version>) -> Vec<PathBuf> {
    let removed = before.keys().filter(|path| !after.contains_key(*path));
    let written = after
        .keys()
        .filter(|path| before.get(*path) != after.get(*path));
    removed.chain(written).cloned().collect()
}

/// Whether what the build left at this path, if anything, is still at the file's start.
fn is_intact(build: &Build, path: &Path) -> bool {
    build.get(path).is_none_or(|old| {
        (old.as_ref().zip(small_content(path))).is_some_and(|(old, new)| new.starts_with(old))
    })
}

fn small_content(path: &Path) -> Option<Vec<u8>> {
    let file = path.symlink_metadata().ok()?;
    (file.is_file() && file.len() <= LARGEST_LOG).then(|| fs::read(path).ok())?
}
