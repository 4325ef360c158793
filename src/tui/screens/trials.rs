//! Points and their trials, the verdicts, and the warnings.

use std::collections::HashSet;

use indexmap::IndexSet;
use ratatui::text::Span;

use super::result::remark_lines;
use super::{Screen, Shared};
use crate::analysis::answer;
use crate::analysis::point::PointResult;
use crate::analysis::profile::Place;
use crate::analysis::run::Trial;
use crate::analysis::tables::mean_with_margin;
use crate::catalogue::metrics::{
    CPU_PERCENT, MAX_RSS, Metric, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL,
};
use crate::tui::dialogs::Explain;
use crate::tui::effect::Effect;
use crate::tui::footer::Hint;
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Column, Row, Table, TableState, sort_descending};
use crate::tui::{clock, theme};
use crate::units::{Unit, metric_label};

const VERDICT_WIDTH: usize = "inconclusive".len();
const OTHER_METRICS: [Metric; 7] = [WALL, CPU_PERCENT, PEAK_PSS, PEAK_RSS, USER, SYSTEM, MAX_RSS];

#[derive(Default)]
pub struct Trials {
    points: TableState,
    verdicts: TableState,
    /// The points whose trials are hidden.
    folded: HashSet<Place>,
}

/// A point, or one of its trials.
type Item<'a> = (&'a PointResult, Option<&'a Trial>);

/// The plotted metrics come first, and the very first is shown with its interval.
fn metrics<'a>(moment: &Moment<'a>) -> IndexSet<&'a str> {
    let plotted = moment.results.curves.iter().map(|it| it.curve.y.as_str());
    plotted.chain(OTHER_METRICS.map(|it| it.name)).collect()
}

impl Screen for Trials {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        let verdicts = verdicts(moment, pane.width, &self.verdicts);
        let (points, notes) = match verdicts.is_empty() && self.verdicts.filter.is_empty() {
            true => (pane, pane.hidden()),
            false => pane.split_bottom((verdicts.len().max(1) + 2).min(pane.height / 2)),
        };
        let [points, notes] = shared.zoom.apply(pane, [points, notes]);
        self.draw_points(points, moment);
        let mut table = Table::new("Expectations and warnings", []);
        table.hint_if_cut = match points.is_empty() {
            true => "↑↓ scroll ",
            false => "z z shows all ",
        };
        table.draw(notes, &mut self.verdicts, verdicts, |row| row);
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Option<Effect> {
        match action {
            Action::Tree if self.folded.is_empty() => {
                let points = moment.results.points.iter();
                self.folded = points.map(|point| (point.host, point.point)).collect();
            }
            Action::Tree | Action::Sideways(Way::On) => self.folded.clear(),
            Action::Open => {
                let (point, trial) = self.selected(moment)?;
                let trial = trial.or(point.trials.first().map(|it| &moment.run.trials[*it]))?;
                shared.point = Some((point.host, point.point));
                return Some(Effect::GoTo(trial.host, clock::opening(trial)));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        vec![&mut self.points, &mut self.verdicts]
    }

    fn adapt_hints(&self, hints: &mut Vec<Hint>, moment: &Moment<'_>, _: &Shared) {
        hints.retain(|_| moment.results.trials > 0);
    }

    fn explain(&self, dialog: &mut Explain, moment: &Moment<'_>, _: &Shared) {
        let first = moment.results.points.iter().take(1);
        let metrics = first.flat_map(|it| it.metric_names(moment.run));
        dialog.terms.extend(metrics.map(str::to_owned));
    }

    fn selected_point(&self, moment: &Moment<'_>, _: &Shared) -> Option<Place> {
        self.selected(moment).map(|(it, _)| (it.host, it.point))
    }
}

impl Trials {
    fn selected<'a>(&self, moment: &Moment<'a>) -> Option<Item<'a>> {
        self.items(moment).get(self.points.selection.index).copied()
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
            let mut figures = Vec::from_iter(
                points
                    .iter()
                    .map(|it| (*it, it.stats(run, metrics[figure]))),
            );
            sort_descending(&mut figures, |(_, stats)| Some(stats.as_ref()?.mean));
            points = figures.into_iter().map(|(point, _)| point).collect();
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

    fn draw_points(&mut self, pane: Pane<'_>, moment: &Moment<'_>) {
        let (run, items, metrics) = (moment.run, self.items(moment), metrics(moment));
        let half = pane.width / 2;
        let mut table = Table {
            why_empty: "No trial has finished yet.".into(),
            extra_gap: 1,
            sorted_figure: self.points.sorted_figure(metrics.len()),
            has_pointer: true,
            ..Table::new("Points and trials", [Column::text("", half..=half)])
        };
        let column = |name: &&str| Column::figure(&metric_label(name), 8);
        table.columns.extend(metrics.iter().map(column));
        table.draw(pane, &mut self.points, items, |(point, trial)| {
            let summary = |name: &&str| match (point.stats(run, name), Unit::of_metric(name)) {
                (Some(stats), unit) if *name == metrics[0] => mean_with_margin(&stats, unit),
                (Some(stats), unit) => unit.format(stats.mean),
                (None, unit) => point.median(run, name).format(unit),
            };
            let of_point = || Row::new([point.label(run)]).and(metrics.iter().map(summary));
            let of_trial = trial.and_then(|trial| trial_row(trial, &metrics));
            of_trial.unwrap_or_else(|| of_point().style(theme::STRONG))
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
fn verdicts(moment: &Moment<'_>, width: usize, state: &TableState) -> Vec<Row<'static>> {
    let (remarks, others) = answer::remarks(moment.run, moment.results);
    let (all, width) = (remarks.iter().chain(&others), width.saturating_sub(4));
    all.filter(|it| state.matches(it.kind.name()) || state.matches(&it.text))
        .flat_map(|it| remark_lines(it.kind, [&it.text, &it.detail], VERDICT_WIDTH + 1, width))
        .map(|line| Row::default().tail(line))
        .collect()
}
