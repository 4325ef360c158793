//! Points and their trials, the verdicts, and the warnings.

use std::collections::HashSet;

use indexmap::IndexSet;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{Response, zoomed};
use crate::analysis::point::PointResult;
use crate::analysis::tables::mean_with_margin;
use crate::catalogue::metrics::{
    CPU_PERCENT, MAX_RSS, Metric, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL,
};
use crate::text::{pad, pad_left, wrap};
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{notice, panel, put, put_all, split_bottom};
use crate::tui::{clock, theme};
use crate::units::{Unit, metric_label};

const FIGURE_WIDTH: usize = 11;
const MAIN_WIDTH: usize = 21;
const OTHER_METRICS: [Metric; 7] = [WALL, CPU_PERCENT, PEAK_PSS, PEAK_RSS, USER, SYSTEM, MAX_RSS];

#[derive(Default)]
pub struct Trials {
    pub filter: String,
    selection: Selection,
    verdicts: Selection,
    is_sorted: bool,
    /// Points, by host and number, whose trials are hidden.
    folded: HashSet<(usize, usize)>,
    is_on_verdicts: bool,
}

/// A point, or one of its trials.
type Row<'a> = (&'a PointResult, Option<usize>);

fn main_metric<'a>(moment: &Moment<'a>) -> &'a str {
    moment
        .results
        .curves
        .first()
        .map_or(WALL.name, |curve| &curve.curve.y)
}

/// The metrics after the main one, each with its column's width: first those of the other curves.
fn other_metrics<'a>(moment: &Moment<'a>, mut room: usize) -> Vec<(&'a str, usize)> {
    let plotted = moment.results.curves.iter().map(|it| it.curve.y.as_str());
    let names: IndexSet<&str> = plotted.chain(OTHER_METRICS.map(|it| it.name)).collect();
    let columns = (names
        .into_iter()
        .filter(|name| *name != main_metric(moment)))
    .map(|name| (name, FIGURE_WIDTH.max(metric_label(name).width() + 2)));
    columns
        .take_while(|(_, width)| room.checked_sub(*width).map(|left| room = left).is_some())
        .collect()
}

