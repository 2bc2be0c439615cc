//! A serde deserialiser over the tree, whose errors speak to the file's author.

use std::fmt;

use operatebench_ledger::{Instant, json::Str};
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

    /// The `hint` follows a number or a boolean.
    fn instead_of(expected: impl fmt::Display, found: Unexpected<'_>, hint: &str) -> Self {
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
        de::Error::custom(format_args!("expected {expected}, found {found}"))
    }
}

impl de::Error for Misfit {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Problem::new(None, cause))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::instead_of(expected, found, "")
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

impl Node {
    fn found(&self) -> Unexpected<'_> {
        match &self.value {
            Value::Null => Unexpected::Unit,
            Value::Bool(flag) => Unexpected::Bool(*flag),
            Value::Int(number) => Unexpected::Signed(*number),
            Value::Float(number) => Unexpected::Float(*number),
            Value::Text(text) => Unexpected::Str(text),
            Value::List(_) => Unexpected::Seq,
            Value::Map(_) => Unexpected::Map,
        }
    }
}

/// Defines methods that take one kind of node, and ask for it in the author's words.
macro_rules! only {
    ($($($method:ident)+: $kind:pat => $wanted:literal, $hint:literal;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            match self.value {
                $kind => self.deserialize_any(visitor),
                _ => Err(Misfit::instead_of($wanted, self.found(), $hint)),
            }
        }
    )+)*};
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Misfit;

    only! {
        deserialize_bool: Value::Bool(_) => "true or false", "";
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64:
            Value::Int(_) => "a whole number", "";
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64:
            Value::Int(0..) => "a whole number, 0 or more", "";
        deserialize_str deserialize_string: Value::Text(_) => "text", "; put it in quotes";
        deserialize_seq: Value::List(_) => "a list", "";
        deserialize_map: Value::Map(_) => "a mapping", "";
    }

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

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match &self.value {
            _ if name != Instant::SERDE_NAME => visitor.visit_newtype_struct(self),
            // Only an instant is respelt: any other text stays as written, and so does its digest.
            Value::Text(text) if let Some(instant) = instant::parse(text) => {
                visitor.visit_str(&instant.to_string())
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        // Derived structs would otherwise take their fields from a list, by position.
        self.deserialize_map(visitor)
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
        f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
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
