//! Writing scenario text: overrides folded back into a file, and the scenario behind `exec`.

use toml_edit::{Array, DocumentMut, Item, TableLike};

use super::mistake::Mistakes;
use super::overrides::run_keys;
use super::spelling::{is_kept_in_file, spelled_toml, to_toml};
use crate::event::{Overrides, Value, WORKLOAD};
use crate::scenario::expansion::sweep::{Sweep, SweepReader};
use crate::text::{clip, shell_line};

/// A param's values, written so that a file gives the command the same text as `--set` did.
fn for_file(sweep: &Sweep) -> toml_edit::Value {
    let among_fractions = (sweep.values.iter()).any(|item| matches!(item.value, Value::Float(_)));
    let items = sweep.values.iter().map(|item| {
        spelled_toml(&item.value, item.as_written(), &|value, text| {
            is_kept_in_file(value, text, among_fractions && *value == item.value)
        })
    });
    match &items.collect::<Vec<_>>()[..] {
        [only] if !only.is_array() => only.clone(),
        all => all.iter().cloned().collect::<Array>().into(),
    }
}

/// The file with the overrides written into it, its comments and layout kept.
pub fn apply(text: &str, overrides: &Overrides) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for (name, typed) in overrides.set.iter().filter(|(name, _)| *name != WORKLOAD) {
        let value = for_file(&SweepReader::new(&Mistakes::default()).typed(name, typed)?);
        let mut is_own = false;
        let workloads = tables(document.get_mut("workload")?).into_iter();
        let own = workloads.filter_map(|table| table.get_mut("params")?.as_table_like_mut());
        for params in own.filter(|params| params.contains_key(name)) {
            replace(params, name, value.clone());
            is_own = true;
        }
        let shared = document.get("params").and_then(|params| params.get(name));
        if !is_own || shared.is_some() {
            replace(table(&mut document, "params")?, name, value);
        }
    }
    if overrides.erl.is_some() {
        remove_own_erl(document.get_mut("workload")?);
    }
    let has_precision = (document.get("run")).is_some_and(|run| run.get("precision").is_some());
    for (key, value) in run_keys(overrides, has_precision) {
        let run = table(&mut document, "run")?;
        match value {
            Some(value) => replace(run, key, to_toml(&value)),
            None => drop(run.remove(key)),
        }
    }
    Some(document.to_string())
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> Option<&'a mut dyn TableLike> {
    (document.entry(name).or_insert_with(toml_edit::table)).as_table_like_mut()
}

/// The tables of one `[key]`, or of several `[[key]]`.
fn tables(item: &mut Item) -> Vec<&mut dyn TableLike> {
    match item {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        Item::Value(toml_edit::Value::Array(items)) => (items.iter_mut())
            .filter_map(|item| Some(item.as_inline_table_mut()? as _))
            .collect(),
        single => single.as_table_like_mut().into_iter().collect(),
    }
}

/// Makes these roles, with their loads and services, use the `erl` of `[run]`.
fn remove_own_erl(roles: &mut Item) {
    for role in tables(roles) {
        role.remove("erl");
        let inner = (role.iter_mut()).filter(|(key, _)| matches!(key.get(), "load" | "service"));
        inner.for_each(|(_, item)| remove_own_erl(item));
    }
}

fn replace(table: &mut dyn TableLike, key: &str, mut value: toml_edit::Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

/// A scenario that runs one command once.
pub fn for_command(words: &[String]) -> String {
    let title = to_toml(&Value::Text(clip(&shell_line(words), 60)));
    let literal = |word: &String| Value::Text(word.replace("{workload}", "{{workload}}"));
    let command = to_toml(&Value::List(words.iter().map(literal).collect()));
    format!(
        "title = {title}\n\n[[workload]]\ncommand = {command}\n\n[run]\nrepeats = 1\nwarmup = 0\n"
    )
}
