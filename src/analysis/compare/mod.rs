//! Two runs point by point, or the steps of one param within a run.

mod change;
mod conditions;
pub mod revisions;

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;

pub use change::{Change, Gate, Ruling};

use self::change::Verdict;

use super::point::{Place, PointResult};
use super::profile::{self, difference::Difference};
use super::results::Results;
use super::run::{Run, Status};
use super::tables::Table;
use crate::event::Value;
use crate::stats::Ratio;
use crate::text::{self, count};
use crate::units::{self, NOT_MEASURED, Unit};

pub struct Comparison {
    /// For each metric, a pair for each point that both runs have.
    pub by_metric: Vec<Vec<Pair>>,
    pub notes: Vec<String>,
    /// How the profiles differ, at the points that have one in both runs.
    pub differences: Vec<Difference>,
    /// The new run did not come to its end, so that points may be missing from it.
    pub is_unfinished: bool,
}

pub struct Pair {
    pub label: String,
    /// The point's place in the new run.
    pub place: Place,
    pub change: Change,
}

/// What a gate makes of all its changes, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passage {
    Passes,
    CannotTell,
    Fails,
}

/// What makes a point the same in both runs. An only host or workload may have been renamed.
#[derive(PartialEq, Eq, Hash)]
struct PointKey {
    host: Option<String>,
    workload: Option<String>,
    params: BTreeMap<String, Value>,
}

impl Comparison {
    /// The error says why the runs cannot be compared.
    pub fn new(old: &Run, new: &Run, metrics: &[&str]) -> Result<Self, String> {
        let points = [old, new].map(Results::points_of);
        let twins = twins([old, new], &points);
        if twins.is_empty() {
            return Err("the recordings have no point in common; compare two runs with the same workloads and params".to_owned());
        }
        let by_metric = pairs([old, new], &twins, metrics, |[before, after], metric| {
            Change::across([(old, before), (new, after)], metric)
        })?;

        let (old_profiles, new_profiles) = (profile::all(old), profile::all(new));
        let of_profiles = twins.iter().filter_map(|[before, after]| {
            let earlier = profile::find(&old_profiles, before.place())?;
            let later = profile::find(&new_profiles, after.place())?;
            Difference::between([
                (format!("old {}", before.label(old)), earlier),
                (format!("new {}", after.label(new)), later),
            ])
        });

        let mut notes = differences(old, new);
        for (which, run, points) in [("old", old, &points[0]), ("new", new, &points[1])] {
            if run.status != Status::Complete {
                notes.push(format!("the {which} run is {}", run.status.name()));
            }
            notes.extend((run.surplus.warnings()).map(|text| format!("{which} run: {text}")));
            if points.len() > twins.len() {
                let unpaired = count(points.len() - twins.len(), "point");
                let note = format!("left out: {unpaired} that only the {which} run has");
                notes.push(note);
            }
        }
        let changes = by_metric.iter().flatten().map(|pair| &pair.change);
        let unclear = changes.filter(|change| change.verdict() == Verdict::CannotTell);
        let excuses = unclear.filter_map(Change::excuse).unique();
        notes.extend(excuses.map(|it| format!("the machine may be to blame: {it}")));
        notes.push("the intervals allow for drift between the runs; to see a smaller change, measure both in one run, as with --git".to_owned());
        Ok(Self {
            by_metric,
            notes,
            differences: of_profiles.collect(),
            is_unfinished: new.status != Status::Complete,
        })
    }

    /// Each point of one run against the point that differs from it only in having the previous
    /// value of `param`.
    pub fn along(run: &Run, param: &str, metrics: &[&str]) -> Result<Self, String> {
        let points = Results::points_of(run);
        let mut lines: IndexMap<_, Vec<&PointResult>> = IndexMap::new();
        for point in &points {
            let mut key = PointKey::of(run, point, true, true);
            key.params.remove(param);
            lines.entry(key).or_default().push(point);
        }
        let steps = Vec::from_iter(lines.values().flat_map(|it| it.array_windows().copied()));
        if steps.is_empty() {
            let swept = Vec::from_iter(run.outline().swept.iter().map(String::as_str));
            let cure = match swept.contains(&param) {
                true => "finish the run with `spawnscope resume`".to_owned(),
                false => format!("of the swept params, {}", text::suggestion(param, &swept)),
            };
            return Err(format!("no two values of `{param}` have trials; {cure}"));
        }
        let change = |points: [&PointResult; 2], metric: &str| Change::within(run, points, metric);
        Ok(Self {
            by_metric: pairs([run; 2], &steps, metrics, change)?,
            notes: Vec::new(),
            differences: Vec::new(),
            is_unfinished: run.status != Status::Complete,
        })
    }

    pub fn gate(&self, threshold: f64) -> Gate {
        let changes = self.by_metric.iter().map(Vec::len).sum();
        Gate { threshold, changes }
    }

