//! The JSON Schema of a type, found by asking its `Deserialize` what it takes.
//!
//! So a schema cannot drift from its loader, and a pack has nothing more to derive. Whatever the
//! probing cannot establish is left open: a schema never refuses what the type accepts.

use operatebench_ledger::json::Json;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{
    instant,
    probe::{Found, Step, probe},
};

/// How far to follow a type that contains itself.
const DEEPEST: usize = 12;
const INSTANT: &str = "2000-01-01T00:00:00Z";

/// The schema of the files that deserialise as a `T`, without any rule that is checked later.
pub fn json_schema<T: DeserializeOwned>(title: &str) -> Json {
    document(schema_of::<T>(), title)
}

pub(crate) fn schema_of<T: DeserializeOwned>() -> Value {
    at(probe::<T>, &[])
}

pub(crate) fn document(mut schema: Value, title: &str) -> Json {
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = title.into();
    Json::of(&schema).expect("it has no floats, and DEEPEST bounds its nesting")
}

fn at(probe: fn(&[Step]) -> Found, path: &[Step]) -> Value {
    let then = |step| [path, &[step]].concat();
    let inner = || at(probe, &then(Step::Inner));
    let takes = |value: Value| probe(&then(Step::Offer(value))) == Found::Accepted;
    match probe(path) {
        _ if path.len() > DEEPEST => json!({}),
        Found::Optional => json!({"anyOf": [inner(), {"type": "null"}]}),
        Found::List => json!({"type": "array", "items": inner()}),
        Found::Map => json!({"type": "object", "additionalProperties": inner()}),
        Found::Struct(names) => {
            let field = |name: &&'static str| ((*name).into(), at(probe, &then(Step::Key(name))));
            let whole = example(probe, path);
            let is_required = |name: &&&str| {
                let mut rest = whole.clone();
                rest.as_object_mut().map(|fields| fields.remove(**name));
                takes(whole.clone()) && !takes(rest)
            };
            json!({
                "type": "object",
                "properties": names.iter().map(field).collect::<Map<_, _>>(),
                "required": names.iter().filter(is_required).collect::<Vec<_>>(),
                "additionalProperties": probe(&then(Step::Key(""))) != Found::Closed,
            })
        }
        Found::Enum(names) if names.iter().all(|name| takes(json!(name))) => json!({"enum": names}),
        Found::Enum(names) => {
            let (words, tags): (Vec<&str>, _) = names.iter().partition(|name| takes(json!(name)));
            let variant = |tag: &'static str| (tag.into(), at(probe, &then(Step::Key(tag))));
            let mut tagged = json!({"type": "object", "minProperties": 1, "maxProperties": 1});
            tagged["properties"] = tags.into_iter().map(variant).collect::<Map<_, _>>().into();
            if words.is_empty() { tagged } else { json!({"anyOf": [{"enum": words}, tagged]}) }
        }
        Found::Text if takes(json!("")) => json!({"type": "string"}),
        Found::Text if !takes(json!("x")) && takes(json!(INSTANT)) => {
            json!({"type": "string", "pattern": instant::PATTERN})
        }
        Found::Text => json!({"type": "string", "minLength": 1}),
        Found::Signed => json!({"type": "integer"}),
        Found::Unsigned => json!({"type": "integer", "minimum": 0}),
        Found::Boolean => json!({"type": "boolean"}),
        _ if takes(json!({})) && ![json!("x"), json!(1), json!([])].into_iter().any(takes) => {
            json!({"type": "object"})
        }
        _ => json!({}),
    }
}

/// A value that the type at `path` is likely to take.
fn example(probe: fn(&[Step]) -> Found, path: &[Step]) -> Value {
    let then = |step| [path, &[step]].concat();
    let member = |name: &&'static str| (*name, example(probe, &then(Step::Key(name))));
    let guesses = match probe(path) {
        _ if path.len() > DEEPEST => return Value::Null,
        Found::Struct(names) => return names.iter().map(member).collect(),
        Found::Enum([first, ..]) => vec![json!(first), std::iter::once(member(first)).collect()],
        _ => {
            let texts = ["x", INSTANT, &INSTANT[..10], "UTC", &"0".repeat(64)].map(Value::from);
            [[Value::Null, json!(1), json!(true), json!([]), json!({})], texts].concat()
        }
    };
    let is_taken = |guess: &Value| probe(&then(Step::Offer(guess.clone()))) == Found::Accepted;
    guesses.into_iter().find(is_taken).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use operatebench_ledger::Instant;
    use serde::Deserialize;

    use super::*;
    use crate::{Closed, Payload, Text};

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only its shape is looked at")]
    struct Sample {
        at: Instant,
        #[serde(default)]
        count: u32,
        note: Option<String>,
        states: BTreeMap<Text, Vec<Closed>>,
        #[serde(rename = "type")]
        name: Text,
        rest: Payload,
    }

    #[test]
    fn a_schema_has_the_keys_types_and_defaults_of_its_type() {
        let mut schema = schema_of::<Sample>();
        assert!(schema["properties"]["at"].take()["pattern"].is_string());
        let closed = json!({"enum": ["DISCHARGED", "CANCELLED", "BREACHED"]});
        let expected = json!({
            "type": "object",
            "properties": {
                "at": null,
                "count": {"type": "integer", "minimum": 0},
                "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
                "states": {"type": "object", "additionalProperties": {"type": "array", "items": closed}},
                "type": {"type": "string", "minLength": 1},
                "rest": {"type": "object"},
            },
            "required": ["at", "states", "type", "rest"],
            "additionalProperties": false,
        });
        assert_eq!(schema, expected);
    }
}
