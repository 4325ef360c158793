//! The JSON summary. Its fields are public: they may be added to, but never changed.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::{json_fits, profile};
use crate::analysis::answer;
use crate::analysis::compare::revisions;
use crate::analysis::compare::{Comparison, Gate, Pair, Passage};
use crate::analysis::point::{Place, PointResult};
use crate::analysis::profile::{all as all_profiles, difference};
use crate::analysis::run::{Process, Trial};
use crate::analysis::{Results, Run, hosts, trends};
use crate::catalogue::metrics::{OF_EVERY_TRIAL, PEAK_PSS};
use crate::event::{Columns, Measurement, Point};
use crate::stats::Stats;
use crate::units::{kib_in_bytes, seconds};

const FORMAT: u32 = 1;

pub fn write(document: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// The fields of several objects as one.
pub(super) fn merged<const N: usize>(parts: [Value; N]) -> Value {
    let fields = parts.into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}

/// The fields that name a point, and then the others.
pub(super) fn at_place(run: &Run, (pool, point): Place, others: Value) -> Value {
    let host = json!({ "host": run.pool_name(pool) });
    merged([host, json!(run.outline().points[point]), others])
}

/// A list whose items are built one at a time as they are written, since there may be a great many.
struct Streamed<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0())
    }
}

pub(super) fn write_summary(run: &Run, results: &Results, out: &mut impl Write) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::pretty(&mut *out);
    summary(run, results, &mut serializer)?;
    writeln!(out)
}

fn summary<S: Serializer>(run: &Run, results: &Results, to: S) -> Result<S::Ok, S::Error> {
    let trials = || run.listed_trials().filter_map(|listed| trial(run, listed));
    let points = || results.points.iter().map(|result| point(run, result));
    let fits = |is_fitted: bool| {
        Streamed(move || {
            results.curves.iter().flat_map(move |curve| {
                let fits = (curve.fits.iter()).filter(move |it| it.fit.is_ok() == is_fitted);
                fits.map(move |found| json_fits::entry(curve, found))
            })
        })
    };
    let speedups = results.curves.iter().flat_map(|curve| {
        let (x, y) = (&curve.curve.x, &curve.curve.y);
        (curve.series.iter().filter(|it| !it.speedups.is_empty()))
            .map(move |it| json!({ "x": x, "y": y, "series": it.key, "weak": curve.is_weak(), "points": it.speedups }))
    });
    let crossings = results.curves.iter().flat_map(|curve| {
        curve.crossings.iter().map(|crossing| {
            json!({
                "x": curve.curve.x,
                "y": curve.curve.y,
                "at": crossing.x,
                "between": crossing.between,
                "lower_after": curve.series[crossing.lower].key,
                "higher_after": curve.series[crossing.higher].key,
            })
        })
    });
    let trends = trends::all(run, results)
        .into_iter()
        .map(|(trial, trend, sentence)| {
            let point = run.point(trial);
            json!({
                "of": trend.of,
                "per_s": trend.per_s.value,
                "ci95": trend.per_s.ci95(),
                "sentence": sentence,
                "workload": point.workload,
                "params": point.params,
                "role": trial.roles[trend.role].name,
                "pid": trend.process.as_ref().map(|(_, pid)| pid),
                "mapping": trend.mapping,
                "limit_in_s": trend.seconds_left,
            })
        });
    let overhead = run.overhead();
    let observer = json!({
        "cpu_s": (overhead.cpu > 0).then(|| seconds(overhead.cpu)),
        "samples": overhead.samples,
        "late_samples": overhead.late_samples,
    });
    let profiles = Vec::from_iter(all_profiles(run).iter().map(|it| profile::json(run, it)));
    let differences = profile::differences_json(&difference::within(run));
    let steps = revisions::comparison(run).and_then(Result::ok);
    let revisions = steps.map(|steps| {
        let gate = run.header.overrides.fail_above.map(|it| steps.gate(it));
        comparison(&steps, run, gate)
    });

    let mut fields = to.serialize_map(None)?;
    fields.serialize_entry("format", &FORMAT)?;
    fields.serialize_entry("title", &run.outline().title)?;
    fields.serialize_entry("status", run.status.name())?;
    fields.serialize_entry("answer", &answer::sentences(run, results))?;
    fields.serialize_entry("started", &run.header.started)?;
    fields.serialize_entry("seed", &run.header.seed)?;
    fields.serialize_entry("hosts", &hosts::machines(run))?;
    fields.serialize_entry("trials", &Streamed(trials))?;
    fields.serialize_entry("points", &Streamed(points))?;
    fields.serialize_entry("fits", &fits(true))?;
    fields.serialize_entry("unfitted", &fits(false))?;
    fields.serialize_entry("crossings", &Vec::from_iter(crossings))?;
    fields.serialize_entry("speedups", &Vec::from_iter(speedups))?;
    fields.serialize_entry("rankings", &results.leads)?;
    fields.serialize_entry("revisions", &revisions)?;
    fields.serialize_entry("trends", &Vec::from_iter(trends))?;
    fields.serialize_entry("published", &run.outline().published)?;
    fields.serialize_entry("expectations", &results.judgements)?;
    fields.serialize_entry("profiles", &profiles)?;
    fields.serialize_entry("differences", &differences)?;
    fields.serialize_entry("observer", &observer)?;
    fields.serialize_entry("node", &super::beam::node(run))?;
    fields.serialize_entry("warnings", &results.warnings)?;
    fields.end()
}

