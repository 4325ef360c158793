//! A profile as tables of text. The long cell of each row comes last.

use itertools::Itertools;
use strum::{IntoStaticStr, VariantArray};

use super::{Group, PointProfile, by_function, by_name, difference};
use crate::analysis::Run;
use crate::analysis::tables::Table;
use crate::event::Site;
use crate::units::{NOT_MEASURED, bytes, kib_in_bytes, time};

/// How many of a row's functions or mappings are named.
const MOST_PARTS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    #[strum(serialize = "CPU by function")]
    Functions,
    #[strum(serialize = "system calls")]
    Syscalls,
    #[strum(serialize = "page faults by function")]
    Faults,
    #[strum(serialize = "page faults by mapping")]
    Mappings,
    #[strum(serialize = "waits, added up over threads")]
    Waits,
    Programs,
    Processes,
}

impl Topic {
    /// A table of the `most` largest rows.
    pub fn table(self, profile: &PointProfile<'_>, most: usize) -> Table {
        let (timed, counted, cpu) = (profile.timed(), profile.counted(), profile.cpu());
        let peak = |(kib, is_bound): (Option<u64>, bool)| match kib {
            Some(kib) if is_bound => format!("≥ {}", bytes(kib_in_bytes(kib))),
            Some(kib) => bytes(kib_in_bytes(kib)),
            None => NOT_MEASURED.to_owned(),
        };
        let count = |amount: u64| amount.to_string();
        let functions = || {
            profile.functions().into_iter().map(|it| {
                let (own, name) = (time(it.own), it.name.to_owned());
                vec![own, share(it.own, cpu), time(it.total), name]
            })
        };
        let programs = timed.programs.iter().map(|it| {
            let (peak, name) = (peak(profile.peak(it)), it.name.clone());
            let share = share(it.cpu, cpu);
            vec![time(it.cpu), share, count(it.count), peak, name]
        });
        let processes = timed.programs.iter().flat_map(|program| {
            program.processes.iter().map(|it| {
                let (pid, peak) = (it.pid.to_string(), peak((it.max_rss, it.is_rss_bound)));
                let (name, command) = (program.name.clone(), it.command.clone());
                vec![time(it.cpu), peak, pid, name, command]
            })
        });
        let by_caller = |sites| rows(by_name(sites), count, |site| &site.function);
        let by_mapping = |sites| rows(by_function(sites), count, |site| &site.name);
        let by_time = |sites| rows(by_name(sites), time, |site| &site.function);
        let (columns, mut rows): (&[&str], Vec<Vec<String>>) = match self {
            Self::Functions => (
                &[">self", ">share", ">total", "function"],
                functions().collect(),
            ),
            Self::Syscalls => (&[">count", "call", "made by"], by_caller(&counted.syscalls)),
            Self::Faults => (&[">count", "function", "in"], by_mapping(&counted.faults)),
            Self::Mappings => (
                &[">count", "mapping", "made by"],
                by_caller(&counted.faults),
            ),
            Self::Waits => (&[">asleep", "call", "made by"], by_time(&timed.waits)),
            Self::Programs => (
                &[">CPU", ">share", ">count", ">max rss", "program"],
                programs.collect(),
            ),
            Self::Processes if !timed.erlang_processes.is_empty() => (
                &[">work", "Erlang process", "in"],
                by_time(&timed.erlang_processes),
            ),
            Self::Processes => (
                &[">CPU", ">max rss", ">pid", "program", "command"],
                processes.collect(),
            ),
        };
        rows.truncate(most);
        let taken = match self {
            Self::Syscalls | Self::Faults | Self::Mappings => profile.counts,
            _ => profile.times,
        };
        let mut title = <&str>::from(self).to_owned();
        if self == Self::Waits && timed.idle_threads > 0 {
            title += &format!(" but {} idle", timed.idle_threads);
        }
        if let Some(calls) = taken.map(|it| it.calls()).filter(|it| *it > 1.0) {
            title += &format!(", in {calls} calls");
        }
        Table::new(title, columns, rows)
    }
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
        let parts = parts.chain(more).join(", ");
        vec![show(amount), key.to_owned(), parts]
    };
    groups.into_iter().map(row).collect()
}

/// What a printed report shows: the head of each table, and then the differences and what is missing.
pub fn brief(run: &Run) -> Vec<Table> {
    let profiles = super::all(run);
    let most = if profiles.len() > 2 { 3 } else { 8 };
    let mut tables = Vec::new();
    for profile in &profiles {
        let starts: u64 = profile.timed().programs.iter().map(|it| it.count).sum();
        let is_worth_showing = |topic: &Topic| match topic {
            Topic::Mappings => false,
            Topic::Processes => !profile.timed().erlang_processes.is_empty(),
            Topic::Programs => starts > 1,
            _ => true,
        };
        for topic in Topic::VARIANTS.iter().copied().filter(is_worth_showing) {
            let mut table = topic.table(profile, most);
            table.title = format!("profile of {}: {}", profile.label(run), table.title);
            tables.push(table);
        }
    }
    let differences = difference::within(run);
    let differences = differences.iter().map(|it| vec![it.sentence()]);
    tables.push(Table::new("why", &["difference"], differences));
    let missing = profiles.iter().flat_map(PointProfile::missing).unique();
    let missing = missing.map(|it| vec![it]);
    tables.push(Table::new("notes on the profile", &["note"], missing));
    tables.retain(|table| !table.rows.is_empty());
    tables
}
