//! A process or a group works hard now, or the schedulers have no time left.

use super::{Finding, History, Kind, label};
use crate::analysis::beam::groups::Grouping;
use crate::event::{BeamProcess, ClassSum, NodeInfo};
use crate::units::{Micros, SECOND, Unit};

const WINDOW: Micros = 13 * SECOND;
const LEAST_READINGS: usize = 3;
/// From a twentieth to a half of a core, depending on the code.
const MANY_REDUCTIONS_PER_SECOND: f64 = 1e7;
/// Native code takes few reductions. A process that is always found at work is busy too, if the
/// schedulers' work adds up to this many.
const LEAST_BUSY_SCHEDULERS: f64 = 0.5;
const SATURATED_SHARE: f64 = 0.9;
const NEXT: &str = "A profile shows in which functions.";

pub fn find(history: History<'_>, node: &NodeInfo) -> Vec<Finding> {
    let recent = history.last(WINDOW);
    let schedulers = recent.busy_schedulers().unwrap_or_default();
    let mut busy = recent.processes();
    let rate = |process: &BeamProcess| process.reductions_per_s.unwrap_or_default();
    busy.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    // With more at work than there are schedulers, most are only waiting for their turn.
    let mut rank = 0;
    busy.retain(|process| {
        let may_hold_one = schedulers >= LEAST_BUSY_SCHEDULERS && (rank as f64) < schedulers;
        let is_busy = is_busy(recent, process, may_hold_one);
        rank += usize::from(is_busy);
        is_busy
    });
    let mut findings = Vec::from_iter(busy.iter().map(|process| {
        let work = Unit::Plain.format(rate(process).round());
        let sentence = format!("{} is busy, at {work} reductions a second.", label(process));
        Kind::Busy.about(&process.name, sentence, NEXT)
    }));
    let named: f64 = busy.iter().map(|process| rate(process)).sum();
    findings.extend(busy_group(history, named));
    let is_saturated = schedulers >= SATURATED_SHARE * node.schedulers_online.max(1) as f64;
    let listings = recent.each(|it| it.top.as_ref()).count();
    if findings.is_empty() && is_saturated && listings > LEAST_READINGS {
        let sentence = "The schedulers have work all the time, spread over many processes.";
        findings.push(Kind::Busy.about("schedulers", sentence.to_owned(), NEXT));
    }
    findings
}

/// Every stretch between two readings must be busy, so that a burst which is over does not count.
fn is_busy<'a>(history: History<'a>, process: &'a BeamProcess, may_hold_scheduler: bool) -> bool {
    let readings = Vec::from_iter(history.readings(&process.pid));
    let has_many = readings.windows(2).all(|pair| {
        let done = pair[1].1.reductions.saturating_sub(pair[0].1.reductions) as f64;
        done * SECOND as f64 >= (pair[1].0 - pair[0].0) as f64 * MANY_REDUCTIONS_PER_SECOND / 2.0
    });
    let is_always_at_work = may_hold_scheduler && readings.iter().all(|(_, it)| it.is_at_work);
    match readings.len() {
        ..LEAST_READINGS => false,
        _ if has_many && process.reductions_per_s >= Some(MANY_REDUCTIONS_PER_SECOND) => true,
        count => is_always_at_work && count > LEAST_READINGS,
    }
}

/// `named` is the rate of the processes that are named by themselves.
fn busy_group(history: History<'_>, named: f64) -> Option<Finding> {
    let work = ClassSum::ReductionsPerSecond;
    let groups = Grouping::Function.groups(history).into_iter();
    let several = groups.filter(|it| it.sum(ClassSum::Count) > 1.0);
    let group = several.max_by(|a, b| a.sum(work).total_cmp(&b.sum(work)))?;
    let (rate, earlier) = (group.known(work)?, group.points(history, work).0);
    let lasting = (rate - group.margin(work)).min(earlier.iter().rev().nth(1)?.1);
    let (who, rate) = (group.label(), Unit::Plain.format(rate));
    let sentence = format!("{who} are busy, at {rate} reductions a second together.");
    (lasting >= MANY_REDUCTIONS_PER_SECOND.max(2.0 * named))
        .then(|| Kind::Busy.about(group.name, sentence, NEXT))
}
