//! The episode loop: time passes and events arrive until the agent is needed or the episode ends.

use std::{collections::HashMap, sync::Arc};

use operatebench_ledger::Instant;
use operatebench_projections::{
    Acceptance, Blank, Closure, Delivery, Disposition, Ending, Entry, Event, Fact, Invocation,
    ObligationId, Opening, Refusal, StandingWait, Status, Terminal, Timer, TimerRef,
    scenario::CauseKind,
};

use super::{
    Commit, Context, RunError, commit::Effect, invocation::Awake, queue::Queue, reads::Reads,
    runtime_version_in, untimed::Untimed, world::Folded,
};
use crate::{Operation, Stage};

/// An episode in progress. It gives facts, which [`Run`](super::Run) turns into records.
pub(super) struct Machine {
    pub opening: Opening,
    pub state: Folded,
    pub now: Instant,
    pub reads: Reads,
    pub wait: Option<StandingWait>,
    /// The invocation that is waiting for an answer.
    pub awake: Option<Awake>,
    pub invocations: u32,
    /// How many questions the agent has answered.
    pub answers: u64,
    pub proposals: u32,
    pub terminal: Option<Status>,
    /// What has happened and not been taken yet. Their `seq` is for the taker to assign.
    pub facts: Vec<Entry>,
    pub queue: Queue,
    /// Set if the episode is played without time. `now` then stays at the start.
    pub untimed: Option<Untimed>,
    /// Every obligation so far, and whether it is open.
    obligations: HashMap<ObligationId, bool>,
    ended: bool,
}

impl Machine {
    /// Runs the episode of `opening` up to its first question.
    pub fn start(operation: Arc<dyn Operation>, opening: Opening) -> Result<Self, RunError> {
        if opening.runtime_version != runtime_version_in(opening.arm) {
            return Err(RunError::OtherRuntime(opening.runtime_version));
        }
        let setting = operation.setting(&opening.scenario.scenario_id);
        if let Some(part) = setting.map_or(Some("scenario"), |it| opening.departure_from(&it)) {
            return Err(RunError::DepartsFromSpec(part));
        }
        let mut machine = Self::new(operation.stage(&opening)?, opening)?;
        machine.advance()?;
        Ok(machine)
    }

    /// The episode of `opening` before anything has happened.
    pub fn new(stage: Stage, opening: Opening) -> Result<Self, RunError> {
        Ok(Self {
            now: opening.scenario.starts_at,
            untimed: Untimed::of(&opening)?,
            opening,
            state: Folded::new(stage.world),
            reads: Reads::default(),
            wait: None,
            awake: None,
            invocations: 0,
            answers: 0,
            proposals: 0,
            terminal: None,
            facts: Vec::new(),
            queue: Queue::new(stage.script)?,
            obligations: HashMap::new(),
            ended: false,
        })
    }

