//! The envelope, and the checks that it passes by itself.

use operatebench_ledger::{
    Digest,
    json::{Json, JsonError},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{
    CorrectionId, Digests, EnvelopeError, EvaluatorIdentity, Grade, Provenance, Reference,
    ReplayReport, Timestamp, digests, signature::ExternalSignature, wire::keywords,
};

keywords!(pub(crate) Schema { V1 = "operatebench.correction_envelope.v1" });

/// The members as they are written. `Option::deserialize` makes a nullable one required.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a correction envelope")]
pub(crate) struct Members {
    pub schema_version: Schema,
    pub correction_id: CorrectionId,
    pub original_artifact_digest: Digest,
    pub runtime_replay_report: ReplayReport,
    pub runtime_replay_report_digest: Digest,
    pub old_evaluator_identity: EvaluatorIdentity,
    pub new_evaluator_identity: EvaluatorIdentity,
    pub new_grade: Grade,
    pub new_grade_digest: Digest,
    pub preregistration_or_correction_reference: Reference,
    #[serde(deserialize_with = "Option::deserialize")]
    pub parent_correction_digest: Option<Digest>,
    pub created_at: Timestamp,
    pub provenance: Provenance,
    #[serde(deserialize_with = "Option::deserialize")]
    pub external_signature: Option<ExternalSignature>,
}

/// A new grade for a stored run, in the contract's form.
///
/// Holding one means that its shape and digests are sound and that it agrees with itself. That is
/// consistency, which anyone can forge; [`Self::verify`] shows who attests it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Envelope {
    pub(crate) members: Box<Members>,
    digests: Digests,
    signature_base: String,
}

impl Envelope {
    /// Reads and checks an envelope. Its layout and the order of its keys make no difference.
    ///
    /// # Errors
    /// The first check that fails, in this order: JSON, shape, report digest, grade digest, and
    /// the agreement of members that say the same thing.
    pub fn parse(text: &str) -> Result<Self, EnvelopeError> {
        Self::from_json(Json::parse(text)?)
    }

    pub(crate) fn from_json(tree: Json) -> Result<Self, EnvelopeError> {
        let members: Box<Members> = serde_path_to_error::deserialize(&tree).map_err(misshapen)?;
        let report = digests::report(&members.runtime_replay_report)?;
        if members.runtime_replay_report_digest != report {
            return Err(EnvelopeError::ReportDigest(report));
        }
        let grade = digests::grade(&members.new_grade)?;
        if [members.new_grade.grade_digest_sha256, members.new_grade_digest] != [grade; 2] {
            return Err(EnvelopeError::GradeDigest(grade));
        }
        members.check_agreement()?;
        let signature_base = digests::signature_base(&members)?;
        let envelope = digests::envelope(tree)?;
        let digests = Digests {
            report,
            grade,
            signature_base: Digest::of(&signature_base),
            envelope,
            chain_link: digests::chain_link(&members, envelope)?,
        };
        Ok(Self { members, digests, signature_base })
    }

    /// Its random id.
    pub fn id(&self) -> &CorrectionId {
        &self.members.correction_id
    }

    /// The digest of the run that it corrects.
    pub fn artifact(&self) -> Digest {
        self.members.original_artifact_digest
    }

    /// The [`Self::digest`] of the correction before it, unless it is the first.
    pub fn parent(&self) -> Option<Digest> {
        self.members.parent_correction_digest
    }

    /// The report of the replay that the correction rests on.
    pub fn report(&self) -> &ReplayReport {
        &self.members.runtime_replay_report
    }

    /// The evaluator whose grade it supersedes.
    pub fn old_evaluator(&self) -> &EvaluatorIdentity {
        &self.members.old_evaluator_identity
    }

    /// The evaluator that gave the new grade.
    pub fn new_evaluator(&self) -> &EvaluatorIdentity {
        &self.members.new_evaluator_identity
    }

    /// The new grade.
    pub fn grade(&self) -> &Grade {
        &self.members.new_grade
    }

    /// The reference to a note on why the correction was made.
    pub fn reference(&self) -> &Reference {
        &self.members.preregistration_or_correction_reference
    }

    /// When it was made, by its writer's clock. Parents order corrections; this does not.
    pub fn created_at(&self) -> Timestamp {
        self.members.created_at
    }

    /// Which build wrote it.
    pub fn provenance(&self) -> &Provenance {
        &self.members.provenance
    }

    /// The envelope digest. It is not the hash of any file that holds the envelope.
    pub fn digest(&self) -> Digest {
        self.digests.envelope
    }

    /// All five digests.
    pub fn digests(&self) -> &Digests {
        &self.digests
    }

    /// The exact text that the signature covers, for checking with another tool.
    pub fn signature_base(&self) -> &str {
        &self.signature_base
    }
}

impl Members {
    /// The envelope says four things twice. A reader must not be able to choose between them.
    fn check_agreement(&self) -> Result<(), EnvelopeError> {
        let (report, grade) = (&self.runtime_replay_report, &self.new_grade);
        let replayed = report.runtime_verdict.replayed_runtime_evidence_digest;
        let historical =
            report.historical_match.as_ref().map(|it| &it.historical_evaluator_identity);
        let (member, other) =
            if report.new_grade_digest.is_some_and(|it| it != self.new_grade_digest) {
                ("runtime_replay_report.new_grade_digest", "new_grade_digest")
            } else if grade.evaluator_identity != self.new_evaluator_identity {
                ("new_grade.evaluator_identity", "new_evaluator_identity")
            } else if historical.is_some_and(|it| *it != self.old_evaluator_identity) {
                ("historical_evaluator_identity", "old_evaluator_identity")
            } else if replayed.is_some_and(|it| it != grade.runtime_evidence_digest) {
                ("replayed_runtime_evidence_digest", "new_grade.runtime_evidence_digest")
            } else {
                return Ok(());
            };
        Err(EnvelopeError::Inconsistent { member, other })
    }
}

fn misshapen(error: serde_path_to_error::Error<JsonError>) -> EnvelopeError {
    let member = match error.path().iter().len() {
        0 => "the envelope".to_owned(),
        _ => format!("`{}`", error.path()),
    };
    EnvelopeError::Shape(format!("{member}: {}", error.inner()))
}

impl Serialize for Envelope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.members.serialize(serializer)
    }
}

/// Runs every check of [`Envelope::parse`].
impl<'de> Deserialize<'de> for Envelope {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::from_json(Json::deserialize(input)?).map_err(de::Error::custom)
    }
}
