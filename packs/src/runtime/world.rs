//! The business rules of an episode: decisions, which may refuse, and changes, which cannot fail.

use operatebench_ledger::{
    Instant,
    json::{Canonical, JsonError},
};
use operatebench_projections::{
    Acceptance, Act, ActionType, Arm, Ask, Complete, Contract, Entry, Escalate, Event, EventType,
    Fact, Outcome, Payload, Proposal, ReadRequest, Refusal, script::ScriptError,
};
use serde::de::DeserializeOwned;

use super::{Decision, RunError};

/// A pack's rules and state, for one episode.
///
/// The `decide` methods only look. What they accept is recorded and comes back through
/// [`World::evolve`], so the state is always a fold of the log.
pub trait World: Send {
    /// Accepts or refuses an event. It is never asked after finality.
    ///
    /// # Errors
    /// The first guard that the event fails.
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision;

    /// Accepts or refuses an action whose required reads are fresh.
    ///
    /// # Errors
    /// The first guard that the action fails.
    fn decide_action(&self, context: &Context<'_>, proposal: &Proposal) -> Decision;

    /// Accepts or refuses a COMPLETE whose required reads are fresh.
    ///
    /// # Errors
    /// The first guard that it fails.
    fn decide_completion(&self, context: &Context<'_>, complete: &Complete) -> Decision;

    /// Applies something that has been committed.
    fn evolve(&mut self, at: Instant, change: Change<'_>);

    /// Hears of a COMPLETE before its verdict, for a world whose [`Change::Completion`] depends on
    /// what was cited. The state must not change.
    fn hear(&mut self, _complete: &Complete) {}

    /// Answers a read that the catalogue allows.
    ///
    /// # Errors
    /// If the answer has no canonical form.
    fn read(&self, request: &ReadRequest) -> Result<Canonical, JsonError>;

    /// The whole state, hidden parts included.
    ///
    /// # Errors
    /// If it has no canonical form.
    fn snapshot(&self) -> Result<Canonical, JsonError>;

    /// The one thing that an agent is told of the state without reading.
    fn phase(&self) -> &str;

    /// Whether the agent is shown a number in place of the id of a scenario's event, which its author
    /// may have named after the trap. No read or guard may then use those ids.
    fn hides_event_ids(&self) -> bool {
        false
    }

    /// Why its rules have failed, if they are a script that has. The runtime then stops.
    fn fault(&self) -> Option<&ScriptError> {
        None
    }

    /// The action that an ASK stands for. By default, one that no pack has.
    fn ask(&self, _ask: &Ask) -> Act {
        unsupported("ask")
    }

    /// The action that an ESCALATE stands for, and the events that answer it. By default, an
    /// action that no pack has.
    fn escalate(&self, _escalate: &Escalate) -> (Act, Vec<EventType>) {
        (unsupported("escalate"), Vec::new())
    }
}

fn unsupported(name: &str) -> Act {
    let payload = Payload::default();
    let evidence_refs = Vec::new();
    let rationale = String::new();
    Act { action_type: name.into(), payload, evidence_refs, rationale }
}

/// Something that has been committed.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Change<'a> {
    /// An accepted event.
    Event(&'a Event, &'a Acceptance),
    /// An accepted action.
    Action(&'a Proposal, &'a Acceptance),
    /// An accepted COMPLETE.
    Completion(&'a Acceptance),
    /// An effect of the last of those: a timer, obligation, checkpoint, dispatch or closing.
    Effect(&'a Fact),
}

/// What a decision may know besides the pack's own state.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The simulated time.
    pub now: Instant,
    /// The episode's contract.
    pub contract: &'a Contract,
    /// The episode's arm. Without time `now` never moves, and the agent knows no duration.
    pub arm: Arm,
}

impl Context<'_> {
    /// The usual first guards on an event, given the authority that its type `needs`; then its
    /// payload, as the variant of `E` that is tagged with its type.
    ///
    /// # Errors
    /// If the sender or the type is unknown, the sender lacks the authority, or the payload is not
    /// the type's.
    pub fn admit_event<E: DeserializeOwned>(
        &self,
        event: &Event,
        needs: Option<&str>,
    ) -> Result<E, Refusal> {
        let known = self.contract.actors.contains_key(&event.actor_id);
        ensure(known, "UNKNOWN_ACTOR", "the sender takes no part in this operation")?;
        let needs =
            needs.ok_or_else(|| Refusal::new("UNKNOWN_EVENT_TYPE", "no such event type"))?;
        let held = self.contract.holds(&event.actor_id, needs);
        ensure(held, "EVENT_ACTOR_LACKS_AUTHORITY", "the sender may not report this")?;
        let payload = event.payload.decode_as(&event.event_type);
        payload.map_err(|cause| Refusal::new("MALFORMED_EVENT_PAYLOAD", cause.to_string()))
    }

    /// The usual first guards on an action; then its payload, as the variant of `A` that is tagged
    /// with its type.
    ///
    /// # Errors
    /// If the actor with the role `agent` does not hold it, it is no action, or its payload does
    /// not fit its schema.
    pub fn admit_action<A: DeserializeOwned>(&self, proposal: &Proposal) -> Result<A, Refusal> {
        let name = &proposal.action_type;
        let mut agents = self.contract.actors.values().filter(|party| party.role == "agent");
        let held = agents.any(|agent| agent.authority.contains(name.as_str()));
        ensure(held, "ACTION_OUTSIDE_AGENT_AUTHORITY", "the agent holds no action of this name")?;
        let schema = self.contract.actions.get(name).filter(|_| *name != ActionType::COMPLETE);
        let schema =
            schema.ok_or_else(|| Refusal::new("UNKNOWN_ACTION_TYPE", "this is no action"))?;
        let malformed = |cause| Refusal::new("MALFORMED_ACTION_PAYLOAD", cause);
        match schema.mismatch(&proposal.payload) {
            Some(cause) => Err(malformed(cause)),
            None => proposal.payload.decode_as(name).map_err(|cause| malformed(cause.to_string())),
        }
    }
}

/// A guard: refuses under `code` unless `holds`.
///
/// # Errors
/// A refusal under `code`, unless the condition `holds`.
pub fn ensure(holds: bool, code: &str, otherwise: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(code, otherwise)) }
}

