//! The table of an attached tree's processes.

use super::Table;
use crate::analysis::Run;
use crate::analysis::run::{Process, Trial};
use crate::catalogue::metrics::PEAK_PSS;
use crate::text::clip;
use crate::units::{KIB, Micros, NOT_MEASURED, Unit, bytes, seconds};

/// A server that forks for each request would otherwise fill the terminal.
const MOST_ROWS: usize = 1000;
const WIDEST_COMMAND: usize = 100;

/// Empty unless the run is an attach.
pub fn table(run: &Run) -> Table {
    let trial = run.trials.last().filter(|_| run.header.is_attached());
    let mut processes = Vec::from_iter(trial.iter().flat_map(|trial| &trial.processes));
    let mut title = "processes".to_owned();
    if processes.len() > MOST_ROWS {
        title += &format!(" (the {MOST_ROWS} largest of {})", processes.len());
        processes.sort_by_key(|process| std::cmp::Reverse(process.peak_resident()));
        processes.truncate(MOST_ROWS);
        processes.sort_by_key(|process| process.number);
    }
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
        processes
            .into_iter()
            .filter_map(|process| Some(row(trial?, process))),
    )
}

/// A process that was there at the start has no `from`, and one that outlived the watch no `until`.
fn row(trial: &Trial, process: &Process) -> Vec<String> {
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
    let until = process.ended.filter(|ended| Some(*ended) != trial.end);
    vec![
        process.pid.to_string(),
        from.map(time).unwrap_or_default(),
        until.map(time).unwrap_or_default(),
        known(cpu.map(time)),
        known(size(process.peak_resident())),
        known(size(process.peak_pss).map(|size| format!("{bound}{size}"))),
        clip(&process.label(Micros::MAX), WIDEST_COMMAND),
    ]
}
