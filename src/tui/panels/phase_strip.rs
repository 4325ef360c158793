//! The row that names the phases under a timeline.

use unicode_width::UnicodeWidthStr;

use crate::text::clip;
use crate::tui::moment::Moment;
use crate::tui::widgets::Pane;
use crate::units::Micros;

/// The least height at which a chart gives up a row for its phases, and for marked ones.
const TALL: usize = 9;
const TALL_FOR_MARKS: usize = 4;
/// A name is not cut shorter than this.
const SHORTEST_NAME: usize = 4;

/// The phases of `span` in `columns` columns, such as `├load────├st…`. If no name has room it is
/// `None`, or empty where there are marks, which keep their row.
pub fn text(moment: &Moment<'_>, [start, end]: [Micros; 2], columns: usize) -> Option<String> {
    let phase_in = |column: u64| {
        let middle = start + (end - start) * (2 * column + 1) / (2 * columns as u64);
        let trial = moment.run.trial_at(moment.host, middle)?;
        let (since, name) = trial.phases.until(middle).last()?;
        let has_come = middle <= trial.end.unwrap_or(moment.time).min(moment.time);
        Some((*since, name.as_deref().filter(|_| has_come)?))
    };
    let phases = Vec::from_iter((0..columns as u64).map(phase_in));
    let (mut text, mut is_useful, has_marks) = (String::new(), false, has_marks(moment));
    for stretch in phases.chunk_by(|a, b| a == b) {
        let room = stretch.len() - 1;
        text += &match stretch[0] {
            None => " ".repeat(stretch.len()),
            Some((_, name)) => {
                is_useful |= name.width() <= room;
                let name = match room >= name.width().min(SHORTEST_NAME) {
                    true => clip(name, room),
                    false => String::new(),
                };
                is_useful |= has_marks && !name.is_empty();
                match name.is_empty() && !has_marks {
                    true => " ".repeat(stretch.len()),
                    false => format!("├{name}{}", "─".repeat(room - name.width())),
                }
            }
        };
    }
    (is_useful.then_some(text)).or_else(|| has_marks.then(String::new))
}

/// Earlier trials count, so that the row does not come and go as each server starts.
fn has_marks(moment: &Moment<'_>) -> bool {
    (moment.recent_trials().take(2)).any(|trial| !trial.marks.until(moment.time).is_empty())
}

/// The phases for beneath a chart, if its `plot` can spare a row for them.
pub fn under_chart(moment: &Moment<'_>, span: [Micros; 2], plot: Pane<'_>) -> Option<String> {
    let is_tall = plot.height >= TALL || (plot.height >= TALL_FOR_MARKS && has_marks(moment));
    is_tall.then(|| text(moment, span, plot.width))?
}
