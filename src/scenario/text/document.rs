//! A scenario's TOML as a tree of values with their locations, and methods that read those values.
//!
//! serde would stop at the first mistake; this lets `check` report them all.

use std::time::Duration;

use super::mistake::{Location, Mistake, Mistakes};
use crate::event::Value;
use crate::scenario::keys::Key;
use crate::{catalogue, text, units};

pub type Read<T> = Result<T, Mistake>;

#[derive(Debug, Clone)]
pub struct Node {
    pub place: Location,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Scalar(Value),
    /// A number or date with the text that it was written as, where that is not how it prints.
    Spelled(Value, String),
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
    pub fn scalar(value: Value, place: &Location) -> Self {
        Self {
            place: place.clone(),
            shape: Shape::Scalar(value),
        }
    }

    pub fn empty_table() -> Self {
        Self {
            place: Location::Nowhere,
            shape: Shape::Table(Vec::new()),
        }
    }

    /// Turns a parser's error message into a mistake that points at this node.
    pub fn at<T>(&self, result: Result<T, String>) -> Read<T> {
        result.map_err(|message| self.place.mistake(message))
    }

    /// The node as a param's value. A whole number becomes an integer, even if written as `1e6`.
    pub fn value(&self) -> Read<Value> {
        match &self.shape {
            Shape::Scalar(Value::Float(number)) | Shape::Spelled(Value::Float(number), _) => {
                Ok(Value::from_number(*number))
            }
            Shape::Scalar(value) | Shape::Spelled(value, _) => Ok(value.clone()),
            Shape::List(items) => items
                .iter()
                .map(Self::value)
                .collect::<Read<_>>()
                .map(Value::List),
            Shape::Table(_) => Err(self
                .place
                .mistake("this is a table; write a number or text here")),
        }
    }

    pub fn text(&self) -> Read<String> {
        match self.value()? {
            Value::List(_) => Err(self.place.mistake(
                "this is a list; write one value here, or sweep a param and use it as \"{name}\"",
            )),
            Value::Text(text) if text.contains('\0') => Err(self
                .place
                .mistake("this text holds a NUL character; remove it")),
            value => Ok(self
                .spelling(false)
                .map_or_else(|| value.to_string(), str::to_owned)),
        }
    }

    pub fn number(&self) -> Read<f64> {
        if let Some(number) = self.value()?.number() {
            return Ok(number);
        }
        let text = self.text()?;
        let number = text
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| {
            self.place.mistake(format!(
                "`{text}` is not a number; write one such as 2 or 1.5"
            ))
        })
    }

    /// A number, or a size or duration with its unit.
    pub fn quantity(&self) -> Read<f64> {
        let text = self.text()?;
        if text
            .strip_suffix('m')
            .is_some_and(|number| number.trim().parse::<f64>().is_ok())
        {
            return Err(self.place.mistake(format!(
                "`{text}` could be minutes or megabytes; write \"min\" or \"MiB\""
            )));
        }
        let with_unit = || {
            units::parse_duration(&text)
                .map(|time| time.as_secs_f64())
                .or_else(|_| units::parse_size(&text).map(|size| size as f64))
        };
        self.number()
            .or_else(|mistake| with_unit().map_err(|_| mistake))
    }

    /// An amount of a metric: "5ms" is 5 for `send_ms`, and a bare number is in the metric's unit.
    pub fn amount_of(&self, metric: &str) -> Read<f64> {
        let unit = units::Unit::of_metric(metric).in_seconds().unwrap_or(1.0);
        self.number().or_else(|_| Ok(self.quantity()? / unit))
    }

    pub fn count(&self) -> Read<u64> {
        self.at(catalogue::whole_number(&self.text()?))
    }

    pub fn duration(&self) -> Read<Duration> {
        match self.at(units::parse_duration(&self.text()?))? {
            Duration::ZERO => Err(self
                .place
                .mistake("this time is zero; give a longer one, or leave the key out")),
            duration => Ok(duration),
        }
    }

    /// One of the named `choices`. If "off" is among them, `false` means it, and `true` the first.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<T> {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let typed = match self.text()?.as_str() {
            "false" if names.contains(&"off") => "off".to_owned(),
            "true" if names.contains(&"off") => names[0].to_owned(),
            typed => typed.to_owned(),
        };
        let chosen = self.at(catalogue::choose(&typed, &names))?;
        Ok(choices[names
            .iter()
            .position(|name| *name == chosen)
            .unwrap_or_default()]
        .1)
    }

    pub fn flag(&self) -> Read<bool> {
        self.choice(&[("true", true), ("false", false)])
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
            _ => Err(self
                .place
                .mistake("this must be a table, such as { name = value }")),
        }
    }
}

/// A table with a fixed set of keys. Mistakes are collected, and reading goes on.
#[derive(Clone)]
pub struct Section<'a> {
    pub place: &'a Location,
    pub mistakes: &'a Mistakes,
    fields: &'a [Field],
}

impl<'a> Section<'a> {
    pub fn new(node: &'a Node, keys: &[Key], mistakes: &'a Mistakes) -> Self {
        let fields = mistakes.keep(node.fields()).unwrap_or_default();
        let names: Vec<&str> = keys.iter().map(|key| key.name).collect();
        for field in fields
            .iter()
            .filter(|field| !names.contains(&field.key.as_str()))
        {
            let cure = match crate::scenario::keys::home_of(&field.key) {
                Some(home) => format!("it belongs {home}"),
                None => text::suggestion(&field.key, &names),
            };
            mistakes.add(
                field
                    .place
                    .mistake(format!("unknown key `{}`; {cure}", field.key)),
            );
        }
        Self {
            place: &node.place,
            mistakes,
            fields,
        }
    }

    pub fn node(&self, key: &str) -> Option<&'a Node> {
        self.fields
            .iter()
            .find(|field| field.key == key)
            .map(|field| &field.node)
    }

    pub fn get<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Read<T>) -> Option<T> {
        self.mistakes.keep(read(self.node(key)?))
    }

    pub fn require<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Read<T>) -> Option<T> {
        if self.node(key).is_none() {
            self.complain(key, format!("`{key}` is missing here; add it"));
        }
        self.get(key, read)
    }

    /// Reads each item of the list at `key`. An item that is wrong is reported and left out.
    pub fn list<T>(&self, key: &str, mut read: impl FnMut(&'a Node) -> Read<T>) -> Vec<T> {
        let items = self.node(key).map(Node::items).unwrap_or_default();
        items
            .iter()
            .filter_map(|item| self.mistakes.keep(read(item)))
            .collect()
    }

    /// Reads each field of the table at `key`. A field that is wrong is reported and left out.
    pub fn map<T, All: FromIterator<(String, T)>>(
        &self,
        key: &str,
        mut read: impl FnMut(&'a Field) -> Read<T>,
    ) -> All {
        let fields = self.get(key, Node::fields).unwrap_or_default();
        fields
            .iter()
            .filter_map(|field| Some((field.key.clone(), self.mistakes.keep(read(field))?)))
            .collect()
    }

    /// The tables at `key`, whether written as one `[key]` or as several `[[key]]`.
    pub fn sections(&self, key: &str, keys: &[Key]) -> Vec<Section<'a>> {
        self.list(key, |node| Ok(Section::new(node, keys, self.mistakes)))
    }

    /// Reports a mistake at the key's value, or at the table if the key is absent.
    pub fn complain(&self, key: &str, message: impl Into<String>) {
        self.mistakes.add(
            self.node(key)
                .map_or(self.place, |node| &node.place)
                .mistake(message),
        );
    }
}
