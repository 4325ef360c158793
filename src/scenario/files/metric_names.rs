//! Finds misspelt metrics where the user's own function decides which ones there are.

use std::collections::BTreeSet;

use crate::catalogue::metrics::PhaseMetrics;
use crate::event::{Source, SourceFile};
use crate::scenario::{Code, Mistakes, Recipe, Role, Scenario};

/// A name is a mistake if the code does not have it, and has one that is a slip or two away.
pub fn check(source: &Source, scenario: &Scenario, mistakes: &Mistakes) {
    if scenario.unchecked_metrics.is_empty() {
        return;
    }
    let files = source.files.iter().filter_map(SourceFile::text);
    let beams = scenario.roles().filter_map(Role::beam);
    let expressions = beams.filter_map(|beam| match &beam.call()?.code {
        Code::Expression(code, _) => Some(code.clone()),
        _ => None,
    });
    let declared = scenario.recipes.iter().flat_map(Recipe::metric_names);
    let texts = BTreeSet::from_iter(files.chain(expressions).chain(declared));
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let words = BTreeSet::from_iter(texts.iter().flat_map(|text| text.split(is_gap)));
    for (name, place) in &scenario.unchecked_metrics {
        let mut stems = name.match_indices('_').map(|(at, _)| &name[..at]);
        let is_of_phase =
            |stem| words.contains(stem) && PhaseMetrics::of(stem).all().contains(&name.as_str());
        if words.contains(name.as_str()) || stems.any(is_of_phase) {
            continue;
        }
        let distances = (words.iter()).map(|word| (strsim::osa_distance(name, word), word));
        if let Some((slips, near)) = distances.min()
            && slips <= (name.len() / 4).min(2)
        {
            mistakes.add(place, format!(
                "the code has no metric `{name}`; did you mean `{near}`? If the code builds that name, write it in a comment there"
            ));
        }
    }
}
