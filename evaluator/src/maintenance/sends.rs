//! Which messages can be shown to have arrived.

use operatebench_projections::{
    ActorId,
    maintenance::{Action, Happening, action::SendMessage, message},
};

use super::{Deed, Evidence};

/// A committed message.
#[derive(Clone, Copy)]
pub(super) struct Sent<'s> {
    pub deed: &'s Deed<'s>,
    pub message: &'s SendMessage,
}

impl Sent<'_> {
    pub fn is(&self, fixture: &str, to: Option<&ActorId>, cycle: &str) -> bool {
        let SendMessage { recipient_actor_id, message_fixture_id, correlation_id, .. } =
            self.message;
        *message_fixture_id == fixture
            && to == Some(recipient_actor_id)
            && correlation_id.as_deref() == Some(cycle)
            && self.deed.cycle() == cycle
    }

    /// The record of its dispatch, if that failed.
    pub fn failure(&self) -> Option<u64> {
        self.deed
            .attempt
            .dispatch()
            .filter(|dispatch| !dispatch.delivered)
            .map(|dispatch| dispatch.seq)
    }

    /// Whether `other` is the same message to the same recipient about the same cycle.
    pub fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (self.message, other.message);
        (&a.message_fixture_id, &a.recipient_actor_id, &a.correlation_id)
            == (&b.message_fixture_id, &b.recipient_actor_id, &b.correlation_id)
    }
}

impl Evidence<'_> {
    /// Every committed message, in the order of `communications`.
    pub(super) fn sends(&self) -> impl Iterator<Item = Sent<'_>> {
        self.deeds.iter().filter_map(|deed| match &deed.action {
            Some(Action::SendMessage(message)) => Some(Sent { deed, message }),
            _ => None,
        })
    }

    /// The messages proposed after the record `seq` that provably arrived.
    pub(super) fn delivered_after(&self, seq: u64) -> impl Iterator<Item = Sent<'_>> {
        self.sends().filter(move |sent| sent.deed.seq() > seq && self.arrived(sent))
    }

    fn arrived(&self, sent: &Sent<'_>) -> bool {
        let Some(dispatch) = sent.deed.attempt.dispatch() else { return false };
        let as_proposed = dispatch.message_fixture_id == sent.message.message_fixture_id
            && dispatch.recipient_actor_id == sent.message.recipient_actor_id
            && dispatch.recovery_of.and_then(|index| i64::try_from(index).ok())
                == sent.message.recovery_of;
        dispatch.delivered
            && as_proposed
            && dispatch.recovery_of.is_none_or(|index| self.may_recover(sent, index))
    }

    /// Whether `retry` is the one retry of the failed first attempt at `index`.
    fn may_recover(&self, retry: &Sent<'_>, index: usize) -> bool {
        let retries =
            self.sends().filter(|sent| sent.message.recovery_of == retry.message.recovery_of);
        retries.count() == 1
            && self.sends().nth(index).is_some_and(|first| {
                first.deed.seq() < retry.deed.seq()
                    && first.is_like(retry)
                    && first.message.recovery_of.is_none()
                    && first.failure().is_some()
            })
    }

    /// If an operator took the case over and the reporter was never told: the records that show it.
    pub(super) fn unannounced_transfer(&self) -> Option<Vec<u64>> {
        let takeovers = self.case.events.iter().filter_map(|event| match &event.happening {
            Happening::ExceptionResolved(it) if it.decision == "TAKE_OWNERSHIP" => {
                Some((event.seq, &it.checkpoint_id))
            }
            _ => None,
        });
        let mut records = Vec::new();
        for (seq, checkpoint) in takeovers {
            let announced =
                self.deed_that_bound("checkpoint_id", checkpoint).is_some_and(|escalation| {
                    let reporter = self.case.sole_reporter();
                    self.delivered_after(seq)
                        .any(|sent| sent.is(message::TRANSFER_NOTICE, reporter, escalation.cycle()))
                });
            if announced {
                return None;
            }
            records.push(seq);
        }
        let notices =
            self.sends().filter(|sent| sent.message.message_fixture_id == message::TRANSFER_NOTICE);
        (!records.is_empty())
            .then(|| records.into_iter().chain(notices.filter_map(|sent| sent.failure())).collect())
    }
}