/// There may be a great many of these, and a struct is written much faster than a `Value`.
#[derive(serde::Serialize)]
struct PointEntry<'a> {
    host: &'a str,
    #[serde(flatten)]
    point: &'a Point,
    metrics: IndexMap<&'a str, Option<Stats>>,
}

fn point<'a>(run: &'a Run, result: &PointResult) -> PointEntry<'a> {
    let names = result.metric_names(run).into_iter();
    PointEntry {
        host: run.pool_name(result.host),
        point: &run.outline().points[result.point],
        metrics: names.map(|name| (name, result.stats(run, name))).collect(),
    }
}

fn trial(run: &Run, trial: &Trial) -> Option<Value> {
    let (point, result) = (run.point(trial), trial.result.as_ref()?);
    let usual = OF_EVERY_TRIAL.map(|metric| (metric.name, Measurement::default()));
    let columns = Columns::from_iter(usual.into_iter().chain(result.metrics.iter()));
    // Where the tree's peak was missed, so may any process's have been.
    let has_peak = !trial.measurement(PEAK_PSS.name).is_range();
    let processes = (trial.processes.iter()).map(|each| process(each, trial, has_peak));
    let roles = result.roles.iter().map(|(name, total)| {
        json!({ "name": name, "user_s": seconds(total.user), "system_s": seconds(total.system) })
    });
    Some(json!({
        "host": run.host_of(trial),
        "workload": point.workload,
        "params": point.params,
        "repeat": trial.slot.repeat,
        "profiled": trial.profile.is_some(),
        "outcome": result.outcome,
        "message": result.message,
        "answer": result.answer,
        "metrics": columns.metrics,
        "lower_bounds": columns.lower_bounds,
        "upper_bounds": columns.upper_bounds,
        "absent": columns.absent,
        "phases": result.phases,
        "roles": roles.collect::<Vec<_>>(),
        "erlang": trial.node(),
        "processes": processes.collect::<Vec<_>>(),
    }))
}

fn process(process: &Process, trial: &Trial, has_peak_pss: bool) -> Value {
    let bytes = |kib: Option<u64>| kib.map(kib_in_bytes);
    let mut exit = json!(process.exit);
    let core_dumped = (exit.as_object_mut()).is_some_and(|it| it.remove("core_dumped").is_some());
    json!({
        "pid": process.pid,
        "ppid": (process.parent_pid != 0).then_some(process.parent_pid),
        "name": process.name,
        "command": process.commands.last().and_then(Option::as_deref),
        "role": trial.roles[process.role].name,
        "user_s": process.cpu.map(|(user, _)| seconds(user)),
        "system_s": process.cpu.map(|(_, system)| seconds(system)),
        "peak": {
            "rss_anon_bytes": bytes(process.peak.map(|peak| peak.anon)),
            "rss_shmem_bytes": bytes(process.peak.map(|peak| peak.shmem)),
            "rss_file_bytes": bytes(process.peak.map(|peak| peak.file)),
            "pss_bytes": bytes(process.peak_pss.filter(|_| has_peak_pss)),
        },
        "exit": exit,
        "core_dumped": core_dumped,
    })
}

/// The first metric is at the top as well, but the gate there is that of all.
pub fn comparison(comparison: &Comparison, new: &Run, gate: Option<Gate>) -> Value {
    let point = |Pair { change, place, .. }: &Pair| {
        let fields = json!({
            "old": change.old.sample.stats(),
            "new": change.new.sample.stats(),
            "ratio": change.ratio.map(|ratio| ratio.value()),
            "ci95": change.ratio.and_then(|ratio| ratio.ci95()),
            "verdict": <&str>::from(change.verdict()),
            "change": change.appraisal(),
        });
        at_place(new, *place, fields)
    };
    let of_first = |by_metric: &[Vec<Pair>]| {
        let gate = gate.map(|gate| {
            let passage = comparison.passage(gate, by_metric);
            json!({
                "above_percent": 100.0 * gate.threshold,
                "failed": passage == Passage::Fails,
                "cannot_tell": passage == Passage::CannotTell,
            })
        });
        json!({
            "format": FORMAT,
            "metric": by_metric[0][0].change.metric,
            "points": Vec::from_iter(by_metric[0].iter().map(point)),
            "gate": gate,
            "notes": comparison.notes,
            "differences": profile::differences_json(&comparison.differences),
        })
    };
    let mut document = of_first(&comparison.by_metric);
    document["metrics"] = comparison.by_metric.chunks(1).map(of_first).collect();
    document
}
