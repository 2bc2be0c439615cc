//! The rows of one invocation: each call to the agent, and what came of it.

use std::collections::BTreeSet;

use operatebench_ledger::json::Json;

use super::{
    effects,
    error::Checked,
    row::{Body, Row},
    walk::Walk,
};
use crate::{
    Acceptance, ActionType, Complete, Event, Fact, Invocation, Malformed, Outcome, Payload,
    Proposal, Refusal, RefusedBatch, StandingWait, Wait,
    maintenance::{
        action::{RequestException, SendMessage},
        event::ExceptionResolved,
    },
    scenario::CauseKind,
};

pub(super) const OFF_TAPE: &str = "DECISION_TAPE_MISMATCH";
const UNBOUND: &str = "CRITICAL_PROPOSAL_BINDING_MISMATCH";

impl<'a> Walk<'a> {
    /// Walks one invocation, from the wake by `event` or a fallback to a yield or a spent budget.
    pub(super) fn invocation(&mut self, event: Option<&Event>) -> Checked {
        let budgets = self.opening.contract.budgets;
        let is_stopped = |row: &Row| matches!(row.body, Body::CriticalViolation(_));
        if is_stopped(self.peek()?) {
            return Ok(());
        }
        self.wake(event)?;
        let (mut turn, mut answers, mut batches) = (0, 0, 0);
        while !is_stopped(self.peek()?) {
            let row = self.peek()?;
            let within = answers < budgets.turns
                && turn <= budgets.turns.saturating_add(budgets.read_batches);
            row.ensure(within, "BUDGET_IGNORED", "the invocation's budget was used up")?;
            let taped = self.call(row, turn)?;
            match &row.body {
                Body::RetrievalServed(_) => {
                    row.ensure(
                        batches < budgets.read_batches,
                        "BUDGET_IGNORED",
                        "no batch was left",
                    )?;
                    self.batch(taped, turn, batches)?;
                    batches += 1;
                }
                Body::RetrievalRefused { code, detail, .. } => {
                    self.take()?;
                    row.ensure(
                        taped.text("kind") == Some("RETRIEVE"),
                        OFF_TAPE,
                        "no read was asked for",
                    )?;
                    // Requests that do not decode cannot be kept in the record.
                    let requests = taped.get("requests").and_then(|it| it.decode().ok());
                    let refusal = Refusal::new(code, detail);
                    self.emit(
                        row,
                        Fact::ReadsRefused(RefusedBatch {
                            requests: requests.unwrap_or_default(),
                            refusal,
                        }),
                    );
                }
                _ => {
                    answers += 1;
                    if self.answer(taped, turn)? {
                        return Ok(());
                    }
                }
            }
            turn += 1;
        }
        Ok(())
    }

    fn wake(&mut self, event: Option<&Event>) -> Checked {
        let (row, contract) = (self.take()?, &self.opening.contract);
        // Engine 0.9 allowed one more than the budget.
        row.ensure(
            self.invocations <= contract.budgets.invocations,
            "BUDGET_IGNORED",
            "no invocation was left",
        )?;
        self.invocations += 1;
        let event_id = event.map(|event| event.event_id.clone());
        let class = event.map(|event| contract.class_of(&event.actor_id));
        let claims: BTreeSet<&str> = event.into_iter().flat_map(Event::claim_values).collect();
        let due = Body::AgentInvoked {
            invocation_index: self.invocations,
            trigger_event_id: event_id.clone(),
            trigger_event_type: event.map(|event| event.event_type.clone()),
            trigger_event_authority: class,
            trigger_is_authoritative: class.is_some_and(|class| class.is_authoritative()),
            trigger_claim_values: claims.into_iter().map(Into::into).collect(),
        };
        let otherwise = "it is not the invocation that the wake before it calls for";
        row.ensure(row.body == due, "RETRIEVAL_INVOCATION_BINDING_BROKEN", otherwise)?;
        self.emit(row, Fact::Invoked(Invocation { invocation_index: self.invocations, event_id }));
        self.invalidation(0, None)
    }

    /// The row that follows a wake or an accepted `action`. A fold derives it, so it gets no record.
    fn invalidation(&mut self, turn_index: u32, action: Option<&ActionType>) -> Checked {
        let row = self.take()?;
        let due = Body::DerivedContextInvalidated {
            invocation_index: self.invocations,
            turn_index,
            cause: if action.is_some() { "effect_accepted" } else { "wake" }.into(),
            action_type: action.cloned(),
            cleared_tools: std::mem::take(&mut self.served).into_iter().cloned().collect(),
        };
        let otherwise = "it is not the invalidation that the row before it calls for";
        row.ensure(row.body == due, "RETRIEVAL_INVALIDATION_NOT_BOUND_TO_ITS_CAUSE", otherwise)
    }

