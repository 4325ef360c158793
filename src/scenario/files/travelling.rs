//! Collecting the files that travel with a scenario, to another host and into its recording.

use std::collections::HashSet;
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

pub enum Refusal {
    Unreadable(io::Error),
    /// The limit, then after a semicolon the cure.
    Limit(&'static str),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

pub struct Bundle<'a> {
    pub files: Vec<SourceFile>,
    folder: &'a Path,
    bytes: u64,
    paths: usize,
    /// By device and inode.
    seen_folders: HashSet<(u64, u64)>,
    revisits: usize,
}

impl<'a> Bundle<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            files: Vec::new(),
            folder,
            bytes: 0,
            paths: 0,
            seen_folders: HashSet::new(),
            revisits: 0,
        }
    }

    /// Adds a file, or all that is in a folder. Links are followed.
    pub fn add(&mut self, path: &str) -> Result<(), Refusal> {
        self.add_at_depth(path, 0)
    }

    fn add_at_depth(&mut self, path: &str, depth: usize) -> Result<(), Refusal> {
        self.paths += 1;
        if self.paths > MOST_PATHS {
            return Err(Refusal::Limit(
                "the limit is 100,000 files and folders; name only those that are needed",
            ));
        }
        let metadata = self.folder.join(path).metadata()?;
        if metadata.is_dir() {
            self.revisits +=
                usize::from(!self.seen_folders.insert((metadata.dev(), metadata.ino())));
            self.add_folder(path, depth)
        } else if metadata.is_file() {
            self.add_file(path, &metadata)
        } else {
            Err(io::Error::other("it is not a plain file").into())
        }
    }

    fn add_folder(&mut self, path: &str, depth: usize) -> Result<(), Refusal> {
        if depth == DEEPEST_FOLDER {
            return Err(Refusal::Limit(
                "the limit is 32 levels of folders; look for a link that leads back to its own folder",
            ));
        }
        if self.revisits > MOST_REVISITS {
            return Err(Refusal::Limit(
                "links lead to the same folders over 1,000 times, which is the limit; name the folders themselves",
            ));
        }
        let mut names: Vec<_> = fs::read_dir(self.folder.join(path))?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<_>>()?;
        names.sort();
        names.iter().try_for_each(|name| {
            self.add_at_depth(&Path::new(path).join(name).to_string_lossy(), depth + 1)
        })
    }

    fn add_file(&mut self, path: &str, metadata: &fs::Metadata) -> Result<(), Refusal> {
        let room = LARGEST_BUNDLE - self.bytes;
        let mut content = Vec::new();
        // A file that is growing holds more than its stated length.
        if metadata.len() <= room {
            File::open(self.folder.join(path))?
                .take(room + 1)
                .read_to_end(&mut content)?;
        }
        if metadata.len().max(content.len() as u64) > room {
            return Err(Refusal::Limit(
                "the files that travel with a scenario are limited to 64 MiB; name fewer, or make them in `setup`",
            ));
        }
        self.bytes += content.len() as u64;
        self.files.push(SourceFile {
            path: path.to_owned(),
            executable: metadata.mode() & 0o100 != 0,
            base64: BASE64_STANDARD.encode(content),
        });
        Ok(())
    }
}
