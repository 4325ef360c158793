//! The Overview screen: each process's memory, the tree's memory and CPU over time, and the curve.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};

use super::{Screen, Screens, zoomed};
use crate::tui::columns::Topic;
use crate::tui::moment::Moment;
use crate::tui::panels::{cpu_chart, curve, memory_chart, processes};
use crate::tui::widgets::split_top;

/// The rows that the charts keep, however many processes there are.
const LEAST_CHART_ROWS: u16 = 12;

pub fn draw(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, state: &mut Screens) {
    let charts = LEAST_CHART_ROWS
        .min(area.height / 2)
        .max(area.height * 2 / 5);
    let table_rows = processes::height_wanted(moment, state.processes.may_list_exited())
        .min(area.height - charts);
    let (upper, lower) = split_top(area, table_rows.into());
    let has_curve = Screen::Curves.applies(moment);
    let halves = [Constraint::Fill(1); 2];
    let [left, right] = match has_curve {
        true => Layout::horizontal(halves).areas(lower),
        false => [lower, Rect::ZERO],
    };
    let [memory, cpu] = Layout::vertical(halves).areas(left);
    let [table, memory, cpu, timing] =
        zoomed([upper, memory, cpu, right], area, state.zoom_presses);
    if let Some(area) = table {
        processes::draw(buffer, area, moment, &mut state.processes, Topic::Overview);
    }
    if let Some(area) = memory {
        memory_chart::draw_sums(buffer, area, moment, moment.recent_span(area.width));
    }
    if let Some(area) = cpu {
        cpu_chart::draw(buffer, area, moment);
    }
    if let Some(area) = timing {
        curve::draw_compact(buffer, area, moment, &state.curve);
    }
}
