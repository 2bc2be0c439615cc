//! JSON kept as its canonical text, for values that are carried and hashed more than read.

use std::{borrow::Cow, fmt, ops::Range, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::{JsonError, check, from_checked, read::members, to_string};
use crate::Digest;

/// Tells the canonical writer and reader to pass the text on as it stands.
pub(super) const VERBATIM: &str = "$operatebench::Canonical";

/// The text of one canonical JSON value. Cheap to clone; equal texts mean equal values.
///
/// It deserialises only straight from JSON text, so not inside a tagged or flattened type.
#[derive(Clone)]
pub struct Canonical(Text);

#[derive(Clone)]
enum Text {
    Own(Arc<str>),
    /// A part of a stream's text.
    Part(Arc<(Arc<String>, Range<usize>)>),
}

impl<T: Into<Arc<str>>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::Own(text.into())
    }
}

impl PartialEq for Canonical {
    fn eq(&self, other: &Self) -> bool {
        let (own, other) = (self.as_str(), other.as_str());
        std::ptr::eq(own, other) || own == other
    }
}

impl Eq for Canonical {}

impl Canonical {
    /// Writes `value` canonically.
    ///
    /// # Errors
    /// As [`to_string`].
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Result<Self, JsonError> {
        Ok(Self(to_string(value)?.into()))
    }

    /// The canonical text.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Text::Own(text) => text,
            Text::Part(part) => &part.0[part.1.clone()],
        }
    }

    /// Drops its own copy of its text, if `whole` has that `within`.
    pub(crate) fn share(&mut self, whole: &Arc<String>, within: Range<usize>) {
        let (text, start) = (self.as_str(), within.start);
        if let Some(at) = memchr::memmem::find(whole[within].as_bytes(), text.as_bytes()) {
            self.0 = Text::Part(Arc::new((whole.clone(), start + at..start + at + text.len())));
        }
    }

    /// The SHA-256 of the text.
    pub fn digest(&self) -> Digest {
        Digest::of(self.as_str())
    }

    /// Reads the value as a `T`.
    ///
    /// # Errors
    /// If it has another shape.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, JsonError> {
        from_checked(self.as_str())
    }

    /// The value's keys in order, if it is an object.
    pub fn keys(&self) -> Option<impl Iterator<Item = Cow<'_, str>>> {
        Some(members(self.as_str())?.map(|(key, _)| key))
    }

    /// Reads only the value that the keys of `path` lead to, if there is one and it is a `T`.
    pub fn find<'a, T: Deserialize<'a>>(&'a self, path: &[&str]) -> Option<T> {
        let member = |text, wanted: &&str| Some(members(text)?.find(|(key, _)| key == wanted)?.1);
        from_checked(path.iter().try_fold(self.as_str(), member)?).ok()
    }
}

impl fmt::Debug for Canonical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Canonical {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(VERBATIM, &Verbatim(self.as_str()))
    }
}

struct Verbatim<'a>(&'a str);

impl Serialize for Verbatim<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Inside `VERBATIM` the canonical writer is not human-readable, and copies strings as is.
        if !serializer.is_human_readable() {
            return serializer.serialize_str(self.0);
        }
        serde_json::from_str::<&RawValue>(self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Canonical {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(VERBATIM, Take)
    }
}

struct Take;

impl<'de> de::Visitor<'de> for Take {
    type Value = Canonical;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON text")
    }

    /// Takes checked text, which only the canonical reader sends: JSON itself has no bytes.
    fn visit_borrowed_bytes<E: de::Error>(self, text: &'de [u8]) -> Result<Canonical, E> {
        Ok(Canonical(simdutf8::basic::from_utf8(text).map_err(E::custom)?.into()))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Canonical, D::Error> {
        let raw = Box::<RawValue>::deserialize(inner)?;
        check(raw.get()).map_err(de::Error::custom)?;
        Ok(Canonical(raw.get().into()))
    }
}
