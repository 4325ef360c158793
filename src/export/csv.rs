//! CSV: a row for each trial, or for each sample of each process. What was not measured is empty.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::Report;
use crate::analysis::Run;
use crate::analysis::run::{Process, Reading, Trial};
use crate::analysis::tables::Table;
use crate::catalogue::metrics::OF_EVERY_TRIAL;
use crate::event::Memory;
use crate::units::{KIB, Micros, seconds};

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
fn text(cell: &str) -> String {
    let cell = crate::text::printable(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err() {
        format!("'{cell}")
    } else {
        cell
    }
}

/// The crate's own conversion hides the kind, by which a closed pipe is told from a full disk.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The columns that say which trial a row is of.
struct Keys<'a> {
    run: &'a Run,
    params: IndexSet<&'a str>,
}

impl<'a> Keys<'a> {
    fn new(run: &'a Run) -> Self {
        Self {
            run,
            params: run
                .outline()
                .points
                .iter()
                .flat_map(|point| point.params.keys())
                .map(String::as_str)
                .collect(),
        }
    }

    /// The heading row: the key columns, then `others`. A param with the name of another column gets a
    /// prefix.
    fn heading(&self, others: impl Iterator<Item = &'a str>) -> Vec<String> {
        let others: Vec<&str> = ["repeat"].into_iter().chain(others).collect();
        let params = self.params.iter().map(|name| {
            if others.contains(name) {
                format!("param_{name}")
            } else {
                text(name)
            }
        });
        ["host", "workload"]
            .map(str::to_owned)
            .into_iter()
            .chain(params)
            .chain(others.iter().map(|name| text(name)))
            .collect()
    }

    fn cells(&self, trial: &Trial) -> Vec<String> {
        let point = self.run.point(trial);
        let params = self
            .params
            .iter()
            .map(|name| text(&optional(point.params.get(*name))));
        [text(self.run.host_of(trial)), text(&point.workload)]
            .into_iter()
            .chain(params)
            .chain([optional(trial.slot.repeat)])
            .collect()
    }
}

pub fn write_trials(run: &Run, out: impl Write) -> csv::Result<()> {
    let (keys, mut writer) = (Keys::new(run), csv::Writer::from_writer(out));
    let finished = || {
        run.listed_trials()
            .filter_map(|trial| Some((trial, trial.result.as_ref()?)))
    };
    let metrics: IndexSet<&str> = OF_EVERY_TRIAL
        .into_iter()
        .map(|metric| metric.name)
        .chain(finished().flat_map(|(_, result)| result.metrics.names()))
        .collect();
    writer.write_record(
        keys.heading(
            ["outcome", "message", "answer"]
                .into_iter()
                .chain(metrics.iter().copied()),
        ),
    )?;
    for (trial, result) in finished() {
        let words = [
            Some(result.outcome.name()),
            result.message.as_deref(),
            result.answer.as_deref(),
        ]
        .map(|cell| text(cell.unwrap_or_default()));
        writer.write_record(
            keys.cells(trial)
                .into_iter()
                .chain(words)
                .chain(metrics.iter().map(|name| optional(trial.metric(name)))),
        )?;
    }
    Ok(writer.flush()?)
}

pub fn write_table(table: &Table, out: impl Write) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(table.columns.iter().map(|column| text(&column.name)))?;
    for row in &table.rows {
        writer.write_record(row.iter().map(|cell| text(cell)))?;
    }
    Ok(writer.flush()?)
}

/// A row for each point, with the mean and the 95% interval of each picked metric.
pub fn write_metrics(report: &Report<'_>, out: impl Write) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let skipped = usize::from(!report.is_of_several());
    let names = (report.metrics.iter())
        .flat_map(|metric| ["", "_low", "_high"].map(|end| text(&format!("{metric}{end}"))));
    writer.write_record(
        ["run", "point", "n"]
            .map(text)
            .into_iter()
            .skip(skipped)
            .chain(names),
    )?;
    for part in &report.parts {
        for point in &part.results.points {
            let count = point.ok_trials(part.run).count().to_string();
            let keys = [text(&part.label), text(&point.label(part.run)), count];
            let figures = report.metrics.iter().flat_map(|metric| {
                let stats = point.stats(metric);
                let bound = |end: usize| Some(stats?.ci95?[end]);
                [stats.map(|stats| stats.mean), bound(0), bound(1)].map(optional)
            });
            writer.write_record(keys.into_iter().skip(skipped).chain(figures))?;
        }
    }
    Ok(writer.flush()?)
}

pub fn write_samples(run: &Run, out: impl Write) -> csv::Result<()> {
    let (keys, mut writer) = (Keys::new(run), csv::Writer::from_writer(out));
    let own = [
        "time_s",
        "pid",
        "ppid",
        "name",
        "state",
        "threads",
        "user_s",
        "system_s",
        "minor_faults",
        "major_faults",
        "context_switches",
        "pss_bytes",
        "uss_bytes",
    ];
    let memory = MEMORY_COLUMNS.map(|(name, _)| name);
    writer.write_record(keys.heading(own.into_iter().chain(memory).chain(["role"])))?;
    // A trial that is under way, or was cut short, has samples too.
    for trial in run
        .trials
        .iter()
        .filter(|trial| trial.slot.repeat.is_some() && !trial.is_superseded)
    {
        let key_cells = keys.cells(trial);
        let mut samples: Vec<(Micros, usize)> = (trial.roles.iter().enumerate())
            .flat_map(|(index, role)| {
                role.frames
                    .all()
                    .iter()
                    .map(move |(time, _)| (*time, index))
            })
            .collect();
        samples.sort_unstable();
        for (time, role) in samples {
            let alive = trial
                .processes
                .iter()
                .filter(|process| process.role == role && process.is_alive_at(time));
            for (process, reading) in
                alive.filter_map(|process| Some((process, process.readings.at(time)?)))
            {
                writer.write_record(
                    key_cells
                        .iter()
                        .cloned()
                        .chain(sample_cells(time, process, reading))
                        .chain([text(&optional(trial.roles[role].name.as_ref()))]),
                )?;
            }
        }
    }
    Ok(writer.flush()?)
}

fn sample_cells(
    time: Micros,
    process: &Process,
    Reading {
        activity, memory, ..
    }: &Reading,
) -> impl Iterator<Item = String> {
    let (usage, share) = (activity.usage(), process.shares.at(time).copied().flatten());
    let bytes = |kib: Option<u64>| optional(kib.map(|kib| kib.saturating_mul(KIB)));
    let identity = [
        seconds(time).to_string(),
        process.pid.to_string(),
        process.parent_pid.to_string(),
        text(&process.name),
        text(&activity.state.to_string()),
        activity.threads.to_string(),
    ];
    let times = [usage.user, usage.system].map(|time| seconds(time).to_string());
    let counts =
        [usage.minor_faults, usage.major_faults, usage.switches].map(|count| count.to_string());
    let shares = [share.map(|share| share.pss), share.map(|share| share.uss)].map(bytes);
    identity
        .into_iter()
        .chain(times)
        .chain(counts)
        .chain(shares)
        .chain(MEMORY_COLUMNS.map(|(_, column)| bytes(memory.as_ref().map(column))))
}
