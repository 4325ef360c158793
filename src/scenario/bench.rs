//! Writing the scenario behind `bench`.

use std::fmt::Write;
use std::time::Duration;

use super::text::literal::to_toml;
use crate::event::Value;
use crate::text::clip;

const PRECISION: &str = "2%";
const LONGEST_LABEL: usize = 40;

pub struct Bench {
    pub language: Language,
    pub candidates: Vec<Candidate>,
    pub params: Vec<(String, Values)>,
    pub setup: Option<String>,
    pub cleanup: Option<String>,
    /// For expressions.
    pub init: Option<String>,
    pub budget: Option<Duration>,
    pub stdin: Option<String>,
    pub ignores_failure: bool,
    pub warms_each_point: bool,
    pub min_repeats: Option<u32>,
    pub max_repeats: Option<u32>,
}

/// What the candidates are written in.
pub enum Language {
    /// Lines for `sh`.
    Shell,
    /// Lines for this program and its arguments, which `-c` follows.
    OtherShell(Vec<String>),
    /// Programs with their arguments.
    NoShell,
    Erlang,
    Elixir,
}

pub struct Candidate {
    pub code: String,
    pub name: Option<String>,
    pub prepare: Option<String>,
    pub conclude: Option<String>,
}

pub enum Values {
    List(Vec<String>),
    Range { from: f64, to: f64, step: f64 },
}

fn quoted(text: &str) -> String {
    to_toml(&Value::Text(text.to_owned())).to_string()
}

/// `{workload}` is a placeholder in a scenario, but not on the command line.
fn template(text: &str) -> String {
    quoted(&text.replace("{workload}", "{{workload}}"))
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A number stays one only if it would reach the command as it was typed.
fn param_value(typed: &str) -> String {
    match typed.parse::<f64>() {
        Ok(number) if number.abs() < 1e15 && Value::from_number(number).to_string() == typed => {
            typed.to_owned()
        }
        _ => quoted(typed),
    }
}

impl Bench {
    /// The error gives cause and cure.
    pub fn text(&self) -> Result<String, String> {
        let codes = Vec::from_iter(self.candidates.iter().map(|each| each.code.trim()));
        let mut file = format!(
            "title = {}\nrank = true\n",
            quoted(&clip(&codes.join(" against "), 100))
        );
        if !self.params.is_empty() {
            file += "\n[params]\n";
        }
        for (name, values) in &self.params {
            let values = match values {
                Values::List(items) => list(items.iter().map(|item| param_value(item))),
                Values::Range { from, to, step } => {
                    format!("{{ from = {from}, to = {to}, step = {step} }}")
                }
            };
            let _ = writeln!(file, "{} = {values}", toml_edit::Key::new(name));
        }
        for (candidate, label) in self.candidates.iter().zip(self.labels()) {
            let _ = write!(
                file,
                "\n[[workload]]\nlabel = {}\n{}\n",
                quoted(&label),
                self.program(&candidate.code)?
            );
            file += &lines([
                ("init", self.init.as_deref().map(template)),
                ("prepare", self.untimed(&candidate.prepare)),
                ("conclude", self.untimed(&candidate.conclude)),
                ("stdin", self.stdin.as_deref().map(template)),
                ("exit_codes", self.ignores_failure.then(|| quoted("any"))),
            ]);
        }
        file += "\n[run]\n";
        file += &lines([
            ("precision", Some(quoted(PRECISION))),
            ("repeats", self.min_repeats.map(|count| count.to_string())),
            (
                "max_repeats",
                self.max_repeats.map(|count| count.to_string()),
            ),
            (
                "budget",
                self.budget
                    .map(|time| quoted(&humantime::format_duration(time).to_string())),
            ),
            ("warmup_per", self.warms_each_point.then(|| quoted("point"))),
            ("setup", self.untimed(&self.setup)),
            ("cleanup", self.untimed(&self.cleanup)),
        ]);
        Ok(file)
    }

    fn program(&self, code: &str) -> Result<String, String> {
        if code.trim().is_empty() {
            return Err(
                "one of the things to measure is empty; write it in quotes, such as 'sleep 1'"
                    .to_owned(),
            );
        }
        let words = match &self.language {
            Language::Shell => return Ok(format!("shell = {}", self.shell_line(code))),
            Language::Erlang => return Ok(format!("erlang_expression = {}", template(code))),
            Language::Elixir => return Ok(format!("elixir_expression = {}", template(code))),
            Language::OtherShell(shell) => {
                [&shell[..], &["-c".to_owned(), code.to_owned()]].concat()
            }
            Language::NoShell => shlex::split(code)
                .ok_or_else(|| format!("a quote is not closed in `{code}`; close it"))?,
        };
        Ok(format!(
            "command = {}",
            list(words.iter().map(|word| template(word)))
        ))
    }

    /// In a scenario a param is always one word. In hyperfine it is code, so that `-O2 -g` is two
    /// flags; `eval` gives it that meaning.
    fn shell_line(&self, code: &str) -> String {
        let is_one_word = |value: &String| {
            !value.is_empty()
                && value
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-+/:".contains(c))
        };
        let has_code = self.params.iter().any(|(name, values)| {
            super::expansion::template::mentions(code, name)
                && matches!(values, Values::List(items) if !items.iter().all(is_one_word))
        });
        template(&match &self.language {
            Language::OtherShell(shell) => {
                let shell = Vec::from_iter(shell.iter().map(|word| shell_word(word)));
                format!("{} -c {}", shell.join(" "), shell_word(code))
            }
            _ if has_code => format!("eval {}", shell_word(code)),
            _ => code.to_owned(),
        })
    }

    fn untimed(&self, code: &Option<String>) -> Option<String> {
        code.as_deref().map(|code| self.shell_line(code))
    }

    /// The programs' names if those tell the candidates apart, else their whole text.
    fn labels(&self) -> Vec<String> {
        let programs = Vec::from_iter(self.candidates.iter().map(|candidate| {
            let word = candidate.code.split_whitespace().next()?;
            let is_plain = word
                .chars()
                .all(|c| c.is_alphanumeric() || "._-+/".contains(c));
            word.rsplit('/')
                .next()
                .filter(|name| is_plain && !name.is_empty())
        }));
        let is_expression = matches!(self.language, Language::Erlang | Language::Elixir);
        let are_telling = !is_expression
            && programs.len() > 1
            && (programs.iter().enumerate())
                .all(|(index, name)| name.is_some() && !programs[..index].contains(name));
        let mut labels: Vec<String> = Vec::new();
        for (candidate, program) in self.candidates.iter().zip(programs) {
            let whole = Vec::from_iter(candidate.code.split_whitespace()).join(" ");
            let whole = (whole.strip_suffix('.').filter(|_| is_expression)).unwrap_or(&whole);
            let short = clip(
                program.filter(|_| are_telling).unwrap_or(whole),
                LONGEST_LABEL,
            );
            let mut label = candidate.name.clone().unwrap_or(short);
            while labels.contains(&label) {
                label = format!("{label} #{}", labels.len() + 1);
            }
            labels.push(label);
        }
        labels
    }
}

fn lines<const N: usize>(keys: [(&str, Option<String>); N]) -> String {
    let line = |(key, value): (&str, Option<String>)| Some(format!("{key} = {}\n", value?));
    keys.into_iter().filter_map(line).collect()
}
