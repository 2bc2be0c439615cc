//! Actors and scripted scenarios, as the specs of several packs write them.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{Instant, Minutes};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    ActionType, ActorId, Authority, AuthorityClass, CheckpointType, Code, CycleId, EventId,
    EventType, FixtureId, Party, Payload, Role, ScenarioId, Status, Terms, Text,
    input::{Place, Problem},
};

/// An actor of a spec.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Actor {
    /// What it is to the operation.
    pub role: Role,
    /// What it may do.
    pub authority: BTreeSet<Authority>,
}

impl Actor {
    /// The actor as a contract lists it; its role decides how much its events prove.
    pub fn party(&self) -> Party {
        let class = match self.role.as_str() {
            "authoritative_external_system" => AuthorityClass::AuthoritativeVerification,
            "system_scheduler" => AuthorityClass::SystemEvent,
            _ => AuthorityClass::ActorClaim,
        };
        Party { role: self.role.clone(), authority: self.authority.clone(), class }
    }
}

/// A scenario. `E` is [`WrittenEvent`] in a file, and [`ScriptedEvent`] once checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario<E = ScriptedEvent> {
    /// See [`Terms::label`].
    pub label: Text,
    /// See [`Terms::starts_at`].
    pub starts_at: Instant,
    /// See [`Terms::expected_terminal`].
    pub expected_terminal: Status,
    /// See [`Terms::human_checkpoint_budget`].
    pub human_checkpoint_budget: u32,
    /// See [`Terms::required_checkpoint_types`].
    pub required_checkpoint_types: Vec<CheckpointType>,
    /// See [`Terms::dispatch_failures`].
    pub dispatch_failures: Vec<FixtureId>,
    /// The events that are meant to bounce.
    pub expected_event_rejections: Vec<ExpectedRejection>,
    /// What the world does.
    pub events: Vec<E>,
}

/// An event that a scenario means to bounce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedRejection {
    /// The event.
    pub event_id: EventId,
    /// The refusal.
    pub code: Code,
    /// The author's reason.
    pub reason: Text,
}

/// An event as a spec file writes it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenEvent {
    event_id: EventId,
    #[serde(rename = "type")]
    event_type: EventType,
    actor: ActorId,
    at: Option<Instant>,
    on_action: Option<WrittenTrigger>,
    on_event: Option<WrittenTrigger>,
    #[serde(default)]
    delay_minutes: Minutes,
    triggers_agent: Option<bool>,
    payload: Payload,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTrigger {
    #[serde(rename = "type")]
    name: Text,
    cycle_id: Option<CycleId>,
}

/// An event of a script, fixed in time or waiting for its cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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

/// The accepted action or event that sets off a scripted event, once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    /// Whether `name` is an action's type or an event's.
    pub kind: CauseKind,
    /// The type; `complete` for an accepted COMPLETE.
    #[serde(rename = "type")]
    pub name: Text,
    /// The cycle that the cause must be on, if it matters.
    pub cycle_id: Option<CycleId>,
}

/// What can set off a scripted event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

/// The names that a pack and a spec allow a scenario to use.
#[derive(Debug, Clone, Copy)]
pub struct Vocabulary<'a> {
    /// The spec's actors.
    pub actors: &'a BTreeMap<ActorId, Actor>,
    /// Each event type, with the authority that its sender needs.
    pub events: &'a [(&'a str, &'a str)],
    /// The action types, without `complete`.
    pub actions: &'a [&'a str],
    /// The terminals.
    pub terminals: &'a [&'a str],
    /// What `dispatch_failures` may list.
    pub failure_keys: &'a [&'a str],
    /// What the ids of the pack's timers start with.
    pub timer_prefixes: &'a [&'a str],
}

