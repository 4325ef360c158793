//! The table of an attached tree's processes.

use super::Table;
use crate::analysis::Run;
use crate::analysis::run::{Process, Trial};
use crate::catalogue::metrics::PEAK_PSS;
use crate::text::clip_where_alike;
use crate::units::{Micros, NOT_MEASURED, bytes, kib_in_bytes, time};

/// A server that forks for each request would otherwise fill the terminal.
const MOST_ROWS: usize = 1000;
const WIDEST_COMMAND: usize = 60;

/// The largest come first. The table is empty unless the run is an attach.
pub fn table(run: &Run) -> Table {
    let trial = run.trials.last().filter(|_| run.header.is_attached());
    let mut processes = Vec::from_iter(trial.iter().flat_map(|trial| &trial.processes));
    let mut title = "processes".to_owned();
    if processes.len() > MOST_ROWS {
        title += &format!(" (the {MOST_ROWS} largest of {})", processes.len());
    }
    processes.sort_by_key(|it| std::cmp::Reverse(it.peak_pss.or(it.peak_resident())));
    processes.truncate(MOST_ROWS);
    let labels = Vec::from_iter(processes.iter().map(|it| it.label(Micros::MAX)));
    let labels = Vec::from_iter(labels.iter().map(|label| &**label));
    let command = |label| clip_where_alike(label, &labels, WIDEST_COMMAND);
    let rows = processes.iter().zip(&labels);
    let rows = rows.filter_map(|(it, label)| Some(row(trial?, it, command(label))));
    Table::of(title, rows)
}

/// A process that was there at the start has no `from`, and one that outlived the watch no `until`.
fn row(trial: &Trial, process: &Process, command: String) -> [(&'static str, String); 7] {
    let size = |kib: Option<u64>| kib.map(kib_in_bytes).map(bytes);
    let known = |cell: Option<String>| cell.unwrap_or_else(|| NOT_MEASURED.to_owned());
    let cpu = process.cpu.map(|(user, system)| {
        (user.saturating_add(system)).saturating_sub(process.cpu_at_start.unwrap_or_default())
    });
    // Where the tree's peak was missed, so may any process's have been.
    let is_bound = trial.measurement(PEAK_PSS.name).is_range();
    let pss = size(process.peak_pss).map(|it| if is_bound { format!("≥ {it}") } else { it });
    let from = process.cpu_at_start.is_none().then_some(process.born);
    let until = process.died().filter(|ended| Some(*ended) != trial.end);
    [
        (">pid", process.pid.to_string()),
        (">from", from.map(time).unwrap_or_default()),
        (">until", until.map(time).unwrap_or_default()),
        (">CPU", known(cpu.map(time))),
        (">peak RES", known(size(process.peak_resident()))),
        (">peak PSS", known(pss)),
        ("command", command),
    ]
}
