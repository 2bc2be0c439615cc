//! A serde deserialiser for text that is known to be canonical. It checks nothing a second time,
//! which is most of what a general parser does.

use std::borrow::Cow;

use serde::{
    Deserialize, Deserializer,
    de::{
        self, DeserializeSeed, MapAccess, SeqAccess, Visitor,
        value::{CowStrDeserializer, MapAccessDeserializer},
    },
};

use super::{JsonError, canonical::VERBATIM, lanes::container_end, next_special};

/// Reads `text`, which must have passed [`check`](super::check), as a `T`.
pub(crate) fn from_checked<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, JsonError> {
    T::deserialize(&mut Reader { text, at: 0 })
}

/// The key and the text of each member of `text`, which must have been checked, if it is an object.
pub(super) fn members(text: &str) -> Option<impl Iterator<Item = (Cow<'_, str>, &str)>> {
    let mut reader = text.starts_with('{').then_some(Reader { text, at: 1 })?;
    Some(std::iter::from_fn(move || {
        let key = reader.has_next().then(|| reader.string())?.ok()?;
        reader.at += ":".len();
        Some((key, reader.pass_value()))
    }))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Passes the string that starts here, and says whether it has an escape.
    #[inline]
    fn pass_string(&mut self) -> bool {
        let mut escaped = false;
        loop {
            self.at = next_special(self.text.as_bytes(), self.at + 1);
            let more = self.peek() == b'\\';
            self.at += 1;
            if !more {
                return escaped;
            }
            escaped = true;
        }
    }

    /// Takes the string that starts here, if one does and it has no escape.
    #[inline]
    fn plain_string(&mut self) -> Option<&'a str> {
        let start = (self.peek() == b'"').then_some(self.at + 1)?;
        let end = next_special(self.text.as_bytes(), start);
        let text = self.text.get(start..end).filter(|_| self.text.as_bytes()[end] == b'"')?;
        self.at = end + 1;
        Some(text)
    }

    fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        let start = self.at;
        Ok(match self.pass_string() {
            false => Cow::Borrowed(&self.text[start + 1..self.at - 1]),
            true => Cow::Owned(serde_json::from_str(&self.text[start..self.at])?),
        })
    }

    /// Passes the value that starts here, and gives its text.
    fn pass_value(&mut self) -> &'a str {
        let start = self.at;
        match self.peek() {
            b'"' => _ = self.pass_string(),
            b'{' | b'[' => self.at = container_end(self.text.as_bytes(), start),
            _ => {
                while !matches!(self.peek(), b',' | b'}' | b']' | 0) {
                    self.at += 1;
                }
            }
        }
        &self.text[start..self.at]
    }

    /// Hands the items of the array or object that starts here to `visit`, which must take all.
    #[inline]
    fn container<T>(
        &mut self,
        visit: impl FnOnce(&mut Self) -> Result<T, JsonError>,
    ) -> Result<T, JsonError> {
        self.at += 1;
        let value = visit(self)?;
        if self.has_next() {
            return Err(JsonError::new("there are more items than expected"));
        }
        self.at += 1;
        Ok(value)
    }

    #[inline]
    fn has_next(&mut self) -> bool {
        let next = self.peek();
        self.at += usize::from(next == b',');
        !matches!(next, b'}' | b']')
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = JsonError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        match self.peek() {
            b'"' => match self.string()? {
                Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
                Cow::Owned(text) => visitor.visit_string(text),
            },
            b'{' => self.container(|reader| visitor.visit_map(reader)),
            b'[' => self.container(|reader| visitor.visit_seq(reader)),
            _ => match self.pass_value() {
                "null" => visitor.visit_unit(),
                "true" => visitor.visit_bool(true),
                "false" => visitor.visit_bool(false),
                digits => match digits.parse().map_err(JsonError::new)? {
                    negative @ ..0 => visitor.visit_i64(negative),
                    number => visitor.visit_u64(number.unsigned_abs()),
                },
            },
        }
    }

    /// Keys and names are most of a record, and this spares each the code for other values.
    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        match self.plain_string() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        if self.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.at += "null".len();
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        match name {
            VERBATIM => visitor.visit_borrowed_bytes(self.pass_value().as_bytes()),
            // Only serde_json's own parser can make its private types, such as `RawValue`.
            _ if name.starts_with("$serde_json") => {
                let mut parser = serde_json::Deserializer::from_str(self.pass_value());
                Ok(parser.deserialize_newtype_struct(name, visitor)?)
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        match self.peek() {
            b'{' => self.container(|reader| visitor.visit_map(reader)),
            // Derived structs would otherwise take an array's items as their fields.
            _ => Err(de::Error::invalid_type(de::Unexpected::Other("no object"), &visitor)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        match self.peek() {
            b'"' => visitor.visit_enum(CowStrDeserializer::new(self.string()?)),
            b'{' => self.container(|reader| visitor.visit_enum(MapAccessDeserializer::new(reader))),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        self.pass_value();
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map
    }
}

impl<'de> SeqAccess<'de> for Reader<'de> {
    type Error = JsonError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, JsonError> {
        self.has_next().then(|| seed.deserialize(self)).transpose()
    }
}

impl<'de> MapAccess<'de> for Reader<'de> {
    type Error = JsonError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, JsonError> {
        self.next_element_seed(seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, JsonError> {
        self.at += ":".len();
        seed.deserialize(self)
    }
}
