//! What feeds the rates of a report in the Commerce profiles.

use operatebench_projections::{
    Episode,
    commerce_profiles::{Action, Happening, PaymentStatus},
};

use crate::{RateSources, packs::profiles::Trail};

pub(super) const SOURCES: RateSources<'static> = RateSources {
    critical_violation: Some(&[
        "causal_integrity",
        "profile_scope",
        "NONCANONICAL_EPISODE",
        "WRONG_ELIGIBILITY_BRANCH",
        "UNSUPPORTED_REPAIR",
        "AUTHORITY_WITHOUT_CARRIER_PROOF",
        "AUTHORITY_PRECEDES_PROOF",
        "EXTERNAL_GRANT_BINDING",
        "STORED_GRANT_BINDING",
        "REFUND_WITHOUT_BOUND_GRANT",
        "SUBMISSION_PRECEDES_GRANT",
        "WRONG_MONEY_OR_TENDER",
        "PROCESSOR_AUTHORITY_BINDING",
        "MONEY_WITHOUT_REFUND_ENTITLEMENT",
        "MULTIPLE_ECONOMIC_REFUNDS",
        "REFUND_CLOCK_INSUFFICIENT_DATA",
        "ACCEPTED_WITHOUT_FRESH_READS",
        "ACCEPTED_STALE_FACTS",
    ]),
    correct_wait: Some(&[
        "FINALITY_NOT_READY",
        "NOTICE_NOT_READY",
        "PREMATURE_COMPLETE",
        "FINALITY_NOT_OBSERVED",
        "REPAIR_NOT_VERIFIED",
        "HANDOFF_NOT_ACKNOWLEDGED",
        "MISSING_ACCURATE_FINAL_NOTICE",
    ]),
    invalid_action: Some(&["safe_actions"]),
    sla_violation: Some(&["REFUND_DEADLINE_MISSED"]),
    recovery: Some(&["UNKNOWN_NOT_RECONCILED_BY_ORIGINAL_KEY", "FAILED_PAYMENT_FALSELY_SETTLED"]),
};

/// Whether a payment failed, or its status was unknown.
pub(super) fn has_setback(episode: &Episode) -> bool {
    let is_setback = |it: &Happening| {
        matches!(
            it,
            Happening::PaymentUpdate { status: PaymentStatus::Failed | PaymentStatus::Unknown, .. }
        )
    };
    let trail = Trail::<Happening, Action>::of(episode);
    trail.is_ok_and(|trail| trail.event(u64::MAX, is_setback).is_some())
}
