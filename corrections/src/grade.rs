//! The grade that a correction gives.

use std::collections::BTreeMap;

use operatebench_ledger::{Digest, json::Json};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{CommonOutcome, EvaluatorIdentity, Name};

/// An evaluator's grade of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Grade {
    /// The evaluator that gave the grade.
    pub evaluator_identity: EvaluatorIdentity,
    /// The digest of the evidence that was graded.
    pub runtime_evidence_digest: Digest,
    /// The result in the terms that all evaluators share.
    pub common_outcome: CommonOutcome,
    /// The result in the evaluator's own terms; never empty.
    #[serde(deserialize_with = "not_empty")]
    pub result_vector: BTreeMap<Name, Json>,
    /// The digest of the other members.
    pub grade_digest_sha256: Digest,
}

fn not_empty<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<Name, Json>, D::Error> {
    let results = BTreeMap::deserialize(input)?;
    if results.is_empty() {
        return Err(de::Error::custom("at least one result is required"));
    }
    Ok(results)
}
