//! JSON Schemas of the types that serialise in their own way.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{
    Digest, Instant, Minutes, StreamId,
    json::{Canonical, Json, Str},
};

macro_rules! schemas {
    ($($name:ident => $schema:tt)*) => {$(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Canonical => {}
    Digest => {"type": "string", "pattern": "^[0-9a-f]{64}$"}
    Instant => {"type": "string", "pattern": "^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$"}
    Json => {}
    Minutes => {"type": "integer"}
    Str => {"type": "string"}
    StreamId => {"type": "string", "minLength": 1}
}
