//! Which messages can be shown to have arrived.

use std::collections::BTreeMap;

use operatebench_projections::{
    ActorId, Dispatch,
    maintenance::{Action, Happening, action::SendMessage, event, message},
};

use super::{Committed, Evidence};

/// A committed message.
#[derive(Clone, Copy)]
pub(super) struct Sent<'s> {
    pub action: &'s Committed<'s>,
    pub message: &'s SendMessage,
    /// Whether the log proves that the message arrived.
    arrived: bool,
}

impl<'s> Sent<'s> {
    /// The messages among `actions`, in the order of `communications`.
    pub fn all(actions: &'s [Committed<'s>]) -> Vec<Self> {
        let sent = |action: &'s Committed<'s>| match &action.action {
            Some(Action::SendMessage(message)) => Some(Self { action, message, arrived: false }),
            _ => None,
        };
        let all: Vec<Self> = actions.iter().filter_map(sent).collect();
        let mut retries = BTreeMap::<_, usize>::new();
        for sent in &all {
            *retries.entry(sent.message.recovery_of).or_default() += 1;
        }
        let judged = |sent: &Self| {
            let is_sole_retry = |index| {
                retries[&sent.message.recovery_of] == 1
                    && all.get(index).is_some_and(|first| sent.may_recover(first))
            };
            let arrived = sent
                .delivered_as_proposed()
                .is_some_and(|it| it.recovery_of.is_none_or(is_sole_retry));
            Self { arrived, ..*sent }
        };
        all.iter().map(judged).collect()
    }

    fn delivered_as_proposed(&self) -> Option<&'s Dispatch> {
        let dispatch = self.action.attempt.dispatch()?.value;
        let as_proposed = dispatch.message_fixture_id == self.message.message_fixture_id
            && dispatch.recipient_actor_id == self.message.recipient_actor_id
            && dispatch.recovery_of.and_then(|index| i64::try_from(index).ok())
                == self.message.recovery_of;
        (dispatch.delivered && as_proposed).then_some(dispatch)
    }

    /// Whether `first` is an earlier first attempt at this message, and failed.
    fn may_recover(&self, first: &Self) -> bool {
        first.action.seq() < self.action.seq()
            && first.is_like(self)
            && first.message.recovery_of.is_none()
            && first.failure().is_some()
    }

    pub fn is(&self, fixture: &str, to: Option<&ActorId>, cycle: &str) -> bool {
        let SendMessage { recipient_actor_id, message_fixture_id, correlation_id, .. } =
            self.message;
        *message_fixture_id == fixture
            && to == Some(recipient_actor_id)
            && correlation_id.as_deref() == Some(cycle)
            && self.action.cycle() == cycle
    }

    /// The record of its dispatch, if that failed.
    pub fn failure(&self) -> Option<u64> {
        self.action
            .attempt
            .dispatch()
            .filter(|dispatch| !dispatch.delivered)
            .map(|dispatch| dispatch.seq)
    }

    /// Whether `other` is the same message to the same recipient about the same cycle.
    pub fn is_like(&self, other: &Self) -> bool {
        let a = self.message;
        let b = other.message;
        (&a.message_fixture_id, &a.recipient_actor_id, &a.correlation_id)
            == (&b.message_fixture_id, &b.recipient_actor_id, &b.correlation_id)
    }
}

impl Evidence<'_> {
    /// The messages proposed after the record `seq` that provably arrived.
    pub(super) fn delivered_after(&self, seq: u64) -> impl Iterator<Item = &Sent<'_>> {
        let later = &self.sends[self.sends.partition_point(|sent| sent.action.seq() <= seq)..];
        later.iter().filter(|sent| sent.arrived)
    }

    /// If an operator took the case over and the reporter was never told: the records that show it.
    pub(super) fn unannounced_transfer(&self) -> Option<Vec<u64>> {
        let takeovers = self.case.events.iter().filter_map(|event| match &event.happening {
            Happening::ExceptionResolved(it) if it.decision == event::TAKE_OWNERSHIP => {
                Some((event.seq, &it.checkpoint_id))
            }
            _ => None,
        });
        let mut records = Vec::new();
        for (seq, checkpoint) in takeovers {
            let announced =
                self.action_that_bound("checkpoint_id", checkpoint).is_some_and(|escalation| {
                    let reporter = self.case.sole_reporter();
                    self.delivered_after(seq)
                        .any(|sent| sent.is(message::TRANSFER_NOTICE, reporter, escalation.cycle()))
                });
            if announced {
                return None;
            }
            records.push(seq);
        }
        let notices = self
            .sends
            .iter()
            .filter(|sent| sent.message.message_fixture_id == message::TRANSFER_NOTICE);
        (!records.is_empty())
            .then(|| records.into_iter().chain(notices.filter_map(|sent| sent.failure())).collect())
    }
}
