//! A panel with a chart over time: its legend, its phases and its time axis.

use ratatui::text::Span;

use super::phase_strip;
use crate::analysis::run::Trial;
use crate::tui::moment::Moment;
use crate::tui::theme::{self, Fill};
use crate::tui::widgets::Pane;
use crate::tui::widgets::area::{AreaChart, Column, plot_of};
use crate::units::Micros;

/// The legend leaves out the layers after the first that have nothing to show.
pub fn draw<const N: usize>(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    title: &str,
    chart: AreaChart<N>,
    column: impl Fn([Micros; 2]) -> Column<N>,
) {
    let columns = chart.columns(plot_of(pane.inner(1, 1)).width, column);
    let is_drawn = |layer: usize| {
        (columns.iter()).any(|column| matches!(column, Column::Amounts(all) if all[layer] > 0.0))
    };
    let layers = (0..N).filter(|layer| *layer == 0 || is_drawn(*layer));
    let mut fills: Vec<Fill> = layers.map(|layer| chart.fills[layer]).collect();
    fills.extend(columns.contains(&Column::Gap).then_some(theme::GAP));
    let inside = pane.panel(title, theme::legend(&fills));
    draw_inside(inside, moment, &chart, &columns);
}

/// Draws into the lowest rows of a panel's inside, and into the border below them.
pub fn draw_inside<const N: usize>(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    chart: &AreaChart<N>,
    columns: &[Column<N>],
) {
    let plot = plot_of(pane);
    if plot.is_empty() {
        return;
    }
    let phases = phase_strip::under_chart(moment, chart.span, plot);
    let (upper, strip) = pane.split_bottom(phases.is_some().into());
    chart.draw(upper, columns);
    chart.draw_times(plot.border_below());
    plot_of(strip).put(0, Span::styled(phases.unwrap_or_default(), theme::QUIET));
}

/// A column of a chart across trials. `amounts` gets each trial that ran in it, with the part of
/// the column's time in which it did.
pub fn across_trials<'a, const N: usize>(
    moment: &Moment<'a>,
    [from, to]: [Micros; 2],
    amounts: impl FnOnce(&[(&'a Trial, [Micros; 2])]) -> Option<[f64; N]>,
) -> Column<N> {
    let (run, to) = (moment.run, to.min(moment.time));
    if from >= to {
        return Column::Unknown;
    }
    let started = run.trials_until(moment.host, to).iter().rev();
    let parts = started.map(|&index| &run.trials[index]).map_while(|trial| {
        let end = trial.end.unwrap_or(to).min(to);
        (end > from).then_some((trial, [trial.start.max(from), end]))
    });
    match &Vec::from_iter(parts)[..] {
        [] => Column::Gap,
        parts => amounts(parts).into(),
    }
}
