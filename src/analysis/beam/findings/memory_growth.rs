//! Memory grows: in a process, a group, an ETS table, the binaries or the persistent terms.

use super::{Finding, History, Kind, label, mailbox_growth};
use crate::analysis::beam::groups::{Group, Grouping};
use crate::analysis::growth::{Growth, Points};
use crate::event::{BeamProcess, ClassSum};
use crate::units::{Micros, SECOND, Unit, seconds};

/// Heaps and binaries hold garbage too, so a smaller rise says nothing.
const LEAST_HEAP_BYTES: f64 = 4.0 * LEAST_TABLE_BYTES;
const LEAST_TABLE_BYTES: f64 = 1_048_576.0;
const LEAST_TERMS: f64 = 100.0;
/// Growth that nothing explains counts from this share of the node's memory. The probe's own is less.
const LEAST_UNEXPLAINED_SHARE: f64 = 0.1;
/// Until then, the scan may yet find who is to blame.
const SHORTEST_UNEXPLAINED: Micros = 30 * SECOND;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let groups = Grouping::Function.groups(history);
    let mut findings = Vec::from_iter(binaries(history, &groups));
    let (mut explained, mut has_backlog) = (0.0, false);
    for process in history.processes() {
        has_backlog |= mailbox_growth::growth(history, process).is_some();
        if let Some((growth, finding)) = of_process(history, process) {
            explained += growth.per_second;
            findings.extend(finding);
        }
    }
    let of_group = |group| of_group(history, group, explained);
    findings.extend(groups.iter().filter_map(of_group));
    findings.extend(tables(history).chain(persistent_terms(history)));
    if findings.is_empty() && !has_backlog {
        findings.extend(unexplained(history));
    }
    findings
}

fn finding(subject: &str, what: String, growth: Growth, next: &'static str) -> Finding {
    let [rate, size] = [growth.per_second, growth.now].map(|it| Unit::Bytes.format(it));
    let sentence = format!("{what} by {rate} a second, now at {size}.");
    Kind::MemoryGrowth.about(subject, sentence, next)
}

/// A heap is enlarged in rare steps. The part in use rises smoothly, but so it does with mere garbage.
fn heap_growth(size: Points, in_use: Points) -> Option<Growth> {
    let is_kept = |growth: &Growth| size.rise_within(growth.span) >= LEAST_HEAP_BYTES;
    let smooth = in_use.steady_growth(LEAST_HEAP_BYTES).filter(is_kept);
    let now = size.0.last()?.1;
    let growth = smooth.or_else(|| size.steady_growth(LEAST_HEAP_BYTES))?;
    Some(Growth { now, ..growth })
}

/// A growing mailbox is another rule's finding.
fn of_process<'a>(
    history: History<'a>,
    process: &'a BeamProcess,
) -> Option<(Growth, Option<Finding>)> {
    let is_large = process.memory as f64 >= LEAST_HEAP_BYTES;
    let size = is_large.then(|| history.points_of(process, |it| it.memory))?;
    let growth = heap_growth(size, history.points_of(process, |it| it.heap_in_use))?;
    let what = format!("{} grows", label(process));
    let next = "Look at what its state keeps.";
    let is_state = mailbox_growth::growth(history, process).is_none();
    let finding = is_state.then(|| finding(&process.name, what, growth, next));
    Some((growth, finding))
}

