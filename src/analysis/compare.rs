//! Two runs, point by point.

use std::collections::HashMap;

use statrs::statistics::Statistics;

use super::results::{PointResult, Results};
use super::run::{Run, Status};
use super::stats::{CONFIDENCE, Ratio, Stats};
use super::tables::{Table, interval_text};
use crate::event::Outcome;
use crate::text;
use crate::units::{self, NOT_MEASURED, Unit, significant};

pub struct Comparison {
    pub metric: String,
    pub pairs: Vec<Pair>,
    pub notes: Vec<String>,
    /// The new run did not come to its end, so that points may be missing from it.
    pub is_unfinished: bool,
}

pub struct Pair {
    pub label: String,
    /// In the new run.
    pub host: usize,
    pub point: usize,
    pub old: Option<Stats>,
    pub new: Option<Stats>,
    /// New over old.
    pub ratio: Option<Ratio>,
    /// What that is the ratio of: the old and new geometric means.
    centres: [f64; 2],
    /// It worked before, and now every trial fails.
    is_broken: bool,
}

impl Pair {
    pub fn verdict(&self) -> &'static str {
        match self.ratio.map(|ratio| ratio.interval(CONFIDENCE)) {
            Some(Some([low, _])) if low > 1.0 => "higher",
            Some(Some([_, high])) if high < 1.0 => "lower",
            Some(Some(_)) => "no clear difference",
            Some(None) => "too few trials to tell",
            None if self.is_broken => "the new trials failed",
            None if self.old.is_some() && self.new.is_some() => {
                "no ratio: a value is zero or below"
            }
            None => "not measured in both",
        }
    }
}

impl Comparison {
    /// The error says why the two cannot be compared.
    pub fn new(old: &Run, new: &Run, metric: &str) -> Result<Self, String> {
        let (old_points, new_points) = (Results::of(old).points, Results::of(new).points);
        let has_one_host = old.hosts.len() == 1 && new.hosts.len() == 1;
        let has_one_workload =
            !old.outline().has_several_workloads() && !new.outline().has_several_workloads();
        let key = |run: &Run, result: &PointResult| {
            let point = &run.outline().points[result.point];
            let mut params: Vec<String> = point
                .params
                .iter()
                .map(|param| format!("{param:?}"))
                .collect();
            params.sort();
            (
                (!has_one_host).then(|| run.hosts[result.host].name.clone()),
                (!has_one_workload).then(|| point.workload.clone()),
                params,
            )
        };
        let earlier: HashMap<_, _> = old_points
            .iter()
            .map(|point| (key(old, point), point))
            .collect();
        let pair = |after: &PointResult| {
            let before = earlier.get(&key(new, after))?;
            let has_failed = after
                .trials
                .iter()
                .all(|&index| new.trials[index].outcome().is_some_and(Outcome::is_failure));
            let values = [before.values(old, metric), after.values(new, metric)];
            Some(Pair {
                label: after.label(new),
                host: after.host,
                point: after.point,
                old: before.stats(metric).copied(),
                new: after.stats(metric).copied(),
                ratio: Ratio::of_samples(&values[1], &values[0]),
                centres: values.map(Statistics::geometric_mean),
                is_broken: has_failed && before.stats(metric).is_some(),
            })
        };
        let pairs: Vec<Pair> = new_points.iter().filter_map(pair).collect();
        if pairs.is_empty() {
            return Err("the recordings have no point in common; compare two runs with the same workloads and params".to_owned());
        }
        if pairs
            .iter()
            .all(|pair| pair.old.is_none() && pair.new.is_none())
        {
            let names: Vec<&str> = new_points[0]
                .metrics
                .iter()
                .filter(|(_, stats)| stats.is_some())
                .map(|(name, _)| name.as_str())
                .collect();
            return Err(format!(
                "no ok trial has the metric `{metric}`; {}",
                text::suggestion(metric, &names)
            ));
        }
        let mut notes = differences(old, new);
        let unfinished = [("old", old), ("new", new)]
            .into_iter()
            .filter(|(_, run)| run.status != Status::Complete);
        notes.extend(
            unfinished.map(|(which, run)| format!("the {which} run is {}", run.status.name())),
        );
        for (which, unpaired) in [
            ("old", old_points.len().saturating_sub(pairs.len())),
            ("new", new_points.len() - pairs.len()),
        ] {
            notes.extend((unpaired > 0).then(|| {
                format!(
                    "left out: {} that only the {which} run has",
                    text::count(unpaired, "point")
                )
            }));
        }
        notes.push("a ratio is one of geometric means".to_owned());
        notes.push("the intervals do not cover the machine's drift between the two runs; to be rid of that, measure both as workloads of one scenario".to_owned());
        Ok(Self {
            metric: metric.to_owned(),
            pairs,
            notes,
            is_unfinished: new.status != Status::Complete,
        })
    }

