//! Points and their trials, the verdicts, and the warnings.

use std::collections::HashSet;

use indexmap::IndexSet;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::result::remark_lines;
use super::{Response, zoomed};
use crate::analysis::answer;
use crate::analysis::point::PointResult;
use crate::analysis::run::Trial;
use crate::analysis::tables::mean_with_margin;
use crate::catalogue::metrics::{
    CPU_PERCENT, MAX_RSS, Metric, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL,
};
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::widgets::split_bottom;
use crate::tui::widgets::table::{Column, Row, Table, TableState, sort_descending};
use crate::tui::{clock, theme};
use crate::units::{Unit, metric_label};

const VERDICT_WIDTH: usize = "inconclusive".len();
const OTHER_METRICS: [Metric; 7] = [WALL, CPU_PERCENT, PEAK_PSS, PEAK_RSS, USER, SYSTEM, MAX_RSS];

#[derive(Default)]
pub struct Trials {
    points: TableState,
    verdicts: TableState,
    /// Points, by host and number, whose trials are hidden.
    folded: HashSet<(usize, usize)>,
    is_on_verdicts: bool,
}

/// A point, or one of its trials.
type Item<'a> = (&'a PointResult, Option<&'a Trial>);

/// The plotted metrics come first, and the very first is shown with its interval.
fn metrics<'a>(moment: &Moment<'a>) -> IndexSet<&'a str> {
    let plotted = moment.results.curves.iter().map(|it| it.curve.y.as_str());
    plotted.chain(OTHER_METRICS.map(|it| it.name)).collect()
}

impl Trials {
    pub fn table(&mut self) -> &mut TableState {
        match self.is_on_verdicts {
            true => &mut self.verdicts,
            false => &mut self.points,
        }
    }

    fn items<'a>(&self, moment: &Moment<'a>) -> Vec<Item<'a>> {
        let (run, state, metrics) = (moment.run, &self.points, metrics(moment));
        let trials = |point: &'a PointResult| point.trials.iter().map(|&index| &run.trials[index]);
        let mut points = Vec::from_iter(&moment.results.points);
        points.retain(|point| {
            let mut outcomes = trials(point).filter_map(Trial::outcome);
            outcomes.any(|outcome| state.matches(outcome.name()))
                || state.matches(&point.label(run))
        });
        if let Some(figure) = state.sorted_figure(metrics.len()) {
            sort_descending(&mut points, |point| {
                Some(point.stats(run, metrics[figure])?.mean)
            });
        }
        let mut items = Vec::new();
        for point in points {
            items.push((point, None));
            if !self.folded.contains(&(point.host, point.point)) {
                items.extend(trials(point).map(|trial| (point, Some(trial))));
            }
        }
        items
    }

    /// The host and number of the selected point.
    pub fn selected_point(&self, moment: &Moment<'_>) -> Option<(usize, usize)> {
        let (point, _) = *self.items(moment).get(self.points.selection.index)?;
        Some((point.host, point.point))
    }

    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        match action {
            Action::Tree if self.folded.is_empty() => {
                let points = moment.results.points.iter();
                self.folded = points.map(|point| (point.host, point.point)).collect();
            }
            Action::Tree | Action::Sideways(Way::On) => self.folded.clear(),
            Action::Open => {
                let items = self.items(moment);
                let selected = items.get(self.points.selection.index);
                let first = |point: &PointResult| Some(&moment.run.trials[*point.trials.first()?]);
                return match selected.and_then(|(point, trial)| trial.or(first(point))) {
                    Some(trial) => Response::Jump(trial.host, clock::opening(trial)),
                    None => Response::Ignored,
                };
            }
            _ => return Response::Ignored,
        }
        Response::Done
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, zoom: usize) {
        let verdicts = verdicts(moment, area.width, &self.verdicts);
        let (upper, lower) = match verdicts.is_empty() && self.verdicts.filter.is_empty() {
            true => (area, Rect::ZERO),
            false => split_bottom(
                area,
                (verdicts.len().max(1) + 2).min(usize::from(area.height) / 2),
            ),
        };
        let [points, notes] = zoomed([upper, lower], area, zoom);
        self.is_on_verdicts = points.is_none();
        if let Some(area) = points {
            self.draw_points(buffer, area, moment);
        }
        if let Some(area) = notes {
            let table = Table {
                hint_if_cut: if self.is_on_verdicts {
                    "↑↓ scroll "
                } else {
                    "z z shows all "
                },
                ..Table::new("Expectations and warnings", [])
            };
            table.draw(buffer, area, &mut self.verdicts, verdicts, |row| row);
        }
    }

    fn draw_points(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
        let (run, items, metrics) = (moment.run, self.items(moment), metrics(moment));
        let half = usize::from(area.width) / 2;
        let mut table = Table {
            why_empty: "No trial has finished yet.".into(),
            extra_gap: 1,
            sorted_figure: self.points.sorted_figure(metrics.len()),
            has_pointer: true,
            ..Table::new("Points and trials", [Column::text("", half..=half)])
        };
        table.columns.extend(
            metrics
                .iter()
                .map(|name| Column::figure(&metric_label(name), 8)),
        );
        table.draw(buffer, area, &mut self.points, items, |(point, trial)| {
            let summary = |name: &&str| match (point.stats(run, name), Unit::of_metric(name)) {
                (Some(stats), unit) if *name == metrics[0] => mean_with_margin(&stats, unit),
                (Some(stats), unit) => unit.format(stats.mean),
                (None, unit) => point.median(run, name).format(unit),
            };
            trial
                .and_then(|trial| trial_row(trial, &metrics))
                .unwrap_or_else(|| {
                    Row::new([point.label(run)])
                        .and(metrics.iter().map(summary))
                        .style(theme::STRONG)
                })
        });
    }
}

fn trial_row<'a>(trial: &'a Trial, metrics: &IndexSet<&str>) -> Option<Row<'a>> {
    let result = trial.result.as_ref()?;
    let number = trial.slot.repeat.map_or(0, |repeat| u64::from(repeat) + 1);
    let mut label = vec![
        Span::styled(format!("  {number:<2} "), theme::QUIET),
        Span::styled(result.outcome.name(), theme::of_outcome(result.outcome)),
    ];
    if let Some(message) = &result.message {
        label.push(Span::raw(format!("  {message}")));
        return Some(Row::default().tail(label));
    }
    let figure = |name: &&str| trial.measurement(name).format(Unit::of_metric(name));
    Some(Row::new([label]).and(metrics.iter().map(figure)))
}

/// The first few failures, the verdicts and all warnings, each wrapped into rows.
fn verdicts(moment: &Moment<'_>, width: u16, state: &TableState) -> Vec<Row<'static>> {
    let (remarks, others) = answer::remarks(moment.run, moment.results);
    let all = remarks.iter().chain(&others);
    all.filter(|it| state.matches(it.kind.name()) || state.matches(&it.text))
        .flat_map(|it| remark_lines(it, VERDICT_WIDTH + 1, width.saturating_sub(4), true))
        .map(|line| Row::default().tail(line))
        .collect()
}
