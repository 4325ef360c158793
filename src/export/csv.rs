//! CSV: a row for each trial, or for each sample of each process. What was not measured is empty.

use std::io::{self, Write};

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::Report;
use crate::analysis::Run;
use crate::analysis::run::{Process, Trial};
use crate::analysis::tables::Table;
use crate::catalogue::metrics::OF_EVERY_TRIAL;
use crate::event::Memory;
use crate::units::{Micros, kib_in_bytes, seconds};

type MemoryColumn = (&'static str, fn(&Memory) -> u64);

const MEMORY_COLUMNS: [MemoryColumn; 10] = [
    ("rss_bytes", Memory::resident),
    ("rss_anon_bytes", |memory| memory.anon),
    ("rss_shmem_bytes", |memory| memory.shmem),
    ("rss_file_bytes", |memory| memory.file),
    ("virtual_bytes", |memory| memory.virt),
    ("swap_bytes", |memory| memory.swap),
    ("locked_bytes", |memory| memory.locked),
    ("code_bytes", |memory| memory.code),
    ("data_bytes", |memory| memory.data),
    ("page_table_bytes", |memory| memory.page_tables),
];

/// Guards a cell of text that a spreadsheet would otherwise run as a formula.
fn text(cell: impl AsRef<str>) -> String {
    let cell = crate::text::printable(cell.as_ref());
    match cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err() {
        true => format!("'{cell}"),
        false => cell,
    }
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn write(out: impl Write, rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        // The crate's own conversion hides an error's kind, which tells a closed pipe from a full disk.
        (writer.write_record(row)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}

/// The columns that say which trial a row is of, and then `others`. A param with the name of
/// another column gets a prefix.
fn heading(params: &IndexSet<&str>, others: &[&[&str]]) -> Vec<String> {
    let others = [&["repeat"], &others.concat()[..]].concat();
    let params = params.iter().map(|name| match others.contains(name) {
        true => format!("param_{name}"),
        false => text(name),
    });
    chain!(
        ["host", "workload"].map(text),
        params,
        others.iter().map(text)
    )
    .collect()
}

fn key_cells(run: &Run, params: &IndexSet<&str>, trial: &Trial) -> Vec<String> {
    let point = run.point(trial);
    let mut cells = vec![text(run.host_of(trial)), text(&point.workload)];
    cells.extend(
        params
            .iter()
            .map(|it| text(optional(point.params.get(*it)))),
    );
    cells.push(optional(trial.slot.repeat));
    cells
}

pub fn write_trials(run: &Run, out: impl Write) -> io::Result<()> {
    let finished = || (run.listed_trials()).filter_map(|it| Some((it, it.result.as_ref()?)));
    let mut metrics = IndexSet::from(OF_EVERY_TRIAL.map(|metric| metric.name));
    metrics.extend(finished().flat_map(|(_, result)| result.metrics.names()));
    let (params, metrics) = (run.param_names(), Vec::from_iter(metrics));
    let heading = heading(&params, &[&["outcome", "message", "answer"], &metrics]);
    let rows = finished().map(|(trial, result)| {
        let mut cells = key_cells(run, &params, trial);
        cells.push(text(result.outcome.name()));
        cells.extend([&result.message, &result.answer].map(|it| text(optional(it.as_ref()))));
        cells.extend(metrics.iter().map(|name| optional(trial.metric(name))));
        cells
    });
    write(out, chain([heading], rows))
}

pub fn write_table(table: &Table, out: impl Write) -> io::Result<()> {
    let heading = table.columns.iter().map(|it| text(&it.name)).collect();
    let rows = table.rows.iter().map(|row| row.iter().map(text).collect());
    write(out, chain([heading], rows))
}

/// A row for each point, with the mean and the 95% interval of each picked metric.
pub fn write_metrics(report: &Report<'_>, out: impl Write) -> io::Result<()> {
    let mut heading = Vec::from(["run", "point", "n"].map(text));
    for metric in &report.metrics {
        heading.extend(["", "_low", "_high"].map(|end| text(format!("{metric}{end}"))));
    }
    let rows = report.points().map(|(run, point, labels)| {
        let mut cells = Vec::from_iter(labels.iter().map(text));
        for stats in report.metrics.iter().map(|it| point.stats(run, it)) {
            let bound = |end: usize| Some(stats?.ci95?[end]);
            cells.extend([stats.map(|stats| stats.mean), bound(0), bound(1)].map(optional));
        }
        cells
    });
    let first = usize::from(!report.is_of_several());
    write(out, chain([heading], rows).map(|it| it[first..].to_vec()))
}

pub fn write_samples(run: &Run, out: impl Write) -> io::Result<()> {
    let params = run.param_names();
    let columns: [&[&str]; _] = [
        &["time_s", "pid", "ppid", "name", "state", "threads"],
        &["user_s", "system_s"],
        &["minor_faults", "major_faults", "context_switches"],
        &["pss_bytes", "uss_bytes"],
        &MEMORY_COLUMNS.map(|(name, _)| name),
        &["role"],
    ];
    // A trial that is under way, or was cut short, has samples too.
    let trials = (run.trials.iter()).filter(|it| it.slot.repeat.is_some() && !it.is_superseded);
    let rows = trials.flat_map(|trial| {
        let (keys, roles) = (
            key_cells(run, &params, trial),
            trial.roles.iter().enumerate(),
        );
        let times = roles.map(|(role, it)| it.frames.all().iter().map(move |it| (it.0, role)));
        let samples = times.kmerge().flat_map(move |(time, role)| {
            let processes = trial.processes.iter().filter(move |it| it.role == role);
            processes.filter_map(move |process| sample_cells(time, trial, process))
        });
        samples.map(move |cells| chain(keys.clone(), cells).collect())
    });
    write(out, chain([heading(&params, &columns)], rows))
}

/// `None` unless the process was alive and had been read.
fn sample_cells(time: Micros, trial: &Trial, process: &Process) -> Option<Vec<String>> {
    let reading = (process.is_alive_at(time)).then(|| process.readings.at(time))??;
    let (activity, memory) = (&reading.activity, &reading.memory);
    let (usage, share) = (activity.usage(), process.shares.at(time).copied().flatten());
    let bytes = |kib: Option<u64>| optional(kib.map(kib_in_bytes));
    let mut cells = vec![
        seconds(time).to_string(),
        process.pid.to_string(),
        process.parent_pid.to_string(),
        text(&process.name),
        text(activity.state.to_string()),
        activity.threads.to_string(),
    ];
    cells.extend([usage.user, usage.system].map(|time| seconds(time).to_string()));
    cells.extend([usage.minor_faults, usage.major_faults, usage.switches].map(|it| it.to_string()));
    cells.extend([share.map(|share| share.pss), share.map(|share| share.uss)].map(bytes));
    cells.extend(MEMORY_COLUMNS.map(|(_, column)| bytes(memory.as_ref().map(column))));
    cells.push(text(optional(trial.roles[process.role].name.as_ref())));
    Some(cells)
}
