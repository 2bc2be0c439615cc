//! JSON as Python reads and writes it, for the formats whose fingerprints were defined that way.
//!
//! Unlike the ledger's JSON it has floats, which differ from integers, and integers of any size.
//! The canonical form has no whitespace, sorts keys by code point, and spells a float as `repr` does.
//!
//! ```
//! use operatebench_projections::pyjson::Value;
//!
//! let value = Value::parse(r#"{"b": [900, 9e2, 0.00001], "a": null}"#)?;
//! assert_eq!(value.canonical(), r#"{"a":null,"b":[900,900.0,1e-05]}"#);
//! assert_eq!(value.to_string(), "{'b': [900, 900.0, 1e-05], 'a': None}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod display;
mod read;
#[cfg(test)]
mod tests;
mod value;
mod write;

use std::fmt;

use operatebench_ledger::Digest;
pub use read::Reader;
pub use read::SyntaxError;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
pub use value::{Object, Value};
pub(crate) use write::AsGiven;
use write::float_text;
pub use write::{Indenter, compact};

/// The SHA-256 of a canonical text, written `sha256:` and 64 hex digits. It is unkeyed, so it
/// shows accidents and not forgeries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(Digest);

impl From<Digest> for Fingerprint {
    fn from(digest: Digest) -> Self {
        Self(digest)
    }
}

impl Fingerprint {
    /// The hash itself.
    pub fn digest(self) -> Digest {
        self.0
    }

    /// Whether `claim` is this fingerprint, written out.
    pub fn is(&self, claim: &Value) -> bool {
        claim.as_str() == Some(&self.to_string())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<Fingerprint> for Value {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string().into()
    }
}

/// Deserialises a number from JSON text with correct rounding, which `serde_json` does not promise.
///
/// # Errors
/// If the input is no number.
pub fn exact_float<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let text = <&RawValue>::deserialize(deserializer)?.get();
    text.parse().map_err(|_| de::Error::custom(format_args!("expected a number, found {text:.60}")))
}
