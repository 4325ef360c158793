//! The job that a node is greeted with, in the external term format: values arrive as data, and
//! are never parsed as Erlang.

use std::path::Path;

use eetf::{Atom, BigInteger, Binary, FixInteger, Float, List, Map, Term, Tuple};

use super::cluster::Cluster;
use super::toolchain::Code;
use crate::catalogue::metrics::OF_EVERY_TRIAL;
use crate::event::Value;
use crate::scenario::{Argument, Beam, Entry, Member, PORT_MARK, Probe, Role};
use crate::workload::Port;
use crate::workload::protocol::frame;

const LONGEST_ATOM: usize = 255;

/// The Erlang type that text becomes, which depends on the language that is called.
#[derive(Clone, Copy)]
enum Strings {
    Atoms,
    Lists,
    Binaries,
}

/// The keys are those of `scope_node:job()`.
pub fn encode(
    beam: &Beam,
    role: &Role,
    port: Port,
    code: &Code,
    cluster: Option<&Cluster>,
) -> Result<Vec<u8>, String> {
    let user = |language, call: &str, args: &[Argument]| -> Result<_, String> {
        let strings = match language {
            "erlang" => Strings::Lists,
            _ => Strings::Binaries,
        };
        let args = args.iter().map(|arg| argument(arg, strings, port));
        let reserved = OF_EVERY_TRIAL
            .iter()
            .map(|metric| Binary::from(metric.name.as_bytes()).into());
        // The names of an expression's functions are those in `scope_expression.erl` and `.exs`.
        let init = match beam.entry.expression() {
            Some(expression) if expression.is_elixir => Some("SpawnscopeInit.run"),
            Some(_) => Some("spawnscope_expression:init"),
            None => beam.init.as_deref(),
        };
        let init = init.map(|init| function(init, language));
        let fields = [
            ("language", atom(language)?),
            ("folder", or_none(code.users.as_deref().map(path))),
            ("project", or_none(code.project.as_deref().map(path))),
            ("call", function(call, language)?),
            ("init", or_none(init.transpose()?)),
            ("args", list(args.collect::<Result<_, _>>()?)),
            (
                "clients",
                or_none(beam.clients.map(|count| integer(count as i64))),
            ),
            ("wait", flag(role.wait_for_tree)),
            ("counts_cost", flag(role.has_call_cost())),
            ("reserved", list(reserved.collect())),
        ];
        Ok(("scope_user".to_owned(), map(fields)))
    };
    let (module, params) = match &beam.entry {
        Entry::Builtin(builtin, args) => {
            let params = args
                .0
                .iter()
                .map(|(name, param)| Ok((name.as_str(), value(param, Strings::Atoms)?)));
            (
                format!("scope_{}", builtin.name.replace('-', "_")),
                map(params.collect::<Result<Vec<_>, String>>()?),
            )
        }
        Entry::Expression(expression) => match expression.is_elixir {
            true => user("elixir", "SpawnscopeExpression.run", &[])?,
            false => user("erlang", "spawnscope_expression:run", &[])?,
        },
        Entry::Project { call, args } if beam.needs_elixir() => user("elixir", call, args)?,
        Entry::Erlang { call, args, .. } | Entry::Project { call, args } => {
            user("erlang", call, args)?
        }
        Entry::Elixir { call, args, .. } => match call {
            Some(call) => user("elixir", call, args)?,
            None => user("elixir_script", "SpawnscopeScript.run", args)?,
        },
    };
    let member = beam.member.zip(cluster);
    let probe = match beam.probe {
        Probe::On => "on",
        Probe::Off => "off",
        Probe::Msacc => "msacc",
    };
    let budget = integer(role.budget.unwrap_or_default().as_nanos() as i64);
    let mut bytes = Vec::new();
    let job = map([
        ("module", atom(&module)?),
        ("params", params),
        ("cluster", or_none(member.map(membership))),
        ("budget", budget),
        ("probe", atom(probe)?),
    ]);
    job.encode(&mut bytes)
        .map_err(|error| format!("the arguments cannot be sent to the node: {error}"))?;
    Ok(frame(&bytes))
}

