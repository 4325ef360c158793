//! The workloads that the commands of `bench` and their flags come to.
//!
//! hyperfine has a benchmark for each command at each combination of params. Here a command is one
//! workload that is swept over the params, unless a flag tells those benchmarks apart: a name with
//! a placeholder, a reference, or a flag that is given once for each. Then each is a workload.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Flags;
use crate::event::{Params, Value};
use crate::scenario::checking::limits::MOST_TRIALS;
use crate::scenario::expansion::template::{expand, mentions};
use crate::text::{clip, count};

const LONGEST_LABEL: usize = 40;

pub type Environment = IndexMap<String, String>;

type Sweeps = IndexMap<String, Vec<String>>;

#[derive(Clone, Default)]
pub struct Candidate {
    pub label: String,
    pub code: String,
    pub name: Option<String>,
    /// Empty if it is swept over the params.
    pub params: Params,
    pub is_reference: bool,
    pub prepare: Option<String>,
    pub conclude: Option<String>,
    pub env: Environment,
    pub stdout: Option<String>,
}

impl Flags {
    /// Every combination of the params' values, the first param varying fastest.
    pub(super) fn combinations(&self, sweeps: &Sweeps) -> Result<Vec<Params>, String> {
        let mut all = vec![Params::new()];
        for (name, values) in sweeps {
            if all.len() * values.len() * self.commands.len() > MOST_TRIALS {
                return Err(
                    "these params give over 100,000 points, which is the limit; use fewer values"
                        .to_owned(),
                );
            }
            let with = |value: &String, params: &Params| {
                let mut params = params.clone();
                params.insert(name.clone(), Value::Text(value.clone()));
                params
            };
            let each = |value| all.iter().map(move |params| with(value, params));
            all = values.iter().flat_map(each).collect();
        }
        Ok(all)
    }

    /// A flag that is a list holds one item for all commands, or one for each.
    pub(super) fn candidates(&self, sweeps: &Sweeps) -> Result<Vec<Candidate>, String> {
        let (commands, mut combinations) = (self.commands.len(), self.combinations(sweeps)?);
        let (names, stdout) = (&self.command_name, self.stdout());
        let is_template = |name: &String| sweeps.keys().any(|param| mentions(name, param));
        let untimed = self.prepare.len().max(self.conclude.len());
        let lists = [names.len(), untimed, self.env.len(), stdout.len()];
        if self.reference.is_none()
            && !names.iter().any(is_template)
            && lists.iter().all(|length| *length <= commands)
        {
            combinations = vec![Params::new()];
        }
        let benchmarks = commands * combinations.len();
        if names.len() > commands && names.len() != benchmarks {
            return Err(miscount("-n", names.len(), benchmarks));
        }
        let candidate = |index: usize| Candidate {
            code: self.commands[index % commands].clone(),
            name: match &names[..] {
                [only] if is_template(only) => Some(only.clone()),
                names if names.len() == benchmarks => Some(names[index].clone()),
                names => names.get(index % commands).cloned(),
            },
            params: combinations[index / commands].clone(),
            ..Candidate::default()
        };
        let mut all = Vec::from_iter((0..benchmarks).map(candidate));
        self.add_reference(&mut all);
        // A list has an item for each command only while there is no added reference.
        let lengths = [
            1,
            all.len(),
            if all.len() == benchmarks { commands } else { 1 },
        ];
        for (index, candidate) in all.iter_mut().enumerate() {
            candidate.prepare = pick("--prepare", &self.prepare, index, lengths)?;
            candidate.conclude = pick("--conclude", &self.conclude, index, lengths)?;
            candidate.env = (pick("--env", &self.env, index, lengths)?).unwrap_or_default();
            candidate.stdout = pick("--output", &stdout, index, lengths)?.flatten();
        }
        self.label(&mut all);
        Ok(all)
    }

