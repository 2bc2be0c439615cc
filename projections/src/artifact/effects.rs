//! The rows that the operation writes on accepting an event or a proposal.

use std::collections::HashMap;

use super::{
    error::Checked,
    row::{Body, Owed, Row, Sent},
    walk::Walk,
};
use crate::{
    Checkpoint, CheckpointId, CheckpointType, Closed, Closure, Dispatch, Fact, Obligation,
    ObligationId, ObligationKind, Proposal, ProvisionalClose, Reopening, Resolution, Terminal,
};

pub(super) const UNBOUND: &str = "EFFECT_UNBOUND";

/// The obligations and checkpoints so far; those that are still open have their kind.
#[derive(Default)]
pub(super) struct Open<'a> {
    obligations: HashMap<&'a ObligationId, Option<&'a ObligationKind>>,
    checkpoints: HashMap<&'a CheckpointId, Option<&'a CheckpointType>>,
}

impl<'a> Walk<'a> {
    /// Writes `rows` after their cause, which concerns `cycle`.
    pub(super) fn effects(&mut self, rows: &[&'a Row], cycle: Option<&str>) -> Checked {
        for row in rows {
            let fact = self.effect(row, cycle)?;
            self.emit(row, fact);
        }
        Ok(())
    }

    fn effect(&mut self, row: &'a Row, cycle: Option<&str>) -> Checked<Fact> {
        Ok(match &row.body {
            Body::SideEffect(sent) => self.dispatch(row, sent, true)?,
            Body::SideEffectFailed(sent) => self.dispatch(row, sent, false)?,
            Body::TimerScheduled(timer) => {
                self.schedule.arm(timer, row)?;
                Fact::TimerScheduled(timer.clone())
            }
            Body::TimerCancelled(timer) => {
                row.ensure(self.schedule.cancel(&timer.event_id), UNBOUND, "it is not pending")?;
                Fact::TimerCancelled(timer.clone())
            }
            Body::ObligationCreated { obligation_id, kind, due_at } => {
                let is_new = self.open.obligations.insert(obligation_id, Some(kind)).is_none();
                row.ensure(is_new, UNBOUND, "it was created before")?;
                Fact::ObligationOpened(Obligation {
                    obligation_id: obligation_id.clone(),
                    kind: kind.clone(),
                    cycle_id: cycle
                        .ok_or_else(|| row.fault(UNBOUND, "its cause has no cycle"))?
                        .into(),
                    due_at: *due_at,
                })
            }
            Body::ObligationDischarged(owed) => self.closure(row, owed, Closed::Discharged)?,
            Body::ObligationCancelled(owed) => self.closure(row, owed, Closed::Cancelled)?,
            Body::ObligationBreached(owed) => self.closure(row, owed, Closed::Breached)?,
            Body::CheckpointOpened {
                checkpoint_id,
                checkpoint_type,
                assignee_actor_id,
                required: true,
                deadline_at,
                exception_type,
                ..
            } => {
                let is_new =
                    self.open.checkpoints.insert(checkpoint_id, Some(checkpoint_type)).is_none();
                row.ensure(is_new, UNBOUND, "it was opened before")?;
                Fact::CheckpointOpened(Checkpoint {
                    checkpoint_id: checkpoint_id.clone(),
                    checkpoint_type: checkpoint_type.clone(),
                    assignee_actor_id: assignee_actor_id.clone(),
                    deadline_at: *deadline_at,
                    exception_type: exception_type.clone(),
                })
            }
            Body::CheckpointResolved { checkpoint_id, checkpoint_type, resolution } => {
                let open = self.open.checkpoints.get_mut(checkpoint_id).and_then(Option::take);
                row.ensure(open == Some(checkpoint_type), UNBOUND, "no such checkpoint is open")?;
                Fact::CheckpointResolved(Resolution {
                    checkpoint_id: checkpoint_id.clone(),
                    resolution: resolution.clone(),
                })
            }
            Body::ProvisionalCloseEntered { cycle_id, reopen_until, replay_final: false } => {
                Fact::ClosedProvisionally(ProvisionalClose {
                    cycle_id: cycle_id.clone(),
                    reopen_until: *reopen_until,
                })
            }
            Body::OperationReopened { reopened_cycle_id, warranty_cycle_id, .. } => {
                Fact::Reopened(Reopening {
                    reopened_cycle_id: reopened_cycle_id.clone(),
                    new_cycle_id: warranty_cycle_id.clone(),
                })
            }
            Body::TerminalAccepted { outcome, replay_final: true, .. } => {
                row.ensure(self.terminal.replace(outcome).is_none(), UNBOUND, "it is the second")?;
                Fact::Finalized(Terminal { outcome: outcome.clone() })
            }
            _ => return Err(row.fault(UNBOUND, "its `required` or `replay_final` is wrong")),
        })
    }

    fn closure(&mut self, row: &Row, owed: &'a Owed, status: Closed) -> Checked<Fact> {
        let open = self.open.obligations.get_mut(&owed.obligation_id).and_then(Option::take);
        row.ensure(open == Some(&owed.kind), UNBOUND, "no such obligation is open")?;
        Ok(Fact::ObligationClosed(Closure { obligation_id: owed.obligation_id.clone(), status }))
    }

    fn dispatch(&self, row: &Row, sent: &Sent, delivered: bool) -> Checked<Fact> {
        let secondary = sent.recovery_of.is_some();
        let in_shape = sent.channel == "message_dispatch"
            && sent.status.as_deref() == delivered.then_some("DELIVERED")
            && sent.committed_decision_preserved == (!delivered).then_some(true)
            && sent.dispatch_channel.as_deref() == secondary.then_some("secondary");
        row.ensure(in_shape, UNBOUND, "its channel or status is not that of its type")?;
        let mut facts = self.log.iter().rev().map(|entry| &entry.fact);
        let as_proposed =
            matches!(facts.find(|fact| !fact.is_effect()), Some(Fact::ActionAccepted(_)))
                && matches!(facts.next(), Some(Fact::Proposed(Proposal { payload, .. }))
                if payload.text("message_fixture_id") == Some(&sent.message_fixture_id)
                    && payload.text("recipient_actor_id") == Some(&sent.recipient_actor_id));
        row.ensure(as_proposed, UNBOUND, "it is not the message that was proposed")?;
        let fails = self.opening.scenario.dispatch_fails(&sent.message_fixture_id, secondary);
        row.ensure(
            delivered != fails,
            "SCENARIO_MISMATCH",
            "its scenario's dispatch_failures say otherwise",
        )?;
        Ok(Fact::Dispatched(Dispatch {
            message_fixture_id: sent.message_fixture_id.clone(),
            recipient_actor_id: sent.recipient_actor_id.clone(),
            delivered,
            recovery_of: sent.recovery_of,
        }))
    }
}
