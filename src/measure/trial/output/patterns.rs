//! Takes metrics from a trial's output once the trial is over: each pattern's last match.

use std::ops::ControlFlow::{self, Break, Continue};

use regex::bytes::Regex;

use super::spool::{SEGMENT, Spool};
use super::{LONGEST_LINE, is_line_end, printed};
use crate::failure::cause;
use crate::text::clip;
use crate::units::bytes;

/// The pattern's number, or a warning that says why there is none. `is_out_of_time` is asked often,
/// since some patterns take time in the square of a line's length.
pub fn last_number(
    name: &str,
    pattern: &Regex,
    spool: &Spool,
    is_out_of_time: &mut dyn FnMut() -> bool,
) -> Result<f64, String> {
    let mut search = Search {
        metric: name,
        pattern,
        is_out_of_time,
    };
    let problem = match search.run(spool) {
        Break(Found::Number(number)) => return Ok(number),
        Break(Found::Text(text)) => format!("matched `{}`, which is not a finite number in a unit that suits that name; narrow its group, or end the name in its unit, such as _s", clip(&text, 30)),
        Break(Found::LongLine) => "matched a line over 16 KiB, of which only the start is searched; print the figure on a line of its own".to_owned(),
        Break(Found::OutOfTime) => "was given up, since it is too slow on this output; begin it with fixed text, as in 'rate=(\\S+)'".to_owned(),
        Break(Found::Unreadable) | Continue(()) => match &spool.error {
            Some(error) => format!("could not be matched, since the output could not be kept ({}); point TMPDIR at a folder with room", cause(error)),
            None if spool.is_cut => format!("matched no line of the last {} of the output; print the figure last, or print less", bytes(SEGMENT)),
            None => "matched no line of the output; check it against the Log".to_owned(),
        },
    };
    Err(format!("the pattern for {name} {problem}"))
}

enum Found {
    Number(f64),
    Text(String),
    LongLine,
    OutOfTime,
    Unreadable,
}

struct Search<'a> {
    metric: &'a str,
    pattern: &'a Regex,
    is_out_of_time: &'a mut dyn FnMut() -> bool,
}

impl Search<'_> {
    /// From the last line to the first.
    fn run(&mut self, spool: &Spool) -> ControlFlow<Found> {
        // The end of a line that starts in an earlier piece.
        let mut rest = Vec::new();
        for piece in spool.backwards() {
            let Ok(mut piece) = piece else {
                return Break(Found::Unreadable);
            };
            piece.append(&mut rest);
            let mut lines = piece.rsplit(is_line_end).peekable();
            while let Some(line) = lines.next() {
                match lines.peek() {
                    Some(_) if line.is_empty() => {}
                    Some(_) => self.try_line(line)?,
                    None => rest = line[..line.len().min(LONGEST_LINE)].to_vec(),
                }
            }
            self.check_time()?;
        }
        match !spool.is_cut && !rest.is_empty() {
            true => self.try_line(&rest),
            false => Continue(()),
        }
    }

    fn try_line(&mut self, line: &[u8]) -> ControlFlow<Found> {
        let searched = &line[..line.len().min(LONGEST_LINE)];
        if searched.len() > 256 {
            self.check_time()?;
        }
        if !self.pattern.is_match(searched) {
            return Continue(());
        }
        if searched.len() == LONGEST_LINE {
            return Break(Found::LongLine);
        }
        let mut last = 0;
        for found in self.pattern.find_iter(line) {
            last = found.start();
            self.check_time()?;
        }
        let captures = self.pattern.captures_at(line, last);
        let Some((whole, group)) = captures.and_then(|all| all.get(0).zip(all.get(1))) else {
            return Continue(());
        };
        let [text, rest] = [group.as_bytes(), &line[group.end()..]].map(String::from_utf8_lossy);
        let number = printed::captured(self.metric, &text, &rest, whole.end() == group.end());
        Break(number.map_or_else(|| Found::Text(text.into_owned()), Found::Number))
    }

    fn check_time(&mut self) -> ControlFlow<Found> {
        match (self.is_out_of_time)() {
            true => Break(Found::OutOfTime),
            false => Continue(()),
        }
    }
}
