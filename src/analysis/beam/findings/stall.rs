//! A process holds a scheduler for long, in a collection or in native code.

use indexmap::IndexMap;

use super::{Finding, History, Kind};
use crate::event::Stall;
use crate::text::{count, printable};
use crate::units::{Micros, SECOND, time};

const WINDOW: Micros = 60 * SECOND;
/// Fewer and shorter stalls can be the doing of a hypervisor, whose waits the OS does not count.
const LEAST_STALLS: usize = 3;
const LONG_ENOUGH_ALONE: Micros = SECOND / 2;
/// A stall counts if this much of it cannot have been a wait for a core.
const LEAST_OWN: Micros = SECOND / 20;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let mut by_cause = IndexMap::<_, Vec<&Stall>>::new();
    for stall in recent(history).filter(|it| own_time(it) >= LEAST_OWN) {
        let cause = (!stall.is_collection, &stall.name);
        by_cause.entry(cause).or_default().push(stall);
    }
    // A long collection is also a long turn, so collections come first.
    by_cause.sort_keys();
    by_cause.values().filter_map(|it| finding(it)).collect()
}

/// Why stalls may go unnamed at present.
pub fn hindrance(history: History<'_>) -> Option<String> {
    if history.latest(|it| Some(it.is_monitor_taken))? {
        let taken =
            "Stalls cannot be seen, since another process has the node's one system monitor.";
        return Some(taken.to_owned());
    }
    let longest = recent(history).max_by_key(|it| it.took)?;
    let (name, took) = (printable(&longest.name), time(longest.took));
    let sentence = format!(
        "The host is too busy to tell stalls: a turn of {name} took {took}, which may have been a wait for a core."
    );
    (own_time(longest) < LEAST_OWN && find(history).is_empty()).then_some(sentence)
}

fn recent(history: History<'_>) -> impl Iterator<Item = &Stall> {
    (history.last(WINDOW).samples.iter()).flat_map(|(_, sample)| &sample.stalls)
}

fn own_time(stall: &Stall) -> Micros {
    stall.took.saturating_sub(stall.waited)
}

fn finding(stalls: &[&Stall]) -> Option<Finding> {
    let longest = stalls.iter().max_by_key(|stall| own_time(stall))?;
    let (what, next) = match (longest.is_collection, longest.functions.last()) {
        (true, _) => (
            "with a garbage collection".to_owned(),
            "A collection takes as long as the heap is large: keep that data in an ETS table, or in several processes.",
        ),
        (false, function) => (
            function.map_or("in one turn".to_owned(), |it| {
                format!("in a turn that ended in {it}")
            }),
            "Look for a NIF or a BIF that does not yield; a NIF that long belongs on a dirty scheduler.",
        ),
    };
    let sentence = format!(
        "{} {} has held a scheduler {what}, {} within a minute, for up to {}.",
        longest.name,
        longest.pid,
        count(stalls.len(), "time"),
        time(longest.took)
    );
    (stalls.len() >= LEAST_STALLS || own_time(longest) >= LONG_ENOUGH_ALONE)
        .then(|| Kind::Stall.about(&longest.name, sentence, next))
}
