//! Why a tree is not on a core, and the CPU time that belongs to none of its rows.

use ratatui::text::{Line, Span};

use crate::catalogue::metrics::COUNTERS;
use crate::tui::moment::Moment;
use crate::tui::shown::Shown;
use crate::tui::theme;
use crate::units::{Unit, seconds};

/// Clocks that are read at different moments differ by this much.
const LEAST_UNLISTED: u64 = 20_000;

/// A finished trial's metrics, or else what its threads have shown so far.
pub fn line(moment: &Moment<'_>) -> Option<Line<'static>> {
    let trial = moment.shown?.trial;
    let is_over = trial.end.is_some_and(|end| end <= moment.time);
    let texts: [String; COUNTERS.len()] = if is_over {
        let measurements = COUNTERS.map(|metric| trial.measurement(metric.name));
        if measurements.iter().all(|it| it.is_absent()) {
            return None;
        }
        std::array::from_fn(|index| measurements[index].format(COUNTERS[index].unit()))
    } else {
        let it = trial.measured().counters.at(moment.time)?;
        let values = [
            seconds(it.core_wait),
            it.read as f64,
            it.written as f64,
            it.voluntary as f64,
            it.forced as f64,
        ];
        std::array::from_fn(|index| COUNTERS[index].unit().format(values[index]))
    };
    let labels = [
        " core wait ",
        "  read ",
        "  wrote ",
        "  switches ",
        " vol, ",
    ];
    let spans = labels.into_iter().zip(texts);
    let spans =
        spans.flat_map(|(label, text)| [Span::raw(label), Span::styled(text, theme::STRONG)]);
    Some(spans.chain([Span::raw(" forced")]).collect())
}

/// The row of the processes that came and went between samples.
pub fn unlisted_row(shown: &Shown<'_>, indent: usize) -> Option<Line<'static>> {
    let frame = shown.trial.measured().frames.at(shown.time)?;
    let (total, unlisted) = (
        frame.total.cpu(),
        frame.total.cpu().saturating_sub(frame.sampled_cpu),
    );
    (unlisted > LEAST_UNLISTED.max(total / 50)).then(|| {
        let text = format!(
            "{:indent$}(between samples)  {} of CPU, {:.0}% of all; P lists every process",
            "",
            Unit::Seconds.format(seconds(unlisted)),
            100.0 * unlisted as f64 / total as f64
        );
        Line::styled(text, theme::DOUBT)
    })
}
