//! Reads the keys of one role, which is a `[[workload]]`, its `load` or a `service`, for one point.

use std::time::Duration;

use super::{peers, template};
use crate::catalogue::{Args, Builtin};
use crate::event::{Params, Value};
use crate::scenario::checking::role_keys::RoleTable;
use crate::scenario::checking::{quantity, server};
use crate::scenario::text::{Field, Node, Read, Shape};
use crate::scenario::{
    Argument, Beam, BuildTool, Call, Code, Entry, Member, Probe, Program, Project, Role, Settings,
};
use crate::{text, units};

const TABLE_ARGUMENTS: &str = "a table that is an argument has one key: atom, bytes, seconds, milliseconds, microseconds or nanoseconds; write it as { atom = \"name\" }";
const MAX_FAILED: f64 = 0.01;
const MOST_CLIENTS: u64 = 1_000_000;
/// How long `clients` make their calls where no budget is given.
const CLIENTS_BUDGET: Duration = Duration::from_secs(1);
/// One call of an expression is usually too short to time.
const EXPRESSION_BUDGET: Duration = Duration::from_millis(100);
const EMULATOR_FLAGS: [&str; 12] = [
    "S", "P", "A", "SDcpu", "SDio", "sbwt", "sbwtdcpu", "sbwtdio", "sbt", "swt", "scl", "hms",
];

pub(in crate::scenario) struct RoleReader<'a> {
    pub table: &'a RoleTable<'a>,
    pub settings: &'a Settings,
    /// What placeholders stand for: the params as written, and `workload`.
    pub params: &'a Params,
    /// The params with every number as a number, for `args`.
    pub values: &'a Params,
}

