//! User and system time for the tree, each process, each thread and each core.

use ratatui::text::{Line, Span};

use crate::tui::columns::Topic;
use crate::tui::moment::Moment;
use crate::tui::panels::{counters, cpu_chart, process_totals, processes, threads};
use crate::tui::screens::Shared;
use crate::tui::theme;
use crate::tui::widgets::table::TableState;
use crate::tui::widgets::{Pane, bar};

/// The columns that one core likes to have for its figure and bar.
const CORE_WIDTH: usize = 32;

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared, state: &mut TableState) {
    let counters = counters::line(moment).filter(|_| pane.height >= 12);
    let (pane, shown) = (pane.put_below(Vec::from_iter(counters)), moment.shown);
    shown.inspect(|shown| shared.processes.turn_to(shown));
    let threaded = (shared.processes.selected_process(moment)).filter(|it| it.threads.len() > 0);
    // Any measured process with threads sets the height, so that moving the selection does not move the table.
    let mut all = shown.iter().flat_map(|it| &it.trial.processes).take(64);
    let has_threads = threaded.is_some() || all.any(|it| it.role == 0 && it.threads.len() > 0);
    let cores = moment.run.hosts[moment.host].samples.last();
    let cores = cores.map_or(1, |sample| sample.cores.len());
    let (rest, bottom) = pane.split_bottom(match pane.height {
        ..20 => 0,
        _ if has_threads => 7,
        _ => 2 + (cores * CORE_WIDTH).div_ceil(pane.width).clamp(1, 5),
    });
    let unlisted = shown.as_ref().and_then(process_totals::unlisted_row);
    let wanted = processes::height_wanted(moment, shared.processes.may_list_exited());
    let table_rows = (wanted + usize::from(unlisted.is_some())).min(rest.height.div_ceil(2));
    let (chart, table) = rest.split_bottom(table_rows);
    let (threads, cores) = bottom.split_left(threaded.map_or(0, |_| (pane.width * 3 + 2) / 5));
    let [chart, table, threads, cores] = shared.zoom.apply(pane, [chart, table, threads, cores]);
    cpu_chart::draw(chart, moment);
    processes::draw(table, moment, &mut shared.processes, Topic::Cpu);
    let time = shown.map_or(0, |shown| shown.time);
    threads::draw(threads, moment, (threaded, time), Vec::new(), state);
    draw_cores(cores, moment);
}

fn draw_cores(pane: Pane<'_>, moment: &Moment<'_>) {
    const LABEL: usize = 9;
    let inside = pane.panel("Cores, with all load", []);
    let time = moment.shown.map_or(moment.time, |shown| shown.time);
    let sample = moment.run.hosts[moment.host].samples.at(time);
    let Some(cores) = sample.map(|it| &it.cores).filter(|it| !it.is_empty()) else {
        return inside.notice("Known after half a second.");
    };
    let width = inside.width;
    let per_row = cores.len().div_ceil(inside.height.max(1));
    if width / per_row < LABEL {
        // One character for each core of a large machine.
        let glyph = |busy: &u8| theme::EIGHTHS[(usize::from(*busy) * 8 / 101).min(7)];
        let rows = cores.chunks(width.max(1));
        let rows = rows.map(|row| String::from_iter(row.iter().map(glyph)));
        inside.put_all(rows.map(|row| Line::styled(row, theme::AMOUNT.style)));
        return;
    }
    let gauge_width = (width / per_row).saturating_sub(LABEL + 1);
    let cells = Vec::from_iter(cores.iter().enumerate().map(|(core, busy)| {
        let gauge = bar(&[(f64::from(*busy), theme::AMOUNT)], 100.0, gauge_width);
        [vec![Span::raw(format!("{core:>3} {busy:>3}% "))], gauge].concat()
    }));
    inside.put_all(cells.chunks(per_row).map(|row| row.concat()));
}
