//! What tells workloads and points apart on screen.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::Workload;
use crate::event::Point;

/// Numbers the workloads whose labels would be the same.
pub fn name_apart(workloads: &mut [Workload<'_>]) {
    let mut taken = HashSet::new();
    for (index, workload) in workloads.iter_mut().enumerate() {
        let (label, section) = (&workload.label, &workload.section);
        if taken.contains(label) && section.has("label") {
            let message = format!("two workloads are called `{label}`; give each its own label");
            section.complain("label", message);
        }
        while !taken.insert(workload.label.clone()) {
            workload.label = format!("{} #{}", workload.label, index + 1);
        }
    }
}

/// The params that differ between the points of some workload.
pub fn swept(points: &[Point]) -> Vec<String> {
    let mut swept = IndexSet::new();
    for group in points.chunk_by(|a, b| a.workload == b.workload) {
        for (name, value) in &group[0].params {
            let differs = |point: &Point| point.params.get(name) != Some(value);
            swept.extend(group.iter().any(differs).then(|| name.clone()));
        }
    }
    swept.into_iter().collect()
}

/// For [`crate::event::Outline::spellings`]. A number that workloads spell differently is left out.
pub fn spellings(workloads: &[Workload<'_>]) -> IndexMap<String, IndexMap<String, String>> {
    let items = || {
        let sweeps = workloads.iter().flat_map(|workload| &workload.sweeps);
        sweeps.flat_map(|(name, sweep)| sweep.values.iter().map(move |item| (name, item)))
    };
    let mut all: IndexMap<String, IndexMap<String, String>> = IndexMap::new();
    for (name, item) in items().filter(|(_, item)| *item.as_written() != item.value) {
        all.entry(name.clone())
            .or_default()
            .insert(item.value.to_string(), item.as_written().to_string());
    }
    for (name, item) in items() {
        if let Some(of_param) = all.get_mut(name) {
            let shortest = item.value.to_string();
            if of_param.get(&shortest) != Some(&item.as_written().to_string()) {
                of_param.swap_remove(&shortest);
            }
        }
    }
    all
}
