//! Writes a recording: private to its owner, never over another file, and by one writer at a time.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use serde::Serialize;

use super::Header;
use crate::sys::lock;

pub struct Writer {
    file: File,
}

impl Writer {
    pub fn create(path: &Path, header: &Header) -> io::Result<Self> {
        let file = OpenOptions::new()
            .append(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        let mut line = Vec::new();
        encode(header, &mut line);
        let mut writer = Self { file };
        if let Err(error) = lock::take(&writer.file).and_then(|()| writer.write(&line)) {
            let _ = std::fs::remove_file(path);
            return Err(error);
        }
        Ok(writer)
    }

    /// Fails with `WouldBlock` while another writer has it.
    pub fn append(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).append(true).open(path)?;
        lock::take(&file)?;
        let mut last = [0];
        file.read_exact_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        let mut writer = Self { file };
        // A cut last line must not swallow the first new one.
        if last != *b"\n" {
            writer.write(b"\n")?;
        }
        Ok(writer)
    }

    /// Unbuffered: what has been written survives a kill.
    pub fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.file.write_all(lines)
    }
}

pub fn is_being_written(recording: &File) -> bool {
    lock::is_taken(recording)
}

/// Appends one line of JSON.
pub fn encode(value: &impl Serialize, lines: &mut Vec<u8>) {
    let start = lines.len();
    match serde_json::to_writer(&mut *lines, value) {
        Ok(()) => lines.push(b'\n'),
        Err(_) => lines.truncate(start),
    }
}
