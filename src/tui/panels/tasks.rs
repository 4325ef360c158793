//! The tasks of a Slurm array, each with its state and Slurm's reason for it.

use ratatui::text::Span;

use crate::analysis::hosts::task_summary;
use crate::text::count;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Column, Row, Table, TableState};

/// Returns the rows that it leaves, which are all in a run that is no array. The pointer is on the
/// task whose processes are on screen.
pub fn draw<'a>(pane: Pane<'a>, moment: &Moment<'_>) -> Pane<'a> {
    let run = moment.run;
    let Some(summary) = task_summary(run) else {
        return pane;
    };
    let (pane, rest) = pane.split_top((run.hosts.len() + 2).min(pane.height / 3));
    let title = format!("Tasks: {summary}");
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
    rest
}
