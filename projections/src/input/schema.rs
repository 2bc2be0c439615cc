//! JSON Schemas of the files that people write.

use operatebench_ledger::{Instant, json::Json};
use schemars::{
    JsonSchema, Schema, SchemaGenerator,
    generate::SchemaSettings,
    transform::{RecursiveTransform, RestrictFormats},
};
use serde_json::Value;

use super::instant;

/// The schema of the files that deserialise as a `T`, without any rule that is checked later.
///
/// # Panics
/// If the schema holds a float, or nests deeper than 64 levels.
pub fn json_schema<T: JsonSchema>(title: &str) -> Json {
    document(generator().into_root_schema_for::<T>().into(), title)
}

/// A generator whose schemas take an instant in every spelling that a file may have.
pub(crate) fn generator() -> SchemaGenerator {
    let in_records = Instant::json_schema(&mut SchemaGenerator::default());
    let widen_instants = RecursiveTransform(move |schema: &mut Schema| {
        if schema.get("pattern") == in_records.get("pattern") {
            schema.insert("pattern".into(), instant::PATTERN.into());
        }
    });
    SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(widen_instants)
        .with_transform(RestrictFormats::default())
        .into_generator()
}

pub(crate) fn document(mut schema: Value, title: &str) -> Json {
    schema["title"] = title.into();
    Json::of(&schema).expect("the schema of a file has no floats, and is not that deep")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::{Payload, Text};

    crate::words! {
        Closed { Discharged = "DISCHARGED", Cancelled = "CANCELLED", Breached = "BREACHED" }
    }

    #[derive(Deserialize, JsonSchema)]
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
        let mut schema = json!(json_schema::<Sample>("sample"));
        assert_eq!(schema["properties"]["at"].take()["pattern"], instant::PATTERN);
        let closed = json!({"enum": ["DISCHARGED", "CANCELLED", "BREACHED"]});
        let expected = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "sample",
            "type": "object",
            "properties": {
                "at": null,
                "count": {"type": "integer", "minimum": 0, "default": 0},
                "note": {"type": ["string", "null"]},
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
