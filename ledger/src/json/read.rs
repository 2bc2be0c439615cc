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

use super::{JsonError, canonical::VERBATIM, scan::next_special};

/// Reads `text`, which must have passed [`check`](super::check), as a `T`.
pub(crate) fn from_checked<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, JsonError> {
    T::deserialize(&mut Reader { text, at: 0 })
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

    #[inline]
    fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        let start = self.at;
        Ok(match self.pass_string() {
            false => Cow::Borrowed(&self.text[start + 1..self.at - 1]),
            true => Cow::Owned(serde_json::from_str(&self.text[start..self.at])?),
        })
    }

    /// Passes the value that starts here, and gives its text.
    fn pass_value(&mut self) -> &'a str {
        let (start, mut depth) = (self.at, 0_usize);
        loop {
            match self.peek() {
                b'"' => {
                    self.pass_string();
                    continue;
                }
                b',' | b'}' | b']' if depth == 0 => break,
                0 => break,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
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

    #[inline]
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
            // Such as `RawValue`, which only its own parser can make.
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
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier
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
