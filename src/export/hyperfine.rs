//! The results of `bench` in the shapes of hyperfine 2.0, for the scripts that read those.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::analysis::point::PointResult;
use crate::analysis::run::Trial;
use crate::analysis::{Results, Run};
use crate::catalogue::metrics::{MAX_RSS, SYSTEM, USER, WALL};
use crate::event::{Exit, HOST, Params};
use crate::scenario::bench::metrics::{CPU, KNOWN, scale};
use crate::scenario::bench::{Bench, Candidate};
use crate::secrets::{MASK, Masker, is_secret_name};
use crate::stats::{Sample, Stats};
use crate::text::printable;
use crate::units::{Unit, metric_label};

pub struct Benchmarks<'a> {
    run: &'a Run,
    bench: &'a Bench,
    /// The points that have an ok trial, in hyperfine's order.
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    candidate: &'a Candidate,
    /// The params as they reached the command.
    params: Params,
    trials: Vec<&'a Trial>,
}

impl<'a> Benchmarks<'a> {
    pub fn of(run: &'a Run, bench: &'a Bench) -> Self {
        let outline = run.outline();
        let candidates =
            IndexMap::<_, _>::from_iter(bench.candidates.iter().map(|it| (&it.label, it)));
        let row = |result: &PointResult| {
            let point = &outline.points[result.point];
            let candidate = *candidates.get(&point.workload)?;
            let mut params = candidate.params.clone();
            for (name, value) in &point.params {
                params.insert(name.clone(), outline.show(name, value).as_str().into());
            }
            if run.pools() > 1 {
                params.insert(HOST.to_owned(), run.pool_name(result.host).into());
            }
            let trials = Vec::from_iter(result.ok_trials(run));
            (!trials.is_empty()).then_some(Row {
                candidate,
                params,
                trials,
            })
        };
        let mut rows = Vec::from_iter(Results::points_of(run).iter().filter_map(row));
        // The commands vary fastest, and then the first param.
        rows.sort_by_cached_key(|row| {
            let position = |(name, values): (&String, &Vec<String>)| {
                let own = row.params.get(name)?.to_string();
                values.iter().position(|value| *value == own)
            };
            Vec::from_iter(bench.params.iter().rev().map(position))
        });
        Self { run, bench, rows }
    }

    pub fn json(&self) -> String {
        let primary = self.primary();
        let known = KNOWN.iter().find(|(_, ours, _)| *ours == primary);
        let document = json!({
            "schema_version": 2,
            "metadata": {
                "spawnscope_version": self.run.header.spawnscope,
                "start_time": self.run.header.started,
                "platform": { "os": "Linux", "architecture": std::env::consts::ARCH },
            },
            "primary_metric": known.map_or(primary, |(theirs, ..)| theirs),
            "results": Vec::from_iter(self.rows.iter().map(|row| self.result(row))),
        });
        format!("{document:#}\n")
    }

    fn primary(&self) -> &str {
        (self.bench.metrics.first()).map_or(WALL.name, |it| &it.metric)
    }

