//! The three screens that are built round the table of processes, and the mappings that cover them.

mod cpu;
mod memory;
mod overview;

use super::{Response, Screen, Shared, Terms};
use crate::tui::columns::Topic;
use crate::tui::footer::{Hint, plain};
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::panels::mappings;
use crate::tui::rows::RowKey;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::TableState;

pub struct Processes {
    topic: Topic,
    threads: TableState,
}

impl Processes {
    pub fn new(topic: Topic) -> Self {
        let threads = TableState::default();
        Self { topic, threads }
    }
}

impl Screen for Processes {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        match (&mut shared.mappings, self.topic) {
            (Some(state), _) => mappings::draw(pane, moment, &mut shared.processes, state),
            (None, Topic::Overview) => overview::draw(pane, moment, shared),
            (None, Topic::Memory) => memory::draw(pane, moment, shared),
            (None, Topic::Cpu) => cpu::draw(pane, moment, shared, &mut self.threads),
        }
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Response {
        let Shared {
            processes,
            mappings,
            ..
        } = shared;
        let is_on_threads =
            self.topic == Topic::Cpu && processes.state.is_hidden && !self.threads.is_hidden;
        match (action, &mappings) {
            (Action::Back, Some(state)) if !state.filter.is_empty() => return Response::Ignored,
            (Action::Open | Action::Back, Some(_)) => *mappings = None,
            (Action::Zoom, Some(_)) => {}
            _ if mappings.is_some() || is_on_threads => return Response::Ignored,
            (Action::Open, _) if matches!(processes.selected(), Some(RowKey::Process(_))) => {
                processes.state.has_moved = true;
                *mappings = Some(mappings::new_state());
            }
            _ if processes.act(action, self.topic, moment) => {}
            _ => return Response::Ignored,
        }
        Response::Done
    }

    fn tables<'a>(&'a mut self, shared: &'a mut Shared) -> Vec<&'a mut TableState> {
        match (&mut shared.mappings, self.topic) {
            (Some(state), _) => vec![state],
            (None, Topic::Cpu) => vec![&mut shared.processes.state, &mut self.threads],
            (None, _) => vec![&mut shared.processes.state],
        }
    }

    fn hints(&self, moment: &Moment<'_>, shared: &Shared) -> Option<Vec<Hint>> {
        let mut hints = plain(match self.topic {
            _ if shared.mappings.is_some() => return Some(plain(&[Action::Back, Action::Sort])),
            Topic::Overview => &[],
            Topic::Memory => &[Action::Sideways(Way::On), Action::Sort],
            Topic::Cpu => &[Action::Sort],
        });
        if let Some(RowKey::Process(_)) = shared.processes.selected()
            && (shared.processes.selected_process(moment)).is_some_and(|it| it.mappings.len() > 0)
        {
            hints.push((Action::Open, Some("mappings")));
        }
        Some(hints)
    }

    fn explain(&self, terms: &mut Terms, moment: &Moment<'_>, shared: &Shared) {
        if shared.mappings.is_some() {
            let names = ["mapping"].into_iter().chain(mappings::COLUMNS);
            return terms.names = names.map(str::to_owned).collect();
        }
        let columns = self.topic.columns(moment).iter();
        terms
            .names
            .splice(..0, columns.map(|it| it.name.to_owned()));
        match self.topic {
            Topic::Overview => {
                terms.names.extend(shared.plotted_metric(moment));
                terms.selected = 2;
            }
            Topic::Memory => terms.selected = shared.processes.memory_column,
            Topic::Cpu => {}
        }
    }
}
