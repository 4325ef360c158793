//! The tasks of a Slurm array, each with its state and Slurm's reason for it.

use ratatui::text::Span;

use crate::analysis::hosts::task_summary;
use crate::text::count;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Column, Row, Table, TableState};

/// The rows that list every task; none for a run that is no array.
pub fn height_wanted(moment: &Moment<'_>) -> usize {
    let hosts = moment.run.hosts.iter();
    match hosts.filter(|host| host.task.is_some()).count() {
        0 => 0,
        tasks => tasks + 2,
    }
}

/// The pointer is on the task whose processes are on screen.
pub fn draw(pane: Pane<'_>, moment: &Moment<'_>) {
    let run = moment.run;
    let title = format!("Tasks: {}", task_summary(run).unwrap_or_default());
    let columns = [
        Column::text("", 9..=12),
        Column::text("", 16..=32),
        Column::id("", 10),
    ];
    let table = Table {
        extra_gap: 1,
        has_pointer: true,
        ..Table::new(title, columns)
    };
    let mut state = TableState::default();
    state.selection.index = moment.host;
    let hosts = run.hosts.iter().enumerate().collect();
    table.draw(pane, &mut state, hosts, |(index, host)| {
        let node = host.info.as_ref().map_or(" ", |info| &info.name).to_owned();
        let trials = host.trials.iter().filter(|&&it| run.trials[it].is_listed());
        let trials = count(trials.count(), "trial");
        let row = Row::new([format!("task {index}"), node, trials]);
        let Some(task) = &host.task else { return row };
        let style = match task.state.as_str() {
            "running" => theme::PLAIN,
            "completed" => theme::GOOD,
            _ if task.is_active() => theme::WARNING,
            _ => theme::BAD,
        };
        row.tail(Span::styled(task.to_string(), style))
    });
}