    fn result(&self, row: &Row<'_>) -> Value {
        let mut metrics =
            IndexMap::<&str, &str>::from_iter(KNOWN.map(|(theirs, ours, _)| (ours, theirs)));
        for chosen in &self.bench.metrics {
            metrics.entry(&chosen.metric).or_insert(&chosen.metric);
        }
        let with_unit = |metric: &str, mut fields: Value| {
            match Unit::of_metric(metric) {
                Unit::Seconds => fields["unit"] = "second".into(),
                Unit::Bytes => fields["unit"] = "byte".into(),
                _ => {}
            }
            fields
        };
        let measurement = |trial: &&Trial| {
            let field = |(ours, theirs): (&&str, &&str)| {
                let value = json!({ "value": value_of(trial, ours)? });
                Some((theirs.to_string(), with_unit(ours, value)))
            };
            let exit = ("exit_code".to_owned(), exit_code(trial).into());
            Map::from_iter(metrics.iter().filter_map(field).chain([exit]))
        };
        let figures = |it: Stats| json!({ "mean": it.mean, "stddev": it.sd, "median": it.median, "min": it.min, "max": it.max });
        let summary = metrics.iter().filter_map(|(ours, theirs)| {
            let mut fields = figures(row.stats(ours)?);
            fields["count"] = row.trials.len().into();
            Some((theirs.to_string(), with_unit(ours, fields)))
        });
        let command = row.candidate.command(&row.params);
        let name = row.candidate.name(&row.params);
        let params = (row.params.iter())
            .map(|(name, value)| (name.clone(), json!({ "value": masked(&value.to_string()) })));
        let env = (row.candidate.environment(&row.params).into_iter()).map(|(name, value)| {
            let shown = if is_secret_name(&name) { MASK } else { &value };
            (name, masked(shown).into())
        });
        let mean = |metric| row.stats(metric).map(|stats| stats.mean);
        let mut result = json!({
            "command": masked(&command),
            "name": (name != command).then(|| masked(&name)),
            "parameters": Map::from_iter(params),
            "environment": Map::from_iter(env),
            "measurements": Vec::from_iter(row.trials.iter().map(measurement)),
            "summary": Map::from_iter(summary),
            // From here on the fields are hyperfine 1's, which many services read.
            "user": mean(USER.name),
            "system": mean(SYSTEM.name),
            "times": row.values(WALL.name),
            "memory_usage_byte": row.values(MAX_RSS.name).map(|all| Vec::from_iter(all.iter().map(|it| *it as u64))),
            "exit_codes": Vec::from_iter(row.trials.iter().map(|trial| exit_code(trial))),
        });
        if let Some(fields) = result.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != json!({}));
        }
        super::json::merged([result, json!(row.stats(WALL.name).map(figures))])
    }

    pub fn markdown(&self) -> String {
        let metric = self.primary();
        let rows = (self.rows.iter()).filter_map(|row| Some((row, row.stats(metric)?)));
        let rows = Vec::from_iter(rows);
        let base = (rows.iter().position(|(row, _)| row.candidate.is_reference)).unwrap_or(0);
        let base_mean = rows.get(base).map_or(0.0, |(_, stats)| stats.mean);
        let chosen = self.bench.metrics.first().and_then(|it| it.unit.as_deref());
        let unit = chosen.unwrap_or_else(|| unit_for(metric, base_mean));
        let size = scale(metric, unit).unwrap_or(1.0);
        let places = if unit == "s" { 3 } else { 1 };
        let shown = |value: f64| format!("{:.places$}", value / size);
        let known = KNOWN.iter().find(|(_, ours, _)| *ours == metric);
        let heading = known.map_or_else(|| metric_label(metric), |(.., it)| it.to_string());
        let mut table = format!(
            "| Command | Mean {heading} [{unit}] | Change | Factor |\n|:---|---:|---:|:---|\n"
        );
        for (index, (row, stats)) in rows.iter().enumerate() {
            let name = code_span(&masked(&row.candidate.full_name(&row.params)));
            let scatter = stats.sd.map(|sd| format!(" ± {}", shown(sd)));
            let mean = shown(stats.mean) + &scatter.unwrap_or_default();
            let (change, factor) = match index == base {
                true => Default::default(),
                false => change(metric, stats.mean / base_mean),
            };
            table += &format!("| {name} | {mean} | {change} | {factor} |\n");
        }
        table
    }
}

impl Row<'_> {
    fn stats(&self, metric: &str) -> Option<Stats> {
        Sample::new(self.values(metric)?).stats()
    }

    /// `None` unless every trial has the metric.
    fn values(&self, metric: &str) -> Option<Vec<f64>> {
        self.trials.iter().map(|it| value_of(it, metric)).collect()
    }
}

fn value_of(trial: &Trial, metric: &str) -> Option<f64> {
    match metric {
        CPU => trial.cpu_seconds(),
        _ => trial.metric(metric),
    }
}

fn exit_code(trial: &Trial) -> Option<i32> {
    trial.processes.first()?.exit.map(Exit::shell_code)
}

fn masked(line: &str) -> String {
    Masker::default().line(line)
}

/// The largest unit that the value reaches.
fn unit_for(metric: &str, value: f64) -> &'static str {
    let units: &[&str] = match Unit::of_metric(metric) {
        Unit::Seconds => &["ns", "µs", "ms", "s", "min", "h"],
        Unit::Bytes => &["B", "KiB", "MiB", "GiB", "TiB"],
        _ => &["count"],
    };
    let is_reached = |unit: &&&str| scale(metric, unit).is_some_and(|size| value >= size);
    units.iter().rfind(is_reached).unwrap_or(&units[0])
}

/// "-37.3%" and "(1.6x faster)". A small change has no factor.
fn change(metric: &str, ratio: f64) -> (String, String) {
    let (lower, higher) = match Unit::of_metric(metric) {
        Unit::Seconds => ("faster", "slower"),
        _ => ("less", "more"),
    };
    let factor = match ratio {
        _ if !ratio.is_finite() => return ("N/A".to_owned(), String::new()),
        1.3.. => format!("({ratio:.1}x {higher})"),
        f64::MIN_POSITIVE..=0.7 => format!("({:.1}x {lower})", ratio.recip()),
        _ => String::new(),
    };
    (format!("{:+.1}%", 100.0 * (ratio - 1.0)), factor)
}

fn code_span(text: &str) -> String {
    let fence = super::markdown::fence(text, 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    let text = printable(text).replace('|', "\\|");
    format!("{fence}{gap}{text}{gap}{fence}")
}
