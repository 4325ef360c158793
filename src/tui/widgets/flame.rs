//! A flame graph that grows downwards, with a cursor, a zoom and a search.

use std::ops::Range;

use ratatui::style::{Modifier, Style};
use ratatui::text::Span;

use super::Pane;
use crate::analysis::profile::flame::{Flame, Frame};
use crate::event::FunctionKind;
use crate::text::pad;
use crate::tui::keymap::{Motion, Way};
use crate::tui::theme;

/// The selected and the zoomed frame, by their indices in the graph.
#[derive(Default)]
pub struct FlameView {
    pub selected: usize,
    /// The frame that fills the width.
    pub zoomed: usize,
}

pub fn matches(frame: &Frame<'_>, lowercase_search: &str) -> bool {
    !lowercase_search.is_empty() && frame.name.to_lowercase().contains(lowercase_search)
}

impl FlameView {
    /// The graph may have been replaced by a later profile.
    pub fn fit(&mut self, flame: &Flame<'_>) {
        if self.selected.max(self.zoomed) >= flame.frames.len() {
            *self = Self::default();
        }
        if flame.ancestors(self.selected).all(|it| it != self.zoomed) {
            self.zoomed = self.selected;
        }
    }

    /// Up is the caller, and down is the widest callee.
    pub fn go(&mut self, motion: Motion, flame: &Flame<'_>) {
        let (steps, way) = match motion {
            Motion::Line(way) => (1, way),
            Motion::Page(way) => (10, way),
            Motion::End(way) => (flame.frames.len(), way),
        };
        let path = std::iter::successors(Some(self.selected), |&index| match way {
            Way::Back => flame.frames[index].parent,
            Way::On => flame.frames[index].children.first().copied(),
        });
        self.selected = path.take(steps + 1).last().unwrap_or_default();
    }

    /// Selects the neighbour in the same row.
    pub fn go_sideways(&mut self, way: Way, Flame { frames, .. }: &Flame<'_>) {
        let is_in_row = |index: &usize| {
            frames[*index].depth == frames[self.selected].depth
                && (self.selected == self.zoomed
                    || is_within(&frames[*index], &frames[self.zoomed]))
        };
        let mut row = Vec::from_iter((0..frames.len()).filter(is_in_row));
        row.sort_by_key(|&index| frames[index].start);
        if let Some(place) = row.iter().position(|&index| index == self.selected) {
            self.selected = row[way.step(place, 1, row.len())];
        }
    }

    /// Selects the next frame that matches, from the widest to the narrowest.
    pub fn find_next(&mut self, search: &str, Flame { frames, .. }: &Flame<'_>) {
        let mut found =
            Vec::from_iter((0..frames.len()).filter(|&it| matches(&frames[it], search)));
        found.sort_by_key(|&index| std::cmp::Reverse(frames[index].total));
        let after = found.iter().skip_while(|it| **it != self.selected).nth(1);
        if let Some(&next) = after.or(found.first()) {
            (self.selected, self.zoomed) = (next, 0);
        }
    }

    pub fn draw(&self, pane: Pane<'_>, flame: &Flame<'_>, search: &str) {
        let (zoomed, selected) = (&flame.frames[self.zoomed], &flame.frames[self.selected]);
        // Keeps some callees of the selection in view.
        let wanted = selected.depth + 1 + pane.height / 3;
        let first_row = wanted.saturating_sub(pane.height).min(selected.depth);
        let column = |time: u64| {
            let share = time.saturating_sub(zoomed.start) as f64 / zoomed.total.max(1) as f64;
            (share.min(1.0) * pane.width as f64).round() as usize
        };
        let draw = |frame: &Frame<'_>, columns: Range<usize>, style: Style| {
            let (Some(row), width @ 1..) = (frame.depth.checked_sub(first_row), columns.len())
            else {
                return;
            };
            let text = format!("▏{}", pad(frame.name, width - 1));
            let place = pane.part([columns.start, row], [width, 1]);
            place.put(0, Span::styled(text, style));
        };
        let columns = |frame: &Frame<'_>| {
            column(frame.start)..column(frame.start.saturating_add(frame.total))
        };
        for index in flame.ancestors(self.zoomed).skip(1) {
            draw(&flame.frames[index], 0..pane.width, theme::QUIET);
        }
        for frame in flame.frames.iter().filter(|frame| is_within(frame, zoomed)) {
            draw(frame, columns(frame), style(frame, search));
        }
        // However narrow the selection is, it gets a cell.
        let start = columns(selected).start.min(pane.width.saturating_sub(1));
        let end = columns(selected).end.max(start + 1).min(pane.width);
        let marks = Modifier::REVERSED | Modifier::BOLD | Modifier::UNDERLINED;
        draw(selected, start..end, Style::reset().add_modifier(marks));
    }
}

fn is_within(frame: &Frame<'_>, outer: &Frame<'_>) -> bool {
    let span = outer.start..outer.start.saturating_add(outer.total);
    frame.depth >= outer.depth && span.contains(&frame.start)
}

fn style(frame: &Frame<'_>, search: &str) -> Style {
    let colour = match frame.kind {
        _ if matches(frame, search) => theme::WARNING.add_modifier(Modifier::BOLD),
        _ if !search.is_empty() => theme::QUIET,
        FunctionKind::Program | FunctionKind::Idle => theme::AMOUNT.style,
        FunctionKind::Native => theme::CPU[0].style,
        FunctionKind::Kernel => theme::CPU[1].style,
        FunctionKind::Erlang | FunctionKind::Script => theme::RESIDENT[1].style,
        FunctionKind::Library | FunctionKind::Unnamed => theme::RESIDENT[0].style,
    };
    colour.patch(theme::SELECTED)
}
