//! A scenario's TOML as a tree of values with their locations, and methods that read those values.
//!
//! serde would stop at the first mistake; this lets `check` report them all.

use std::time::Duration;

use super::mistake::{Location, Mistakes, Read};
use crate::event::Value;
use crate::scenario::keys::{self, Key};
use crate::{catalogue, text, units};

#[derive(Debug, Clone)]
pub struct Node {
    pub place: Location,
    pub shape: Shape,
    /// The text of a number or date, where that is not how it prints.
    pub written: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Scalar(Value),
    List(Vec<Node>),
    Table(Vec<Field>),
}

#[derive(Debug, Clone)]
pub struct Field {
    pub key: String,
    pub place: Location,
    pub node: Node,
}

impl Node {
    pub fn new(shape: Shape, place: &Location) -> Self {
        Self {
            place: place.clone(),
            shape,
            written: None,
        }
    }

    pub fn empty_table() -> Self {
        Self::new(Shape::Table(Vec::new()), &Location::Nowhere)
    }

    pub fn of_text(text: &str, place: &Location) -> Self {
        Self::new(Shape::Scalar(text.into()), place)
    }

    pub fn refuse<T>(&self, message: impl Into<String>) -> Read<T> {
        self.place.refuse(message)
    }

    /// Turns a parser's error message into a mistake that points at this node.
    pub fn at<T>(&self, result: Result<T, String>) -> Read<T> {
        result.or_else(|message| self.refuse(message))
    }

    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Read<T> {
        self.at(parse(&self.text()?))
    }

    /// The node as a param's value. A whole number becomes an integer, even if written as `1e6`.
    pub fn value(&self) -> Read<Value> {
        match &self.shape {
            Shape::Scalar(Value::Float(number)) => Ok(Value::from_number(*number)),
            Shape::Scalar(value) => Ok(value.clone()),
            Shape::List(items) => Read::from_iter(items.iter().map(Self::value)).map(Value::List),
            Shape::Table(_) => self.refuse("this is a table; write a number or text here"),
        }
    }

    pub fn text(&self) -> Read<String> {
        match self.value()? {
            Value::List(_) => self.refuse(
                "this is a list; write one value here, or sweep a param and use it as \"{name}\"",
            ),
            Value::Text(text) if text.contains('\0') => self.refuse(HAS_NUL),
            value => Ok(self.as_written(&value, false).to_string()),
        }
    }

    pub fn number(&self) -> Read<f64> {
        let text = self.text()?;
        match self.value()?.number().or(text.trim().parse().ok()) {
            Some(number) if number.is_finite() => Ok(number),
            _ => self.refuse(format!(
                "`{text}` is not a number; write one such as 2 or 1.5"
            )),
        }
    }

    /// A number, or a size or duration with its unit.
    pub fn quantity(&self) -> Read<f64> {
        let text = self.text()?;
        if (text.strip_suffix('m')).is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
            let cure = "write \"min\" or \"MiB\"";
            return self.refuse(format!("`{text}` could be minutes or megabytes; {cure}"));
        }
        let seconds = units::parse_duration(&text).map(|time| time.as_secs_f64());
        let bytes = units::parse_size(&text).map(|size| size as f64);
        (self.number()).or_else(|mistake| seconds.or(bytes).map_err(|_| mistake))
    }

    /// An amount of a metric: "5ms" is 5 for `send_ms`, and a bare number is in the metric's unit.
    pub fn amount_of(&self, metric: &str) -> Read<f64> {
        let unit = units::Unit::of_metric(metric).in_seconds().unwrap_or(1.0);
        self.number().or_else(|_| Ok(self.quantity()? / unit))
    }

    pub fn count(&self) -> Read<u64> {
        self.parse(catalogue::whole_number)
    }

    /// A count that is held against a far lower limit later, and so may saturate.
    pub fn small_count(&self) -> Read<u32> {
        Ok(self.count()?.try_into().unwrap_or(u32::MAX))
    }

    pub fn duration(&self) -> Read<Duration> {
        match self.parse(units::parse_duration)? {
            Duration::ZERO => {
                self.refuse("this time is zero; give a longer one, or leave the key out")
            }
            duration => Ok(duration),
        }
    }

    pub fn flag(&self) -> Read<bool> {
        self.choice(&[("true", true), ("false", false)])
    }

    /// One of the named `choices`. If "off" is among them, `false` means it, and `true` the first.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<T> {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| *name));
        let chosen = self.parse(|typed| match typed {
            "false" if names.contains(&"off") => Ok("off"),
            "true" if names.contains(&"off") => Ok(names[0]),
            typed => catalogue::choose(typed, &names),
        })?;
        Ok(choices[names.iter().take_while(|name| **name != chosen).count()].1)
    }

    /// A list's items; one value is a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.shape {
            Shape::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn fields(&self) -> Read<&[Field]> {
        match &self.shape {
            Shape::Table(fields) => Ok(fields),
            _ => self.refuse("this must be a table, such as { name = value }"),
        }
    }

    /// This node, and all within it.
    pub fn walk(&self) -> Vec<&Self> {
        let mut all = vec![self];
        match &self.shape {
            Shape::Scalar(_) => {}
            Shape::List(items) => all.extend(items.iter().flat_map(Self::walk)),
            Shape::Table(fields) => all.extend(fields.iter().flat_map(|field| field.node.walk())),
        }
        all
    }
}

