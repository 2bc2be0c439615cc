//! Which build wrote a correction.

use std::fmt;

use operatebench_ledger::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    Name, SourceRevision,
    wire::{constant, keywords},
};

keywords!(Schema { V1 = "operatebench.required_local_provenance.v1" });

/// The writer of a correction and the source that it was built from.
///
/// The contract requires every member, so what a build cannot know is stored as all zeros.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    schema_version: Schema,
    writer_identity: Name,
    source_revision: SourceRevision,
    source_tree_digest_sha256: Digest,
}

impl Provenance {
    /// This library as the writer, built from `revision`, whose
    /// [`source_tree_digest`](crate::source_tree_digest) is `source_tree`.
    pub fn new(revision: Option<SourceRevision>, source_tree: Option<Digest>) -> Self {
        Self {
            schema_version: Schema::V1,
            writer_identity: constant("operatebench.rust.correction_writer.v1"),
            source_revision: revision.unwrap_or_else(SourceRevision::zero),
            source_tree_digest_sha256: source_tree.unwrap_or(Digest::ZERO),
        }
    }

    /// This library as the writer, from a build that knows nothing of its source.
    pub fn unknown() -> Self {
        Self::new(None, None)
    }

    /// Names another program as the writer.
    #[must_use]
    pub fn written_by(self, writer_identity: Name) -> Self {
        Self { writer_identity, ..self }
    }

    /// The program that wrote the correction.
    pub fn writer(&self) -> &Name {
        &self.writer_identity
    }

    /// The commit that it was built from, if known.
    pub fn revision(&self) -> Option<&SourceRevision> {
        Some(&self.source_revision).filter(|revision| **revision != SourceRevision::zero())
    }

    /// The digest of its source tree, if known.
    pub fn source_tree(&self) -> Option<Digest> {
        Some(self.source_tree_digest_sha256).filter(|digest| *digest != Digest::ZERO)
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let revision = self.revision().map_or("unknown", SourceRevision::as_str);
        let tree = self.source_tree().map_or("unknown".into(), |digest| digest.to_string());
        write!(f, "{}, revision {revision}, source tree {tree}", self.writer_identity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_unknown_is_stored_as_zeros_and_shown_as_unknown() {
        let unknown = Provenance::unknown().written_by(constant("tool"));
        assert_eq!(unknown.source_revision.as_str(), format!("git_sha1_{}", "0".repeat(40)));
        assert_eq!(unknown.source_tree_digest_sha256, Digest::ZERO);
        assert_eq!(unknown.to_string(), "tool, revision unknown, source tree unknown");
    }

    #[test]
    fn what_is_known_reads_back() {
        let revision = SourceRevision::of_commit(&"a".repeat(40)).unwrap();
        let known = Provenance::new(Some(revision.clone()), Some(Digest::of("tree")));
        assert_eq!(known.revision(), Some(&revision));
        assert_eq!(known.source_tree(), Some(Digest::of("tree")));
    }
}
