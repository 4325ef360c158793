//! The two lines above every screen of a run: its status, and the tabs.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::analysis::run::Status;
use crate::text::count;
use crate::tui::clock::{Clock, Position};
use crate::tui::moment::Moment;
use crate::tui::screens::{Screen, Screens};
use crate::tui::theme;
use crate::tui::widgets::{put, put_apart};
use crate::units::{SECOND, Unit, clock, seconds};

const TAB_KEYS: &str = "123456789R";
/// The tabs close up to leave this many columns for a note such as "2 warnings".
const NOTE_WIDTH: usize = 12;

pub fn draw(
    buffer: &mut Buffer,
    area: Rect,
    moment: &Moment<'_>,
    time: &Clock,
    screen: Screen,
    is_recording: bool,
) {
    let (run, host) = (moment.run, &moment.run.hosts[moment.host]);
    let trial = moment.trial();
    let is_going = trial.is_some_and(|trial| !trial.is_over_at(moment.time));
    let name = run
        .header
        .source
        .as_ref()
        .filter(|source| source.kind == crate::event::RunKind::Scenario)
        .map_or(&run.outline().title, |source| &source.name);
    let file_name = name.rsplit('/').next().filter(|_| name.ends_with(".toml"));
    let name = format!(" {}", file_name.unwrap_or(name));
    let mut left = vec![Span::styled(name, theme::STRONG)];
    if run.is_pooled() {
        left.push(Span::styled(format!("  on {}", host.name), theme::QUIET));
    }
    let has_choices =
        run.outline().points.len() * run.pools() > 1 || !run.header.overrides.set.is_empty();
    // Why and Timeline name a point of their own, and Result is about all of them.
    if let Some(trial) = trial.filter(|_| {
        has_choices && ![Screen::Why, Screen::Timeline, Screen::Result].contains(&screen)
    }) {
        let label = run.label(moment.host, trial.slot.point);
        left.push(Span::raw(format!("  {label}")));
    }

    let planned = run.planned_trials();
    // Counted from the run, since in a large sweep the results are computed only now and then.
    let finished = run
        .listed_trials()
        .filter(|trial| trial.end <= Some(moment.time))
        .count();
    let is_a_guess = run.outline().precision.is_some() && run.status == Status::Running;
    let about = if is_a_guess { "~" } else { "" };
    let progress = match trial {
        _ if run.header.is_attached() => "attached".to_owned(),
        Some(trial) if is_going && trial.slot.repeat.is_none() => {
            trial.slot.untimed_name().to_owned()
        }
        Some(trial) if trial.slot.profile.is_some() => "profiled trial".to_owned(),
        _ => format!(
            "trial {}/{about}{planned}",
            (finished + usize::from(is_going)).min(planned)
        ),
    };
    let cells = usize::from(area.width / 10);
    let done = (cells * finished / planned.max(1)).min(cells);
    let mut right = vec![
        Span::raw(format!(" {progress} ")),
        Span::styled("━".repeat(done), theme::ACCENT),
        Span::styled("─".repeat(cells - done), theme::QUIET),
    ];
    let mut at = format!(
        "{}.{}",
        clock(moment.time),
        moment.time / (SECOND / 10) % 10
    );
    if time.speed != 1.0 {
        at += &format!(" {}×", time.speed);
    }
    let (state, style) = match (time.position, run.status) {
        (Position::Frozen(_), _) => (format!("frozen at {at}"), theme::DOUBT),
        (Position::Playing(_), _) => (format!("▶ playing {at}"), theme::ACCENT),
        (_, Status::Complete) => (format!("complete in {}", clock(run.end)), theme::GOOD),
        (_, Status::Interrupted) => ("interrupted".to_owned(), theme::DOUBT),
        _ if host.is_paused && is_going => ("pausing".to_owned(), theme::DOUBT),
        _ if host.is_paused => ("paused".to_owned(), theme::DOUBT),
        _ => match run.time_left() {
            Some(left @ SECOND..) => (format!("{} left", clock(left)), theme::PLAIN),
            _ => (clock(run.end), theme::PLAIN),
        },
    };
    right.push(Span::styled(format!(" {state} "), style));
    if is_recording && run.status == Status::Running {
        right.push(Span::styled("● rec ", theme::BAD));
    }
    put_apart(buffer, area, left.into(), right.into());
}

pub fn draw_tabs(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, screens: &Screens) {
    let shown = screens.tabs(moment);
    let spaced = |[between, after]: [&str; 2]| -> Line<'_> {
        let tabs = shown
            .iter()
            .zip(TAB_KEYS.chars())
            .flat_map(|(screen, key)| {
                let [key_style, name_style] = match *screen == screens.current {
                    true => [theme::CHOSEN; 2],
                    false => [theme::ACCENT, theme::PLAIN],
                };
                Span::styled(format!(" {key}"), key_style)
                    + Span::styled(format!("{between}{}{after}", screen.tab().name), name_style)
            });
        tabs.collect()
    };
    let mut roomy = [([" ", " "], NOTE_WIDTH), ([" ", ""], 0)].into_iter();
    let fitting = roomy.find(|(gaps, free)| spaced(*gaps).width() + free <= area.width.into());
    let (tabs, results) = (spaced(fitting.map_or([""; 2], |it| it.0)), moment.results);
    let (problem, style) = match (results.failed_trials, results.pressing_warnings) {
        (0, _) if moment.run.overhead().slowed_to > 0 => ("slow sampling".to_owned(), theme::DOUBT),
        (0, 0) => return put(buffer, area, 0, tabs),
        (0, warnings) => (count(warnings, "warning"), theme::DOUBT),
        (failed, _) => (format!("{failed} failed"), theme::BAD),
    };
    let trials = 1 + shown.iter().take_while(|it| **it != Screen::Trials).count();
    let notes = [
        format!("{problem}: press {trials} "),
        format!("{problem}: see {trials}"),
        format!("{problem} "),
    ];
    let fits = |note: &String| tabs.width() + note.len() < area.width.into();
    let note = notes.into_iter().find(fits).unwrap_or_default();
    put_apart(buffer, area, tabs, Line::styled(note, style));
}

pub fn observer_share(moment: &Moment<'_>) -> String {
    let overhead = moment.run.overhead();
    if overhead.elapsed < SECOND {
        return String::new();
    }
    let percent = (1000.0 * seconds(overhead.cpu) / seconds(overhead.elapsed)).round() / 10.0;
    format!("observer {} CPU ", Unit::Percent.format_round(percent))
}
