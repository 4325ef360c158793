//! Reads records from a file or a link.
//!
//! The contract: any prefix of a recording is readable; a damaged line costs only itself; an
//! unknown kind of event is passed over; a newer format is refused by name.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use strum::VariantNames;

use super::upgrade::Upgrade;
use super::{Event, FORMAT, Header, Record};

/// Room for a header with the largest set of files; a longer line is not ours.
const LONGEST_LINE: u64 = 128 << 20;
const HEADER_START: &[u8] = b"{\"format\"";

#[derive(Debug, PartialEq)]
pub enum Line {
    Record(Record),
    /// The first line of a recording, found after the start: files were joined.
    Header(Box<Header>),
    /// The same record as on the line before.
    Repeated,
    Damaged,
}

impl Line {
    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Record(record) => Some(record),
            _ => None,
        }
    }
}

pub struct Reader<R> {
    input: R,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
    previous_line: Vec<u8>,
    upgrade: Upgrade,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            line: Vec::new(),
            previous_line: Vec::new(),
            upgrade: Upgrade::default(),
        }
    }

    pub fn input(&self) -> &R {
        &self.input
    }

    /// The error completes a sentence that starts with the recording's name.
    pub fn header(&mut self) -> Result<Header, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
            spawnscope: String,
        }
        self.fill()
            .map_err(|error| format!("cannot be read: {}", crate::failure::cause(&error)))?;
        let line = std::mem::take(&mut self.line);
        match serde_json::from_slice::<Version>(&line) {
            Ok(Version { format, spawnscope }) if format > u64::from(FORMAT) => Err(format!(
                "is in recording format {format}, from spawnscope {spawnscope}, and this release reads up to format {FORMAT}; upgrade spawnscope"
            )),
            Ok(_) => {
                let mut header = Header::parse(&line)
                    .map_err(|error| format!("has a damaged first line ({error})"))?;
                self.upgrade = Upgrade::of(&mut header);
                Ok(header)
            }
            Err(_) if line.starts_with(HEADER_START) => {
                Err("is cut or damaged in its first line, which holds the scenario".to_owned())
            }
            Err(_) if line.is_empty() => Err("is empty".to_owned()),
            Err(_) => Err(
                "is not a recording; those are the .jsonl files that `spawnscope run` writes"
                    .to_owned(),
            ),
        }
    }

    /// `None` at the end of what has been written so far; a growing file may have more later.
    pub fn next_line(&mut self) -> io::Result<Option<Line>> {
        while self.fill()? {
            if let Some(line) = self.take_line() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// What is left when nothing more will come: a last line without its line break.
    pub fn take_line(&mut self) -> Option<Line> {
        let line = match decode(&self.line) {
            // A workload may really print the same text twice in one microsecond.
            Some(Line::Record(record))
                if self.line == self.previous_line && !matches!(record.event, Event::Output(_)) =>
            {
                Some(Line::Repeated)
            }
            Some(Line::Record(record)) => Some(Line::Record(self.upgrade.record(record))),
            line => line,
        };
        std::mem::swap(&mut self.line, &mut self.previous_line);
        self.line.clear();
        line
    }

    fn fill(&mut self) -> io::Result<bool> {
        let read = (self.input.by_ref().take(LONGEST_LINE)).read_until(b'\n', &mut self.line)?;
        Ok(self.line.ends_with(b"\n") || read as u64 == LONGEST_LINE)
    }
}

impl<R: Read> Reader<BufReader<R>> {
    /// Waits for one line, and adds those that have arrived with it.
    pub fn next_lines(&mut self) -> io::Result<Option<Vec<Line>>> {
        let mut lines = Vec::from_iter(self.next_line()?);
        while self.input.buffer().contains(&b'\n') && self.fill()? {
            lines.extend(self.take_line());
        }
        Ok(Some(lines).filter(|lines| !lines.is_empty()))
    }
}

fn decode(line: &[u8]) -> Option<Line> {
    #[derive(Deserialize)]
    struct AnyRecord {
        e: HashMap<String, IgnoredAny>,
    }
    if let Ok(record) = serde_json::from_slice(line) {
        return Some(Line::Record(record));
    }
    // If the first of two joined recordings was cut, the second starts in the middle of a line.
    let header = memchr::memmem::find_iter(line, HEADER_START)
        .take(2)
        .find_map(|start| Header::parse(&line[start..]).ok());
    if let Some(header) = header {
        return Some(Line::Header(Box::new(header)));
    }
    let is_known = |kind: &String| Event::VARIANTS.contains(&kind.as_str());
    let is_from_the_future = serde_json::from_slice::<AnyRecord>(line)
        .is_ok_and(|record| !record.e.keys().any(is_known));
    (!is_from_the_future && !line.trim_ascii().is_empty()).then_some(Line::Damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_kinds_are_passed_over_and_damage_is_reported() {
        assert_eq!(decode(br#"{"leg":0,"t":1,"e":{"gpu":{"watts":3}}}"#), None);
        assert_eq!(
            decode(br#"{"leg":0,"t":1,"e":{"paused":"maybe"}}"#),
            Some(Line::Damaged)
        );
        assert_eq!(decode(br#"{"leg":0,"t":1,"e":{"pau"#), Some(Line::Damaged));
    }

    #[test]
    fn the_known_kinds_are_named_as_in_recordings() {
        let error = serde_json::from_str::<Event>(r#"{"?":0}"#);
        let error = error.unwrap_err().to_string();
        let kinds: Vec<&str> = error.split('`').skip(3).step_by(2).collect();
        assert_eq!(kinds, Event::VARIANTS);
    }
}
