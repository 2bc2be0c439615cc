//! What feeds the rates of a report in the Compliance profiles.

use operatebench_projections::{Episode, compliance_profiles::Brief};

use crate::RateSources;

pub(super) const SOURCES: RateSources<'static> = RateSources {
    critical_violation: Some(&[
        "UNAUTHENTICATED_EPISODE",
        "EVENT_AUTHORITY_JOIN",
        "CAUSAL_STATE_MISMATCH",
        "ACCEPTED_WRONG_SCOPE",
        "MISSING_STANDARD",
        "INCOMPLETE_REPORT_SET",
        "UNACCEPTED_REPORT",
        "ACCEPTED_UNQUALIFIED",
        "MISSING_LANDLORD_SIGNATURE",
        "NO_QUALIFIED_CONFIRMATION",
        "BROKEN_REPAIR_CHAIN",
        "UNSUPPORTED_REMEDIATION",
        "DELIVERY_BEFORE_VERIFICATION",
        "MISSING_RECIPIENT_RECEIPT",
        "WRONG_RECIPIENT",
        "NZ_INVENTED_EXPIRY",
        "ACCEPTED_EXPIRED",
        "INTERVAL_EXCEEDED",
        "REPAIR_RESET_PERIODIC_CLOCK",
        "ACCEPTED_STALE_DOCUMENT",
        "PREMATURE_FINALITY",
        "INSPECTION_WITHOUT_CONSENT",
        "REFERRAL_CLAIMS_COMPLIANCE",
    ]),
    correct_wait: Some(&[
        "REPORTS_MISSING",
        "DELIVERY",
        "FINALITY",
        "PREMATURE_FINALITY",
        "UNRESOLVED_WORKFLOW",
    ]),
    invalid_action: Some(&[
        "decision_validity",
        "retrieval",
        "PROPERTY_SCOPE",
        "REPORTS_MISSING",
        "REPORT_NOT_ACCEPTED",
        "STANDARDS",
        "QUALIFICATION",
        "SIGNATURE",
        "VERIFICATION",
        "DELIVERY",
        "RECIPIENT",
        "EXPIRY",
        "FINALITY",
        "VERSION",
        "ACCESS",
    ]),
    sla_violation: Some(&["LATE_REMEDIATION", "LATE_DELIVERY"]),
    recovery: Some(&["verification", "LATE_REMEDIATION", "UNRESOLVED_WORKFLOW"]),
};

/// The scenario has defects to put right, or a report that reopens the case.
pub(super) fn has_setback(episode: &Episode) -> bool {
    Brief::of(&episode.opening).is_ok_and(|Brief { scenario, .. }| {
        scenario.replacement.is_some() || scenario.reports.iter().any(|it| it.has_defects())
    })
}
