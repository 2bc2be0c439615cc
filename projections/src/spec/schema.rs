//! The JSON Schema of spec files.

use operatebench_ledger::json::Json;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::{Content, Domain, SYNTHETIC_ONLY, Spec};
use crate::{
    input::schema::{document, generator},
    scenario::{Happenings, WrittenEvent},
};

impl<P: Domain<Happening: JsonSchema> + JsonSchema> Spec<P> {
    /// The JSON Schema of its files. The rules between a file's parts are left to [`Self::load`].
    pub fn json_schema() -> Json {
        let mut generator = generator();
        let payloads = generator.root_schema_for::<P::Happening>().to_value();
        let mut schema = generator.root_schema_for::<Content<P, WrittenEvent>>().to_value();
        let top = &mut schema["properties"];
        top["schema_version"] = json!({"const": 1});
        top["operation_type"] = json!({"const": P::PACK_ID});
        top["privacy_status"] = json!({"const": SYNTHETIC_ONLY});
        let numbers = top["policy"].get_mut("properties").and_then(Value::as_object_mut);
        for number in numbers.into_iter().flatten().filter(|(_, it)| it["type"] == "integer") {
            number.1["minimum"] = 1.into();
        }
        for name in ["actors", "message_fixtures", "scenarios"] {
            top[name]["minProperties"] = 1.into();
        }
        let scenario = &mut top["scenarios"]["additionalProperties"]["properties"];
        scenario["expected_terminal"] = json!({"enum": P::TERMINALS});
        scenario["events"]["minItems"] = 1.into();

        let event = &mut scenario["events"]["items"];
        let types = P::Happening::AUTHORITIES.iter().map(|(name, _)| *name);
        let payload_of = |name| {
            let mut variants = payloads["oneOf"].as_array().into_iter().flatten();
            let payload = variants.find_map(|it| it["properties"].get(name).cloned());
            json!({
                "if": {"properties": {"type": {"const": name}}},
                "then": {"properties": {"payload": payload.unwrap_or(json!({}))}},
            })
        };
        let given =
            |key: &str| json!({"required": [key], "properties": {key: {"not": {"type": "null"}}}});
        event["oneOf"] = json!(["at", "on_action", "on_event"].map(given));
        event["allOf"] = types.clone().map(payload_of).collect();
        event["properties"]["type"] = json!({"enum": types.collect::<Value>()});
        event["properties"]["delay_minutes"]["minimum"] = 0.into();
        document(schema, P::PACK_ID)
    }
}
