//! The leaks that a run's trials have shown.

use indexmap::IndexMap;

use super::run::{Trend, Trial};
use super::{Results, Run};

/// Repeats show the same leak, so each point has one for each role and gauge: the latest. Each
/// comes with its sentence.
pub fn all<'a>(run: &'a Run, results: &Results) -> Vec<(&'a Trial, &'a Trend, String)> {
    let mut found = IndexMap::new();
    for point in &results.points {
        for trial in point.trials(run) {
            for trend in &trial.trends {
                let mut sentence = trial.roles[trend.role].qualify(&trend.sentence());
                if results.points.len() > 1 {
                    sentence = format!("at {}, {sentence}", point.label(run));
                }
                let key = (point.place(), trend.role, trend.of);
                found.insert(key, (trial, trend, sentence));
            }
        }
    }
    found.into_values().collect()
}
