//! Profiles as JSON, plain text, folded stacks and the report's flame graphs.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value, json};
use strum::VariantArray;

use super::json::{at_place, merged};
use super::svg::Drawing;
use crate::analysis::Run;
use crate::analysis::profile::difference::{Change, Difference};
use crate::analysis::profile::flame::Flame;
use crate::analysis::profile::tables::Topic;
use crate::analysis::profile::{self, Group, PointProfile, by_function, by_name};
use crate::analysis::tables::Table;
use crate::event::{FunctionKind, Site};
use crate::text::clip;
use crate::units::{kib_in_bytes, seconds, time};

const REPORT_ROWS: usize = 15;
pub const FLAME_WIDTH: f64 = 800.0;
pub const ROW_HEIGHT: usize = 17;
const LETTER_WIDTH: f64 = 6.7;
const NARROWEST_FRAME: f64 = 0.5;

pub fn json(run: &Run, profile: &PointProfile<'_>) -> Value {
    let (timed, counted) = (profile.timed(), profile.counted());
    let peak = |(kib, is_bound): (Option<u64>, bool)| {
        let bytes = kib.map(kib_in_bytes);
        json!({ "max_rss_bytes": bytes.filter(|_| !is_bound), "least_max_rss_bytes": bytes })
    };
    let cpu = profile.functions().into_iter().map(|it| {
        json!({ "function": it.name, "self_s": seconds(it.own), "total_s": seconds(it.total) })
    });
    let count = |amount: u64| ("count", json!(amount));
    let time = |amount: u64| ("seconds", json!(seconds(amount)));
    let erlang_processes = (by_name(&timed.erlang_processes).into_iter())
        .map(|process| json!({ "name": process.key, "seconds": seconds(process.amount) }));
    let programs = timed.programs.iter().map(|program| {
        let processes = program.processes.iter().map(|it| {
            let cpu = seconds(it.cpu);
            let own = json!({ "pid": it.pid, "command": it.command, "cpu_s": cpu });
            merged([own, peak((it.max_rss, it.is_rss_bound))])
        });
        let cpu = seconds(program.cpu);
        let own = json!({ "name": program.name, "count": program.count, "cpu_s": cpu });
        let processes = json!({ "processes": Value::from_iter(processes) });
        merged([own, peak(profile.peak(program)), processes])
    });
    let fields = json!({
        "calls": {
            "times": profile.times.map(|taken| taken.calls()),
            "counts": profile.counts.map(|taken| taken.calls()),
        },
        "cpu": Value::from_iter(cpu),
        "syscalls": groups(by_name(&counted.syscalls), "name", count),
        "faults": groups(by_function(&counted.faults), "function", count),
        "waits": groups(by_name(&timed.waits), "name", time),
        "programs": Value::from_iter(programs),
        "erlang_processes": Value::from_iter(erlang_processes),
        "collection_s": timed.collection.map(seconds),
        "parallelism": super::lanes::json(run, profile),
        "source": timed.source,
        "idle_threads": timed.idle_threads,
        "lost_records": profile.lost_records(),
        "sentence": profile::conclusion::sentence(profile),
        "missing": profile.missing(),
    });
    at_place(run, (profile.host, profile.point), fields)
}

/// Sites that are grouped by their `key`, which is "name" or "function", each group with its sites.
fn groups(all: Vec<Group<'_>>, key: &str, amount: fn(u64) -> (&'static str, Value)) -> Value {
    let row =
        |key: &str, name: &str, (unit, amount): (&str, Value)| json!({ key: name, unit: amount });
    let site = |site: &&Site| match key {
        "name" => row("function", &site.function, amount(site.amount)),
        _ => row("name", &site.name, amount(site.amount)),
    };
    Value::from_iter(all.iter().map(|group| {
        let mut fields = row(key, group.key, amount(group.amount));
        let sites = if key == "name" { "callers" } else { "mappings" };
        fields[sites] = group.sites.iter().map(site).collect();
        fields
    }))
}

