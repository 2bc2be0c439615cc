//! The guards on messages, and what a message discharges.

use operatebench_projections::{
    Closed, Contract, Refusal,
    maintenance::{action::SendMessage, message},
};

use super::{Repair, ids, state::Approval};
use crate::{Commit, Decision, ensure, kit::ensure_is_the, require};

const MISBOUND: &str = "OBLIGATION_MESSAGE_BINDING_MISMATCH";

/// A message may be correlated to something that is no cycle. Every later read of the messages
/// repeats that text, so without a limit an agent could make a read too large to record.
const LONGEST_STRANGE_ID: usize = 200;

impl Repair {
    pub(super) fn send_message(&self, contract: &Contract, send: &SendMessage) -> Decision {
        let SendMessage {
            recipient_actor_id: to, message_fixture_id: fixture, correlation_id, ..
        } = send;
        ensure(contract.actors.contains_key(to), "UNKNOWN_RECIPIENT", "no such actor")?;
        let known = contract.message_fixture_ids.contains(fixture);
        ensure(known, "UNKNOWN_MESSAGE_FIXTURE", "no such message")?;
        let fits = correlation_id.as_ref().is_none_or(|id| {
            id.len() <= LONGEST_STRANGE_ID || self.state.case.cycles.contains_key(id)
        });
        ensure(fits, "MALFORMED_ACTION_PAYLOAD", "correlation_id is too long, and names no cycle")?;
        self.check_purpose(send)?;
        let recovery_of = send.recovery_of.map(|index| self.recovered(send, index)).transpose()?;

        let commit = correlation_id.as_ref().map_or_else(|| self.on_current_cycle(), Commit::on);
        let commit = commit.dispatch(fixture, to, recovery_of);
        Ok(match (fixture.as_str(), correlation_id) {
            (message::COMPLETION_NOTICE, Some(cycle)) if self.has_recovery() => {
                commit.discharge_if_delivered(ids::notice_owed(cycle))
            }
            (message::COMPLETION_NOTICE, Some(cycle)) => {
                commit.close(ids::notice_owed(cycle), Closed::Discharged)
            }
            (message::APPROVAL_REMINDER, _) => {
                self.reminded(send).fold(commit, |commit, approval| {
                    commit.discharge_if_delivered(ids::reminder_owed(&approval.checkpoint_id))
                })
            }
            _ => commit,
        })
    }

    /// The open approvals on the message's cycle whose reminder has fallen due.
    fn reminded(&self, send: &SendMessage) -> impl Iterator<Item = &Approval> {
        let open = self.state.checkpoints.open_approvals();
        open.filter(|it| it.reminder_fired && send.correlation_id.as_ref() == Some(&it.cycle_id))
    }

    fn check_purpose(&self, send: &SendMessage) -> Result<(), Refusal> {
        let case = &self.state.case;
        let to = Some(&send.recipient_actor_id);
        let goes_to = |actor, code| ensure_is_the(to, actor, code, "recipient_actor_id");
        let reporter = case.issue_reporting_actor_id.as_ref();
        match send.message_fixture_id.as_str() {
            message::COMPLETION_NOTICE => goes_to(reporter, "COMPLETION_NOTICE_WRONG_RECIPIENT"),
            message::APPROVAL_REMINDER => {
                goes_to(self.spec.approver(), MISBOUND)?;
                let due = self.reminded(send).next().is_some();
                ensure(due, MISBOUND, "no open approval on the correlated cycle is due a reminder")
            }
            message::TRANSFER_NOTICE => {
                goes_to(reporter, MISBOUND)?;
                let (about, current) =
                    (send.correlation_id.as_ref(), case.current_cycle_id.as_ref());
                ensure_is_the(about, current, MISBOUND, "correlation_id")?;
                let owned = case.ownership_transferred_to.is_some();
                ensure(owned, "NO_TRANSFER_TO_ANNOUNCE", "no operator has taken the case over")
            }
            _ => Ok(()),
        }
    }

    /// The failed message at `index`, if `send` may retry it on the secondary channel.
    fn recovered(&self, send: &SendMessage, index: i64) -> Result<usize, Refusal> {
        let supported = send.message_fixture_id == message::TRANSFER_NOTICE;
        ensure(supported, "RECOVERY_NOT_SUPPORTED", "only a transfer notice has a second channel")?;
        let outbox = &self.state.outbox;
        let attempts = || {
            send.correlation_id.iter().flat_map(|it| outbox.attempts(message::TRANSFER_NOTICE, it))
        };
        let original = attempts().find(|(at, sent)| {
            i64::try_from(*at) == Ok(index) && sent.failed() && sent.recovery_of.is_none()
        });
        let cause =
            "recovery_of must be the index of the same message, FAILED on the first channel";
        let (index, _) = require(original, "RECOVERY_BINDING_MISMATCH", cause)?;
        let spent = attempts().any(|(_, sent)| sent.recovery_of == Some(index) || !sent.failed());
        ensure(!spent, "RECOVERY_ALREADY_ATTEMPTED", "it was already retried, or has arrived")?;
        Ok(index)
    }
}
