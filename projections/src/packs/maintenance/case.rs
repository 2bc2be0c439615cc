//! What is established about a Maintenance case, going by its events rather than by the guards.

use super::{
    Happening, QuoteKey,
    event::{ApproverDecision, InvoiceChecked, InvoiceReceived, QuoteReceived, WorkVerified},
};
use crate::{
    ActorId,
    folds::{Reports, Seen, latest},
};

/// The accepted events of a case. Each query looks only `before` a position, so without hindsight.
pub type Case<'e> = Reports<'e, Happening>;

impl<'e> Case<'e> {
    /// Who reported the issue, if exactly one actor did.
    pub fn sole_reporter(&self) -> Option<&'e ActorId> {
        let reports =
            self.events.iter().filter(|it| matches!(it.happening, Happening::IssueReported(_)));
        let mut reporters = reports.map(|report| report.sender);
        reporters.next().filter(|first| reporters.all(|other| other == *first))
    }

    latest! {
        /// The quote with this key.
        quote(key: &QuoteKey) -> QuoteReceived, |it| it.quote_key() == *key
    }

    latest! {
        /// The approver's answer at this checkpoint.
        decision(checkpoint: &str) -> ApproverDecision, |it| it.checkpoint_id == checkpoint
    }

    latest! {
        /// The verification of this cycle's work.
        work_evidence(cycle: &str) -> WorkVerified, |it| it.cycle_id == cycle
    }

    latest! {
        /// The invoice with this id.
        invoice(id: &str) -> InvoiceReceived, |it| it.invoice_id == id
    }

    latest! {
        /// The result of checking this invoice.
        validation(invoice: &str) -> InvoiceChecked, |it| it.invoice_id == invoice
    }
}
