//! The leaks that a run's trials have shown.

use indexmap::IndexMap;

use super::run::{Trend, Trial};
use super::{Results, Run};

pub struct Found<'a> {
    pub trial: &'a Trial,
    pub trend: &'a Trend,
    pub sentence: String,
}

/// Repeats show the same leak, so each point has one for each role and gauge: the latest.
pub fn all<'a>(run: &'a Run, results: &Results) -> Vec<Found<'a>> {
    let mut found = IndexMap::new();
    for point in &results.points {
        for trial in point.trials.iter().map(|&index| &run.trials[index]) {
            for trend in &trial.trends {
                let mut sentence = trial.roles[trend.role].qualify(&trend.sentence());
                if results.points.len() > 1 {
                    sentence = format!("at {}, {sentence}", point.label(run));
                }
                let key = (point.host, point.point, trend.role, trend.of);
                found.insert(
                    key,
                    Found {
                        trial,
                        trend,
                        sentence,
                    },
                );
            }
        }
    }
    found.into_values().collect()
}