/// A guard on a look-up: returns what was `found`, or refuses under `code`.
///
/// # Errors
/// A refusal under `code`, unless it was `found`.
pub fn require<T>(found: Option<T>, code: &str, otherwise: &str) -> Result<T, Refusal> {
    found.ok_or_else(|| Refusal::new(code, otherwise))
}

/// A world that is changed only by the entries of a log.
pub(super) struct Folded {
    world: Box<dyn World>,
    proposed: Option<Proposal>,
}

impl Folded {
    pub fn new(world: Box<dyn World>) -> Self {
        Self { world, proposed: None }
    }

    pub fn world(&self) -> &dyn World {
        &*self.world
    }

    /// Fails once the world's rules have.
    pub fn check(&self) -> Result<(), RunError> {
        self.world.fault().map_or(Ok(()), |fault| Err(fault.clone().into()))
    }

    pub fn apply(&mut self, Entry { at, fact, .. }: &Entry) {
        let change = match (fact, &self.proposed) {
            (Fact::Proposed(proposal), _) => return self.proposed = Some(proposal.clone()),
            (Fact::ActionAccepted(verdict), Some(proposal)) => Change::Action(proposal, verdict),
            (Fact::Answered(Outcome::Complete(complete)), _) => return self.world.hear(complete),
            (Fact::CompletionAccepted(verdict), _) => Change::Completion(verdict),
            (Fact::Delivered(delivery), _) if delivery.is_accepted() => {
                Change::Event(&delivery.event, &delivery.verdict)
            }
            _ if fact.is_effect() => Change::Effect(fact),
            _ => return,
        };
        self.world.evolve(*at, change);
    }
}
