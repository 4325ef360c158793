//! The screens of a run, and the state that each keeps.

mod beam;
mod cpu;
mod curves;
mod log;
mod memory;
mod overview;
pub mod picker;
mod result;
mod tabs;
mod timeline;
mod trials;
mod why;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

pub use self::tabs::Screen;

use super::columns::{self, Topic};
use super::effect::Effect;
use super::keymap::{Action, Way};
use super::moment::Moment;
use super::panels::curve::Choice;
use super::panels::mappings;
use super::rows::{ProcessTable, RowKey};
use super::widgets::table::TableState;
use crate::analysis::run::Process;
use crate::units::Micros;

impl Screen {
    /// The topic of the screen's table of processes, if it has one.
    fn topic(self) -> Option<Topic> {
        match self {
            Self::Overview => Some(Topic::Overview),
            Self::Memory => Some(Topic::Memory),
            Self::Cpu => Some(Topic::Cpu),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Screens {
    pub current: Screen,
    pub processes: ProcessTable,
    /// The selected process's mappings, while they cover the screen.
    mappings: Option<TableState>,
    zoom_presses: usize,
    /// The CPU screen's threads, which take the keys while they are zoomed.
    threads: TableState,
    is_on_threads: bool,
    curve: Choice,
    beam: beam::Beam,
    trials: trials::Trials,
    log: log::Log,
    why: why::Why,
    timeline: timeline::Timeline,
    result: TableState,
}

/// A screen's response to a key.
pub enum Response {
    Done,
    Ignored,
    Effect(Effect),
    /// Show this host, at this moment.
    Jump(usize, Micros),
}

/// Each panel's area. When a panel is zoomed it gets `whole`, and the others get `None`. A panel
/// with no width does not apply, and is passed over.
fn zoomed<const N: usize>(areas: [Rect; N], whole: Rect, zoom: usize) -> [Option<Rect>; N] {
    let panels = Vec::from_iter((0..N).filter(|index| areas[*index].width > 0));
    std::array::from_fn(|index| match zoom % (panels.len() + 1) {
        0 => Some(areas[index]).filter(|area| area.height > 2 && area.width > 0),
        chosen => (panels[chosen - 1] == index).then_some(whole),
    })
}

impl Screens {
    pub fn show(&mut self, screen: Screen) {
        (self.current, self.zoom_presses) = (screen, 0);
        (self.mappings, self.is_on_threads) = (None, false);
    }

    /// The screens that apply, and the current one even if it does not.
    pub fn tabs(&self, moment: &Moment<'_>) -> Vec<Screen> {
        let all = tabs::TABS.iter().map(|tab| tab.screen);
        all.filter(|screen| *screen == self.current || screen.applies(moment))
            .collect()
    }

    /// The actions that belong to what is on screen, for the footer.
    pub fn hints(&self, moment: &Moment<'_>) -> &'static [Action] {
        match self.mappings {
            Some(_) => &[Action::Back, Action::Sort],
            None if !self.current.applies(moment) => &[],
            None if self.current == Screen::Why && moment.run.profiled.is_empty() => {
                &[Action::Profile, Action::NextPoint(Way::On)]
            }
            None if self.current == Screen::Beam => {
                self.beam.hints().unwrap_or(self.current.tab().hints)
            }
            None if self.current == Screen::Trials && moment.results.trials == 0 => &[],
            None => self.current.tab().hints,
        }
    }

    /// Whether Enter would list some mappings.
    pub fn offers_mappings(&self, moment: &Moment<'_>) -> bool {
        let process = moment
            .shown
            .and_then(|shown| self.processes.selected_process(&shown));
        self.is_on_a_process() && process.is_some_and(|process| process.mappings.len() > 0)
    }

    pub fn selected_live_process<'a>(&self, moment: &Moment<'a>) -> Option<&'a Process> {
        let is_one = matches!(self.processes.selected(), Some(RowKey::Process(_)));
        let process = self.processes.selected_process(&moment.shown?)?;
        (is_one && self.current.topic().is_some() && process.ended.is_none()).then_some(process)
    }

    fn is_on_a_process(&self) -> bool {
        self.current.topic().is_some()
            && self.mappings.is_none()
            && matches!(self.processes.selected(), Some(RowKey::Process(_)))
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
        if let Some(state) = &mut self.mappings {
            return mappings::draw(buffer, area, moment, &mut self.processes, state);
        }
        match self.current {
            Screen::Overview => overview::draw(buffer, area, moment, self),
            Screen::Memory => memory::draw(buffer, area, moment, self),
            Screen::Cpu => cpu::draw(buffer, area, moment, self),
            Screen::Curves => super::panels::curve::draw_large(buffer, area, moment, &self.curve),
            Screen::Beam => self.beam.draw(buffer, area, moment, self.zoom_presses),
            Screen::Trials => self.trials.draw(buffer, area, moment, self.zoom_presses),
            Screen::Why => self.why.draw(buffer, area, moment),
            Screen::Timeline => (self.timeline).draw(buffer, area, moment, self.why.place(moment)),
            Screen::Result => result::draw(buffer, area, moment, &mut self.result.selection),
            Screen::Log => self.log.draw(buffer, area, moment, self.zoom_presses),
        }
    }

    /// Turns to the Why screen for the selected point, or else the one on screen. Returns its host
    /// and number.
    pub fn ask_why(&mut self, moment: &Moment<'_>) -> (usize, usize) {
        let selected = match self.current {
            Screen::Why | Screen::Timeline => Some(self.why.place(moment)),
            Screen::Trials => self.trials.selected_point(moment),
            Screen::Curves => curves::selected_point(&self.curve, moment),
            _ => None,
        };
        let on_screen = moment.trial().map_or(0, |trial| trial.slot.point);
        let place = selected.unwrap_or((moment.host, on_screen));
        self.why.select(place);
        if self.current != Screen::Timeline {
            self.show(Screen::Why);
        }
        place
    }

    /// The table that takes the keys for moving, sorting and filtering.
    fn table(&mut self) -> Option<&mut TableState> {
        match self.current {
            _ if self.mappings.is_some() => self.mappings.as_mut(),
            Screen::Cpu if self.is_on_threads => Some(&mut self.threads),
            Screen::Overview | Screen::Memory | Screen::Cpu => Some(&mut self.processes.state),
            Screen::Beam => Some(self.beam.table()),
            Screen::Trials => Some(self.trials.table()),
            Screen::Log => Some(self.log.table()),
            Screen::Why => Some(&mut self.why.table),
            Screen::Timeline => self.timeline.table(),
            Screen::Result => Some(&mut self.result),
            Screen::Curves => None,
        }
    }

    pub fn filter(&mut self) -> Option<&mut String> {
        match self.current {
            Screen::Result => None,
            _ => Some(&mut self.table()?.filter),
        }
    }

    /// An action goes to the screen first, then to its table, and last to the zoom.
    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        let response = match self.current {
            Screen::Curves => return curves::act(&mut self.curve, action, moment),
            Screen::Why => self.why.act(action, moment),
            Screen::Timeline if matches!(action, Action::NextPoint(_)) => {
                self.why.act(action, moment)
            }
            Screen::Timeline => self.timeline.act(action),
            Screen::Beam => self.beam.act(action, moment),
            Screen::Trials => self.trials.act(action, moment),
            _ => self.act_on_processes(action, moment),
        };
        match (response, action) {
            (jump @ Response::Jump(..), _) => {
                if let Some(place) = self.trials.selected_point(moment) {
                    self.why.select(place);
                }
                return jump;
            }
            (Response::Ignored, _) if self.table().is_some_and(|table| table.act(action)) => {}
            (Response::Ignored, Action::Open | Action::Back) if self.mappings.is_some() => {
                self.mappings = None
            }
            (Response::Ignored, Action::Zoom) if self.mappings.is_none() => self.zoom_presses += 1,
            (Response::Ignored, Action::Back) if self.zoom_presses > 0 => self.zoom_presses = 0,
            (response, _) => return response,
        }
        Response::Done
    }

    fn act_on_processes(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        match self.current.topic() {
            _ if self.mappings.is_some() || self.is_on_threads => return Response::Ignored,
            _ if action == Action::Open && self.is_on_a_process() => {
                self.processes.state.has_moved = true;
                self.mappings = Some(mappings::new_state());
            }
            Some(topic) if self.processes.act(action, topic, moment) => {}
            _ => return Response::Ignored,
        }
        Response::Done
    }

    /// The glossary's terms for what is on screen, and the selected one's index.
    pub fn terms(&self, moment: &Moment<'_>) -> (Vec<String>, usize) {
        if self.mappings.is_some() {
            let terms = ["mapping"].into_iter().chain(mappings::COLUMNS);
            return (terms.map(str::to_owned).collect(), 0);
        }
        let (columns, selected) = match self.current {
            Screen::Overview => (Topic::Overview.columns(moment), 2),
            Screen::Memory => (columns::MEMORY, self.processes.memory_column),
            Screen::Cpu => (columns::CPU, 0),
            _ => (&[][..], 0),
        };
        let mut terms = Vec::from_iter(columns.iter().map(|column| column.name));
        terms.extend(self.current.tab().terms);
        let results = moment.results;
        match self.current {
            Screen::Overview | Screen::Curves | Screen::Result => terms.extend(
                results
                    .curves
                    .get(self.curve.index)
                    .map(|it| &it.curve.y[..]),
            ),
            Screen::Trials => terms.extend(
                results
                    .points
                    .iter()
                    .take(1)
                    .flat_map(|it| it.metric_names(moment.run)),
            ),
            _ => {}
        }
        (terms.into_iter().map(str::to_owned).collect(), selected)
    }
}
