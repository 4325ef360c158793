//! The table of an attached tree's processes.

use super::Table;
use crate::analysis::Run;
use crate::analysis::run::{Process, Trial};
use crate::catalogue::metrics::PEAK_PSS;
use crate::text::clip_where_alike;
use crate::units::{KIB, Micros, NOT_MEASURED, Unit, bytes, seconds};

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
    Table::new(
        title,
        &[
            ">pid",
            ">from",
            ">until",
            ">CPU",
            ">peak RES",
            ">peak PSS",
            "command",
        ],
        (processes.iter().zip(&labels))
            .filter_map(|(it, label)| Some(row(trial?, it, command(label)))),
    )
}

/// A process that was there at the start has no `from`, and one that outlived the watch no `until`.
fn row(trial: &Trial, process: &Process, command: String) -> Vec<String> {
    let time = |time: Micros| Unit::Seconds.format(seconds(time));
    let size = |kib: Option<u64>| kib.map(|kib| bytes(kib.saturating_mul(KIB)));
    let known = |cell: Option<String>| cell.unwrap_or_else(|| NOT_MEASURED.to_owned());
    let cpu = process.cpu.map(|(user, system)| {
        (user.saturating_add(system)).saturating_sub(process.cpu_at_start.unwrap_or_default())
    });
    // Where the tree's peak was missed, so may any process's have been.
    let bound = if trial.measurement(PEAK_PSS.name).is_range() {
        "≥ "
    } else {
        ""
    };
    let from = process.cpu_at_start.is_none().then_some(process.born);
    let until = process.died().filter(|ended| Some(*ended) != trial.end);
    vec![
        process.pid.to_string(),
        from.map(time).unwrap_or_default(),
        until.map(time).unwrap_or_default(),
        known(cpu.map(time)),
        known(size(process.peak_resident())),
        known(size(process.peak_pss).map(|size| format!("{bound}{size}"))),
        command,
    ]
}
