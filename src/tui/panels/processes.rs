//! The table of processes, with whichever columns a screen wants.

use indexmap::IndexMap;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::process_totals::{cpu_summary, memory_summary, unlisted_row};
use crate::analysis::run::{Process, Trial};
use crate::event::{Exit, signal_name};
use crate::text::clip_where_alike;
use crate::tui::columns::Topic;
use crate::tui::moment::Moment;
use crate::tui::rows::{ProcessTable, Row, RowKey};
use crate::tui::shown::{Shown, View};
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{self, Cell, Column, Table};
use crate::units::seconds;

const PID_WIDTH: usize = 7;
const MOST_ROWS: usize = 100;

/// The height that shows every row, if there are few. It holds still as trials come and go.
pub fn height_wanted(moment: &Moment<'_>, lists_exited: bool) -> usize {
    let rows = moment.recent_trials().take(20).map(|trial| {
        let listed = match lists_exited {
            true => MOST_ROWS,
            false => (most_alive(trial) + 1).max(8),
        };
        trial.processes.len().min(listed) + trial.roles.len() - 1
    });
    rows.max().unwrap_or(1).clamp(2, MOST_ROWS) + 4
}

/// The most processes that were alive at one time, counted no further than `MOST_ROWS`.
fn most_alive(trial: &Trial) -> usize {
    let (mut alive, mut most) = (Vec::<&Process>::new(), 0);
    for process in &trial.processes {
        alive.retain(|earlier| earlier.is_alive_at(process.born));
        alive.push(process);
        most = most.max(alive.len());
        if most == MOST_ROWS {
            break;
        }
    }
    most
}

pub fn draw(pane: Pane<'_>, moment: &Moment<'_>, processes: &mut ProcessTable, topic: Topic) {
    let Some(shown) = moment.shown else {
        return pane.panel("Processes", []).notice(&moment.why_empty());
    };
    let (rows, figures) = (processes.rows(&shown), topic.columns(moment));
    let names = Vec::from_iter(rows.iter().map(|row| row.name(&shown)));
    let names = Vec::from_iter(names.iter().map(|name| &**name));
    let width = pane.width;
    let mut columns = vec![
        Column::id("PID", PID_WIDTH),
        Column::text("NAME", width / 5..=width * 2 / 5),
        Column::id("S", 1),
    ];
    columns.extend(figures.iter().map(|it| Column::figure(it.name, it.width)));
    let has_bars = width >= 100 && topic != Topic::Memory;
    columns.push(Column::rest(if has_bars { 14 } else { 0 }));
    columns.push(Column::text("", 6..=usize::MAX));
    let (unlisted, summary) = match topic {
        Topic::Cpu => (unlisted_row(&shown), cpu_summary(&shown)),
        _ => (None, memory_summary(&shown)),
    };
    let indented = |text| Line::styled(format!("{:PID_WIDTH$}  {text}", ""), theme::WARNING);
    let unlisted = unlisted.filter(|_| pane.height > 5).map(indented);
    let table = Table {
        legend: match topic {
            Topic::Overview => theme::legend(&theme::RESIDENT),
            Topic::Memory => vec![Span::raw(" ←→ more columns ")],
            Topic::Cpu => theme::legend(&theme::CPU),
        },
        why_empty: moment.why_empty().into(),
        sorted_figure: processes.sorted_among(figures),
        selected_figure: (topic == Topic::Memory)
            .then(|| processes.memory_column.min(figures.len() - 1)),
        has_pointer: true,
        below: unlisted.into_iter().chain([summary]).collect(),
        ..Table::new(title(moment, &shown, topic), columns)
    };
    let live = rows.iter().filter(|row| !row.figures.has_exited);
    let sums = live.map(|row| bar_parts(row, topic).iter().map(|(amount, _)| amount).sum());
    let full_bar = sums.fold(if topic == Topic::Cpu { 100.0 } else { 1.0 }, f64::max);
    let named = rows.iter().zip(&names).collect();
    table.draw(pane, &mut processes.state, named, |(row, name)| {
        let process = row.process(&shown);
        let pid = match row.key {
            RowKey::Role(_) => return role_heading(name),
            RowKey::Process(_) => process.pid.to_string(),
            RowKey::Group(_) | RowKey::Exited(_) => String::new(),
        };
        let name = Cell::fitted(row.branch.clone() + name, |width| {
            let room = width.saturating_sub(row.branch.width());
            row.branch.clone() + &clip_where_alike(name, &names, room)
        });
        let identity = table::Row::new([pid]).and([name]);
        let texts = figures.iter().map(|column| column.text(&row.figures));
        let has_ended = process.has_ended_at(shown.now);
        match (row.figures.activity, row.figures.has_exited) {
            (None, false) => identity.tail(Span::styled("not sampled yet", theme::QUIET)),
            (None, true) => identity.tail(fates(row, &shown)),
            (Some(_), true) => {
                let texts = ["-".to_owned()].into_iter().chain(texts);
                let quiet = texts.map(|text| Span::styled(text, theme::QUIET));
                identity.and(quiet).tail(fates(row, &shown))
            }
            (Some(activity), false) => {
                let state = match activity.state {
                    _ if has_ended => Span::raw("-"),
                    state @ ('T' | 'Z' | 'D') => Span::styled(state.to_string(), theme::WARNING),
                    state => Span::raw(state.to_string()),
                };
                let bar = Cell::bar(bar_parts(row, topic), full_bar);
                let is_dead = has_ended || activity.state == 'Z';
                let exit = process.exit.filter(|_| is_dead).map(exit_cell);
                identity.and([state]).and(texts).and([bar]).and(exit)
            }
        }
    });
}

