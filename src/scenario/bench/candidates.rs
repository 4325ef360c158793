//! The workloads that the commands of `bench` and their flags come to.
//!
//! hyperfine has a benchmark for each command at each combination of params. Here a command is one
//! workload that is swept over the params, unless a flag tells those benchmarks apart: a name with
//! a placeholder, a reference, or a flag that is given once for each. Then each is a workload.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::event::{Params, Value};
use crate::scenario::checking::limits::MOST_TRIALS;
use crate::scenario::expansion::template::{expand, mentions};
use crate::text::{clip, count};

const LONGEST_LABEL: usize = 40;

pub type Environment = IndexMap<String, String>;

/// The flags as they were given. A list holds one item for all commands, or one for each.
pub struct Commands {
    pub codes: Vec<String>,
    pub are_expressions: bool,
    /// Each param's values, as they reach a command.
    pub params: IndexMap<String, Vec<String>>,
    pub names: Vec<String>,
    pub reference: Option<String>,
    pub reference_name: Option<String>,
    pub prepare: Vec<String>,
    pub conclude: Vec<String>,
    pub env: Vec<Environment>,
    /// The file for standard output; `None` for the pipe.
    pub stdout: Vec<Option<String>>,
}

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

impl Commands {
    /// Every combination of the params' values, the first param varying fastest.
    pub(super) fn combinations(&self) -> Result<Vec<Params>, String> {
        let mut all = vec![Params::new()];
        for (name, values) in &self.params {
            if all.len() * values.len() * self.codes.len() > MOST_TRIALS {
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

    /// The error gives cause and cure.
    pub fn candidates(&self) -> Result<Vec<Candidate>, String> {
        let (commands, mut combinations) = (self.codes.len(), self.combinations()?);
        let is_template = |name: &String| self.params.keys().any(|param| mentions(name, param));
        let lists = [
            self.names.len(),
            self.prepare.len(),
            self.conclude.len(),
            self.env.len(),
            self.stdout.len(),
        ];
        if self.reference.is_none()
            && !self.names.iter().any(is_template)
            && lists.iter().all(|length| *length <= commands)
        {
            combinations = vec![Params::new()];
        }
        let benchmarks = commands * combinations.len();
        if self.names.len() > commands && self.names.len() != benchmarks {
            return Err(miscount("-n", self.names.len(), benchmarks));
        }
        let candidate = |index: usize| Candidate {
            code: self.codes[index % commands].clone(),
            name: match &self.names[..] {
                [only] if is_template(only) => Some(only.clone()),
                names if names.len() == benchmarks => Some(names[index].clone()),
                names => names.get(index % commands).cloned(),
            },
            params: combinations[index / commands].clone(),
            ..Candidate::default()
        };
        let mut all = Vec::from_iter((0..benchmarks).map(candidate));
        self.add_reference(&mut all);
        let shares = Shares {
            candidates: all.len(),
            commands: Some(commands).filter(|_| all.len() == benchmarks),
        };
        for (index, candidate) in all.iter_mut().enumerate() {
            candidate.prepare = shares.pick("--prepare", &self.prepare, index)?;
            candidate.conclude = shares.pick("--conclude", &self.conclude, index)?;
            candidate.env = (shares.pick("--env", &self.env, index)?).unwrap_or_default();
            candidate.stdout = shares.pick("--output", &self.stdout, index)?.flatten();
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
        match all.iter_mut().find(is_named) {
            Some(named) => named.is_reference = true,
            None => all.insert(
                0,
                Candidate {
                    code: reference.clone(),
                    name: self.reference_name.clone(),
                    is_reference: true,
                    ..Candidate::default()
                },
            ),
        }
    }

    /// A label is the name that was given, else the program's if that tells the candidates apart,
    /// else the whole text.
    fn label(&self, all: &mut [Candidate]) {
        let programs: HashSet<String> = all.iter().filter_map(Candidate::program).collect();
        let are_telling = !self.are_expressions && all.len() > 1 && programs.len() == all.len();
        let shares_env = self.env.len() == 1 && all.iter().all(|it| it.params.is_empty());
        let mut labels = HashSet::new();
        for (index, candidate) in all.iter_mut().enumerate() {
            let text = match candidate.program().filter(|_| are_telling) {
                Some(program) => program,
                None if shares_env => candidate.code.clone(),
                None => candidate.full_name(&candidate.params),
            };
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            let text = (text.strip_suffix('.').filter(|_| self.are_expressions)).unwrap_or(&text);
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

/// The numbers of items that a flag's list may have, besides one.
struct Shares {
    candidates: usize,
    commands: Option<usize>,
}

impl Shares {
    fn pick<T: Clone>(&self, flag: &str, list: &[T], index: usize) -> Result<Option<T>, String> {
        match list.len() {
            0 => Ok(None),
            given if given == 1 || given == self.candidates || Some(given) == self.commands => {
                Ok(Some(list[index % given].clone()))
            }
            given => Err(miscount(flag, given, self.candidates)),
        }
    }
}

fn miscount(flag: &str, given: usize, commands: usize) -> String {
    let (given, commands) = (count(given, "time"), count(commands, "command"));
    format!("{flag} is given {given} for {commands}; give it once, or once for each")
}