impl RoleReader<'_> {
    pub fn role(&self, builtin: Option<(&'static Builtin, Args)>) -> Option<Role> {
        let (table, section) = (self.table, &self.table.section);
        let dialect = &self.settings.dialect;
        let shell = |node| dialect.line(node, self.params);
        let program = match (table.kind, builtin) {
            ("command", _) => Program::Command(section.get("command", |node| self.command(node))?),
            ("shell", _) => Program::Shell(section.get("shell", shell)?),
            ("native", Some((builtin, args))) => Program::Native(builtin, args),
            (_, Some((builtin, args))) => self.node(Entry::Builtin(builtin, args)),
            (_, None) => self.node(Entry::Call(self.call()?.into())),
        };
        let default_budget = (self.settings.budget)
            .or(table.is_expression().then_some(EXPRESSION_BUDGET))
            .filter(|_| !table.is_server)
            .or(section.has("clients").then_some(CLIENTS_BUDGET));
        let budget = self.get("budget", Node::duration).or(default_budget);
        let exit_codes = section.list("exit_codes", exit_codes).concat();
        let waits = |node: &Node| node.choice(&[("first", false), ("tree", true)]);
        Some(Role {
            kind: table.role,
            name: table.name.clone(),
            env: section.map("env", |field| variable(field, self.params)),
            cwd: self.get("cwd", Node::text),
            stdin: self.get("stdin", Node::text),
            stdout: self.get("stdout", Node::text),
            wait_for_tree: self.get("wait", waits).unwrap_or(false),
            cores: self.get("cores", |node| match node.count()? {
                0 => node.refuse("a workload cannot run on 0 cores; use 1 or more"),
                cores => Ok(cores as usize),
            }),
            budget: budget.filter(|_| matches!(program, Program::Native(..) | Program::Beam(_))),
            patterns: table.patterns.clone(),
            exit_codes: (Some(exit_codes).filter(|codes| !codes.is_empty())).unwrap_or(vec![0]),
            max_failed: self.get("max_failed", share).unwrap_or(MAX_FAILED),
            server: table
                .is_server
                .then(|| server::read(section, self.params, dialect)),
            program,
        })
    }

    fn node(&self, entry: Entry) -> Program {
        let section = &self.table.section;
        let flags = section.list("flags", |node| self.flags(node)).concat();
        let peers = self.get("peers", |node| peers::count(node, &flags));
        Program::Beam(Beam {
            entry,
            project: BuildTool::ALL.into_iter().find_map(|tool| {
                let folder = self.get(tool.name(), Node::text)?;
                Some(Project { tool, folder })
            }),
            member: peers.map(|earlier| Member {
                earlier,
                is_peer: false,
            }),
            erl: self.get("erl", Node::text).or(self.settings.erl.clone()),
            flags,
            paths: section.list("paths", |node| self.text(node)),
            probe: (self.get("probe", Probe::read)).unwrap_or(self.settings.probe),
            place: section.place(self.table.kind).clone(),
        })
    }

    fn call(&self) -> Option<Call> {
        let (kind, section) = (self.table.kind, &self.table.section);
        let [named, function, mut init] =
            [kind, "call", "init"].map(|key| self.get(key, Node::text));
        let code = match named? {
            _ if self.table.is_project() => Code::Project,
            code if self.table.is_expression() => Code::Expression(code, init.take()),
            file => Code::File(file),
        };
        let args = section.list("args", |node| self.argument(node));
        let init = init.map(|init| self.function("init", init, args.len()));
        let given = if init.is_some() { 1 } else { args.len() };
        let function = function.map(|call| self.function("call", call, given));
        let cure = format!("name one, as in call = \"{}\"", self.qualified_example());
        let complain = |key, cause| section.complain(key, format!("{cause}; {cure}"));
        match &code {
            Code::Project if !section.has("call") => {
                complain(kind, "this project has no function to time")
            }
            Code::Expression(code, _) if code.trim().is_empty() => {
                section.complain(kind, "this expression is empty; write the code to time")
            }
            Code::File(_) if self.is_elixir() && init.is_some() && function.is_none() => {
                complain("init", "the result of `init` goes to a function")
            }
            _ => {}
        }
        Some(Call {
            is_elixir: self.is_elixir(),
            code,
            function: function.or((kind == "erlang").then(|| "run".to_owned())),
            init,
            args,
            clients: self.get("clients", |node| match node.count()? {
                count @ 1..=MOST_CLIENTS => Ok(count),
                count => node.refuse(format!(
                    "there cannot be {count} clients; use 1 to 1,000,000"
                )),
            }),
        })
    }

    /// The function that `key` names, without the arity that Erlang and Elixir people write.
    fn function(&self, key: &str, written: String, given: usize) -> String {
        let section = &self.table.section;
        let is_separator = |letter| letter == ':' || letter == '.' && self.is_elixir();
        if self.table.kind != "erlang" && !written.trim_start_matches(':').contains(is_separator) {
            let cure = format!("write it as \"{}\"", self.qualified_example());
            section.complain(key, format!("`{key}` names its module too; {cure}"));
        }
        let parts = written.rsplit_once('/');
        let Some((name, Ok(arity))) = parts.map(|(name, arity)| (name, arity.parse())) else {
            return written;
        };
        if given != arity {
            let passed = match key == "call" && section.has("init") {
                true => "it gets only the result of `init`".to_owned(),
                false => format!("`args` has {given}"),
            };
            let takes = text::count(arity, "argument");
            let message = format!("{written} takes {takes}, and {passed}; correct one of them");
            section.complain(key, message);
        }
        name.to_owned()
    }

    fn is_elixir(&self) -> bool {
        matches!(self.table.kind, "elixir" | "mix" | "elixir_expression")
    }

    fn qualified_example(&self) -> &'static str {
        if self.is_elixir() {
            "Mod.fun"
        } else {
            "mod:fun"
        }
    }

    fn text(&self, node: &Node) -> Read<String> {
        Ok(template::expand(&node.text()?, self.params))
    }

    /// Reads a key's value with the params put in.
    fn get<T>(&self, key: &str, read: impl FnOnce(&Node) -> Read<T>) -> Option<T> {
        (self.table.section).get(key, |node| {
            read(&Node::of_text(&self.text(node)?, &node.place))
        })
    }

    /// One string is split as a shell would: before params are put in, unless they are code.
    fn command(&self, node: &Node) -> Read<Vec<String>> {
        let is_shell_syntax =
            |word: &String| ["|", ">", ">>", "<", "&&", "||", ";"].contains(&word.as_str());
        let words = match &node.shape {
            Shape::List(items) => items.iter().map(|it| self.text(it)).collect::<Read<_>>()?,
            _ if self.settings.dialect.params_are_code => node.at(words(&self.text(node)?))?,
            _ => match node.parse(words)? {
                words if words.iter().any(is_shell_syntax) => {
                    return node
                        .refuse("`command` runs without a shell; use `shell` for this line");
                }
                words => Vec::from_iter(words.iter().map(|it| template::expand(it, self.params))),
            },
        };
        match words.first().is_none_or(String::is_empty) {
            true => node.refuse("this command is empty; name a program"),
            false => Ok(words),
        }
    }

    /// A flag may bring its values in the same string, as in "+S 1:1".
    fn flags(&self, node: &Node) -> Read<Vec<String>> {
        let text = self.text(node)?;
        let flags = match text.trim_start().chars().next() {
            None | Some('+' | '-') => node.at(words(&text))?,
            _ => vec![text],
        };
        let mut dashed = flags.iter().filter_map(|flag| flag.strip_prefix('-'));
        match dashed.find(|name| EMULATOR_FLAGS.contains(name)) {
            Some(name) => node.refuse(format!(
                "erl would silently ignore `-{name}`; did you mean `+{name}`?"
            )),
            None => Ok(flags),
        }
    }

    fn argument(&self, node: &Node) -> Read<Argument> {
        let value = match &node.shape {
            Shape::Scalar(Value::Text(text)) => match template::whole(text, self.values) {
                Some(value) => value.clone(),
                None => Value::Text(self.text(node)?),
            },
            Shape::Scalar(value) => value.clone(),
            Shape::List(items) => {
                let items = items.iter().map(|item| self.argument(item));
                return Read::from_iter(items).map(Argument::List);
            }
            Shape::Table(fields) => match &fields[..] {
                [field] if field.key == "atom" => {
                    return self.text(&field.node).map(Argument::Atom);
                }
                [field]
                    if let Some(it) = quantity::convert(&field.key, &self.text(&field.node)?) =>
                {
                    field.node.at(it)?
                }
                _ => return node.refuse(TABLE_ARGUMENTS),
            },
        };
        Ok(Argument::Value(value))
    }
}

pub(super) fn variable(Field { key, place, node }: &Field, params: &Params) -> Read<String> {
    match key.is_empty() || key.contains(['=', '\0']) {
        true => place.refuse("a variable's name cannot be empty or hold `=`; rename it"),
        false => Ok(template::expand(&node.text()?, params)),
    }
}

fn exit_codes(node: &Node) -> Read<Vec<i32>> {
    match node.text()? == "any" {
        true => Ok(Vec::from_iter(0..=255)),
        false if node.count()? > 255 => node.refuse("an exit code is at most 255; correct it"),
        false => Ok(vec![node.count()? as i32]),
    }
}

fn share(node: &Node) -> Read<f64> {
    match units::parse_percent(&node.text()?) {
        Some(share @ 0.0..=1.0) => Ok(share),
        _ => node.refuse("this is not a share; write it from \"0%\" to \"100%\""),
    }
}

fn words(line: &str) -> Result<Vec<String>, String> {
    shlex::split(line).ok_or("a quote is not closed here; close it".to_owned())
}