fn bar_parts(Row { figures, .. }: &Row, topic: Topic) -> Vec<(f64, theme::Fill)> {
    let memory = figures.memory.unwrap_or_default();
    let sizes = [memory.anon, memory.shmem, memory.file].map(|kib| kib as f64);
    let shares = [figures.recent.user, figures.recent.system].map(|time| figures.percent(time));
    match topic {
        Topic::Overview => sizes.into_iter().zip(theme::RESIDENT).collect(),
        Topic::Memory => Vec::new(),
        Topic::Cpu => shares.into_iter().zip(theme::CPU).collect(),
    }
}

/// Where "killed by SIGTERM" has no room, it is "TERM".
fn exit_cell<'a>(exit: Exit) -> Cell<'a> {
    Cell::fitted(exit.to_string(), move |room| {
        let text = match (exit, exit.to_string()) {
            (Exit::Signal { signal, .. }, whole) if whole.len() > room => {
                signal_name(signal).trim_start_matches("SIG").to_owned()
            }
            (_, whole) => whole,
        };
        Span::styled(text, theme::of_exit(Some(exit)))
    })
}

/// How the processes of an exited row ended. Failures come first, since the line may be cut.
fn fates(row: &Row, shown: &Shown<'_>) -> Span<'static> {
    let mut counts = IndexMap::<Option<Exit>, usize>::new();
    for process in row.processes(shown) {
        *counts.entry(process.exit).or_default() += 1;
    }
    counts.sort_by_cached_key(|exit, _| exit.is_none_or(|exit| exit == Exit::SUCCESS));
    let text = match row.key {
        RowKey::Process(_) => shown.fate(row.process(shown)).unwrap_or_default(),
        _ => {
            let known = (counts.iter()).filter_map(|(exit, n)| Some(format!("{n}× {}", (*exit)?)));
            Vec::from_iter(known).join(", ")
        }
    };
    let worst = counts.first().and_then(|(exit, _)| *exit);
    Span::styled(text, theme::of_exit(worst))
}

fn role_heading<'a>(name: &str) -> table::Row<'a> {
    let (name, note) = (format!(" {name}"), ", in none of the totals ");
    table::Row::default().tail(Cell::fitted("", move |width| {
        let left = width.saturating_sub(PID_WIDTH + name.width() + note.len() + 1);
        vec![
            Span::styled("─".repeat(PID_WIDTH), theme::QUIET),
            Span::styled(name.clone(), theme::STRONG),
            Span::styled(format!("{note}{}", "─".repeat(left)), theme::QUIET),
        ]
    }))
}

fn title(moment: &Moment<'_>, shown: &Shown<'_>, topic: Topic) -> String {
    let trial = shown.trial;
    let mut title = "Processes".to_owned();
    title += &match (shown.view, trial.phases.until(shown.now)) {
        _ if let Some(held) = moment.earlier_trial(trial) => format!(" of {held}"),
        (View::Peak, _) if shown.frame().is_some() => " at their peak".to_owned(),
        (View::PeakUnderLoad, _) => " at their peak under load".to_owned(),
        (View::End, _) => " at the end".to_owned(),
        (_, [.., (_, Some(name))]) => format!(" ({name})"),
        (_, [.., (_, Some(name)), (_, None)]) if name != "timed" => format!(" (after {name})"),
        _ => String::new(),
    };
    if let Some((_, mark)) = shown.mark().filter(|_| topic != Topic::Cpu) {
        title += &format!(", growth since {}", mark.name);
    }
    if let Some(age) = shown.pss_age().filter(|_| topic != Topic::Cpu) {
        title += &format!(", PSS read {:.1} s ago", seconds(age));
    }
    if trial.forgotten > 0 {
        title += &format!(", without the {} oldest", trial.forgotten);
    }
    title
}
