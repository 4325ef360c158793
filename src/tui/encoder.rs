//! The difference between two frames, as few bytes for a terminal. ratatui's own encoder moves the
//! cursor by absolute position and sends both colours at each change, which takes twice as many.

use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use crate::text::join;

/// The theme's colours, each with the basic code that every terminal knows.
const COLOURS: [(Color, u8); 7] = [
    (Color::Red, 31),
    (Color::Green, 32),
    (Color::Yellow, 33),
    (Color::Blue, 34),
    (Color::Magenta, 35),
    (Color::Cyan, 36),
    (Color::DarkGray, 90),
];
const MODIFIERS: [(Modifier, u8); 3] = [
    (Modifier::BOLD, 1),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
];

#[derive(Clone, Copy, Default, PartialEq)]
struct Pen {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl Pen {
    /// The nearest pen to this one that draws the cell. A plain space shows only its background.
    fn for_cell(self, cell: &Cell) -> Self {
        let marks_spaces = Modifier::REVERSED | Modifier::UNDERLINED;
        let is_blank =
            cell.symbol() == " " && !(cell.modifier | self.modifier).intersects(marks_spaces);
        let (fg, modifier) = match is_blank {
            true => (self.fg, self.modifier),
            false => (cell.fg, cell.modifier),
        };
        let bg = cell.bg;
        Self { fg, bg, modifier }
    }
}

#[derive(Default)]
struct Encoder {
    text: String,
    pen: Pen,
    /// The cursor's place; `None` where terminals may disagree on it.
    cursor: Option<(u16, u16)>,
}

/// The text leaves the terminal with its default colours, and expects to find it so.
pub fn changes(shown: &Buffer, frame: &Buffer) -> String {
    let mut encoder = Encoder::default();
    for (x, y, cell) in shown.diff(frame) {
        encoder.go(frame, x, y);
        encoder.take(encoder.pen.for_cell(cell));
        encoder.text.push_str(cell.symbol());
        let is_narrow = cell.symbol().chars().count() == 1 && cell.symbol().width() == 1;
        encoder.cursor = (is_narrow && x + 1 < frame.area.width).then_some((x + 1, y));
    }
    encoder.take(Pen::default());
    encoder.text
}

impl Encoder {
    fn go(&mut self, frame: &Buffer, x: u16, y: u16) {
        // Writing to a string cannot fail.
        let _ = match self.cursor {
            Some((from, row)) if row == y && from <= x => {
                let between = || (from..x).map(|x| &frame[(x, y)]);
                let is_cheap =
                    |cell: &Cell| cell.symbol().len() == 1 && self.pen.for_cell(cell) == self.pen;
                if x - from < 4 && between().all(is_cheap) {
                    self.text.extend(between().map(Cell::symbol));
                    return;
                }
                write!(self.text, "\x1b[{}C", x - from)
            }
            _ => write!(self.text, "\x1b[{};{}H", y + 1, x + 1),
        };
    }

    fn take(&mut self, pen: Pen) {
        let mut old = std::mem::replace(&mut self.pen, pen);
        if old == pen {
            return;
        }
        let mut codes = Vec::new();
        if pen == Pen::default() || !pen.modifier.contains(old.modifier) {
            old = Pen::default();
            codes.extend((pen != old).then_some(0));
        }
        let added = pen.modifier - old.modifier;
        let added = MODIFIERS.iter().filter(|it| added.contains(it.0));
        codes.extend(added.map(|it| it.1));
        codes.extend((pen.fg != old.fg).then(|| foreground(pen.fg)));
        codes.extend((pen.bg != old.bg).then(|| foreground(pen.bg) + 10));
        let _ = write!(self.text, "\x1b[{}m", join(codes, ";"));
    }
}

fn foreground(colour: Color) -> u8 {
    let known = COLOURS.iter().find(|(it, _)| *it == colour);
    known.map_or(39, |(_, code)| *code)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::layout::Rect;
    use ratatui::style::Style;

    use super::*;

    const AREA: Rect = Rect::new(0, 0, 12, 3);

    fn any_frame() -> impl Strategy<Value = Buffer> {
        let colour = || prop::sample::select(vec![Color::Reset, Color::Red, Color::DarkGray]);
        let modifier =
            prop::sample::select(vec![Modifier::empty(), Modifier::BOLD, Modifier::REVERSED]);
        let text = prop::sample::select(vec!["a", "b c", "  ", "█", "日本", "e\u{301}"]);
        let style = (colour(), colour(), modifier)
            .prop_map(|(fg, bg, it)| Style::new().fg(fg).bg(bg).add_modifier(it));
        let write = (0..AREA.width, 0..AREA.height, text, style);
        prop::collection::vec(write, 0..20).prop_map(|writes| {
            let mut frame = Buffer::empty(AREA);
            for (x, y, text, style) in writes {
                // Nothing in the UI writes into the middle of a wide letter.
                let x = if text == "日本" { 0 } else { x.max(4) };
                frame.set_string(x, y, text, style);
            }
            frame
        })
    }

    fn index(colour: Color) -> vt100::Color {
        match colour {
            Color::Red => vt100::Color::Idx(1),
            Color::DarkGray => vt100::Color::Idx(8),
            _ => vt100::Color::Default,
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_terminal_ends_up_showing_the_frame(frames in prop::collection::vec(any_frame(), 4)) {
            let [rows, columns] = [AREA.height, AREA.width].map(|it| it.try_into().unwrap());
            let mut terminal = vt100::Parser::new(rows, columns, 0);
            let mut shown = Buffer::empty(AREA);
            for frame in frames {
                terminal.process(changes(&shown, &frame).as_bytes());
                for place in AREA.positions() {
                    let (wanted, seen) = (&frame[place], terminal.screen().cell(place.y, place.x).unwrap());
                    if seen.is_wide_continuation() {
                        continue;
                    }
                    prop_assert_eq!(seen.contents().trim(), wanted.symbol().trim());
                    prop_assert_eq!(seen.inverse(), wanted.modifier.contains(Modifier::REVERSED));
                    if place.x >= 4 || wanted.symbol() != " " {
                        prop_assert_eq!(seen.bgcolor(), index(wanted.bg));
                    }
                    if wanted.symbol() != " " {
                        prop_assert_eq!(seen.fgcolor(), index(wanted.fg));
                        prop_assert_eq!(seen.bold(), wanted.modifier.contains(Modifier::BOLD));
                    }
                }
                shown = frame;
            }
        }
    }
}
