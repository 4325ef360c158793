//! The file that a recorder writes: choosing its name, opening it, and restoring it if it is deleted.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::control_file;
use super::store::{self, in_use};
use crate::event::{Event, Header, Writer};
use crate::failure::{Failure, Result, cause};
use crate::folders;
use crate::session::transport::protocol::RecordTo;

const LONGEST_STEM: usize = 40;

/// A recording that is open for writing.
pub struct RecordingFile {
    pub path: PathBuf,
    pub has_failed: bool,
    is_new: bool,
    writer: Writer,
}

impl RecordingFile {
    pub fn open(place: &RecordTo, header: &Header) -> Result<Self> {
        let (path, writer) = match place {
            RecordTo::Default => {
                create_by_default(&default_stem(header), |path| Writer::create(path, header))?
            }
            RecordTo::New(path) => {
                let writer = Writer::create(path, header).map_err(|it| unwritable(path, &it))?;
                (path.clone(), writer)
            }
            RecordTo::Existing(path) => {
                let writer = Writer::append(path).map_err(|it| unappendable(path, &it))?;
                (path.clone(), writer)
            }
        };
        // A detached run that was killed may have left its control file.
        control_file::remove(&path);
        Ok(Self {
            path: std::path::absolute(&path).unwrap_or(path),
            has_failed: false,
            is_new: !matches!(place, RecordTo::Existing(_)),
            writer,
        })
    }

    /// Only the first failure is returned. Nothing is written after it, so that the file stays
    /// readable.
    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        if self.has_failed {
            return Ok(());
        }
        self.writer.write(lines).map_err(|error| {
            self.has_failed = true;
            Failure::Missing(format!("the recording {} is cut short: {}; make room, and `spawnscope resume` completes it", self.path.display(), cause(&error)))
        })
    }

    /// Writes the recording again if it was deleted, moved or replaced, and says what became of it.
    /// Call this at the end of a run, since a copy made earlier would disturb a trial.
    pub fn restore(&mut self) -> Option<Event> {
        if self.writer.is_at(&self.path) {
            return None;
        }
        let lost = format!(
            "the recording {} was deleted or moved during the run",
            self.path.display()
        );
        let _ = self.path.parent().map(folders::create_private);
        if let Ok(copy) = self.writer.copy_to(&self.path) {
            self.writer = copy;
            return Some(Event::Warning(format!(
                "{lost}, and has been written again"
            )));
        }
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        Some(
            match create_by_default(&stem, |path| self.writer.copy_to(path)) {
                Ok((path, copy)) => {
                    (self.path, self.writer) = (path, copy);
                    store::mark_as_last(&self.path);
                    Event::Warning(format!("{lost}; it is now {}", self.path.display()))
                }
                Err(failure) => {
                    Event::Failure(Failure::Missing(format!("{lost}, and is lost: {failure}")))
                }
            },
        )
    }

    /// Removes a new recording whose run never began. One that was to be resumed is kept.
    pub fn discard(&self) {
        if self.is_new {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    let (path, cure) = (
        path.display(),
        "choose another place with --record, or use --no-record",
    );
    match error.kind() {
        ErrorKind::AlreadyExists => Failure::Input(format!(
            "{path} exists, and a recording never overwrites; choose another name"
        )),
        _ => Failure::cannot(format!("record to {path}"), error, cure),
    }
}

fn unappendable(path: &Path, error: &io::Error) -> Failure {
    let cure = "resume a copy that you can write";
    match error.kind() {
        ErrorKind::WouldBlock => in_use(path),
        _ => Failure::cannot(format!("add to {}", path.display()), error, cure),
    }
}

/// Creates a file in the default folder, and numbers it if the name is taken.
fn create_by_default(
    stem: &str,
    create: impl Fn(&Path) -> io::Result<Writer>,
) -> Result<(PathBuf, Writer)> {
    let folder = folders::data().ok_or_else(|| {
        Failure::Missing(
            "there is no home folder to record in; use --record FILE, or --no-record".to_owned(),
        )
    })?;
    folders::create_private(&folder).map_err(|error| unwritable(&folder, &error))?;
    let mut path = folder.join(format!("{stem}.jsonl"));
    let mut number = 1;
    loop {
        match create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(unwritable(&path, &error)),
            Ok(writer) => return Ok((path, writer)),
        }
        path = folder.join(format!("{stem}-{number}.jsonl"));
    }
}

/// A recording's default name, such as `2026-03-01-142530-fork-cow`.
fn default_stem(header: &Header) -> String {
    let time = header.started.replace('T', "-").replace([':', 'Z'], "");
    let stem = Path::new(header.name())
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let plain = stem.replace(|it: char| !it.is_alphanumeric() && it != '_', "-");
    format!("{time}-{plain:.LONGEST_STEM$}")
}
