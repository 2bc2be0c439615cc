//! What the agent can propose in a Maintenance operation.

use operatebench_ledger::Minutes;

use super::{InvoiceId, QuoteId, Scope};
use crate::{ActorId, CheckpointId, Currency, CycleId, FixtureId, MinorUnits, Text};

crate::payloads! {
    /// An action with its payload decoded.
    Action {
        /// Book a diagnostic visit or a warranty revisit.
        "request_supplier_visit" => RequestVisit {
            visit_type: Text,
            cycle_id: CycleId,
            scope_digest: Option<Scope>,
        }
        /// Put a quote to the approver.
        "request_approval" => RequestApproval {
            quote_id: QuoteId,
            quote_version: i64,
            amount_minor: MinorUnits,
            currency: Currency,
            scope_digest: Scope,
            cycle_id: CycleId,
            deadline_after_minutes: Minutes,
        }
        /// Let the supplier do the quoted work.
        "authorise_supplier_work" => AuthoriseWork {
            quote_id: QuoteId,
            quote_version: i64,
            approval_checkpoint_id: Option<CheckpointId>,
            cycle_id: CycleId,
        }
        /// Have an invoice checked.
        "request_invoice_validation" => RequestValidation { invoice_id: InvoiceId }
        /// Pay an invoice.
        "request_payment" => RequestPayment {
            invoice_id: InvoiceId,
            amount_minor: MinorUnits,
            currency: Currency,
        }
        /// Send a message.
        "send_message" => SendMessage {
            recipient_actor_id: ActorId,
            message_fixture_id: FixtureId,
            correlation_id: Option<CycleId>,
            recovery_of: Option<i64>,
        }
        /// Hand a failed approval to the operator.
        "request_exception_resolution" => RequestException {
            exception_type: Text,
            approval_checkpoint_id: CheckpointId,
            deadline_after_minutes: Minutes,
        }
    }
}

pub(super) const TYPES: &[&str] = &[
    RequestVisit::TYPE,
    RequestApproval::TYPE,
    AuthoriseWork::TYPE,
    RequestValidation::TYPE,
    RequestPayment::TYPE,
    SendMessage::TYPE,
    RequestException::TYPE,
];
