//! A deserializer that walks into a type along a path, and fails with what it finds there.

use std::fmt::Display;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor,
    value::MapAccessDeserializer,
};
use serde_json::Value;

#[derive(Clone)]
pub(super) enum Step {
    /// Into an option, a list's item or a map's value.
    Inner,
    /// Into a field or a variant.
    Key(&'static str),
    /// Last: give this value.
    Offer(Value),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{self:?}")]
pub(super) enum Found {
    Text,
    Signed,
    Unsigned,
    Boolean,
    Optional,
    List,
    Map,
    Struct(&'static [&'static str]),
    Enum(&'static [&'static str]),
    Accepted,
    /// The struct refuses unknown keys.
    Closed,
    Other,
}

impl de::Error for Found {
    fn custom<T: Display>(_: T) -> Self {
        Self::Other
    }

    fn unknown_field(_: &str, _: &'static [&'static str]) -> Self {
        Self::Closed
    }
}

pub(super) fn probe<T: DeserializeOwned>(path: &[Step]) -> Found {
    enter(std::marker::PhantomData::<T>, path)
}

/// Never lets the value be built, so the types around it need no other.
fn enter<'de>(seed: impl DeserializeSeed<'de>, path: &[Step]) -> Found {
    let built = match path {
        [Step::Offer(value)] => seed.deserialize(value.clone()).map_err(|_| Found::Other),
        _ => seed.deserialize(Probe(path)),
    };
    built.err().unwrap_or(Found::Accepted)
}

struct Probe<'p>(&'p [Step]);

/// The one entry of a map, the one item of a list, or the content of an option.
struct Only<'p>(Option<&'static str>, &'p [Step]);

impl<'de> MapAccess<'de> for Only<'_> {
    type Error = Found;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Found> {
        match self.0 {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => seed.deserialize(AnyKey).map(Some),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Found> {
        Err(enter(seed, self.1))
    }
}

impl<'de> de::SeqAccess<'de> for Only<'_> {
    type Error = Found;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Found> {
        Err(enter(seed, self.1))
    }
}

/// Presents the content of an option or a newtype as a seed.
struct Within<V>(V, bool);

impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Within<V> {
    type Value = V::Value;

    fn deserialize<D: Deserializer<'de>>(self, content: D) -> Result<V::Value, D::Error> {
        let Self(visitor, is_option) = self;
        if is_option { visitor.visit_some(content) } else { visitor.visit_newtype_struct(content) }
    }
}

type Names = &'static [&'static str];

/// Defines the methods of a deserializer that take only a visitor.
macro_rules! methods {
    ($($($name:ident)+ => |$this:pat_param, $visitor:pat_param| $body:expr;)*) => {$($(
        fn $name<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value, Found> {
            let $this = self;
            $body
        }
    )+)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Found;

    methods! {
        deserialize_any => |_, _| Err(Found::Other);
        deserialize_str deserialize_string => |_, _| Err(Found::Text);
        deserialize_bool => |_, _| Err(Found::Boolean);
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 => |_, _| Err(Found::Signed);
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 => |_, _| Err(Found::Unsigned);
        deserialize_option => |Probe(path), visitor| {
            Err(enter(Within(visitor, true), path.get(1..).ok_or(Found::Optional)?))
        };
        deserialize_seq => |Probe(path), visitor| {
            visitor.visit_seq(Only(None, path.get(1..).ok_or(Found::List)?))
        };
        deserialize_map => |Probe(path), visitor| {
            visitor.visit_map(Only(None, path.get(1..).ok_or(Found::Map)?))
        };
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Found> {
        Err(enter(Within(visitor, false), self.0))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Found> {
        let [Step::Key(name), rest @ ..] = self.0 else { return Err(Found::Struct(names)) };
        visitor.visit_map(Only(Some(name), rest))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Found> {
        let [Step::Key(name), rest @ ..] = self.0 else { return Err(Found::Enum(names)) };
        visitor.visit_enum(MapAccessDeserializer::new(Only(Some(name), rest)))
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

/// A key for a map, whether its keys are names or words.
struct AnyKey;

impl<'de> Deserializer<'de> for AnyKey {
    type Error = Found;

    methods! {
        deserialize_any => |_, visitor| visitor.visit_str("x");
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Found> {
        visitor.visit_enum((*names.first().ok_or(Found::Other)?).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
