//! CSV: a row for each trial, or for each sample of each process. What was not measured is empty.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::Report;
use crate::analysis::Run;
use crate::analysis::run::{Process, Trial};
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

/// A CSV file that is written row by row.
struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    fn new(out: W, heading: &[String]) -> io::Result<Self> {
        let mut sheet = Self(csv::Writer::from_writer(out));
        sheet.row(heading).map(|()| sheet)
    }

    /// The crate's own conversion of an error hides its kind, which tells a closed pipe from a full disk.
    fn row(&mut self, cells: &[String]) -> io::Result<()> {
        (self.0.write_record(cells)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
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
        let params = run.param_names();
        Self { run, params }
    }

    /// The key columns, then `others`. A param with the name of another column gets a prefix.
    fn heading(&self, others: &[&[&str]]) -> Vec<String> {
        let others = [&["repeat"], &others.concat()[..]].concat();
        let mut names = vec!["host".to_owned(), "workload".to_owned()];
        names.extend(self.params.iter().map(|name| match others.contains(name) {
            true => format!("param_{name}"),
            false => text(name),
        }));
        names.extend(others.into_iter().map(text));
        names
    }

    fn cells(&self, trial: &Trial) -> Vec<String> {
        let point = self.run.point(trial);
        let mut cells = vec![text(self.run.host_of(trial)), text(&point.workload)];
        cells.extend((self.params.iter()).map(|name| text(&optional(point.params.get(*name)))));
        cells.push(optional(trial.slot.repeat));
        cells
    }
}

pub fn write_trials(run: &Run, out: impl Write) -> io::Result<()> {
    let finished = || (run.listed_trials()).filter_map(|it| Some((it, it.result.as_ref()?)));
    let mut metrics = IndexSet::from(OF_EVERY_TRIAL.map(|metric| metric.name));
    metrics.extend(finished().flat_map(|(_, result)| result.metrics.names()));
    let (keys, metrics) = (Keys::new(run), Vec::from_iter(metrics));
    let heading = keys.heading(&[&["outcome", "message", "answer"], &metrics]);
    let mut sheet = Sheet::new(out, &heading)?;
    for (trial, result) in finished() {
        let mut cells = keys.cells(trial);
        cells.push(text(result.outcome.name()));
        cells.extend([&result.message, &result.answer].map(|it| text(&optional(it.as_ref()))));
        cells.extend(metrics.iter().map(|name| optional(trial.metric(name))));
        sheet.row(&cells)?;
    }
    sheet.0.flush()
}

pub fn write_table(table: &Table, out: impl Write) -> io::Result<()> {
    let heading = Vec::from_iter(table.columns.iter().map(|column| text(&column.name)));
    let mut sheet = Sheet::new(out, &heading)?;
    for row in &table.rows {
        sheet.row(&Vec::from_iter(row.iter().map(|cell| text(cell))))?;
    }
    sheet.0.flush()
}

/// A row for each point, with the mean and the 95% interval of each picked metric.
pub fn write_metrics(report: &Report<'_>, out: impl Write) -> io::Result<()> {
    let first_column = usize::from(!report.is_of_several());
    let mut heading = Vec::from(["run", "point", "n"].map(text));
    for metric in &report.metrics {
        heading.extend(["", "_low", "_high"].map(|end| text(&format!("{metric}{end}"))));
    }
    let mut sheet = Sheet::new(out, &heading[first_column..])?;
    for part in &report.parts {
        for point in &part.results.points {
            let count = point.ok_trials(part.run).count().to_string();
            let mut cells = vec![text(&part.label), text(&point.label(part.run)), count];
            for stats in report
                .metrics
                .iter()
                .map(|metric| point.stats(part.run, metric))
            {
                let bound = |end: usize| Some(stats?.ci95?[end]);
                cells.extend([stats.map(|stats| stats.mean), bound(0), bound(1)].map(optional));
            }
            sheet.row(&cells[first_column..])?;
        }
    }
    sheet.0.flush()
}

pub fn write_samples(run: &Run, out: impl Write) -> io::Result<()> {
    let keys = Keys::new(run);
    let heading = keys.heading(&[
        &["time_s", "pid", "ppid", "name", "state", "threads"],
        &["user_s", "system_s"],
        &["minor_faults", "major_faults", "context_switches"],
        &["pss_bytes", "uss_bytes"],
        &MEMORY_COLUMNS.map(|(name, _)| name),
        &["role"],
    ]);
    let mut sheet = Sheet::new(out, &heading)?;
    // A trial that is under way, or was cut short, has samples too.
    for trial in (run.trials.iter()).filter(|it| it.slot.repeat.is_some() && !it.is_superseded) {
        let mut samples: Vec<(Micros, usize)> = Vec::new();
        for (index, role) in trial.roles.iter().enumerate() {
            samples.extend(role.frames.all().iter().map(|(time, _)| (*time, index)));
        }
        samples.sort_unstable();
        let key_cells = keys.cells(trial);
        for (time, role) in samples {
            let role_cell = vec![text(&optional(trial.roles[role].name.as_ref()))];
            let processes = trial.processes.iter().filter(|it| it.role == role);
            for cells in processes.filter_map(|process| sample_cells(time, process)) {
                sheet.row(&[&key_cells[..], &cells, &role_cell].concat())?;
            }
        }
    }
    sheet.0.flush()
}

/// `None` unless the process was alive and had been read.
fn sample_cells(time: Micros, process: &Process) -> Option<Vec<String>> {
    let reading = (process.is_alive_at(time)).then(|| process.readings.at(time))??;
    let (activity, memory) = (&reading.activity, &reading.memory);
    let (usage, share) = (activity.usage(), process.shares.at(time).copied().flatten());
    let bytes = |kib: Option<u64>| optional(kib.map(|kib| kib.saturating_mul(KIB)));
    let mut cells = vec![
        seconds(time).to_string(),
        process.pid.to_string(),
        process.parent_pid.to_string(),
        text(&process.name),
        text(&activity.state.to_string()),
        activity.threads.to_string(),
    ];
    cells.extend([usage.user, usage.system].map(|time| seconds(time).to_string()));
    cells.extend([usage.minor_faults, usage.major_faults, usage.switches].map(|it| it.to_string()));
    cells.extend([share.map(|share| share.pss), share.map(|share| share.uss)].map(bytes));
    cells.extend(MEMORY_COLUMNS.map(|(_, column)| bytes(memory.as_ref().map(column))));
    Some(cells)
}
