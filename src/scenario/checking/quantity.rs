//! Sizes and durations that are passed to a function as numbers, as in `{ bytes = "{size}" }`.

use indexmap::IndexMap;

use crate::catalogue::Kind;
use crate::event::Value;
use crate::scenario::text::{Field, Node};
use crate::units;

/// The keys for durations, each with its length in nanoseconds.
const TIMES: [(&str, u64); 4] = [
    ("seconds", 1_000_000_000),
    ("milliseconds", 1_000_000),
    ("microseconds", 1_000),
    ("nanoseconds", 1),
];
const SIZE: Kind = Kind::Size(0, 1 << 60);

/// The quantity in this unit: an integer where it is whole. `None` if `unit` is not one.
pub fn convert(unit: &str, text: &str) -> Option<Result<Value, String>> {
    if unit == "bytes" {
        return Some(SIZE.coerce(&text.into()));
    }
    let (_, length) = TIMES.into_iter().find(|(name, _)| *name == unit)?;
    let nanoseconds = units::parse_duration(text).map(|duration| duration.as_nanos() as u64);
    Some(nanoseconds.map(|time| match time % length {
        0 => Value::Int((time / length) as i64),
        _ => Value::Float(time as f64 / length as f64),
    }))
}

/// The params that these `args` pass as a size or a duration, and that so have that unit.
pub fn params_in(args: &Node) -> IndexMap<String, Kind> {
    let param = |field: &Field| {
        let kind = match field.key.as_str() {
            "bytes" => SIZE,
            key if TIMES.iter().any(|(name, _)| *name == key) => Kind::Duration,
            _ => return None,
        };
        let text = field.node.text().ok()?;
        Some((text.strip_prefix('{')?.strip_suffix('}')?.to_owned(), kind))
    };
    let tables = args.walk().into_iter().flat_map(Node::fields);
    tables.flatten().filter_map(param).collect()
}
