//! Writing the scenario behind `bench`.

mod candidates;
pub mod metrics;
mod syntax;

use std::time::Duration;

pub use candidates::{Candidate, Commands, Environment};

use self::metrics::{CPU, Selection};
use super::expansion::template::mentions;
use super::text::literal::to_toml;
use crate::catalogue::metrics::{SYSTEM, USER};
use crate::event::Value;
use crate::text::clip;

const PRECISION: &str = "2%";

pub struct Bench {
    pub language: Language,
    pub commands: Commands,
    pub candidates: Vec<Candidate>,
    /// The param that is a range of numbers, in which `2.0` is a number too.
    pub scanned: Option<String>,
    pub metrics: Vec<Selection>,
    pub setup: Option<String>,
    pub cleanup: Option<String>,
    pub init: Option<String>,
    pub budget: Option<Duration>,
    pub stdin: Option<String>,
    /// As a scenario's `exit_codes` are written.
    pub exit_codes: Vec<String>,
    pub takes_turns: bool,
    pub warms_each_point: bool,
    pub min_repeats: Option<u32>,
    pub max_repeats: Option<u32>,
}

/// What the candidates are written in.
pub enum Language {
    /// Lines for `sh` if any of them needs it, so that all pay alike for its start.
    ShellIfNeeded,
    /// Lines for this shell, or else for `sh`.
    Shell(Option<String>),
    NoShell,
    Erlang,
    Elixir,
}

impl Bench {
    /// The error gives cause and cure.
    pub fn text(&self) -> Result<String, String> {
        let mut codes = Vec::from_iter(self.commands.reference.iter().map(|code| code.trim()));
        codes.extend(self.commands.codes.iter().map(|code| code.trim()));
        if codes.contains(&"") {
            return Err(
                "one of the things to measure is empty; write it in quotes, such as 'sleep 1'"
                    .to_owned(),
            );
        }
        let reference = self.candidates.iter().find(|it| it.is_reference);
        let mut file = lines([
            ("title", Some(quoted(&clip(&codes.join(" against "), 100)))),
            ("rank", Some("true".to_owned())),
            ("reference", reference.map(|it| quoted(&it.label))),
        ]);
        if !self.commands.params.is_empty() && self.is_swept() {
            file += "\n[params]\n";
            for (name, values) in &self.commands.params {
                let values = self.param_values(name, values);
                file += &format!("{} = {values}\n", toml_edit::Key::new(name));
            }
        }
        let kind = self.kind()?;
        for candidate in &self.candidates {
            file += &format!("\n[[workload]]\n{}", self.workload(kind, candidate));
        }
        for Selection { metric, .. } in &self.metrics {
            file += &format!("\n[[curve]]\ny = {}\n", quoted(metric));
        }
        Ok(file + "\n[run]\n" + &self.settings())
    }

    fn is_swept(&self) -> bool {
        self.candidates.iter().all(|it| it.params.is_empty())
    }

