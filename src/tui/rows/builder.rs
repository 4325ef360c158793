//! Arranging a trial's processes into rows: live ones as trees, and exited ones after them.

use indexmap::IndexMap;

use super::{ProcessTable, Row, RowKey, stem};
use crate::analysis::run::Process;
use crate::event::Exit;
use crate::tui::figures::Figures;
use crate::tui::shown::Shown;
use crate::tui::widgets::table::sort_descending;
use crate::units::Micros;

/// This many similar processes under one parent are folded into one row.
const LEAST_TO_FOLD: usize = 17;
/// Deeper levels are not indented further.
const DEEPEST_INDENT: usize = 5;

pub struct Builder<'a> {
    table: &'a ProcessTable,
    processes: &'a [Process],
    figures: Vec<Figures>,
    /// Each process's children, by index. An extra last entry lists the roots.
    children: Vec<Vec<usize>>,
    /// The exited processes of each role. These are in no tree, and their live children are roots.
    exited: Vec<Vec<usize>>,
    now: Micros,
    label_time: Micros,
}

/// Siblings that agree in all of these may be folded into one row.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    stem: &'a str,
    /// `None` while the process runs.
    has_failed: Option<bool>,
    is_apart: bool,
}

/// One process, or a group of similar siblings.
struct Item {
    members: Vec<usize>,
    figures: Figures,
}

impl<'a> Builder<'a> {
    pub fn new(table: &'a ProcessTable, shown: &Shown<'a>, now: Micros) -> Self {
        let processes = &shown.trial.processes[..];
        let (state, label_time) = (&table.state, shown.until());

        let is_listed = |process: &Process| {
            process.born <= now
                && (state.filter.is_empty()
                    || state.matches(&process.name)
                    || state.matches(&process.label(label_time))
                    || state.matches(&process.pid.to_string()))
        };
        let figures = Vec::from_iter(processes.iter().map(|it| Figures::of(it, shown)));
        let mut children = vec![Vec::new(); processes.len() + 1];
        let mut exited = vec![Vec::new(); shown.trial.roles.len()];
        for (index, process) in processes.iter().enumerate() {
            let is_in_tree =
                |&index: &usize| is_listed(&processes[index]) && !figures[index].has_exited;
            if is_in_tree(&index) {
                let parent = process.parent.filter(|_| !table.is_flat).filter(is_in_tree);
                children[parent.unwrap_or(processes.len())].push(index);
            } else if is_listed(process) {
                exited[process.role].push(index);
            }
        }
        Self {
            table,
            processes,
            figures,
            children,
            exited,
            now,
            label_time,
        }
    }

    /// The measured role comes first, and each other one follows under its heading.
    pub fn build(self) -> Vec<Row> {
        let mut rows = Vec::new();
        for (role, exited) in self.exited.iter().enumerate() {
            let roots = self.children[self.processes.len()].iter().copied();
            let roots = Vec::from_iter(roots.filter(|index| self.processes[*index].role == role));
            let (key, Some(&first)) = (RowKey::Role(role), roots.first().or(exited.first())) else {
                continue;
            };
            rows.extend((role > 0).then(|| Row {
                key,
                members: vec![first],
                branch: String::new(),
                figures: Figures::default(),
            }));
            if !self.table.toggled.contains(&key) {
                self.add_trees(&roots, None, &mut rows);
                self.add_exited(role, roots.is_empty(), &mut rows);
            }
        }
        rows
    }

    /// Exited processes start folded, unless nothing else of the role is left to see or a filter looks for them.
    fn add_exited(&self, role: usize, are_all: bool, rows: &mut Vec<Row>) {
        let (key, exited) = (RowKey::Exited(role), &self.exited[role]);
        if exited.len() < 2 {
            return self.add_trees(exited, None, rows);
        }
        let Item { members, figures } = self.item(exited.clone());
        rows.push(Row {
            key,
            members,
            branch: String::new(),
            figures,
        });
        if (are_all || !self.table.state.filter.is_empty()) != self.table.toggled.contains(&key) {
            self.add_trees(exited, Some(String::new()), rows);
        }
    }

    /// Walks the trees without recursion, since a chain of forks can be thousands deep.
    fn add_trees(&self, roots: &[usize], indent: Option<String>, rows: &mut Vec<Row>) {
        let mut stack = vec![(self.items(roots, true).into_iter(), indent)];
        while let Some((items, indent)) = stack.last_mut() {
            let Some(Item { members, figures }) = items.next() else {
                stack.pop();
                continue;
            };
            let (branch, onward) = if items.len() == 0 {
                ("└ ", "  ")
            } else {
                ("├ ", "│ ")
            };
            let (branch, deeper) = match indent {
                Some(indent) => {
                    let deeper = indent.chars().chain(onward.chars());
                    (
                        format!("{indent}{branch}"),
                        deeper.take(2 * DEEPEST_INDENT).collect(),
                    )
                }
                None => Default::default(),
            };
            let index = members[0];
            let key = match members.len() {
                1 => RowKey::Process(self.processes[index].number),
                _ => RowKey::Group(self.processes[index].number),
            };
            let mut row = Row {
                key,
                members,
                branch,
                figures,
            };
            match (key, self.table.toggled.contains(&key)) {
                (RowKey::Group(_), true) => {
                    stack.push((self.items(&row.members, false).into_iter(), Some(deeper)))
                }
                (RowKey::Process(_), false) if !self.children[index].is_empty() => stack.push((
                    self.items(&self.children[index], true).into_iter(),
                    Some(deeper),
                )),
                (RowKey::Process(_), true) => self.add_descendants(index, &mut row),
                _ => {}
            }
            rows.push(row);
        }
    }

    fn add_descendants(&self, index: usize, row: &mut Row) {
        let mut left = self.children[index].clone();
        while let Some(descendant) = left.pop() {
            row.members.push(descendant);
            row.figures = row.figures.plus(self.figures[descendant]);
            left.extend(&self.children[descendant]);
        }
    }

    fn item(&self, members: Vec<usize>) -> Item {
        let figures = members.iter().map(|&index| self.figures[index]);
        Item {
            figures: figures.reduce(Figures::plus).unwrap_or_default(),
            members,
        }
    }

    fn items(&self, siblings: &[usize], folds: bool) -> Vec<Item> {
        let mut alike: IndexMap<_, Vec<usize>> = IndexMap::new();
        for &index in siblings {
            let process = &self.processes[index];
            let has_failed = process
                .ended
                .filter(|ended| *ended <= self.now)
                .map(|_| process.exit.is_some_and(|exit| exit != Exit::SUCCESS));
            let is_apart = !folds || !self.children[index].is_empty();
            let likeness = Likeness {
                stem: stem(process, self.label_time),
                has_failed,
                is_apart,
            };
            alike.entry(likeness).or_default().push(index);
        }
        let mut items = Vec::new();
        for (Likeness { is_apart, .. }, members) in alike {
            match members.len() {
                LEAST_TO_FOLD.. if !is_apart => items.push(self.item(members)),
                _ => items.extend(members.into_iter().map(|index| self.item(vec![index]))),
            }
        }
        items.sort_by_key(|item| item.members[0]);
        if let Some(column) = self.table.sort {
            sort_descending(&mut items, |item| (column.value)(&item.figures));
        }
        items
    }
}
