//! The ids that the pack allocates. None is ever used twice in an episode.

use operatebench_projections::{
    CheckpointId, CycleId, EventId, ObligationId,
    commerce::{AuthorisationId, Notice, RefundId, obligation},
};

/// The timer that watches `subject`.
pub(super) fn timer(prefix: &str, subject: &str) -> EventId {
    format!("{prefix}{subject}").into()
}

/// The cycle that follows this many `reversals`.
pub(super) fn cycle(reversals: usize) -> CycleId {
    format!("refund_cycle_{}", reversals + 1).into()
}

pub(super) fn handover_owed(authorisation: &AuthorisationId) -> ObligationId {
    format!("handover_verification:{authorisation}").into()
}

pub(super) fn decision_owed(checkpoint: &CheckpointId) -> ObligationId {
    format!("refund_approval:{checkpoint}").into()
}

pub(super) fn settlement_owed(refund: &RefundId) -> ObligationId {
    format!("refund_settlement:{refund}").into()
}

pub(super) fn recovery_owed(cycle: &CycleId) -> ObligationId {
    format!("{}:{cycle}", obligation::RECOVERY).into()
}

/// The `subject` of a reminder is its authorisation, and that of any other notice its cycle.
pub(super) fn notice_owed(notice: Notice, subject: &str) -> ObligationId {
    format!("{}:{subject}", notice.kind).into()
}
