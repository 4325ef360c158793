//! A process crashes and is started again, over and over.

use indexmap::IndexMap;

use super::{Finding, History, Kind};
use crate::event::Restarts;
use crate::units::{Micros, SECOND, Unit, seconds};

const WINDOW: Micros = 60 * SECOND;
const LEAST_RESTARTS: u32 = 3;

pub fn find(history: History<'_>) -> Vec<Finding> {
    // By supervisor, or else by name: the time of the first, and the sum.
    let mut sums = IndexMap::<_, (Micros, Restarts)>::new();
    for (time, restarts) in history.last(WINDOW).each(|it| Some(&it.restarts)) {
        for more in restarts {
            let key = more.supervisor.as_ref().ok_or(&more.name);
            let (_, sum) = sums.entry(key).or_insert((time, Restarts::default()));
            *sum = merged(more, sum, sum.count.saturating_add(more.count));
        }
    }
    // A child with a registered name is counted in both ways.
    let mut subjects = IndexMap::<String, (Micros, Restarts)>::new();
    for (since, sum) in sums.into_values() {
        let subject = sum
            .name
            .clone()
            .or(sum.supervisor.clone())
            .unwrap_or_default();
        let (first, known) = subjects.entry(subject).or_insert((since, sum.clone()));
        (*first, *known) = (
            since.min(*first),
            merged(&sum, known, sum.count.max(known.count)),
        );
    }
    subjects.retain(|_, (_, sum)| sum.count >= LEAST_RESTARTS);
    let finding = |(subject, (since, sum)): (String, (Micros, Restarts))| {
        let sentence = sentence(&sum, seconds(history.now - since + SECOND));
        let next =
            "The node's log has the whole reason, if the process is a gen_server or the like.";
        Kind::Restarts.about(&subject, sentence, next)
    };
    subjects.into_iter().map(finding).collect()
}

fn merged(new: &Restarts, old: &Restarts, count: u32) -> Restarts {
    Restarts {
        name: new.name.clone().or(old.name.clone()),
        supervisor: new.supervisor.clone().or(old.supervisor.clone()),
        reason: new.reason.clone().or(old.reason.clone()),
        count,
    }
}

fn sentence(sum: &Restarts, span_seconds: f64) -> String {
    let part = |word: &str, text: &Option<String>| {
        (text.as_ref()).map_or(String::new(), |text| format!(" {word} {text}"))
    };
    format!(
        "{}{} has crashed{} and been started again at least {} times in {span_seconds:.0} s, or {} a second.",
        sum.name.as_deref().unwrap_or("A child"),
        part("under", &sum.supervisor),
        part("with", &sum.reason),
        sum.count,
        Unit::Plain.format(f64::from(sum.count) / span_seconds)
    )
}
