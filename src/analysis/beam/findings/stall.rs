//! A process holds a scheduler for long, in a collection or in native code.

use indexmap::IndexMap;

use super::{Finding, History, Kind};
use crate::event::Stall;
use crate::text::count;
use crate::units::{Micros, SECOND, Unit, seconds};

const WINDOW: Micros = 60 * SECOND;
/// Fewer and shorter stalls can be the OS's doing, when it takes the core from a scheduler.
const LEAST_STALLS: usize = 3;
const LONG_ENOUGH_ALONE: Micros = SECOND / 2;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let mut by_cause = IndexMap::<_, Vec<&Stall>>::new();
    for stall in (history.last(WINDOW).samples.iter()).flat_map(|(_, sample)| &sample.stalls) {
        let cause = (!stall.is_collection, &stall.name);
        by_cause.entry(cause).or_default().push(stall);
    }
    // A long collection is also a long turn, so collections come first.
    by_cause.sort_keys();
    by_cause.values().filter_map(|it| finding(it)).collect()
}

fn finding(stalls: &[&Stall]) -> Option<Finding> {
    let longest = stalls.iter().max_by_key(|stall| stall.took)?;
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
        Unit::Seconds.format(seconds(longest.took))
    );
    (stalls.len() >= LEAST_STALLS || longest.took >= LONG_ENOUGH_ALONE)
        .then(|| Kind::Stall.about(&longest.name, sentence, next))
}
