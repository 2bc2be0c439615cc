//! OperateBench's run file, Artifact 8: reading it, checking it, and translating it into a log.
//!
//! The file is not signed and its digests can be computed by anyone, so nothing in it is taken on
//! trust that the rest of it, or its spec, can contradict.

mod effects;
mod error;
mod file;
mod invocation;
mod reads;
mod row;
mod schedule;
mod state;
mod stated;
mod translate;
mod walk;

pub use error::ArtifactError;
pub use file::Artifact;
pub use stated::{StatedDimension, StatedFinding, StatedGrade};
pub use translate::Translation;
