//! Merging stacks into a call tree of bounded size.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::names::{FunctionId, Functions};
use crate::event::{CallNode, FunctionKind, FunctionSum, Profile};
use crate::units::Micros;

// With the limits on sites and processes, these keep a point's profile under 2 MB.
const MOST_NODES: usize = 20_000;
const MOST_NAME_BYTES: usize = 300_000;
/// What the JSON of a function or process takes beside its text.
pub const FIELD_BYTES: usize = 40;

pub struct WeightedStack {
    /// The outermost first.
    pub frames: Vec<FunctionId>,
    pub time: Micros,
}

/// A node that is yet to be made. Programs come first, and then the heaviest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    is_root: bool,
    time: Micros,
    parent: Option<usize>,
    function: FunctionId,
    depth: usize,
    /// The indices of the stacks that go through it.
    stacks: Vec<usize>,
}

/// The functions that the profile refers to.
#[derive(Default)]
struct Names {
    used: IndexSet<FunctionId>,
    bytes: usize,
}

impl Names {
    fn index(&mut self, id: FunctionId, functions: &Functions) -> usize {
        let (index, is_new) = self.used.insert_full(id);
        self.bytes += usize::from(is_new) * (functions[id].name.len() + FIELD_BYTES);
        index
    }
}

/// Once the tree is full, each node's lightest callees are merged into one. Its own total stays
/// right, and the profile gets each function's sums beside the tree.
pub fn write(stacks: Vec<WeightedStack>, functions: &mut Functions, profile: &mut Profile) {
    let rare = functions.add("(rare stacks)", FunctionKind::Unnamed);
    let (mut names, mut merged) = (Names::default(), BTreeMap::<Option<usize>, Micros>::new());
    let mut waiting = BinaryHeap::from_iter(branches(&stacks, 0..stacks.len(), None, 0));
    while let Some(branch) = waiting.pop() {
        if profile.tree.len() >= MOST_NODES || names.bytes >= MOST_NAME_BYTES {
            *merged.entry(branch.parent).or_default() += branch.time;
            continue;
        }
        let (node, depth) = (Some(profile.tree.len()), branch.depth + 1);
        let callees = branches(&stacks, branch.stacks.into_iter(), node, depth);
        profile.tree.push(CallNode {
            parent: branch.parent,
            function: names.index(branch.function, functions),
            own: branch.time - callees.iter().map(|callee| callee.time).sum::<Micros>(),
        });
        waiting.extend(callees);
    }
    if !merged.is_empty() {
        let function = names.index(rare, functions);
        (profile.tree).extend(merged.into_iter().map(|(parent, own)| CallNode {
            parent,
            function,
            own,
        }));
        profile.function_sums = function_sums(&stacks, functions, &mut names);
    }
    profile.functions = names.used.iter().map(|id| functions[*id].clone()).collect();
}

fn branches(
    stacks: &[WeightedStack],
    through: impl Iterator<Item = usize>,
    parent: Option<usize>,
    depth: usize,
) -> Vec<Branch> {
    let mut by_function = BTreeMap::<FunctionId, Vec<usize>>::new();
    for index in through {
        if let Some(function) = stacks[index].frames.get(depth) {
            by_function.entry(*function).or_default().push(index);
        }
    }
    let branches = by_function.into_iter().map(|(function, through)| Branch {
        is_root: parent.is_none(),
        time: through.iter().map(|index| stacks[*index].time).sum(),
        parent,
        function,
        depth,
        stacks: through,
    });
    branches.collect()
}

/// The largest totals, as far as there is room for their names.
fn function_sums(
    stacks: &[WeightedStack],
    functions: &Functions,
    names: &mut Names,
) -> Vec<FunctionSum> {
    let mut sums = IndexMap::<FunctionId, (Micros, Micros)>::new();
    let mut seen = HashSet::new();
    for WeightedStack { frames, time } in stacks {
        seen.clear();
        for (depth, id) in frames.iter().rev().enumerate() {
            if !functions[*id].kind.is_root() && seen.insert(*id) {
                let (own, total) = sums.entry(*id).or_default();
                *own += if depth == 0 { *time } else { 0 };
                *total += time;
            }
        }
    }
    sums.sort_by_cached_key(|id, (_, total)| (Reverse(*total), *id));
    let fitting = sums.into_iter().map_while(|(id, (own, total))| {
        (names.bytes < 2 * MOST_NAME_BYTES).then(|| FunctionSum {
            function: names.index(id, functions),
            own,
            total,
        })
    });
    fitting.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A minute on four cores, with every sample in a deep stack of its own.
    #[test]
    fn the_worst_profile_stays_small_and_keeps_its_totals() {
        let mut functions = Functions::default();
        let ids: Vec<_> = (0..20_000)
            .map(|index| functions.add(&format!("{index:x>150}"), FunctionKind::Native))
            .collect();
        let [main, shared] = ["main", "shared"].map(|it| functions.add(it, FunctionKind::Native));
        let mut random = fastrand::Rng::with_seed(1);
        let stacks = Vec::from_iter((0..12_000).map(|_| {
            let middle = (0..30).map(|_| ids[random.usize(..ids.len())]);
            WeightedStack {
                frames: [main].into_iter().chain(middle).chain([shared]).collect(),
                time: 20_000,
            }
        }));
        let mut profile = Profile::default();
        write(stacks, &mut functions, &mut profile);
        assert!(serde_json::to_vec(&profile).unwrap().len() < 1_300_000);
        let whole = 240_000_000;
        assert_eq!(profile.tree.iter().map(|it| it.own).sum::<u64>(), whole);
        let roots = profile.tree.iter().filter(|it| it.parent.is_none());
        assert_eq!(roots.count(), 1);
        let row = |it: &FunctionSum| (&*profile.functions[it.function].name, it.own, it.total);
        let largest = profile.function_sums[..2].iter().map(row);
        assert!(largest.eq([("main", 0, whole), ("shared", whole, whole)]));
    }
}
