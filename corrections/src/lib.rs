//! Signed corrections under the correction-digest contract.
//!
//! A wrong grade is never edited. A correction gives the stored run a new one, and names the run,
//! the evaluator that it supersedes and the correction before it, all by digest. This crate writes
//! and checks corrections. It needs no store, reads no clock, and grades nothing: whether a new
//! grade is right is for an evaluator to say.
//!
//! | To | Use |
//! |---|---|
//! | check one envelope and its signer | [`Envelope::parse`], [`Envelope::attested_by`] |
//! | find the grade that counts | [`History`] |
//! | write the next correction | [`Draft`] |
//! | keep one in a ledger | [`Correction::to_stream`], [`Correction::read`], [`Slot`] |
//!
//! ```
//! use operatebench_corrections::{
//!     CommonOutcome, CorrectionId, Draft, EvaluatorIdentity, History, Original, OutcomeStatus,
//!     PredicateVerdict,
//! };
//! use operatebench_ledger::{Digest, SigningKey, Stream};
//!
//! let mut episode = Stream::new("opinst_1".parse()?);
//! episode.append(None, "notice.failed", &())?;
//! episode.append(None, "seal.graded", &"reliable")?;
//! let old = EvaluatorIdentity::of_engine("0.9.0", Digest::of("the old manifest"))?;
//! let original = Original::of_episode(&episode, old).expect("it is sealed");
//!
//! // The maintainer grades the episode again, and signs what the new engine finds.
//! let key = SigningKey::generate()?;
//! let history = History::new(original.clone());
//! let new = EvaluatorIdentity::of_engine("1.0.0", Digest::of("the new manifest"))?;
//! let outcome = CommonOutcome::new(
//!     [("reliable".parse()?, PredicateVerdict::Fail)],
//!     ["notice_undelivered".parse()?],
//! );
//! let correction = Draft::new(&history, new, outcome).result("reliable".parse()?, false).sign(
//!     CorrectionId::from_bytes([7; 16]), // random in real use
//!     std::time::SystemTime::now().into(),
//!     "grading-note:7".parse()?,
//!     &key,
//! )?;
//! let stored = correction.to_stream(&history.next_slot(episode.id())?)?;
//!
//! // The auditor has both streams and the maintainer's public key.
//! let history = History::of_streams(original, episode.id(), [&stored]);
//! assert!(history.faults().is_empty());
//! let effective = history.effective_trusting(&[key.public_key()]).expect("one counts").envelope();
//! assert_eq!(effective.new_evaluator().engine_version(), Some("1.0.0"));
//! assert_eq!(effective.grade().common_outcome.status, OutcomeStatus::Failure);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod digests;
mod draft;
mod envelope;
mod error;
mod grade;
mod history;
mod identity;
mod lexical;
mod outcome;
mod provenance;
mod report;
mod signature;
mod source_tree;
mod storage;
mod timestamp;
mod wire;

pub use digests::Digests;
pub use draft::Draft;
pub use envelope::Envelope;
pub use error::{CorrectionError, EnvelopeError, SignatureError};
pub use grade::Grade;
pub use history::{Fault, History, Original};
pub use identity::{EvaluatorIdentity, Requirement};
pub use lexical::{Compatible, CorrectionId, FieldPath, KeyId, Name, Reference, SourceRevision};
pub use outcome::{CommonOutcome, OutcomeStatus, PredicateVerdict};
pub use provenance::Provenance;
pub use report::{HistoricalMatch, ReplayReport, Reproduction, RuntimeVerdict};
pub use signature::Correction;
pub use source_tree::{TreeEntry, TreeError, source_tree_digest};
pub use storage::Slot;
pub use timestamp::Timestamp;
pub use wire::LexicalError;
