//! Writing a correction without computing a digest.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{
    Digest, SigningKey,
    json::{Json, Object},
};

use crate::{
    CommonOutcome, Correction, CorrectionError, CorrectionId, EnvelopeError, EvaluatorIdentity,
    Grade, HistoricalMatch, History, Name, Provenance, Reference, ReplayReport, Reproduction,
    RuntimeVerdict, Timestamp, digests,
    envelope::{Members, Schema},
    wire::constant,
};

/// The next correction of a run, before it is signed.
///
/// The run, the parent and the old evaluator come from the [`History`]. Signing declares that the
/// run was replayed and found sound, so draft nothing for one that was not.
#[derive(Debug, Clone)]
#[must_use]
pub struct Draft<'a> {
    history: &'a History,
    evaluator: EvaluatorIdentity,
    outcome: CommonOutcome,
    results: BTreeMap<Name, Json>,
    historical_match: Option<HistoricalMatch>,
    replay_findings: BTreeSet<Name>,
    provenance: Provenance,
}

impl<'a> Draft<'a> {
    /// Starts the correction that follows `history`, in which `evaluator` finds `outcome`.
    pub fn new(history: &'a History, evaluator: EvaluatorIdentity, outcome: CommonOutcome) -> Self {
        Self {
            history,
            evaluator,
            outcome,
            results: BTreeMap::new(),
            historical_match: None,
            replay_findings: BTreeSet::new(),
            provenance: Provenance::unknown(),
        }
    }

    /// Sets one entry of the result vector. At least one is required.
    pub fn result(mut self, name: Name, value: impl Into<Json>) -> Self {
        self.results.insert(name, value.into());
        self
    }

    /// Records whether the old evaluator gave its grade again. Left out, it was not asked.
    pub fn historical_match(mut self, reproduction: Reproduction, differences: Object) -> Self {
        self.historical_match = Some(HistoricalMatch {
            historical_evaluator_identity: self.history.evaluator().clone(),
            evaluator_historical_match: reproduction,
            section_differences: differences,
        });
        self
    }

    /// Adds something that the replay noted without failing.
    pub fn replay_finding(mut self, code: Name) -> Self {
        self.replay_findings.insert(code);
        self
    }

    /// Names the build that writes. Left out, it is [`Provenance::unknown`].
    pub fn provenance(self, provenance: Provenance) -> Self {
        Self { provenance, ..self }
    }

    /// Computes the digests and signs. The same arguments give the same bytes.
    ///
    /// # Errors
    /// If the history has a fault or already holds `id`, or if the envelope could not be read
    /// back: it has no result, say, or one that nests too deep.
    pub fn sign(
        self,
        id: CorrectionId,
        created_at: Timestamp,
        reason: Reference,
        key: &SigningKey,
    ) -> Result<Correction, CorrectionError> {
        let history = self.history;
        // On top of a refused correction, a new one would be a fork.
        if let Some(fault) = history.faults().first() {
            return Err(fault.error.clone());
        }
        let correction = Correction::sign(self.members(id, created_at, reason)?, key)?;
        history.check_step(correction.envelope())?;
        Ok(correction)
    }

    fn members(
        self,
        correction_id: CorrectionId,
        created_at: Timestamp,
        reason: Reference,
    ) -> Result<Members, EnvelopeError> {
        let original = self.history.original();
        let mut grade = Grade {
            evaluator_identity: self.evaluator.clone(),
            runtime_evidence_digest: original.evidence,
            common_outcome: self.outcome,
            result_vector: self.results,
            grade_digest_sha256: Digest::ZERO,
        };
        grade.grade_digest_sha256 = digests::grade(&grade)?;
        let report = ReplayReport {
            schema_version: 1,
            runtime_verdict: RuntimeVerdict {
                artifact_schema_valid: true,
                execution_bundle_valid: true,
                runtime_replay_valid: true,
                provider_attestation_status: constant("not_applicable"),
                finding_codes: self.replay_findings,
                replayed_runtime_evidence_digest: Some(original.evidence),
            },
            historical_match: self.historical_match,
            new_evaluator_grade_complete: true,
            new_grade_digest: Some(grade.grade_digest_sha256),
        };
        Ok(Members {
            schema_version: Schema::V1,
            correction_id,
            original_artifact_digest: original.artifact,
            runtime_replay_report_digest: digests::report(&report)?,
            runtime_replay_report: report,
            old_evaluator_identity: self.history.evaluator().clone(),
            new_evaluator_identity: self.evaluator,
            new_grade_digest: grade.grade_digest_sha256,
            new_grade: grade,
            preregistration_or_correction_reference: reason,
            parent_correction_digest: self.history.tip(),
            created_at,
            provenance: self.provenance,
            external_signature: None,
        })
    }
}