    pub fn passage(&self, gate: Gate, by_metric: &[Vec<Pair>]) -> Passage {
        let pairs = by_metric.iter().flatten();
        let passages = pairs.map(|pair| match pair.change.ruling(gate) {
            _ if self.is_unfinished => Passage::Fails,
            Ruling::Fails(_) => Passage::Fails,
            Ruling::CannotTell(_) => Passage::CannotTell,
            Ruling::Passes => Passage::Passes,
        });
        passages.fold(Passage::Passes, Passage::max)
    }
}

impl PointKey {
    fn of(run: &Run, result: &PointResult, has_hosts: bool, has_workloads: bool) -> Self {
        let point = &run.outline().points[result.point];
        Self {
            host: has_hosts.then(|| run.pool_name(result.host).to_owned()),
            workload: has_workloads.then(|| point.workload.clone()),
            params: point.params.clone().into_iter().collect(),
        }
    }
}

/// For each metric, a pair for each of the `twins`, which are a point of each run.
fn pairs(
    [old, new]: [&Run; 2],
    twins: &[[&PointResult; 2]],
    metrics: &[&str],
    change: impl Fn([&PointResult; 2], &str) -> Change,
) -> Result<Vec<Vec<Pair>>, String> {
    let of_metric = |&metric: &&str| {
        if !(twins.iter()).any(|[a, b]| a.has(old, metric) || b.has(new, metric)) {
            let cure = twins[0][1].suggest_metric(new, metric);
            return Err(format!("no ok trial has the metric `{metric}`; {cure}"));
        }
        let pair = |&[before, after]: &[&PointResult; 2]| Pair {
            label: after.label(new),
            place: after.place(),
            change: change([before, after], metric),
        };
        Ok(twins.iter().map(pair).collect())
    };
    metrics.iter().map(of_metric).collect()
}

/// Each point of the new run that the old one has too, after that twin.
fn twins<'a>(runs: [&Run; 2], [old, new]: &'a [Vec<PointResult>; 2]) -> Vec<[&'a PointResult; 2]> {
    let has_hosts = runs.iter().any(|run| run.pools() > 1);
    let has_workloads = runs.iter().any(|run| run.outline().has_several_workloads());
    let key = |run, point| PointKey::of(run, point, has_hosts, has_workloads);
    let earlier = HashMap::<_, _>::from_iter(old.iter().map(|it| (key(runs[0], it), it)));
    let with_twin = |after| Some([*earlier.get(&key(runs[1], after))?, after]);
    new.iter().filter_map(with_twin).collect()
}

/// `pairs` are those of one metric.
pub fn table(pairs: &[Pair]) -> Table {
    let metric = pairs.first().map_or("", |pair| &pair.change.metric);
    let row = |Pair { label, change, .. }: &Pair| {
        let ratio = change.ratio;
        let [old, new] = [&change.old, &change.new].map(|side| match ratio {
            Some(_) => side.sample.geometric_mean(),
            None => side.sample.mean().map(|mean| mean.value),
        });
        let (verdict, unit) = (<&str>::from(change.verdict()), Unit::of_metric(metric));
        let appraisal = change.appraisal().map(|it| format!("{verdict}, so {it}"));
        let times = ratio.map_or(NOT_MEASURED.to_owned(), Ratio::times);
        let interval = ratio.and_then(Ratio::interval_text).unwrap_or_default();
        [
            ("point", label.clone()),
            (">old", unit.format_optional(old)),
            (">new", unit.format_optional(new)),
            (">new/old", times),
            (">95% interval", interval),
            ("verdict", appraisal.unwrap_or(verdict.to_owned())),
        ]
    };
    Table::of(units::metric_label(metric), pairs.iter().map(row))
}

fn differences(old: &Run, new: &Run) -> Vec<String> {
    let facts = |run: &Run| {
        let host = run.hosts[0].info.clone().unwrap_or_default();
        let node = run.trials.iter().find_map(|trial| trial.node());
        let only =
            (run.outline().points.first()).filter(|_| !run.outline().has_several_workloads());
        [
            ("workload", only.map(|point| point.workload.clone())),
            ("host", Some(host.name)),
            ("CPU", Some(host.cpu)),
            ("cores", Some(host.cores.to_string())),
            ("memory", Some(units::bytes(host.memory_bytes))),
            ("kernel", Some(host.kernel)),
            ("governor", host.governor),
            ("huge pages", host.huge_pages),
            ("Erlang", node.map(|node| format!("OTP {}", node.otp))),
        ]
    };
    let both = facts(old).into_iter().zip(facts(new));
    both.filter_map(|((what, before), (_, after))| {
        let (before, after) = (before?, after?);
        (before != after).then(|| format!("{what} differs: {before}, then {after}"))
    })
    .collect()
}
