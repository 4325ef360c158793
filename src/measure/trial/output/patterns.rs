//! Takes metrics from a trial's output once the trial is over: each pattern's last match.

use regex::bytes::Regex;

use super::spool::{SEGMENT, Spool};
use super::{LONGEST_LINE, is_line_end, printed};
use crate::failure::cause;
use crate::text::clip;
use crate::units::bytes;

const LONG_LINE: &str = "matched a line over 16 KiB, of which only the start is searched; print the figure on a line of its own";
const TOO_SLOW: &str = "was given up, since it is too slow on this output; begin it with fixed text, as in 'rate=(\\S+)'";

pub struct Search<'a> {
    pub metric: &'a str,
    pub pattern: &'a Regex,
    /// This is asked often, since some patterns take time in the square of a line's length.
    pub is_out_of_time: &'a mut dyn FnMut() -> bool,
}

/// The pattern's number, or a warning that says why there is none.
pub fn last_number(
    metric: &str,
    pattern: &Regex,
    spool: &Spool,
    is_out_of_time: &mut dyn FnMut() -> bool,
) -> Result<f64, String> {
    let mut search = Search {
        metric,
        pattern,
        is_out_of_time,
    };
    let problem = match (search.run(spool), &spool.error) {
        (Ok(Some(number)), _) => return Ok(number),
        (Err(problem), _) => problem,
        (_, Some(error)) => format!(
            "could not be matched, since the output could not be kept ({}); point TMPDIR at a folder with room",
            cause(error)
        ),
        _ if spool.is_cut => format!(
            "matched no line of the last {} of the output; print the figure last, or print less",
            bytes(SEGMENT)
        ),
        _ => "matched no line of the output; check it against the Log".to_owned(),
    };
    Err(format!("the pattern for {metric} {problem}"))
}

impl Search<'_> {
    /// Goes from the last line to the first.
    fn run(&mut self, spool: &Spool) -> Result<Option<f64>, String> {
        // The end of a line that starts in an earlier piece.
        let mut rest = Vec::new();
        for piece in spool.backwards() {
            let Ok(piece) = piece.map(|piece| [piece, rest].concat()) else {
                return Ok(None);
            };
            let mut lines = piece.split(is_line_end);
            let first = lines.next().unwrap_or_default();
            rest = first[..first.len().min(LONGEST_LINE)].to_vec();
            for line in lines.rev() {
                if let Some(number) = self.try_line(line)? {
                    return Ok(Some(number));
                }
            }
            self.check_time()?;
        }
        self.try_line(if spool.is_cut { &[] } else { &rest })
    }

    fn try_line(&mut self, line: &[u8]) -> Result<Option<f64>, String> {
        let searched = &line[..line.len().min(LONGEST_LINE)];
        if searched.len() > 256 {
            self.check_time()?;
        }
        if line.is_empty() || !self.pattern.is_match(searched) {
            return Ok(None);
        }
        if searched.len() == LONGEST_LINE {
            return Err(LONG_LINE.to_owned());
        }
        let mut last = 0;
        for found in self.pattern.find_iter(line) {
            last = found.start();
            self.check_time()?;
        }
        let captures = self.pattern.captures_at(line, last);
        let Some((whole, group)) = captures.and_then(|all| all.get(0).zip(all.get(1))) else {
            return Ok(None);
        };
        let [text, rest] = [group.as_bytes(), &line[group.end()..]].map(String::from_utf8_lossy);
        let number = printed::captured(self.metric, &text, &rest, whole.end() == group.end());
        number.map(Some).ok_or_else(|| format!("matched `{}`, which is not a finite number in a unit that suits that name; narrow its group, or end the name in its unit, such as _s", clip(&text, 30)))
    }

    fn check_time(&mut self) -> Result<(), &'static str> {
        (self.is_out_of_time)()
            .then_some(TOO_SLOW)
            .map_or(Ok(()), Err)
    }
}
