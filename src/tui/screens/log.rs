//! A lane for each process from fork to exit, and the workload's output.

use ratatui::text::Span;

use super::{Screen, Shared};
use crate::analysis::run::Process;
use crate::event::{Exit, signal_name};
use crate::text::pad;
use crate::tui::moment::{Moment, trial_span};
use crate::tui::panels::{phase_strip, processes, tasks};
use crate::tui::shown::Shown;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Cell, Column, Row, Table, TableState};
use crate::units::{Micros, seconds};

const LANES: &str = "From fork to exit";
/// Room for "exit 0 after 1.03 s", so that the lanes keep their length when a process ends.
const USUAL_STATUS: usize = 20;

#[derive(Default)]
pub struct Log {
    lanes: TableState,
    output: TableState,
}

/// Whether the lanes have a row of phases above them.
fn has_phases(moment: &Moment<'_>) -> bool {
    moment.shown.is_some_and(|it| it.trial.marks.len() > 0)
}

fn status(process: &Process, shown: &Shown<'_>) -> Span<'static> {
    match (shown.fate(process), process.stops.at(shown.now)) {
        (fate, _) if process.has_ended_at(shown.now) => {
            let style = match process.exit {
                Some(Exit::SUCCESS) => theme::GOOD,
                exit => theme::of_exit(exit),
            };
            Span::styled(fate.unwrap_or_default(), style)
        }
        (_, Some(Some(signal))) => Span::styled(
            format!("stopped by {}", signal_name(*signal)),
            theme::WARNING,
        ),
        _ => Span::raw(pad("running", USUAL_STATUS)),
    }
}

fn lane(process: &Process, [start, end]: [Micros; 2], now: Micros, cells: u64) -> Span<'static> {
    let ended = process.died().unwrap_or(now).min(now);
    let glyph = |cell: u64| {
        let [from, to] = [cell, cell + 1].map(|edge| start + (end - start) * edge / cells);
        match process.stops.at(from.midpoint(to)) {
            _ if to < process.born || from > ended => ' ',
            Some(Some(_)) => '╌',
            _ => '━',
        }
    };
    let style = match process.role {
        0 => theme::AMOUNT.style,
        _ => theme::QUIET,
    };
    Span::styled(String::from_iter((0..cells).map(glyph)), style)
}

impl Screen for Log {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        let pane = tasks::draw(pane, moment);
        let rows = processes::height_wanted(moment, true) - 2 + usize::from(has_phases(moment));
        let (lanes, output) = pane.split_top(rows.min(pane.height / 2));
        let [lanes, output] = shared.zoom.apply(pane, [lanes, output]);
        self.draw_output(output, moment);
        self.draw_lanes(lanes, moment);
    }

    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        vec![&mut self.output, &mut self.lanes]
    }
}

impl Log {
    fn draw_lanes(&mut self, pane: Pane<'_>, moment: &Moment<'_>) {
        let Some(shown) = moment.shown else {
            return pane.panel(LANES, []).notice(&moment.why_empty());
        };
        let (now, span) = (shown.now, trial_span(shown.trial, shown.now));
        let mut born = Vec::from_iter(&shown.trial.processes);
        born.retain(|process| process.born <= now && self.lanes.matches(&process.name));
        let phases = Cell::fitted("", |width| {
            let strip = phase_strip::text(moment, span, width);
            Span::styled(strip.unwrap_or_default(), theme::QUIET)
        });
        let columns = [
            Column::id("", 6),
            Column::text("", 15..=15),
            Column::rest(7),
            Column::text("", USUAL_STATUS..=usize::MAX),
        ];
        let table = Table {
            hint_if_cut: match self.output.is_hidden {
                true => "↑↓ scroll ",
                false => "z, then ↑↓ ",
            },
            why_empty: moment.why_empty().into(),
            pinned: has_phases(moment).then(|| Row::new(["", ""]).and([phases])),
            ..Table::new(LANES, columns)
        };
        table.draw(pane, &mut self.lanes, born, |process| {
            let name = shown.trial.roles[process.role].qualify(&process.name);
            let lane = Cell::fitted("", move |width| lane(process, span, now, width as u64));
            Row::new([process.pid.to_string(), name]).and([lane, status(process, &shown).into()])
        });
    }

    fn draw_output(&mut self, pane: Pane<'_>, moment: &Moment<'_>) {
        let (run, state) = (moment.run, &mut self.output);
        // Each trial's lines follow a heading, which is the entry without a line.
        let mut entries = Vec::new();
        for trial in moment.recent_trials().rev() {
            let lines = trial.output.until(moment.time).iter();
            let mut lines = lines.filter(|(_, line)| state.matches(line)).peekable();
            entries.extend(lines.peek().map(|_| (trial, None)));
            entries.extend(lines.map(|line| (trial, Some(line))));
        }
        // The output follows its newest line until the user scrolls away from that.
        let is_following = state.selection.is_at_end();
        if is_following {
            state.selection.index = usize::MAX;
        }
        let table = Table {
            hint_if_cut: match is_following {
                true => "",
                false => "G follows the end ",
            },
            why_empty: match run.header.is_attached() {
                true => "The output of an attached process is not captured.".into(),
                false => "The workload has printed nothing.".into(),
            },
            ..Table::new("Output", [Column::id("", 6)])
        };
        table.draw(pane, state, entries, |(trial, line)| {
            if let Some((time, line)) = line {
                let time = Span::styled(format!("{:.2}", seconds(*time)), theme::QUIET);
                return Row::new([time]).tail(line.as_str());
            }
            let which = match trial.slot.repeat {
                Some(repeat) => format!("trial {}", u64::from(repeat) + 1),
                None => trial.slot.untimed_name().to_owned(),
            };
            let label = run.label(moment.host, trial.slot.point);
            Row::default().tail(Span::styled(format!("{label}, {which}"), theme::STRONG))
        });
    }
}