impl Scenario {
    /// What this scenario, named `id`, expects within `horizon`.
    pub fn terms(&self, id: &ScenarioId, horizon: Minutes) -> Terms {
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

impl Scenario<WrittenEvent> {
    /// Checks the scenario at `place`, adding to `problems`, and gives it its one normal form.
    /// `P` is the pack's enum of payloads, with a variant for each event type.
    pub fn check<P: DeserializeOwned>(
        mut self,
        place: &Place<'_>,
        names: Vocabulary<'_>,
        problems: &mut Vec<Problem>,
    ) -> Scenario {
        let mut among = |place: Place<'_>, what, name: &str, known: &[&str]| {
            if !known.contains(&name) {
                problems.push(place.unknown(what, name, known.iter().copied()));
            }
        };
        among(place.key("expected_terminal"), "terminal", &self.expected_terminal, names.terminals);
        for (index, key) in self.dispatch_failures.iter().enumerate() {
            among(place.key("dispatch_failures").item(index), "message", key, names.failure_keys);
        }
        self.dispatch_failures.sort();
        if self.events.is_empty() {
            problems.push(place.key("events").problem("a scenario needs at least one event"));
        }
        let (mut ids, events) = (BTreeSet::new(), place.key("events"));
        for (index, event) in self.events.iter().enumerate() {
            let place = events.item(index);
            if !ids.insert(event.event_id.as_str()) {
                let cause = format!("the event id `{}` is used twice", event.event_id);
                problems.push(place.key("event_id").problem(cause));
            }
            problems.extend(event.identity_problem::<P>(&place, names));
            problems.extend(event.timing_problem(&place, names, self.starts_at));
        }
        let mut declared = BTreeSet::new();
        for (index, expected) in self.expected_event_rejections.iter().enumerate() {
            let place = place.key("expected_event_rejections").item(index).key("event_id");
            if !ids.contains(expected.event_id.as_str()) {
                problems.push(place.unknown("event", &expected.event_id, ids.iter().copied()));
            } else if !declared.insert(&expected.event_id) {
                problems.push(place.problem(format!("`{}` is declared twice", expected.event_id)));
            }
        }
        Scenario {
            events: self.events.into_iter().zip(0..).map(WrittenEvent::scripted).collect(),
            label: self.label,
            starts_at: self.starts_at,
            expected_terminal: self.expected_terminal,
            human_checkpoint_budget: self.human_checkpoint_budget,
            required_checkpoint_types: self.required_checkpoint_types,
            dispatch_failures: self.dispatch_failures,
            expected_event_rejections: self.expected_event_rejections,
        }
    }
}

impl WrittenEvent {
    fn identity_problem<P: DeserializeOwned>(
        &self,
        place: &Place<'_>,
        names: Vocabulary<'_>,
    ) -> Option<Problem> {
        let Self { event_id, event_type, actor, .. } = self;
        if let Some(prefix) =
            names.timer_prefixes.iter().find(|start| event_id.starts_with(**start))
        {
            let cause = format!("ids that start with `{prefix}` are kept for timers");
            return Some(place.key("event_id").problem(cause));
        }
        let Some((_, needed)) = names.events.iter().find(|(name, _)| event_type == name) else {
            let known = names.events.iter().map(|(name, _)| *name);
            return Some(place.key("type").unknown("event type", event_type, known));
        };
        match names.actors.get(actor) {
            None => {
                let known = names.actors.keys().map(ActorId::as_str);
                Some(place.key("actor").unknown("actor", actor, known))
            }
            Some(sender) if !sender.authority.contains(*needed) => {
                Some(place.key("actor").problem(format!(
                    "`{actor}` lacks the authority `{needed}`, which {event_type} needs"
                )))
            }
            Some(_) => place.key("payload").decode_as::<P>(event_type).err(),
        }
    }

    fn timing_problem(
        &self,
        place: &Place<'_>,
        names: Vocabulary<'_>,
        start: Instant,
    ) -> Option<Problem> {
        let among = |key, what, name: &str, known: Vec<&str>| {
            (!known.contains(&name)).then(|| place.key(key).key("type").unknown(what, name, known))
        };
        match (self.at, &self.on_action, &self.on_event) {
            _ if self.delay_minutes < Minutes(0) => {
                Some(place.key("delay_minutes").problem("a delay cannot be negative"))
            }
            (Some(at), None, None) => (at < start)
                .then(|| place.key("at").problem(format!("{at} is before the start, {start}"))),
            (None, Some(cause), None) => {
                let known = [names.actions, &[ActionType::COMPLETE]].concat();
                among("on_action", "action", &cause.name, known)
            }
            (None, None, Some(cause)) => {
                let known = names.events.iter().map(|(name, _)| *name).collect();
                among("on_event", "event type", &cause.name, known)
            }
            _ => Some(
                place.problem("an event needs exactly one of `at`, `on_action` and `on_event`"),
            ),
        }
    }

    fn scripted((written, sequence): (Self, u64)) -> ScriptedEvent {
        let trigger = |kind, WrittenTrigger { name, cycle_id }| Trigger { kind, name, cycle_id };
        let on_action = written.on_action.map(|cause| trigger(CauseKind::Action, cause));
        ScriptedEvent {
            event_id: written.event_id,
            event_type: written.event_type,
            actor: written.actor,
            sequence,
            payload: written.payload,
            triggers_agent: written.triggers_agent.unwrap_or(true),
            at: written.at,
            trigger: on_action.or(written.on_event.map(|cause| trigger(CauseKind::Event, cause))),
            delay_minutes: written.delay_minutes,
        }
    }
}

/// Finds authorities that the actors at `place` list twice, which their sets would hide.
pub fn repeated_authorities(place: &Place<'_>, actors: &BTreeMap<ActorId, Actor>) -> Vec<Problem> {
    let repeats = |(id, actor): (&ActorId, &Actor)| {
        let place = place.key(id).key("authority");
        let listed = place.decode::<Vec<Authority>>().ok()?.len();
        (listed > actor.authority.len()).then(|| place.problem("an authority is listed twice"))
    };
    actors.iter().filter_map(repeats).collect()
}
