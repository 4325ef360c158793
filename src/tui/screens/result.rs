//! The Result screen: the answer, the claims, the one chart, and what to try next.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::analysis::answer::{Answer, Kind, Remark};
use crate::analysis::expect::Verdict;
use crate::text::{pad, wrap};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{chart, empty_panel, panel, put, put_all};
use crate::tui::widgets::{split_bottom, split_top, wrapped};

const LEAST_CHART_ROWS: usize = 9;
/// The cures of warnings, and the figures of claims that hold, are shown if the chart still gets this many rows.
const AMPLE_CHART_ROWS: usize = 14;
/// Longer lines are hard to read.
const WIDEST_TEXT: u16 = 120;

pub fn draw(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, scroll: &mut Selection) {
    let (run, results) = (moment.run, moment.results);
    let title = &run.outline().title;
    if !moment.is_final() {
        let why = "The answer comes here when the run ends.";
        return empty_panel(buffer, area, title, why);
    }
    let answer = Answer::of(run, results, moment.backdrops);
    let width = area.width.saturating_sub(4).min(WIDEST_TEXT);
    // The frame and the line of keys take three rows.
    let rows = usize::from(area.height).saturating_sub(3);
    let mut lines = text(&answer, width, true);
    if lines.len() + AMPLE_CHART_ROWS > rows {
        lines = text(&answer, width, false);
    }
    let for_chart = answer.chart.as_ref().map_or(0, |figure| {
        let bars = figure.categories.as_ref().map(|_| figure.bars().len() + 2);
        bars.unwrap_or(LEAST_CHART_ROWS).min(rows * 3 / 5)
    });
    let shown = scroll.scrolled(lines.len(), rows - for_chart);
    let more = (shown.len() < lines.len()).then(|| Span::styled(" ↑↓ more ", theme::DOUBT));
    let inside = panel(buffer, area, title, Vec::from_iter(more)).inner(Margin::new(1, 0));
    let (body, foot) = split_bottom(inside, 1);
    let (top, rest) = split_top(body, shown.len());
    put_all(buffer, top, lines.drain(shown));
    if let Some(figure) = &answer.chart {
        chart::draw_titled(buffer, rest, figure);
    }
    put(buffer, foot, 0, next_steps(moment));
}

fn text(answer: &Answer, width: u16, has_room: bool) -> Vec<Line<'static>> {
    let sentences = answer.sentences.iter();
    let mut lines = Vec::from_iter(sentences.flat_map(|it| wrapped(it, width, theme::STRONG)));
    lines.push(Line::default());
    let names = answer.remarks.iter().map(|it| it.kind.name().len());
    let indent = names.max().unwrap_or(0) + 2;
    for remark in &answer.remarks {
        // A warning is its cause, a semicolon and its cure.
        let cause = remark
            .text
            .split_once("; ")
            .filter(|_| remark.kind == Kind::Warning && !has_room);
        let brief = cause.map(|(cause, _)| Kind::Warning.remark(cause));
        let remark = brief.as_ref().unwrap_or(remark);
        let has_detail = has_room || remark.kind != Kind::Claim(Verdict::Holds);
        lines.extend(remark_lines(remark, indent, width, has_detail));
    }
    lines
}

/// A remark's kind, with its text wrapped beside it from column `indent` on.
pub fn remark_lines(
    remark: &Remark,
    indent: usize,
    width: u16,
    has_detail: bool,
) -> Vec<Line<'static>> {
    let beside = |text: &str, style: Style| {
        let lines = wrap(text, usize::from(width).saturating_sub(indent)).into_iter();
        lines.map(move |line| Span::styled(line, style))
    };
    let detail = beside(&remark.detail, theme::QUIET).filter(|_| has_detail);
    let mut name = remark.kind.name();
    let lines = beside(&remark.text, theme::PLAIN).chain(detail);
    let style = theme::of_remark(remark.kind);
    Vec::from_iter(lines.map(|it| Span::styled(pad(std::mem::take(&mut name), indent), style) + it))
}

fn next_steps(moment: &Moment<'_>) -> Line<'static> {
    let edit = match moment.run.outline().swept.first() {
        Some(param) => format!("change {param}"),
        None => "edit and run again".to_owned(),
    };
    let steps = match (moment.can_rerun, moment.results.failed_trials) {
        (true, 0) => [
            ("e", &edit[..]),
            ("P", "find out why"),
            ("E", "write a report"),
        ],
        (true, _) => [
            ("o", "mend the scenario"),
            ("r", "run again"),
            ("1", "see the processes"),
        ],
        (false, _) => [
            ("1", "see the processes"),
            ("0", "go to the start"),
            ("E", "write a report"),
        ],
    };
    let step = |(key, what): (&str, &str)| {
        Span::styled(format!("   {key}"), theme::ACCENT) + Span::raw(format!(" {what}"))
    };
    let heading = Span::styled("Try next:", theme::STRONG);
    [heading]
        .into_iter()
        .chain(steps.into_iter().flat_map(step))
        .collect()
}
