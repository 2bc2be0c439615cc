//! Append-only, hash-chained streams of canonical JSON records.
//!
//! This crate knows nothing about episodes: a ledger holds streams, and a stream holds records.
//!
//! ```
//! use operatebench_ledger::{Stream, StreamId};
//!
//! let mut orders = Stream::new(StreamId::new("orders")?);
//! orders.append(None, "order.placed", &["tea", "milk"])?;
//! orders.append(None, "seal.closed", &())?;
//!
//! // Whoever is handed the bytes can check them.
//! let mut copy = Stream::new(orders.id().clone());
//! for record in orders.records() {
//!     copy.push(record.text().as_bytes())?;
//! }
//! assert_eq!(copy.head(), orders.head());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod digest;
mod document;
pub mod file;
mod instant;
pub mod json;
mod key;
mod record;
mod stream;
pub mod text;

pub use digest::{Digest, ParseDigestError};
pub use document::{Document, DocumentError};
pub use instant::{Instant, Minutes, ParseInstantError};
pub use key::{KeyError, KeyFileError, ParseSignatureError, PublicKey, Signature, SigningKey};
pub use record::{InvalidName, MAX_RECORD_BYTES, Record, RecordError, StreamId};
pub use stream::{Chain, ChainError, ChainFault, Head, Stream};
