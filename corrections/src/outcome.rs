//! The outcome of an episode in the terms that all evaluators share.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Name,
    wire::{keywords, sorted_set},
};

keywords! {
    /// Whether the business operation succeeded.
    pub OutcomeStatus {
        /// The evidence is sound and every predicate holds.
        Success = "SUCCESS",
        /// The evidence is sound and a predicate does not hold.
        Failure = "FAILURE",
        /// The evidence allows no verdict. This never counts as a failure.
        Error = "ERROR",
    }
}

keywords! {
    /// The verdict on one predicate.
    pub PredicateVerdict {
        /// The predicate holds.
        Pass = "PASS",
        /// The predicate does not hold.
        Fail = "FAIL",
        /// The evidence is missing, malformed or ambiguous.
        Error = "ERROR",
    }
}

impl From<bool> for PredicateVerdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Pass } else { Self::Fail }
    }
}

/// A status, with the verdicts and findings behind it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CommonOutcome {
    /// The overall result.
    pub status: OutcomeStatus,
    /// The verdict on each predicate.
    pub predicate_verdicts: BTreeMap<Name, PredicateVerdict>,
    /// What was found wrong.
    #[serde(deserialize_with = "sorted_set")]
    pub finding_codes: BTreeSet<Name>,
}

impl CommonOutcome {
    /// Derives the status: `ERROR` if any verdict is one or there are none, else `FAILURE` if any
    /// fails, else `SUCCESS`. A predicate given twice keeps its worse verdict.
    pub fn new(
        verdicts: impl IntoIterator<Item = (Name, PredicateVerdict)>,
        finding_codes: impl IntoIterator<Item = Name>,
    ) -> Self {
        let mut predicate_verdicts = BTreeMap::new();
        for (predicate, verdict) in verdicts {
            let kept = predicate_verdicts.entry(predicate).or_insert(verdict);
            *kept = verdict.max(*kept);
        }
        let status = match predicate_verdicts.values().max() {
            None | Some(PredicateVerdict::Error) => OutcomeStatus::Error,
            Some(PredicateVerdict::Fail) => OutcomeStatus::Failure,
            Some(PredicateVerdict::Pass) => OutcomeStatus::Success,
        };
        Self { status, predicate_verdicts, finding_codes: finding_codes.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use operatebench_ledger::json;

    use super::{PredicateVerdict::*, *};

    fn outcome(verdicts: &[(&str, PredicateVerdict)], codes: &[&str]) -> CommonOutcome {
        CommonOutcome::new(
            verdicts.iter().map(|(predicate, verdict)| (predicate.parse().unwrap(), *verdict)),
            codes.iter().map(|code| Name::lowercased(code).unwrap()),
        )
    }

    #[test]
    fn the_worst_verdict_decides_and_no_verdict_is_no_success() {
        let status = |verdicts| outcome(verdicts, &[]).status;
        assert_eq!(status(&[("a", Pass), ("b", Pass)]), OutcomeStatus::Success);
        assert_eq!(status(&[("a", Fail), ("b", Pass)]), OutcomeStatus::Failure);
        assert_eq!(status(&[("a", Fail), ("a", Pass)]), OutcomeStatus::Failure);
        assert_eq!(status(&[("a", Fail), ("b", Error), ("c", Pass)]), OutcomeStatus::Error);
        assert_eq!(status(&[]), OutcomeStatus::Error);
    }

    #[test]
    fn codes_are_written_in_lower_case_sorted_and_once() {
        let outcome = outcome(&[("a", Fail)], &["TOO_LATE", "NO_NOTICE", "TOO_LATE"]);
        assert_eq!(
            json::to_string(&outcome).unwrap(),
            r#"{"finding_codes":["no_notice","too_late"],"predicate_verdicts":{"a":"FAIL"},"status":"FAILURE"}"#
        );
    }
}
