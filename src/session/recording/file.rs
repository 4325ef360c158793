//! The file that a recorder writes: private to its owner, never over another file, and with one
//! writer at a time.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::control_file;
use super::store::{self, in_use};
use crate::event::{Event, Header, encode};
use crate::failure::{Failure, Result, cause};
use crate::folders;
use crate::session::transport::protocol::RecordTo;
use crate::sys::lock;

const LONGEST_STEM: usize = 40;

pub struct RecordingFile {
    pub path: PathBuf,
    pub has_failed: bool,
    pub is_new: bool,
    file: File,
}

impl RecordingFile {
    pub fn open(place: &RecordTo, header: &Header) -> Result<Self> {
        let mut first_line = Vec::new();
        encode(header, &mut first_line);
        let begin = |path: &Path| create(path, &first_line[..]);
        let (file, path) = match place.clone() {
            RecordTo::Default => create_by_default(&default_stem(header), begin)?,
            RecordTo::New(path) => (begin(&path).map_err(|it| unwritable(&path, &it))?, path),
            RecordTo::Existing(path) => {
                (append(&path).map_err(|it| unappendable(&path, &it))?, path)
            }
        };
        // A detached run that was killed may have left its control file.
        control_file::remove(&path);
        Ok(Self {
            path: std::path::absolute(&path).unwrap_or(path),
            has_failed: false,
            is_new: !matches!(place, RecordTo::Existing(_)),
            file,
        })
    }

    /// Unbuffered, so that what has been written survives a kill. Nothing is written after a
    /// failure, so that the file stays readable.
    pub fn write(&mut self, lines: &[u8]) -> Option<Failure> {
        (!self.has_failed).then_some(())?;
        let error = self.file.write_all(lines).err()?;
        self.has_failed = true;
        let (path, cause) = (self.path.display(), cause(&error));
        Some(Failure::Missing(format!(
            "the recording {path} is cut short: {cause}; make room, and `spawnscope resume` completes it"
        )))
    }

    /// Writes the recording again if it was deleted, moved or replaced, and says what became of it.
    /// Call this at the end of a run, since a copy made earlier would disturb a trial.
    pub fn restore(&mut self) -> Option<Event> {
        let identity = |file: io::Result<Metadata>| file.ok().map(|it| (it.dev(), it.ino()));
        if identity(self.path.metadata()) == identity(self.file.metadata()) {
            return None;
        }
        let old = self.path.display();
        let lost = format!("the recording {old} was deleted or moved during the run");
        let copy = |path: &Path| {
            (&self.file)
                .rewind()
                .and_then(|()| create(path, &self.file))
        };
        let _ = self.path.parent().map(folders::create_private);
        if let Ok(file) = copy(&self.path) {
            self.file = file;
            return Some(Event::Warning(lost + ", and has been written again"));
        }
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        Some(match create_by_default(&stem, copy) {
            Ok(created) => {
                (self.file, self.path) = created;
                store::mark_as_last(&self.path);
                Event::Warning(format!("{lost}; it is now {}", self.path.display()))
            }
            Err(why) => Event::Failure(Failure::Missing(format!("{lost}, and is lost: {why}"))),
        })
    }
}

fn create(path: &Path, mut content: impl Read) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).append(true).create_new(true).mode(0o600);
    let mut file = options.open(path)?;
    let filled = lock::take(&file).and_then(|()| io::copy(&mut content, &mut file));
    filled.inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(file)
}

/// Fails with `WouldBlock` while another writer has the file.
fn append(path: &Path) -> io::Result<File> {
    let (mut file, mut last) = (File::options().read(true).append(true).open(path)?, [0]);
    lock::take(&file)?;
    file.read_exact_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    // A cut last line must not swallow the first new one.
    if last != *b"\n" {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    let path = path.display();
    let cure = "choose another place with --record, or use --no-record";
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
    create: impl Fn(&Path) -> io::Result<File>,
) -> Result<(File, PathBuf)> {
    let no_home = "there is no home folder to record in; use --record FILE, or --no-record";
    let folder = folders::data().ok_or(Failure::Missing(no_home.to_owned()))?;
    folders::create_private(&folder).map_err(|error| unwritable(&folder, &error))?;
    let (mut path, mut number) = (folder.join(format!("{stem}.jsonl")), 1);
    loop {
        match create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(unwritable(&path, &error)),
            Ok(file) => return Ok((file, path)),
        }
        path = folder.join(format!("{stem}-{number}.jsonl"));
    }
}

/// A recording's default name, such as `2026-03-01-142530-fork-cow`.
fn default_stem(header: &Header) -> String {
    let time = header.started.replace('T', "-").replace([':', 'Z'], "");
    let stem = Path::new(header.name()).file_stem().unwrap_or_default();
    let plain =
        (stem.to_string_lossy()).replace(|it: char| !it.is_alphanumeric() && it != '_', "-");
    format!("{time}-{plain:.LONGEST_STEM$}")
}
