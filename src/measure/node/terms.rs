//! Building Erlang terms, and reading them as JSON, which is what a launched node's probe writes.

use eetf::{Atom, FixInteger, List, Term, Tuple};
use serde_json::Value;

pub fn atom(name: &str) -> Term {
    Atom::from(name).into()
}

pub fn integer(number: i32) -> Term {
    FixInteger::from(number).into()
}

pub fn list(items: impl IntoIterator<Item = Term>) -> Term {
    List::from(Vec::from_iter(items)).into()
}

pub fn tuple(items: impl IntoIterator<Item = Term>) -> Term {
    Tuple::from(Vec::from_iter(items)).into()
}

pub fn to_json(term: &Term) -> Value {
    match term {
        Term::Atom(word) => match word.name.as_str() {
            "null" => Value::Null,
            word @ ("true" | "false") => (word == "true").into(),
            word => word.into(),
        },
        Term::FixInteger(number) => number.value.into(),
        Term::BigInteger(number) => u64::try_from(&number.value).ok().into(),
        Term::Float(number) => number.value.into(),
        Term::Binary(text) => String::from_utf8_lossy(&text.bytes).into(),
        Term::List(items) => items.elements.iter().map(to_json).collect(),
        Term::ByteList(items) => items.bytes.iter().copied().collect(),
        Term::Map(fields) => {
            let field = |(key, value)| Some((to_json(key).as_str()?.to_owned(), to_json(value)));
            let mut fields = serde_json::Map::from_iter(fields.map.iter().filter_map(field));
            fields.sort_keys();
            fields.into()
        }
        _ => Value::Null,
    }
}
