//! Every memory column; one process over time; the naive sum against the true total; the host.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::{Screens, zoomed};
use crate::event::HostMemory;
use crate::tui::columns::Topic;
use crate::tui::moment::{Moment, trial_span};
use crate::tui::panels::memory_chart::{bytes, draw_process, draw_sums};
use crate::tui::panels::processes;
use crate::tui::theme;
use crate::tui::widgets::{notice, panel, put_all, split_bottom, split_top};
use crate::units::Unit;

pub fn draw(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, state: &mut Screens) {
    let (rest, bottom) = split_bottom(area, if area.width >= 120 { 3 } else { 4 });
    let wanted = processes::height_wanted(moment, state.processes.may_list_exited());
    let (upper, lower) = split_top(rest, wanted.min((rest.height * 5 / 9).max(6)).into());
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(lower);
    let [table, one, sums, host] = zoomed([upper, left, right, bottom], area, state.zoom_presses);
    if let Some(area) = table {
        processes::draw(buffer, area, moment, &mut state.processes, Topic::Memory);
    }
    if let Some(area) = one {
        let process = moment
            .shown
            .and_then(|it| state.processes.selected_process(&it));
        draw_process(buffer, area, moment, process);
    }
    if let Some(area) = sums {
        let span = moment
            .shown
            .map(|shown| trial_span(shown.trial, moment.time));
        draw_sums(buffer, area, moment, span.unwrap_or_default());
    }
    if let Some(area) = host {
        draw_host(buffer, area, moment);
    }
}

fn draw_host(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
    type Figure = (&'static str, fn(&HostMemory) -> u64);
    const FIGURES: [Figure; 5] = [
        ("used", HostMemory::unavailable),
        ("classic used", HostMemory::classic_used),
        ("cache", |host| host.cache),
        ("shmem", |host| host.shmem),
        ("page tables", |host| host.page_tables),
    ];
    let inside = panel(buffer, area, "The host, since the start", Vec::new());
    let samples = &moment.run.hosts[moment.host].samples;
    // The host is read just after the sample that is on screen.
    let time = moment
        .shown
        .map_or(moment.time, |shown| shown.time + 20_000);
    let (Some((_, first)), Some(now)) = (samples.all().first(), samples.at(time)) else {
        return notice(buffer, inside, "Waiting for the first sample.");
    };
    let name_width = if area.width < 120 { 12 } else { 0 };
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
    put_all(
        buffer,
        inside,
        [first, second].map(|row| row.concat().into()),
    );
}
