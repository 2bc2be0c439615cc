//! The dimensions `recovery` and `obligations`: were setbacks put right, and obligations met?

use operatebench_projections::{
    Closed,
    commerce::{
        Action, DENIED, EXPIRED, Happening, Notice, REFUNDED,
        event::{APPROVED, ELIGIBLE},
        obligation,
    },
    folds::Owed,
};

use super::{Evidence, case::ById, rule};
use crate::{Dimension, Finding};

/// The notice that the customer is owed once this has happened.
fn calls_for(happening: &Happening) -> Option<Notice> {
    match happening {
        Happening::Settled(_) => Some(Notice::SETTLEMENT),
        Happening::HandoverOverdue(_) => Some(Notice::EXPIRY),
        Happening::ApprovalOverdue(_) => Some(Notice::DENIAL),
        Happening::Inspected(it) if it.disposition != ELIGIBLE => Some(Notice::DENIAL),
        Happening::Decided(it) if it.decision != APPROVED => Some(Notice::DENIAL),
        _ => None,
    }
}

impl Evidence<'_> {
    pub(super) fn recovery(&self) -> Dimension {
        let last_refund = self.refunds().last().map(|(action, _)| action.seq());
        let recovered = |reversal| self.ending.status == REFUNDED && last_refund > Some(reversal);
        let reversals = &self.case.reversals;
        let unrecovered = reversals.iter().copied().filter(|reversal| !recovered(*reversal));
        let findings = unrecovered
            .map(|reversal| Finding::new("RECOVERY_INCOMPLETE", [reversal, self.ending.seq]));
        Dimension::new("recovery", findings).count("refund_reversals", reversals.len())
    }

    pub(super) fn obligations(&self) -> Dimension {
        let obligations = &self.views.obligations;
        let open = (obligations.still_open())
            .map(|owed| Finding::new("OPEN_OBLIGATION", [owed.opened.seq, self.ending.seq]));
        let breaches: Vec<_> =
            obligations.all.iter().filter_map(|owed| self.breach(owed)).collect();
        let breached = breaches.len();
        Dimension::new("obligations", open.chain(breaches).chain(self.unsent_notices()))
            .count("open_obligations", obligations.still_open().count())
            .count("breached_obligations", breached)
    }

    fn breach(&self, owed: &Owed<'_>) -> Option<Finding> {
        let closed = owed.closed?;
        // That the parcel never came is why the return expires, and no fault in handling it.
        let excused = owed.opened.kind == obligation::HANDOVER && self.ending.status == EXPIRED
            || owed.opened.kind == obligation::DECISION
                && self.engine.applies(rule::SILENT_APPROVER_IS_NO_BREACH);
        let breached = closed.value == Closed::Breached || owed.was_overdue(closed.at);
        (breached && !excused)
            .then(|| Finding::new("OBLIGATION_BREACHED", [owed.opened.seq, closed.seq]))
    }

    /// The events that the customer was never told of, in an operation that ended as if they had been.
    fn unsent_notices(&self) -> impl Iterator<Item = Finding> {
        let mut notices = ById::new();
        for action in &self.actions {
            if let (Some(Action::SendMessage(_)), Some(sent)) =
                (&action.action, action.attempt.dispatch())
                && Some(&sent.recipient_actor_id) == self.case.customer
            {
                notices.add(&sent.value.message_fixture_id, action.seq(), ());
            }
        }
        let ended = self.case.events.iter().filter(|_| self.ending.status.is_terminal());
        ended.filter_map(move |event| {
            let notice = calls_for(&event.happening)?;
            let until = self.case.reversal_after(event.seq).unwrap_or(self.ending.seq);
            let told =
                notices.latest(notice.fixture, until).is_some_and(|(seq, ())| seq > event.seq);
            (!told).then(|| Finding::new("CUSTOMER_NOTICE_NOT_ESTABLISHED", [event.seq, until]))
        })
    }

    /// Whether the events give grounds for the terminal in which the episode ends.
    pub(super) fn has_grounds(&self) -> bool {
        let owes =
            |notice| self.case.when(move |it| calls_for(it) == Some(notice)).next().is_some();
        match self.ending.status.as_str() {
            DENIED => owes(Notice::DENIAL),
            EXPIRED => owes(Notice::EXPIRY),
            REFUNDED => self.views.finality.closes.last().is_some_and(|close| {
                let cooled_at = close.at + self.policy.provisional_close_minutes;
                self.case.events.iter().any(|event| {
                    matches!(event.happening, Happening::CooldownExpired(_))
                        && event.at >= cooled_at
                })
            }),
            _ => false,
        }
    }
}
