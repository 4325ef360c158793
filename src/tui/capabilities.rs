//! What the terminal can show. Everything is drawn in Unicode and colour, and then reduced here.

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::Color;

use super::theme::{self, EIGHTHS};

#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub unicode: bool,
    pub colour: bool,
}

impl Capabilities {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable);
        // With no locale set, as often over ssh, assume UTF-8.
        let is_utf8 =
            locale.is_none_or(|locale| locale.to_lowercase().replace('-', "").contains("utf8"));
        let is_console =
            variable("TERM").is_some_and(|term| term == "linux" || term.starts_with("vt"));
        Self {
            unicode: is_utf8 && !is_console,
            colour: variable("NO_COLOR").is_none(),
        }
    }

    pub fn reduce(self, mut frame: Buffer) -> Buffer {
        if self.colour && self.unicode {
            return frame;
        }
        for cell in &mut frame.content {
            shade(cell);
            if !self.colour {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
            if !self.unicode && !cell.symbol().is_ascii() {
                let glyph = cell.symbol().chars().next();
                cell.set_char(glyph.and_then(stand_in).unwrap_or('?'));
            }
        }
        frame
    }
}

/// Turns a block of colour into its shade. Shades have no partial blocks, so a cell gets the shade
/// that covers most of it.
fn shade(cell: &mut Cell) {
    let glyph = cell.symbol().chars().next();
    let Some((eighths, _)) = (1..).zip(EIGHTHS).find(|(_, it)| Some(*it) == glyph) else {
        return;
    };
    let below = theme::shade(cell.fg);
    match (eighths, cell.bg) {
        (..7, Color::Reset) if below == '█' => {}
        (4.., _) => drop(cell.set_char(below)),
        (_, Color::Reset) => drop(cell.set_char(' ')),
        (_, above) => drop(cell.set_char(theme::shade(above)).set_fg(above)),
    }
    cell.bg = Color::Reset;
}

/// Replaces our own symbols with ASCII in text outside the UI. Other non-ASCII letters are kept.
pub fn spell_in_ascii(text: &str) -> String {
    let spell = |glyph| stand_in(glyph).unwrap_or(glyph);
    text.replace('±', "+/-").chars().map(spell).collect()
}

/// The ASCII replacement for a glyph. Glyphs that mean different things get different ones.
fn stand_in(glyph: char) -> Option<char> {
    const STAND_INS: [(&str, char); 22] = [
        ("─╌−", '-'),
        ("│┊", '|'),
        ("╭╮╰╯└├┤┬┴±", '+'),
        ("█▇▆▅▉▊▋▌■", '#'),
        ("▄▃▂▁", '_'),
        ("▍▎▏", '|'),
        ("▓━", '='),
        ("▒", '%'),
        ("░", ':'),
        ("●", 'o'),
        ("◆·", '*'),
        ("▲↑", '^'),
        ("▼↓", 'v'),
        ("▸▶→≥»", '>'),
        ("╲", '\\'),
        ("╱", '/'),
        ("←", '<'),
        ("×", 'x'),
        ("µ", 'u'),
        ("²", '2'),
        ("…≈", '~'),
        ("○", '@'),
    ];
    let is_braille = ('\u{2800}'..='\u{28ff}').contains(&glyph);
    let listed = STAND_INS.iter().find(|(glyphs, _)| glyphs.contains(glyph));
    (listed.map(|(_, ascii)| *ascii)).or(is_braille.then_some('.'))
}
