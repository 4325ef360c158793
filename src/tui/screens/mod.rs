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

pub use self::tabs::ScreenId;

use self::tabs::TABS;
use self::zoom::Zoom;
use super::effect::Effect;
use super::footer::{Hint, plain};
use super::keymap::{Action, Way};
use super::moment::Moment;
use super::panels::curve::Choice;
use super::rows::{ProcessTable, RowKey};
use super::widgets::table::TableState;
use crate::analysis::profile::{self, Place};
use crate::analysis::run::Process;
use crate::tui::widgets::Pane;
use crate::units::Micros;

trait Screen {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared);

    fn act(&mut self, _: Action, _: &Moment<'_>, _: &mut Shared) -> Response {
        Response::Ignored
    }

    /// The first of these that is in view takes the keys for moving, sorting and filtering.
    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        Vec::new()
    }

    /// The keys for the footer, where they are not those of the screen's tab.
    fn hints(&self, _: &Moment<'_>, _: &Shared) -> Option<Vec<Hint>> {
        None
    }

    /// Adds the terms of what is on screen to those of the tab.
    fn explain(&self, _: &mut Terms, _: &Moment<'_>, _: &Shared) {}

    fn selected_point(&self, _: &Moment<'_>, _: &Shared) -> Option<Place> {
        None
    }
}

/// A screen's response to a key.
pub enum Response {
    Done,
    Ignored,
    Effect(Effect),
    /// Show this host, at this moment.
    Jump(usize, Micros),
}

/// Terms of the glossary, and the index of the one to explain first.
#[derive(Default)]
pub struct Terms {
    pub names: Vec<String>,
    pub selected: usize,
}

/// The choices that carry over from one screen to another.
#[derive(Default)]
pub struct Shared {
    pub processes: ProcessTable,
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
    pub shared: Shared,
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
        match self.all[self.current.index()].hints(moment, &self.shared) {
            _ if !self.current.applies(moment) => Vec::new(),
            own => own.unwrap_or_else(|| plain(self.current.tab().hints)),
        }
    }

    pub fn terms(&self, moment: &Moment<'_>) -> Terms {
        let mut terms = Terms::default();
        (terms.names).extend(self.current.tab().terms.iter().map(|it| it.to_string()));
        self.all[self.current.index()].explain(&mut terms, moment, &self.shared);
        terms
    }

    pub fn selected_live_process<'a>(&self, moment: &Moment<'a>) -> Option<&'a Process> {
        let is_listed = matches!(
            self.current,
            ScreenId::Overview | ScreenId::Memory | ScreenId::Cpu
        );
        let is_one = matches!(self.shared.processes.selected(), Some(RowKey::Process(_)));
        let process = self.shared.processes.selected_process(moment)?;
        (is_listed && is_one && process.ended.is_none()).then_some(process)
    }

    /// Turns to the Why screen for the selected point, or else the one on screen. Returns its host
    /// and number.
    pub fn ask_why(&mut self, moment: &Moment<'_>) -> Place {
        let selected = self.all[self.current.index()].selected_point(moment, &self.shared);
        let on_screen = moment.trial().map_or(0, |trial| trial.slot.point);
        let (host, point) = selected.unwrap_or((moment.host, on_screen));
        self.shared.point = Some((moment.run.pool_of(host), point));
        if self.current != ScreenId::Timeline {
            self.show(ScreenId::Why);
        }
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
    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        let response = self.all[self.current.index()].act(action, moment, &mut self.shared);
        match (response, action) {
            (Response::Ignored, _) if self.table().is_some_and(|table| table.act(action)) => {}
            (Response::Ignored, _) if self.shared.zoom.act(action) => {}
            (response, _) => return response,
        }
        Response::Done
    }
}
