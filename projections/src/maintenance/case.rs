//! What is established about a Maintenance case, going by its events rather than by the guards.

use super::{
    Happening, QuoteKey,
    event::{self, ApproverDecision, InvoiceChecked, InvoiceReceived, QuoteReceived, WorkVerified},
};
use crate::{
    ActorId, Contract, Entry, Fact,
    folds::{Projection, Seen},
};

/// The accepted events of a case. Each query looks only `before` a position, so without hindsight.
#[derive(Debug)]
#[non_exhaustive]
pub struct Case<'e> {
    /// The events that are well-formed and come from someone with the authority.
    pub events: Vec<Seen<Vouched<'e>>>,
    /// The records of events that were accepted although they are not.
    pub unfounded: Vec<u64>,
    contract: &'e Contract,
}

/// An event and who stands for it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Vouched<'e> {
    /// The sender.
    pub sender: &'e ActorId,
    /// What it reports.
    pub happening: Happening,
}

/// Defines a query for the latest event of one type that meets a condition.
macro_rules! latest {
    ($(#[$doc:meta])* $name:ident($key:ident: $type:ty) -> $variant:ident, |$it:ident| $test:expr) => {
        $(#[$doc])*
        pub fn $name(&self, $key: $type, before: u64) -> Option<Seen<&$variant>> {
            let earlier = &self.events[..self.events.partition_point(|event| event.seq < before)];
            earlier.iter().rev().find_map(|event| match &event.happening {
                Happening::$variant($it) if $test => {
                    Some(Seen { seq: event.seq, at: event.at, value: $it })
                }
                _ => None,
            })
        }
    };
}

impl<'e> Case<'e> {
    /// A view under `contract` that has taken in nothing yet.
    pub fn new(contract: &'e Contract) -> Self {
        Self { events: Vec::new(), unfounded: Vec::new(), contract }
    }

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

impl<'e> Projection<'e> for Case<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        let Fact::Delivered(delivery) = &entry.fact else { return };
        if !delivery.is_accepted() {
            return;
        }
        let (event, sender) = (&delivery.event, &delivery.event.actor_id);
        let needed = event::authority_for(&event.event_type);
        let authorised = needed.is_some_and(|authority| self.contract.holds(sender, authority));
        match event.payload.decode_as(&event.event_type) {
            Ok(happening) if authorised => {
                self.events.push(Seen::new(entry, Vouched { sender, happening }));
            }
            _ => self.unfounded.push(entry.seq),
        }
    }
}