    pub fn context(&self) -> Context<'_> {
        Context { now: self.now, contract: &self.opening.contract, arm: self.opening.arm }
    }

    pub fn emit(&mut self, fact: Fact) {
        let entry = Entry { seq: 0, at: self.now, fact };
        self.state.apply(&entry);
        self.facts.push(entry);
    }

    /// Lets the world move until the agent is awake or the episode has ended.
    pub fn advance(&mut self) -> Result<(), RunError> {
        let horizon = self.opening.scenario.horizon_at;
        while self.awake.is_none() && !self.ended {
            self.state.check()?;
            if self.untimed.is_some() {
                self.step_untimed()?;
                continue;
            }
            let next = self.queue.next_at();
            let fallback = self.wait.as_ref().and_then(|wait| wait.fallback_at);
            // On a tie the event goes first.
            match (fallback.filter(|at| next.is_none_or(|next| *at < next)), next) {
                (Some(at), _) if at <= horizon => {
                    self.now = at;
                    self.emit(Fact::WaitExpired(Blank {}));
                    self.wake(None)?;
                }
                (None, Some(at)) if at <= horizon => {
                    self.now = self.now.max(at);
                    self.queue.pop().map_or(Ok(()), |event| self.deliver(event))?;
                }
                (None, None) if self.wait.is_some() => {
                    self.now = horizon;
                    self.emit(Fact::WaitUnresolved(Blank {}));
                    self.end(Status::HORIZON_EXHAUSTED)?;
                }
                _ => self.end(Status::HORIZON_EXHAUSTED)?,
            }
        }
        self.state.check()
    }

    /// Ends the episode because the agent used up a budget.
    pub fn deadlock(&mut self, code: &str, detail: &str) -> Result<(), RunError> {
        self.emit(Fact::BudgetExceeded(Refusal::new(code, detail)));
        self.end(Status::DEADLOCK)
    }

    /// Carries out the effects of `commit`, and sets off the events that wait for its `cause`.
    pub fn carry_out(
        &mut self,
        Commit { verdict, effects, terminal }: Commit,
        cause: (CauseKind, &str),
        cycle_otherwise: Option<&str>,
    ) -> Result<(), RunError> {
        let mut delivered = false;
        let mut reopen_until = None;
        for effect in effects {
            match effect {
                Effect::Schedule(due_at, event) => {
                    self.schedule(due_at, event, reopen_until == Some(due_at))?;
                }
                Effect::Cancel(event_id) if self.queue.cancel(&event_id) => {
                    self.emit(Fact::TimerCancelled(TimerRef { event_id }));
                }
                Effect::Open(owed) if !self.obligations.contains_key(&owed.obligation_id) => {
                    self.obligations.insert(owed.obligation_id.clone(), true);
                    self.emit(Fact::ObligationOpened(owed));
                }
                Effect::Close(closure) => self.close(closure),
                Effect::CloseIfDelivered(closure) if delivered => self.close(closure),
                Effect::Dispatch(mut dispatch) => {
                    let (message, secondary) =
                        (&dispatch.message_fixture_id, dispatch.recovery_of.is_some());
                    delivered = !self.opening.scenario.dispatch_fails(message, secondary);
                    dispatch.delivered = delivered;
                    self.emit(Fact::Dispatched(dispatch));
                }
                Effect::Record(fact) => {
                    if let Fact::ClosedProvisionally(close) = &fact {
                        reopen_until = Some(close.reopen_until);
                    }
                    self.emit(fact);
                }
                Effect::Cancel(_) | Effect::Open(_) | Effect::CloseIfDelivered(_) => {}
            }
        }
        if let Some(outcome) = terminal {
            // Nothing is left to wait for, so no standing wait can outrank the terminal.
            (self.terminal, self.wait) = (Some(outcome.clone()), None);
            self.emit(Fact::Finalized(Terminal { outcome }));
        }
        let cycle = verdict.cycle_id.as_deref().or(cycle_otherwise);
        let now = self.untimed.as_ref().map_or(self.now, |untimed| untimed.paced);
        self.queue.trigger(now, cause, cycle, &verdict)
    }

    /// Schedules a timer. Without time, only one that `ends_window` is kept, as the finality cut.
    fn schedule(
        &mut self,
        due_at: Instant,
        event: Event,
        ends_window: bool,
    ) -> Result<(), RunError> {
        let (event_id, event_type) = (event.event_id.clone(), event.event_type.clone());
        match &mut self.untimed {
            None => self.queue.add_timer(due_at, event)?,
            Some(untimed) if ends_window => {
                untimed.cuts.push(event_id.clone());
                self.queue.add_timer(untimed.paced + due_at.since(self.now), event)?;
            }
            Some(_) => {
                self.emit(Fact::TimerRemoved(TimerRef { event_id }));
                return Ok(());
            }
        }
        self.emit(Fact::TimerScheduled(Timer { event_id, event_type, due_at }));
        Ok(())
    }

    fn close(&mut self, closure: Closure) {
        if self.obligations.get_mut(&closure.obligation_id).is_some_and(std::mem::take) {
            self.emit(Fact::ObligationClosed(closure));
        }
    }

    pub fn deliver(&mut self, event: Event) -> Result<(), RunError> {
        let decision = match self.terminal {
            Some(_) => Err((Disposition::PostTerminal, "AFTER_REPLAY_FINAL".into())),
            None => (self.state.world().decide_event(&self.context(), &event))
                .map_err(|refusal| (Disposition::Rejected, refusal.code)),
        };
        let (disposition, verdict) = match &decision {
            Ok(commit) if event.triggers_agent => (Disposition::Accepted, commit.verdict.clone()),
            Ok(commit) => (Disposition::Audit, commit.verdict.clone()),
            Err((disposition, code)) => (*disposition, Acceptance::new(code.clone())),
        };
        self.emit(Fact::Delivered(Delivery { event: event.clone(), disposition, verdict }));
        let Ok(commit) = decision else { return Ok(()) };
        self.carry_out(
            commit,
            (CauseKind::Event, &event.event_type),
            event.payload.text("cycle_id"),
        )?;
        if event.triggers_agent && self.terminal.is_none() {
            self.wake(Some(event))
        } else {
            Ok(())
        }
    }

    fn wake(&mut self, event: Option<Event>) -> Result<(), RunError> {
        self.wait = None;
        if self.invocations >= self.opening.contract.budgets.invocations {
            return self.deadlock("INVOCATION_LIMIT_EXCEEDED", "the agent was woken too often");
        }
        self.invocations += 1;
        self.reads.served.clear();
        let event_id = event.as_ref().map(|event| event.event_id.clone());
        self.emit(Fact::Invoked(Invocation { invocation_index: self.invocations, event_id }));
        let is_hidden =
            self.state.world().hides_event_ids() && event.as_ref().is_some_and(|it| !it.is_timer());
        let alias = is_hidden.then(|| format!("event_{}", self.invocations).into());
        self.awake = Some(Awake::by(event, alias));
        Ok(())
    }

    /// Stops. A terminal that was reached stands, whatever else was still to come.
    pub fn end(&mut self, halt: &str) -> Result<(), RunError> {
        let status = self.terminal.clone().unwrap_or_else(|| halt.into());
        let final_state_digest = self.state.world().snapshot()?.digest();
        self.emit(Fact::Ended(Ending { status, final_state_digest }));
        self.ended = true;
        Ok(())
    }
}
