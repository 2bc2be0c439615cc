//! The fields of an event or an action, before a pack has given them types.

use std::{fmt, sync::Arc};

use operatebench_ledger::json::{Json, JsonError, Object};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        self,
        value::{MapAccessDeserializer, MapDeserializer},
    },
};

/// A JSON object as its sender wrote it. An agent may send anything, so the runtime carries this
/// and the pack decodes it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Payload(Arc<Json>);

impl Payload {
    /// A payload with these fields.
    pub fn new<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        fields.into_iter().map(|(name, value)| (name.into(), value)).collect::<Object>().into()
    }

    /// Its fields, sorted by name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.object().iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The named field.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.object().get(name)
    }

    /// The named field, if it is text and not empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// Whether it has no fields.
    pub fn is_empty(&self) -> bool {
        self.object().is_empty()
    }

    /// Reads it as the variant `tag` of the enum `T`.
    ///
    /// # Errors
    /// If `T` has no such variant, or the fields are not that variant's.
    pub fn decode_as<'a, T: Deserialize<'a>>(&'a self, tag: &'a str) -> Result<T, JsonError> {
        let tagged = MapDeserializer::new(std::iter::once((tag, &*self.0)));
        T::deserialize(MapAccessDeserializer::new(tagged))
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.depth()
    }

    fn object(&self) -> &Object {
        static NONE: Object = Object::new();
        match &*self.0 {
            Json::Object(fields) => fields,
            _ => &NONE,
        }
    }
}

impl Default for Payload {
    fn default() -> Self {
        Object::new().into()
    }
}

impl From<Object> for Payload {
    fn from(fields: Object) -> Self {
        Self(Arc::new(Json::Object(fields)))
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Object(fields) => Ok(fields.into()),
            _ => Err(de::Error::custom("expected a mapping of field names to values")),
        }
    }
}

crate::__schema!(Payload => {"type": "object"});

/// Declares an enum of payloads with a struct for each type, to read with
/// [`Payload::decode_as`]. The calling crate must depend on `serde` and `schemars`.
#[macro_export]
macro_rules! payloads {
    ($(#[$meta:meta])* $enum:ident {$(
        $(#[$doc:meta])* $tag:literal => $name:ident { $($field:ident: $type:ty),* $(,)? }
    )*}) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
        pub enum $enum {
            $($(#[$doc])* #[serde(rename = $tag)] $name($name),)*
        }

        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
            #[serde(deny_unknown_fields)]
            #[non_exhaustive]
            pub struct $name {
                $(#[doc = concat!("The payload's `", stringify!($field), "`.")] pub $field: $type,)*
            }

            impl $name {
                /// Its type, as logs and specs write it.
                pub const TYPE: &str = $tag;
            }
        )*
    };
}
