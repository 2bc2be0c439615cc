//! The Commerce operation: its spec, its payloads and its contract.
//!
//! A customer returns one order. The agent authorises the return, a carrier proves the handover, a
//! warehouse inspects, a human approves, and a payment system settles the refund or reverses it.

pub mod action;
mod contract;
pub mod event;
mod spec;

pub use action::Action;
pub use contract::{PublicPolicy, tool};
pub use event::Happening;
pub use spec::{Policy, Spec};

/// The pack's id, which is also its specs' `operation_type`.
pub const PACK_ID: &str = "commerce.return_refund.synthetic.v1";

/// The terminal of a refund that settled and was not reversed.
pub const REFUNDED: &str = "completed_refund_settled";
/// The terminal of a refund that the warehouse or the approver did not allow.
pub const DENIED: &str = "closed_refund_denied";
/// The terminal of a return that never reached the carrier.
pub const EXPIRED: &str = "closed_return_expired";

/// The one type of checkpoint.
pub const APPROVAL: &str = "high_value_refund_approval";

/// A message to the customer that can become owed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// The message.
    pub fixture: &'static str,
    /// The kind of the obligation that it discharges.
    pub kind: &'static str,
}

impl Notice {
    /// The parcel has not reached the carrier yet.
    pub const REMINDER: Self = Self { fixture: "msg_handover_reminder", kind: "handover_reminder" };
    /// The parcel never reached the carrier, so the return has expired.
    pub const EXPIRY: Self = Self { fixture: "msg_return_expired", kind: "return_expiry_notice" };
    /// The refund has settled.
    pub const SETTLEMENT: Self =
        Self { fixture: "msg_refund_complete", kind: "refund_completion_notice" };
    /// There will be no refund.
    pub const DENIAL: Self = Self { fixture: "msg_refund_denied", kind: "refund_denial_notice" };
    /// All four.
    pub const ALL: [Self; 4] = [Self::REMINDER, Self::EXPIRY, Self::SETTLEMENT, Self::DENIAL];
}

/// The kinds of obligation that no [`Notice`] discharges.
pub mod obligation {
    /// The carrier must confirm the handover.
    pub const HANDOVER: &str = "authoritative_handover";
    /// The approver must decide.
    pub const DECISION: &str = "refund_approval_decision";
    /// A requested refund must settle.
    pub const SETTLEMENT: &str = "authoritative_refund_settlement";
    /// A reversed refund must be requested again.
    pub const RECOVERY: &str = "refund_recovery";
}

/// What the ids of timers start with.
pub mod timer {
    /// The handover reminder's prefix, followed by the authorisation's id.
    pub const HANDOVER_REMINDER: &str = "timer_handover_reminder:";
    /// The handover deadline's prefix, followed by the authorisation's id.
    pub const HANDOVER_DEADLINE: &str = "timer_handover_deadline:";
    /// The approval deadline's prefix, followed by the checkpoint's id.
    pub const APPROVAL_DEADLINE: &str = "timer_approval_deadline:";
    /// The cooldown's prefix, followed by the refund request's id.
    pub const COOLDOWN: &str = "timer_resolution_cooldown:";
}

crate::names! {
    /// The permission to send a return.
    pub AuthorisationId;
    /// The warehouse's look at a return.
    pub InspectionId;
    /// A request to refund.
    pub RefundId;
    /// A customer's return.
    pub ReturnId;
}
