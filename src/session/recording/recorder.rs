//! Recording a run. Every record, and the closing line, is written here and nowhere else.
//!
//! A run has one recorder that writes a file. The agent holds it for a run on this host alone, and
//! the front for a run whose events arrive from other hosts.

use std::path::Path;

use super::file::RecordingFile;
use super::store;
use crate::event::{Ending, Event, Header, Record, encode};
use crate::failure::Result;
use crate::session::transport::protocol::RecordTo;

/// The default one has no file, and keeps nothing.
#[derive(Default)]
pub struct Recorder {
    file: Option<RecordingFile>,
    unwritten: Vec<u8>,
    line: Vec<u8>,
}

impl Recorder {
    pub fn open(place: Option<&RecordTo>, header: &Header) -> Result<Self> {
        let file = place.map(|place| RecordingFile::open(place, header));
        Ok(Self {
            file: file.transpose()?,
            ..Self::default()
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| file.path.as_path())
    }

    pub fn name(&self) -> Option<String> {
        Some(self.path()?.to_string_lossy().into_owned())
    }

    /// Whether what is added now will reach a file.
    pub fn is_recording(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.has_failed)
    }

    /// Makes `last` name this recording, once its run has begun.
    pub fn mark_as_last(&self) {
        self.path().into_iter().for_each(store::mark_as_last);
    }

    /// Removes the recording of a run that could not begin. One that was to be resumed is kept.
    pub fn discard(&self) {
        let new = self.file.as_ref().filter(|file| file.is_new);
        let _ = new.map(|file| std::fs::remove_file(&file.path));
    }

    /// Returns the record's line, so that a link can send it without encoding it again. An
    /// inspection can hold users' data, and is left out of the file.
    pub fn add(&mut self, record: &Record) -> &[u8] {
        self.line.clear();
        encode(record, &mut self.line);
        if !matches!(record.event, Event::Inspection(_)) {
            self.unwritten.extend(&self.line);
        }
        &self.line
    }

    /// Writes what was added. Returns the failure to show, the first time that a write fails.
    #[must_use]
    pub fn flush(&mut self) -> Option<Event> {
        let failure = (self.file.as_mut()).and_then(|file| file.write(&self.unwritten));
        self.unwritten.clear();
        failure.map(Event::Failure)
    }

    /// Writes the `last` events and the closing line, and releases the file. Returns the last records, for the viewer.
    #[must_use]
    pub fn finish(
        mut self,
        last: Vec<Event>,
        ending: Ending,
        stamp: impl Fn(Event) -> Record,
    ) -> Vec<Record> {
        let restored = self.file.as_mut().and_then(RecordingFile::restore);
        let events = last.into_iter().chain(restored).chain([Event::End(ending)]);
        let mut records: Vec<Record> = events.map(&stamp).collect();
        for record in &records {
            self.add(record);
        }
        records.extend(self.flush().map(&stamp));
        records
    }
}
