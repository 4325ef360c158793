//! One process's threads with their user and system time. An Erlang node's are grouped by role.

use indexmap::IndexMap;
use ratatui::text::Line;

use crate::analysis::run::Process;
use crate::tui::columns::duration;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Cell, Column, Row, Table, TableState};
use crate::units::{Micros, NOT_MEASURED, SECOND};

/// The role of an Erlang node's thread, from its name: `1_scheduler` or `1_dirty_cpu_sch` in OTP 25,
/// and `erts_sched_1` or `erts_dcpus_1` later.
fn role(name: &str) -> &'static str {
    match () {
        () if name.contains("dirty_cpu") || name.contains("dcpus") => "dirty CPU",
        () if name.contains("dirty_io") || name.contains("dios") => "dirty I/O",
        () if name.contains("_sched") => "schedulers",
        () => "other",
    }
}

#[derive(Default)]
struct Load {
    threads: usize,
    recent: [Micros; 2],
    total: Micros,
}

/// Draws the threads as they were at `time`, with `below` under them.
pub fn draw(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    (process, time): (Option<&Process>, Micros),
    below: Vec<Line<'_>>,
    state: &mut TableState,
) {
    state.is_hidden = pane.is_empty();
    let title = process.map_or("Threads".to_owned(), |process| {
        format!("Threads of {} (pid {})", process.name, process.pid)
    });
    let Some([(from, earlier), (to, threads)]) =
        process.and_then(|process| process.threads.stretch(time + SECOND / 50, SECOND / 2))
    else {
        return pane
            .panel(&title, [])
            .notice("Waiting for the first reading.");
    };
    let is_node = threads.iter().any(|it| role(&it.name) == "schedulers");
    let roles = ["schedulers", "dirty CPU", "dirty I/O"]
        .iter()
        .filter(|_| is_node);
    let mut loads: IndexMap<_, _> = roles.map(|it| (it.to_string(), Load::default())).collect();
    for thread in threads {
        let known = earlier.iter().find(|it| it.tid == thread.tid && from < to);
        let before = known.map_or([0, 0], |it| [it.user, it.system]);
        let name = match is_node {
            true => role(&thread.name).to_owned(),
            false => format!("{} {}", thread.tid, thread.name),
        };
        let load = loads.entry(name).or_default();
        load.threads += 1;
        load.recent[0] += thread.user.saturating_sub(before[0]);
        load.recent[1] += thread.system.saturating_sub(before[1]);
        load.total += thread.user + thread.system;
    }
    if !is_node {
        loads.sort_by(|_, a, _, b| b.total.cmp(&a.total));
    }
    // With only one reading, rates are taken over the process's whole life, if its start is known.
    let since = match moment.run.trial_at(moment.host, time) {
        Some(trial) if from >= to && !moment.run.header.is_attached() => trial.start,
        _ => *from,
    };
    let row = |(name, load): (String, Load)| {
        let elapsed = to.saturating_sub(since) as f64;
        let shares = load.recent.map(|time| 100.0 * time as f64 / elapsed);
        let percent = |share: f64| match share.is_finite() {
            true => Cell::figure(Some(share), format!("{share:.0}%")),
            false => NOT_MEASURED.into(),
        };
        let parts = shares.into_iter().zip(theme::CPU).filter(|_| elapsed > 0.0);
        let bar = Cell::bar(parts.collect(), shares.iter().sum::<f64>().max(100.0));
        let total = Cell::figure(Some(load.total as f64), duration(load.total));
        let name = match is_node {
            true => format!("{} {name}", load.threads),
            false => name,
        };
        Row::new([name]).and(shares.map(percent)).and([total, bar])
    };
    let columns = [
        Column::text("", 7..=24),
        Column::figure("usr", 4),
        Column::figure("sys", 4),
        Column::figure("time", 8),
        Column::rest(0),
    ];
    let table = Table {
        below,
        ..Table::new(title, columns)
    };
    table.draw_sorted(pane, state, loads.into_iter().map(row).collect());
}
