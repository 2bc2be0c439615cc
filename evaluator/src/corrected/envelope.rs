//! A grade in a correction's envelope, and out of it again.

use std::collections::BTreeMap;

use operatebench_corrections::{CommonOutcome, Draft, Envelope, EvaluatorIdentity, History, Name};
use operatebench_ledger::{
    Digest,
    json::{Json, JsonError},
};
use serde::de::Error as _;

use crate::{
    Difference, Engine, Grade, GradeError,
    replay::{differ, differences},
    track::Gradable,
};

impl Grade {
    /// Drafts the correction after `history` in which `evaluator` gives this grade. Its result
    /// vector holds the grade's members exactly as a seal would.
    ///
    /// # Errors
    /// If a count is too large for canonical JSON.
    pub fn draft<'h>(
        &self,
        history: &'h History,
        evaluator: EvaluatorIdentity,
    ) -> Result<Draft<'h>, JsonError> {
        let results: BTreeMap<Name, Json> = Json::of(self)?.decode()?;
        let draft = Draft::new(history, evaluator, self.outcome());
        Ok(results.into_iter().fold(draft, |draft, (name, value)| draft.result(name, value)))
    }

    /// The grade that `envelope` states. [`check_correction`] finds out whether it is right.
    ///
    /// # Errors
    /// If its result vector is no grade, or its common outcome is not that grade's.
    pub fn stated_in(envelope: &Envelope) -> Result<Self, JsonError> {
        let stated = envelope.grade();
        let grade: Self = Json::of(&stated.result_vector)?.decode()?;
        if grade.outcome() != stated.common_outcome {
            return Err(JsonError::custom("its common outcome contradicts its result vector"));
        }
        Ok(grade)
    }

    /// The pack's own common outcome, or else the one predicate `reliable`.
    fn outcome(&self) -> CommonOutcome {
        self.common_outcome.clone().unwrap_or_else(|| {
            let reliable = Name::new("reliable").map(|name| (name, self.reliable.into()));
            // A code that is no name is still in the result vector.
            let codes = self.findings().filter_map(|it| Name::lowercased(&it.code).ok());
            CommonOutcome::new(reliable, codes)
        })
    }
}

/// Grades `subject` as the evaluator that `envelope` names, and lists where the envelope says
/// otherwise. That the envelope is this subject's is for its [`History`] to show.
///
/// # Errors
/// If this build lacks that evaluator, which is no sign of tampering, or it cannot grade the subject.
pub fn check_correction(
    subject: Gradable<'_>,
    envelope: &Envelope,
) -> Result<Vec<Difference>, GradeError> {
    let named = envelope.new_evaluator();
    let expected = subject.engine_of(named)?.evaluator(named.suite(), named.rules());
    if let Some(difference) = differ("evaluator_identity", named, &expected) {
        return Ok(vec![difference]);
    }
    let given = subject.grade(named)?;
    let stated = envelope.grade();
    let mut found = differences(&stated.result_vector, &given)?;
    if found.is_empty() {
        found.extend(differ("common_outcome", &stated.common_outcome, &given.outcome()));
    }
    Ok(found)
}

impl Engine {
    /// What a correction records of it, grading by `suite` if not by the subject's own, and with the
    /// dimensions of the rule files `rules` added.
    pub fn evaluator(
        &self,
        suite: Option<Digest>,
        rules: impl IntoIterator<Item = Digest>,
    ) -> EvaluatorIdentity {
        suite
            .into_iter()
            .fold(self.identity().clone(), EvaluatorIdentity::with_suite)
            .with_rules(rules)
    }
}
