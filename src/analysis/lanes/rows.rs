//! Which lanes share a row of the picture, and in what order.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::path::sums;
use crate::event::{Lane, Timeline};

/// With more lanes than this, the picture begins with a row for each program.
const MOST_FOR_A_TREE: usize = 64;
/// A program with more lanes than that unfolds into this many bands of neighbours.
const BANDS: usize = 16;

pub struct Row {
    pub label: String,
    pub depth: usize,
    /// The indices of its lanes, of which there is at least one.
    pub lanes: Vec<usize>,
    /// Whether folding or unfolding it would change anything.
    pub can_fold: bool,
}

impl Row {
    pub fn of_lane(timeline: &Timeline, lane: usize) -> Self {
        Self {
            label: label(&timeline.lanes[lane]),
            depth: 0,
            lanes: vec![lane],
            can_fold: false,
        }
    }

    fn key(&self) -> (usize, usize) {
        (self.lanes[0], self.depth)
    }
}

#[derive(Default)]
pub struct Folding {
    pub is_by_program: bool,
    /// The first lane and depth of each subtree that is folded, or each group that is unfolded.
    changed: HashSet<(usize, usize)>,
}

pub fn label(lane: &Lane) -> String {
    let name = lane.name.as_ref().unwrap_or(&lane.program);
    format!("{name} {}", lane.id)
}

impl Folding {
    pub fn new(is_by_program: bool) -> Self {
        Self {
            is_by_program,
            changed: HashSet::new(),
        }
    }

    /// The program whose lanes send each other the most messages is unfolded, or those would not show.
    pub fn suiting(timeline: &Timeline) -> Self {
        let lanes = &timeline.lanes;
        let mut folding = Self::new(lanes.len() > MOST_FOR_A_TREE);
        let programs =
            (timeline.messages.iter()).map(|it| [it.from, it.to].map(|lane| &lanes[lane].program));
        let within = sums(programs.filter(|[a, b]| a == b).map(|[it, _]| (it, 1)));
        if let Some((busiest, _)) = within.first().filter(|_| folding.is_by_program) {
            let first = lanes.iter().position(|it| it.program == **busiest);
            folding.changed.extend(first.map(|lane| (lane, 0)));
        }
        folding
    }

    pub fn toggle(&mut self, row: &Row) {
        if row.can_fold && !self.changed.remove(&row.key()) {
            self.changed.insert(row.key());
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
        (programs.values()).for_each(|members| self.add_group(lanes, members, 0, &mut rows));
        rows
    }

    fn add_group(&self, lanes: &[Lane], members: &[usize], depth: usize, rows: &mut Vec<Row>) {
        let (first, count) = (&lanes[members[0]], members.len());
        let label = match (count, depth) {
            (1, _) => label(first),
            (_, 0) => format!("{count} × {}", first.program),
            _ => format!("{count} from {}", first.id),
        };
        let row = Row {
            label,
            depth,
            lanes: members.to_vec(),
            can_fold: count > 1,
        };
        let is_unfolded = row.can_fold && self.changed.contains(&row.key());
        rows.push(row);
        let band = match count > MOST_FOR_A_TREE {
            true => count.div_ceil(BANDS),
            false => 1,
        };
        for band in members.chunks(band).filter(|_| is_unfolded) {
            self.add_group(lanes, band, depth + 1, rows);
        }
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
                Some(row) if row.depth < depth && self.changed.contains(&row.key()) => {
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
