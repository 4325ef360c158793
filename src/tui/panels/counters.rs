//! The line that says why a tree is not on a core.

use ratatui::text::{Line, Span};

use crate::catalogue::metrics::COUNTERS;
use crate::event::Measurement;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::units::seconds;

/// A finished trial's metrics, or else what its threads have shown so far.
pub fn line(moment: &Moment<'_>) -> Option<Line<'static>> {
    let trial = moment.shown?.trial;
    let measurements = if trial.is_over_at(moment.time) {
        COUNTERS.map(|metric| trial.measurement(metric.name))
    } else {
        let it = trial.measured().counters.at(moment.time)?;
        let [read, written, voluntary, forced] =
            [it.read, it.written, it.voluntary, it.forced].map(|it| it as f64);
        [seconds(it.core_wait), read, written, voluntary, forced].map(Measurement::Exact)
    };
    let labels = [
        " core wait ",
        "  read ",
        "  wrote ",
        "  switches ",
        " vol, ",
    ];
    let figure = |(index, label): (usize, &'static str)| {
        let text = measurements[index].format(COUNTERS[index].unit());
        Span::raw(label) + Span::styled(text, theme::STRONG)
    };
    let figures = labels.into_iter().enumerate().flat_map(figure);
    let is_known = measurements.iter().any(|it| !it.is_absent());
    is_known.then(|| figures.chain([Span::raw(" forced")]).collect())
}
