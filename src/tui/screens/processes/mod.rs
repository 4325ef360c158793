//! The three screens that are built round the table of processes, and the mappings that cover them.

mod cpu;
mod memory;
mod overview;

use super::{Screen, Shared};
use crate::tui::columns::Topic;
use crate::tui::dialogs::Explain;
use crate::tui::effect::Effect;
use crate::tui::footer::{Hint, plain};
use crate::tui::keymap::Action;
use crate::tui::moment::Moment;
use crate::tui::panels::mappings;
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

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Option<Effect> {
        let (processes, mappings) = (&mut shared.processes, &mut shared.mappings);
        let is_on_threads =
            self.topic == Topic::Cpu && processes.state.is_hidden && !self.threads.is_hidden;
        match (action, &mappings) {
            (Action::Back, Some(state)) if !state.filter.is_empty() => return None,
            (Action::Open | Action::Back, Some(_)) => *mappings = None,
            (Action::Zoom, Some(_)) => {}
            _ if mappings.is_some() || is_on_threads => return None,
            (Action::Open, _) if processes.is_on_one_process() => {
                processes.state.has_moved = true;
                mappings.get_or_insert_default().sort_presses = mappings::SORT_PRESSES;
            }
            _ if processes.act(action, self.topic, moment) => {}
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn tables<'a>(&'a mut self, shared: &'a mut Shared) -> Vec<&'a mut TableState> {
        match (&mut shared.mappings, self.topic) {
            (Some(state), _) => vec![state],
            (None, Topic::Cpu) => vec![&mut shared.processes.state, &mut self.threads],
            (None, _) => vec![&mut shared.processes.state],
        }
    }

    fn adapt_hints(&self, hints: &mut Vec<Hint>, moment: &Moment<'_>, shared: &Shared) {
        let process = shared.processes.selected_process(moment);
        let has_mappings = process.is_some_and(|it| it.mappings.len() > 0);
        if shared.mappings.is_some() {
            *hints = plain(&[Action::Back, Action::Sort]);
        } else if has_mappings && shared.processes.is_on_one_process() {
            hints.push((Action::Open, Some("mappings")));
        }
    }

    fn explain(&self, dialog: &mut Explain, moment: &Moment<'_>, shared: &Shared) {
        if shared.mappings.is_some() {
            let names = ["mapping"].into_iter().chain(mappings::COLUMNS);
            return dialog.terms = names.map(str::to_owned).collect();
        }
        let columns = self.topic.columns(moment).iter();
        dialog
            .terms
            .splice(..0, columns.map(|it| it.name.to_owned()));
        match self.topic {
            Topic::Overview => {
                dialog.terms.extend(shared.plotted_metric(moment));
                dialog.selection.index = 2;
            }
            Topic::Memory => dialog.selection.index = shared.processes.memory_column,
            Topic::Cpu => {}
        }
    }
}
