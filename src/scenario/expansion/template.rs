//! `{name}` placeholders.
//!
//! Only a param's name counts, and only with no `$` before it, so that `${n}`, `awk '{print}'` and
//! Erlang tuples pass untouched. `{{name}}` gives a literal `{name}`.

use crate::event::{Params, Value};

pub enum Piece<'a> {
    Literal(&'a str),
    Placeholder(&'a Value),
}

pub fn pieces<'a>(mut text: &'a str, params: &'a Params) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut searched = 0;
    while let Some(open) = text[searched..].find('{').map(|at| searched + at) {
        searched = open + 1;
        let (before, after) = (&text[..open], &text[open + 1..]);
        let named = |(name, value): (&'a String, &'a Value)| {
            Some((after.strip_prefix(name.as_str())?.strip_prefix('}')?, value))
        };
        let found = params.iter().find_map(named);
        let Some((rest, value)) = found.filter(|_| !before.ends_with('$')) else {
            continue;
        };
        let escaped = Piece::Literal(&text[open..text.len() - rest.len()]);
        let (before, piece, beyond) = match (before.strip_suffix('{'), rest.strip_prefix('}')) {
            (Some(before), Some(beyond)) => (before, escaped, beyond),
            _ => (before, Piece::Placeholder(value), rest),
        };
        pieces.extend([Piece::Literal(before), piece]);
        text = beyond;
        searched = 0;
    }
    pieces.push(Piece::Literal(text));
    pieces
}

pub fn expand(text: &str, params: &Params) -> String {
    let piece = |piece| match piece {
        Piece::Literal(text) => text.to_owned(),
        Piece::Placeholder(value) => value.to_string(),
    };
    pieces(text, params).into_iter().map(piece).collect()
}

/// The param's own value, if the text is nothing but its placeholder.
pub fn whole<'a>(text: &str, params: &'a Params) -> Option<&'a Value> {
    params.get(text.strip_prefix('{')?.strip_suffix('}')?)
}

pub fn mentions(text: &str, name: &str) -> bool {
    let params = Params::from([(name.to_owned(), Value::Int(0))]);
    (pieces(text, &params).iter()).any(|piece| matches!(piece, Piece::Placeholder(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_params_are_replaced() {
        let params = Params::from([("n".to_owned(), Value::Int(7))]);
        assert_eq!(
            expand("{n} ${n} {{n}} {print} {ok, {n}} {{m}}", &params),
            "7 ${n} {n} {print} {ok, 7} {{m}}"
        );
    }
}
