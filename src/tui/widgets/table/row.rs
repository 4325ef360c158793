//! What a table shows: rows of cells.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::tui::theme::Fill;
use crate::tui::widgets::{bar, clipped};

/// A shorter bar says too little.
const SHORTEST_BAR: usize = 3;

#[derive(Default)]
pub struct Row<'a> {
    pub cells: Vec<Cell<'a>>,
    /// Follows the cells, across all the columns that they leave.
    pub tail: Option<Cell<'a>>,
    pub style: Style,
}

impl<'a> Row<'a> {
    pub fn new(cells: impl IntoIterator<Item = impl Into<Cell<'a>>>) -> Self {
        Self::default().and(cells)
    }

    pub fn and(mut self, cells: impl IntoIterator<Item = impl Into<Cell<'a>>>) -> Self {
        self.cells.extend(cells.into_iter().map(Into::into));
        self
    }

    pub fn tail(mut self, tail: impl Into<Cell<'a>>) -> Self {
        self.tail = Some(tail.into());
        self
    }

    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

#[derive(Default)]
pub struct Cell<'a> {
    /// The whole text, which sets the column's width and is what a filter searches.
    pub line: Line<'a>,
    /// What the cell is sorted by.
    pub value: Option<f64>,
    fit: Option<Box<dyn Fn(usize) -> Line<'a> + 'a>>,
}

impl<'a, Text: Into<Line<'a>>> From<Text> for Cell<'a> {
    fn from(text: Text) -> Self {
        Self {
            line: text.into(),
            ..Self::default()
        }
    }
}

impl<'a> Cell<'a> {
    pub fn figure(value: Option<f64>, text: String) -> Self {
        Self {
            value,
            ..text.into()
        }
    }

    /// A cell that `fit` draws for the width that its column gets, where others are only cut.
    pub fn fitted<Text: Into<Line<'a>>>(
        whole: impl Into<Line<'a>>,
        fit: impl Fn(usize) -> Text + 'a,
    ) -> Self {
        Self {
            fit: Some(Box::new(move |width| fit(width).into())),
            ..whole.into().into()
        }
    }

    /// A stacked bar, whose column a total of `full` would fill.
    pub fn bar(parts: Vec<(f64, Fill)>, full: f64) -> Self {
        Self::fitted("", move |width| match width {
            SHORTEST_BAR.. => bar(&parts, full, width),
            _ => Vec::<Span<'_>>::new(),
        })
    }

    pub(super) fn within(self, width: usize) -> Line<'a> {
        clipped(self.fit.map_or(self.line, |fit| fit(width)), width)
    }
}
