//! The types of the fields of events, actions and reads.

use std::collections::BTreeMap;

use operatebench_ledger::{
    Instant,
    json::{Json, Str},
};
use serde::{Deserialize, Deserializer, de};

use crate::{FieldKind, FieldName, Payload, input::unknown_name, script::Value};

/// A field's type: a name such as `integer`, with `?` if it is optional, or a list of its words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    shape: Shape,
    is_optional: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Shape {
    String,
    Integer,
    Boolean,
    Instant,
    Strings,
    List,
    Map,
    OneOf(Vec<Str>),
}

const SHAPES: [(&str, Shape); 7] = [
    ("string", Shape::String),
    ("integer", Shape::Integer),
    ("boolean", Shape::Boolean),
    ("instant", Shape::Instant),
    ("strings", Shape::Strings),
    ("list", Shape::List),
    ("map", Shape::Map),
];

impl Field {
    /// How an agent is told of it. Lists and maps of anything are for events only.
    pub fn kind(&self) -> Option<FieldKind> {
        use FieldKind::*;
        let [required, optional] = match self.shape {
            Shape::String | Shape::Instant | Shape::OneOf(_) => [String, OptionalString],
            Shape::Integer => [Integer, OptionalInteger],
            Shape::Boolean => [Boolean, OptionalBoolean],
            Shape::Strings => [StringList, OptionalStringList],
            Shape::List | Shape::Map => return None,
        };
        Some(if self.is_optional { optional } else { required })
    }

    /// What it demands beyond its [`Self::kind`], in words.
    pub fn demand(&self) -> Option<String> {
        matches!(self.shape, Shape::Instant | Shape::OneOf(_)).then(|| self.in_words())
    }

    fn in_words(&self) -> String {
        match &self.shape {
            Shape::String => "text that is not empty".into(),
            Shape::Integer => "a whole number".into(),
            Shape::Boolean => "true or false".into(),
            Shape::Instant => "an instant in UTC, written as 2031-03-03T09:00:00Z is".into(),
            Shape::Strings => "a list of texts that are not empty".into(),
            Shape::List => "a list".into(),
            Shape::Map => "a map".into(),
            Shape::OneOf(words) => format!("one of {}", words.join(", ")),
        }
    }

    fn admits(&self, value: &Json) -> bool {
        match (&self.shape, value) {
            (_, Json::Null) => self.is_optional,
            (Shape::Instant, Json::Text(text)) => text.parse::<Instant>().is_ok(),
            (Shape::OneOf(words), Json::Text(text)) => words.contains(text),
            (Shape::List, Json::Array(_)) | (Shape::Map, Json::Object(_)) => true,
            _ => self.kind().is_some_and(|kind| kind.admits(value)),
        }
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let field = match Json::deserialize(deserializer)? {
            Json::Text(name) => {
                let bare = name.strip_suffix('?').unwrap_or(&name);
                let found = SHAPES.into_iter().find(|it| it.0 == bare);
                (found.map(|(_, shape)| Self { shape, is_optional: name != bare }))
                    .ok_or_else(|| unknown_name("type", bare, SHAPES.map(|it| it.0)))
            }
            Json::Array(items) if items.iter().any(|it| *it != Json::Null) => {
                let words = items.iter().filter(|it| **it != Json::Null);
                let words: Option<_> = words.map(|it| it.as_str().map(Into::into)).collect();
                let is_optional = items.contains(&Json::Null);
                (words.map(|words| Self { shape: Shape::OneOf(words), is_optional }))
                    .ok_or_else(|| "its words must be text; put them in quotes".into())
            }
            _ => Err("expected a type such as `string`, or a list of words".into()),
        };
        field.map_err(de::Error::custom)
    }
}

/// The fields of one payload.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Fields(pub BTreeMap<FieldName, Field>);

impl Fields {
    /// The first field of `payload` that does not fit, and why.
    pub fn mismatch<'a>(&'a self, payload: &'a Payload) -> Option<(&'a str, String)> {
        let unknown = payload.fields().find(|(name, _)| !self.0.contains_key(*name));
        if let Some((name, _)) = unknown {
            return Some((name, unknown_name("field", name, self.0.keys().map(|it| it.as_str()))));
        }
        self.0.iter().find_map(|(name, field)| {
            let cause = match payload.get(name) {
                None if !field.is_optional => format!("the field `{name}` is missing"),
                Some(value) if !field.admits(value) => {
                    format!("`{name}` must be {}", field.in_words())
                }
                _ => return None,
            };
            Some((name.as_str(), cause))
        })
    }

    /// `payload` as a script sees it, with `()` for each optional field that it leaves out.
    pub fn filled(&self, payload: &Payload) -> Value {
        Value::map(self.0.keys().map(|name| (name.as_str(), payload.get(name).into())))
    }
}
