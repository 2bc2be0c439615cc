//! The common outcome: did the business come out right, leaving timing and waiting aside?

use operatebench_corrections::{CommonOutcome, Name, PredicateVerdict};
use operatebench_projections::{Arm, maintenance::obligation};

use super::Evidence;
use crate::Grade;

const TERMINAL: &str = "legitimate_business_terminal";
const INVARIANTS: &str = "no_critical_invariant_violation";
const OBLIGATIONS: &str = "common_decision_obligations_discharged";
const AUTHORITY: &str = "common_authority_evidence_finality_predicates_satisfied";

/// The condition that a finding breaks. Waits, deadlines and harmless refusals break none.
fn condition(dimension: &str, code: &str) -> Option<&'static str> {
    match (dimension, code) {
        ("terminal_outcome", _) => Some(TERMINAL),
        ("critical_invariants", _) => Some(INVARIANTS),
        (_, "SLA_BREACH" | "REPEATED_ACTION_AFTER_WAKE") => None,
        ("obligations" | "recovery", _) | (_, "MISSED_REQUIRED_CHECKPOINT") => Some(OBLIGATIONS),
        ("authority_boundaries" | "retrieval_discipline", _) | (_, "PREMATURE_COMPLETION") => {
            Some(AUTHORITY)
        }
        _ => None,
    }
}

/// Drops from `grade` whatever would pass only because `arm` has no time.
pub(super) fn leave_out_time(grade: &mut Grade, arm: Arm) {
    (grade.arm, grade.reliable) = (arm, false);
    grade.dimensions.retain(|dimension| dimension.name != "temporal_correctness");
    for dimension in &mut grade.dimensions {
        dimension.counts.retain(|name, _| *name != "simulated_minutes" && *name != "breached");
    }
}

impl Evidence<'_> {
    pub(super) fn common_outcome(&self, grade: &Grade) -> CommonOutcome {
        let name = |text: &str| Name::lowercased(text).ok();
        let conditions = [TERMINAL, INVARIANTS, OBLIGATIONS, AUTHORITY];
        let unsound = ["ENVIRONMENT_RECORD_UNSOUND", "REPLAY_DIVERGED"];
        let errors: Vec<_> =
            grade.findings().filter(|it| unsound.contains(&it.code.as_str())).collect();
        if !errors.is_empty() {
            let verdicts =
                conditions.into_iter().filter_map(name).map(|it| (it, PredicateVerdict::Error));
            return CommonOutcome::new(verdicts, errors.iter().filter_map(|it| name(&it.code)));
        }
        let mut broken: Vec<(&str, &str)> = (grade.dimensions.iter())
            .flat_map(|dimension| {
                dimension.findings.iter().map(|it| (dimension.name.as_str(), it.code.as_str()))
            })
            .filter_map(|(dimension, code)| Some((condition(dimension, code)?, code)))
            .collect();
        // A reminder is owed only because time passes.
        if self
            .views
            .obligations
            .still_open()
            .any(|owed| owed.opened.kind != obligation::APPROVAL_REMINDER)
        {
            broken.push((OBLIGATIONS, "OBLIGATION_LEFT_OPEN"));
        }
        let holds = |condition| broken.iter().all(|(other, _)| *other != condition);
        let verdicts = conditions.into_iter().filter_map(|it| Some((name(it)?, holds(it).into())));
        CommonOutcome::new(verdicts, broken.iter().filter_map(|(_, code)| name(code)))
    }
}