    /// The points whose lower bound, with Bonferroni's correction for their number, is above
    /// `1 + threshold`; and those that no longer work at all.
    pub fn above(&self, threshold: f64) -> Vec<&Pair> {
        let confidence = 1.0 - (1.0 - CONFIDENCE) / self.pairs.len() as f64;
        let is_above = |pair: &&Pair| {
            pair.is_broken
                || pair
                    .ratio
                    .and_then(|ratio| ratio.interval(confidence))
                    .is_some_and(|[low, _]| low > 1.0 + threshold)
        };
        self.pairs.iter().filter(is_above).collect()
    }

    pub fn fails_gate(&self, threshold: f64) -> bool {
        self.is_unfinished || !self.above(threshold).is_empty()
    }

    pub fn table(&self) -> Table {
        let unit = Unit::of_metric(&self.metric);
        let row = |pair: &Pair| {
            let [old, new] = match pair.ratio {
                Some(_) => pair.centres,
                None => {
                    [pair.old, pair.new].map(|stats| stats.map_or(f64::NAN, |stats| stats.mean))
                }
            };
            let ratio = pair.ratio.map_or(NOT_MEASURED.to_owned(), |ratio| {
                format!("{}×", significant(ratio.value()))
            });
            vec![
                pair.label.clone(),
                unit.format(old),
                unit.format(new),
                ratio,
                interval_text(pair.ratio.and_then(|ratio| ratio.interval(CONFIDENCE))),
                pair.verdict().to_owned(),
            ]
        };
        Table::new(
            units::metric_label(&self.metric),
            &[
                "point",
                ">old",
                ">new",
                ">new/old",
                ">95% interval",
                "verdict",
            ],
            self.pairs.iter().map(row),
        )
    }
}

fn differences(old: &Run, new: &Run) -> Vec<String> {
    let facts = |run: &Run| {
        let host = run.hosts[0].info.clone().unwrap_or_default();
        let erlang = run
            .trials
            .iter()
            .find_map(|trial| Some(format!("OTP {}", trial.node.as_ref()?.otp)));
        let workload = run
            .outline()
            .points
            .first()
            .filter(|_| !run.outline().has_several_workloads())
            .map(|point| point.workload.clone());
        [
            ("workload", workload),
            ("host", Some(host.name)),
            ("CPU", Some(host.cpu)),
            ("cores", Some(host.cores.to_string())),
            ("memory", Some(units::bytes(host.memory_bytes))),
            ("kernel", Some(host.kernel)),
            ("governor", host.governor),
            ("huge pages", host.huge_pages),
            ("Erlang", erlang),
        ]
    };
    let both = facts(old)
        .into_iter()
        .zip(facts(new))
        .filter_map(|((what, before), (_, after))| Some((what, before?, after?)));
    both.filter(|(_, before, after)| before != after)
        .map(|(what, before, after)| format!("{what} differs: {before}, then {after}"))
        .collect()
}
