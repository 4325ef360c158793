//! A table's columns, and how they share its width.

use std::ops::RangeInclusive;

pub struct Column {
    pub name: String,
    pub kind: Kind,
    widths: RangeInclusive<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// Right-aligned like a figure, but not one to sort by.
    Id,
    Figure,
    Rest,
}

impl Column {
    fn new(name: &str, kind: Kind, widths: RangeInclusive<usize>) -> Self {
        let name = name.to_owned();
        Self { name, kind, widths }
    }

    /// A column as wide as its cells, up to the end of `widths`, and cut to the start if room is short.
    pub fn text(name: &str, widths: RangeInclusive<usize>) -> Self {
        Self::new(name, Kind::Text, widths)
    }

    pub fn id(name: &str, least: usize) -> Self {
        Self::new(name, Kind::Id, least..=usize::MAX)
    }

    /// A figure is never cut. `least` keeps the column still while live figures change.
    pub fn figure(name: &str, least: usize) -> Self {
        Self::new(name, Kind::Figure, least..=usize::MAX)
    }

    /// Takes what the others leave. Text is cut to leave it `wanted`.
    pub fn rest(wanted: usize) -> Self {
        Self::new("", Kind::Rest, wanted..=usize::MAX)
    }
}

/// Each column's width, or 0 where it is left out. `contents` are the widths of the widest cells.
/// Columns are dropped from the right, but figures scroll to keep the one at `cursor` in view.
pub fn widths(
    columns: &[Column],
    contents: &[usize],
    room: usize,
    gap: usize,
    cursor: usize,
) -> Vec<usize> {
    let narrowest = |(column, &content): (&Column, &usize)| match column.kind {
        Kind::Text => content.min(*column.widths.start()),
        Kind::Id | Kind::Figure => content.max(*column.widths.start()),
        Kind::Rest => 0,
    };
    let mut widths = Vec::from_iter(columns.iter().zip(contents).map(narrowest));
    let used = |widths: &[usize]| -> usize {
        let placed = widths.iter().filter(|width| **width > 0);
        placed.map(|width| width + gap).sum()
    };
    let of_kind = |kind| (0..columns.len()).filter(move |&index| columns[index].kind == kind);
    let before_cursor = of_kind(Kind::Figure).filter(|index| *index < cursor);
    for index in (cursor + 1..columns.len()).rev().chain(before_cursor) {
        if used(&widths) > room {
            widths[index] = 0;
        }
    }
    let rest = of_kind(Kind::Rest).next();
    let reserved = rest.map_or(0, |index| *columns[index].widths.start());
    for _ in used(&widths) + reserved..room {
        let widest = |index: usize| contents[index].min(*columns[index].widths.end());
        let cut = of_kind(Kind::Text).filter(|&index| (1..widest(index)).contains(&widths[index]));
        let Some(index) = cut.min_by_key(|&index| widths[index]) else {
            break;
        };
        widths[index] += 1;
    }
    if let Some(index) = rest {
        widths[index] = room.saturating_sub(used(&widths) + gap);
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_before_figures_are_dropped_and_the_cursor_stays() {
        let [a, b] = ["a", "b"].map(|name| Column::figure(name, 5));
        let columns = [Column::text("", 4..=20), a, b, Column::rest(3)];
        let within = |room, cursor| widths(&columns, &[30, 2, 7, 0], room, 1, cursor);
        assert_eq!(within(50, 0), [20, 5, 7, 14]);
        assert_eq!(within(26, 0), [8, 5, 7, 2]);
        assert_eq!(within(14, 0), [4, 5, 0, 2]);
        assert_eq!(within(14, 2), [4, 0, 7, 0]);
    }
}
