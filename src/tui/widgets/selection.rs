//! A selected row, and the scrolling that keeps it in view.

use std::ops::Range;

use crate::tui::keymap::{Motion, Way};

#[derive(Debug, Clone, Copy, Default)]
pub struct Selection {
    pub index: usize,
    first: usize,
    /// The sizes of the list and the page, as last drawn.
    length: usize,
    page: usize,
}

impl Selection {
    pub fn at(index: usize, length: usize) -> Self {
        Self {
            index,
            length,
            ..Self::default()
        }
    }

    pub fn go(&mut self, motion: Motion) {
        let (distance, way) = match motion {
            Motion::Line(way) => (1, way),
            Motion::Page(way) => (self.page.max(1), way),
            Motion::End(way) => (self.length, way),
        };
        self.index = way.step(self.index, distance, self.length);
    }

    /// The rows to draw, scrolled so that the selected one is among them.
    pub fn window(&mut self, length: usize, page: usize) -> Range<usize> {
        self.index = self.index.min(length.saturating_sub(1));
        let lowest = (self.index + 1).saturating_sub(page.max(1));
        self.first = (self.first.clamp(lowest, self.index)).min(length.saturating_sub(page));
        (self.length, self.page) = (length, page);
        self.first..length.min(self.first + page)
    }

    /// The rows to draw of a text with no selection, where the index is the first row shown.
    pub fn scrolled(&mut self, length: usize, page: usize) -> Range<usize> {
        (self.length, self.page) = (length.saturating_sub(page) + 1, page);
        self.index = self.index.min(self.length - 1);
        self.index..length.min(self.index + page)
    }

    pub fn is_at_end(&self) -> bool {
        self.index >= self.length.saturating_sub(1)
    }

    /// The position, such as "3/40", if not all rows are in view.
    pub fn position(&self) -> String {
        match self.length > self.page {
            true => format!(" {}/{} ", self.index + 1, self.length),
            false => String::new(),
        }
    }
}

impl Way {
    /// The next index this way, going round from one end of `0..length` to the other.
    pub fn around(self, index: usize, length: usize) -> usize {
        match self {
            Self::Back => (index + length - 1) % length,
            Self::On => (index + 1) % length,
        }
    }

    /// The index moved by `distance`, and kept within `0..length`.
    pub fn step(self, index: usize, distance: usize, length: usize) -> usize {
        match self {
            Self::Back => index.saturating_sub(distance),
            Self::On => index.saturating_add(distance),
        }
        .min(length.saturating_sub(1))
    }
}
