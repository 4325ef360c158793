//! One run on screen, live or replayed.

mod hints;
mod status;

use std::time::{Duration, Instant};

use clap::ValueEnum;

use crate::analysis::figures::Backdrop;
use crate::analysis::forecast::History;
use crate::analysis::run::Status;
use crate::analysis::{Results, difference};
use crate::event::{Command, signal_name};
use crate::export::Format;
use crate::session;
use crate::tui::clock::{Clock, Position};
use crate::tui::dialogs::{Editor, Menu, Pager};
use crate::tui::effect::{Draft, Effect};
use crate::tui::footer;
use crate::tui::keymap::{Action, RUNNING, Stride};
use crate::tui::moment::Moment;
use crate::tui::screens::{ScreenId, Screens, Subject};
use crate::tui::shown::{Shown, steady_time};
use crate::tui::widgets::Pane;
use crate::units::Micros;
use crate::watch::WatchedRun;

const MADE_ELSEWHERE: &str =
    "This recording was made elsewhere; `spawnscope rerun` shows its commands and asks first.";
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
    pub draft: Result<Box<Draft>, &'static str>,
    pub screens: Screens,
    clock: Clock,
    /// Whether the end of the run is still to be reached, and to bring up the Result screen.
    awaits_end: bool,
    host: usize,
    results: Results,
    /// What `results` was computed from, and the earliest time to compute it again.
    basis: Option<(Basis, Instant)>,
}

/// The results are computed again when one of these changes: the numbers of finished trials and of
/// problems, the interval that sampling has slowed to, and the status.
type Basis = (usize, usize, Micros, Status);

impl Viewer {
    pub fn new(watch: WatchedRun, mut backdrops: Vec<Backdrop>) -> Self {
        let header = &watch.run.header;
        let earlier = backdrops.iter().map(|it| (&*it.header, it.name.clone()));
        let runs = Vec::from_iter(earlier.chain([(&**header, String::new())]));
        let labels = difference::labels(&runs);
        for (backdrop, label) in backdrops.iter_mut().zip(labels) {
            backdrop.label = label;
        }
        let draft = match (header.source.clone(), header.overrides.clone()) {
            (None, _) => Err("An attached tree has no scenario."),
            _ if watch.is_replay && !session::is_own(header) => Err(MADE_ELSEWHERE),
            (Some(source), overrides) => Ok(Box::new(Draft { source, overrides })),
        };
        let plays = watch.is_replay && !watch.is_open() && backdrops.is_empty();
        let first = match watch.run.header.node {
            Some(_) => ScreenId::Beam,
            None => ScreenId::Overview,
        };
        Self {
            awaits_end: plays || watch.is_open(),
            watch,
            backdrops,
            draft,
            screens: Screens::new(first),
            clock: Clock::new(plays),
            host: 0,
            results: Results::default(),
            basis: None,
        }
    }

    /// Whether the screen can change without a key.
    pub fn is_moving(&self) -> bool {
        self.watch.is_open() || matches!(self.clock.position, Position::Playing(_))
    }

