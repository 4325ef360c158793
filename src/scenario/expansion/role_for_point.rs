//! Reads the keys of one role, which is a `[[workload]]`, its `load` or a `service`, for one point.

use std::time::Duration;

use super::shell::ShellLine;
use super::{peers, template};
use crate::catalogue::{self, Args, Builtin, Runtime};
use crate::event::{Params, Value};
use crate::scenario::checking::role_keys::RoleTable;
use crate::scenario::checking::settings::{Probe, Settings};
use crate::scenario::checking::{quantity, server};
use crate::scenario::files::project::{BuildTool, Project};
use crate::scenario::recipe::role::{Argument, Beam, Entry, Expression, Member, Program, Role};
use crate::scenario::text::document::{Node, Read, Shape};
use crate::{text, units};

const TABLE_ARGUMENTS: &str = "a table that is an argument has one key: atom, bytes, seconds, milliseconds, microseconds or nanoseconds; write it as { atom = \"name\" }";
const MAX_FAILED: f64 = 0.01;
const MOST_CLIENTS: u64 = 1_000_000;
/// For `clients` where no budget is given.
const CLIENTS_BUDGET: Duration = Duration::from_secs(1);
/// One call of an expression is usually too short to time.
const EXPRESSION_BUDGET: Duration = Duration::from_millis(100);

pub(in crate::scenario) struct RoleReader<'a> {
    pub table: &'a RoleTable<'a>,
    pub settings: &'a Settings,
    /// As written, with `workload`: what placeholders stand for.
    pub params: &'a Params,
    /// The same with every number as a number, for `args`.
    pub values: &'a Params,
}