/// `explained` is the growth in a second of the processes that are named by themselves.
fn of_group(history: History<'_>, group: &Group<'_>, explained: f64) -> Option<Finding> {
    let count = group.sum(ClassSum::Count);
    let is_large = count > 1.0 && group.sum(ClassSum::Memory) >= LEAST_HEAP_BYTES;
    let size = is_large.then(|| group.points(history, ClassSum::Memory))?;
    let growth = heap_growth(size, group.points(history, ClassSum::HeapInUse))?;
    let more = group
        .points(history, ClassSum::Count)
        .steady_growth(count / 10.0);
    let next = match more {
        Some(_) => "Their number rises: look at why they do not end.",
        None => "Look at what each of them keeps in its state.",
    };
    let what = format!("{} together grow", group.label());
    // In a sample, one process that grows stands for many.
    let is_beyond_chance =
        growth.per_second * seconds(growth.span) > group.margin(ClassSum::Memory);
    let is_more = !(0.5..2.0).contains(&(explained / growth.per_second));
    (is_more && is_beyond_chance).then(|| finding(group.name, what, growth, next))
}

fn of_kind(history: History<'_>, kind: &str, least: f64) -> Option<Growth> {
    let points = history.points(|it| Some(*it.memory.get(kind)? as f64));
    points.steady_growth(least)
}

/// Only the VM's own sum counts a binary once, so that says how much, and the holders say who.
fn binaries(history: History<'_>, groups: &[Group<'_>]) -> Option<Finding> {
    let growth = of_kind(history, "binary", LEAST_HEAP_BYTES)?;
    let explains = |points: Points| {
        let own = points.steady_growth(LEAST_HEAP_BYTES / 2.0);
        own.is_some_and(|own| own.per_second >= growth.per_second / 2.0)
    };
    let held = |it: &BeamProcess| it.binaries.unwrap_or_default();
    let process =
        (history.processes().into_iter()).find(|it| explains(history.points_of(it, held)));
    let (subject, holder) = process.map(|it| (&*it.name, label(it))).or_else(|| {
        let references = ClassSum::BinaryReferences;
        let mut large = groups
            .iter()
            .filter(|it| it.sum(references) >= LEAST_HEAP_BYTES);
        let group = large.find(|it| explains(it.points(history, references)))?;
        Some((group.name, format!("the processes of {}", group.name)))
    })?;
    let what = format!("Mostly through {holder}, the node's binaries grow");
    let next = "Look for binaries kept in the state, or a holder that is seldom collected.";
    Some(finding(subject, what, growth, next))
}

fn tables(history: History<'_>) -> impl Iterator<Item = Finding> {
    let large = (history.tables().iter()).filter(|it| it.memory as f64 >= LEAST_TABLE_BYTES);
    large.filter_map(move |table| {
        let size = history.points(|sample| {
            Some(sample.tables.iter().find(|it| it.id == table.id)?.memory as f64)
        });
        let growth = size.steady_growth(LEAST_TABLE_BYTES)?;
        let what = format!("The ETS table {} of {} grows", table.name, table.owner);
        let next = "Look at what should delete its rows.";
        Some(finding(&table.name, what, growth, next))
    })
}

fn persistent_terms(history: History<'_>) -> Option<Finding> {
    let size = history.points(|it| Some(it.persistent_terms?.memory as f64));
    let count = history.points(|it| Some(it.persistent_terms?.count as f64));
    let are_more = count.steady_growth(LEAST_TERMS).is_some();
    let growth = size.steady_growth(if are_more { 1.0 } else { LEAST_TABLE_BYTES })?;
    let next = "Nothing frees a term but erase/1: look for keys that are made at run time.";
    let name = "persistent_term";
    Some(finding(name, format!("{name} grows"), growth, next))
}

fn unexplained(history: History<'_>) -> Option<Finding> {
    let total = history.latest(|it| it.memory.get("total"))?;
    let least = LEAST_UNEXPLAINED_SHARE * *total as f64;
    let kinds = ["processes", "binary", "ets", "code", "total"];
    kinds.into_iter().find_map(|kind| {
        let growth = of_kind(history, kind, least).filter(|it| it.span >= SHORTEST_UNEXPLAINED)?;
        let what = format!("The VM's memory of the kind `{kind}` grows");
        let next =
            "No single process, group or table explains that so far; compare two full scans.";
        Some(finding(kind, what, growth, next))
    })
}
