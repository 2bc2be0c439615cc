//! Testing one rule of a pack at a time: given what has happened, when this does, then that follows.

use std::sync::Arc;

use operatebench_ledger::{Digest, Minutes, json::Canonical};
use operatebench_projections::{
    ActionType, AgentIdentity, AgentKind, Code, Complete, Disposition, EnginePin, Event, Fact,
    Opening, Payload, Proposal, scenario::CauseKind,
};
use serde::Serialize;

use super::{Decision, machine::Machine, runtime_version};
use crate::{Operation, Stage};

/// A pack's world, to which a test does things itself. No scripted event comes, no timer fires and
/// no read is demanded, so only the pack's own rules decide.
///
/// Each method panics if its step is refused or malformed, and so fails the test.
#[must_use]
pub struct Given(Machine);

/// What the rules made of the step under test.
#[derive(Debug)]
#[must_use]
pub struct Then(Result<Vec<Fact>, Code>);

impl Given {
    /// The world with which `scenario` of `operation` begins.
    #[track_caller]
    pub fn scenario(operation: Arc<dyn Operation>, scenario: &str) -> Self {
        let setting = operation.setting(scenario).expect("the spec has no such scenario");
        let agent = AgentIdentity::new("test", AgentKind::External);
        let engine = EnginePin { version: "0.0.0".into(), digest: Digest::ZERO };
        let opening = Opening::new(setting, agent, engine, runtime_version());
        let stage = operation.stage(&opening).expect("the scenario cannot be played");
        let unscripted = Stage { script: Vec::new(), ..stage };
        Self(Machine::new(unscripted, opening).expect("the scenario cannot be played"))
    }

    /// `actor` has reported an event, and it was accepted.
    #[track_caller]
    pub fn event(mut self, actor: &str, event_type: &str, payload: impl Serialize) -> Self {
        self.deliver(actor, event_type, payload).then_accepted();
        self
    }

    /// The agent has taken an action, citing the records in `evidence`, and it was accepted.
    #[track_caller]
    pub fn action(mut self, action: &str, payload: impl Serialize, evidence: &[&str]) -> Self {
        self.propose(action, payload, evidence).then_accepted();
        self
    }

    /// So much simulated time has passed.
    pub fn after(mut self, minutes: Minutes) -> Self {
        self.0.now = self.0.now + minutes;
        self
    }

    /// `actor` reports an event.
    #[track_caller]
    pub fn when_event(mut self, actor: &str, event_type: &str, payload: impl Serialize) -> Then {
        self.deliver(actor, event_type, payload)
    }

    /// The agent proposes an action, citing the records in `evidence`.
    #[track_caller]
    pub fn when_action(mut self, action: &str, payload: impl Serialize, evidence: &[&str]) -> Then {
        self.propose(action, payload, evidence)
    }

    /// The agent answers COMPLETE, citing the records in `evidence`.
    #[track_caller]
    pub fn when_completing(mut self, evidence: &[&str]) -> Then {
        let evidence_refs = evidence.iter().map(|record| (*record).into()).collect();
        let complete = Complete { reason: String::new(), evidence_refs };
        let decision = self.0.state.world().decide_completion(&self.0.context(), &complete);
        self.commit(ActionType::COMPLETE, decision, Fact::CompletionAccepted)
    }

    #[track_caller]
    fn deliver(&mut self, actor: &str, event_type: &str, payload: impl Serialize) -> Then {
        let before = self.0.facts.len();
        let event = Event {
            event_id: format!("event_{before}").into(),
            event_type: event_type.into(),
            actor_id: actor.into(),
            payload: as_payload(payload),
            sequence: before as u64,
            triggers_agent: false,
            caused_by: None,
        };
        self.0.deliver(event).expect("the pack is faulty");
        self.0.state.check().expect("the pack is faulty");
        match &self.0.facts[before].fact {
            Fact::Delivered(it) if it.disposition != Disposition::Audit => {
                Then(Err(it.verdict.code.clone()))
            }
            _ => self.effects_after(before),
        }
    }

    #[track_caller]
    fn propose(&mut self, action: &str, payload: impl Serialize, evidence: &[&str]) -> Then {
        self.0.proposals += 1;
        let proposal = Proposal {
            proposal_id: format!("proposal_{}", self.0.proposals).into(),
            action_type: action.into(),
            payload: as_payload(payload),
            evidence_refs: evidence.iter().map(|record| (*record).into()).collect(),
        };
        let decision = self.0.state.world().decide_action(&self.0.context(), &proposal);
        self.0.emit(Fact::Proposed(proposal));
        self.commit(action, decision, Fact::ActionAccepted)
    }

    #[track_caller]
    fn commit(
        &mut self,
        action: &str,
        decision: Decision,
        accepted: fn(operatebench_projections::Acceptance) -> Fact,
    ) -> Then {
        self.0.state.check().expect("the pack is faulty");
        let commit = match decision {
            Ok(commit) => commit,
            Err(refusal) => return Then(Err(refusal.code)),
        };
        let before = self.0.facts.len();
        self.0.emit(accepted(commit.verdict.clone()));
        self.0.carry_out(commit, (CauseKind::Action, action), None).expect("the pack is faulty");
        self.effects_after(before)
    }

    fn effects_after(&self, cause: usize) -> Then {
        Then(Ok(self.0.facts[cause + 1..].iter().map(|entry| entry.fact.clone()).collect()))
    }
}

impl Then {
    /// Asserts that it was accepted, and gives its effects in order.
    #[track_caller]
    pub fn then_accepted(self) -> Vec<Fact> {
        match self.0 {
            Ok(effects) => effects,
            Err(code) => panic!("it was refused as {code}"),
        }
    }

    /// Asserts that it was refused under `code`.
    #[track_caller]
    pub fn then_refused(self, code: &str) {
        match self.0 {
            Ok(_) => panic!("it was accepted, and not refused as {code}"),
            Err(found) => assert_eq!(found.as_str(), code, "it was refused under another code"),
        }
    }
}

#[track_caller]
fn as_payload(fields: impl Serialize) -> Payload {
    Canonical::of(&fields)
        .and_then(|it| it.decode())
        .expect("a payload is an object without floats")
}