impl Trials {
    fn rows<'a>(&self, moment: &Moment<'a>) -> Vec<Row<'a>> {
        let filter = self.filter.to_lowercase();
        let has_outcome = |index: &usize| {
            moment.run.trials[*index]
                .outcome()
                .is_some_and(|outcome| outcome.name().contains(&filter))
        };
        let mut points: Vec<&PointResult> = moment
            .results
            .points
            .iter()
            .filter(|point| {
                filter.is_empty()
                    || point.label(moment.run).to_lowercase().contains(&filter)
                    || point.trials.iter().any(has_outcome)
            })
            .collect();
        if self.is_sorted {
            let mean = |point: &PointResult| {
                point
                    .stats(main_metric(moment))
                    .map_or(f64::MIN, |stats| stats.mean)
            };
            points.sort_by(|a, b| mean(b).total_cmp(&mean(a)));
        }
        let with_trials = |point: &'a PointResult| {
            let trials = point
                .trials
                .iter()
                .filter(move |_| !self.folded.contains(&(point.host, point.point)));
            [(point, None)]
                .into_iter()
                .chain(trials.map(move |&index| (point, Some(index))))
        };
        points.into_iter().flat_map(with_trials).collect()
    }

    /// Its host and number.
    pub fn selected_point(&self, moment: &Moment<'_>) -> Option<(usize, usize)> {
        let (point, _) = *self.rows(moment).get(self.selection.index)?;
        Some((point.host, point.point))
    }

    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        let selected = self.rows(moment).get(self.selection.index).copied();
        match (action, selected) {
            (Action::Move(motion), _) if self.is_on_verdicts => self.verdicts.go(motion),
            (Action::Move(motion), _) => self.selection.go(motion),
            (Action::Sort, _) => self.is_sorted ^= true,
            (Action::Tree, _) if self.folded.is_empty() => {
                self.folded = moment
                    .results
                    .points
                    .iter()
                    .map(|point| (point.host, point.point))
                    .collect()
            }
            (Action::Tree, _) | (Action::Sideways(Way::On), _) => self.folded.clear(),
            (Action::Open, Some((point, trial))) => {
                let Some(trial) = trial
                    .or(point.trials.first().copied())
                    .map(|index| &moment.run.trials[index])
                else {
                    return Response::Ignored;
                };
                return Response::Jump(trial.host, clock::opening(trial));
            }
            _ => return Response::Ignored,
        }
        Response::Done
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, zoom: usize) {
        let lines = verdicts(moment, area.width.saturating_sub(3));
        let (upper, lower) =
            split_bottom(area, (lines.len() + 2).min(usize::from(area.height) / 2));
        let [upper, lower] = match lines.is_empty() {
            true => [area, Rect::ZERO],
            false => [upper, lower],
        };
        let [table, notes] = zoomed([upper, lower], area, zoom);
        self.is_on_verdicts = table.is_none();
        if let Some(area) = table {
            self.draw_table(buffer, area, moment);
        }
        if let Some(area) = notes {
            let shown = self
                .verdicts
                .scrolled(lines.len(), usize::from(area.height).saturating_sub(2));
            let more = if shown.len() < lines.len() {
                if self.is_on_verdicts {
                    " ↑↓ scroll "
                } else {
                    " z z shows all "
                }
            } else {
                ""
            };
            let inside = panel(
                buffer,
                area,
                "Expectations and warnings",
                vec![Span::raw(more)],
            );
            put_all(buffer, inside, lines[shown].iter().cloned());
        }
    }

    fn draw_table(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
        let (run, rows, main) = (moment.run, self.rows(moment), main_metric(moment));
        let visible = self
            .selection
            .window(rows.len(), usize::from(area.height).saturating_sub(3));
        let title = if self.filter.is_empty() {
            "Points and trials".to_owned()
        } else {
            format!("Points and trials /{}", self.filter)
        };
        let inside = panel(
            buffer,
            area,
            &title,
            vec![Span::styled(self.selection.position(), theme::QUIET)],
        );
        if rows.is_empty() {
            return notice(
                buffer,
                inside,
                if self.filter.is_empty() {
                    "No trial has finished yet."
                } else {
                    "Nothing matches the filter; Esc clears it."
                },
            );
        }
        let width = usize::from(inside.width);
        let labels = rows[visible.clone()]
            .iter()
            .map(|(point, _)| point.label(run).width())
            .max()
            .unwrap_or_default()
            .clamp(18, (width / 2).max(18))
            + 1;
        let others = other_metrics(moment, width.saturating_sub(labels + MAIN_WIDTH + 1));
        let line = |main: String, other: &dyn Fn(&str) -> String| {
            others
                .iter()
                .fold(pad_left(&main, MAIN_WIDTH), |line, (name, width)| {
                    line + &pad_left(&other(name), *width)
                })
        };
        put(
            buffer,
            inside,
            0,
            Line::styled(
                pad("", labels + 1)
                    + &line(
                        format!(
                            "{}{}",
                            if self.is_sorted { "↓" } else { "" },
                            metric_label(main)
                        ),
                        &metric_label,
                    ),
                theme::STRONG,
            ),
        );
        for (row, index) in (1..).zip(visible) {
            let is_selected = index == self.selection.index;
            let pointer = Span::styled(if is_selected { "▸" } else { " " }, theme::ACCENT);
            let (point, trial) = rows[index];
            let spans = match trial
                .map(|index| &run.trials[index])
                .and_then(|trial| Some((trial, trial.result.as_ref()?)))
            {
                None => {
                    let show = |name: &str| {
                        let unit = Unit::of_metric(name);
                        match point.stats(name) {
                            Some(stats) => unit.format(stats.mean),
                            None => point.median(run, name).format(unit),
                        }
                    };
                    let summary = point.stats(main).map_or_else(
                        || show(main),
                        |stats| mean_with_margin(stats, Unit::of_metric(main)),
                    );
                    let figures = line(summary, &show);
                    vec![
                        pointer,
                        Span::styled(
                            pad(&point.label(run), labels),
                            if is_selected {
                                theme::ACCENT
                            } else {
                                theme::STRONG
                            },
                        ),
                        Span::styled(figures, theme::STRONG),
                    ]
                }
                Some((trial, result)) => {
                    let number = Span::styled(
                        format!(
                            "  {:<3}",
                            trial.slot.repeat.map_or(0, |repeat| u64::from(repeat) + 1)
                        ),
                        if is_selected {
                            theme::ACCENT
                        } else {
                            theme::QUIET
                        },
                    );
                    let outcome = pad(
                        result.outcome.name(),
                        if result.message.is_some() {
                            13
                        } else {
                            labels - 5
                        },
                    );
                    let show = |name: &str| trial.measurement(name).format(Unit::of_metric(name));
                    let figures =
                        (result.message.clone()).unwrap_or_else(|| line(show(main), &show));
                    vec![
                        pointer,
                        number,
                        Span::styled(outcome, theme::of_outcome(result.outcome)),
                        Span::raw(figures),
                    ]
                }
            };
            put(buffer, inside, row, spans);
        }
    }
}

fn verdicts(moment: &Moment<'_>, width: u16) -> Vec<Line<'static>> {
    const LEAD: usize = 14;
    let paragraph = |word: &str, word_style, text: &str, style| {
        let lines = wrap(text, usize::from(width).saturating_sub(LEAD))
            .into_iter()
            .enumerate();
        lines
            .map(|(index, line)| {
                Line::from(vec![
                    Span::styled(
                        pad(
                            &if index == 0 {
                                format!(" {word}")
                            } else {
                                String::new()
                            },
                            LEAD,
                        ),
                        word_style,
                    ),
                    Span::styled(line, style),
                ])
            })
            .collect::<Vec<_>>()
    };
    let results = moment.results;
    let messages = results
        .points
        .iter()
        .flat_map(|point| &point.trials)
        .filter_map(|&index| moment.run.trials[index].result.as_ref())
        .filter(|result| result.outcome.is_failure());
    let messages: IndexSet<(&str, &str)> = messages
        .filter_map(|result| Some((result.outcome.name(), result.message.as_deref()?)))
        .take(1000)
        .collect();
    let failures = messages
        .iter()
        .take(5)
        .flat_map(|(outcome, message)| paragraph(outcome, theme::BAD, message, theme::PLAIN));
    let judgements = results.judgements.iter().flat_map(|it| {
        [
            paragraph(
                it.verdict.name(),
                theme::of_verdict(it.verdict),
                &it.claim,
                theme::PLAIN,
            ),
            paragraph("", theme::PLAIN, &it.detail, theme::QUIET),
        ]
        .concat()
    });
    let warnings = results
        .warnings
        .iter()
        .flat_map(|warning| paragraph("warning", theme::DOUBT, warning, theme::PLAIN));
    failures.chain(judgements).chain(warnings).collect()
}
