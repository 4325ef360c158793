//! Parsing TOML into a tree of nodes, and explaining its syntax errors.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::document::{Field, Node, Shape};
use super::mistake::{Location, Mistakes};
use crate::event::Value;

pub fn parse(text: &str, mistakes: &Mistakes) -> Option<Node> {
    // A Markdown fence would make the parser report most of the lines after it too.
    if text.starts_with("```") {
        mistakes.add(
            Location::File(0..3)
                .mistake("this is a Markdown fence; remove it, and the one at the end"),
        );
        return None;
    }
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut last_line = None;
    for error in &errors {
        let span = error.span().unwrap_or_default();
        let line_start = text[..text.floor_char_boundary(span.start)]
            .rfind('\n')
            .map_or(0, |at| at + 1);
        // Later errors in a line follow from its first, so only that one is reported.
        if last_line.replace(line_start) != Some(line_start) {
            let line = text[line_start..].lines().next().unwrap_or_default();
            mistakes
                .add(Location::File(span).mistake(syntax_cause(line).unwrap_or(error.message())));
        }
    }
    let converter = Converter {
        text,
        option: None,
        mistakes,
    };
    let shape = errors
        .is_empty()
        .then(|| converter.table(table.get_ref()))?;
    Some(Node {
        place: Location::Nowhere,
        shape,
    })
}

/// A value from the command line; `None` if it is not TOML.
pub fn parse_value(text: &str, place: &Location) -> Option<Node> {
    let mistakes = Mistakes::default();
    let converter = Converter {
        text,
        option: Some(place),
        mistakes: &mistakes,
    };
    let node = converter.node(&DeValue::parse(text).ok()?);
    mistakes.is_empty().then_some(node)
}

/// The cause and cure of common slips, such as curly quotes, that the parser only calls "invalid".
fn syntax_cause(line: &str) -> Option<&'static str> {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let starts_with_digit = value.starts_with(|c: char| c.is_ascii_digit());
    let has_comma_in_number = value
        .as_bytes()
        .windows(3)
        .any(|three| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']));
    Some(match () {
        () if line.contains(['“', '”', '‘', '’', '„', '«', '»']) => {
            "this line has curly quotes; use straight ones (\")"
        }
        () if line.contains(['\u{a0}', '\u{202f}', '\u{200b}', '\u{3000}', '\u{feff}']) => {
            "this line has a no-break or invisible space; retype its spaces"
        }
        () if line.contains(|c: char| c.is_ascii_control() && c != '\t') => {
            "this line has a control character, such as Ctrl-Z; remove it"
        }
        () if starts_with_digit && has_comma_in_number => {
            "this number has a comma; write decimals with a point (1.5), and a list in brackets ([1, 5])"
        }
        () if starts_with_digit && value.ends_with(char::is_alphabetic) => {
            "a value with a unit needs quotes, such as \"10s\" or \"2GiB\""
        }
        () if value.starts_with('"') && value.contains('\\') => {
            "a backslash in double quotes starts an escape; use single quotes, as in '\\d+'"
        }
        () => return None,
    })
}

/// Turns the TOML parser's values into nodes.
struct Converter<'a> {
    text: &'a str,
    /// The command-line option that the text came from, if it is not a file's.
    option: Option<&'a Location>,
    mistakes: &'a Mistakes,
}

impl Converter<'_> {
    fn place(&self, span: Range<usize>) -> Location {
        self.option.cloned().unwrap_or(Location::File(span))
    }

    fn table(&self, table: &DeTable<'_>) -> Shape {
        let fields = table.iter().map(|(key, value)| Field {
            key: key.get_ref().to_string(),
            place: self.place(key.span()),
            node: self.node(value),
        });
        Shape::Table(fields.collect())
    }

    fn node(&self, value: &Spanned<DeValue<'_>>) -> Node {
        let place = self.place(value.span());
        let spelled = |parsed: Value| match self.text.get(value.span()) {
            Some(written) if written != parsed.to_string() => {
                Shape::Spelled(parsed, written.to_owned())
            }
            _ => Shape::Scalar(parsed),
        };
        let checked = |number: Option<Value>| {
            let number = number.ok_or_else(|| {
                place.mistake("this number is out of range; use a finite one below 9e18")
            });
            self.mistakes
                .keep(number)
                .map_or(Shape::Scalar(Value::Int(1)), spelled)
        };
        let shape = match value.get_ref() {
            DeValue::String(text) => Shape::Scalar(Value::Text(text.to_string())),
            DeValue::Boolean(flag) => Shape::Scalar(Value::Bool(*flag)),
            DeValue::Datetime(date) => spelled(Value::Text(date.to_string())),
            DeValue::Integer(number) => checked(
                i64::from_str_radix(number.as_str(), number.radix())
                    .ok()
                    .map(Value::Int),
            ),
            DeValue::Float(number) => checked(
                number
                    .as_str()
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite())
                    .map(Value::Float),
            ),
            DeValue::Array(items) => {
                Shape::List(items.iter().map(|item| self.node(item)).collect())
            }
            DeValue::Table(table) => self.table(table),
        };
        Node { place, shape }
    }
}
