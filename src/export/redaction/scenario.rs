//! Masking the secrets in a run's scenario, and in the names that were made from it.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{Array, DocumentMut, Formatted, Item, KeyMut};

use crate::event::{Header, Outline, Params, Target, Value};
use crate::scenario::edit;
use crate::secrets::{MASK, Masker, is_secret_name};

/// The keys of prose and of patterns, in which a word after `token:` is no secret.
const NOT_COMMANDS: [&str; 5] = ["about", "answer", "claim", "metrics", "output"];

/// The secrets that were found in a scenario.
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn remove_from(&self, text: &str) -> String {
        // Backwards, so that a secret goes before any other that it begins with.
        (self.0.iter().rev()).fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

/// Leaves the header's scenario with its overrides written in, and its secrets masked.
pub fn mask(header: &mut Header) -> Secrets {
    let mut visitor = Visitor::default();
    if let Some(source) = &mut header.source {
        let text = edit::apply(&source.text, &header.overrides);
        let mut document: DocumentMut = text.unwrap_or_default().parse().unwrap_or_default();
        visitor.visit_document_mut(&mut document);
        source.text = visitor.mask_comments(&document.to_string());
    }
    let mut found = visitor.masker.found;
    // A plain word that the scenario also has elsewhere, as `postgres` often is, is no secret.
    let text = header.source.as_ref().map_or("", |source| &source.text);
    found.retain(|it| !it.chars().all(|letter| letter.is_ascii_lowercase()) || !text.contains(it));
    for (name, value) in header.outline.points.iter().flat_map(|point| &point.params) {
        let is_secret = visitor.secret_templates.contains(&format!("{{{name}}}"));
        // A param called `key` or `auth` is more often a choice than a secret.
        if is_secret || is_secret_name(name) && !["key", "auth"].contains(&name.as_str()) {
            found.extend(matches!(value, Value::Text(_)).then(|| value.to_string()));
        }
    }
    found.retain(|secret| secret.len() >= crate::secrets::SHORTEST_SECRET);
    let secrets = Secrets(found.into_iter().collect());

    let masked = |text: &str| secrets.remove_from(&Masker::default().line(text));
    if let Some(source) = &mut header.source {
        source.text = secrets.remove_from(&source.text);
    }
    for values in header.overrides.set.values_mut() {
        *values = masked(values);
    }
    for target in &mut header.targets {
        if let Target::Via(launcher) = target {
            *launcher = masked(launcher);
        }
    }
    header.outline.title = masked(&header.outline.title);
    rename_points(&mut header.outline, masked);
    secrets
}

/// The texts that each masked text has stood for.
#[derive(Default)]
pub struct Variants(HashMap<String, IndexSet<String>>);

impl Variants {
    /// Names that differed only in a secret get a number, so that they stay apart.
    pub fn tell_apart(&mut self, name: &str, masked: String) -> String {
        if masked == name {
            return masked;
        }
        let earlier = self.0.entry(masked.clone()).or_default();
        match earlier.insert_full(name.to_owned()).0 {
            0 => masked,
            index => format!("{masked} #{}", index + 1),
        }
    }
}

fn rename_points(outline: &mut Outline, masked: impl Fn(&str) -> String) {
    let mut variants = Variants::default();
    let mut rename = |name: &mut String| *name = variants.tell_apart(name, masked(name));
    let mut all: Vec<&mut Params> = Vec::new();
    for point in &mut outline.points {
        rename(&mut point.workload);
        all.push(&mut point.params);
    }
    all.extend(outline.curves.iter_mut().map(|curve| &mut curve.of));
    for expectation in &mut outline.expectations {
        all.push(&mut expectation.of);
        all.extend(&mut expectation.over);
    }
    for value in all.into_iter().flat_map(|params| params.values_mut()) {
        if let Value::Text(text) = value {
            rename(text);
        }
    }
}

#[derive(Default)]
struct Visitor {
    masker: Masker,
    /// The values of the secret variables, whose placeholders name the params that are secret.
    secret_templates: String,
}

impl Visitor {
    fn mask_environment(&mut self, environment: &mut Item) {
        let variables = environment.as_table_like_mut().into_iter();
        for (name, item) in variables.flat_map(|table| table.iter_mut()) {
            if let Some(value) = item.as_value_mut().filter(|_| is_secret_name(&name)) {
                let text = value.as_str().map(str::to_owned);
                let text = text.unwrap_or_else(|| value.clone().decorated("", "").to_string());
                replace(value, &text, self.masker.value(&text));
                self.secret_templates += &text;
            }
        }
    }

    /// A setting that has been commented out may still be a valid secret.
    fn mask_comments(&mut self, text: &str) -> String {
        let mask = |line: &str| match line.trim_start().starts_with('#') {
            true => self.masker.line(line),
            false => line.to_owned(),
        };
        text.split_inclusive('\n').map(mask).collect()
    }
}

impl VisitMut for Visitor {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        match (key.get(), item.as_array_mut()) {
            ("command" | "flags", Some(words)) => return mask_words(&mut self.masker, words),
            ("env" | "untimed_env", _) => self.mask_environment(item),
            (key, _) if NOT_COMMANDS.contains(&key) => return,
            _ => {}
        }
        visit_mut::visit_table_like_kv_mut(self, key, item);
    }

    fn visit_value_mut(&mut self, value: &mut toml_edit::Value) {
        match value.as_str().map(str::to_owned) {
            Some(text) => replace(value, &text, self.masker.line(&text)),
            None => visit_mut::visit_value_mut(self, value),
        }
    }
}

fn mask_words(masker: &mut Masker, array: &mut Array) {
    let words = Vec::from_iter(array.iter().map(|it| it.as_str().unwrap_or("").to_owned()));
    for ((value, word), masked) in array.iter_mut().zip(&words).zip(masker.arguments(&words)) {
        replace(value, word, masked);
    }
}

/// A value that has not changed keeps the form in which it was written.
fn replace(value: &mut toml_edit::Value, old: &str, new: String) {
    if new != old {
        let mut new = Formatted::new(new);
        *new.decor_mut() = value.decor().clone();
        *value = toml_edit::Value::String(new);
    }
}
