//! Writing the scenario behind `bench`.

mod candidates;
mod flags;
pub mod metrics;
mod syntax;
mod values;

use indexmap::IndexMap;

pub use candidates::{Candidate, Environment};
pub use flags::Flags;
pub use values::spell_out_shell;

use self::metrics::{CPU, Selection};
use super::expansion::template::mentions;
use super::text::spelling::to_toml;
use crate::catalogue::metrics::{SYSTEM, USER};
use crate::event::Value;
use crate::text::clip;

const PRECISION: &str = "2%";

pub struct Bench {
    pub flags: Flags,
    /// Each param's values, as they reach a command.
    pub params: IndexMap<String, Vec<String>>,
    pub candidates: Vec<Candidate>,
    pub metrics: Vec<Selection>,
    pub stdin: Option<String>,
    pub has_revisions: bool,
    pub warms_each_point: bool,
}

impl Bench {
    /// Each error gives cause and cure.
    pub fn new(flags: Flags) -> Result<Self, String> {
        if (flags.min_runs.zip(flags.max_runs)).is_some_and(|(least, most)| least > most) {
            return Err("--min-runs is above --max-runs; swap them".to_owned());
        }
        let params = flags.params()?;
        Ok(Self {
            candidates: flags.candidates(&params)?,
            metrics: (flags.metrics.as_deref()).map_or(Ok(Vec::new()), metrics::parse)?,
            stdin: None,
            has_revisions: false,
            warms_each_point: false,
            params,
            flags,
        })
    }

    pub fn text(&self) -> Result<String, String> {
        let codes = self.flags.reference.iter().chain(&self.flags.commands);
        let codes = Vec::from_iter(codes.map(|code| code.trim()));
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
        if !self.params.is_empty() && self.is_swept() {
            file += "\n[params]\n";
            for (name, values) in &self.params {
                let values = self.param_values(name, values);
                file += &format!("{} = {values}\n", toml_edit::Key::new(name));
            }
        }
        let (kind, accepted) = (self.kind()?, self.flags.ignore_failure.as_deref());
        let exit_codes = lines([("exit_codes", accepted.map(values::exit_codes).transpose()?)]);
        for candidate in &self.candidates {
            file += &format!(
                "\n[[workload]]\n{}{exit_codes}",
                self.workload(kind, candidate)
            );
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
        let combinations = self.flags.combinations(&self.params)?;
        let needs_shell = |candidate: &Candidate| match self.is_swept() {
            true => (combinations.iter()).any(|it| syntax::needs_shell(&candidate.command(it))),
            false => syntax::needs_shell(&candidate.command(&candidate.params)),
        };
        Ok(match self.flags.shell.as_deref() {
            _ if self.flags.erlang => "erlang_expression",
            _ if self.flags.elixir => "elixir_expression",
            Some("none") => "command",
            None if self.flags.no_shell => "command",
            // If any needs a shell, all get one, so that they pay alike for its start.
            None if !self.flags.default_shell && !self.candidates.iter().any(needs_shell) => {
                "command"
            }
            _ => "shell",
        })
    }

    fn workload(&self, kind: &str, candidate: &Candidate) -> String {
        let Flags { setup, cleanup, .. } = &self.flags;
        let untimed = [&candidate.prepare, &candidate.conclude, setup, cleanup];
        let others = [&self.flags.init, &self.stdin, &candidate.stdout];
        let texts = (untimed.into_iter().chain(others).flatten()).chain(candidate.env.values());
        let is_used = |name: &str| {
            mentions(&candidate.code, name) || texts.clone().any(|text| mentions(text, name))
        };
        let params = (candidate.params.iter().filter(|(name, _)| is_used(name)))
            .map(|(name, value)| (name.as_str(), self.param_values(name, &[value.to_string()])));
        let env = (candidate.env.iter()).map(|(name, value)| (name.as_str(), template(value)));
        let (env, has_untimed_line) = (table(env), untimed.iter().any(|line| line.is_some()));
        let cpu = (self.metrics.iter().find(|it| it.metric == CPU))
            .map(|_| (CPU, quoted(&format!("{} + {}", USER.name, SYSTEM.name))));
        lines([
            ("label", Some(quoted(&candidate.label))),
            (kind, Some(template(&candidate.code))),
            ("params", table(params)),
            ("init", self.flags.init.as_deref().map(template)),
            ("env", env.clone()),
            ("untimed_env", env.filter(|_| has_untimed_line)),
            ("prepare", candidate.prepare.as_deref().map(template)),
            ("conclude", candidate.conclude.as_deref().map(template)),
            ("stdin", self.stdin.as_deref().map(template)),
            ("stdout", candidate.stdout.as_deref().map(template)),
            ("alias", table(cpu.into_iter())),
        ])
    }

    fn settings(&self) -> String {
        let flags = &self.flags;
        let shell = (flags.shell.as_deref()).filter(|shell| !matches!(*shell, "none" | "default"));
        let takes_turns = self.has_revisions || flags.setup.is_none() && flags.cleanup.is_none();
        let budget = flags.budget.map(humantime::format_duration);
        lines([
            ("precision", Some(quoted(PRECISION))),
            ("repeats", flags.min_runs.map(|count| count.to_string())),
            ("max_repeats", flags.max_runs.map(|it| it.to_string())),
            ("budget", budget.map(|time| quoted(&time.to_string()))),
            ("warmup_per", self.warms_each_point.then(|| quoted("point"))),
            ("order", (!takes_turns).then(|| quoted("points"))),
            ("shell", shell.map(quoted)),
            ("params_as_code", Some("true".to_owned())),
            ("setup", flags.setup.as_deref().map(template)),
            ("cleanup", flags.cleanup.as_deref().map(template)),
        ])
    }

    /// A number stays one only if it would reach the command as it was typed.
    fn param_values(&self, name: &str, values: &[String]) -> String {
        let number = |typed: &str| typed.parse::<f64>().ok().filter(|it| it.abs() < 1e15);
        // In a scan, `2.0` is a number too.
        let keeps_zeros = (self.flags.parameter_scan.first())
            .is_some_and(|scanned| scanned == name)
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