/// The keys are those of `scope_cluster:member()`.
fn membership((member, cluster): (Member, &Cluster)) -> Term {
    let node = |name: String| Atom::from(format!("{name}@127.0.0.1")).into();
    let name = match member.is_peer {
        true => Member::peer_name(member.earlier),
        false => "main".to_owned(),
    };
    let earlier = (0..member.earlier).map(Member::peer_name).map(node);
    map([
        ("name", node(name)),
        ("earlier", list(earlier.collect())),
        ("is_peer", flag(member.is_peer)),
        ("cookie", Atom::from(cluster.cookie.as_str()).into()),
        ("folder", path(cluster.folder.path())),
    ])
}

/// `{Module, Function}`. The module is `undefined` where an Erlang file's own is meant.
fn function(written: &str, language: &str) -> Result<Term, String> {
    let (module, name) = match (written.split_once(':'), written.rsplit_once('.')) {
        // Elixir writes an Erlang function as `:lists.sum`.
        (Some(("", _)), Some((module, name))) => (module[1..].to_owned(), name),
        (Some((module, name)), _) => (module.to_owned(), name),
        (None, Some((module, name))) if language != "erlang" => (format!("Elixir.{module}"), name),
        (None, _) => ("undefined".to_owned(), written),
    };
    Ok(Tuple::from(vec![atom(&module)?, atom(name)?]).into())
}

fn argument(arg: &Argument, strings: Strings, port: Port) -> Result<Term, String> {
    match arg {
        Argument::Value(Value::Text(text)) => match port.0 {
            Some(number) if text == PORT_MARK => Ok(integer(number.into())),
            _ => value(&Value::Text(port.fill(text)), strings),
        },
        Argument::Value(plain) => value(plain, strings),
        Argument::Atom(name) => atom(name),
        Argument::List(items) => items
            .iter()
            .map(|item| argument(item, strings, port))
            .collect::<Result<_, _>>()
            .map(list),
    }
}

fn value(plain: &Value, strings: Strings) -> Result<Term, String> {
    Ok(match (plain, strings) {
        (Value::Bool(truth), _) => flag(*truth),
        (Value::Int(number), _) => integer(*number),
        (Value::Float(number), _) => Float { value: *number }.into(),
        (Value::Text(text), Strings::Atoms) => atom(text)?,
        (Value::Text(text), Strings::Lists) => characters(text),
        (Value::Text(text), Strings::Binaries) => Binary::from(text.as_bytes()).into(),
        (Value::List(items), _) => list(
            items
                .iter()
                .map(|item| value(item, strings))
                .collect::<Result<_, _>>()?,
        ),
    })
}

fn atom(name: &str) -> Result<Term, String> {
    match name.chars().count() {
        ..=LONGEST_ATOM => Ok(Atom::from(name).into()),
        _ => Err(format!(
            "an atom has at most {LONGEST_ATOM} characters; shorten `{}`",
            crate::text::clip(name, 20)
        )),
    }
}

fn or_none(term: Option<Term>) -> Term {
    term.unwrap_or_else(|| Atom::from("none").into())
}

fn path(folder: &Path) -> Term {
    characters(&folder.to_string_lossy())
}

fn flag(truth: bool) -> Term {
    Atom::from(truth.to_string()).into()
}

fn integer(number: i64) -> Term {
    i32::try_from(number).map_or_else(
        |_| BigInteger::from(number).into(),
        |small| FixInteger::from(small).into(),
    )
}

fn characters(text: &str) -> Term {
    list(text.chars().map(|letter| integer(letter as i64)).collect())
}

fn list(items: Vec<Term>) -> Term {
    List::from(items).into()
}

fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Term)>) -> Term {
    Map {
        map: fields
            .into_iter()
            .map(|(key, term)| (Atom::from(key).into(), term))
            .collect(),
    }
    .into()
}
