//! What is wrong with the node, at the top of its screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::analysis::beam::findings::Finding;
use crate::tui::theme;
use crate::tui::widgets::{panel, put_all, wrapped};

/// The rows that the panel takes, of at most `most`.
pub fn height(findings: &[Finding], width: u16, most: usize) -> usize {
    let rows = |with_advice| lines(findings, width, with_advice).len() + 2;
    match findings {
        [] => 0,
        _ if rows(true) <= most / 2 => rows(true),
        _ => rows(false).min(most),
    }
}

pub fn draw(buffer: &mut Buffer, area: Rect, findings: &[Finding]) {
    let mut shown = lines(findings, area.width, true);
    let mut legend = Vec::new();
    if shown.len() + 2 > area.height.into() {
        shown = lines(findings, area.width, false);
        legend.push(match shown.len() + 2 > area.height.into() {
            true => Span::styled(format!(" z: all {} ", findings.len()), theme::DOUBT),
            false => Span::styled(" z: what to look at next ", theme::QUIET),
        });
    }
    let inside = panel(buffer, area, "What is wrong", legend);
    put_all(buffer, inside, shown);
}

fn lines(findings: &[Finding], width: u16, with_advice: bool) -> Vec<Line<'static>> {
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