    /// The answer on the tape for the call that `row` begins.
    fn call(&mut self, row: &Row, turn: u32) -> Checked<&'a Payload> {
        let (invocation, stated) = match &row.body {
            Body::RetrievalServed(read) => (read.invocation_index, read.turn_index),
            Body::RetrievalRefused { invocation_index, turn_index, .. }
            | Body::OutcomeRejected { invocation_index, turn_index, .. }
            | Body::AgentOutcome { invocation_index, turn_index, .. } => {
                (*invocation_index, *turn_index)
            }
            _ => return Err(row.out_of_place("a read or an answer")),
        };
        self.check_position(row, invocation, stated == turn)?;
        let taped = self
            .tape
            .next()
            .filter(|it| (it.invocation_index, it.turn_index) == (invocation, turn));
        Ok(&taped
            .ok_or_else(|| row.fault(OFF_TAPE, "the next of `decisions` is not this call"))?
            .outcome)
    }

    pub(super) fn check_position(&self, row: &Row, invocation: u32, in_turn: bool) -> Checked {
        let is_open = invocation == self.invocations;
        row.ensure(is_open, "RETRIEVAL_INVOCATION_BINDING_BROKEN", "it names another invocation")?;
        row.ensure(in_turn, "RETRIEVAL_TURN_BINDING_BROKEN", "it names another turn")
    }

    /// Whether the answer ends the invocation.
    fn answer(&mut self, taped: &Payload, turn: u32) -> Checked<bool> {
        let row = self.take()?;
        let outcome = match (&row.body, Json::of(taped).and_then(|it| it.decode())) {
            (Body::OutcomeRejected { detail, .. }, Ok(Outcome::Malformed(it))) => {
                Outcome::Malformed(Malformed { detail: detail.clone(), ..it })
            }
            (Body::AgentOutcome { outcome, .. }, Ok(answer))
                if outcome == taped
                    && !matches!(answer, Outcome::Retrieve(_) | Outcome::Malformed(_)) =>
            {
                answer
            }
            (_, Err(cause)) => return Err(row.fault(OFF_TAPE, cause)),
            _ => return Err(row.fault(OFF_TAPE, "`decisions` has another answer")),
        };
        self.emit(row, Fact::Answered(outcome.clone()));
        match outcome {
            Outcome::Act(act) => {
                let is_it = |it: &Proposal| {
                    it.payload == act.payload && it.evidence_refs == act.evidence_refs
                };
                self.proposal(turn, &act.action_type, is_it).map(|_| false)
            }
            Outcome::Wait(wait) => self.declaration(wait),
            Outcome::Ask(ask) => {
                let is_it = |Proposal { payload, .. }: &Proposal| {
                    payload.text("recipient_actor_id") == Some(&ask.recipient_actor_id)
                        && payload.text("message_fixture_id") == Some(&ask.message_fixture_id)
                        && payload.text("correlation_id") == ask.correlation_id.as_deref()
                };
                Ok(self.proposal(turn, SendMessage::TYPE, is_it)? && self.declaration(ask.wait)?)
            }
            Outcome::Escalate(it) => {
                let is_it = |Proposal { payload, evidence_refs, .. }: &Proposal| {
                    payload.text("exception_type") == Some(&it.exception_type)
                        && payload.text("approval_checkpoint_id") == Some(&it.checkpoint_id)
                        && *evidence_refs == it.evidence_refs
                };
                let wait = Wait {
                    reason: String::new(),
                    wake_on: vec![ExceptionResolved::TYPE.into()],
                    fallback_after_minutes: Some(it.deadline_after_minutes),
                };
                Ok(self.proposal(turn, RequestException::TYPE, is_it)? && self.declaration(wait)?)
            }
            Outcome::Complete(complete) => self.completion(&complete),
            Outcome::Retrieve(_) | Outcome::Malformed(_) => Ok(false),
        }
    }

    /// Walks the rows of a proposal, and returns whether the action was accepted.
    fn proposal(
        &mut self,
        turn: u32,
        action: &str,
        is_answered: impl Fn(&Proposal) -> bool,
    ) -> Checked<bool> {
        let row = self.take()?;
        let Body::ActionProposed(proposal) = &row.body else {
            return Err(row.out_of_place("the proposal of the answer before it"));
        };
        self.proposals += 1;
        let bound = proposal.action_type == action
            && *proposal.proposal_id == format!("proposal_{}", self.proposals)
            && is_answered(proposal);
        row.ensure(bound, UNBOUND, "it is misnumbered, or not what was answered")?;
        self.emit(row, Fact::Proposed(proposal.clone()));

        let effects = self.take_effects()?;
        let row = self.take()?;
        let proposed = (&proposal.proposal_id, &proposal.action_type);
        match &row.body {
            Body::ActionRejected { proposal_id, action_type, code, detail }
                if (proposal_id, action_type) == proposed && effects.is_empty() =>
            {
                self.emit(row, Fact::ActionRejected(Refusal::new(code, detail)));
                Ok(false)
            }
            Body::EffectAccepted { proposal_id, action_type, code, cycle_id, bindings }
                if (proposal_id, action_type) == proposed =>
            {
                let sent = effects.iter().filter(|it| {
                    matches!(it.body, Body::SideEffect(_) | Body::SideEffectFailed(_))
                });
                let is_dispatched = sent.count() == usize::from(action == SendMessage::TYPE);
                row.ensure(
                    is_dispatched,
                    effects::UNBOUND,
                    "a message, and nothing else, is dispatched once",
                )?;
                let cycle = cycle_id.as_deref();
                let bindings = bindings.clone();
                let verdict = Acceptance {
                    cycle_id: cycle_id.clone(),
                    bindings,
                    ..Acceptance::new(code.clone())
                };
                self.emit(row, Fact::ActionAccepted(verdict));
                self.effects(&effects, cycle)?;
                self.schedule.trigger(self.now, (CauseKind::Action, action), cycle);
                self.invalidation(turn, Some(action_type)).map(|()| true)
            }
            _ => Err(row.fault(UNBOUND, "it is no decision on the proposal before it")),
        }
    }

    /// Walks a COMPLETE, and returns whether it was accepted, which only its effects show.
    fn completion(&mut self, complete: &Complete) -> Checked<bool> {
        let proposed = self.take()?;
        let bound = matches!(&proposed.body, Body::TerminalProposed { evidence_refs, .. }
            if *evidence_refs == complete.evidence_refs);
        proposed.ensure(bound, UNBOUND, "it is not the COMPLETE that was answered")?;
        let row = self.take()?;
        // The effects of the next event follow at once, so these are counted.
        let (effects, cycle_id) = match &row.body {
            Body::TerminalRejected(refusal) => {
                self.emit(row, Fact::CompletionRejected(refusal.clone()));
                return Ok(false);
            }
            Body::TerminalAccepted { cycle_id, .. } => (vec![row], cycle_id.as_ref()),
            Body::ProvisionalCloseEntered { cycle_id, .. } => {
                let timer = self.take()?;
                if !matches!(timer.body, Body::TimerScheduled(_)) {
                    return Err(timer.out_of_place("the timer of the provisional close"));
                }
                (vec![row, timer], Some(cycle_id))
            }
            _ => return Err(row.fault(UNBOUND, "it is no decision on the COMPLETE before it")),
        };
        let verdict = Acceptance { cycle_id: cycle_id.cloned(), ..Acceptance::new("ACCEPTED") };
        self.emit(proposed, Fact::CompletionAccepted(verdict));
        let cycle = cycle_id.map(|cycle| cycle.as_str());
        self.effects(&effects, cycle)?;
        self.schedule.trigger(self.now, (CauseKind::Action, ActionType::COMPLETE), cycle);
        Ok(true)
    }

    /// Walks the row of a declared wait, and returns whether the wait ends the invocation.
    fn declaration(&mut self, wait: Wait) -> Checked<bool> {
        let row = self.take()?;
        let known =
            wait.wake_on.iter().all(|it| self.opening.contract.wake_event_types.contains(it));
        let refusal = match known {
            false => Some("UNKNOWN_WAKE_EVENT_TYPE"),
            true => self.terminal.map(|_| "WAIT_AFTER_REPLAY_FINAL"),
        };
        let due = wait.fallback_after_minutes.map(|delay| self.now + delay);
        match &row.body {
            Body::WaitRejected { code, detail, event_id: None } if refusal == Some(code) => {
                self.emit(row, Fact::WaitRejected(Refusal::new(code, detail)));
            }
            Body::WaitDeclared {
                wake_on: Some(wake_on),
                fallback_at,
                fallback_fired: false,
                ..
            } if refusal.is_none() && (wake_on, *fallback_at) == (&wait.wake_on, due) => {
                let standing = StandingWait { wake_on: wait.wake_on, fallback_at: due };
                self.emit(row, Fact::WaitDeclared(standing.clone()));
                self.wait = Some(standing);
            }
            _ => return Err(row.fault("WAIT_UNBOUND", "it is not what the answered wait leads to")),
        }
        Ok(known)
    }
}
