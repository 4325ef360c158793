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
        let message = "this is a Markdown fence; remove it, and the one at the end";
        mistakes.add(&Location::File(0..3), message);
        return None;
    }
    let (table, errors) = DeTable::parse_recoverable(text);
    let mut last_line = None;
    for error in &errors {
        let span = error.span().unwrap_or_default();
        let before = &text[..text.floor_char_boundary(span.start)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        // Later errors in a line follow from its first, so only that one is reported.
        if last_line.replace(line_start) != Some(line_start) {
            let line = text[line_start..].lines().next().unwrap_or_default();
            let cause = syntax_cause(line).unwrap_or(error.message());
            mistakes.add(&Location::File(span), cause);
        }
    }
    let converter = Converter {
        text,
        option: None,
        mistakes,
    };
    (errors.is_empty()).then(|| Node::new(converter.table(table.get_ref()), &Location::Nowhere))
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
    let is_comma_in_number = |three: &[u8]| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']);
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
        () if starts_with_digit && value.as_bytes().windows(3).any(is_comma_in_number) => {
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
        let parsed = match value.get_ref() {
            DeValue::String(text) => return Node::of_text(text, &place),
            DeValue::Table(table) => return Node::new(self.table(table), &place),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.node(item));
                return Node::new(Shape::List(items.collect()), &place);
            }
            DeValue::Boolean(flag) => Some(Value::Bool(*flag)),
            DeValue::Datetime(date) => Some(Value::Text(date.to_string())),
            DeValue::Integer(number) => {
                (i64::from_str_radix(number.as_str(), number.radix()).ok()).map(Value::Int)
            }
            DeValue::Float(number) => (number.as_str().parse().ok())
                .filter(|number: &f64| number.is_finite())
                .map(Value::Float),
        };
        let Some(parsed) = parsed else {
            let message = "this number is out of range; use a finite one below 9e18";
            self.mistakes.add(&place, message);
            return Node::new(Shape::Scalar(Value::Int(1)), &place);
        };
        let written = self.text.get(value.span()).map(str::to_owned);
        Node {
            place,
            written: written.filter(|written| *written != parsed.to_string()),
            shape: Shape::Scalar(parsed),
        }
    }
}
