//! The folder beside an array's recording, which itself holds only the header.
//! `docs/formats.md` lists its files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Array;
use crate::event::Slot;
use crate::units::Micros;

#[derive(Clone)]
pub struct ShardFolder(pub PathBuf);

#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub array: String,
    /// When it was made, by the clock and on the run's timeline.
    pub submitted: SystemTime,
    pub start: Micros,
    pub shares: Vec<Vec<Slot>>,
}

/// Names a file of events. The parts of one task sort in the order in which they were written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartName {
    pub submission: u32,
    pub task: usize,
    pub attempt: u32,
}

impl ShardFolder {
    pub fn of(recording: &Path) -> Self {
        Self(recording.with_added_extension("shards"))
    }

    pub fn recording(&self) -> PathBuf {
        self.0.with_extension("")
    }

    pub fn submission_path(&self, number: u32) -> PathBuf {
        self.0.join(format!("{number}.json"))
    }

    pub fn submission(&self, number: u32) -> io::Result<Submission> {
        let text = fs::read(self.submission_path(number))?;
        Ok(serde_json::from_slice(&text)?)
    }

    pub fn submissions(&self) -> u32 {
        (0..)
            .find(|&it| !self.submission_path(it).exists())
            .unwrap_or_default()
    }

    pub fn receipt_path(&self, submission: u32) -> PathBuf {
        self.0.join(format!("{submission}.job"))
    }

    pub fn latest_array(&self) -> Option<Array> {
        let number = self.submissions().checked_sub(1)?;
        let latest = self.submission(number).ok()?;
        let receipt = fs::read_to_string(self.receipt_path(number)).unwrap_or_default();
        Some(Array {
            name: latest.array,
            tasks: latest.shares.len(),
            cluster: (receipt.rsplit_once(';')).map(|(_, cluster)| cluster.trim().to_owned()),
        })
    }

    pub fn part_path(&self, name: PartName) -> PathBuf {
        let file = format!("{}-{}-{}.jsonl", name.submission, name.task, name.attempt);
        self.0.join(file)
    }

    pub fn log_path(&self, submission: u32, task: &str) -> PathBuf {
        self.0.join(format!("{submission}-{task}.log"))
    }

    pub fn parts(&self) -> Vec<PartName> {
        let part = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let mut numbers = name.to_str()?.strip_suffix(".jsonl")?.split('-');
            Some(PartName {
                submission: numbers.next()?.parse().ok()?,
                task: numbers.next()?.parse().ok()?,
                attempt: numbers.next()?.parse().ok()?,
            })
        };
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut parts = Vec::from_iter(entries.filter_map(part));
        parts.sort();
        parts
    }

    /// Fails if the file exists, which also holds over NFS. It is on the server when this returns.
    pub fn create(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
        let mut options = File::options();
        let mut file = options.write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(content)?;
        file.sync_all()
    }
}
