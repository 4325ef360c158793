//! A workload's output, in bounded memory however much there is.

use regex::bytes::Regex;

use crate::event::Metrics;
use crate::units::bytes;

/// The start of a longer line is all that is kept of it.
const LONGEST_LINE: usize = 16 << 10;
const TAIL: usize = 32 << 10;
/// What is shown of the end, after a cut.
const LAST_WORDS: usize = 2 << 10;

pub struct Output<'a> {
    /// How much more may be passed on to the recording.
    pub room: usize,
    cut: u64,
    line: Vec<u8>,
    is_after_return: bool,
    tail: Vec<u8>,
    kept: Vec<u8>,
    patterns: &'a [(String, Regex)],
    matches: Vec<Option<String>>,
}

impl<'a> Output<'a> {
    pub fn new(room: usize, patterns: &'a [(String, Regex)]) -> Self {
        Self {
            room,
            cut: 0,
            line: Vec::new(),
            is_after_return: false,
            tail: Vec::new(),
            kept: Vec::new(),
            patterns,
            matches: vec![None; patterns.len()],
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.tail
            .extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
        if self.tail.len() > 2 * TAIL {
            self.tail.drain(..self.tail.len() - TAIL);
        }
        if self.room == 0 && self.patterns.is_empty() {
            self.cut += bytes.len() as u64;
            return;
        }
        // A progress line ends in a carriage return alone.
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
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
    }

    fn end_line(&mut self) {
        let line = &self.line;
        for ((_, pattern), found) in self.patterns.iter().zip(&mut self.matches) {
            if let Some(group) = pattern
                .captures_iter(line)
                .last()
                .and_then(|captures| captures.get(1))
            {
                // The last match may be in the part that was cut.
                *found = Some(if line.len() < LONGEST_LINE {
                    String::from_utf8_lossy(group.as_bytes()).into_owned()
                } else {
                    "a line over 16 KiB".to_owned()
                });
            }
        }
        if self.room > 0 {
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
            let last_words = &self.tail[self.tail.len().saturating_sub(LAST_WORDS)..];
            self.kept.extend(
                format!("[{} of output were cut; it ended with:]\n", bytes(self.cut))
                    .bytes()
                    .chain(last_words.iter().copied()),
            );
        }
        self.take_lines()
    }

    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.tail).into_owned()
    }

    /// Returns a warning for each pattern that gave no number.
    pub fn write_metrics(&self, metrics: &mut Metrics) -> Vec<String> {
        let mut warnings = Vec::new();
        for ((name, _), found) in self.patterns.iter().zip(&self.matches) {
            let number = found
                .as_ref()
                .and_then(|text| text.trim().parse::<f64>().ok())
                .filter(|number| number.is_finite());
            metrics.insert(name.clone(), number);
            warnings.extend(number.is_none().then(|| match found {
                Some(text) => format!("the pattern for {name} matched `{}`, which is not a finite number; narrow its group", crate::text::clip(text, 30)),
                None => format!("the pattern for {name} matched no line of the output; check it against the Log"),
            }));
        }
        warnings
    }
}

/// The line of some output that best says what went wrong.
pub fn telling_line(output: &str) -> Option<String> {
    let lines = || {
        output
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let ours = lines()
        .rev()
        .find_map(|line| line.strip_prefix("spawnscope: "));
    let line = ours
        .or_else(|| lines().find(|line| line.contains(": error")))
        .or_else(|| lines().next_back())?;
    Some(crate::text::clip(&crate::text::printable(line), 200))
}
