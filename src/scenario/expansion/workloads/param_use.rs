//! Which workloads use a param: to refuse one that none does, and to know where `--set` applies.

use std::slice;

use indexmap::IndexSet;

use super::Workload;
use crate::event::{Value, WORKLOAD};
use crate::scenario::Users;
use crate::scenario::expansion::sweep::{Sweep, Sweeps};
use crate::scenario::expansion::template;
use crate::scenario::text::{Location, Node, Read, Shape};
use crate::text;

impl<'a> Workload<'a> {
    fn uses(&self, param: &str) -> bool {
        (self.templates()).any(|(text, _)| template::mentions(text, param))
            || (self.builtins()).is_none_or(|all| all.iter().any(|it| it.param(param).is_some()))
    }

    /// A placeholder that looks like a misspelling of `param`, with its location.
    fn misspelling_of(&self, param: &str) -> Option<(&'a str, &'a Location)> {
        let is_slip = |word: &&str| {
            !self.sweeps.contains_key(*word) && text::nearest(word, &[param]).is_some()
        };
        self.templates().find_map(|(text, place)| {
            let mut words = (text.split('{').skip(1)).filter_map(|it| Some(it.split_once('}')?.0));
            Some((words.find(is_slip)?, place))
        })
    }

    /// The strings in which placeholders are replaced.
    fn templates(&self) -> impl Iterator<Item = (&'a str, &'a Location)> {
        let nodes = self.nodes(&["label", "metrics", "params", "alias"]);
        nodes
            .into_iter()
            .filter_map(|node: &Node| match &node.shape {
                Shape::Scalar(Value::Text(text)) => Some((text.as_str(), &node.place)),
                _ => None,
            })
    }
}

fn declared_names(workloads: &[Workload<'_>]) -> Vec<&'static str> {
    let builtins = workloads.iter().flat_map(Workload::builtins).flatten();
    let params = builtins.flat_map(|builtin| builtin.params);
    params.map(|param| param.name).collect()
}

pub fn users(workloads: &[Workload<'_>]) -> Users {
    let mut users = Users::new();
    for workload in workloads {
        let declared = declared_names(slice::from_ref(workload));
        let names = workload.sweeps.keys().map(String::as_str).chain(declared);
        for name in names.filter(|name| workload.uses(name)) {
            let labels = users.entry(name.to_owned()).or_default();
            labels.insert(workload.label.clone());
        }
    }
    users
}

pub fn check_all(shared: &Sweeps, workloads: &[Workload<'_>]) {
    let own = workloads.iter().map(|it| (&it.own, slice::from_ref(it)));
    for (sweeps, users) in own.chain([(shared, workloads)]) {
        for (name, sweep) in sweeps {
            (users[0].section.mistakes).keep(check_use(name, sweep, users));
        }
    }
}

fn check_use(name: &str, sweep: &Sweep, users: &[Workload<'_>]) -> Read<()> {
    if users.iter().any(|user| user.uses(name)) {
        return Ok(());
    }
    if let Some((slip, place)) = users.iter().find_map(|user| user.misspelling_of(name)) {
        return place.refuse(format!(
            "there is no param `{slip}`; did you mean {{{name}}}?"
        ));
    }
    let cure = match text::nearest(name, &declared_names(users)) {
        Some(declared) => format!("did you mean `{declared}`?"),
        None => format!("write {{{name}}} in a workload, or remove it"),
    };
    (sweep.place).refuse(format!("nothing uses the param `{name}`; {cure}"))
}

/// Applies one `--set`, which may name a built-in workload's param that the file does not mention.
pub fn apply_override(name: &str, sweep: Sweep, workloads: &mut Vec<Workload<'_>>) -> Read<()> {
    if name == WORKLOAD {
        let chosen = Vec::from_iter(sweep.values.iter().map(|it| it.as_written().to_string()));
        let labels = Vec::from_iter(workloads.iter().map(|workload| &workload.label));
        if let Some(label) = chosen.iter().find(|label| !labels.contains(label)) {
            return sweep.place.refuse(text::unknown("workload", label, labels));
        }
        workloads.retain(|workload| chosen.contains(&workload.label));
        return Ok(());
    }
    let takes_it =
        |workload: &Workload<'_>| workload.sweeps.contains_key(name) || workload.uses(name);
    if !workloads.iter().any(takes_it) {
        let given = workloads.iter().flat_map(|workload| workload.sweeps.keys());
        let valid = given.map(String::as_str).chain(declared_names(workloads));
        let valid: IndexSet<&str> = valid.collect();
        return sweep.place.refuse(text::unknown("param", name, valid));
    }
    for workload in workloads.iter_mut().filter(|workload| takes_it(workload)) {
        workload.sweeps.insert(name.to_owned(), sweep.clone());
    }
    Ok(())
}
