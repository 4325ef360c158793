//! A workload's output, in bounded memory however much there is.

pub mod load_report;
pub mod patterns;
mod printed;
mod spool;

use regex::bytes::Regex;

use self::spool::Spool;
use crate::secrets;
use crate::units::bytes;

/// The start of a longer line is all that is kept of it.
const LONGEST_LINE: usize = 16 << 10;
const TAIL: usize = 32 << 10;
/// What is shown of the end, after a cut.
const LAST_WORDS: usize = 2 << 10;

#[derive(Default)]
pub struct Output {
    /// How much more may be passed on to the recording.
    pub room: usize,
    cut: u64,
    /// From the first line that is not text, nothing more is recorded.
    is_binary: bool,
    line: Vec<u8>,
    is_after_return: bool,
    tail: Vec<u8>,
    kept: Vec<u8>,
    /// The whole output, if figures are to be read from it.
    pub spool: Option<Spool>,
    /// A server's `ready` pattern, until a line has matched it.
    pub awaited: Option<Regex>,
}

impl Output {
    pub fn new(room: usize, has_figures: bool) -> Self {
        Self {
            room,
            spool: has_figures.then(Spool::default),
            ..Self::default()
        }
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.tail
            .extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
        if self.tail.len() > 2 * TAIL {
            self.tail.drain(..self.tail.len() - TAIL);
        }
        if let Some(spool) = &mut self.spool {
            spool.write(bytes);
        }
        if (self.room == 0 || self.is_binary) && self.awaited.is_none() {
            self.cut += bytes.len() as u64;
            return;
        }
        for piece in bytes.split_inclusive(is_line_end) {
            let (text, end) =
                piece.split_at(piece.len() - usize::from(piece.last().is_some_and(is_line_end)));
            let taken = text.len().min(LONGEST_LINE - self.line.len());
            self.line.extend_from_slice(&text[..taken]);
            self.cut += (text.len() - taken) as u64;
            let followed_return = std::mem::replace(&mut self.is_after_return, end == b"\r");
            let is_rest_of_crlf = followed_return && self.line.is_empty();
            if !end.is_empty() && !is_rest_of_crlf {
                self.end_line();
            }
        }
        // A prompt has no line end.
        self.awaited.take_if(|pattern| pattern.is_match(&self.line));
    }

    fn end_line(&mut self) {
        let line = &self.line;
        self.awaited.take_if(|pattern| pattern.is_match(line));
        self.is_binary |= is_binary(line);
        if self.room > 0 && !self.is_binary {
            self.kept.extend(line.iter().chain(b"\n"));
            self.room = self.room.saturating_sub(line.len() + 1);
        } else {
            self.cut += self.line.len() as u64 + 1;
        }
        self.line.clear();
    }

    /// The whole lines that have come since the last call.
    pub fn take_lines(&mut self) -> Option<String> {
        (!self.kept.is_empty())
            .then(|| String::from_utf8_lossy(&std::mem::take(&mut self.kept)).into_owned())
    }

    /// The rest, and a word on what was cut.
    pub fn finish(&mut self) -> Option<String> {
        if !self.line.is_empty() {
            self.end_line();
        }
        if self.cut > 0 {
            let tail = self.tail();
            let last_words =
                &tail[tail.floor_char_boundary(tail.len().saturating_sub(LAST_WORDS))..];
            let kind = if self.is_binary { "binary " } else { "" };
            let joint = (!tail.is_empty()).then_some("; it ended with:");
            let (size, joint) = (bytes(self.cut), joint.unwrap_or_default());
            let note = format!("[{size} of {kind}output were cut{joint}]\n{last_words}");
            self.kept.extend(note.bytes());
        }
        self.take_lines()
    }

    /// The end of the output; of binary output, only the whole lines of text that it ends with.
    pub fn tail(&self) -> String {
        let is_text = |line: &&[u8]| {
            !self.is_binary
                || line.ends_with(b"\n") && str::from_utf8(line).is_ok() && !is_binary(line)
        };
        let lines = self.tail.split_inclusive(|byte| *byte == b'\n').rev();
        let length: usize = lines.take_while(is_text).map(<[u8]>::len).sum();
        String::from_utf8_lossy(&self.tail[self.tail.len() - length..]).into_owned()
    }
}

/// Text in an encoding such as Latin-1 is not UTF-8 either, but has no control characters.
fn is_binary(line: &[u8]) -> bool {
    let is_control = |byte: &u8| matches!(byte, 1..=6 | 14..=26 | 28..=31);
    line.contains(&0) || str::from_utf8(line).is_err() && line.iter().any(is_control)
}

/// A progress line ends in a carriage return alone.
fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The line of some output that best says what went wrong.
pub fn telling_line(output: &str) -> Option<String> {
    let mut lines = output.lines().map(str::trim).filter(|it| !it.is_empty());
    let line = (lines.clone().find(|line| line.contains(": error"))).or(lines.next_back())?;
    let line = secrets::without_own_variables(line);
    Some(crate::text::clip(&crate::text::printable(&line), 200))
}
