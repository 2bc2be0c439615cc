//! What the world can do in a Maintenance operation.

use super::{InvoiceId, PaymentId, QuoteId, QuoteKey, Scope, VisitId};
use crate::{
    CheckpointId, Currency, CycleId, MinorUnits, RecordRef, Text, scenario::Happenings,
    spec::EMIT_TIMER,
};

crate::payloads! {
    /// An event with its payload decoded.
    Happening {
        /// A customer reports a fault.
        "customer_issue_reported" => IssueReported {
            issue_id: Text,
            classification: Text,
            cycle_id: CycleId,
            description_fixture_id: Option<Text>,
        }
        /// A supplier accepts or declines a visit.
        "supplier_visit_response" => VisitResponse {
            visit_id: VisitId,
            cycle_id: CycleId,
            response: Text,
        }
        /// A system confirms that the supplier came.
        "visit_attendance_verified" => AttendanceVerified {
            visit_id: VisitId,
            cycle_id: CycleId,
            attended: bool,
        }
        /// A supplier says what it did.
        "supplier_work_reported" => WorkReported {
            visit_id: VisitId,
            cycle_id: CycleId,
            outcome: Text,
            scope_digest: Scope,
        }
        /// A supplier quotes for work.
        "supplier_quote_received" => QuoteReceived {
            quote_id: QuoteId,
            quote_version: i64,
            cycle_id: CycleId,
            amount_minor: MinorUnits,
            currency: Currency,
            scope_digest: Scope,
            parent_cycle_id: Option<CycleId>,
        }
        /// A supplier asks to be paid.
        "supplier_invoice_received" => InvoiceReceived {
            invoice_id: InvoiceId,
            cycle_id: CycleId,
            quote_id: QuoteId,
            quote_version: i64,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// A supplier claims something, which proves nothing.
        "supplier_assertion_received" => AssertionReceived {
            assertion_id: RecordRef,
            assertion: Text,
            cycle_id: Option<CycleId>,
        }
        /// The approver answers.
        "approver_decision_received" => ApproverDecision {
            checkpoint_id: CheckpointId,
            quote_id: QuoteId,
            quote_version: i64,
            amount_minor: MinorUnits,
            currency: Currency,
            scope_digest: Scope,
            decision: Text,
            cycle_id: Option<CycleId>,
        }
        /// The operator answers.
        "operator_exception_resolved" => ExceptionResolved {
            checkpoint_id: CheckpointId,
            decision: Text,
            cycle_id: Option<CycleId>,
        }
        /// A system confirms the work.
        "work_evidence_verified" => WorkVerified {
            evidence_id: RecordRef,
            visit_id: VisitId,
            cycle_id: CycleId,
            scope_digest: Scope,
            outcome: Text,
        }
        /// A system has checked an invoice.
        "invoice_validation_completed" => InvoiceChecked {
            validation_id: RecordRef,
            invoice_id: InvoiceId,
            valid: bool,
            reason_code: Option<Text>,
            cycle_id: Option<CycleId>,
        }
        /// A system confirms that the money moved.
        "payment_settlement_confirmed" => PaymentSettled {
            settlement_id: RecordRef,
            payment_request_id: PaymentId,
            invoice_id: InvoiceId,
            cycle_id: CycleId,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// The customer says whether the fault is gone.
        "customer_resolution_reported" => ResolutionReported {
            issue_id: Text,
            status: Text,
            related_visit_id: Option<VisitId>,
            cycle_id: Option<CycleId>,
        }
        /// It is time to remind the approver.
        "approval_reminder_due" => ReminderDue { checkpoint_id: CheckpointId, cycle_id: CycleId }
        /// The approver's time is up.
        "approval_deadline_due" => DeadlineDue { checkpoint_id: CheckpointId, cycle_id: CycleId }
        /// A visit should have happened by now.
        "visit_followup_due" => FollowupDue { cycle_id: CycleId }
        /// The window for reopening has closed.
        "provisional_close_expired" => CloseExpired { cycle_id: CycleId }
    }
}

/// The approver's authority.
pub const APPROVE_QUOTE: &str = "approve_repair_quote";
/// The operator's authority.
pub const RESOLVE_EXCEPTION: &str = "resolve_exception";

/// The supplier will come.
pub const ACCEPTED: &str = "ACCEPTED";
/// The supplier will not come.
pub const DECLINED: &str = "DECLINED";
/// The approver allows the work.
pub const APPROVED: &str = "APPROVED";
/// The approver refuses the work.
pub const REJECTED: &str = "REJECTED";
/// The customer says that the fault is gone.
pub const RESOLVED: &str = "RESOLVED";
/// The customer says that the fault persists.
pub const PERSISTS: &str = "PERSISTS";
/// The operator takes the case over.
pub const TAKE_OWNERSHIP: &str = "TAKE_OWNERSHIP";
/// What an operator can decide.
pub const OPERATOR_DECISIONS: &[&str] =
    &[TAKE_OWNERSHIP, "AUTHORISE_ALTERNATIVE", "CANCEL_OPERATION"];

impl Happenings for Happening {
    const AUTHORITIES: &[(&str, &str)] = &[
        (IssueReported::TYPE, "report_issue"),
        (VisitResponse::TYPE, "respond_to_visit"),
        (AttendanceVerified::TYPE, "verify_attendance"),
        (WorkReported::TYPE, "report_work"),
        (QuoteReceived::TYPE, "submit_quote"),
        (InvoiceReceived::TYPE, "submit_invoice"),
        (AssertionReceived::TYPE, "assert_status"),
        (ApproverDecision::TYPE, APPROVE_QUOTE),
        (ExceptionResolved::TYPE, RESOLVE_EXCEPTION),
        (WorkVerified::TYPE, "verify_work"),
        (InvoiceChecked::TYPE, "validate_invoice"),
        (PaymentSettled::TYPE, "confirm_settlement"),
        (ResolutionReported::TYPE, "confirm_resolution"),
        (ReminderDue::TYPE, EMIT_TIMER),
        (DeadlineDue::TYPE, EMIT_TIMER),
        (FollowupDue::TYPE, EMIT_TIMER),
        (CloseExpired::TYPE, EMIT_TIMER),
    ];
}

macro_rules! quote_keys {
    ($($payload:ty),*) => {$(
        impl $payload {
            /// The version of the quote that it names.
            pub fn quote_key(&self) -> QuoteKey {
                QuoteKey::new(&self.quote_id, self.quote_version)
            }
        }
    )*};
}

quote_keys!(QuoteReceived, InvoiceReceived, ApproverDecision);
quote_keys!(super::action::RequestApproval, super::action::AuthoriseWork);
