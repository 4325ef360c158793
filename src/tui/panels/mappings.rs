//! Where the selected process's memory is: a row for each of its mappings.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::analysis::run::{Mapping, Process};
use crate::event::MappingSize;
use crate::text::wrap;
use crate::tui::columns::{duration, signed_kib};
use crate::tui::moment::Moment;
use crate::tui::rows::ProcessTable;
use crate::tui::shown::Shown;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Cell, Column, Row, Table, TableState};
use crate::units::{NOT_MEASURED, short_kib};

pub const COLUMNS: [&str; 5] = ["RES", "PSS", "private", "shared", "growth"];
/// The table starts as if `s` had been pressed this often, sorted by PSS.
pub const SORT_PRESSES: usize = 2;
const COMMAND_LINES: usize = 3;
const UNREAD: &str = "Its mappings have not been read. They are read within the budget for PSS once a trial is a second old, and at once at a mark, which m makes. That needs the process's own user, or root.";

fn row(name: &str, size: MappingSize, before: Option<MappingSize>) -> Row<'_> {
    let sizes = [size.resident, size.pss, size.private, size.shared()];
    let growth = before.map(|before| size.pss as f64 - before.pss as f64);
    let growth_text = growth.map_or(NOT_MEASURED.to_owned(), signed_kib);
    Row::new([Cell::fitted(name, |width| end_of(name, width))])
        .and(sizes.map(|kib| Cell::figure(Some(kib as f64), short_kib(kib))))
        .and([Cell::figure(growth, growth_text)])
}

/// A path that is too long keeps its end, which is the file's name.
fn end_of(name: &str, columns: usize) -> String {
    if name.width() <= columns {
        return name.to_owned();
    }
    let mut ends = name.char_indices().map(|(at, _)| &name[at..]);
    let end = ends.find(|end| end.width() < columns);
    format!("…{}", end.unwrap_or_default())
}

/// Includes the mappings that have gone since `before`, so that the growth adds up.
fn rows<'a>(now: &'a [Mapping], before: Option<&'a [Mapping]>) -> Vec<Row<'a>> {
    let size_in = |mappings: &[Mapping], name: &str| {
        let found = mappings.iter().find(|mapping| *mapping.name == *name);
        found.map(|mapping| mapping.size)
    };
    let gone = (before.unwrap_or_default().iter()).filter(|old| size_in(now, &old.name).is_none());
    let row = |Mapping { name, .. }: &'a Mapping| {
        let size = |mappings| size_in(mappings, name).unwrap_or_default();
        row(name, size(now), before.map(size))
    };
    now.iter().chain(gone).map(row).collect()
}

/// What growth is counted from, and the words for that.
fn baseline<'a>(shown: &Shown<'a>, process: &'a Process) -> Option<(&'a [Mapping], String)> {
    if let Some((time, mark)) = shown.mark() {
        if process.born > *time {
            return Some((&[], format!("{}, before it was born", mark.name)));
        }
        if let Some((read, mappings)) = process.mappings.until(*time).last() {
            let since = format!("{}, as read at {}", mark.name, duration(*read));
            return Some((mappings, since));
        }
    }
    let (read, mappings) = process.mappings.all().first()?;
    let since = format!("the first reading, at {}", duration(*read));
    Some((mappings, since))
}

pub fn draw(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    processes: &mut ProcessTable,
    state: &mut TableState,
) {
    let selected = moment.shown.and_then(|shown| {
        // Keeps the selection on its process, or on its row in a new trial.
        processes.rows(&shown);
        Some((shown, processes.selected_process(moment)?))
    });
    let Some((shown, process)) = selected else {
        let why = "The process is not there at this moment.";
        return pane.panel("Mappings", []).notice(why);
    };
    let name = shown.trial.roles[process.role].qualify(&process.name);
    let time = shown.details_time(process);
    let command = process.command(time).unwrap_or_default();
    let command = wrap(command, pane.width.saturating_sub(4)).into_iter();
    let indented = |line| Line::styled(format!(" {line}"), theme::ACCENT);
    let title = format!("Mappings of {name} (pid {})", process.pid);
    let figures = COLUMNS.map(|name| Column::figure(name, 8));
    let columns = [Column::text("MAPPING", 8..=usize::MAX)].into_iter();
    let mut table = Table {
        legend: vec![Span::raw(" Esc back ")],
        why_empty: UNREAD.into(),
        above: command.take(COMMAND_LINES).map(indented).collect(),
        ..Table::new(title, columns.chain(figures))
    };
    let Some((read, mappings)) = process.mappings.until(time).last() else {
        return table.draw_sorted(pane, state, Vec::new());
    };
    let (before, since) = baseline(&shown, process).unzip();
    let sum = |all: &[Mapping]| (all.iter()).fold(MappingSize::default(), |sum, it| sum + it.size);
    table.pinned = Some(row("all", sum(mappings), before.map(sum)).style(theme::STRONG));
    let (read, since) = (duration(*read), since.unwrap_or_default());
    let note = format!(" Read at {read}; growth is since {since}.");
    table.below.push(Line::styled(note, theme::QUIET));
    table.draw_sorted(pane, state, rows(mappings, before));
}
