//! The hosts and tasks that a run is spread over: their states, and whether they agree.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::Results;
use super::run::{Host, Run};
use crate::catalogue::metrics::WALL;
use crate::event::HostInfo;
use crate::stats::mean;
use crate::text::count;
use crate::units;

/// Hosts that differ by less than this are as alike as two runs on one.
const LEAST_DIFFERENCE: f64 = 0.05;
/// High, since every host is tested.
const OUTLIER_STANDARD_ERRORS: f64 = 4.0;

/// Every machine that has run a part of the run, under the name that its trials have.
pub fn machines(run: &Run) -> Vec<HostInfo> {
    if run.header.slurm_options().is_some() {
        let nodes = run.legs.values().filter_map(|leg| leg.machine.as_deref());
        let nodes = IndexMap::<_, _>::from_iter(nodes.map(|node| (&node.name, node.clone())));
        return nodes.into_values().collect();
    }
    let named = |host: &Host| {
        Some(HostInfo {
            name: host.name.clone(),
            ..host.info.clone()?
        })
    };
    run.hosts.iter().filter_map(named).collect()
}

/// A line for each host, or in a spread run for each kind of host.
pub fn descriptions(run: &Run) -> Vec<String> {
    let mut kinds: IndexMap<(usize, String), Vec<String>> = IndexMap::new();
    for (index, info) in machines(run).into_iter().enumerate() {
        let (cores, memory) = (count(info.cores, "core"), units::bytes(info.memory_bytes));
        let kind = format!("{}, {cores}, {memory}, Linux {}", info.cpu, info.kernel);
        let names = kinds.entry((run.pool_of(index), kind)).or_default();
        names.push(info.name);
    }
    let line = |((_, kind), names): ((usize, String), Vec<String>)| match &names[..] {
        [first, _, _, _, ..] => format!("{first} and {} more: {kind}", names.len() - 1),
        _ => format!("{}: {kind}", names.join(", ")),
    };
    let tasks = task_summary(run).map(|summary| format!("tasks: {summary}"));
    kinds.into_iter().map(line).chain(tasks).collect()
}

/// "3 running, 1 pending (Resources)"; `None` unless Slurm has said.
pub fn task_summary(run: &Run) -> Option<String> {
    let mut counts: IndexMap<String, usize> = IndexMap::new();
    for task in run.hosts.iter().filter_map(|host| host.task.as_ref()) {
        *counts.entry(task.to_string()).or_default() += 1;
    }
    let parts = counts.iter().map(|(state, n)| format!("{n} {state}"));
    parts.reduce(|all, next| format!("{all}, {next}"))
}

pub fn unlike_cpus(run: &Run) -> Option<String> {
    let machines = run.legs.values().filter_map(|leg| leg.machine.as_deref());
    let mut kinds: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    for machine in machines {
        kinds.entry(&machine.cpu).or_default().insert(&machine.name);
    }
    let describe = |(cpu, names): (&&str, &IndexSet<&str>)| match names.len() {
        1 => format!("{cpu} on {}", names[0]),
        hosts => format!("{cpu} on {}", count(hosts, "host")),
    };
    (run.is_pooled() && kinds.len() > 1).then(|| {
        let kinds = kinds.iter().take(4).map(describe).join(", ");
        format!("the hosts differ in CPU ({kinds}), and their trials are pooled; spread over one kind of host, as with Slurm's --constraint")
    })
}

/// Each trial's time is taken relative to its point's, on the points that several hosts have run.
pub fn disagreement(run: &Run, results: &Results) -> Option<String> {
    let mut by_host: IndexMap<&str, Vec<f64>> = IndexMap::new();
    let mut compared_points = 0;
    for point in results.points.iter().take_while(|_| run.is_pooled()) {
        let log = |trial| Some((run.host_of(trial), trial.metric(WALL.name)?.ln()));
        let logs = point.ok_trials(run).filter_map(log);
        let (hosts, logs): (Vec<_>, Vec<_>) = logs.filter(|(_, log)| log.is_finite()).unzip();
        if !hosts.iter().all_equal() {
            let centre = mean(&logs);
            for (host, log) in hosts.into_iter().zip(logs) {
                by_host.entry(host).or_default().push(log - centre);
            }
            compared_points += 1;
        }
    }
    let trials = by_host.values().map(Vec::len).sum::<usize>() as f64;
    let freedom = trials + 1.0 - (by_host.len() + compared_points) as f64;
    let between = (by_host.values()).map(|it| it.len() as f64 * mean(it).powi(2));
    let squares = by_host.values().flatten().map(|it| it * it).sum::<f64>() - between.sum::<f64>();
    let outliers = by_host.iter().filter_map(|(host, values)| {
        // All the residuals add up to zero, which gives the mean of the rest.
        let (own, rest) = (values.len() as f64, trials - values.len() as f64);
        let difference = mean(values) * (1.0 + own / rest);
        let error = (squares / freedom * (1.0 / own + 1.0 / rest)).sqrt();
        let least = LEAST_DIFFERENCE.max(OUTLIER_STANDARD_ERRORS * error);
        (freedom >= 4.0 && difference.abs() > least).then_some((host, difference))
    });
    // A slow host is named before a fast one.
    let (host, difference) = outliers.max_by_key(|(_, it)| (*it > 0.0, it.abs().to_bits()))?;
    Some(format!(
        "the hosts disagree beyond their scatter: trials on {host} took {:.2}× as long as on the others, which widens every interval; leave that host out, or compare the hosts without spreading",
        difference.exp()
    ))
}
