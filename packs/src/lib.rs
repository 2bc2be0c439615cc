//! The write side: a domain-neutral runtime, and the operations that agents run on it.
//!
//! A [`Run`] is a state machine without I/O. It yields an [`Observation`], takes an
//! [`Outcome`](operatebench_projections::Outcome) and writes records. A [`Pack`] supplies the
//! business rules as a [`World`]. Nothing here grades.
//!
//! ```
//! use operatebench_ledger::{Digest, StreamId};
//! use operatebench_packs::{Maintenance, Pack, Run, SelfCheck, runtime_version};
//! use operatebench_projections::{AgentIdentity, AgentKind, EnginePin, Opening, Outcome};
//!
//! let operation = Maintenance.load(&Maintenance.builtin_specs()[0].source()?)?;
//! let opening = Opening::new(
//!     operation.setting("V1").ok_or("no such scenario")?,
//!     AgentIdentity::new("idle", AgentKind::External),
//!     EnginePin { version: "1.0.0".into(), digest: Digest::ZERO },
//!     runtime_version(),
//! );
//! let mut run = Run::start(operation, StreamId::new("opinst_example")?, opening)?;
//! while let Some(observation) = run.observation() {
//!     assert_eq!(observation.phase, "ACTIVE");
//!     run.answer(Outcome::wait("someone will see to it", &["visit_followup_due"], None))?;
//! }
//! assert_eq!(run.finish(SelfCheck::Run)?.head().count, 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builtin;
mod folder;
mod kit;
mod pack;
mod runtime;
mod tracks;
mod variant;

pub use builtin::{
    commerce::Commerce, commerce_profiles::CommerceProfiles, compliance::Compliance,
    compliance_profiles::ComplianceProfiles, maintenance::Maintenance,
};
pub use folder::FolderPack;
pub use pack::{
    Agent, BuiltinAgent, BuiltinSpec, Operation, Pack, PackInfo, Playable, PublishedSpec, Stage,
};
pub use runtime::StateFold;
pub use runtime::{
    Change, Commit, Context, Decision, Given, Observation, Rejection, Run, RunError, SelfCheck,
    Served, Then, WakingEvent, World, ensure, execute, fold_state, require, runtime_version,
    runtime_version_in,
};
pub use tracks::{boundary, systembench as suite};
pub use variant::{Recipe, Variant};
