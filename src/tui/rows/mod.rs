//! The rows of a process table: sorted, filtered and folded.

mod builder;

use std::borrow::Cow;
use std::collections::HashSet;

use self::builder::Builder;
use super::columns::{Column, Topic};
use super::figures::Figures;
use super::keymap::Action;
use super::moment::Moment;
use super::shown::Shown;
use super::widgets::table::TableState;
use crate::analysis::run::Process;
use crate::units::Micros;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RowKey {
    /// One process, by its number in the trial.
    Process(usize),
    /// A group of similar processes, by the number of the first.
    Group(usize),
    /// The heading over the processes of a role that is not measured.
    Role(usize),
    /// All of a role's processes that have exited.
    Exited(usize),
}

pub struct Row {
    pub key: RowKey,
    /// The processes that its figures cover, by their index in the trial. There is at least one.
    members: Vec<usize>,
    /// The tree-drawing characters that come before the process's name.
    pub branch: String,
    pub figures: Figures,
}

impl Row {
    pub fn process<'a>(&self, shown: &Shown<'a>) -> &'a Process {
        &shown.trial.processes[self.members[0]]
    }

    pub fn processes<'a>(&self, shown: &Shown<'a>) -> impl Iterator<Item = &'a Process> {
        (self.members.iter()).map(|&index| &shown.trial.processes[index])
    }

    /// How much there is to see in its chart. A millisecond of CPU counts as much as a MiB.
    fn interest(&self, shown: &Shown<'_>) -> u64 {
        if self.figures.has_exited || self.process(shown).role > 0 {
            return 0;
        }
        let cpu = self.figures.activity.map(|it| it.cpu);
        let resident = self.figures.memory.map(|it| it.resident());
        1 + cpu.unwrap_or(0) / 1000 + resident.unwrap_or(0) / 1024
    }

    pub fn name<'a>(&self, shown: &Shown<'a>) -> Cow<'a, str> {
        let (process, time) = (self.process(shown), shown.until());
        match (self.key, self.members.len()) {
            (RowKey::Role(role), _) => shown.trial.roles[role].name.as_deref().unwrap_or("").into(),
            (RowKey::Exited(_), count) => format!("{count} exited (peak)").into(),
            (RowKey::Group(_), count) => format!("{count}× {}", stem(process, time)).into(),
            (_, 1) => process.label(time),
            (_, count) => format!("{} +{}", process.name, count - 1).into(),
        }
    }
}

/// What similar processes have in common: a title such as "nginx: worker process" up to its first
/// number, or else the name without its last.
fn stem(process: &Process, time: Micros) -> &str {
    let is_title = |it: &&str| it.split(' ').next().is_some_and(|word| word.ends_with(':'));
    match process.command(time).filter(is_title) {
        Some(title) => {
            let number = title.find(|c: char| c.is_ascii_digit());
            title[..number.unwrap_or(title.len())].trim_end()
        }
        None => (process.name).trim_end_matches(|c: char| c.is_ascii_digit() || c == ' '),
    }
}

/// The user's sorting, filter, folds and selection, shared by the process tables of all screens.
#[derive(Default)]
pub struct ProcessTable {
    pub sort: Option<Column>,
    pub is_flat: bool,
    pub state: TableState,
    /// The selected column of the Memory screen.
    pub memory_column: usize,
    /// Rows that the user has toggled: processes start unfolded, and groups start folded.
    toggled: HashSet<RowKey>,
    /// The key of each row, as last drawn.
    keys: Vec<RowKey>,
    trial: Option<usize>,
}

impl ProcessTable {
    pub fn is_on_one_process(&self) -> bool {
        matches!(self.selected(), Some(RowKey::Process(_)))
    }

    fn selected(&self) -> Option<RowKey> {
        self.keys.get(self.state.selection.index).copied()
    }

    pub fn selected_process<'a>(&self, moment: &Moment<'a>) -> Option<&'a Process> {
        let shown = moment.shown?;
        match self
            .selected()
            .filter(|_| Some(shown.index) == self.trial)?
        {
            RowKey::Process(number) | RowKey::Group(number) => shown.trial.process(number),
            RowKey::Role(_) | RowKey::Exited(_) => None,
        }
    }

    /// Finds the selected process in a trial whose table has not been drawn yet.
    pub fn turn_to(&mut self, shown: &Shown<'_>) {
        if self.trial != Some(shown.index) {
            self.rows(shown);
        }
    }

    pub fn may_list_exited(&self) -> bool {
        !self.toggled.is_empty() || !self.state.filter.is_empty()
    }

    /// Returns whether the action was one for the table.
    pub fn act(&mut self, action: Action, topic: Topic, moment: &Moment<'_>) -> bool {
        let columns = topic.columns(moment);
        let cursor = self.memory_column.min(columns.len() - 1);
        match (action, topic) {
            (Action::Open | Action::Fold, _) => {
                let key = self.selected().filter(|key| !self.toggled.remove(key));
                self.toggled.extend(key);
                self.state.has_moved = true;
            }
            (Action::Tree, _) => self.is_flat ^= true,
            (Action::Sideways(way), Topic::Memory) => {
                self.memory_column = way.step(cursor, 1, columns.len())
            }
            (Action::Sort, Topic::Memory) => self.sort_by_next(&columns[cursor..=cursor]),
            (Action::Sort, _) => self.sort_by_next(columns),
            _ => return self.state.act(action),
        }
        true
    }

    /// Sorts by the next of these columns; after the last one, by age again.
    fn sort_by_next(&mut self, columns: &[Column]) {
        let next = self.sorted_among(columns).map_or(0, |index| index + 1);
        self.sort = columns.get(next).copied();
    }

    pub fn sorted_among(&self, columns: &[Column]) -> Option<usize> {
        let sort = self.sort?;
        columns.iter().position(|it| it.name == sort.name)
    }

    /// The selection follows its process; in a new trial it keeps its row number.
    pub fn rows(&mut self, shown: &Shown<'_>) -> Vec<Row> {
        let is_same_trial = self.trial.replace(shown.index) == Some(shown.index);
        // A service starts first, and must not take the selection down with it.
        let is_first_heading =
            matches!(self.keys[..], [RowKey::Role(_), ..]) && self.state.selection.index == 0;
        let is_followed = is_same_trial && !is_first_heading;
        let selected = self.selected().filter(|_| is_followed);
        let rows = Builder::new(self, shown).build();
        self.keys = rows.iter().map(|row| row.key).collect();
        let followed = self.keys.iter().position(|key| Some(*key) == selected);
        let index = &mut self.state.selection.index;
        *index = followed.unwrap_or(*index);
        // Until the user takes over, the selection goes to the busiest process. It moves only for a
        // far busier one, so that it does not jump between equal workers.
        if !self.state.has_moved {
            let interest = |index: &usize| rows.get(*index).map_or(0, |row| row.interest(shown));
            let busiest = (0..rows.len()).rev().max_by_key(interest).unwrap_or(0);
            if interest(&busiest) / 2 > interest(index) || interest(index) == 0 {
                *index = busiest;
            }
        }
        rows
    }
}
