//! Canonical JSON: one byte string for each value.
//!
//! Keys are sorted by code point, nothing is padded, strings use the shortest escapes, and the
//! only numbers are 64-bit integers.
//!
//! ```
//! use operatebench_ledger::json::{self, Json};
//!
//! let value = Json::parse(r#"{ "b": [1, true], "a": "\u00e9" }"#)?;
//! assert_eq!(json::to_string(&value)?, r#"{"a":"é","b":[1,true]}"#);
//! assert!(Json::parse("1.0").is_err());
//! # Ok::<(), json::JsonError>(())
//! ```

mod canonical;
mod lanes;
mod read;
mod scan;
mod string;
#[cfg(test)]
mod tests;
mod value;
mod write;

use std::{fmt, marker::PhantomData, str::FromStr};

pub use canonical::Canonical;
pub use lanes::next_special;
pub(crate) use read::from_checked;
pub use scan::check;
pub(crate) use scan::value_end;
use serde::{Serialize, de};
pub use string::Str;
pub use value::{Json, Object};
pub(crate) use write::write_into;

use crate::Digest;

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 64;

/// Why a value or a text is not canonical JSON, or not of the expected shape.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

impl JsonError {
    fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl serde::ser::Error for JsonError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl de::Error for JsonError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}

/// Writes `value` canonically.
///
/// # Errors
/// If it holds a float, an integer beyond `i64`, a repeated or non-string key, or nests too deep.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String, JsonError> {
    let mut text = String::with_capacity(1024);
    write_into(&mut text, value)?;
    check(&text)?;
    Ok(text)
}

/// The SHA-256 of `value` as canonical JSON.
///
/// # Errors
/// As [`to_string`].
pub fn digest<T: Serialize + ?Sized>(value: &T) -> Result<Digest, JsonError> {
    to_string(value).map(Digest::of)
}

/// Reads a `T` from exactly the bytes that it is written as: nothing more, and no other spelling.
pub(crate) fn exactly<T: Serialize + de::DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let value = serde_json::from_slice(bytes).ok()?;
    (to_string(&value).ok()?.as_bytes() == bytes).then_some(value)
}

/// Deserialises a string through `T`'s [`FromStr`], for types with one written form.
pub fn parse_string<'de, D, T>(deserializer: D, expecting: &'static str) -> Result<T, D::Error>
where
    D: de::Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    deserializer.deserialize_str(Parse(expecting, PhantomData))
}

/// The visitor of [`parse_string`].
pub(crate) struct Parse<T>(pub &'static str, pub PhantomData<T>);

impl<'de, T: FromStr<Err: fmt::Display>> de::Visitor<'de> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(|cause| E::custom(format_args!("{text:?} is not valid: {cause}")))
    }

    fn visit_newtype_struct<D: de::Deserializer<'de>>(self, content: D) -> Result<T, D::Error> {
        content.deserialize_str(self)
    }
}
