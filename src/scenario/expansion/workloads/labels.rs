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

/// Gives [`crate::event::Outline::spellings`]. A number that workloads spell differently is left out.
pub fn spellings(workloads: &[Workload<'_>]) -> IndexMap<String, IndexMap<String, String>> {
    let mut all: IndexMap<String, IndexMap<String, String>> = IndexMap::new();
    let sweeps = workloads.iter().flat_map(|workload| &workload.sweeps);
    let items = sweeps.flat_map(|(name, it)| it.values.iter().map(move |item| (name, item)));
    for (name, item) in (items.clone()).filter(|(_, item)| *item.as_written() != item.value) {
        let of_param = all.entry(name.clone()).or_default();
        of_param.insert(item.value.to_string(), item.as_written().to_string());
    }
    for (name, item) in items {
        if let Some(of_param) = all.get_mut(name)
            && of_param.get(&item.value.to_string()) != Some(&item.as_written().to_string())
        {
            of_param.swap_remove(&item.value.to_string());
        }
    }
    all
}
