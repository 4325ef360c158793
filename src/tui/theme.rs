//! One colour for each meaning, from the terminal's own palette. Each also has a marker or a shade,
//! for a terminal without colours.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use crate::analysis::answer::Kind;
use crate::analysis::expect::Verdict;
use crate::event::{Exit, Outcome};
use crate::plot::Ink;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const QUIET: Style = Style::new().fg(Color::DarkGray);
pub const ACCENT: Style = STRONG.fg(Color::Cyan);
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const CHOSEN: Style = ACCENT.add_modifier(Modifier::REVERSED);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);

/// Blocks that fill one to eight eighths of a cell, from the bottom.
pub const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A part of a stacked bar or chart.
#[derive(Clone, Copy)]
pub struct Fill {
    pub name: &'static str,
    pub glyph: char,
    pub style: Style,
}

/// The glyph leaves a line free, which keeps the bars of neighbouring rows apart.
const fn fill(name: &'static str, colour: Color) -> Fill {
    Fill {
        name,
        glyph: '▇',
        style: Style::new().fg(colour),
    }
}

pub const RESIDENT: [Fill; 3] = [
    fill("RSan", Color::Blue),
    fill("RSsh", Color::Magenta),
    fill("RSfd", Color::Yellow),
];
pub const CPU: [Fill; 2] = [fill("user", Color::Green), fill("system", Color::Red)];
pub const TRUE_USE: [Fill; 3] = [
    fill("PSS", Color::Cyan),
    fill("uncertain", Color::Yellow),
    fill("rest of RES", Color::DarkGray),
];
pub const SPIN: [Fill; 3] = [
    fill("work", Color::Green),
    fill("spin", Color::Yellow),
    fill("not split", Color::DarkGray),
];
pub const AMOUNT: Fill = fill("", Color::Cyan);
pub const GAP: Fill = Fill {
    name: "between trials",
    glyph: '┊',
    style: QUIET,
};

/// The shade that stands for a fill's colour where there is none.
pub fn shade(colour: Color) -> char {
    match colour {
        Color::Magenta => '▓',
        Color::Red | Color::Yellow => '▒',
        Color::DarkGray => '░',
        _ => '█',
    }
}

pub fn legend_entry((glyph, style): (char, Style), words: &str) -> Line<'static> {
    Span::styled(format!(" {glyph}"), style) + Span::raw(format!(" {words} "))
}

pub fn legend(fills: &[Fill]) -> Vec<Span<'static>> {
    let entry = |fill: &Fill| legend_entry((fill.glyph, fill.style), fill.name);
    fills.iter().flat_map(entry).collect()
}

pub fn marker(ink: Ink) -> (char, Style) {
    const SERIES: [(char, Color); 6] = [
        ('●', Color::Cyan),
        ('◆', Color::Magenta),
        ('▲', Color::Green),
        ('■', Color::Yellow),
        ('▼', Color::Blue),
        ('×', Color::Red),
    ];
    match ink {
        // After six series, the shapes repeat in other colours.
        Ink::Series(rank) => (
            SERIES[rank % 6].0,
            Style::new().fg(SERIES[(rank + rank / 6) % 6].1),
        ),
        Ink::Faint => ('○', QUIET),
    }
}

pub fn of_remark(kind: Kind) -> Style {
    match kind {
        Kind::Claim(Verdict::Holds) => GOOD,
        Kind::Claim(Verdict::Inconclusive) | Kind::Warning => WARNING,
        Kind::Claim(Verdict::Fails) | Kind::Trial(_) | Kind::Error => BAD,
    }
}

pub fn of_outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Ok => GOOD,
        _ if outcome.is_failure() => BAD,
        _ => WARNING,
    }
}

pub fn of_exit(exit: Option<Exit>) -> Style {
    match exit {
        None | Some(Exit::SUCCESS) => QUIET,
        Some(_) => BAD,
    }
}