impl RoleReader<'_> {
    /// `None` for a command, or for the user's own code.
    pub fn builtin(&self) -> Read<Option<&'static Builtin>> {
        let (Some(node), "native" | "erlang") =
            (self.table.section.node(self.table.kind), self.table.kind)
        else {
            return Ok(None);
        };
        let runtime = if self.table.kind == "native" {
            Runtime::Native
        } else {
            Runtime::Erlang
        };
        let name = self.text(node)?;
        if runtime == Runtime::Erlang && name.ends_with(".erl") {
            return Ok(None);
        }

        let own_file = match runtime {
            Runtime::Erlang => format!(" (or, for a module of your own, \"{name}.erl\")"),
            Runtime::Native => String::new(),
        };
        let name =
            node.at(catalogue::choose(&name, &runtime.names()).map_err(|cause| cause + &own_file))?;
        Ok(runtime.find(name))
    }

    pub fn role(&self, builtin: Option<(&'static Builtin, Args)>) -> Option<Role> {
        let section = &self.table.section;
        let program = match (self.table.kind, builtin) {
            ("native", Some((builtin, args))) => Program::Native(builtin, args),
            ("command", _) => Program::Command(section.get("command", |node| self.command(node))?),
            ("shell", _) => Program::Shell(section.get("shell", |node| self.shell(node))?),
            (_, builtin) => Program::Beam(self.beam(builtin)?),
        };
        let default_budget =
            (self.settings.budget).or(self.table.is_expression().then_some(EXPRESSION_BUDGET));
        let budget = self
            .expanded("budget", Node::duration)
            .or(default_budget.filter(|_| !self.table.is_server))
            .or(section.node("clients").map(|_| CLIENTS_BUDGET));
        let exit_codes = section.list("exit_codes", |node| match node.count() {
            Err(_) if node.text()? == "any" => Ok(0..=255),
            Err(mistake) => Err(mistake),
            Ok(code @ ..=255) => Ok(code as i32..=code as i32),
            _ => Err(node
                .place
                .mistake("an exit code is at most 255; correct it")),
        });
        Some(Role {
            kind: self.table.role,
            name: self.table.name.clone(),
            env: section.map("env", |field| match field.key.as_str() {
                key if key.is_empty() || key.contains(['=', '\0']) => Err(field
                    .place
                    .mistake("a variable's name cannot be empty or hold `=`; rename it")),
                _ => self.text(&field.node),
            }),
            cwd: self.expanded("cwd", Node::text),
            stdin: self.expanded("stdin", Node::text),
            wait_for_tree: self
                .expanded("wait", |node| {
                    node.choice(&[("first", false), ("tree", true)])
                })
                .unwrap_or(false),
            cores: self.expanded("cores", |node| match node.count()? {
                0 => Err(node
                    .place
                    .mistake("a workload cannot run on 0 cores; use 1 or more")),
                cores => Ok(cores as usize),
            }),
            budget: budget.filter(|_| matches!(program, Program::Native(..) | Program::Beam(_))),
            patterns: self.table.patterns.clone(),
            exit_codes: Some(Vec::from_iter(exit_codes.into_iter().flatten()))
                .filter(|codes| !codes.is_empty())
                .unwrap_or_else(|| vec![0]),
            max_failed: self.expanded("max_failed", share).unwrap_or(MAX_FAILED),
            server: self
                .table
                .is_server
                .then(|| server::read(section, self.params)),
            program,
        })
    }

    fn beam(&self, builtin: Option<(&'static Builtin, Args)>) -> Option<Beam> {
        let section = &self.table.section;
        let (file, call) = (
            self.expanded(self.table.kind, Node::text)?,
            self.expanded("call", Node::text),
        );
        let args = section.list("args", |node| self.argument(node));
        let init = (self.expanded("init", Node::text))
            .filter(|_| !self.table.is_expression())
            .map(|init| self.function("init", init, args.len()));
        let given = if init.is_some() { 1 } else { args.len() };
        let call = call.map(|call| self.function("call", call, given));
        let entry = match builtin {
            Some((builtin, args)) => Entry::Builtin(builtin, args),
            None if matches!(self.table.kind, "mix" | "rebar3") => {
                if section.node("call").is_none() {
                    let example = self.qualified_example();
                    section.complain(
                        self.table.kind,
                        format!("this project has no function to time; name one, as in call = \"{example}\""),
                    );
                }
                Entry::Project { call: call?, args }
            }
            None if self.table.is_expression() => {
                if file.trim().is_empty() {
                    section.complain(
                        self.table.kind,
                        "this expression is empty; write the code to time",
                    );
                }
                Entry::Expression(Expression {
                    is_elixir: self.table.kind == "elixir_expression",
                    code: file,
                    init: self.expanded("init", Node::text).unwrap_or_default(),
                })
            }
            None if self.table.kind == "erlang" => Entry::Erlang {
                file,
                call: call.unwrap_or_else(|| "run".to_owned()),
                args,
            },
            None => {
                if init.is_some() && call.is_none() {
                    section.complain(
                        "init",
                        "the result of `init` goes to a function; name one, as in call = \"Mod.fun\"",
                    );
                }
                Entry::Elixir { file, call, args }
            }
        };
        let flags = section.list("flags", |node| self.flags(node)).concat();
        let peers = self.expanded("peers", |node| peers::count(node, &flags));
        Some(Beam {
            entry,
            init,
            clients: self.expanded("clients", |node| match node.count()? {
                count @ 1..=MOST_CLIENTS => Ok(count),
                count => Err(node.place.mistake(format!(
                    "there cannot be {count} clients; use 1 to 1,000,000"
                ))),
            }),
            project: BuildTool::ALL.into_iter().find_map(|tool| {
                let folder = self.expanded(tool.name(), Node::text)?;
                Some(Project { tool, folder })
            }),
            member: peers.map(|earlier| Member {
                earlier,
                is_peer: false,
            }),
            erl: self
                .expanded("erl", Node::text)
                .or_else(|| self.settings.erl.clone()),
            flags,
            paths: section.list("paths", |node| self.text(node)),
            probe: self
                .expanded("probe", Probe::read)
                .unwrap_or(self.settings.probe),
            place: section.node(self.table.kind)?.place.clone(),
        })
    }

    /// The function that `key` names, without the arity that Erlang and Elixir people write.
    fn function(&self, key: &str, written: String, given: usize) -> String {
        let section = &self.table.section;
        let separators: &[char] = match self.table.kind {
            "elixir" | "mix" => &['.', ':'],
            _ => &[':'],
        };
        if self.table.kind != "erlang" && !written.trim_start_matches(':').contains(separators) {
            let example = self.qualified_example();
            section.complain(
                key,
                format!("`{key}` names its module too; write it as \"{example}\""),
            );
        }
        let Some((name, Ok(arity))) = written
            .rsplit_once('/')
            .map(|(name, arity)| (name, arity.parse::<usize>()))
        else {
            return written;
        };
        if arity != given {
            let passed = match key == "call" && section.node("init").is_some() {
                true => "it gets only the result of `init`".to_owned(),
                false => format!("`args` has {given}"),
            };
            let takes = text::count(arity, "argument");
            section.complain(
                key,
                format!("{written} takes {takes}, and {passed}; correct one of them"),
            );
        }
        name.to_owned()
    }

    fn qualified_example(&self) -> &'static str {
        match self.table.kind {
            "elixir" | "mix" => "Mod.fun",
            _ => "mod:fun",
        }
    }

    fn text(&self, node: &Node) -> Read<String> {
        Ok(template::expand(&node.text()?, self.params))
    }

    fn expanded<T>(&self, key: &str, read: impl FnOnce(&Node) -> Read<T>) -> Option<T> {
        self.table.section.get(key, |node| {
            read(&Node::scalar(Value::Text(self.text(node)?), &node.place))
        })
    }

    fn shell(&self, node: &Node) -> Read<ShellLine> {
        node.at(ShellLine::expand(&node.text()?, self.params))
    }

    /// One string is split as a shell would, before params are put in.
    fn command(&self, node: &Node) -> Read<Vec<String>> {
        let words = match &node.shape {
            Shape::List(items) => items.iter().map(Node::text).collect::<Read<_>>()?,
            _ => words(node, &node.text()?)?,
        };
        let is_shell_syntax =
            |word: &String| ["|", ">", ">>", "<", "&&", "||", ";"].contains(&word.as_str());
        match &node.shape {
            _ if words.first().is_none_or(String::is_empty) => {
                Err(node.place.mistake("this command is empty; name a program"))
            }
            Shape::Scalar(_) if words.iter().any(is_shell_syntax) => Err(node
                .place
                .mistake("`command` runs without a shell; use `shell` for this line")),
            _ => Ok(words
                .iter()
                .map(|word| template::expand(word, self.params))
                .collect()),
        }
    }

    /// A flag may bring its values in the same string, as in "+S 1:1".
    fn flags(&self, node: &Node) -> Read<Vec<String>> {
        const EMULATOR_FLAGS: [&str; 12] = [
            "S", "P", "A", "SDcpu", "SDio", "sbwt", "sbwtdcpu", "sbwtdio", "sbt", "swt", "scl",
            "hms",
        ];
        let text = self.text(node)?;
        let is_flag = text.trim().is_empty() || text.trim_start().starts_with(['+', '-']);
        let flags = if is_flag {
            words(node, &text)?
        } else {
            vec![text]
        };
        match flags
            .iter()
            .filter_map(|flag| flag.strip_prefix('-'))
            .find(|name| EMULATOR_FLAGS.contains(name))
        {
            Some(name) => Err(node.place.mistake(format!(
                "erl would silently ignore `-{name}`; did you mean `+{name}`?"
            ))),
            None => Ok(flags),
        }
    }

    fn argument(&self, node: &Node) -> Read<Argument> {
        Ok(match &node.shape {
            Shape::Scalar(Value::Text(text)) => Argument::Value(
                template::whole(text, self.values)
                    .cloned()
                    .map_or_else(|| self.text(node).map(Value::Text), Ok)?,
            ),
            Shape::Scalar(value) | Shape::Spelled(value, _) => Argument::Value(value.clone()),
            Shape::List(items) => Argument::List(
                items
                    .iter()
                    .map(|item| self.argument(item))
                    .collect::<Read<_>>()?,
            ),
            Shape::Table(fields) => {
                let unknown = || node.place.mistake(TABLE_ARGUMENTS);
                let [field] = &fields[..] else {
                    return Err(unknown());
                };
                match (field.key.as_str(), self.text(&field.node)) {
                    ("atom", name) => Argument::Atom(name?),
                    (unit, text) => {
                        let number = quantity::convert(unit, &text?).ok_or_else(unknown)?;
                        Argument::Value(field.node.at(number)?)
                    }
                }
            }
        })
    }
}

fn share(node: &Node) -> Read<f64> {
    let share = units::parse_percent(&node.text()?).filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| {
        (node.place).mistake("this is not a share; write it from \"0%\" to \"100%\"")
    })
}

fn words(node: &Node, line: &str) -> Read<Vec<String>> {
    shlex::split(line).ok_or_else(|| node.place.mistake("a quote is not closed here; close it"))
}
