//! A profile as tables of text. The long cell of each row comes last.

use indexmap::IndexSet;

use super::{Group, PointProfile, by_function, by_name, difference};
use crate::analysis::Run;
use crate::analysis::tables::Table;
use crate::event::Site;
use crate::units::{KIB, Micros, NOT_MEASURED, Unit, bytes, seconds};

/// How many of a row's functions or mappings are named.
const MOST_PARTS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Topic {
    Functions,
    Syscalls,
    Faults,
    Mappings,
    Waits,
    Programs,
    Processes,
}

impl Topic {
    pub const ALL: [Self; 7] = [
        Self::Functions,
        Self::Syscalls,
        Self::Faults,
        Self::Mappings,
        Self::Waits,
        Self::Programs,
        Self::Processes,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Functions => "CPU by function",
            Self::Syscalls => "system calls",
            Self::Faults => "page faults by function",
            Self::Mappings => "page faults by mapping",
            Self::Waits => "waits, added up over threads",
            Self::Programs => "programs",
            Self::Processes => "processes",
        }
    }

    /// Its `most` largest rows.
    pub fn table(self, profile: &PointProfile<'_>, most: usize) -> Table {
        let (timed, counted, cpu) = (profile.timed(), profile.counted(), profile.cpu());
        let peak = |(kib, is_bound): (Option<u64>, bool)| match kib {
            Some(kib) if is_bound => format!("≥ {}", bytes(kib.saturating_mul(KIB))),
            Some(kib) => bytes(kib.saturating_mul(KIB)),
            None => NOT_MEASURED.to_owned(),
        };
        let count = |amount: u64| amount.to_string();
        let (columns, mut rows): (&[&str], Vec<Vec<String>>) = match self {
            Self::Functions => (
                &[">self", ">share", ">total", "function"],
                Vec::from_iter(profile.functions().into_iter().map(|it| {
                    vec![
                        time(it.own),
                        share(it.own, cpu),
                        time(it.total),
                        it.name.to_owned(),
                    ]
                })),
            ),
            Self::Syscalls => (
                &[">count", "call", "made by"],
                rows(by_name(&counted.syscalls), count, |site| &site.function),
            ),
            Self::Faults => (
                &[">count", "function", "in"],
                rows(by_function(&counted.faults), count, |site| &site.name),
            ),
            Self::Mappings => (
                &[">count", "mapping", "made by"],
                rows(by_name(&counted.faults), count, |site| &site.function),
            ),
            Self::Waits => (
                &[">asleep", "call", "made by"],
                rows(by_name(&timed.waits), time, |site| &site.function),
            ),
            Self::Programs => (
                &[">CPU", ">share", ">count", ">max rss", "program"],
                Vec::from_iter(timed.programs.iter().map(|it| {
                    let name = it.name.clone();
                    vec![
                        time(it.cpu),
                        share(it.cpu, cpu),
                        count(it.count),
                        peak(profile.peak(it)),
                        name,
                    ]
                })),
            ),
            Self::Processes if !timed.erlang_processes.is_empty() => (
                &[">work", "Erlang process", "in"],
                rows(by_name(&timed.erlang_processes), time, |it| &it.function),
            ),
            Self::Processes => (
                &[">CPU", ">max rss", ">pid", "program", "command"],
                Vec::from_iter(timed.programs.iter().flat_map(|program| {
                    program.processes.iter().map(|it| {
                        let (name, command) = (program.name.clone(), it.command.clone());
                        vec![
                            time(it.cpu),
                            peak((it.max_rss, it.is_rss_bound)),
                            it.pid.to_string(),
                            name,
                            command,
                        ]
                    })
                })),
            ),
        };
        rows.truncate(most);
        let taken = match self {
            Self::Syscalls | Self::Faults | Self::Mappings => profile.counts,
            _ => profile.times,
        };
        let mut title = self.title().to_owned();
        if self == Self::Waits && timed.idle_threads > 0 {
            title += &format!(" but {} idle", timed.idle_threads);
        }
        if let Some(calls) = taken
            .map(|taken| taken.calls())
            .filter(|calls| *calls > 1.0)
        {
            title += &format!(", in {calls} calls");
        }
        Table::new(title, columns, rows)
    }
}

fn time(time: Micros) -> String {
    Unit::Seconds.format(seconds(time))
}

fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn rows(
    groups: Vec<Group<'_>>,
    show: impl Fn(u64) -> String,
    part_of: fn(&Site) -> &str,
) -> Vec<Vec<String>> {
    let row = |Group { key, amount, sites }: Group<'_>| {
        let parts = sites.iter().take(MOST_PARTS).map(|site| match sites.len() {
            1 => part_of(site).to_owned(),
            _ => format!("{} ({})", part_of(site), show(site.amount)),
        });
        let more = (sites.len() > MOST_PARTS).then(|| "…".to_owned());
        vec![
            show(amount),
            key.to_owned(),
            Vec::from_iter(parts.chain(more)).join(", "),
        ]
    };
    groups.into_iter().map(row).collect()
}

/// For a printed report: the head of each table, and then the differences and what is missing.
pub fn brief(run: &Run) -> Vec<Table> {
    let profiles = super::all(run);
    let most = if profiles.len() > 2 { 3 } else { 8 };
    let mut tables = Vec::new();
    for profile in &profiles {
        let is_worth_showing = |topic: &Topic| match topic {
            Topic::Mappings => false,
            Topic::Processes => !profile.timed().erlang_processes.is_empty(),
            Topic::Programs => {
                profile
                    .timed()
                    .programs
                    .iter()
                    .map(|it| it.count)
                    .sum::<u64>()
                    > 1
            }
            _ => true,
        };
        tables.extend(
            Topic::ALL
                .into_iter()
                .filter(is_worth_showing)
                .map(|topic| {
                    let mut table = topic.table(profile, most);
                    table.title = format!("profile of {}: {}", profile.label(run), table.title);
                    table
                }),
        );
    }
    let differences = difference::within(run, &profiles)
        .into_iter()
        .map(|it| it.sentence());
    let missing = IndexSet::<String>::from_iter(profiles.iter().flat_map(PointProfile::missing));
    tables.push(Table::new(
        "why",
        &["difference"],
        differences.map(|it| vec![it]),
    ));
    tables.push(Table::new(
        "notes on the profile",
        &["note"],
        missing.into_iter().map(|it| vec![it]),
    ));
    tables.retain(|table| !table.rows.is_empty());
    tables
}
