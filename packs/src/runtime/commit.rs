//! What a pack hands back when it accepts: its verdict, and the effects that the runtime carries out.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Acceptance, ActorId, Checkpoint, CheckpointId, Closed, Closure, CycleId, Dispatch, Event,
    EventId, Fact, FixtureId, Obligation, ObligationId, Payload, ProvisionalClose, Refusal,
    Reopening, Resolution, Status,
};

/// A pack's answer to an event or a proposal.
pub type Decision = Result<Commit, Refusal>;

/// An acceptance and its effects, which happen in the order in which they are added.
#[derive(Debug, Clone)]
#[must_use]
pub struct Commit {
    pub(super) verdict: Acceptance,
    pub(super) effects: Vec<Effect>,
    pub(super) terminal: Option<Status>,
}

#[derive(Debug, Clone)]
pub(super) enum Effect {
    Schedule(Instant, Event),
    Cancel(EventId),
    Open(Obligation),
    Close(Closure),
    CloseIfDelivered(Closure),
    /// Sends a message. The runtime fills in its `delivered`.
    Dispatch(Dispatch),
    Record(Fact),
}

impl Commit {
    /// An acceptance under the code `ACCEPTED`, without effects.
    pub fn accepted() -> Self {
        Self { verdict: Acceptance::new("ACCEPTED"), effects: Vec::new(), terminal: None }
    }

    /// An acceptance that concerns `cycle`.
    pub fn on(cycle: &CycleId) -> Self {
        let mut commit = Self::accepted();
        commit.verdict.cycle_id = Some(cycle.clone());
        commit
    }

    /// Gives the acceptance a more exact code.
    pub fn code(mut self, code: &str) -> Self {
        self.verdict.code = code.into();
        self
    }

    /// Marks an event as a claim that was only noted.
    pub fn observational(mut self) -> Self {
        self.verdict.observational = true;
        self
    }

    /// Binds an id. Scripted events that this sets off take it in their field of that name.
    pub fn bind(mut self, name: &str, id: &str) -> Self {
        self.verdict.bindings.insert(name.into(), id.into());
        self
    }

    /// Arranges a waking event. Its `id` must be new to the episode.
    pub fn schedule(
        self,
        due_at: Instant,
        id: EventId,
        event_type: &str,
        sender: &ActorId,
        payload: Payload,
    ) -> Self {
        let event = Event {
            event_id: id,
            event_type: event_type.into(),
            actor_id: sender.clone(),
            payload,
            sequence: 0,
            triggers_agent: true,
            caused_by: Some("timer".into()),
        };
        self.with(Effect::Schedule(due_at, event))
    }

    /// Removes an event from the queue, if it is pending.
    pub fn cancel(self, id: EventId) -> Self {
        self.with(Effect::Cancel(id))
    }

    /// Opens an obligation, unless its `id` has been opened before.
    pub fn owe(self, id: ObligationId, kind: &str, cycle: &CycleId, due_at: Instant) -> Self {
        let kind = kind.into();
        let cycle_id = cycle.clone();
        self.with(Effect::Open(Obligation { obligation_id: id, kind, cycle_id, due_at }))
    }

    /// Closes an obligation, if it is open.
    pub fn close(self, id: ObligationId, status: Closed) -> Self {
        self.with(Effect::Close(Closure { obligation_id: id, status }))
    }

    /// Discharges an obligation, if it is open and the message dispatched before this arrived.
    pub fn discharge_if_delivered(self, id: ObligationId) -> Self {
        self.with(Effect::CloseIfDelivered(Closure {
            obligation_id: id,
            status: Closed::Discharged,
        }))
    }

    /// Sends a message, on the secondary channel if it is the `recovery_of` an earlier one. The
    /// scenario decides whether it arrives; the commit stands either way.
    pub fn dispatch(self, message: &FixtureId, to: &ActorId, recovery_of: Option<usize>) -> Self {
        self.with(Effect::Dispatch(Dispatch {
            message_fixture_id: message.clone(),
            recipient_actor_id: to.clone(),
            delivered: false,
            recovery_of,
        }))
    }

    /// Puts a decision to a human.
    pub fn open_checkpoint(self, checkpoint: Checkpoint) -> Self {
        self.with(Effect::Record(Fact::CheckpointOpened(checkpoint)))
    }

    /// Records how a checkpoint ended.
    pub fn resolve_checkpoint(self, id: &CheckpointId, resolution: &str) -> Self {
        let resolution = Resolution { checkpoint_id: id.clone(), resolution: resolution.into() };
        self.with(Effect::Record(Fact::CheckpointResolved(resolution)))
    }

    /// Closes `cycle`, unless something reopens it by `reopen_until`.
    pub fn close_provisionally(self, cycle: &CycleId, reopen_until: Instant) -> Self {
        let close = ProvisionalClose { cycle_id: cycle.clone(), reopen_until };
        self.with(Effect::Record(Fact::ClosedProvisionally(close)))
    }

    /// Reopens the provisionally `closed` cycle, to be put right in the `new` one.
    pub fn reopen(self, closed: &CycleId, new: &CycleId) -> Self {
        let reopening = Reopening { reopened_cycle_id: closed.clone(), new_cycle_id: new.clone() };
        self.with(Effect::Record(Fact::Reopened(reopening)))
    }

    /// Makes the operation final, after all other effects.
    pub fn finalize(mut self, terminal: &str) -> Self {
        self.terminal = Some(terminal.into());
        self
    }

    fn with(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }
}
