//! Stacked amounts over time.

use ratatui::buffer::Cell;
use ratatui::style::Color;
use unicode_width::UnicodeWidthStr;

use super::{Pane, axes};
use crate::plot::{Axis, Scale};
use crate::tui::theme::{self, EIGHTHS, Fill};
use crate::units::{KIB, Micros, Unit, seconds};

/// The columns left of the plot. All charts have the same, so that stacked ones line up.
const MARGIN: usize = 7;

pub struct AreaChart<const N: usize> {
    pub fills: [Fill; N],
    pub unit: Unit,
    /// The y axis reaches at least this far.
    pub least_top: f64,
    pub span: [Micros; 2],
}

/// What a chart has for the stretch of time that one column stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Column<const N: usize> {
    Amounts([f64; N]),
    /// No trial was running.
    Gap,
    /// Not sampled, or still to come.
    Unknown,
}

impl<const N: usize> From<Option<[f64; N]>> for Column<N> {
    fn from(amounts: Option<[f64; N]>) -> Self {
        amounts.map_or(Self::Unknown, Self::Amounts)
    }
}

/// The part of a chart's pane that is right of the y labels.
pub fn plot_of(pane: Pane<'_>) -> Pane<'_> {
    pane.split_left(MARGIN).1
}

impl<const N: usize> AreaChart<N> {
    pub fn of_sizes(fills: [Fill; N], span: [Micros; 2]) -> Self {
        Self {
            fills,
            unit: Unit::Bytes,
            least_top: KIB as f64,
            span,
        }
    }

    pub fn columns(&self, count: usize, of: impl Fn([Micros; 2]) -> Column<N>) -> Vec<Column<N>> {
        let [start, end] = self.span;
        let edge = |index: usize| start + (end - start) * index as u64 / count as u64;
        Vec::from_iter((0..count).map(|index| of([index, index + 1].map(edge))))
    }

    /// Draws the y axis and the columns, of which there is one for each of `plot_of(pane)`.
    pub fn draw(&self, pane: Pane<'_>, columns: &[Column<N>]) {
        let ((labels, plot), top) = (pane.split_left(MARGIN), self.top(columns));
        axes::draw_y(labels, &self.y_ticks(top, plot.height));
        for (x, column) in columns.iter().enumerate() {
            for (row, y) in (0..plot.height).rev().enumerate() {
                match column {
                    Column::Amounts(amounts) => {
                        let heights = amounts.map(|it| it.max(0.0) / top * plot.height as f64);
                        plot.with_cell([x, y], |cell| self.paint(cell, &heights, row as f64))
                    }
                    Column::Gap => plot.write([x, y], theme::GAP.glyph, theme::GAP.style),
                    Column::Unknown => {}
                }
            }
        }
    }

    /// Writes the times into the panel's border, so that they cost the chart no row.
    pub fn draw_times(&self, border: Pane<'_>) {
        let [start, end] = self.span.map(seconds);
        let axis = Axis::new("", Unit::Seconds, Scale::linear(start, end));
        let mut free_from = 0;
        for (position, label) in axis.ticks((border.width / 10).min(8)) {
            let (x, width) = (axes::cell(position, border.width), label.width());
            if x >= free_from && x + width < border.width {
                border.write([x, 0], '┴', theme::QUIET);
                border.write([x + 1, 0], label, theme::PLAIN);
                free_from = x + width + 2;
            }
        }
    }

    /// A round figure, so that the chart is not drawn anew for every small rise.
    fn top(&self, columns: &[Column<N>]) -> f64 {
        let totals = columns.iter().map(|column| match column {
            Column::Amounts(amounts) => amounts.iter().sum(),
            _ => 0.0,
        });
        let highest = totals.fold(self.least_top, f64::max);
        if self.unit == Unit::Percent {
            // Rates from coarse clocks overshoot a whole number of cores a little.
            let cores = (highest / 100.0 - 0.15).ceil().max(1.0);
            let small = [self.least_top, 2.0 * self.least_top].into_iter();
            return small
                .filter(|top| highest <= *top)
                .fold(100.0 * cores, f64::min);
        }
        let step = (highest.log2().floor() - 1.0).exp2();
        (highest / step).ceil() * step
    }

    fn y_ticks(&self, top: f64, rows: usize) -> Vec<(f64, String)> {
        let shares: &[f64] = match rows {
            0..7 => &[0.0, 1.0],
            7..15 => &[0.0, 0.5, 1.0],
            _ => &[0.0, 0.25, 0.5, 0.75, 1.0],
        };
        let label = |value: f64| match self.unit {
            Unit::Bytes if value < KIB as f64 => format!("{value:.0}"),
            Unit::Bytes => (self.unit.format_round(value).replace("iB", "")).replace(' ', ""),
            unit => unit.format_round(value),
        };
        Vec::from_iter(shares.iter().map(|share| (*share, label(share * top))))
    }

    /// A cell has two colours, so it shows the two layers that fill most of it, or one and the
    /// empty space above. The edge between them is true to an eighth of a row.
    fn paint(&self, cell: &mut Cell, heights: &[f64; N], row: f64) {
        let mut reached = 0.0_f64;
        let shares = heights.map(|height| {
            let below = reached;
            reached += height;
            (reached.min(row + 1.0) - below.max(row)).max(0.0)
        });
        let largest = |other_than: Option<usize>| {
            let layers = (0..N).filter(|layer| Some(*layer) != other_than && shares[*layer] > 0.0);
            layers.max_by(|a, b| shares[*a].total_cmp(&shares[*b]))
        };
        let Some(first) = largest(None) else { return };
        let colour = |layer: usize| self.fills[layer].style.fg.unwrap_or_default();
        let filled: f64 = shares.iter().sum();
        let (share, lower, upper) = match largest(Some(first)) {
            Some(second) if shares[second] > 1.0 - filled => {
                let (lower, upper) = (first.min(second), first.max(second));
                (shares[..=lower].iter().sum(), colour(lower), colour(upper))
            }
            _ => (filled, colour(first), Color::Reset),
        };
        // A full cell has its colour behind it too, which closes the seams that some fonts leave.
        let (glyph, fg, bg) = match (share * 8.0).round() as usize {
            0 if upper == Color::Reset && row > 0.0 => return,
            0 if upper == Color::Reset => (EIGHTHS[0], lower, upper),
            0 => (EIGHTHS[7], upper, upper),
            eighths @ 1..8 => (EIGHTHS[eighths - 1], lower, upper),
            _ => (EIGHTHS[7], lower, lower),
        };
        cell.set_char(glyph).set_fg(fg).set_bg(bg);
    }
}
