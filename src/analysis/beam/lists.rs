//! A node's lists as tables of text, for the screen and the reports alike.

use super::groups::{Group, Grouping};
use super::limits::{self, Limit, roughly};
use super::{History, findings};
use crate::analysis::Run;
use crate::analysis::tables::Table;
use crate::event::{BeamPort, BeamProcess, BeamSample, ClassSum, EtsTable};
use crate::units::{Micros, NOT_MEASURED, Unit, bytes};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum List {
    #[default]
    Processes,
    Tables,
    Groups,
    Supervisors,
    Applications,
    Ports,
    Limits,
}

impl List {
    pub const ALL: [Self; 7] = [
        Self::Processes,
        Self::Tables,
        Self::Groups,
        Self::Supervisors,
        Self::Applications,
        Self::Ports,
        Self::Limits,
    ];

    /// How long ago the node last made this list.
    pub fn age(self, history: History<'_>) -> Option<Micros> {
        let has_it = |sample: &BeamSample| match self {
            Self::Processes => sample.top.is_some(),
            Self::Tables | Self::Ports => !sample.tables.is_empty(),
            Self::Groups | Self::Supervisors | Self::Applications => sample.census.is_some(),
            Self::Limits => true,
        };
        let (time, _) = history.samples.iter().rfind(|(_, it)| has_it(it))?;
        Some(history.now - time)
    }

    pub fn table(self, history: History<'_>) -> Table {
        let groups = |title, by: Grouping| {
            let rows = by.groups(history).into_iter().map(group_row);
            Table::new(title, &GROUP_COLUMNS, rows)
        };
        match self {
            Self::Processes => Table::new(
                "the largest and busiest Erlang processes",
                &PROCESS_COLUMNS,
                history.processes().into_iter().map(process_row),
            ),
            Self::Tables => Table::new(
                "largest ETS tables",
                &["name", "owner", "type", ">rows", ">memory"],
                history.tables().iter().map(table_row),
            ),
            Self::Groups => groups("processes by function", Grouping::Function),
            Self::Supervisors => groups("supervision tree", Grouping::Supervisor),
            Self::Applications => groups("processes by application", Grouping::Application),
            Self::Ports => Table::new(
                "busiest ports and sockets",
                &["port", "owner", "address", ">received", ">sent", ">queued"],
                history.ports().iter().map(port_row),
            ),
            Self::Limits => Table::new(
                "limits",
                &["name", ">used", ">limit", ">full", ">growth/s", ">full in"],
                (limits::all(history).iter().map(limit_row)).chain(terms_row(history)),
            ),
        }
    }
}

fn attached(run: &Run) -> Option<History<'_>> {
    let role = run.last_node().filter(|_| run.header.is_attached())?;
    Some(History::new(role.beam.all()))
}

/// The findings of any node, and the remarks on an attached one.
pub fn sentences(run: &Run) -> Vec<String> {
    let mut lines = Vec::from_iter(findings::of_run(run).iter().map(findings::Episode::text));
    if let Some(history) = attached(run) {
        lines.extend(findings::remarks(history, lines.is_empty()));
    }
    lines
}

/// The head of some lists of an attached node, for a report.
pub fn brief(run: &Run) -> Vec<Table> {
    let mut lists = Vec::new();
    if let Some(history) = attached(run) {
        let heads = [List::Processes, List::Groups, List::Tables, List::Limits];
        for (list, most) in heads.into_iter().zip([12, 5, 5, 5]) {
            let mut table = list.table(history);
            table.rows.truncate(most);
            lists.push(table);
        }
        (lists[0].title).extend(history.progress().map(|text| format!("; {text}")));
    }
    lists
}

const PROCESS_COLUMNS: [&str; 10] = [
    "pid",
    "name",
    ">memory",
    ">binaries",
    ">mailbox",
    ">msgs/s",
    ">reds/s",
    ">memory/s",
    ">GCs/s",
    ">reds",
];

fn process_row(process: &BeamProcess) -> Vec<String> {
    let bound = |sign: &str, is_bound, size| match is_bound {
        true => format!("{sign} {}", bytes(size)),
        false => bytes(size),
    };
    let binaries = (process.binaries).map(|size| bound("≤", process.are_binaries_a_bound, size));
    vec![
        process.pid.clone(),
        process.name.clone(),
        bound("≥", process.is_memory_a_bound, process.memory),
        binaries.unwrap_or(NOT_MEASURED.to_owned()),
        number(process.mailbox as f64),
        change(Unit::Plain, process.mailbox_growth),
        rate(process.reductions_per_s),
        change(Unit::Bytes, process.memory_growth),
        rate(process.collections_per_s),
        number(process.reductions as f64),
    ]
}

const GROUP_COLUMNS: [&str; 9] = [
    "name",
    ">count",
    ">memory",
    ">memory/s",
    ">reds/s",
    ">mailbox",
    ">GCs/s",
    ">born",
    ">died",
];

fn group_row(group: Group<'_>) -> Vec<String> {
    vec![
        "  ".repeat(group.depth) + group.name,
        number(group.sum(ClassSum::Count)),
        Unit::Bytes.format(group.sum(ClassSum::Memory)),
        change(Unit::Bytes, group.memory_growth),
        rate(group.change(ClassSum::ReductionsPerSecond)),
        number(group.sum(ClassSum::Mailbox)),
        rate(group.change(ClassSum::CollectionsPerSecond)),
        rate(group.change(ClassSum::Births)),
        rate(group.change(ClassSum::Deaths)),
    ]
}

fn table_row(table: &EtsTable) -> Vec<String> {
    vec![
        table.name.clone(),
        table.owner.clone(),
        table.kind.clone(),
        number(table.rows as f64),
        bytes(table.memory),
    ]
}

fn port_row(port: &BeamPort) -> Vec<String> {
    let ends = Vec::from_iter([&port.local, &port.remote].into_iter().flatten().cloned());
    vec![
        port.name.clone(),
        port.owner.clone(),
        ends.join(" → "),
        bytes(port.received_bytes),
        bytes(port.sent_bytes),
        bytes(port.queued_bytes),
    ]
}

fn limit_row(limit: &Limit<'_>) -> Vec<String> {
    let growth = limit.growth_per_s.map(|it| change(Unit::Plain, Some(it)));
    vec![
        limit.name.to_owned(),
        limit.used.to_string(),
        limit.limit.to_string(),
        format!("{:.1}%", limit.percent()),
        growth.unwrap_or_default(),
        limit.full_in_s.map(roughly).unwrap_or_default(),
    ]
}

/// Persistent terms have no limit on their number, but like atoms they stay.
fn terms_row(history: History<'_>) -> Option<Vec<String>> {
    let terms = history.latest(|it| it.persistent_terms)?;
    let name = format!("persistent_term, {}", bytes(terms.memory));
    let mut row = vec![name, terms.count.to_string()];
    row.resize(6, String::new());
    Some(row)
}

fn number(value: f64) -> String {
    Unit::Plain.format(value)
}

fn rate(value: Option<f64>) -> String {
    Unit::Plain.format_optional(value.map(f64::round))
}

fn change(unit: Unit, value: Option<f64>) -> String {
    // Adding 0 turns a negative zero into a plain one.
    let value = value.map(|value| value.round() + 0.0);
    let sign = if value > Some(0.0) { "+" } else { "" };
    sign.to_owned() + &unit.format_optional(value)
}
