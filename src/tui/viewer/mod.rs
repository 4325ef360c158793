//! One run on screen, live or replayed.

mod hints;
mod status;

use std::time::{Duration, Instant};

use clap::ValueEnum;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::analysis::Results;
use crate::analysis::figures::Backdrop;
use crate::analysis::forecast::History;
use crate::analysis::run::Status;
use crate::event::{Command, signal_name};
use crate::export::Format;
use crate::tui::clock::{Clock, Position};
use crate::tui::dialogs::{Editor, Explain, Menu, Pager};
use crate::tui::effect::{Draft, Effect};
use crate::tui::figures::Figures;
use crate::tui::footer;
use crate::tui::keymap::{Action, Group, RUN_GROUPS, Stride, WHY_GROUPS};
use crate::tui::moment::Moment;
use crate::tui::screens::{Response, Screen, Screens};
use crate::tui::shown::{Shown, steady_time};
use crate::tui::widgets::split_top;
use crate::units::Micros;
use crate::watch::WatchedRun;

const SIGNALS: [(i32, &str); 4] = [
    (libc::SIGKILL, "end it at once"),
    (libc::SIGTERM, "ask it to end"),
    (libc::SIGSTOP, "stop it"),
    (libc::SIGCONT, "let it go on"),
];

pub struct Viewer {
    pub watch: WatchedRun,
    pub backdrops: Vec<Backdrop>,
    /// The scenario that the `r` key runs, or the reason why none can be run.
    pub draft: Result<Draft, &'static str>,
    pub screens: Screens,
    clock: Clock,
    /// Whether the end of the run is still to be reached, and to bring up the Result screen.
    awaits_end: bool,
    host: usize,
    results: Results,
    /// What `results` was computed from, and the earliest time to compute it again.
    basis: Option<(Basis, Instant)>,
}

/// The results are computed again when this changes.
#[derive(Clone, Copy, PartialEq)]
struct Basis {
    finished: usize,
    /// `None` while an earlier moment is on screen.
    live: Option<LiveBasis>,
}

#[derive(Clone, Copy, PartialEq)]
struct LiveBasis {
    problems: usize,
    slowed_to: Micros,
    status: Status,
}

impl Viewer {
    pub fn new(
        watch: WatchedRun,
        draft: Result<Draft, &'static str>,
        backdrops: Vec<Backdrop>,
    ) -> Self {
        let plays = watch.is_replay && !watch.is_open() && backdrops.is_empty();
        let clock = Clock::new(plays);
        let mut screens = Screens::default();
        if watch.run.header.node.is_some() {
            screens.show(Screen::Beam);
        }
        Self {
            awaits_end: plays || watch.is_open(),
            watch,
            backdrops,
            draft,
            screens,
            clock,
            host: 0,
            results: Results::default(),
            basis: None,
        }
    }

    /// Whether the screen can change without a key.
    pub fn is_moving(&self) -> bool {
        self.watch.is_open() || matches!(self.clock.position, Position::Playing(_))
    }

