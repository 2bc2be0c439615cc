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

mod archive;
mod bundle;
mod checkpoint;
mod digest;
mod document;
pub mod file;
mod instant;
mod inventory;
pub mod json;
mod key;
mod merkle;
mod problem;
mod record;
#[cfg(feature = "store")]
mod store;
mod stream;
pub mod text;
mod verify;

pub use archive::{Archive, Ends, ReadError, ReadFault, Tail};
pub use bundle::{Export, ExportError, Exported};
pub use checkpoint::{Checkpoint, CheckpointError, CheckpointFileError};
pub use digest::{Digest, ParseDigestError};
pub use document::{Document, DocumentError};
pub use instant::{Instant, Minutes, ParseInstantError};
pub use key::{KeyError, KeyFileError, ParseSignatureError, PublicKey, Signature, SigningKey};
pub use problem::{Problem, ProblemCode};
pub use record::{InvalidName, MAX_RECORD_BYTES, Record, RecordError, StreamId};
#[cfg(feature = "store")]
pub use store::{Append, Imported, Ledger, WriteError};
pub use stream::{Chain, ChainError, ChainFault, Head, Stream};
pub use verify::{Family, Member, Policy, Progress, Verdict, Verification};
