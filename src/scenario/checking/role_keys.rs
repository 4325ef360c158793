//! The table of one role: a `[[workload]]`, its `load` or a `service`, before any param is put in.

use std::sync::Arc;

use regex::bytes::Regex;

use crate::catalogue::metrics::Metric;
use crate::catalogue::{self, Runtime};
use crate::scenario::recipe::role::RoleKind;
use crate::scenario::text::document::{Field, Read, Section};

const KINDS: [&str; 9] = [
    "native",
    "erlang",
    "elixir",
    "command",
    "shell",
    "mix",
    "rebar3",
    "erlang_expression",
    "elixir_expression",
];
/// The ending of the kinds whose code stands in the scenario.
const EXPRESSION: &str = "_expression";

pub(in crate::scenario) struct RoleTable<'a> {
    pub section: Section<'a>,
    /// Which of [`KINDS`] it has.
    pub kind: &'static str,
    pub role: RoleKind,
    pub name: Option<String>,
    pub patterns: Arc<[(String, Regex)]>,
    /// It keeps running until the trial stops it.
    pub is_server: bool,
}

impl<'a> RoleTable<'a> {
    /// `None` if it names no program, or several.
    pub fn new(section: Section<'a>, role: RoleKind, name: Option<String>) -> Option<Self> {
        let mut kinds: Vec<&str> = KINDS
            .into_iter()
            .filter(|kind| section.node(kind).is_some())
            .collect();
        // A file may be compiled against a project.
        if let ["erlang" | "elixir", "mix" | "rebar3"] = kinds[..] {
            kinds.pop();
        }
        let [kind] = kinds[..] else {
            section.complain(
                kinds.get(1).unwrap_or(&""),
                format!(
                    "a workload has exactly one of {}; this has {}",
                    KINDS.join(", "),
                    kinds.len()
                ),
            );
            return None;
        };
        let what = section
            .node(kind)?
            .value()
            .map(|value| value.to_string())
            .unwrap_or_default();
        let is_own_code = matches!(kind, "elixir" | "mix" | "rebar3")
            || (kind == "erlang" && catalogue::choose(&what, &Runtime::Erlang.names()).is_err());
        let is_expression = kind.ends_with(EXPRESSION);
        let is_beam = is_expression || is_own_code || kind == "erlang";
        let refuse = |keys: &[&str], users: &str| {
            for key in keys.iter().filter(|key| section.node(key).is_some()) {
                section.complain(key, format!("`{key}` is only for {users}; remove it"));
            }
        };
        if !is_own_code {
            refuse(
                &["call", "args", "clients", "mix", "rebar3"],
                "a .erl or Elixir file, or a project",
            );
        }
        if !is_own_code && !is_expression {
            refuse(
                &["init"],
                "a .erl or Elixir file, a project or an expression",
            );
        }
        if !is_beam {
            refuse(
                &["flags", "erl", "probe", "paths", "peers"],
                "an Erlang or Elixir workload",
            );
        }
        let is_server = role == RoleKind::Service
            || ["ready", "load"]
                .iter()
                .any(|key| section.node(key).is_some());
        if is_server {
            refuse(
                &["clients"],
                "a call that is timed, which a server's is not",
            );
        } else {
            refuse(
                &["stop_signal", "stop_grace"],
                "a service, or a workload with `ready` or `load`",
            );
        }
        Some(Self {
            patterns: section.map("metrics", pattern),
            section,
            kind,
            role,
            name,
            is_server,
        })
    }

    pub fn is_expression(&self) -> bool {
        self.kind.ends_with(EXPRESSION)
    }

    /// Its program, as written. That of a project is its call.
    pub fn what(&self) -> String {
        let is_project = matches!(self.kind, "mix" | "rebar3");
        let value = self
            .section
            .node(if is_project { "call" } else { self.kind })
            .and_then(|node| node.value().ok());
        value.map(|value| value.to_string()).unwrap_or_default()
    }
}

fn pattern(field: &Field) -> Read<Regex> {
    if Metric::named(&field.key).is_of_every_trial() {
        return Err(field.place.mistake(format!(
            "`{}` is a metric that spawnscope measures itself; use another name",
            field.key
        )));
    }
    match field.node.at(regex(&field.node.text()?))? {
        regex if regex.captures_len() > 1 => Ok(regex),
        _ => Err((field.node.place).mistake(
            "this pattern has no group; put the number in parentheses, as in 'rate=(\\S+)'",
        )),
    }
}

pub fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        format!("this is not a regular expression: {cause}")
    })
}