    pub fn go_to(&mut self, host: usize, time: Micros) {
        (self.host, self.clock.position) = (host, Position::Frozen(time));
        self.clock.is_stepping = true;
        self.screens.show(ScreenId::Overview);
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
            && self.screens.current.tab().subject != Subject::Point
            // Whoever has turned to a screen of a replay wants to stay there.
            && (!self.watch.is_replay || self.screens.current == ScreenId::Overview)
        {
            self.screens.show(ScreenId::Result);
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
        let problems = run.warnings.len() + run.failures.len();
        let basis = (finished, problems, run.overhead().slowed_to, run.status);
        let may_wait = is_live && self.watch.is_open();
        let is_due = |(known, due)| known != basis && !(may_wait && Instant::now() < due);
        if self.basis.is_none_or(is_due) {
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

    pub fn draw(&mut self, pane: Pane<'_>, footer: Pane<'_>) {
        let clock = self.clock;
        let is_recording = !self.watch.recordings.is_empty();
        let (moment, screens) = self.parts();
        status::draw(pane, &moment, &clock, screens.current, is_recording);
        status::draw_tabs(pane.split_top(1).1, &moment, screens);
        screens.draw(pane.split_top(2).1, &moment);
        let aside = match clock.position {
            Position::Live => status::observer_share(&moment),
            _ => String::new(),
        };
        let always = footer::plain(&[Action::Help, Action::Quit]);
        let keys = screens.current.tab().keys;
        footer::draw(footer, keys, &self.hints(), &always, &aside);
    }

    pub fn act(&mut self, action: Action) -> Effect {
        let (moment, screens) = self.parts();
        if let Some(effect) = screens.act(action, &moment) {
            return effect;
        }
        if action == Action::Explain {
            return screens.explain(&moment);
        }
        let tabs = screens.tabs(&moment);
        // The Result screen has nothing to show of an earlier moment.
        let travels = matches!(
            action,
            Action::Freeze | Action::Travel(..) | Action::Sideways(_)
        );
        if screens.current == ScreenId::Result && travels {
            screens.show(ScreenId::Overview);
        }
        let run = &self.watch.run;
        match action {
            Action::Screen(index) if index < tabs.len() => self.screens.show(tabs[index]),
            Action::ShowResult => self.screens.show(ScreenId::Result),
            Action::NextScreen(way) => {
                let place = tabs.iter().position(|tab| *tab == self.screens.current);
                let next = way.around(place.unwrap_or(0), tabs.len());
                self.screens.show(tabs[next])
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
        let with_draft = |effect: fn(_) -> _| self.draft.clone().map_or_else(Effect::tell, effect);
        let (run, is_open, host) = (&self.watch.run, self.watch.is_open(), self.host);
        match action {
            Action::Back if is_open && !self.watch.is_replay => {
                let stop = "Stop it, and go to the picker";
                Menu::confirm("The run is still going", "Stay", stop, Effect::ToPicker)
            }
            Action::Back => Effect::ToPicker,
            Action::Profile => self.profile(),

            Action::Edit => match self.draft.clone() {
                Ok(draft) => Editor::ask(draft, History::of(run)).into(),
                Err(reason) => Effect::tell(reason),
            },
            Action::Code if let Some(pager) = Pager::code(&run.header) => Effect::ask(pager),
            Action::Code => Effect::tell("An attached tree has no source to show."),
            Action::Rerun => with_draft(Effect::Start),
            Action::Save => with_draft(Effect::Save),
            Action::OpenEditor => with_draft(Effect::OpenEditor),
            Action::Export => export_menu(),
            _ if !RUNNING.bindings.iter().any(|it| it.1.contains(&action)) => Effect::Nothing,
            _ if !is_open && self.draft.is_ok() => {
                Effect::tell("The run is over; r runs it again.")
            }
            _ if !is_open => Effect::tell("The run is over."),
            Action::Hold | Action::Skip | Action::Signal if run.header.is_attached() => {
                Effect::tell("An attached tree is only watched, never touched.")
            }
            Action::Hold => Effect::Send(None, Command::Pause(!run.hosts[host].is_paused)),
            Action::Skip => Effect::Send(Some(host), Command::Skip),
            Action::MarkMoment => match run.trial_at(host, Micros::MAX) {
                Some(trial) if trial.end.is_none() => Effect::Send(Some(host), Command::Mark),
                _ => Effect::tell("No trial is running, so there is nothing to mark."),
            },
            Action::Stop => Effect::Send(None, Command::Stop),
            Action::Signal => self.signal_menu(),
            Action::Scan => Effect::Send(Some(host), Command::Scan),
            Action::Detach => Effect::Detach,
            _ => Effect::Nothing,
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
            let title = "A profile runs the command again";
            return Menu::confirm(title, "Leave it", "Run it twice more", effect);
        }
        effect
    }

    fn signal_menu(&mut self) -> Effect {
        let (moment, screens) = self.parts();
        let process = screens.selected_live_process(&moment);
        let Some((process, started)) = process.and_then(|it| Some((it, it.started?))) else {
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
            let text = format!("{:<9}{meaning}", signal_name(signal));
            (text, Effect::Send(host, command))
        };
        let title = format!("Signal {} (pid {pid})", process.name);
        Menu::ask(&title, SIGNALS.map(choice))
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
