//! What is wrong with the node, at the top of its screen.

use ratatui::text::{Line, Span};

use crate::analysis::beam::findings::Finding;
use crate::tui::theme;
use crate::tui::widgets::{Pane, wrapped};

/// The rows that the panel takes, of at most `most`.
pub fn height(findings: &[Finding], width: usize, most: usize) -> usize {
    let rows = |with_advice| lines(findings, width, with_advice).len() + 2;
    match findings {
        [] => 0,
        _ if rows(true) <= most / 2 => rows(true),
        _ => rows(false).min(most),
    }
}

pub fn draw(pane: Pane<'_>, findings: &[Finding]) {
    let mut shown = lines(findings, pane.width, true);
    let mut legend = Vec::new();
    if shown.len() + 2 > pane.height {
        shown = lines(findings, pane.width, false);
        legend.push(match shown.len() + 2 > pane.height {
            true => Span::styled(format!(" z: all {} ", findings.len()), theme::WARNING),
            false => Span::styled(" z: what to look at next ", theme::QUIET),
        });
    }
    let inside = pane.panel("What is wrong", legend);
    inside.put_all(shown);
}

fn lines(findings: &[Finding], width: usize, with_advice: bool) -> Vec<Line<'static>> {
    let width = width.saturating_sub(4);
    let of_finding = |finding: &Finding| {
        let mut lines = wrapped(&finding.sentence, width, theme::PLAIN);
        if with_advice {
            lines.extend(wrapped(finding.next, width, theme::QUIET));
        }
        for (index, line) in lines.iter_mut().enumerate() {
            let mark = if index == 0 { "! " } else { "  " };
            line.spans.insert(0, Span::styled(mark, theme::BAD));
        }
        lines
    };
    findings.iter().flat_map(of_finding).collect()
}
