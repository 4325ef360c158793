//! A part of the frame that is being drawn. Whatever is drawn in it is cut to it, so a pane of any
//! size will do, and an empty one hides its panel.

use std::cell::RefCell;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::{clipped, wrapped};
use crate::text::{clip, printable};
use crate::tui::theme;

const FRAME: Block<'_> = Block::bordered().border_type(BorderType::Rounded);

#[derive(Clone, Copy)]
pub struct Pane<'a> {
    frame: &'a RefCell<Buffer>,
    x: usize,
    y: usize,
    pub width: usize,
    pub height: usize,
}

pub fn frame(width: u16, height: u16, draw: impl FnOnce(Pane<'_>)) -> Buffer {
    let frame = RefCell::new(Buffer::empty(Rect::new(0, 0, width, height)));
    draw(Pane {
        frame: &frame,
        x: 0,
        y: 0,
        width: width.into(),
        height: height.into(),
    });
    frame.into_inner()
}

pub fn text_of(frame: &Buffer) -> String {
    let row = |cells: &[Cell]| {
        let (mut line, mut column) = (String::new(), 0);
        // A wide letter is followed by a blank cell, which is no part of the text.
        while let Some(cell) = cells.get(column) {
            line += cell.symbol();
            column += cell.symbol().width().max(1);
        }
        line.trim_end().to_owned() + "\n"
    };
    let width = usize::from(frame.area.width).max(1);
    frame.content.chunks(width).map(row).collect()
}

impl Pane<'_> {
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    pub fn part(self, [x, y]: [usize; 2], [width, height]: [usize; 2]) -> Self {
        let (x, y) = (x.min(self.width), y.min(self.height));
        Self {
            frame: self.frame,
            x: self.x + x,
            y: self.y + y,
            width: width.min(self.width - x),
            height: height.min(self.height - y),
        }
    }

    pub fn hidden(self) -> Self {
        self.part([0, 0], [0, 0])
    }

    pub fn inner(self, x: usize, y: usize) -> Self {
        let width = self.width.saturating_sub(2 * x);
        self.part([x, y], [width, self.height.saturating_sub(2 * y)])
    }

    /// The lower border of the panel whose inside this is.
    pub fn border_below(mut self) -> Self {
        (self.y, self.height) = (self.y + self.height, self.height.min(1));
        self
    }

    pub fn split_top(self, rows: usize) -> (Self, Self) {
        let top = self.part([0, 0], [self.width, rows]);
        (top, self.part([0, rows], [self.width, self.height]))
    }

    pub fn split_bottom(self, rows: usize) -> (Self, Self) {
        self.split_top(self.height.saturating_sub(rows))
    }

    pub fn split_left(self, columns: usize) -> (Self, Self) {
        let left = self.part([0, 0], [columns, self.height]);
        (left, self.part([columns, 0], [self.width, self.height]))
    }

    pub fn halves(self) -> (Self, Self) {
        self.split_left(self.width.div_ceil(2))
    }

    fn area(self) -> Rect {
        let [x, y, width, height] = [self.x, self.y, self.width, self.height].map(|it| it as u16);
        Rect::new(x, y, width, height)
    }

    pub fn render(self, widget: impl Widget) {
        widget.render(self.area(), &mut self.frame.borrow_mut());
    }

    pub fn with_cell(self, place: [usize; 2], change: impl FnOnce(&mut Cell)) {
        if let Some(position) = self.part(place, [1, 1]).area().positions().next() {
            change(&mut self.frame.borrow_mut()[position]);
        }
    }

    /// Draws a glyph or a label of our own. Other people's text goes through `put`.
    pub fn write(self, place: [usize; 2], text: impl ToString, style: Style) {
        let row = self.part(place, [self.width, 1]);
        row.render(Span::styled(text.to_string(), style));
    }

    pub fn put<'a>(self, row: usize, line: impl Into<Line<'a>>) {
        let row = self.part([0, row], [self.width, 1]);
        row.render(clipped(line.into(), self.width));
    }

    /// Draws two lines at the ends of the first row. If both do not fit, `left` is cut.
    pub fn put_apart(self, left: Line<'_>, right: Line<'_>) {
        let (start, end) = self.split_left(self.width.saturating_sub(right.width()));
        start.put(0, left);
        end.put(0, right);
    }

    /// Draws lines from the top, and returns the rows below them.
    pub fn put_all<'a>(self, lines: impl IntoIterator<Item: Into<Line<'a>>>) -> Self {
        let lines = lines.into_iter().take(self.height);
        lines.fold(self, |rest, line| {
            rest.put(0, line);
            rest.split_top(1).1
        })
    }

    /// Draws lines at the bottom, and returns the rows above them.
    pub fn put_below(self, lines: Vec<Line<'_>>) -> Self {
        let (rest, bottom) = self.split_bottom(lines.len());
        bottom.put_all(lines);
        rest
    }

    /// Says why a panel is empty.
    pub fn notice(self, text: &str) {
        let lines = wrapped(text, self.width.saturating_sub(2), theme::QUIET);
        let (_, middle) = self.split_top(self.height.saturating_sub(lines.len()) / 2);
        middle.put_all(lines.into_iter().map(Line::centered));
    }

    /// Draws the frame, and returns the inside. A legend that does not fit is packed closer, and is
    /// dropped before the title is cut.
    pub fn panel<'a>(self, title: &str, legend: impl IntoIterator<Item = Span<'a>>) -> Self {
        let title = clip(&printable(title), self.width.saturating_sub(4));
        let room = self.width.saturating_sub(title.width() + 4);
        let mut legend = Line::from_iter(legend).right_aligned();
        if legend.width() > room {
            for span in legend.spans.iter_mut().skip(1) {
                span.content = span.content.trim_start().to_owned().into();
            }
        }
        let fits = legend.width() <= room;
        let block = FRAME.border_style(theme::QUIET).title_style(Style::reset());
        let block = block.title(Span::styled(format!(" {title} "), theme::STRONG));
        self.render(if fits { block.title(legend) } else { block });
        self.inner(1, 1)
    }

    /// Draws a panel in the middle, and returns its inside, of `width` by `height` if that fits.
    pub fn popup(self, title: &str, hints: &str, width: usize, height: usize) -> Self {
        let (width, height) = (width + 4, height + 2);
        let free = [
            self.width.saturating_sub(width),
            self.height.saturating_sub(height),
        ];
        let popup = self.part(free.map(|cells| cells.div_ceil(2)), [width, height]);
        let hints = Line::styled(format!(" {hints} "), Style::reset()).right_aligned();
        let block = FRAME.border_style(theme::ACCENT).title_bottom(hints);
        popup.render(Clear);
        popup.render(block.title(format!(" {} ", printable(title))));
        popup.inner(2, 1)
    }
}
