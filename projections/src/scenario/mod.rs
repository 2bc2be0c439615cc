//! Actors and scripted scenarios, as the specs of several packs write them.

mod written;

use std::{collections::BTreeSet, num::NonZeroU32};

use operatebench_ledger::{Instant, Minutes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub(crate) use written::{Vocabulary, WrittenEvent, repeated_authorities, typed_payload_problem};

use crate::{
    ActorId, Authority, AuthorityClass, CheckpointType, Code, CycleId, EventId, EventType,
    FixtureId, Party, Payload, Role, ScenarioId, Status, Terms, Text,
};

/// An actor of a spec.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Actor {
    /// What it is to the operation.
    pub role: Role,
    /// What it may do.
    pub authority: BTreeSet<Authority>,
}

impl Actor {
    /// The actor as a contract lists it; its role decides how much its events prove.
    pub(crate) fn party(&self) -> Party {
        let class = match self.role.as_str() {
            "authoritative_external_system" => AuthorityClass::AuthoritativeVerification,
            "system_scheduler" => AuthorityClass::SystemEvent,
            _ => AuthorityClass::ActorClaim,
        };
        Party { role: self.role.clone(), authority: self.authority.clone(), class }
    }
}

/// A scenario: what the world does, and how the episode must end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario<E = ScriptedEvent> {
    /// Its author's summary.
    pub label: Text,
    /// When the clock starts.
    pub starts_at: Instant,
    /// How it must end.
    pub expected_terminal: Status,
    /// How many checkpoints may be opened.
    pub human_checkpoint_budget: u32,
    /// The checkpoints that must be opened.
    pub required_checkpoint_types: Vec<CheckpointType>,
    /// The messages whose dispatch fails; `secondary:<id>` for the second channel.
    pub dispatch_failures: Vec<FixtureId>,
    /// The events that are meant to bounce.
    pub expected_event_rejections: Vec<ExpectedRejection>,
    /// What the world does.
    pub events: Vec<E>,
}

impl Scenario {
    /// What this scenario, named `id`, expects within `horizon`.
    pub(crate) fn terms(&self, id: &ScenarioId, horizon: Minutes) -> Terms {
        let rejections = self.expected_event_rejections.iter();
        Terms {
            scenario_id: id.clone(),
            label: self.label.clone(),
            starts_at: self.starts_at,
            horizon_at: self.starts_at + horizon,
            expected_terminal: self.expected_terminal.clone(),
            human_checkpoint_budget: self.human_checkpoint_budget,
            required_checkpoint_types: self.required_checkpoint_types.clone(),
            dispatch_failures: self.dispatch_failures.iter().cloned().collect(),
            expected_event_rejections: rejections
                .map(|expected| (expected.event_id.clone(), expected.code.clone()))
                .collect(),
            facts: None,
        }
    }
}

/// An event that a scenario means to bounce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExpectedRejection {
    /// The event.
    pub event_id: EventId,
    /// The refusal.
    pub code: Code,
    /// The author's reason.
    pub reason: Text,
}

/// An event of a script, fixed in time or waiting for its cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ScriptedEvent {
    /// Unique in the scenario.
    pub event_id: EventId,
    /// What happens.
    #[serde(rename = "type")]
    pub event_type: EventType,
    /// Who says so.
    pub actor: ActorId,
    /// Its position in the script, which orders the events of one instant.
    pub sequence: u64,
    /// The details. Its cause's bindings overwrite fields of the same name.
    pub payload: Payload,
    /// Whether it wakes the agent.
    pub triggers_agent: bool,
    /// When it happens, unless it has a trigger.
    pub at: Option<Instant>,
    /// What causes it, unless it has a time.
    pub trigger: Option<Trigger>,
    /// How long after its cause.
    pub delay_minutes: Minutes,
}

impl ScriptedEvent {
    /// A waking event at a fixed time, which stands at `sequence` in its script.
    pub fn new(
        at: Instant,
        sequence: u64,
        event_id: EventId,
        event_type: &str,
        actor: &ActorId,
        payload: Payload,
    ) -> Self {
        Self {
            event_id,
            event_type: event_type.into(),
            actor: actor.clone(),
            sequence,
            payload,
            triggers_agent: true,
            at: Some(at),
            trigger: None,
            delay_minutes: Minutes(0),
        }
    }
}

/// The accepted action or event that sets off a scripted event, once.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Trigger {
    /// Whether `name` is an action's type or an event's.
    pub kind: CauseKind,
    /// The type; `complete` for an accepted COMPLETE.
    #[serde(rename = "type")]
    pub name: Text,
    /// The cycle that the cause must be on, if it matters.
    pub cycle_id: Option<CycleId>,
    /// Which such cause it waits for, unless the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nth: Option<NonZeroU32>,
}

impl Trigger {
    /// The action or event of the type `name`, on `cycle` or else on any.
    pub fn new(kind: CauseKind, name: &str, cycle: Option<&str>) -> Self {
        Self { kind, name: name.into(), cycle_id: cycle.map(Into::into), nth: None }
    }
}

/// What can set off a scripted event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CauseKind {
    /// Something that the agent did.
    Action,
    /// Something that the world did.
    Event,
}

/// A pack's enum of event payloads, with a variant for each event type.
pub trait Happenings: DeserializeOwned {
    /// Each event type, with the authority that its sender needs.
    const AUTHORITIES: &[(&str, &str)];

    /// The authority that the sender of `event_type` needs, if there is such a type.
    fn authority_for(event_type: &str) -> Option<&'static str> {
        Self::AUTHORITIES.iter().find(|(name, _)| *name == event_type).map(|(_, needed)| *needed)
    }
}
