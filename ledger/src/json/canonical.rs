//! JSON kept as its canonical text, for values that are carried and hashed more than read.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use super::{JsonError, check, to_string};
use crate::Digest;

/// Tells the canonical writer to copy the text as it stands.
pub(super) const VERBATIM: &str = "$operatebench::Canonical";

/// The text of one canonical JSON value. Cheap to clone; equal texts mean equal values.
///
/// It deserialises only straight from JSON text, so not inside a tagged or flattened type.
#[derive(Clone)]
pub struct Canonical(Arc<RawValue>);

impl Canonical {
    /// Writes `value` canonically.
    ///
    /// # Errors
    /// As [`to_string`].
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Result<Self, JsonError> {
        Ok(Self(RawValue::from_string(to_string(value)?)?.into()))
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        self.0.get()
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
        Ok(serde_json::from_str(self.as_str())?)
    }
}

impl PartialEq for Canonical {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Canonical {}

impl fmt::Debug for Canonical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Canonical {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(VERBATIM, &*self.0)
    }
}

impl<'de> Deserialize<'de> for Canonical {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        check(raw.get()).map_err(de::Error::custom)?;
        Ok(Self(raw.into()))
    }
}
