//! Keeps a workload's output for matching after the trial, since matching it as it comes would
//! hold the workload to the pace of the patterns.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

/// Output is gathered in memory up to this size, and then written out.
const BUFFER: usize = 256 << 10;
/// Two files take turns, so between one and two of these are kept of an endless output.
pub const SEGMENT: u64 = 256 << 20;

#[derive(Default)]
pub struct Spool {
    /// Unnamed temporary files with their lengths, the older first.
    segments: Vec<(File, u64)>,
    buffer: Vec<u8>,
    /// The start of the output is no longer there.
    pub is_cut: bool,
    pub error: Option<io::Error>,
}

impl Spool {
    pub fn write(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() < BUFFER {
            return;
        }
        if let Err(error) = self.flush() {
            // What comes later still counts: a result is usually printed last.
            (self.segments, self.is_cut, self.error) = (Vec::new(), true, Some(error));
            self.buffer.drain(..self.buffer.len() - BUFFER / 2);
        } else {
            self.buffer.clear();
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if (self.segments.last()).is_none_or(|(_, length)| *length >= SEGMENT) {
            if self.segments.len() == 2 {
                self.segments.remove(0);
                self.is_cut = true;
            }
            self.segments.push((tempfile::tempfile()?, 0));
        }
        if let Some((file, length)) = self.segments.last_mut() {
            file.write_all(&self.buffer)?;
            *length += self.buffer.len() as u64;
        }
        Ok(())
    }

    /// The last few MiB, which is room for any report.
    pub fn end(&self) -> String {
        let mut pieces = Vec::from_iter(self.backwards().take(16).map_while(Result::ok));
        pieces.reverse();
        String::from_utf8_lossy(&pieces.concat()).into_owned()
    }

    /// The output in pieces, from its end to its start.
    pub fn backwards(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let on_disk = self.segments.iter().rev().flat_map(|(file, length)| {
            (0..length.div_ceil(BUFFER as u64)).rev().map(move |index| {
                let start = index * BUFFER as u64;
                let mut piece = vec![0; BUFFER.min((length - start) as usize)];
                file.read_exact_at(&mut piece, start).map(|()| piece)
            })
        });
        [Ok(self.buffer.clone())].into_iter().chain(on_disk)
    }
}