pub fn differences_json(differences: &[Difference]) -> Value {
    let changes = |changes: &[Change], key: &str| {
        Value::from_iter(changes.iter().take(REPORT_ROWS).map(|Change { name, seconds }| {
            json!({ key: name, "faster_s": seconds[0], "slower_s": seconds[1] })
        }))
    };
    Value::from_iter(differences.iter().map(|difference| {
        json!({
            "sentence": difference.sentence(),
            "faster": difference.labels[0],
            "slower": difference.labels[1],
            "cpu": changes(&difference.functions, "function"),
            "waits": changes(&difference.waits, "name"),
        })
    }))
}

/// A line for each stack, with its CPU time in microseconds. Where several points have a profile,
/// the point is the outermost frame.
pub fn write_folded(run: &Run, out: &mut impl Write) -> io::Result<()> {
    let profiles = profile::all(run);
    for point in &profiles {
        let (profile, label) = (point.timed(), crate::text::printable(&point.label(run)));
        for (index, node) in profile.tree.iter().enumerate().filter(|(_, it)| it.own > 0) {
            let names = profile.stack(index).map(|function| &function.name);
            let names = names.chain((profiles.len() > 1).then_some(&label));
            let names = Vec::from_iter(names.map(|name| name.replace(';', ",")));
            writeln!(out, "{} {}", names.iter().rev().format(";"), node.own)?;
        }
    }
    Ok(())
}

/// One point's part of the HTML report.
pub struct Section {
    pub label: String,
    pub height: usize,
    pub frames: Vec<Rectangle>,
    pub timeline: Option<Drawing>,
    pub tables: Vec<Table>,
    pub missing: Vec<String>,
}

pub struct Rectangle {
    pub x: f64,
    pub y: usize,
    pub width: f64,
    pub class: &'static str,
    /// As much of the name as fits.
    pub label: String,
    pub tooltip: String,
}

pub fn sections(run: &Run) -> Vec<Section> {
    let section = |profile: &PointProfile<'_>| {
        let frames = rectangles(&Flame::of(profile.timed(), false));
        let mut tables = Vec::from_iter(profile.path_table(run));
        tables.extend(
            Topic::VARIANTS
                .iter()
                .map(|topic| topic.table(profile, REPORT_ROWS)),
        );
        tables.retain(|table| !table.rows.is_empty());
        let mut timeline = Drawing::new("timeline");
        let bottom = frames.iter().map(|frame| frame.y + ROW_HEIGHT).max();
        Section {
            timeline: timeline.add_timeline(run, profile).map(|()| timeline),
            label: profile.label(run),
            height: bottom.unwrap_or_default(),
            frames,
            tables,
            missing: profile.missing(),
        }
    };
    profile::all(run).iter().map(section).collect()
}

fn rectangles(flame: &Flame<'_>) -> Vec<Rectangle> {
    let scale = |time| flame.percent(time) / 100.0 * FLAME_WIDTH;
    let visible = (flame.frames.iter()).filter(|frame| scale(frame.total) >= NARROWEST_FRAME);
    let rectangles = visible.map(|frame| Rectangle {
        x: scale(frame.start),
        y: frame.depth * ROW_HEIGHT,
        width: scale(frame.total),
        class: match frame.kind {
            FunctionKind::Program | FunctionKind::Idle => "program",
            FunctionKind::Native => "native",
            FunctionKind::Erlang | FunctionKind::Script => "erlang",
            FunctionKind::Kernel => "kernel",
            FunctionKind::Library | FunctionKind::Unnamed => "library",
        },
        label: match ((scale(frame.total) - 6.0) / LETTER_WIDTH) as usize {
            ..3 => String::new(),
            letters => clip(frame.name, letters),
        },
        tooltip: format!(
            "{}: {}, {:.1}%",
            frame.name,
            time(frame.total),
            flame.percent(frame.total)
        ),
    });
    rectangles.collect()
}
