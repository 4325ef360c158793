//! The Overview screen: each process's memory, the tree's memory and CPU over time, and the curve.

use crate::tui::columns::Topic;
use crate::tui::moment::Moment;
use crate::tui::panels::{cpu_chart, curve, memory_chart, processes};
use crate::tui::screens::{ScreenId, Shared};
use crate::tui::widgets::Pane;

/// The rows that the charts keep, however many processes there are.
const LEAST_CHART_ROWS: usize = 12;

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
    let charts = (pane.height / 2).min(LEAST_CHART_ROWS.max(pane.height * 2 / 5));
    let wanted = processes::height_wanted(moment, shared.processes.may_list_exited());
    let (table, lower) = pane.split_top(wanted.min(pane.height - charts));
    let (left, timing) = match ScreenId::Curves.applies(moment) {
        true => lower.halves(),
        false => (lower, lower.hidden()),
    };
    let (memory, cpu) = left.split_bottom(left.height / 2);
    let [table, memory, cpu, timing] = shared.zoom.apply(pane, [table, memory, cpu, timing]);
    processes::draw(table, moment, &mut shared.processes, Topic::Overview);
    memory_chart::draw_sums(memory, moment, moment.recent_span(memory.width));
    cpu_chart::draw(cpu, moment);
    curve::draw_compact(timing, moment, &shared.curve);
}
