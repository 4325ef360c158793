//! The tree's user and system time, over time and across trials.

use super::timeline;
use crate::analysis::run::Trial;
use crate::event::Usage;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::area::AreaChart;
use crate::units::{Micros, Unit};

/// The kernel splits CPU time in steps of 10 ms, so a rate over less than this is mostly noise.
const SHORTEST_RATE: Micros = 200_000;

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>) {
    let chart = AreaChart {
        fills: theme::CPU,
        unit: Unit::Percent,
        least_top: 100.0,
        span: moment.recent_span(pane.width),
    };
    let title = match pane.width {
        ..60 => "CPU",
        _ => "CPU (100% = one core)",
    };
    timeline::draw(pane, moment, title, chart, |span| {
        timeline::across_trials(moment, span, |parts| rates(moment, parts))
    });
}

/// Over the time in which trials ran, so that the pauses between short ones do not dilute them.
pub fn rates(moment: &Moment<'_>, parts: &[(&Trial, [Micros; 2])]) -> Option<[f64; 2]> {
    let (mut used, mut elapsed) = (Usage::default(), 0);
    for (trial, [from, to]) in parts {
        let last_sample = || Some(trial.measured().frames.until(moment.time).last()?.0);
        let end = trial.end.filter(|end| *end <= moment.time);
        let Some(known) = end.or_else(last_sample).filter(|known| known > from) else {
            continue;
        };
        let widening = SHORTEST_RATE.saturating_sub(to - from) / 2;
        let from = from.saturating_sub(widening).max(trial.start);
        let to = (to + widening).min(known);
        used = used + trial.usage_at(to).since(trial.usage_at(from));
        elapsed += to - from;
    }
    let percent = |time: Micros| 100.0 * time as f64 / elapsed as f64;
    (elapsed > 0).then(|| [used.user, used.system].map(percent))
}
