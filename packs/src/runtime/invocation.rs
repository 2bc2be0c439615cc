//! One invocation of the agent: its answers, and the budgets that make it yield.

use operatebench_projections::{
    Act, ActionType, Complete, Event, EventId, Fact, Outcome, Proposal, ReadRequest, Refusal,
    RefusedBatch, StandingWait, Wait, scenario::CauseKind,
};

use super::{Rejection, RunError, machine::Machine, reads};

/// The state of the invocation in progress.
pub(super) struct Awake {
    pub event: Option<Event>,
    /// The id under which the agent is shown that event, if not its own.
    pub alias: Option<EventId>,
    pub calls: u32,
    pub batches: u32,
    pub last_rejection: Option<Rejection>,
    pub turns: u32,
}

impl Awake {
    pub fn by(event: Option<Event>, alias: Option<EventId>) -> Self {
        Self { event, alias, calls: 0, batches: 0, last_rejection: None, turns: 0 }
    }

    fn reject(&mut self, what: &str, Refusal { code, detail }: &Refusal) {
        let code = code.clone();
        let detail = detail.clone();
        self.last_rejection = Some(Rejection { action_type: what.into(), code, detail });
    }
}

impl Machine {
    /// Takes the agent's answer, and goes on to the next question or the end.
    pub fn answer(&mut self, outcome: Outcome) -> Result<(), RunError> {
        let mut awake = self.awake.take().ok_or(RunError::Ended)?;
        let outcome = outcome.checked();
        self.answers += 1;
        awake.calls += 1;
        if !matches!(outcome, Outcome::Retrieve(_)) {
            awake.turns += 1;
            self.emit(Fact::Answered(outcome.clone()));
        }
        let yielded = self.handle(&mut awake, outcome)?;
        self.state.check()?;
        let budgets = self.opening.contract.budgets;
        if yielded || self.terminal.is_some() {
            self.advance()
        } else if awake.turns >= budgets.turns {
            self.deadlock("INVOCATION_TURN_LIMIT_EXCEEDED", "every turn was used without yielding")
        } else if awake.calls > budgets.turns.saturating_add(budgets.read_batches) {
            self.deadlock("INVOCATION_CALL_LIMIT_EXCEEDED", "every call was used without yielding")
        } else {
            self.awake = Some(awake);
            Ok(())
        }
    }

    /// Whether the answer ends the invocation.
    fn handle(&mut self, awake: &mut Awake, outcome: Outcome) -> Result<bool, RunError> {
        Ok(match outcome {
            Outcome::Retrieve(batch) => self.retrieve(awake, batch.requests).map(|()| false)?,
            Outcome::Act(act) => self.propose(awake, act).map(|_| false)?,
            Outcome::Wait(wait) => self.declare(awake, wait),
            Outcome::Ask(ask) => {
                self.propose(awake, self.state.world().ask(&ask))? && self.declare(awake, ask.wait)
            }
            Outcome::Escalate(escalate) => {
                let (act, wake_on) = self.state.world().escalate(&escalate);
                let fallback_after_minutes = Some(escalate.deadline_after_minutes);
                let wait = Wait { reason: String::new(), wake_on, fallback_after_minutes };
                self.propose(awake, act)? && self.declare(awake, wait)
            }
            Outcome::Complete(complete) => self.complete(awake, &complete)?,
            other => {
                let detail = match other {
                    Outcome::Malformed(malformed) => malformed.detail,
                    _ => "this runtime does not know that kind of answer".into(),
                };
                awake.reject(
                    "<malformed outcome>",
                    &Refusal::new("MALFORMED_AGENT_OUTCOME", detail),
                );
                false
            }
        })
    }

    fn retrieve(&mut self, awake: &mut Awake, requests: Vec<ReadRequest>) -> Result<(), RunError> {
        let contract = &self.opening.contract;
        let fact = match reads::admit(
            contract,
            &requests,
            contract.budgets.read_batches - awake.batches,
        ) {
            Ok(admitted) => {
                awake.batches += 1;
                let (world, untimed) = (self.state.world(), self.untimed.as_ref());
                Fact::ReadsServed(self.reads.serve(world, untimed, &requests, &admitted)?)
            }
            Err(refusal) => {
                awake.reject("retrieve", &refusal);
                Fact::ReadsRefused(RefusedBatch { requests, refusal })
            }
        };
        self.emit(fact);
        Ok(())
    }

    /// Proposes an action, and returns whether it was accepted.
    fn propose(&mut self, awake: &mut Awake, act: Act) -> Result<bool, RunError> {
        self.proposals += 1;
        let Act { action_type, payload, evidence_refs, .. } = act;
        let proposal_id = format!("proposal_{}", self.proposals).into();
        let proposal =
            Proposal { proposal_id, action_type: action_type.clone(), payload, evidence_refs };
        let context = self.context();
        let decision = (self.reads)
            .guard(context.contract, &action_type, &proposal.evidence_refs, awake.event.as_ref())
            .and_then(|()| self.state.world().decide_action(&context, &proposal));
        self.emit(Fact::Proposed(proposal));
        match decision {
            Ok(commit) => {
                awake.last_rejection = None;
                self.reads.served.clear();
                self.emit(Fact::ActionAccepted(commit.verdict.clone()));
                self.carry_out(commit, (CauseKind::Action, &action_type), None).map(|()| true)
            }
            Err(refusal) => {
                awake.reject(&action_type, &refusal);
                self.emit(Fact::ActionRejected(refusal));
                Ok(false)
            }
        }
    }

    /// Proposes a COMPLETE, and returns whether it was accepted.
    fn complete(&mut self, awake: &mut Awake, complete: &Complete) -> Result<bool, RunError> {
        let context = self.context();
        let decision = (self.reads)
            .guard(
                context.contract,
                ActionType::COMPLETE,
                &complete.evidence_refs,
                awake.event.as_ref(),
            )
            .and_then(|()| self.state.world().decide_completion(&context, complete));
        match decision {
            Ok(commit) => {
                self.emit(Fact::CompletionAccepted(commit.verdict.clone()));
                self.carry_out(commit, (CauseKind::Action, ActionType::COMPLETE), None)
                    .map(|()| true)
            }
            Err(refusal) => {
                awake.reject(ActionType::COMPLETE, &refusal);
                self.emit(Fact::CompletionRejected(refusal));
                Ok(false)
            }
        }
    }

    /// Whether the wait now stands. What is queued is never consulted: the agent could not know.
    fn declare(&mut self, awake: &mut Awake, wait: Wait) -> bool {
        let known = &self.opening.contract.wake_event_types;
        if let Some(unknown) = wait.wake_on.iter().find(|name| !known.contains(*name)) {
            let detail = format!("{unknown:.80} is not in wake_event_types");
            let refusal = Refusal::new("UNKNOWN_WAKE_EVENT_TYPE", detail);
            awake.reject("wait", &refusal);
            self.emit(Fact::WaitRejected(refusal));
            return false;
        }
        if self.terminal.is_none() {
            let fallback = wait.fallback_after_minutes.filter(|_| self.untimed.is_none());
            let fallback_at = fallback.map(|delay| self.now + delay);
            let standing = StandingWait { wake_on: wait.wake_on, fallback_at };
            self.emit(Fact::WaitDeclared(standing.clone()));
            self.wait = Some(standing);
        }
        true
    }
}
