//! Which workloads use a param: to refuse one that none does, and to know where `--set` applies.

use indexmap::IndexSet;

use super::Workload;
use crate::event::{Value, WORKLOAD};
use crate::scenario::expansion::sweep::{Sweep, Sweeps};
use crate::scenario::expansion::template;
use crate::scenario::text::document::{Node, Shape};
use crate::scenario::text::mistake::Location;
use crate::scenario::{Settings, Users, keys};
use crate::text;

impl Workload<'_> {
    fn uses(&self, param: &str, settings: &Settings) -> bool {
        self.templates(settings)
            .iter()
            .any(|(text, _)| template::mentions(text, param))
            || self
                .builtins(settings)
                .is_none_or(|all| all.iter().any(|builtin| builtin.param(param).is_some()))
    }

    /// A placeholder that looks like a misspelling of `param`, with its location.
    fn slip_for<'a>(
        &'a self,
        param: &str,
        settings: &'a Settings,
    ) -> Option<(&'a str, &'a Location)> {
        self.templates(settings)
            .into_iter()
            .find_map(|(text, place)| {
                let mut words = text
                    .split('{')
                    .skip(1)
                    .filter_map(|rest| Some(rest.split_once('}')?.0));
                let is_slip = |word: &&str| {
                    !self.sweeps.contains_key(*word) && text::nearest(word, &[param]).is_some()
                };
                Some((words.find(is_slip)?, place))
            })
    }

    /// The strings in which placeholders are replaced.
    fn templates<'a>(&'a self, settings: &'a Settings) -> Vec<(&'a str, &'a Location)> {
        let templated = keys::WORKLOAD
            .iter()
            .filter(|key| !["label", "metrics", "params", "alias"].contains(&key.name));
        let nodes = templated
            .filter_map(|key| self.section.node(key.name))
            .chain(settings.shell_lines());
        nodes.flat_map(strings).collect()
    }
}

fn strings(node: &Node) -> Vec<(&str, &Location)> {
    match &node.shape {
        Shape::Scalar(Value::Text(text)) => vec![(text, &node.place)],
        Shape::Scalar(_) | Shape::Spelled(..) => Vec::new(),
        Shape::List(items) => items.iter().flat_map(strings).collect(),
        Shape::Table(fields) => fields
            .iter()
            .flat_map(|field| strings(&field.node))
            .collect(),
    }
}

fn declared_names(workloads: &[Workload<'_>], settings: &Settings) -> Vec<&'static str> {
    let builtins = workloads
        .iter()
        .flat_map(|workload| workload.builtins(settings).unwrap_or_default());
    builtins
        .flat_map(|builtin| builtin.params)
        .map(|param| param.name)
        .collect()
}

pub fn users(workloads: &[Workload<'_>], settings: &Settings) -> Users {
    let mut users = Users::new();
    for workload in workloads {
        let declared = declared_names(std::slice::from_ref(workload), settings);
        let names = workload.sweeps.keys().map(String::as_str).chain(declared);
        for name in names.filter(|name| workload.uses(name, settings)) {
            let labels = users.entry(name.to_owned()).or_default();
            labels.insert(workload.label.clone());
        }
    }
    users
}

pub fn check_all(shared: &Sweeps, workloads: &[Workload<'_>], settings: &Settings) {
    let own = workloads
        .iter()
        .map(|workload| (&workload.own, std::slice::from_ref(workload)));
    for (sweeps, users) in own.chain([(shared, workloads)]) {
        for (name, sweep) in sweeps
            .iter()
            .filter(|(name, _)| !users.iter().any(|user| user.uses(name, settings)))
        {
            if let Some((slip, place)) = users.iter().find_map(|user| user.slip_for(name, settings))
            {
                users[0].section.mistakes.add(place.mistake(format!(
                    "there is no param `{slip}`; did you mean {{{name}}}?"
                )));
                continue;
            }
            let cure = match text::nearest(name, &declared_names(users, settings)) {
                Some(declared) => format!("did you mean `{declared}`?"),
                None => format!("write {{{name}}} in a workload, or remove it"),
            };
            users[0].section.mistakes.add(
                sweep
                    .place
                    .mistake(format!("nothing uses the param `{name}`; {cure}")),
            );
        }
    }
}

/// Applies one `--set`. It may name a built-in workload's param that the file does not mention.
pub fn apply_override(
    name: &str,
    sweep: Sweep,
    workloads: &mut Vec<Workload<'_>>,
    settings: &Settings,
) {
    let Some(mistakes) = workloads.first().map(|workload| workload.section.mistakes) else {
        return;
    };
    let complain = |place: &Location, what: &str, typed: &str, valid: &[&str]| {
        mistakes.add(place.mistake(format!(
            "there is no {what} `{typed}`; {}",
            text::suggestion(typed, valid)
        )))
    };
    if name == WORKLOAD {
        let chosen: Vec<String> = sweep
            .values
            .iter()
            .map(|label| label.as_written().to_string())
            .collect();
        let labels: Vec<&str> = workloads
            .iter()
            .map(|workload| workload.label.as_str())
            .collect();
        match chosen
            .iter()
            .find(|label| !labels.contains(&label.as_str()))
        {
            Some(unknown) => complain(&sweep.place, "workload", unknown, &labels),
            None => workloads.retain(|workload| chosen.contains(&workload.label)),
        }
        return;
    }
    let mut is_taken = false;
    for workload in workloads
        .iter_mut()
        .filter(|workload| workload.sweeps.contains_key(name) || workload.uses(name, settings))
    {
        workload.sweeps.insert(name.to_owned(), sweep.clone());
        is_taken = true;
    }
    if !is_taken {
        let mut valid: IndexSet<&str> = workloads
            .iter()
            .flat_map(|workload| workload.sweeps.keys())
            .map(String::as_str)
            .collect();
        valid.extend(declared_names(workloads, settings));
        complain(&sweep.place, "param", name, &Vec::from_iter(valid));
    }
}
