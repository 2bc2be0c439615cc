//! Scenarios as a file writes them, and the checks that turn them into scripts.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
};

use operatebench_ledger::{Instant, Minutes};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Actor, CauseKind, Scenario, ScriptedEvent, Trigger};
use crate::{
    ActionType, ActorId, Authority, CycleId, EventId, EventType, Payload, Text,
    input::{Place, Problem},
};

/// Checking stops here, since each unknown name is compared with all the known ones.
const ENOUGH_PROBLEMS: usize = 100;

/// An event as a spec file writes it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenEvent {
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

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenTrigger {
    #[serde(rename = "type")]
    name: Text,
    cycle_id: Option<CycleId>,
    nth: Option<NonZeroU32>,
}

/// The names that a pack and a spec allow a scenario to use.
#[derive(Clone, Copy)]
pub(crate) struct Vocabulary<'a> {
    /// The spec's actors.
    pub actors: &'a BTreeMap<ActorId, Actor>,
    /// Each event type, with the authority that its sender needs.
    pub events: &'a [(&'a str, &'a str)],
    /// The action types, without `complete`.
    pub actions: &'a [&'a str],
    /// The terminals.
    pub terminals: &'a [&'a str],
    /// What `dispatch_failures` may list, sorted.
    pub failure_keys: &'a [&'a str],
    /// What the ids of the pack's timers start with.
    pub timer_prefixes: &'a [&'a str],
    /// What is wrong with the payload at a place, for an event of a type.
    pub payload_problem: &'a dyn Fn(&Place<'_>, &str, &Payload) -> Option<Problem>,
}

/// What is wrong with `payload` as the variant `event_type` of the enum `P`.
pub(crate) fn typed_payload_problem<P: DeserializeOwned>(
    place: &Place<'_>,
    event_type: &str,
    payload: &Payload,
) -> Option<Problem> {
    // A payload is recorded as written, and a record's instants have one spelling.
    let as_recorded = || Some(place.problem(payload.decode_as::<P>(event_type).err()?));
    place.decode_as::<P>(event_type).err().or_else(as_recorded)
}

impl Scenario<WrittenEvent> {
    /// Checks the scenario at `place`, adding to `problems`, and gives it its one normal form.
    pub(crate) fn check(
        mut self,
        place: &Place<'_>,
        names: Vocabulary<'_>,
        problems: &mut Vec<Problem>,
    ) -> Scenario {
        let mut among = |place: Place<'_>, what, name: &str, known: &[&str]| {
            if problems.len() < ENOUGH_PROBLEMS && !known.contains(&name) {
                problems.push(place.unknown(what, name, known.iter().copied()));
            }
        };
        among(place.key("expected_terminal"), "terminal", &self.expected_terminal, names.terminals);
        let failures = self.dispatch_failures.iter().map(|key| key.as_str()).enumerate();
        for (index, key) in failures.filter(|it| names.failure_keys.binary_search(&it.1).is_err()) {
            among(place.key("dispatch_failures").item(index), "message", key, names.failure_keys);
        }
        self.dispatch_failures.sort();
        if self.events.is_empty() {
            problems.push(place.key("events").problem("a scenario needs at least one event"));
        }
        let mut ids = BTreeSet::new();
        let events = place.key("events");
        for (index, event) in self.events.iter().enumerate() {
            if problems.len() >= ENOUGH_PROBLEMS {
                break;
            }
            let place = events.item(index);
            if !ids.insert(event.event_id.as_str()) {
                let cause = format!("the event id `{}` is used twice", event.event_id);
                problems.push(place.key("event_id").problem(cause));
            }
            problems.extend(event.identity_problem(&place, names));
            problems.extend(event.timing_problem(&place, names, self.starts_at));
        }
        let mut declared = BTreeSet::new();
        for (index, expected) in self.expected_event_rejections.iter().enumerate() {
            if problems.len() >= ENOUGH_PROBLEMS {
                break;
            }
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
    fn identity_problem(&self, place: &Place<'_>, names: Vocabulary<'_>) -> Option<Problem> {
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
            Some(_) => (names.payload_problem)(&place.key("payload"), event_type, &self.payload),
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
        let trigger =
            |kind, WrittenTrigger { name, cycle_id, nth }| Trigger { kind, name, cycle_id, nth };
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
pub(crate) fn repeated_authorities(
    place: &Place<'_>,
    actors: &BTreeMap<ActorId, Actor>,
) -> Vec<Problem> {
    let repeats = |(id, actor): (&ActorId, &Actor)| {
        let place = place.key(id).key("authority");
        let listed = place.decode::<Vec<Authority>>().ok()?.len();
        (listed > actor.authority.len()).then(|| place.problem("an authority is listed twice"))
    };
    actors.iter().filter_map(repeats).collect()
}
