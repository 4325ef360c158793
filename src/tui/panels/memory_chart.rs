//! Memory over time: one process's, and the measured tree's naive sum against its true use.

use super::timeline;
use crate::analysis::run::{Frame, Process, Series};
use crate::tui::moment::{Moment, trial_span};
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::area::AreaChart;
use crate::units::{KIB, Micros, SECOND};

const FIRST_READING_REACH: Micros = SECOND / 5;

pub fn bytes(kib: u64) -> f64 {
    kib as f64 * KIB as f64
}

/// The readings that stand for a stretch of a trial: the one at its start and those within it.
/// The first reading also stands for the moments just before it.
fn readings<'a, T>(
    series: &'a Series<T>,
    moment: &Moment<'_>,
    [from, to]: [Micros; 2],
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    let known = series.until(moment.time);
    let count = |time| known.partition_point(|(at, _)| *at <= time);
    let first = count(to.saturating_add(FIRST_READING_REACH)).min(1);
    let range = count(from).saturating_sub(1)..count(to).max(first);
    known[range].iter().map(|(_, reading)| reading)
}

pub fn draw_process(pane: Pane<'_>, moment: &Moment<'_>, process: Option<&Process>) {
    let title = process.map(|it| format!("{} (pid {})", it.name, it.pid));
    let title = title.unwrap_or("Selected process".to_owned());
    let process = process.filter(|process| process.peak.is_some());
    let Some((shown, process)) = moment.shown.zip(process) else {
        return pane.panel(&title, []).notice(&moment.why_empty());
    };
    let chart = AreaChart::of_sizes(theme::RESIDENT, trial_span(shown.trial, moment.time));
    let end = process.ended.unwrap_or(moment.time).min(moment.time);
    timeline::draw(pane, moment, &title, chart, |[from, to]| {
        let readings = readings(&process.readings, moment, [from, to]);
        (readings.filter_map(|reading| reading.memory))
            .max_by_key(|memory| memory.resident())
            .filter(|_| to > process.born && from < end)
            .map(|memory| [memory.anon, memory.shmem, memory.file].map(bytes))
            .into()
    });
}

/// Each column shows the largest sample in it, so that no peak is lost.
pub fn draw_sums(pane: Pane<'_>, moment: &Moment<'_>, span: [Micros; 2]) {
    let shown = moment.shown;
    let title = match shown.is_some_and(|shown| shown.trial.roles.len() > 1) {
        _ if pane.width < 60 => "Memory",
        true => "Memory of the measured tree",
        false => "Memory of the tree",
    };
    if shown.is_none_or(|shown| shown.trial.roles.iter().all(|role| role.frames.len() == 0)) {
        return pane.panel(title, []).notice(&moment.why_empty());
    }
    let chart = AreaChart::of_sizes(theme::TRUE_USE, span);
    timeline::draw(pane, moment, title, chart, |[from, to]| {
        timeline::across_trials(moment, [from, to], |parts| {
            let frames = (parts.iter())
                .flat_map(|(trial, part)| readings(&trial.measured().frames, moment, *part));
            let rank = |frame: &&Frame| (frame.true_use.is_some(), frame.size(), frame.resident);
            frames.max_by_key(rank).map(layers)
        })
    });
}

fn layers(frame: &Frame) -> [f64; 3] {
    let rss = frame.resident;
    let [low, high] = match (frame.pss(), frame.true_use) {
        (Some(pss), _) => [pss; 2],
        (None, Some(bounds)) => [bounds.low, bounds.high.max(bounds.low)],
        (None, None) => [0, rss],
    }
    .map(|size| size.min(rss));
    [low, high - low, rss - high].map(bytes)
}
