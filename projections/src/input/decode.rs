//! A serde deserialiser over the tree, whose errors speak to the file's author.

use std::fmt;

use operatebench_ledger::json::Str;
use serde::de::{
    self, DeserializeSeed, Deserializer, Expected, IntoDeserializer, MapAccess, SeqAccess,
    Unexpected, Visitor,
};

use super::{
    Problem, instant,
    problem::join,
    tree::{Node, Value},
    unknown_name,
};

/// A problem on its way out of the tree, gathering its path as it goes.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.cause)]
pub(super) struct Misfit(pub Problem);

impl Misfit {
    fn within(mut self, step: &str, node: &Node) -> Self {
        self.0.line.get_or_insert(node.line);
        self.0.path = join(step, &self.0.path);
        self
    }
}

impl de::Error for Misfit {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Problem::new(None, cause))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "i64" => "a whole number".to_owned(),
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more".to_owned(),
            "a string" => "text".to_owned(),
            "a boolean" => "true or false".to_owned(),
            "a sequence" => "a list".to_owned(),
            other if other == "a map" || other.starts_with("struct ") => "a mapping".to_owned(),
            other => other.to_owned(),
        };
        let hint = if expected == "text" { "; put it in quotes" } else { "" };
        let found = match found {
            Unexpected::Unit => "nothing".to_owned(),
            Unexpected::Bool(flag) => format!("the boolean {flag}{hint}"),
            Unexpected::Signed(number) => format!("the number {number}{hint}"),
            Unexpected::Float(number) => format!("the number {number:?}{hint}"),
            Unexpected::Str(text) => format!("the text `{text:.100}`"),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a mapping".to_owned(),
            other => other.to_string(),
        };
        Self::custom(format_args!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Signed(number @ 0..) => Self::custom(format_args!("{number} is too large")),
            _ => Self::invalid_type(found, expected),
        }
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown_name("value", name, known.iter().copied()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown_name("key", name, known.iter().copied()))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format_args!("the key `{name}` is missing"))
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Map(mapping) => visitor.visit_map(Entries(&mapping.entries)),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        // Only where an instant is wanted: any other text stays as written, and so does its digest.
        if let Value::Text(text) = &self.value
            && let Some(instant) = instant::parse(text)
            && (&visitor as &dyn Expected).to_string().starts_with("an instant")
        {
            return visitor.visit_str(&instant.to_string());
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match self.value {
            // Derived structs would otherwise take their fields by position.
            Value::List(_) => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match &self.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            _ => Err(de::Error::custom(format_args!("expected one of {}", known.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct Items<'de>(std::iter::Enumerate<std::slice::Iter<'de, Node>>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Misfit;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Misfit> {
        let Some((index, node)) = self.0.next() else { return Ok(None) };
        seed.deserialize(node).map(Some).map_err(|error| error.within(&format!("[{index}]"), node))
    }
}

/// The entries whose values have not been read yet.
struct Entries<'de>(&'de [(Str, Node)]);

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Misfit;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Misfit> {
        let Some((key, node)) = self.0.first() else { return Ok(None) };
        let key = seed.deserialize(key.as_str().into_deserializer());
        key.map(Some).map_err(|error: Misfit| error.within("", node))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Misfit> {
        let entry = self.0.split_off_first();
        let (key, node) = entry.ok_or_else(|| <Misfit as de::Error>::custom("no value is left"))?;
        seed.deserialize(node).map_err(|error| error.within(key, node))
    }
}
