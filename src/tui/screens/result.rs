//! The Result screen: the answer, the claims, the one chart, and what to try next.

use ratatui::text::{Line, Span};

use super::{Screen, Shared};
use crate::analysis::answer::{Answer, Kind, Remark};
use crate::analysis::expect::Verdict;
use crate::text::{clip, pad, wrap};
use crate::tui::dialogs::Explain;
use crate::tui::effect::Effect;
use crate::tui::keymap::Action;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::{Pane, Selection, chart, wrapped};

const LEAST_CHART_ROWS: usize = 9;
/// Remarks are shown whole if the chart still gets this many rows.
const AMPLE_CHART_ROWS: usize = 14;

/// Longer lines are hard to read.
const WIDEST_TEXT: usize = 120;

#[derive(Default)]
pub struct Conclusion {
    scroll: Selection,
}

/// How much of each remark is shown.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    All,
    /// Without the cures of warnings, and the figures of claims that hold.
    Causes,
    /// Besides that, a warning is cut to one line. The Trials screen has it whole.
    Headlines,
}

impl Screen for Conclusion {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, _: &mut Shared) {
        let title = &moment.run.outline().title;
        if !moment.is_final() {
            let why = "The answer comes here when the run ends.";
            return pane.panel(title, []).notice(why);
        }
        let answer = Answer::of(moment.run, moment.results, moment.backdrops);
        let width = pane.width.saturating_sub(4).min(WIDEST_TEXT);
        // The frame and the line of keys take three rows.
        let rows = pane.height.saturating_sub(3);
        let for_chart = answer.chart.as_ref().map_or(0, |figure| {
            let bars = figure.categories.as_ref().map(|_| figure.bars().len() + 2);
            bars.unwrap_or(LEAST_CHART_ROWS).min(rows * 3 / 5)
        });
        let leaving =
            |detail, free| Some(text(&answer, width, detail)).filter(|it| it.len() + free <= rows);
        let mut lines = leaving(Detail::All, AMPLE_CHART_ROWS)
            .or_else(|| leaving(Detail::Causes, for_chart * 5 / 4))
            .unwrap_or_else(|| text(&answer, width, Detail::Headlines));
        let shown = self.scroll.scrolled(lines.len(), rows - for_chart);
        let more = (shown.len() < lines.len()).then(|| Span::styled(" ↑↓ more ", theme::WARNING));
        let inside = pane.panel(title, more).inner(1, 0);
        let rest = inside.put_below(vec![next_steps(moment)]);
        let rest = rest.put_all(lines.drain(shown));
        if let Some(figure) = &answer.chart {
            chart::draw_titled(rest, figure);
        }
    }

    fn act(&mut self, action: Action, _: &Moment<'_>, _: &mut Shared) -> Option<Effect> {
        let Action::Move(motion) = action else {
            return None;
        };
        self.scroll.go(motion);
        Some(Effect::Nothing)
    }

    fn explain(&self, dialog: &mut Explain, moment: &Moment<'_>, shared: &Shared) {
        dialog.terms.extend(shared.plotted_metric(moment));
    }
}

fn text(answer: &Answer, width: usize, detail: Detail) -> Vec<Line<'static>> {
    let sentences = answer.sentences.iter();
    let mut lines = Vec::from_iter(sentences.flat_map(|it| wrapped(it, width, theme::STRONG)));
    lines.push(Line::default());
    let names = answer.remarks.iter().map(|it| it.kind.name().len());
    let indent = names.max().unwrap_or(0) + 2;
    for Remark {
        kind,
        text,
        detail: figures,
    } in &answer.remarks
    {
        // A warning is its cause, a semicolon and its cure.
        let cause = text.split("; ").next().unwrap_or_default();
        let headline = clip(cause, width.saturating_sub(indent));
        let texts = match (detail, kind) {
            (Detail::Causes, Kind::Warning) => [cause, ""],
            (Detail::Headlines, Kind::Warning) => [&headline, ""],
            (Detail::Causes | Detail::Headlines, Kind::Claim(Verdict::Holds)) => [text, ""],
            _ => [&text[..], figures],
        };
        lines.extend(remark_lines(*kind, texts, indent, width));
    }
    lines
}

/// A remark's kind, with its text and its figures wrapped beside it from column `indent` on.
pub fn remark_lines(
    kind: Kind,
    texts: [&str; 2],
    indent: usize,
    width: usize,
) -> Vec<Line<'static>> {
    let (mut name, mut lines) = (kind.name(), Vec::new());
    for (text, style) in texts.into_iter().zip([theme::PLAIN, theme::QUIET]) {
        for line in wrap(text, width.saturating_sub(indent)) {
            let name = pad(std::mem::take(&mut name), indent);
            lines.push(Span::styled(name, theme::of_remark(kind)) + Span::styled(line, style));
        }
    }
    lines
}

fn next_steps(moment: &Moment<'_>) -> Line<'static> {
    let edit = match moment.run.outline().swept.first() {
        Some(param) => format!("change {param}"),
        None => "edit and run again".to_owned(),
    };
    let (report, processes) = (("E", "write a report"), ("1", "see the processes"));
    let steps = match (moment.can_rerun, moment.results.failed_trials) {
        (true, 0) => [("e", &edit[..]), ("P", "find out why"), report],
        (true, _) => [("o", "mend the scenario"), ("r", "run again"), processes],
        (false, _) => [processes, ("0", "go to the start"), report],
    };
    let mut line = Line::from(Span::styled("Try next:", theme::STRONG));
    for (key, what) in steps {
        line.push_span(Span::styled(format!("   {key}"), theme::ACCENT));
        line.push_span(format!(" {what}"));
    }
    line
}
