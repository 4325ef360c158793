//! A mailbox grows. If its owner mostly waits in calls to one other process, that one is to blame.

use super::{Finding, History, Kind, label};
use crate::analysis::growth::Growth;
use crate::event::{BeamProcess, Callee};
use crate::units::Unit;

/// A smaller rise may be a passing burst.
const LEAST_MESSAGES: f64 = 100.0;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let findings = history.processes().into_iter().filter_map(|process| {
        let growth = growth(history, process)?;
        let evidence = format!(
            "holds {} messages, and grows by {} a second",
            Unit::Plain.format(growth.now),
            Unit::Plain.format(growth.per_second)
        );
        let owner = label(process);
        Some(match usual_callee(history.last(growth.span), process) {
            Some(Callee { pid, name }) => Kind::MailboxGrowth.about(
                name,
                format!("{name} {pid} cannot keep up: {owner} waits for it, and so has a mailbox that {evidence}."),
                "Make the process that is called faster, or call several.",
            ),
            None => Kind::MailboxGrowth.about(
                &process.name,
                format!("{owner} cannot keep up: its mailbox {evidence}."),
                "Its stack shows whether it is slow, or waits for other messages than those that come.",
            ),
        })
    });
    findings.collect()
}

pub fn growth<'a>(history: History<'a>, process: &'a BeamProcess) -> Option<Growth> {
    let is_long = process.mailbox as f64 >= LEAST_MESSAGES;
    let points = is_long.then(|| history.points_of(process, |it| it.mailbox))?;
    points.steady_growth(LEAST_MESSAGES)
}

fn usual_callee<'a>(history: History<'a>, process: &'a BeamProcess) -> Option<&'a Callee> {
    let readings = history.readings(&process.pid);
    let callees = Vec::from_iter(readings.map(|(_, it)| it.waits_for.as_ref()));
    let latest = callees.iter().rev().find_map(|callee| *callee)?;
    let times = callees.iter().filter(|it| **it == Some(latest)).count();
    (2 * times > callees.len()).then_some(latest)
}