    /// The key that holds a candidate's code.
    fn kind(&self) -> Result<&'static str, String> {
        let combinations = self.commands.combinations()?;
        let needs_shell = |candidate: &Candidate| match self.is_swept() {
            true => (combinations.iter()).any(|it| syntax::needs_shell(&candidate.command(it))),
            false => syntax::needs_shell(&candidate.command(&candidate.params)),
        };
        Ok(match self.language {
            Language::ShellIfNeeded if self.candidates.iter().any(needs_shell) => "shell",
            Language::Shell(_) => "shell",
            Language::ShellIfNeeded | Language::NoShell => "command",
            Language::Erlang => "erlang_expression",
            Language::Elixir => "elixir_expression",
        })
    }

    fn workload(&self, kind: &str, candidate: &Candidate) -> String {
        let untimed = [
            &candidate.prepare,
            &candidate.conclude,
            &self.setup,
            &self.cleanup,
        ];
        let others = [&self.init, &self.stdin, &candidate.stdout];
        let texts = (untimed.into_iter().chain(others).flatten()).chain(candidate.env.values());
        let is_used = |name: &str| {
            mentions(&candidate.code, name) || texts.clone().any(|text| mentions(text, name))
        };
        let params = (candidate.params.iter().filter(|(name, _)| is_used(name)))
            .map(|(name, value)| (name.as_str(), self.param_values(name, &[value.to_string()])));
        let env = (candidate.env.iter()).map(|(name, value)| (name.as_str(), template(value)));
        let env = table(env);
        let cpu = (self.metrics.iter().find(|it| it.metric == CPU))
            .map(|_| (CPU, quoted(&format!("{} + {}", USER.name, SYSTEM.name))));
        let exit_codes = Some(self.exit_codes.join(", ")).filter(|codes| !codes.is_empty());
        lines([
            ("label", Some(quoted(&candidate.label))),
            (kind, Some(template(&candidate.code))),
            ("params", table(params)),
            ("init", self.init.as_deref().map(template)),
            ("env", env.clone()),
            (
                "untimed_env",
                env.filter(|_| untimed.iter().any(|line| line.is_some())),
            ),
            ("prepare", candidate.prepare.as_deref().map(template)),
            ("conclude", candidate.conclude.as_deref().map(template)),
            ("stdin", self.stdin.as_deref().map(template)),
            ("stdout", candidate.stdout.as_deref().map(template)),
            ("exit_codes", exit_codes.map(|codes| format!("[{codes}]"))),
            ("alias", table(cpu.into_iter())),
        ])
    }

    fn settings(&self) -> String {
        let shell = match &self.language {
            Language::Shell(shell) => shell.as_deref(),
            _ => None,
        };
        let budget = self.budget.map(humantime::format_duration);
        lines([
            ("precision", Some(quoted(PRECISION))),
            ("repeats", self.min_repeats.map(|count| count.to_string())),
            ("max_repeats", self.max_repeats.map(|it| it.to_string())),
            ("budget", budget.map(|time| quoted(&time.to_string()))),
            ("warmup_per", self.warms_each_point.then(|| quoted("point"))),
            ("order", (!self.takes_turns).then(|| quoted("points"))),
            ("shell", shell.map(quoted)),
            ("params_as_code", Some("true".to_owned())),
            ("setup", self.setup.as_deref().map(template)),
            ("cleanup", self.cleanup.as_deref().map(template)),
        ])
    }

    /// A number stays one only if it would reach the command as it was typed.
    fn param_values(&self, name: &str, values: &[String]) -> String {
        let number = |typed: &str| typed.parse::<f64>().ok().filter(|it| it.abs() < 1e15);
        let keeps_zeros = self.scanned.as_deref() == Some(name)
            && (values.iter().filter_map(|it| number(it))).any(|it| it.fract() != 0.0);
        let item = |typed: &String| match number(typed) {
            Some(it) if keeps_zeros || Value::from_number(it).to_string() == *typed => {
                typed.clone()
            }
            _ => quoted(typed),
        };
        format!("[{}]", Vec::from_iter(values.iter().map(item)).join(", "))
    }
}

fn quoted(text: &str) -> String {
    to_toml(&Value::Text(text.to_owned())).to_string()
}

/// `{workload}` is a placeholder in a scenario, but not on the command line.
fn template(text: &str) -> String {
    quoted(&text.replace("{workload}", "{{workload}}"))
}

/// An inline table, unless it would be empty.
fn table<'a>(fields: impl Iterator<Item = (&'a str, String)>) -> Option<String> {
    let fields = fields.map(|(key, value)| format!("{} = {value}", toml_edit::Key::new(key)));
    let fields = Vec::from_iter(fields);
    (!fields.is_empty()).then(|| format!("{{ {} }}", fields.join(", ")))
}

fn lines<const N: usize>(keys: [(&str, Option<String>); N]) -> String {
    let line = |(key, value): (&str, Option<String>)| Some(format!("{key} = {}\n", value?));
    keys.into_iter().filter_map(line).collect()
}
