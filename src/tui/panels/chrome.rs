//! The lines around every screen: status, tabs and key hints.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::analysis::run::Status;
use crate::text::count;
use crate::tui::clock::{Clock, Position};
use crate::tui::keymap::{self, Action, Group};
use crate::tui::moment::Moment;
use crate::tui::screens::{Screen, Screens};
use crate::tui::theme;
use crate::tui::widgets::put;
use crate::units::{SECOND, Unit, clock, seconds};

/// Beside those for help and quit. A longer footer is no longer read.
const MOST_HINTS: usize = 6;

/// Draws two lines at the ends of one row. If both do not fit, `left` is cut.
pub fn put_apart(buffer: &mut Buffer, area: Rect, left: Line<'_>, right: Line<'_>) {
    let taken = (right.width() as u16).min(area.width);
    put(
        buffer,
        Rect {
            width: area.width - taken,
            ..area
        },
        0,
        left,
    );
    put(
        buffer,
        Rect {
            x: area.right() - taken,
            width: taken,
            ..area
        },
        0,
        right,
    );
}

pub fn status(
    buffer: &mut Buffer,
    area: Rect,
    moment: &Moment<'_>,
    time: &Clock,
    screen: Screen,
    is_recording: bool,
) {
    let (run, host) = (moment.run, &moment.run.hosts[moment.host]);
    let trial = moment.trial();
    let is_going = trial.is_some_and(|trial| trial.end.is_none_or(|end| moment.time < end));
    let name = run
        .header
        .source
        .as_ref()
        .filter(|source| source.kind == crate::event::RunKind::Scenario)
        .map_or(&run.outline().title, |source| &source.name);
    let mut left = vec![Span::styled(
        format!(
            " {}",
            name.rsplit('/')
                .next()
                .filter(|_| name.ends_with(".toml"))
                .unwrap_or(name)
        ),
        theme::STRONG,
    )];
    if run.is_pooled() {
        left.push(Span::styled(format!("  on {}", host.name), theme::QUIET));
    }
    let has_choices =
        run.outline().points.len() * run.pools() > 1 || !run.header.overrides.set.is_empty();
    // Why has a point of its own, which its panel names.
    if let Some(trial) = trial.filter(|_| has_choices && screen != Screen::Why) {
        left.push(Span::raw(format!(
            "  {}",
            run.label(moment.host, trial.slot.point)
        )));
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
    let done = (cells * finished)
        .checked_div(planned)
        .unwrap_or(0)
        .min(cells);
    let mut right = vec![
        Span::raw(format!(" {progress} ")),
        Span::styled("━".repeat(done), theme::ACCENT),
        Span::styled("─".repeat(cells - done), theme::QUIET),
    ];
    let at = |word: &str| {
        let speed = if time.speed == 1.0 {
            String::new()
        } else {
            format!(" {}×", time.speed)
        };
        format!(
            "{word} {}.{}{speed}",
            clock(moment.time),
            moment.time / (SECOND / 10) % 10
        )
    };
    let (state, style): (String, Style) = match (time.position, run.status) {
        (Position::Frozen(_), _) => (at("frozen at"), theme::DOUBT),
        (Position::Playing(_), _) => (at("▶ playing"), theme::ACCENT),
        (_, Status::Complete) => (format!("complete in {}", clock(run.end)), theme::GOOD),
        (_, Status::Interrupted) => ("interrupted".to_owned(), theme::DOUBT),
        _ if host.is_paused => (
            if is_going { "pausing" } else { "paused" }.to_owned(),
            theme::DOUBT,
        ),
        _ => (
            (run.time_left().filter(|left| *left >= SECOND))
                .map_or_else(|| clock(run.end), |left| format!("{} left", clock(left))),
            theme::PLAIN,
        ),
    };
    right.push(Span::styled(format!(" {state} "), style));
    right.extend(
        (is_recording && run.status == Status::Running).then(|| Span::styled("● rec ", theme::BAD)),
    );
    put_apart(buffer, area, left.into(), right.into());
}

/// A screen keeps its number when those before it are left out.
pub fn tabs(buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, screens: &Screens) {
    let shown = screens.tabs(moment);
    let gap = if usize::from(area.width) < 11 * shown.len() {
        ""
    } else {
        " "
    };
    let tabs = shown.into_iter().flat_map(|screen| {
        let (number, name) = (screen as usize + 1, screen.name());
        match screen == screens.current {
            true => vec![Span::styled(
                format!(" {number} {name}{gap}"),
                theme::ACCENT.patch(theme::SELECTED),
            )],
            false => vec![
                Span::styled(format!(" {number}"), theme::ACCENT),
                Span::raw(format!(" {name}{gap}")),
            ],
        }
    });
    let (tabs, results) = (Line::from_iter(tabs), moment.results);
    let (problem, style) = match (results.failed_trials, results.warnings.len()) {
        (0, _) if moment.run.overhead().slowed_to > 0 => ("slow sampling".to_owned(), theme::DOUBT),
        (0, 0) => return put(buffer, area, 0, tabs),
        (0, warnings) => (count(warnings, "warning"), theme::DOUBT),
        (failed, _) => (format!("{failed} failed"), theme::BAD),
    };
    let trials = Screen::Trials as usize + 1;
    let notes = [
        format!("{problem}: press {trials} "),
        format!("{problem}: see {trials}"),
        format!("{problem} "),
    ];
    let fits = |note: &String| tabs.width() + note.len() < area.width.into();
    let note = notes.into_iter().find(fits).unwrap_or_default();
    put_apart(buffer, area, tabs, Line::styled(note, style));
}

/// Draws the hints for the first few of `actions`, and always those for help and quit.
pub fn footer(
    buffer: &mut Buffer,
    area: Rect,
    groups: &[Group],
    actions: &[(Action, Option<&'static str>)],
    aside: &str,
) {
    let hint = |&(action, word): &(Action, Option<&'static str>)| {
        let (keys, usual) = keymap::hint(action, groups)?;
        Some(Line::from(vec![
            Span::styled(format!(" {keys}"), theme::ACCENT),
            Span::raw(format!(" {} ", word.unwrap_or(usual))),
        ]))
    };
    let always: Vec<Line<'_>> = [(Action::Help, None), (Action::Quit, None)]
        .iter()
        .filter_map(hint)
        .collect();
    let aside = Line::styled(if area.width >= 100 { aside } else { "" }, theme::QUIET);
    let mut room = usize::from(area.width)
        .saturating_sub(always.iter().map(Line::width).sum::<usize>() + aside.width());
    let fitting = actions
        .iter()
        .filter_map(hint)
        .take(MOST_HINTS)
        .take_while(|hint| {
            room.checked_sub(hint.width())
                .map(|left| room = left)
                .is_some()
        });
    put_apart(
        buffer,
        area,
        fitting.chain(always).flatten().collect(),
        aside,
    );
}

pub fn observer_share(moment: &Moment<'_>) -> String {
    let overhead = moment.run.overhead();
    if overhead.elapsed < SECOND {
        String::new()
    } else {
        format!(
            "observer {} CPU ",
            Unit::Percent.format_round(
                (1000.0 * seconds(overhead.cpu) / seconds(overhead.elapsed)).round() / 10.0
            )
        )
    }
}
