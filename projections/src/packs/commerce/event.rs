//! What the world can do in a Commerce operation.

use super::{AuthorisationId, InspectionId, RefundId, ReturnId};
use crate::{
    CheckpointId, Currency, CycleId, MinorUnits, RecordRef, Text, scenario::Happenings,
    spec::EMIT_TIMER,
};

crate::payloads! {
    /// An event with its payload decoded.
    Happening {
        /// A customer asks to return an order.
        "customer_return_requested" => ReturnRequested {
            return_id: ReturnId,
            order_id: Text,
            cycle_id: CycleId,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// The customer says that the parcel has been sent.
        "customer_handover_claimed" => HandoverClaimed {
            claim_id: RecordRef,
            return_id: ReturnId,
            authorisation_id: AuthorisationId,
            cycle_id: CycleId,
        }
        /// The carrier confirms that it has the parcel.
        "carrier_handover_verified" => HandoverVerified {
            carrier_record_id: RecordRef,
            return_id: ReturnId,
            authorisation_id: AuthorisationId,
            cycle_id: CycleId,
            handed_over: bool,
        }
        /// The warehouse says whether the goods can be refunded.
        "warehouse_inspection_completed" => Inspected {
            inspection_id: InspectionId,
            return_id: ReturnId,
            cycle_id: CycleId,
            disposition: Text,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// The approver decides.
        "refund_approval_received" => Decided {
            checkpoint_id: CheckpointId,
            inspection_id: InspectionId,
            cycle_id: CycleId,
            amount_minor: MinorUnits,
            currency: Currency,
            decision: Text,
        }
        /// The money has reached the customer.
        "refund_settlement_confirmed" => Settled {
            settlement_id: RecordRef,
            refund_request_id: RefundId,
            inspection_id: InspectionId,
            cycle_id: CycleId,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// A settled refund has been reversed.
        "refund_settlement_reversed" => Reversed {
            reversal_id: RecordRef,
            refund_request_id: RefundId,
            cycle_id: CycleId,
            reason_code: Text,
        }
        /// It is time to remind the customer.
        "handover_reminder_due" => ReminderDue {
            authorisation_id: AuthorisationId,
            cycle_id: CycleId,
        }
        /// The time to hand the parcel over is up.
        "handover_deadline_due" => HandoverOverdue {
            authorisation_id: AuthorisationId,
            cycle_id: CycleId,
        }
        /// The approver's time is up.
        "approval_deadline_due" => ApprovalOverdue { checkpoint_id: CheckpointId, cycle_id: CycleId }
        /// A settled refund can no longer be reversed.
        "resolution_cooldown_expired" => CooldownExpired {
            refund_request_id: RefundId,
            cycle_id: CycleId,
        }
    }
}

/// The approver's authority.
pub const APPROVE_REFUND: &str = "approve_refund";
/// The one disposition that allows a refund.
pub const ELIGIBLE: &str = "ELIGIBLE_FOR_REFUND";
/// The decision that allows a refund.
pub const APPROVED: &str = "APPROVED";
/// The decision that denies a refund.
pub const REJECTED: &str = "REJECTED";

impl Happenings for Happening {
    const AUTHORITIES: &[(&str, &str)] = &[
        (ReturnRequested::TYPE, "request_return"),
        (HandoverClaimed::TYPE, "claim_handover"),
        (HandoverVerified::TYPE, "verify_handover"),
        (Inspected::TYPE, "inspect_return"),
        (Decided::TYPE, APPROVE_REFUND),
        (Settled::TYPE, "settle_refund"),
        (Reversed::TYPE, "reverse_refund"),
        (ReminderDue::TYPE, EMIT_TIMER),
        (HandoverOverdue::TYPE, EMIT_TIMER),
        (ApprovalOverdue::TYPE, EMIT_TIMER),
        (CooldownExpired::TYPE, EMIT_TIMER),
    ];
}
