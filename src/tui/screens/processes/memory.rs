//! Every memory column; one process over time; the naive sum against the true total; the host.

use ratatui::text::Span;

use crate::event::HostMemory;
use crate::tui::columns::Topic;
use crate::tui::moment::{Moment, trial_span};
use crate::tui::panels::memory_chart::{bytes, draw_process, draw_sums};
use crate::tui::panels::processes;
use crate::tui::screens::Shared;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::units::Unit;

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
    let (rest, host) = pane.split_bottom(if pane.width >= 120 { 3 } else { 4 });
    let wanted = processes::height_wanted(moment, shared.processes.may_list_exited());
    let (table, lower) = rest.split_top(wanted.min((rest.height * 5 / 9).max(6)));
    let (one, sums) = lower.halves();
    let [table, one, sums, host] = shared.zoom.apply(pane, [table, one, sums, host]);
    processes::draw(table, moment, &mut shared.processes, Topic::Memory);
    draw_process(one, moment, shared.processes.selected_process(moment));
    let span = moment.shown.map(|it| trial_span(it.trial, moment.time));
    draw_sums(sums, moment, span.unwrap_or_default());
    draw_host(host, moment);
}

fn draw_host(pane: Pane<'_>, moment: &Moment<'_>) {
    type Figure = (&'static str, fn(&HostMemory) -> u64);
    const FIGURES: [Figure; 5] = [
        ("used", HostMemory::unavailable),
        ("classic used", HostMemory::classic_used),
        ("cache", |host| host.cache),
        ("shmem", |host| host.shmem),
        ("page tables", |host| host.page_tables),
    ];
    let inside = pane.panel("The host, since the start", []);
    let samples = &moment.run.hosts[moment.host].samples;
    // The host is read just after the sample that is on screen.
    let time = moment
        .shown
        .map_or(moment.time, |shown| shown.time + 20_000);
    let (Some((_, first)), Some(now)) = (samples.all().first(), samples.at(time)) else {
        return inside.notice("Waiting for the first sample.");
    };
    let name_width = if pane.width < 120 { 12 } else { 0 };
    let cells = FIGURES.map(|(name, figure)| {
        let change = bytes(figure(&now.memory)) - bytes(figure(&first.memory));
        let sign = if change < 0.0 { '−' } else { '+' };
        let size = Unit::Bytes.format(change.abs());
        [
            Span::raw(format!(" {name:<name_width$} ")),
            Span::styled(format!("{sign}{size:<11}"), theme::STRONG),
        ]
    });
    let (first, second) = cells.split_at(if inside.height < 2 { cells.len() } else { 2 });
    inside.put_all([first, second].map(|row| row.concat()));
}