pub const HAS_NUL: &str = "this text holds a NUL character; remove it";

/// A table with a fixed set of keys. Mistakes are collected, and reading goes on.
#[derive(Clone)]
pub struct Section<'a> {
    pub mistakes: &'a Mistakes,
    place: &'a Location,
    fields: &'a [Field],
}

impl<'a> Section<'a> {
    pub fn new(node: &'a Node, keys: &[Key], mistakes: &'a Mistakes) -> Self {
        let fields = mistakes.keep(node.fields()).unwrap_or_default();
        let names = Vec::from_iter(keys.iter().map(|key| key.name));
        for Field { key, place, .. } in fields.iter().filter(|it| !names.contains(&&*it.key)) {
            let cure = match keys::home_of(key) {
                Some(home) => format!("it belongs {home}"),
                None => text::suggestion(key, &names),
            };
            mistakes.add(place, format!("unknown key `{key}`; {cure}"));
        }
        Self {
            place: &node.place,
            mistakes,
            fields,
        }
    }

    pub fn node(&self, key: &str) -> Option<&'a Node> {
        Some(&self.fields.iter().find(|field| field.key == key)?.node)
    }

    pub fn has(&self, key: &str) -> bool {
        self.node(key).is_some()
    }

    pub fn get<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Read<T>) -> Option<T> {
        self.mistakes.keep(read(self.node(key)?))
    }

    pub fn parse<T>(&self, key: &str, parse: fn(&str) -> Result<T, String>) -> Option<T> {
        self.get(key, |node| node.parse(parse))
    }

    pub fn require<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Read<T>) -> Option<T> {
        if !self.has(key) {
            self.complain(key, format!("`{key}` is missing here; add it"));
        }
        self.get(key, read)
    }

    /// Reads each item of the list at `key`. An item that is wrong is reported and left out.
    pub fn list<T>(&self, key: &str, read: impl FnMut(&'a Node) -> Read<T>) -> Vec<T> {
        let items = self.node(key).into_iter().flat_map(Node::items).map(read);
        items.filter_map(|item| self.mistakes.keep(item)).collect()
    }

    /// Reads each field of the table at `key`. A field that is wrong is reported and left out.
    pub fn map<T, All: FromIterator<(String, T)>>(
        &self,
        key: &str,
        read: impl Fn(&'a Field) -> Read<T>,
    ) -> All {
        let fields = self.get(key, Node::fields).unwrap_or_default();
        let entry = |field: &'a Field| Some((field.key.clone(), self.mistakes.keep(read(field))?));
        fields.iter().filter_map(entry).collect()
    }

    pub fn section(&self, key: &str, keys: &[Key]) -> Option<Self> {
        Some(Self::new(self.node(key)?, keys, self.mistakes))
    }

    /// The tables at `key`, whether written as one `[key]` or as several `[[key]]`.
    pub fn sections(&self, key: &str, keys: &[Key]) -> Vec<Self> {
        self.list(key, |node| Ok(Self::new(node, keys, self.mistakes)))
    }

    /// Where the key's value is, or the table if the key is absent.
    pub fn place(&self, key: &str) -> &'a Location {
        self.node(key).map_or(self.place, |node| &node.place)
    }

    pub fn complain(&self, key: &str, message: impl Into<String>) {
        self.mistakes.add(self.place(key), message);
    }
}
