//! The JSON Schema that editors complete scenario files from.

use serde_json::{Map, Value, json};

use super::{self as keys, Form, Key};
use crate::catalogue::Runtime;

pub fn schema() -> Value {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "spawnscope scenario",
        "required": ["workload"],
    });
    merge(&mut schema, table(keys::TOP));
    schema
}

fn table(keys: &[Key]) -> Value {
    let properties: Map<String, Value> = keys
        .iter()
        .map(|key| (key.name.to_owned(), property(key)))
        .collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn property(key: &Key) -> Value {
    let one_or_more = |item: Value| json!({ "anyOf": [item, { "type": "array", "items": item }] });
    // The schema allows any text besides the choices, since the value may be a placeholder.
    let offer = |choices: &[&str]| json!({ "anyOf": [{ "enum": choices }, { "type": ["string", "boolean"] }] });
    let builtins = |runtime: Runtime| {
        offer(
            &runtime
                .builtins()
                .iter()
                .map(|builtin| builtin.name)
                .collect::<Vec<_>>(),
        )
    };
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let mut property = match key.form {
        _ if key.name == "native" => builtins(Runtime::Native),
        _ if key.name == "erlang" => builtins(Runtime::Erlang),
        Form::Text => json!({ "type": "string" }),
        Form::Texts => one_or_more(scalar),
        Form::Count => json!({ "type": ["integer", "string"], "minimum": 0 }),
        Form::Counts => one_or_more(json!({ "type": "integer", "minimum": 0 })),
        Form::ExitCodes => one_or_more(
            json!({ "anyOf": [{ "type": "integer", "minimum": 0 }, { "const": "any" }] }),
        ),
        Form::Quantity => json!({ "type": ["number", "string"] }),
        Form::Flag => json!({ "type": "boolean" }),
        Form::Choice(choices) => offer(choices),
        Form::List => json!({ "type": "array" }),
        Form::TextMap | Form::ValueMap => {
            json!({ "type": "object", "additionalProperties": scalar })
        }
        Form::Sweeps => json!({
            "type": "object",
            "additionalProperties": { "anyOf": [scalar, { "type": "array", "minItems": 1 }, table(keys::RANGE)] },
        }),
        Form::Table(keys) => table(keys),
        Form::Tables(keys) => one_or_more(table(keys)),
    };
    merge(&mut property, json!({ "description": key.about }));
    property
}

fn merge(into: &mut Value, more: Value) {
    if let (Value::Object(into), Value::Object(more)) = (into, more) {
        into.extend(more);
    }
}
