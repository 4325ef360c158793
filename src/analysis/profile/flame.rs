//! The layout of a flame graph, with no knowledge of terminals or SVG.

use crate::event::{Function, FunctionKind, Profile};
use crate::units::Micros;

/// The first frame is the whole profile, and every frame comes after its parent.
pub struct Flame<'a> {
    pub frames: Vec<Frame<'a>>,
}

pub struct Frame<'a> {
    pub name: &'a str,
    pub kind: FunctionKind,
    pub parent: Option<usize>,
    /// Its callees, the widest first.
    pub children: Vec<usize>,
    pub depth: usize,
    /// Its left edge and its width, both in CPU time.
    pub start: Micros,
    pub total: Micros,
    pub own: Micros,
}

impl<'a> Flame<'a> {
    /// The threads that were idle throughout are shown only on request.
    pub fn of(profile: &'a Profile, shows_idle: bool) -> Self {
        let frame = |name, kind, parent, own| Frame {
            name,
            kind,
            parent,
            children: Vec::new(),
            depth: 0,
            start: 0,
            total: own,
            own,
        };
        let mut frames = vec![frame("all", FunctionKind::Program, None, 0)];
        let mut indices = Vec::<Option<usize>>::new();
        for node in &profile.tree {
            let Function { name, kind } = &profile.functions[node.function];
            let parent = (node.parent.map_or(Some(0), |parent| indices[parent]))
                .filter(|_| shows_idle || *kind != FunctionKind::Idle);
            indices.push(parent.map(|_| frames.len()));
            frames.extend(parent.map(|_| frame(name, *kind, parent, node.own)));
        }
        for index in (1..frames.len()).rev() {
            let (parent, total) = (frames[index].parent.unwrap_or(0), frames[index].total);
            frames[parent].total = frames[parent].total.saturating_add(total);
            frames[parent].children.push(index);
        }
        for index in 0..frames.len() {
            let mut children = std::mem::take(&mut frames[index].children);
            children.sort_by_key(|&child| std::cmp::Reverse(frames[child].total));
            let (mut start, depth) = (frames[index].start, frames[index].depth + 1);
            for &child in &children {
                (frames[child].start, frames[child].depth) = (start, depth);
                start = start.saturating_add(frames[child].total);
            }
            frames[index].children = children;
        }
        Self { frames }
    }

    /// The frame itself, and then its callers.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.frames[index].parent)
    }

    pub fn percent(&self, time: Micros) -> f64 {
        100.0 * time as f64 / self.frames[0].total.max(1) as f64
    }
}
