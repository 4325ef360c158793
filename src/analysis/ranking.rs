//! The answer of a scenario with `rank`: the best point against each of the others, in a sentence.

use indexmap::IndexMap;

use super::point::PointResult;
use super::run::Run;
use crate::catalogue::metrics::{ALLOCATED, Better, MAX_RSS, Metric, PEAK_PSS, WALL};
use crate::event::{Outcome, Params, Value};
use crate::stats::{CONFIDENCE, Ratio, confidence_for_each};
use crate::units::{Unit, metric_label};

/// A smaller difference in memory is not worth a word, however sure it is.
const LEAST_MEMORY_RATIO: f64 = 1.1;
/// Among more points than this, the best is set only against the second and the worst.
const MOST_RIVALS: usize = 6;

#[derive(Debug, Clone)]
pub struct Lead {
    pub metric: String,
    pub host: usize,
    /// Indices into the outline's points.
    pub best: usize,
    pub other: usize,
    /// The higher over the lower, so at least 1.
    pub ratio: Ratio,
    /// Whether chance does not explain it, given the number of points that were ranked.
    pub is_clear: bool,
    pub sentence: String,
}

/// Workloads are ranked where their params are the same. An only workload's points are ranked
/// among themselves.
pub fn leads(run: &Run, points: &[PointResult]) -> Vec<Lead> {
    let outline = run.outline();
    if !outline.is_ranked {
        return Vec::new();
    }
    let metric = Metric::named(outline.curves.first().map_or(WALL.name, |curve| &curve.y));
    // The trials that survive a timeout are the fast ones, so a point with failures is left out.
    let is_sound = |point: &&PointResult| {
        point
            .stats(metric.name)
            .is_some_and(|stats| stats.min > 0.0)
            && !point.outcomes(run).any(Outcome::is_failure)
    };
    let mut groups: IndexMap<_, Vec<&PointResult>> = IndexMap::new();
    for point in points.iter().filter(is_sound) {
        let shared: Vec<(String, Value)> = (outline.swept.iter())
            .filter(|_| outline.has_several_workloads())
            .filter_map(|name| Some((name.clone(), outline.points[point.point].get(name)?)))
            .collect();
        groups.entry((point.host, shared)).or_default().push(point);
    }
    let leads = groups.into_iter().flat_map(|((host, shared), members)| {
        let place = [
            (run.pools() > 1).then(|| format!("on {}, ", run.hosts[host].name)),
            (!shared.is_empty())
                .then(|| format!("at {}, ", outline.describe(&Params::from_iter(shared)))),
        ];
        let group = Group {
            run,
            metric,
            place: place.into_iter().flatten().collect(),
        };
        group.rank(members)
    });
    leads.collect()
}

struct Group<'a> {
    run: &'a Run,
    metric: Metric<'a>,
    /// What its sentences begin with.
    place: String,
}

impl Group<'_> {
    fn rank(&self, members: Vec<&PointResult>) -> Vec<Lead> {
        let sign = if self.metric.better == Better::Higher {
            -1.0
        } else {
            1.0
        };
        let level = |point: &PointResult| point.sample(self.run, self.metric.name).geometric_mean();
        let cost = |point| sign * level(point).unwrap_or_default();
        let mut ranked = Vec::from_iter(members.into_iter().map(|point| (cost(point), point)));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Any pair could have ended up as the best and the worst.
        let confidence = confidence_for_each(ranked.len() * (ranked.len() - 1) / 2);
        if ranked.len() > MOST_RIVALS {
            ranked.drain(2..ranked.len() - 1);
        }
        let lead = |(_, other): &(f64, &PointResult)| self.lead(ranked[0].1, other, confidence);
        ranked[1..].iter().filter_map(lead).collect()
    }

    fn ratio(&self, metric: &str, above: &PointResult, below: &PointResult) -> Option<Ratio> {
        (above.sample(self.run, metric)).over(&below.sample(self.run, metric))
    }

    fn name(&self, point: &PointResult) -> String {
        let outline = self.run.outline();
        match outline.has_several_workloads() {
            true => outline.points[point.point].workload.clone(),
            false => outline.label(&outline.points[point.point]),
        }
    }

    fn lead(&self, best: &PointResult, other: &PointResult, confidence: f64) -> Option<Lead> {
        let Metric {
            name: metric,
            unit,
            better,
        } = self.metric;
        let (ratio, direction) = match better {
            Better::Higher => (self.ratio(metric, best, other)?, "higher"),
            _ => (self.ratio(metric, other, best)?, "lower"),
        };
        let is_clear = ratio.interval(confidence).map(|[low, _]| low > 1.0);
        let (winner, loser, label) = (self.name(best), self.name(other), metric_label(metric));
        let memory = self.memory(best, other).filter(|_| unit != Unit::Bytes);
        let finding = match is_clear {
            None => {
                format!("there are too few trials to tell {winner} from {loser}; each needs two")
            }
            Some(false) => format!(
                "there is no difference to be seen in {label} between {winner} and {loser}: the ratio is {}{}",
                ratio.describe(""),
                memory
                    .map(|(_, amount)| format!("; {winner} uses {amount}"))
                    .unwrap_or_default()
            ),
            Some(true) => {
                let lead = match metric == WALL.name {
                    true => format!("is {}", ratio.describe(" faster")),
                    false => format!("has {}", ratio.describe(&format!(" {direction} {label}"))),
                };
                let memory = memory.map(|(joint, amount)| format!(" {joint} uses {amount}"));
                format!("{winner} {lead} than {loser}{}", memory.unwrap_or_default())
            }
        };
        Some(Lead {
            metric: metric.to_owned(),
            host: best.host,
            best: best.point,
            other: other.point,
            ratio,
            is_clear: is_clear == Some(true),
            sentence: format!("{}{finding}", self.place),
        })
    }

    /// "and" with "2.10× less memory (2.05 to 2.15), by peak PSS", or "but" with "… more memory". It is
    /// what a call allocates or the tree's true use, if every trial has that, or else the largest
    /// process's peak.
    fn memory(&self, best: &PointResult, other: &PointResult) -> Option<(&'static str, String)> {
        let is_known = |metric: &Metric<'_>| {
            (best.ok_trials(self.run).chain(other.ok_trials(self.run)))
                .all(|trial| trial.metric(metric.name).is_some())
        };
        let metric = [ALLOCATED, PEAK_PSS]
            .into_iter()
            .find(is_known)
            .unwrap_or(MAX_RSS);
        let clear = |above, below| {
            let ratio = self.ratio(metric.name, above, below)?;
            (ratio.value() >= LEAST_MEMORY_RATIO && ratio.interval(CONFIDENCE)?[0] > 1.0)
                .then_some(ratio)
        };
        let less = clear(other, best).map(|ratio| ("and", ratio.describe(" less memory")));
        let more = || Some(("but", clear(best, other)?.describe(" more memory")));
        let (joint, amount) = less.or_else(more)?;
        let measure = match metric == ALLOCATED {
            true => "what a call allocates".to_owned(),
            false => metric_label(metric.name),
        };
        Some((joint, format!("{amount}, by {measure}")))
    }
}
