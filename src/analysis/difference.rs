//! Naming runs by what differed between them.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::event::{Header, WORKLOAD};
use crate::text::clip;

const LONGEST_LABEL: usize = 40;

/// A label for each run, such as "requests=100". Each comes with the name to use if nothing tells
/// it from the others.
pub fn labels(runs: &[(&Header, String)]) -> Vec<String> {
    let settings = Vec::from_iter(runs.iter().map(|(header, _)| settings(header)));
    let names: IndexSet<&String> = settings.iter().flat_map(IndexMap::keys).collect();
    let differs = |name: &&String| !settings.iter().map(|it| it.get(*name)).all_equal();
    let telling = Vec::from_iter(names.into_iter().filter(differs));
    let label = |own: &IndexMap<String, String>| {
        let mut parts =
            (telling.iter()).filter_map(|name| Some(format!("{name}={}", own.get(*name)?)));
        clip(&parts.join(" "), LONGEST_LABEL)
    };
    let labels = Vec::from_iter(settings.iter().map(label));
    let unique = |(label, (_, name)): (&String, &(&Header, String))| match label.as_str() {
        "" => name.clone(),
        _ if labels.iter().filter(|other| *other == label).count() > 1 => {
            format!("{label} ({name})")
        }
        _ => label.clone(),
    };
    labels.iter().zip(runs).map(unique).collect()
}

/// The values of each param, and the other choices that a run was started with.
fn settings(header: &Header) -> IndexMap<String, String> {
    let outline = &header.outline;
    let mut values: IndexMap<&str, IndexSet<String>> = IndexMap::new();
    let mut add = |name, value| values.entry(name).or_default().extend([value]);
    for point in &outline.points {
        (point.params.iter())
            .for_each(|(name, value)| add(name.as_str(), outline.show(name, value)));
        add(WORKLOAD, point.workload.clone());
    }
    (header.targets.iter()).for_each(|target| add("host", target.name().to_owned()));
    (header.overrides.erl.iter()).for_each(|erl| add("erl", erl.clone()));
    (values.entry("repeats")).or_insert_with(|| [outline.repeats.to_string()].into());
    let joined = |(name, all): (&str, IndexSet<String>)| (name.to_owned(), all.iter().join(","));
    values.into_iter().map(joined).collect()
}
