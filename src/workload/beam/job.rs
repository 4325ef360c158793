//! The job that a node is greeted with, in the external term format: values arrive as data, and
//! are never parsed as Erlang.

use std::path::Path;

use eetf::{Atom, BigInteger, Binary, FixInteger, Float, List, Map, Term, Tuple};

use super::cluster::Cluster;
use super::toolchain::Compiled;
use crate::catalogue::metrics::OF_EVERY_TRIAL;
use crate::event::Value;
use crate::scenario::{Argument, Beam, Call, Code, Entry, Member, PORT_MARK, Role};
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
    compiled: &Compiled,
    cluster: Option<&Cluster>,
) -> Result<Vec<u8>, String> {
    let (module, params) = match &beam.entry {
        Entry::Builtin(builtin, args) => {
            let values = args.0.values().map(|it| value(it, Strings::Atoms));
            let values: Vec<Term> = values.collect::<Result<_, _>>()?;
            let params = args.0.keys().map(String::as_str).zip(values);
            (builtin.name.replace('-', "_"), map(params))
        }
        Entry::Call(call) => ("user".to_owned(), own_call(call, role, port, compiled)?),
    };
    let budget = role.budget.unwrap_or_default().as_nanos();
    let job = map([
        ("module", atom(&format!("scope_{module}"))?),
        ("params", params),
        ("cluster", or_none(beam.member.zip(cluster).map(membership))),
        ("budget", integer(budget as i64)),
        ("probe", atom(beam.probe.into())?),
    ]);
    let mut bytes = Vec::new();
    job.encode(&mut bytes)
        .map_err(|error| format!("the arguments cannot be sent to the node: {error}"))?;
    Ok(frame(&bytes))
}

/// The keys are those of `scope_user:params()`.
fn own_call(call: &Call, role: &Role, port: Port, compiled: &Compiled) -> Result<Term, String> {
    let (language, strings) = match call.is_elixir {
        true => ("elixir", Strings::Binaries),
        false => ("erlang", Strings::Lists),
    };
    // The fixed names are those in `scope_expression.erl`, its `.exs`, and `scope_compile.exs`.
    let [run, expression_init] = match call.is_elixir {
        true => ["SpawnscopeExpression.run", "SpawnscopeInit.run"],
        false => ["spawnscope_expression:run", "spawnscope_expression:init"],
    };
    let (language, timed, init) = match (&call.code, &call.function) {
        (_, Some(function)) => (language, function.as_str(), call.init.as_deref()),
        (Code::File(_), None) => ("elixir_script", "SpawnscopeScript.run", None),
        _ => (language, run, Some(expression_init)),
    };
    let init = init.map(|init| function(init, call.is_elixir));
    let reserved = OF_EVERY_TRIAL.map(|metric| Binary::from(metric.name.as_bytes()).into());
    Ok(map([
        ("language", atom(language)?),
        ("folder", or_none(compiled.users.as_deref().map(path))),
        ("project", or_none(compiled.project.as_deref().map(path))),
        ("call", function(timed, call.is_elixir)?),
        ("init", or_none(init.transpose()?)),
        ("args", arguments(&call.args, strings, port)?),
        ("clients", or_none(call.clients.map(|it| integer(it as _)))),
        ("wait", flag(role.wait_for_tree)),
        ("counts_cost", flag(role.has_call_cost())),
        ("reserved", list(reserved.into())),
    ]))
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
fn function(written: &str, is_elixir: bool) -> Result<Term, String> {
    let (module, name) = match (written.split_once(':'), written.rsplit_once('.')) {
        // Elixir writes an Erlang function as `:lists.sum`.
        (Some(("", _)), Some((module, name))) => (module[1..].to_owned(), name),
        (Some((module, name)), _) => (module.to_owned(), name),
        (None, Some((module, name))) if is_elixir => (format!("Elixir.{module}"), name),
        (None, _) => ("undefined".to_owned(), written),
    };
    Ok(Tuple::from(vec![atom(&module)?, atom(name)?]).into())
}

fn arguments(args: &[Argument], strings: Strings, port: Port) -> Result<Term, String> {
    let terms = args.iter().map(|arg| match arg {
        Argument::Value(Value::Text(text)) => match port.0 {
            Some(number) if text == PORT_MARK => Ok(integer(number.into())),
            _ => value(&Value::Text(port.fill(text)), strings),
        },
        Argument::Value(plain) => value(plain, strings),
        Argument::Atom(name) => atom(name),
        Argument::List(items) => arguments(items, strings, port),
    });
    Result::from_iter(terms).map(list)
}

fn value(plain: &Value, strings: Strings) -> Result<Term, String> {
    Ok(match (plain, strings) {
        (Value::Bool(truth), _) => flag(*truth),
        (Value::Int(number), _) => integer(*number),
        (Value::Float(number), _) => Float { value: *number }.into(),
        (Value::Text(text), Strings::Atoms) => atom(text)?,
        (Value::Text(text), Strings::Lists) => characters(text),
        (Value::Text(text), Strings::Binaries) => Binary::from(text.as_bytes()).into(),
        (Value::List(items), _) => list(Result::from_iter(
            items.iter().map(|it| value(it, strings)),
        )?),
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
    let fields = (fields.into_iter()).map(|(key, term)| (Atom::from(key).into(), term));
    let map = fields.collect();
    Map { map }.into()
}
