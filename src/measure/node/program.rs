//! The probe as a running node gets it: as text for its erl_eval.
//!
//! Compiled code would suit only some releases, and a module would stay loaded after a crash.

use eetf::{Binary, Term};

use super::terms::{atom, integer, list, tuple};

macro_rules! modules {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../assets/erlang/", $name, ".erl")))),+] };
}

const MODULES: &[(&str, &str)] = &modules!(
    "scope_attach",
    "scope_watch",
    "scope_counters",
    "scope_bulk",
    "scope_pids",
    "scope_scan",
    "scope_sweep",
    "scope_census",
    "scope_names",
    "scope_listing",
    "scope_resources",
    "scope_restarts",
    "scope_stalls",
    "scope_inspect",
    "scope_sampler"
);
const INTERPRETER: &str = include_str!("../../../assets/erlang/interpret.eval");

/// The arguments with which `erl_eval:expr/2` runs the probe for the process `observer`.
pub fn expression_and_bindings(observer: Term) -> [Term; 2] {
    // Only the abstract form of `erl_eval:exprs(parse(scan(INTERPRETER)), Bindings)` is built here.
    let form = |kind, value| tuple([atom(kind), integer(1), value]);
    let apply = |module, function, arguments: Vec<Term>| {
        let [module, function] = [module, function].map(|name| form("atom", atom(name)));
        let remote = tuple([atom("remote"), integer(1), module, function]);
        tuple([atom("call"), integer(1), remote, list(arguments)])
    };
    let second = |of| apply("erlang", "element", vec![form("integer", integer(2)), of]);
    let text = list(INTERPRETER.chars().map(|letter| integer(letter as i32)));
    let tokens = second(apply("erl_scan", "string", vec![form("string", text)]));
    let expressions = second(apply("erl_parse", "parse_exprs", vec![tokens]));
    let variable = form("var", atom("Bindings"));
    let evaluation = apply("erl_eval", "exprs", vec![expressions, variable]);

    let functions = MODULES.iter().flat_map(|(_, source)| functions(source));
    let functions = list(functions.map(|text| {
        let name = atom(text.split('(').next().unwrap_or_default());
        tuple([name, Binary::from(text.into_bytes()).into()])
    }));
    let binding = |name, value| tuple([atom(name), value]);
    let bindings = list([
        binding("Functions", functions),
        binding("Observer", observer),
    ]);
    [evaluation, list([binding("Bindings", bindings)])]
}

/// The text of each function, with its macros expanded and its calls to our modules made local.
fn functions(source: &str) -> Vec<String> {
    let lines = source.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('%'));
    let code: String = lines.flat_map(|line| [line, "\n"]).collect();
    let (attributes, functions): (Vec<&str>, Vec<&str>) =
        (code.split_inclusive(".\n")).partition(|form| form.starts_with('-'));
    let macros = attributes.iter().filter_map(|form| {
        let definition = form.strip_prefix("-define(")?.strip_suffix(").\n")?;
        let (name, value) = definition.split_once(", ")?;
        Some((format!("?{name}"), value))
    });
    let prefixes = MODULES.iter().map(|(name, _)| (format!("{name}:"), ""));
    let mut replacements = Vec::from_iter(macros.chain(prefixes));
    // One macro's name may begin with another's.
    replacements.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
    let expand = |function: &&str| {
        (replacements.iter()).fold((*function).to_owned(), |text, (from, to)| {
            text.replace(from, to)
        })
    };
    functions.iter().map(expand).collect()
}
