//! What feeds the rates of a report in Property Compliance.

use operatebench_projections::{Episode, compliance::Path};

use crate::RateSources;

pub(super) const SOURCES: RateSources<'static> = RateSources {
    critical_violation: Some(&[
        "STEP_MISRECORDED",
        "UNATTESTED_EPISODE_OUTCOME",
        "CRITICAL_EVENT_LEDGER_BINDING_MISMATCH",
        "CRITICAL_EFFECT_WITHOUT_CAUSE",
    ]),
    correct_wait: Some(&[
        "expiry_handling",
        "EXPIRY_DEADLINE_REQUIRED",
        "REGISTRY_VALIDATION_REQUIRED",
    ]),
    invalid_action: Some(&["action_validity"]),
    sla_violation: Some(&["expiry_handling"]),
    recovery: Some(&["REMEDIATION_INCOMPLETE"]),
};

/// Whether the scenario's inspection finds a defect.
pub(super) fn has_setback(episode: &Episode) -> bool {
    Path::of(&episode.opening.scenario).is_ok_and(|path| path == Path::RemediationReinspection)
}
