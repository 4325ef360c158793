//! The table of one role: a `[[workload]]`, its `load` or a `service`, before any param is put in.

use std::sync::Arc;

use regex::bytes::Regex;

use crate::catalogue::metrics::Metric;
use crate::catalogue::{self, Builtin, Runtime};
use crate::event::Params;
use crate::scenario::RoleKind;
use crate::scenario::expansion::template;
use crate::scenario::text::{Field, Node, Read, Section};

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

pub(in crate::scenario) struct RoleTable<'a> {
    pub section: Section<'a>,
    /// Which of [`KINDS`] it has.
    pub kind: &'static str,
    pub role: RoleKind,
    pub name: Option<String>,
    pub patterns: Arc<[(String, Regex)]>,
    /// A server keeps running until the trial stops it.
    pub is_server: bool,
}

impl<'a> RoleTable<'a> {
    /// `None` if it names no program, or several.
    pub fn new(section: Section<'a>, role: RoleKind, name: Option<String>) -> Option<Self> {
        let kinds = Vec::from_iter(KINDS.into_iter().filter(|kind| section.has(kind)));
        // A file may be compiled against a project.
        let ([kind] | [kind @ ("erlang" | "elixir"), "mix" | "rebar3"]) = kinds[..] else {
            let (all, count) = (KINDS.join(", "), kinds.len());
            let message = format!("a workload has exactly one of {all}; this has {count}");
            section.complain(kinds.get(1).unwrap_or(&""), message);
            return None;
        };
        let mut table = Self {
            patterns: [].into(),
            is_server: role == RoleKind::Service || section.has("ready") || section.has("load"),
            section,
            kind,
            role,
            name,
        };
        table.refuse_keys_of_other_kinds();
        table.patterns = table.section.map("metrics", pattern);
        Some(table)
    }

    fn refuse_keys_of_other_kinds(&self) {
        let names = Runtime::Erlang.names();
        let is_builtin = self.kind == "erlang" && catalogue::choose(&self.what(), &names).is_ok();
        let is_beam = !matches!(self.kind, "native" | "command" | "shell");
        let is_own_code = is_beam && !is_builtin;
        let only_for = |users: &str, is_user: bool, keys: &[&str]| {
            for key in keys.iter().filter(|key| !is_user && self.section.has(key)) {
                (self.section).complain(key, format!("`{key}` is only for {users}; remove it"));
            }
        };
        only_for(
            "a .erl or Elixir file, or a project",
            is_own_code && !self.is_expression(),
            &["call", "args", "clients", "mix", "rebar3"],
        );
        let users = "a .erl or Elixir file, a project or an expression";
        only_for(users, is_own_code, &["init"]);
        let keys = ["flags", "erl", "probe", "paths", "peers"];
        only_for("an Erlang or Elixir workload", is_beam, &keys);
        let users = "a call that is timed, which a server's is not";
        only_for(users, !self.is_server, &["clients"]);
        let users = "a service, or a workload with `ready` or `load`";
        only_for(users, self.is_server, &["stop_signal", "stop_grace"]);
    }

    pub fn is_expression(&self) -> bool {
        self.kind.ends_with("_expression")
    }

    pub fn is_project(&self) -> bool {
        matches!(self.kind, "mix" | "rebar3")
    }

    /// The role's program as written, which for a project is its call.
    pub fn what(&self) -> String {
        let key = if self.is_project() { "call" } else { self.kind };
        let value = self.section.node(key).and_then(|node| node.value().ok());
        value.map(|value| value.to_string()).unwrap_or_default()
    }

    /// The value that may name a built-in workload, once params are put in.
    pub fn builtin_name(&self) -> Option<&'a Node> {
        self.section.node("native").or(self.section.node("erlang"))
    }

    /// `None` for a command, or for the user's own code.
    pub fn builtin(&self, params: &Params) -> Read<Option<&'static Builtin>> {
        let Some(node) = self.builtin_name() else {
            return Ok(None);
        };
        let name = template::expand(&node.text()?, params);
        let hint = format!(" (or, for a module of your own, \"{name}.erl\")");
        let (runtime, hint) = match self.kind {
            "native" => (Runtime::Native, ""),
            _ if name.ends_with(".erl") => return Ok(None),
            _ => (Runtime::Erlang, hint.as_str()),
        };
        let chosen = catalogue::choose(&name, &runtime.names()).map_err(|cause| cause + hint);
        Ok(runtime.find(node.at(chosen)?))
    }
}

fn pattern(Field { key, place, node }: &Field) -> Read<Regex> {
    if Metric::named(key).is_of_every_trial() {
        let cause = "is a metric that spawnscope measures itself";
        return place.refuse(format!("`{key}` {cause}; use another name"));
    }
    match node.parse(regex)? {
        regex if regex.captures_len() > 1 => Ok(regex),
        _ => node.refuse(
            "this pattern has no group; put the number in parentheses, as in 'rate=(\\S+)'",
        ),
    }
}

pub fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default();
        let cause = cause.trim_start_matches("error: ");
        format!("this is not a regular expression: {cause}")
    })
}
