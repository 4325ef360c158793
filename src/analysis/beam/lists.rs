//! A node's lists as tables of text, for the screen and the reports alike.

use strum::VariantArray;

use super::groups::{Group, Grouping};
use super::limits::{self, Limit, roughly};
use super::{History, findings};
use crate::analysis::Run;
use crate::analysis::tables::Table;
use crate::event::ClassSum::{self, *};
use crate::event::{BeamPort, BeamProcess, BeamSample, EtsTable};
use crate::text::join;
use crate::units::{Micros, NOT_MEASURED, Unit, bytes};

#[derive(Clone, Copy, Default, PartialEq, VariantArray)]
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
    pub const ALL: &[Self] = Self::VARIANTS;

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
        match self {
            Self::Processes => processes(history),
            Self::Tables => ets_tables(history),
            Self::Groups => groups("processes by function", Grouping::Function, history),
            Self::Supervisors => groups("supervision tree", Grouping::Supervisor, history),
            Self::Applications => {
                groups("processes by application", Grouping::Application, history)
            }
            Self::Ports => ports(history),
            Self::Limits => limits(history),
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

/// A column's name, and its text for an item.
type Column<T> = (&'static str, fn(&T) -> String);

fn table<'a, T: 'a>(
    title: &str,
    columns: &[Column<T>],
    items: impl IntoIterator<Item = &'a T>,
) -> Table {
    let row = |item| columns.iter().map(|(_, text)| text(item)).collect();
    let names = Vec::from_iter(columns.iter().map(|(name, _)| name));
    Table::new(title, &names, items.into_iter().map(row))
}

fn processes(history: History<'_>) -> Table {
    let columns: [Column<BeamProcess>; _] = [
        ("pid", |it| it.pid.clone()),
        ("name", |it| it.name.clone()),
        (">memory", |it| {
            size("≥ ", it.is_memory_a_bound, Some(it.memory))
        }),
        (">binaries", |it| {
            size("≤ ", it.are_binaries_a_bound, it.binaries)
        }),
        (">mailbox", |it| number(it.mailbox as f64)),
        (">msgs/s", |it| change(Unit::Plain, it.mailbox_growth)),
        (">reds/s", |it| rate(it.reductions_per_s)),
        (">memory/s", |it| change(Unit::Bytes, it.memory_growth)),
        (">GCs/s", |it| rate(it.collections_per_s)),
        (">reds", |it| number(it.reductions as f64)),
    ];
    let title = "the largest and busiest Erlang processes";
    table(title, &columns, history.processes())
}

fn groups(title: &str, by: Grouping, history: History<'_>) -> Table {
    let columns: [Column<Group<'_>>; _] = [
        ("name", |it| "  ".repeat(it.depth) + it.name),
        (">count", |it| sum(it, Count, Unit::Plain)),
        (">memory", |it| sum(it, Memory, Unit::Bytes)),
        (">memory/s", |it| change(Unit::Bytes, it.memory_growth)),
        (">reds/s", |it| sum(it, ReductionsPerSecond, Unit::Plain)),
        (">mailbox", |it| sum(it, Mailbox, Unit::Plain)),
        (">GCs/s", |it| sum(it, CollectionsPerSecond, Unit::Plain)),
        (">born", |it| sum(it, Births, Unit::Plain)),
        (">died", |it| sum(it, Deaths, Unit::Plain)),
    ];
    let sample = (history.one_in()).map(|it| format!(", estimated from 1 process in {it}"));
    let title = title.to_owned() + &sample.unwrap_or_default();
    table(&title, &columns, &by.groups(history))
}

fn ets_tables(history: History<'_>) -> Table {
    let columns: [Column<EtsTable>; _] = [
        ("name", |it| it.name.clone()),
        ("owner", |it| it.owner.clone()),
        ("type", |it| it.kind.clone()),
        (">rows", |it| number(it.rows as f64)),
        (">memory", |it| bytes(it.memory)),
    ];
    table("largest ETS tables", &columns, history.tables())
}

fn ports(history: History<'_>) -> Table {
    let columns: [Column<BeamPort>; _] = [
        ("port", |it| it.name.clone()),
        ("owner", |it| it.owner.clone()),
        ("address", |it| {
            join(it.local.iter().chain(&it.remote), " → ")
        }),
        (">received", |it| bytes(it.received_bytes)),
        (">sent", |it| bytes(it.sent_bytes)),
        (">queued", |it| bytes(it.queued_bytes)),
    ];
    table("busiest ports and sockets", &columns, history.ports())
}

fn limits(history: History<'_>) -> Table {
    let row = |limit: &Limit<'_>| {
        let growth = limit.growth_per_s.map(|it| change(Unit::Plain, Some(it)));
        vec![
            limit.name.to_owned(),
            limit.used.to_string(),
            limit.limit.to_string(),
            format!("{:.1}%", limit.percent()),
            growth.unwrap_or_default(),
            limit.full_in_s.map(roughly).unwrap_or_default(),
        ]
    };
    let mut rows = Vec::from_iter(limits::all(history).iter().map(row));
    // Persistent terms have no limit on their number, but like atoms they stay.
    if let Some(terms) = history.latest(|it| it.persistent_terms) {
        let name = format!("persistent_term, {}", bytes(terms.memory));
        rows.push([vec![name, terms.count.to_string()], vec![String::new(); 4]].concat());
    }
    let names = ["name", ">used", ">limit", ">full", ">growth/s", ">full in"];
    Table::new("limits", &names, rows)
}

fn size(sign: &str, is_bound: bool, size: Option<u64>) -> String {
    let sign = if is_bound { sign } else { "" };
    size.map_or(NOT_MEASURED.to_owned(), |it| sign.to_owned() + &bytes(it))
}

fn sum(group: &Group<'_>, sum: ClassSum, unit: Unit) -> String {
    let (value, margin) = (group.known(sum).map(f64::round), group.margin(sum));
    let percent = (value.filter(|it| *it > 0.0 && margin > 0.0)).map(|it| 100.0 * margin / it);
    unit.format_optional(value) + &percent.map_or(String::new(), |it| format!(" ±{}%", it.ceil()))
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
