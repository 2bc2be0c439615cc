//! What the replay before a regrade found.

use std::collections::BTreeSet;

use operatebench_ledger::{
    Digest,
    json::{Json, Object},
};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{EvaluatorIdentity, LexicalError, Name, wire::sorted_set};

/// The replay that a correction rests on. Its verdicts are the writer's word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplayReport {
    #[serde(deserialize_with = "version_one")]
    pub(crate) schema_version: u8,
    /// Whether the run itself held up.
    pub runtime_verdict: RuntimeVerdict,
    /// Whether the old evaluator reproduced its grade, if it was asked.
    #[serde(deserialize_with = "Option::deserialize")]
    pub historical_match: Option<HistoricalMatch>,
    /// Whether the new evaluator finished.
    pub new_evaluator_grade_complete: bool,
    /// The digest of the grade that it gave.
    #[serde(deserialize_with = "Option::deserialize")]
    pub new_grade_digest: Option<Digest>,
}

/// The verdicts on a run that involve no evaluator.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RuntimeVerdict {
    /// Whether the artifact is well formed.
    pub artifact_schema_valid: bool,
    /// Whether what it refers to is present and sound.
    pub execution_bundle_valid: bool,
    /// Whether the replay agreed with the record.
    pub runtime_replay_valid: bool,
    /// What a model's provider attests, such as `not_applicable`.
    pub provider_attestation_status: Name,
    /// What the replay noted.
    #[serde(deserialize_with = "sorted_set")]
    pub finding_codes: BTreeSet<Name>,
    /// The digest of the evidence that was replayed.
    #[serde(deserialize_with = "Option::deserialize")]
    pub replayed_runtime_evidence_digest: Option<Digest>,
}

/// How the old evaluator fared on the replayed run. A diagnostic: no rule depends on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoricalMatch {
    /// The old evaluator.
    pub historical_evaluator_identity: EvaluatorIdentity,
    /// Whether it gave its stored grade again.
    pub evaluator_historical_match: Reproduction,
    /// Where the two differ, in the writer's own terms.
    pub section_differences: Object,
}

/// Whether an evaluator gave its stored grade again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Json", try_from = "Json")]
pub enum Reproduction {
    /// The evaluator gave the same grade: `true`.
    Same,
    /// The evaluator gave another grade: `false`.
    Different,
    /// The evaluator gave no grade: `"ERROR"`.
    Error,
}

impl ReplayReport {
    /// The first member that denies a sound replay and a finished grade, if any does.
    ///
    /// Such an envelope is well formed, but corrects nothing.
    pub fn failure(&self) -> Option<&'static str> {
        let verdict = &self.runtime_verdict;
        let conditions = [
            ("artifact_schema_valid", verdict.artifact_schema_valid),
            ("execution_bundle_valid", verdict.execution_bundle_valid),
            ("runtime_replay_valid", verdict.runtime_replay_valid),
            (
                "replayed_runtime_evidence_digest",
                verdict.replayed_runtime_evidence_digest.is_some(),
            ),
            ("new_evaluator_grade_complete", self.new_evaluator_grade_complete),
            ("new_grade_digest", self.new_grade_digest.is_some()),
        ];
        conditions.into_iter().find_map(|(member, holds)| (!holds).then_some(member))
    }
}

impl From<Reproduction> for Json {
    fn from(reproduction: Reproduction) -> Self {
        match reproduction {
            Reproduction::Same => true.into(),
            Reproduction::Different => false.into(),
            Reproduction::Error => "ERROR".into(),
        }
    }
}

impl TryFrom<Json> for Reproduction {
    type Error = LexicalError;

    fn try_from(value: Json) -> Result<Self, LexicalError> {
        let found = [Self::Same, Self::Different, Self::Error]
            .into_iter()
            .find(|reproduction| Json::from(*reproduction) == value);
        found.ok_or(LexicalError(r#"expected true, false or "ERROR""#))
    }
}

fn version_one<'de, D: Deserializer<'de>>(input: D) -> Result<u8, D::Error> {
    match i64::deserialize(input)? {
        1 => Ok(1),
        other => Err(de::Error::invalid_value(de::Unexpected::Signed(other), &"version 1")),
    }
}
