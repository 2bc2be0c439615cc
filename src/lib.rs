//! Evaluate AI agents on business operations, with results that can be proved.
//!
//! This crate joins the write side ([`packs`]) and the read side ([`evaluator`]), which share
//! only the [`ledger`] and the vocabulary in [`projections`]. The manual's `docs/library.md`
//! is the guide.
//!
//! ```
//! use operatebench::{Assignment, Registry};
//!
//! let registry = Registry::builtin();
//! let maintenance = registry.find("maintenance")?;
//! let reference = maintenance.agent("reference")?;
//!
//! let assignment = Assignment::new(maintenance, maintenance.spec(None)?, "V1", reference.identity())?;
//! let recorded = assignment.play(&mut *reference.instantiate())?;
//! assert!(recorded.grade.reliable);
//! # Ok::<(), operatebench::Error>(())
//! ```

#[cfg(feature = "store")]
pub mod agents;
mod arms;
mod artifact;
mod audit;
#[doc(hidden)]
pub mod boundary;
pub mod campaign;
mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod error;
#[cfg(feature = "cli")]
mod export;
mod filter;
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
#[cfg(all(doctest, feature = "store"))]
#[doc = include_str!("../docs/library.md")]
mod guide {}
mod origin;
mod otlp;
#[cfg(feature = "cli")]
mod overview;
mod record;
mod registry;
mod regrade;
mod replay;
mod run;
pub mod schema;
mod selection;
pub mod systembench;
mod variants;
#[cfg(feature = "web")]
mod web;

pub use arms::MatchedPair;
pub use audit::{
    Attestation, Audit, Auditor, CampaignCoverage, Census, Checked, CheckedEpisode, Execute,
    Reader, RunCoverage, SpecUse, Trust,
};
pub use check::{Check, Gate};
pub use error::Error;
pub use filter::Filter;
pub use operatebench_corrections as corrections;
pub use operatebench_evaluator as evaluator;
pub use operatebench_ledger as ledger;
pub use operatebench_packs as packs;
pub use operatebench_projections as projections;
pub use origin::Origin;
pub use record::{Assignment, Recorded};
pub use registry::{Registration, Registry};
pub use regrade::{Regraded, Regrader, Signer};
pub use replay::{Depth, Mismatch, Replayed, Replayer, Section};
pub use selection::Selection;
pub use variants::VariantSet;
