//! A process crashes and is started again, over and over.

use indexmap::IndexMap;

use super::{Finding, History, Kind};
use crate::event::Restarts;
use crate::units::{Micros, SECOND, Unit, seconds};

const WINDOW: Micros = 60 * SECOND;
const LEAST_RESTARTS: f64 = 3.0;

pub fn find(history: History<'_>) -> Vec<Finding> {
    let recent = history.last(WINDOW).each(|it| Some(&it.restarts));
    let recent =
        Vec::from_iter(recent.flat_map(|(time, all)| all.iter().map(move |it| (time, it))));
    // A supervisor does not always catch the name of its child, so the latest name stands for all.
    let subject = |one: &Restarts| {
        let siblings = recent.iter().filter(|it| it.1.supervisor == one.supervisor);
        let name = siblings.rev().find_map(|it| it.1.name.clone());
        let name = one.supervisor.as_ref().map_or(one.name.clone(), |_| name);
        name.or(one.supervisor.clone()).unwrap_or_default()
    };
    let mut by_subject = IndexMap::<_, Vec<_>>::new();
    for &(time, one) in &recent {
        by_subject
            .entry(subject(one))
            .or_default()
            .push((time, one));
    }
    let finding = |(subject, all): (&String, &Vec<_>)| finding(subject, all, history.now);
    by_subject.iter().filter_map(finding).collect()
}

fn finding(subject: &str, all: &[(Micros, &Restarts)], now: Micros) -> Option<Finding> {
    // A child with a registered name is counted both by that and by its supervisor.
    let sum = |is_supervised| {
        let counted = all
            .iter()
            .filter(|it| it.1.supervisor.is_some() == is_supervised);
        counted.map(|it| f64::from(it.1.count)).sum::<f64>()
    };
    let (count, span) = (sum(true).max(sum(false)), seconds(now - all[0].0 + SECOND));
    let latest = |word: &str, pick: fn(&Restarts) -> &Option<String>| {
        (all.iter().rev()).find_map(|it| Some(format!("{word}{}", pick(it.1).as_ref()?)))
    };
    let sentence = format!(
        "{}{} has crashed{} and been started again at least {count} times in {span:.0} s, or {} a second.",
        latest("", |it| &it.name).unwrap_or("A child".to_owned()),
        latest(" under ", |it| &it.supervisor).unwrap_or_default(),
        latest(" with ", |it| &it.reason).unwrap_or_default(),
        Unit::Plain.format(count / span)
    );
    let next = "The node's log has the whole reason, if the process is a gen_server or the like.";
    (count >= LEAST_RESTARTS).then(|| Kind::Restarts.about(subject, sentence, next))
}
