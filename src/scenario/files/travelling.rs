//! Collecting the files that travel with a scenario, to another host and into its recording.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::event::SourceFile;

const LARGEST_BUNDLE: u64 = 64 << 20;
const DEEPEST_FOLDER: usize = 32;
const MOST_PATHS: usize = 100_000;
/// Links can double the paths at each level of folders, without adding a byte.
const MOST_REVISITS: usize = 1_000;

/// The kind of an error whose text gives the limit that was passed, and the cure.
pub const OVER_LIMIT: io::ErrorKind = io::ErrorKind::QuotaExceeded;

#[derive(Default)]
pub struct Bundle {
    pub files: Vec<SourceFile>,
    bytes: u64,
    paths: usize,
    /// The device and inode of each folder so far.
    seen_folders: HashSet<(u64, u64)>,
    revisits: usize,
}

impl Bundle {
    /// Adds a file, or all that is in a folder. `path` starts from `base`, and links are followed.
    pub fn add(&mut self, base: &Path, path: &Path, depth: usize) -> io::Result<()> {
        self.paths += 1;
        limit(
            self.paths <= MOST_PATHS,
            "the limit is 100,000 files and folders; name only those that are needed",
        )?;
        let metadata = base.join(path).metadata()?;
        if metadata.is_file() {
            return self.add_file(File::open(base.join(path))?, path, &metadata);
        } else if !metadata.is_dir() {
            return Err(io::Error::other("it is not a plain file"));
        }
        self.revisits += usize::from(!self.seen_folders.insert((metadata.dev(), metadata.ino())));
        limit(
            depth < DEEPEST_FOLDER,
            "the limit is 32 levels of folders; look for a link that leads back to its own folder",
        )?;
        limit(
            self.revisits <= MOST_REVISITS,
            "links lead to the same folders over 1,000 times, which is the limit; name the folders themselves",
        )?;
        let entries = fs::read_dir(base.join(path))?.map(|entry| Ok(entry?.file_name()));
        let names: BTreeSet<_> = entries.collect::<io::Result<_>>()?;
        (names.iter()).try_for_each(|name| self.add(base, &path.join(name), depth + 1))
    }

    fn add_file(&mut self, file: File, path: &Path, metadata: &fs::Metadata) -> io::Result<()> {
        let room = LARGEST_BUNDLE - self.bytes;
        let mut content = Vec::new();
        // A file that is growing holds more than its stated length.
        limit(
            metadata.len() <= room && file.take(room + 1).read_to_end(&mut content)? as u64 <= room,
            "the files that travel with a scenario are limited to 64 MiB; name fewer, or make them in `setup`",
        )?;
        self.bytes += content.len() as u64;
        self.files.push(SourceFile {
            path: (path.to_str().ok_or(io::ErrorKind::InvalidFilename)?).to_owned(),
            executable: metadata.mode() & 0o100 != 0,
            base64: BASE64_STANDARD.encode(content),
        });
        Ok(())
    }
}

fn limit(is_kept: bool, message: &str) -> io::Result<()> {
    (is_kept.then_some(())).ok_or_else(|| io::Error::new(OVER_LIMIT, message))
}
