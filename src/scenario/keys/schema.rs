//! The JSON Schema that editors complete scenario files from.

use serde_json::{Map, Value, json};

use super::{self as keys, Form, Key};

pub fn schema() -> Value {
    let mut schema = table(keys::TOP);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "spawnscope scenario".into();
    schema["required"] = json!(["workload"]);
    schema
}

fn table(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut property = of_form(&key.form);
        property["description"] = key.about.into();
        (key.name.to_owned(), property)
    };
    let properties: Map<String, Value> = keys.iter().map(property).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn of_form(form: &Form) -> Value {
    let one_or_more = |item: Value| json!({ "anyOf": [item, { "type": "array", "items": item }] });
    // The schema allows any text besides the choices, since the value may be a placeholder.
    let offer = |choices: &[&str]| json!({ "anyOf": [{ "enum": choices }, { "type": ["string", "boolean"] }] });
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let count = json!({ "type": "integer", "minimum": 0 });
    match form {
        Form::Builtin(runtime) => offer(&runtime.names()),
        Form::Text => json!({ "type": "string" }),
        Form::Texts => one_or_more(scalar),
        Form::Count => json!({ "type": ["integer", "string"], "minimum": 0 }),
        Form::Counts => one_or_more(count),
        Form::ExitCodes => one_or_more(json!({ "anyOf": [count, { "const": "any" }] })),
        Form::Quantity => json!({ "type": ["number", "string"] }),
        Form::Flag => json!({ "type": "boolean" }),
        Form::Choice(choices) => offer(choices),
        Form::List => json!({ "type": "array" }),
        Form::Map => json!({ "type": "object", "additionalProperties": scalar }),
        Form::Sweeps => json!({
            "type": "object",
            "additionalProperties": { "anyOf": [scalar, { "type": "array", "minItems": 1 }, table(keys::RANGE)] },
        }),
        Form::Table(keys) => table(keys),
        Form::Tables(keys) => one_or_more(table(keys)),
    }
}
