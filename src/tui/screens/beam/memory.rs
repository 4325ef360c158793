//! A node's memory, as the OS and as the VM count it, and its counters.

use ratatui::text::Line;

use super::node::ShownNode;
use crate::tui::moment::Moment;
use crate::tui::panels::timeline;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::area::{AreaChart, plot_of};
use crate::tui::widgets::table::{Cell, Column, Row, Table, TableState};
use crate::units::{KIB, Micros, bytes};

const MEMORY_KINDS: [&str; 5] = ["processes", "binary", "ets", "code", "atom"];

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>, node: &ShownNode<'_>) {
    let ShownNode { trial, samples, .. } = node;
    let title = match node.info.name {
        Some(_) => "Memory, and growth while watched",
        None => "Memory, and growth since boot",
    };
    let inside = pane.panel(title, []);
    let (Some((booted, first)), Some((time, latest))) = (samples.first(), samples.last()) else {
        return inside.notice(node.why_empty());
    };
    let with_memory = samples.iter().rfind(|(_, sample)| sample.active.is_some());
    let (read, memory) = with_memory.map_or((time, &latest.memory), |(at, it)| (at, &it.memory));
    // The sample from /proc is taken just after the node's own, but may find that the node has ended.
    let anon = |time: Micros| {
        let frames = [time, time + 20_000].map(|time| node.role.frames.at(time));
        let sizes = frames.into_iter().flatten().map(|frame| frame.anon);
        sizes.max().map(|size| size.saturating_mul(KIB))
    };
    let full = anon(*read).max(memory.get("total").copied()).unwrap_or(1) as f64;
    let row = |name: String, now: Option<u64>, at_boot: Option<u64>, fill| {
        let now = now?;
        let growth = at_boot
            .map(|before| now.saturating_sub(before))
            .filter(|it| *it > now / 100);
        let growth = growth.map(|growth| format!("+{}", bytes(growth)));
        let bar = Cell::bar(vec![(now as f64, fill)], full);
        Some(Row::new([name, bytes(now), growth.unwrap_or_default()]).and([bar]))
    };
    let of_kind = |name: String, kind: &str| {
        let [now, at_boot] = [memory, &first.memory].map(|sizes| sizes.get(kind).copied());
        row(name, now, at_boot, theme::AMOUNT)
    };
    let of_os = row(
        "OS: RSan".to_owned(),
        anon(*read),
        anon(*booted),
        theme::RESIDENT[0],
    );
    let totals = of_os
        .into_iter()
        .chain(of_kind("VM: total".to_owned(), "total"));
    let mut rows = Vec::from_iter(totals.map(|row| row.style(theme::STRONG)));
    rows.extend(
        MEMORY_KINDS
            .iter()
            .filter_map(|kind| of_kind(format!(" {kind}"), kind)),
    );
    let mut counters = vec![format!(
        " {} processes, run queue {}",
        latest.processes, latest.run_queue
    )];
    if let Some((sent, received)) = latest.sent_bytes.zip(latest.received_bytes) {
        counters.push(format!(
            " sent {}, received {}",
            bytes(sent),
            bytes(received)
        ));
    }
    let (top, rest) = inside.split_top(counters.len() + rows.len() + 1);
    let columns = [
        Column::text("", 10..=10),
        Column::id("", 8),
        Column::id("", 9),
        Column::rest(0),
    ];
    let table = Table {
        above: counters.into_iter().map(Line::raw).collect(),
        ..Table::new("", columns)
    };
    table.draw(top, &mut TableState::default(), rows, |row| row);
    if rest.height >= 4 && node.has_os_view() {
        let end = trial.end.map_or(*time, |end| end.min(*time + 100_000));
        let span = [trial.start, end.max(trial.start + 1000)];
        let chart = AreaChart::of_sizes([theme::RESIDENT[0]], span);
        let columns = chart.columns(plot_of(rest).width, |[_, to]| {
            anon(to).map(|size| [size as f64]).into()
        });
        timeline::draw_inside(rest, moment, &chart, &columns);
    }
}