    /// The groups of keys that apply on the current screen.
    pub fn groups(&self) -> &'static [Group] {
        match self.screens.current {
            Screen::Why => &WHY_GROUPS,
            Screen::Timeline => &crate::tui::keymap::TIMELINE_GROUPS,
            _ => &RUN_GROUPS,
        }
    }

    pub fn advance(&mut self, elapsed: Duration) {
        self.watch.absorb(Duration::ZERO);
        self.clock.advance(elapsed, &self.watch.run);
    }

    /// Turns to the Result screen when the end is first reached, unless a profile is being read.
    pub fn conclude(&mut self) {
        if self.clock.position == Position::Live
            && !self.watch.is_open()
            && std::mem::take(&mut self.awaits_end)
            && ![Screen::Why, Screen::Timeline].contains(&self.screens.current)
            // Whoever has turned to a screen of a replay wants to stay there.
            && (!self.watch.is_replay || self.screens.current == Screen::Overview)
        {
            self.screens.show(Screen::Result);
        }
    }

    /// Computes the results again if needed. That is slow in a large sweep, so during a run it gets at
    /// most 1% of the time.
    fn refresh_results(&mut self) {
        let (run, time) = (&self.watch.run, self.clock.time(&self.watch.run));
        let is_live = self.clock.position == Position::Live;
        let ends = run.trials.iter().filter_map(|trial| trial.end);
        let finished = match is_live {
            true => run.finished,
            false => ends.filter(|end| *end <= time).count(),
        };
        let live = is_live.then(|| LiveBasis {
            problems: run.warnings.len() + run.failures.len(),
            slowed_to: run.overhead().slowed_to,
            status: run.status,
        });
        let basis = Basis { finished, live };
        if self.basis.is_none_or(|(known, due)| {
            known != basis && (!is_live || !self.watch.is_open() || Instant::now() >= due)
        }) {
            let start = Instant::now();
            self.results.move_to(run, time);
            self.basis = Some((basis, start + start.elapsed() * 100));
        }
    }

    fn parts(&mut self) -> (Moment<'_>, &mut Screens) {
        self.refresh_results();
        let (run, time) = (&self.watch.run, self.clock.time(&self.watch.run));
        let is_moving = time < run.end || run.status == Status::Running;
        let steady =
            (is_moving && !self.clock.is_stepping).then(|| steady_time(run, self.host, time));
        let moment = Moment {
            run,
            results: &self.results,
            backdrops: &self.backdrops,
            host: self.host,
            time,
            shown: Shown::at(run, self.host, steady.flatten().unwrap_or(time)),
            can_rerun: self.draft.is_ok(),
        };
        (moment, &mut self.screens)
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, footer: Option<Rect>) {
        let clock = self.clock;
        let is_recording = !self.watch.recordings.is_empty();
        let (moment, screens) = self.parts();
        let (top, rest) = split_top(area, 1);
        let (tabs, body) = split_top(rest, 1);
        status::draw(buffer, top, &moment, &clock, screens.current, is_recording);
        status::draw_tabs(buffer, tabs, &moment, screens);
        screens.draw(buffer, body, &moment);
        let aside = match clock.position {
            Position::Live => status::observer_share(&moment),
            _ => String::new(),
        };
        if let Some(area) = footer {
            footer::draw(buffer, area, self.groups(), &self.hints(), &aside);
        }
    }

    pub fn act(&mut self, action: Action) -> Effect {
        let (moment, screens) = self.parts();
        match screens.act(action, &moment) {
            Response::Done => return Effect::Nothing,
            Response::Jump(host, time) => {
                (self.host, self.clock.position) = (host, Position::Frozen(time));
                self.clock.is_stepping = true;
                self.screens.show(Screen::Overview);
                return Effect::Nothing;
            }
            Response::Effect(effect) => return effect,
            Response::Ignored => {}
        }
        let tabs = screens.tabs(&moment);
        // The Result screen has nothing to show of an earlier moment.
        if screens.current == Screen::Result
            && matches!(
                action,
                Action::Freeze | Action::Travel(..) | Action::Sideways(_)
            )
        {
            screens.show(Screen::Overview);
        }
        let run = &self.watch.run;
        match action {
            Action::Screen(index) if index < tabs.len() => self.screens.show(tabs[index]),
            Action::ShowResult => self.screens.show(Screen::Result),
            Action::NextScreen(way) => {
                let place = tabs.iter().position(|tab| *tab == self.screens.current);
                self.screens
                    .show(tabs[way.around(place.unwrap_or(0), tabs.len())])
            }
            Action::NextHost => self.host = (self.host + 1) % run.hosts.len(),
            Action::Freeze => self.clock.toggle(run, self.watch.is_open()),
            Action::Travel(stride, way) => self.clock.travel(stride, way, run, self.host),
            Action::Sideways(way) => self.clock.travel(Stride::Second, way, run, self.host),
            Action::Speed(way) => self.clock.change_speed(way),
            Action::Live => (self.clock.position, self.clock.is_stepping) = (Position::Live, false),
            _ => return self.ask_for(action),
        }
        self.conclude();
        Effect::Nothing
    }

    fn ask_for(&mut self, action: Action) -> Effect {
        let with_draft = |effect: fn(Box<Draft>) -> Effect| {
            self.draft
                .clone()
                .map_or_else(Effect::tell, |draft| effect(Box::new(draft)))
        };
        let is_ours = self.watch.is_open() && !self.watch.is_replay;
        match action {
            Action::Back if is_ours => {
                let choices = [
                    ("Stay", Effect::Nothing),
                    ("Stop it, and go to the picker", Effect::ToPicker),
                ];
                Menu::ask("The run is still going", choices)
            }
            Action::Back => Effect::ToPicker,
            Action::Profile => self.profile(),
            Action::Explain => self.explain(),
            Action::Edit => self.draft.clone().map_or_else(Effect::tell, |draft| {
                Editor::new(draft, History::of(&self.watch.run))
                    .map(Effect::ask)
                    .into()
            }),
            Action::Code => Pager::code(&self.watch.run.header).map_or_else(
                || Effect::tell("An attached tree has no source to show."),
                Effect::ask,
            ),
            Action::Rerun => with_draft(Effect::Start),
            Action::Save => with_draft(Effect::Save),
            Action::OpenEditor => with_draft(Effect::OpenEditor),
            Action::Export => export_menu(),
            Action::Hold
            | Action::Skip
            | Action::Stop
            | Action::Signal
            | Action::Scan
            | Action::Detach
            | Action::MarkMoment
                if !self.watch.is_open() =>
            {
                Effect::tell(match self.draft {
                    Ok(_) => "The run is over; r runs it again.",
                    Err(_) => "The run is over.",
                })
            }
            Action::Hold | Action::Skip | Action::Signal if self.watch.run.header.is_attached() => {
                Effect::tell("An attached tree is only watched, never touched.")
            }
            Action::Hold => Effect::Send(
                None,
                Command::Pause(!self.watch.run.hosts[self.host].is_paused),
            ),
            Action::Skip => Effect::Send(Some(self.host), Command::Skip),
            Action::MarkMoment => self.mark(),
            Action::Stop => Effect::Send(None, Command::Stop),
            Action::Signal => self.signal_menu(),
            Action::Scan => Effect::Send(Some(self.host), Command::Scan),
            Action::Detach => Effect::Detach,
            _ => Effect::Nothing,
        }
    }

    fn mark(&self) -> Effect {
        match self.watch.run.trial_at(self.host, Micros::MAX) {
            Some(trial) if trial.end.is_none() => Effect::Send(Some(self.host), Command::Mark),
            _ => Effect::tell("No trial is running, so there is nothing to mark."),
        }
    }

    fn profile(&mut self) -> Effect {
        if self.watch.run.header.is_attached() {
            return Effect::tell("An attached tree is profiled only by `attach --profile`.");
        }
        if let Err(reason) = self.draft {
            return Effect::tell(reason);
        }
        let (moment, screens) = self.parts();
        let (host, point) = screens.ask_why(&moment);
        self.clock.position = Position::Live;
        let effect = match self.watch.is_open() {
            true => Effect::Send(Some(host), Command::Profile(point)),
            false => Effect::Profile(host, point),
        };
        if !self.watch.run.header.kind().may_add_trials() {
            let choices = [("Leave it", Effect::Nothing), ("Run it twice more", effect)];
            return Menu::ask("A profile runs the command again", choices);
        }
        effect
    }

    fn explain(&mut self) -> Effect {
        let (moment, screens) = self.parts();
        let process = moment.shown.and_then(|shown| {
            let process = screens.processes.selected_process(&shown)?;
            Some((
                process.name.clone(),
                Figures::of(process, &shown).memory.or(process.peak)?,
            ))
        });
        Effect::ask(Explain::new(screens.terms(&moment), process))
    }

    fn signal_menu(&mut self) -> Effect {
        let (moment, screens) = self.parts();
        let process = screens.selected_live_process(&moment);
        let Some((process, started)) =
            process.and_then(|process| Some((process, process.started?)))
        else {
            return Effect::tell(
                "Select one live process on the Overview first; Enter unfolds a group.",
            );
        };
        let (host, pid) = (Some(moment.host), process.pid);
        let choice = |(signal, meaning): (i32, &str)| {
            let command = Command::Signal {
                pid,
                started,
                signal,
            };
            (
                format!("{:<9}{meaning}", signal_name(signal)),
                Effect::Send(host, command),
            )
        };
        Menu::ask(
            &format!("Signal {} (pid {pid})", process.name),
            SIGNALS.map(choice),
        )
    }
}

fn export_menu() -> Effect {
    let choices = Format::value_variants().iter().filter_map(|format| {
        let value = format.to_possible_value()?;
        let text = format!("{:<10}{}", value.get_name(), value.get_help()?);
        Some((text, Effect::Export(*format)))
    });
    Menu::ask("Export to a file in this folder", choices)
}
