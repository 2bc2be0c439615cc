//! Why an envelope, a signature or a correction is refused. The codes never change.

use operatebench_ledger::{Digest, StreamId, json::JsonError};

use crate::{CorrectionId, KeyId};

/// Why a text or a draft is no sound envelope.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EnvelopeError {
    /// `malformed_json`: it is no JSON, or holds what canonical JSON cannot.
    #[error("the envelope has no canonical JSON form: {0}")]
    Json(#[from] JsonError),
    /// `malformed_envelope`: a member is missing, unknown or breaks the rule of its type.
    #[error("{0}")]
    Shape(String),
    /// `report_digest_mismatch`, with the digest that the report really has.
    #[error("the replay report or its digest was changed: the report hashes to {0}")]
    ReportDigest(Digest),
    /// `grade_digest_mismatch`, with the digest that the grade really has.
    #[error("the new grade or one of its digests was changed: the grade hashes to {0}")]
    GradeDigest(Digest),
    /// `inconsistent_envelope`: two members that must be equal are not.
    #[error("the envelope's `{member}` differs from its `{other}`")]
    #[non_exhaustive]
    Inconsistent {
        /// The first of the two members.
        member: &'static str,
        /// The member that it must equal.
        other: &'static str,
    },
}

impl EnvelopeError {
    /// The stable code that each variant's documentation gives.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Json(_) => "malformed_json",
            Self::Shape(_) => "malformed_envelope",
            Self::ReportDigest(_) => "report_digest_mismatch",
            Self::GradeDigest(_) => "grade_digest_mismatch",
            Self::Inconsistent { .. } => "inconsistent_envelope",
        }
    }
}

/// Why a key does not attest an envelope. The key id is the one that the envelope gives.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SignatureError {
    /// `unsigned_correction`: there is no signature.
    #[error("the correction is not signed, so nobody attests it")]
    Unsigned,
    /// `signer_mismatch`: the envelope names another key.
    #[error("the correction names the key {0}, which is not the key that comes with it")]
    OtherKey(KeyId),
    /// `bad_signature`: strict verification fails.
    #[error(
        "the signature in the name of {0} is not valid: it is forged, or the correction was changed"
    )]
    Invalid(KeyId),
    /// `untrusted_signer`: the signer is none of the keys given.
    #[error("the correction names the signer {0}, which is not a trusted key")]
    Untrusted(KeyId),
}

impl SignatureError {
    /// The [code](Self::code) of [`Self::Untrusted`].
    pub const UNTRUSTED: &str = "untrusted_signer";

    /// The stable code that each variant's documentation gives.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unsigned => "unsigned_correction",
            Self::OtherKey(_) => "signer_mismatch",
            Self::Invalid(_) => "bad_signature",
            Self::Untrusted(_) => Self::UNTRUSTED,
        }
    }
}

/// Why a correction cannot be stored or read, or does not count in a run's history.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CorrectionError {
    /// The envelope is unsound.
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    /// Its signature does not hold.
    #[error(transparent)]
    Signature(#[from] SignatureError),
    /// `malformed_correction`: the correction does not fit the stored form.
    #[error("{0}")]
    Storage(String),
    /// `failed_replay`: this member of the correction's report denies a sound replay.
    #[error("the correction rests on no sound replay: its `{0}` is false or null")]
    FailedReplay(&'static str),
    /// `swapped_correction`: the correction is for another run, which has this digest.
    #[error("the correction belongs to another run, whose digest is {0}")]
    OtherArtifact(Digest),
    /// `swapped_correction`: the correction grades other evidence, which has this digest.
    #[error("the correction grades other evidence than this run's, with the digest {0}")]
    OtherEvidence(Digest),
    /// `swapped_correction`: the correction is stored with this other episode.
    #[error("the correction is stored with another episode, {0}")]
    OtherEpisode(StreamId),
    /// `swapped_correction`: the correction belongs at this position, but is stored at another.
    #[error("the correction is number {0} in its chain, but is stored at another position")]
    Misplaced(usize),
    /// `repeated_correction`: the same envelope occurs twice.
    #[error("the same correction occurs more than once")]
    RepeatedEnvelope,
    /// `repeated_correction_id`: an earlier correction has this id.
    #[error("an earlier correction already has the id {0}")]
    RepeatedId(CorrectionId),
    /// `second_root`: this correction and another both have no parent.
    #[error("more than one correction claims to be the first")]
    SecondRoot,
    /// `forked_correction`: another correction has this parent too.
    #[error("the chain forks: more than one correction follows {0}")]
    Fork(Digest),
    /// `orphaned_correction`: no correction has the digest that it names as its parent.
    #[error("the correction follows {0}, which is missing or unreadable")]
    Orphan(Digest),
    /// `refused_parent`: the correction's parent, which has this digest, does not count.
    #[error("the correction follows {0}, which was refused")]
    RefusedParent(Digest),
    /// `incoherent_evaluator_step`: its old evaluator did not give the grade before it.
    #[error("the correction supersedes a grade by {claimed}, but that grade is by {actual}")]
    #[non_exhaustive]
    IncoherentStep {
        /// The old evaluator that it names.
        claimed: String,
        /// The evaluator of the grade before it.
        actual: String,
    },
}

impl CorrectionError {
    /// The stable code that each variant's documentation gives.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Envelope(error) => error.code(),
            Self::Signature(error) => error.code(),
            Self::Storage(_) => "malformed_correction",
            Self::FailedReplay(_) => "failed_replay",
            Self::OtherArtifact(_)
            | Self::OtherEvidence(_)
            | Self::OtherEpisode(_)
            | Self::Misplaced(_) => "swapped_correction",
            Self::RepeatedEnvelope => "repeated_correction",
            Self::RepeatedId(_) => "repeated_correction_id",
            Self::SecondRoot => "second_root",
            Self::Fork(_) => "forked_correction",
            Self::Orphan(_) => "orphaned_correction",
            Self::RefusedParent(_) => "refused_parent",
            Self::IncoherentStep { .. } => "incoherent_evaluator_step",
        }
    }
}
