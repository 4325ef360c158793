//! User and system time for the tree, each process, each thread and each core.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::{Screens, zoomed};
use crate::tui::columns::Topic;
use crate::tui::moment::Moment;
use crate::tui::panels::{counters, cpu_chart, processes, threads};
use crate::tui::theme;
use crate::tui::widgets::{bar, notice, panel, put, put_all, split_bottom};

/// The columns that one core likes to have for its figure and bar.
const CORE_WIDTH: usize = 32;

pub fn draw(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, state: &mut Screens) {
    let counters = counters::line(moment).filter(|_| area.height >= 12);
    let (area, last_row) = split_bottom(area, usize::from(counters.is_some()));
    put(buffer, last_row, 0, counters.unwrap_or_default());
    let shown = moment.shown;
    let threaded = shown
        .and_then(|shown| state.processes.selected_process(&shown))
        .filter(|process| process.threads.len() > 0);
    // Any measured process with threads sets the height, so that moving the selection does not move the table.
    let has_threads = shown.is_some_and(|shown| {
        let mut processes = shown.trial.processes.iter().take(64);
        threaded.is_some()
            || processes.any(|process| process.role == 0 && process.threads.len() > 0)
    });
    let cores = moment.run.hosts[moment.host].samples.last();
    let cores = cores.map_or(1, |sample| sample.cores.len());
    let bottom_rows = match area.height {
        ..20 => 0,
        _ if has_threads => 7,
        _ => 2 + (cores * CORE_WIDTH).div_ceil(area.width.into()).clamp(1, 5),
    };
    let (rest, bottom) = split_bottom(area, bottom_rows);
    let has_unlisted = shown.is_some_and(|shown| counters::unlisted_row(&shown, 0).is_some());
    let wanted = processes::height_wanted(moment, state.processes.may_list_exited());
    let table_rows = (wanted + u16::from(has_unlisted)).min(rest.height.div_ceil(2));
    let (upper, middle) = split_bottom(rest, table_rows.into());
    let [left, right] = match threaded {
        Some(_) => Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(bottom),
        None => [Rect::ZERO, bottom],
    };
    let [chart, table, threads, cores] =
        zoomed([upper, middle, left, right], area, state.zoom_presses);
    state.is_on_threads = table.is_none() && threads.is_some();
    if let Some(area) = chart {
        cpu_chart::draw(buffer, area, moment);
    }
    if let Some(area) = table {
        processes::draw(buffer, area, moment, &mut state.processes, Topic::Cpu);
    }
    if let Some(area) = threads {
        let subject = (threaded, shown.map_or(0, |shown| shown.time));
        threads::draw(
            buffer,
            area,
            moment,
            subject,
            Vec::new(),
            &mut state.threads,
        );
    }
    if let Some(area) = cores {
        draw_cores(buffer, area, moment);
    }
}

fn draw_cores(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
    const LABEL: usize = 9;
    let inside = panel(buffer, area, "Cores, with all load", Vec::new());
    let time = moment.shown.map_or(moment.time, |shown| shown.time);
    let sample = moment.run.hosts[moment.host].samples.at(time);
    let Some(cores) = sample.map(|it| &it.cores).filter(|it| !it.is_empty()) else {
        return notice(buffer, inside, "Known after half a second.");
    };
    let width = usize::from(inside.width);
    let per_row = cores.len().div_ceil(usize::from(inside.height).max(1));
    if width / per_row < LABEL {
        // One character for each core of a large machine.
        let glyph = |busy: &u8| theme::EIGHTHS[(usize::from(*busy) * 8 / 101).min(7)];
        let rows = cores
            .chunks(width.max(1))
            .map(|row| String::from_iter(row.iter().map(glyph)));
        return put_all(
            buffer,
            inside,
            rows.map(|row| Line::styled(row, theme::AMOUNT.style)),
        );
    }
    let gauge_width = (width / per_row).saturating_sub(LABEL + 1);
    let cells = Vec::from_iter(cores.iter().enumerate().map(|(core, busy)| {
        let gauge = bar(&[(f64::from(*busy), theme::AMOUNT)], 100.0, gauge_width);
        [vec![Span::raw(format!("{core:>3} {busy:>3}% "))], gauge].concat()
    }));
    put_all(
        buffer,
        inside,
        cells.chunks(per_row).map(|row| row.concat().into()),
    );
}
