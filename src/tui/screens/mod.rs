//! The screens of a run, and the state that they keep.

mod beam;
mod curves;
mod log;
mod processes;
mod result;
mod tabs;
mod timeline;
mod trials;
mod why;
mod zoom;

pub use self::tabs::{ScreenId, Subject};

use self::tabs::TABS;
use self::zoom::Zoom;
use super::dialogs::Explain;
use super::effect::Effect;
use super::footer::{Hint, plain};
use super::keymap::{Action, Way};
use super::moment::Moment;
use super::panels::curve::Choice;
use super::rows::ProcessTable;
use super::widgets::table::TableState;
use crate::analysis::profile::{self, Place};
use crate::analysis::run::Process;
use crate::tui::widgets::Pane;

trait Screen {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared);

    /// Returns `None` for an action that is not the screen's.
    fn act(&mut self, _: Action, _: &Moment<'_>, _: &mut Shared) -> Option<Effect> {
        None
    }

    /// The first of these that is in view takes the keys for moving, sorting and filtering.
    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        Vec::new()
    }

    /// Fits the tab's keys for the footer to what is on screen.
    fn adapt_hints(&self, _: &mut Vec<Hint>, _: &Moment<'_>, _: &Shared) {}

    /// Adds the terms of what is on screen to those of the tab.
    fn explain(&self, _: &mut Explain, _: &Moment<'_>, _: &Shared) {}

    fn selected_point(&self, _: &Moment<'_>, _: &Shared) -> Option<Place> {
        None
    }
}

/// The choices that carry over from one screen to another.
#[derive(Default)]
struct Shared {
    processes: ProcessTable,
    /// The selected process's mappings, while they cover the screen.
    mappings: Option<TableState>,
    curve: Choice,
    /// The point of the Why and Timeline screens; `None` for the first that has a profile.
    point: Option<Place>,
    zoom: Zoom,
}

impl Shared {
    fn point(&self, Moment { run, host, .. }: &Moment<'_>) -> Place {
        let first = || profile::all(run).first().map(|it| (it.host, it.point));
        (self.point.or_else(first)).unwrap_or((run.pool_of(*host), 0))
    }

    fn step_point(&mut self, way: Way, moment: &Moment<'_>) {
        let ((pool, point), run) = (self.point(moment), moment.run);
        let points = run.outline().points.len().max(1);
        let next = way.around(pool * points + point, points * run.pools());
        self.point = Some((next / points, next % points));
    }

    fn plotted_metric(&self, moment: &Moment<'_>) -> Option<String> {
        Some(moment.results.curves.get(self.curve.index)?.curve.y.clone())
    }
}

pub struct Screens {
    pub current: ScreenId,
    shared: Shared,
    /// One for each row of `TABS`.
    all: [Box<dyn Screen>; TABS.len()],
}

impl Screens {
    pub fn new(current: ScreenId) -> Self {
        Self {
            current,
            shared: Shared::default(),
            all: TABS.map(|tab| (tab.new)()),
        }
    }

    pub fn show(&mut self, screen: ScreenId) {
        self.current = screen;
        (self.shared.zoom, self.shared.mappings) = Default::default();
    }

    /// The screens that apply, and the current one even if it does not.
    pub fn tabs(&self, moment: &Moment<'_>) -> Vec<ScreenId> {
        let is_listed = |it: &ScreenId| *it == self.current || it.applies(moment);
        TABS.iter().map(|tab| tab.id).filter(is_listed).collect()
    }

    pub fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>) {
        self.all[self.current.index()].draw(pane, moment, &mut self.shared);
    }

    pub fn hints(&self, moment: &Moment<'_>) -> Vec<Hint> {
        let mut hints = plain(self.current.tab().hints);
        self.all[self.current.index()].adapt_hints(&mut hints, moment, &self.shared);
        hints.retain(|_| self.current.applies(moment));
        hints
    }

    pub fn explain(&self, moment: &Moment<'_>) -> Effect {
        let selected = self.shared.processes.selected_process(moment);
        let mut dialog = Explain::new(self.current.tab().terms, selected.zip(moment.shown));
        self.all[self.current.index()].explain(&mut dialog, moment, &self.shared);
        Effect::ask(dialog)
    }

    pub fn selected_live_process<'a>(&self, moment: &Moment<'a>) -> Option<&'a Process> {
        let is_listed = self.current.tab().subject == Subject::Processes;
        let is_one = self.shared.processes.is_on_one_process();
        let process = self.shared.processes.selected_process(moment)?;
        (is_listed && is_one && process.ended.is_none()).then_some(process)
    }

    /// Turns to the Why screen for the selected point, or else the one on screen. Returns its host
    /// and number.
    pub fn ask_why(&mut self, moment: &Moment<'_>) -> Place {
        let is_on_point = self.current.tab().subject == Subject::Point;
        let selected = match is_on_point {
            true => Some(self.shared.point(moment)),
            false => self.all[self.current.index()].selected_point(moment, &self.shared),
        };
        let on_screen = moment.trial().map_or(0, |trial| trial.slot.point);
        let (host, point) = selected.unwrap_or((moment.host, on_screen));
        self.shared.point = Some((moment.run.pool_of(host), point));
        self.show(if is_on_point {
            self.current
        } else {
            ScreenId::Why
        });
        (host, point)
    }

    fn table(&mut self) -> Option<&mut TableState> {
        let tables = self.all[self.current.index()].tables(&mut self.shared);
        tables.into_iter().min_by_key(|table| table.is_hidden)
    }

    pub fn filter(&mut self) -> Option<&mut String> {
        Some(&mut self.table()?.filter)
    }

    /// An action goes to the screen first, then to its table, and last to the zoom.
    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Option<Effect> {
        let screen = &mut self.all[self.current.index()];
        screen.act(action, moment, &mut self.shared).or_else(|| {
            let is_taken = self.table().is_some_and(|table| table.act(action));
            (is_taken || self.shared.zoom.act(action)).then_some(Effect::Nothing)
        })
    }
}
