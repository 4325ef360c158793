//! The two lines above every screen of a run: its status, and the tabs.

use ratatui::text::{Line, Span};

use crate::analysis::run::Status;
use crate::event::RunKind;
use crate::text::count;
use crate::tui::clock::{Clock, Position};
use crate::tui::moment::Moment;
use crate::tui::screens::{ScreenId, Screens, Subject};
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::units::{SECOND, Unit, clock, seconds};

const TAB_KEYS: &str = "123456789R";
/// The tabs close up to leave this many columns for a note such as "2 warnings".
const NOTE_WIDTH: usize = 12;

pub fn draw(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    time: &Clock,
    screen: ScreenId,
    is_recording: bool,
) {
    let (run, host) = (moment.run, &moment.run.hosts[moment.host]);
    let trial = moment.trial();
    let is_going = trial.is_some_and(|trial| !trial.is_over_at(moment.time));
    let scenario = (run.header.source.as_ref()).filter(|it| it.kind == RunKind::Scenario);
    let name = scenario.map_or(&run.outline().title, |source| &source.name);
    let file_name = name.rsplit('/').next().filter(|_| name.ends_with(".toml"));
    let name = format!(" {}", file_name.unwrap_or(name));
    let mut left = vec![Span::styled(name, theme::STRONG)];
    if run.is_pooled() {
        left.push(Span::styled(format!("  on {}", host.name), theme::QUIET));
    }
    let has_choices =
        run.outline().points.len() * run.pools() > 1 || !run.header.overrides.set.is_empty();
    let has_own_point = matches!(screen.tab().subject, Subject::Point | Subject::Run);
    if let Some(trial) = trial.filter(|_| has_choices && !has_own_point) {
        let label = run.label(moment.host, trial.slot.point);
        left.push(Span::raw(format!("  {label}")));
    }

    let planned = run.planned_trials();
    // Counted from the run, since in a large sweep the results are computed only now and then.
    let listed = run.listed_trials();
    let finished = listed.filter(|it| it.end <= Some(moment.time)).count();
    let number = (finished + usize::from(is_going)).min(planned);
    let is_a_guess = run.outline().precision.is_some() && run.status == Status::Running;
    let about = if is_a_guess { "~" } else { "" };
    let progress = match trial {
        _ if run.header.is_attached() => "attached".to_owned(),
        Some(trial) if is_going && trial.slot.repeat.is_none() => {
            trial.slot.untimed_name().to_owned()
        }
        Some(trial) if trial.slot.profile.is_some() => "profiled trial".to_owned(),
        _ => format!("trial {number}/{about}{planned}"),
    };
    let cells = pane.width / 10;
    let done = (cells * finished / planned.max(1)).min(cells);
    let mut right = vec![
        Span::raw(format!(" {progress} ")),
        Span::styled("━".repeat(done), theme::ACCENT),
        Span::styled("─".repeat(cells - done), theme::QUIET),
    ];
    let tenths = moment.time / (SECOND / 10) % 10;
    let mut at = format!("{}.{tenths}", clock(moment.time));
    if time.speed != 1.0 {
        at += &format!(" {}×", time.speed);
    }
    let (state, style) = match (time.position, run.status) {
        (Position::Frozen(_), _) => (format!("frozen at {at}"), theme::WARNING),
        (Position::Playing(_), _) => (format!("▶ playing {at}"), theme::ACCENT),
        (_, Status::Complete) => (format!("complete in {}", clock(run.end)), theme::GOOD),
        (_, Status::Interrupted) => ("interrupted".to_owned(), theme::WARNING),
        _ if host.is_paused && is_going => ("pausing".to_owned(), theme::WARNING),
        _ if host.is_paused => ("paused".to_owned(), theme::WARNING),
        _ => match run.time_left() {
            Some(left @ SECOND..) => (format!("{} left", clock(left)), theme::PLAIN),
            _ => (clock(run.end), theme::PLAIN),
        },
    };
    right.push(Span::styled(format!(" {state} "), style));
    if is_recording && run.status == Status::Running {
        right.push(Span::styled("● rec ", theme::BAD));
    }
    pane.put_apart(left.into(), right.into());
}

pub fn draw_tabs(pane: Pane<'_>, moment: &Moment<'_>, screens: &Screens) {
    let shown = screens.tabs(moment);
    let spaced = |[between, after]: [&str; 2]| -> Line<'_> {
        let tab = |(screen, key): (&ScreenId, char)| {
            let [key_style, name_style] = match *screen == screens.current {
                true => [theme::CHOSEN; 2],
                false => [theme::ACCENT, theme::PLAIN],
            };
            let name = format!("{between}{}{after}", screen.tab().name);
            Span::styled(format!(" {key}"), key_style) + Span::styled(name, name_style)
        };
        shown.iter().zip(TAB_KEYS.chars()).flat_map(tab).collect()
    };
    let mut roomy = [([" ", " "], NOTE_WIDTH), ([" ", ""], 0)].into_iter();
    let fitting = roomy.find(|(gaps, free)| spaced(*gaps).width() + free <= pane.width);
    let (tabs, results) = (spaced(fitting.map_or([""; 2], |it| it.0)), moment.results);
    let (problem, style) = match (results.failed_trials, results.pressing_warnings) {
        (0, _) if moment.run.overhead().slowed_to > 0 => {
            ("slow sampling".to_owned(), theme::WARNING)
        }
        (0, 0) => return pane.put(0, tabs),
        (0, warnings) => (count(warnings, "warning"), theme::WARNING),
        (failed, _) => (format!("{failed} failed"), theme::BAD),
    };
    let place = shown.iter().position(|it| *it == ScreenId::Trials);
    let trials = 1 + place.unwrap_or(shown.len());
    let notes = [
        format!("{problem}: press {trials} "),
        format!("{problem}: see {trials}"),
        format!("{problem} "),
    ];
    let fits = |note: &String| tabs.width() + note.len() < pane.width;
    let note = notes.into_iter().find(fits).unwrap_or_default();
    pane.put_apart(tabs, Line::styled(note, style));
}

pub fn observer_share(moment: &Moment<'_>) -> String {
    let overhead = moment.run.overhead();
    if overhead.elapsed < SECOND {
        return String::new();
    }
    let percent = (1000.0 * seconds(overhead.cpu) / seconds(overhead.elapsed)).round() / 10.0;
    format!("observer {} CPU ", Unit::Percent.format_round(percent))
}
