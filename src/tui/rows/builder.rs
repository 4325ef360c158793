//! Arranging a trial's processes into rows: live ones as trees, and exited ones after them.

use indexmap::IndexMap;

use super::{ProcessTable, Row, RowKey, stem};
use crate::analysis::run::Process;
use crate::event::Exit;
use crate::tui::figures::Figures;
use crate::tui::shown::Shown;
use crate::tui::widgets::table::sort_descending;

/// This many similar processes under one parent are folded into one row.
const LEAST_TO_FOLD: usize = 17;
/// Deeper levels are not indented further.
const DEEPEST_INDENT: usize = 5;

pub struct Builder<'a> {
    table: &'a ProcessTable,

    figures: Vec<Figures>,
    /// Each process's children, by index. An extra last entry lists the roots.
    children: Vec<Vec<usize>>,
    /// The exited processes of each role. These are in no tree, and their live children are roots.
    exited: Vec<Vec<usize>>,
    shown: &'a Shown<'a>,
}

/// Siblings that agree in all of these may be folded into one row.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    stem: &'a str,
    /// `None` while the process runs.
    has_failed: Option<bool>,
    is_apart: bool,
}

impl<'a> Builder<'a> {
    pub fn new(table: &'a ProcessTable, shown: &'a Shown<'a>) -> Self {
        let processes = &shown.trial.processes[..];
        let (state, label_time) = (&table.state, shown.until());

        let is_listed = |process: &Process| {
            process.born <= shown.now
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
            figures,
            children,
            exited,
            shown,
        }
    }

    /// The measured role comes first, and each other one follows under its heading.
    pub fn build(self) -> Vec<Row> {
        let (processes, mut rows) = (&self.shown.trial.processes, Vec::new());
        for (role, exited) in self.exited.iter().enumerate() {
            let roots = self.children[processes.len()].iter().copied();
            let roots = Vec::from_iter(roots.filter(|index| processes[*index].role == role));
            let (key, Some(&first)) = (RowKey::Role(role), roots.first().or(exited.first())) else {
                continue;
            };
            rows.extend((role > 0).then(|| Row {
                figures: Figures::default(),
                ..self.row(key, vec![first])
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
        rows.push(self.row(key, exited.clone()));
        if (are_all || !self.table.state.filter.is_empty()) != self.table.toggled.contains(&key) {
            self.add_trees(exited, Some(String::new()), rows);
        }
    }

    /// Walks the trees without recursion, since a chain of forks can be thousands deep.
    fn add_trees(&self, roots: &[usize], indent: Option<String>, rows: &mut Vec<Row>) {
        let mut stack = vec![(self.siblings(roots, true).into_iter(), indent)];
        while let Some((siblings, indent)) = stack.last_mut() {
            let Some(mut row) = siblings.next() else {
                stack.pop();
                continue;
            };
            let mut deeper = String::new();
            if let Some(indent) = indent {
                let (branch, onward) = match siblings.len() {
                    0 => ("└ ", "  "),
                    _ => ("├ ", "│ "),
                };
                row.branch = format!("{indent}{branch}");
                let whole = indent.chars().chain(onward.chars());
                deeper.extend(whole.take(2 * DEEPEST_INDENT));
            }
            let index = row.members[0];
            let below = match (row.key, self.table.toggled.contains(&row.key)) {
                (RowKey::Group(_), true) => self.siblings(&row.members, false),
                (RowKey::Process(_), false) => self.siblings(&self.children[index], true),
                (RowKey::Process(_), true) => {
                    self.add_descendants(index, &mut row);
                    Vec::new()
                }
                _ => Vec::new(),
            };
            stack.push((below.into_iter(), Some(deeper)));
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

    fn row(&self, key: RowKey, members: Vec<usize>) -> Row {
        let figures = members.iter().map(|&index| self.figures[index]);
        Row {
            key,
            figures: figures.reduce(Figures::plus).unwrap_or_default(),
            members,
            branch: String::new(),
        }
    }

    /// A row for each of these processes, or for a group of many similar ones.
    fn siblings(&self, indices: &[usize], folds: bool) -> Vec<Row> {
        let processes = &self.shown.trial.processes;
        let mut alike: IndexMap<_, Vec<usize>> = IndexMap::new();
        for &index in indices {
            let process = &processes[index];
            let has_ended = process.ended.is_some_and(|ended| ended <= self.shown.now);
            let likeness = Likeness {
                stem: stem(process, self.shown.until()),
                has_failed: has_ended.then(|| process.exit.is_some_and(|it| it != Exit::SUCCESS)),
                is_apart: !folds || !self.children[index].is_empty(),
            };
            alike.entry(likeness).or_default().push(index);
        }
        let single = |index: usize| self.row(RowKey::Process(processes[index].number), vec![index]);
        let mut rows = Vec::new();
        for (Likeness { is_apart, .. }, members) in alike {
            let key = RowKey::Group(processes[members[0]].number);
            match members.len() {
                LEAST_TO_FOLD.. if !is_apart => rows.push(self.row(key, members)),
                _ => rows.extend(members.into_iter().map(single)),
            }
        }
        rows.sort_by_key(|row| row.members[0]);
        if let Some(column) = self.table.sort {
            sort_descending(&mut rows, |row| (column.value)(&row.figures));
        }
        rows
    }
}
