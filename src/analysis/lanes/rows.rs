//! Which lanes share a row of the picture, and in what order.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::event::{Lane, Timeline};

/// With more lanes than this, the picture begins with a row for each program.
const MOST_FOR_A_TREE: usize = 64;

pub struct Row {
    pub label: String,
    pub depth: usize,
    /// Never empty.
    pub lanes: Vec<usize>,
    /// Whether folding or unfolding it would change anything.
    pub can_fold: bool,
}

#[derive(Default)]
pub struct Folding {
    pub is_by_program: bool,
    /// The first lanes of the subtrees that are folded, or of the programs that are unfolded.
    changed: HashSet<usize>,
}

pub fn label(lane: &Lane) -> String {
    format!(
        "{} {}",
        lane.name.as_ref().unwrap_or(&lane.program),
        lane.id
    )
}

impl Folding {
    pub fn new(is_by_program: bool) -> Self {
        Self {
            is_by_program,
            changed: HashSet::new(),
        }
    }

    pub fn suiting(timeline: &Timeline) -> Self {
        Self::new(timeline.lanes.len() > MOST_FOR_A_TREE)
    }

    pub fn toggle(&mut self, row: &Row) {
        if row.can_fold && !self.changed.remove(&row.lanes[0]) {
            self.changed.insert(row.lanes[0]);
        }
    }

    pub fn rows(&self, timeline: &Timeline) -> Vec<Row> {
        match self.is_by_program {
            true => self.programs(&timeline.lanes),
            false => self.tree(&timeline.lanes),
        }
    }

    fn programs(&self, lanes: &[Lane]) -> Vec<Row> {
        let mut programs = IndexMap::<&str, Vec<usize>>::new();
        for (index, lane) in lanes.iter().enumerate() {
            programs.entry(&lane.program).or_default().push(index);
        }
        let mut rows = Vec::new();
        for (program, members) in programs {
            let own = |depth| {
                move |index: &usize| Row {
                    label: label(&lanes[*index]),
                    depth,
                    lanes: vec![*index],
                    can_fold: false,
                }
            };
            if let [only] = &members[..] {
                rows.push(own(0)(only));
                continue;
            }
            rows.push(Row {
                label: format!("{} × {program}", members.len()),
                depth: 0,
                lanes: members.clone(),
                can_fold: true,
            });
            if self.changed.contains(&members[0]) {
                rows.extend(members.iter().map(own(1)));
            }
        }
        rows
    }

    fn tree(&self, lanes: &[Lane]) -> Vec<Row> {
        let (mut children, mut stack) = (vec![Vec::new(); lanes.len()], Vec::new());
        for (index, lane) in lanes.iter().enumerate().rev() {
            match lane.parent {
                Some(parent) => children[parent].push(index),
                None => stack.push((index, 0)),
            }
        }
        let mut rows = Vec::<Row>::new();
        while let Some((index, depth)) = stack.pop() {
            stack.extend(children[index].iter().map(|child| (*child, depth + 1)));
            match rows.last_mut() {
                Some(row) if row.depth < depth && self.changed.contains(&row.lanes[0]) => {
                    row.lanes.push(index)
                }
                _ => rows.push(Row {
                    label: label(&lanes[index]),
                    depth,
                    lanes: vec![index],
                    can_fold: !children[index].is_empty(),
                }),
            }
        }
        for row in rows.iter_mut().filter(|row| row.lanes.len() > 1) {
            row.label = format!("+{} {}", row.lanes.len() - 1, row.label);
        }
        rows
    }
}