    /// With params, the reference may be one of the benchmarks, by its name.
    fn add_reference(&self, all: &mut Vec<Candidate>) {
        let Some(reference) = &self.reference else {
            return;
        };
        let is_named =
            |it: &&mut Candidate| !it.params.is_empty() && it.full_name(&it.params) == *reference;
        if let Some(named) = all.iter_mut().find(is_named) {
            return named.is_reference = true;
        }
        all.insert(0, Candidate::default());
        (all[0].code, all[0].name) = (reference.clone(), self.reference_name.clone());
        all[0].is_reference = true;
    }

    /// A label is the name that was given, else the program's if that tells the candidates apart,
    /// else the whole text.
    fn label(&self, all: &mut [Candidate]) {
        let programs: HashSet<String> = all.iter().filter_map(Candidate::program).collect();
        let are_telling = !self.are_expressions() && all.len() > 1 && programs.len() == all.len();
        let shares_env = self.env.len() == 1 && all.iter().all(|it| it.params.is_empty());
        let mut labels = HashSet::new();
        for (index, candidate) in all.iter_mut().enumerate() {
            let text = match candidate.program().filter(|_| are_telling) {
                Some(program) => program,
                None if shares_env => candidate.code.clone(),
                None => candidate.full_name(&candidate.params),
            };
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            let text = (text.strip_suffix('.').filter(|_| self.are_expressions())).unwrap_or(&text);
            candidate.label = match &candidate.name {
                Some(name) => expand(name, &candidate.params),
                None => clip(text, LONGEST_LABEL),
            };
            while !labels.insert(candidate.label.clone()) {
                candidate.label = format!("{} #{}", candidate.label, index + 1);
            }
        }
    }
}

impl Candidate {
    pub fn command(&self, params: &Params) -> String {
        expand(&self.code, params)
    }

    pub fn environment(&self, params: &Params) -> Environment {
        let variable = |(name, value): (&String, &String)| (name.clone(), expand(value, params));
        self.env.iter().map(variable).collect()
    }

    /// The name that was given, or else the command with its variables before it.
    pub fn name(&self, params: &Params) -> String {
        if let Some(name) = &self.name {
            return expand(name, params);
        }
        let assignment = |(name, value): (String, String)| {
            format!("{name}={} ", shlex::try_quote(&value).unwrap_or_default())
        };
        String::from_iter(self.environment(params).into_iter().map(assignment))
            + &self.command(params)
    }

    /// The name, and after it the params that the command does not show: "make (branch = main)".
    pub fn full_name(&self, params: &Params) -> String {
        let texts = || self.env.values().chain([&self.code]);
        let unseen = (params.iter()).filter(|(name, _)| !texts().any(|text| mentions(text, name)));
        match Vec::from_iter(unseen.map(|(name, value)| format!("{name} = {value}"))).join(", ") {
            list if list.is_empty() => self.name(params),
            list => format!("{} ({list})", self.name(params)),
        }
    }

    fn program(&self) -> Option<String> {
        let command = self.command(&self.params);
        let path = command.split_whitespace().next()?;
        let is_plain = (path.chars()).all(|c| c.is_alphanumeric() || "._-+/".contains(c));
        let name = path.rsplit('/').next()?;
        (is_plain && !name.is_empty()).then(|| name.to_owned())
    }
}

/// A candidate's item of a flag's list, which must have one of these `lengths`.
fn pick<T: Clone>(
    flag: &str,
    list: &[T],
    index: usize,
    lengths: [usize; 3],
) -> Result<Option<T>, String> {
    match list.len() {
        0 => Ok(None),
        given if lengths.contains(&given) => Ok(Some(list[index % given].clone())),
        given => Err(miscount(flag, given, lengths[1])),
    }
}

fn miscount(flag: &str, given: usize, commands: usize) -> String {
    let (given, commands) = (count(given, "time"), count(commands, "command"));
    format!("{flag} is given {given} for {commands}; give it once, or once for each")
}
