//! A fixed table of the VM is nearly full, or will be within hours.

use super::{Finding, History, Kind};
use crate::analysis::beam::limits::{self, Limit, roughly};
use crate::units::Unit;

const NEARLY_FULL_PERCENT: f64 = 90.0;
const SOON_SECONDS: f64 = 6.0 * 3600.0;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let is_near = |limit: &&Limit<'_>| {
        limit.percent() >= NEARLY_FULL_PERCENT
            || limit.full_in_s.is_some_and(|it| it < SOON_SECONDS)
    };
    let limits = limits::all(history);
    limits.iter().filter(is_near).map(finding).collect()
}

fn finding(limit: &Limit<'_>) -> Finding {
    let next = match limit.name {
        "atoms" => {
            "Atoms are never freed, and the node crashes at the limit: look for list_to_atom, binary_to_atom or binary_to_term on input."
        }
        "processes" => "Look for the group whose count rises; +P raises the limit.",
        "ports" => {
            "Look in the list of ports for the owner that does not close them; +Q raises the limit."
        }
        _ => {
            "Look for the owner that does not delete them. Past this limit, which +e raises, named tables get slower."
        }
    };
    let things = limit.name.replace("ets_", "ETS ");
    let forecast = (limit.growth_per_s.zip(limit.full_in_s)).map(|(rate, left)| {
        let (rate, left) = (Unit::Plain.format(rate), roughly(left));
        format!(", and at {rate} more a second reaches that in {left}")
    });
    let sentence = format!(
        "The node has {} of its {} {things}{}.",
        Unit::Plain.format(limit.used as f64),
        Unit::Plain.format(limit.limit as f64),
        forecast.unwrap_or_default()
    );
    Kind::Limit.about(limit.name, sentence, next)
}
