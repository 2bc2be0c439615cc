//! The events that are still to come.

use std::collections::{BTreeMap, HashMap};

use operatebench_ledger::{
    Instant,
    json::{Json, Object},
};
use operatebench_projections::{
    Acceptance, Event, EventId, Payload, Text,
    scenario::{CauseKind, ScriptedEvent},
};

use super::RunError;

/// Timers are numbered from here, so at one instant they come after scripted events.
const FIRST_TIMER: u64 = 1_000_001;

type Position = (Instant, u64, EventId);

pub(super) struct Queue {
    pending: BTreeMap<Position, Event>,
    /// Every id that was ever queued.
    positions: HashMap<EventId, Position>,
    /// Scripted events whose cause has not happened.
    dormant: Vec<ScriptedEvent>,
    next_timer: u64,
}

impl Queue {
    pub fn new(script: Vec<ScriptedEvent>) -> Result<Self, RunError> {
        let (pending, positions) = (BTreeMap::new(), HashMap::new());
        let mut queue = Self { pending, positions, dormant: Vec::new(), next_timer: FIRST_TIMER };
        for scripted in script {
            match scripted.at {
                Some(at) => queue.add(at, event(scripted, None))?,
                None => queue.dormant.push(scripted),
            }
        }
        Ok(queue)
    }

    pub fn next_at(&self) -> Option<Instant> {
        self.pending.first_key_value().map(|((at, ..), _)| *at)
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.pending.pop_first().map(|(_, event)| event)
    }

    /// The event that stands first in the script, and when it is due. A timer comes after the
    /// events that are due by then, and holds back the others.
    pub fn pop_as_scripted(&mut self) -> Option<(Instant, Event)> {
        let timer = self.pending.keys().find(|(_, sequence, _)| *sequence >= FIRST_TIMER);
        let due = self.pending.keys().take_while(|it| timer.is_none_or(|timer| *it <= timer));
        let first = due.min_by_key(|(_, sequence, id)| (sequence, id))?.clone();
        self.pending.remove(&first).map(|event| (first.0, event))
    }

    pub fn add_timer(&mut self, at: Instant, timer: Event) -> Result<(), RunError> {
        let sequence = self.next_timer;
        self.next_timer += 1;
        self.add(at, Event { sequence, ..timer })
    }

    /// Whether the event was pending.
    pub fn cancel(&mut self, id: &EventId) -> bool {
        self.positions.get(id).is_some_and(|position| self.pending.remove(position).is_some())
    }

    /// Queues the dormant events that wait for this accepted cause on `cycle`.
    pub fn trigger(
        &mut self,
        now: Instant,
        (kind, name): (CauseKind, &str),
        cycle: Option<&str>,
        verdict: &Acceptance,
    ) -> Result<(), RunError> {
        let waits_for_this = |scripted: &mut ScriptedEvent| {
            scripted.trigger.as_ref().is_some_and(|trigger| {
                let on_cycle = trigger.cycle_id.as_deref().is_none_or(|id| cycle == Some(id));
                trigger.kind == kind && trigger.name == name && on_cycle
            })
        };
        let prefix = if kind == CauseKind::Action { "action" } else { "event" };
        for mut scripted in self.dormant.extract_if(.., waits_for_this).collect::<Vec<_>>() {
            scripted.payload = rebind(&scripted.payload, verdict);
            let at = now + scripted.delay_minutes;
            self.add(at, event(scripted, Some(format!("{prefix}:{name}").into())))?;
        }
        Ok(())
    }

    fn add(&mut self, at: Instant, event: Event) -> Result<(), RunError> {
        let position = (at, event.sequence, event.event_id.clone());
        if self.positions.insert(event.event_id.clone(), position.clone()).is_some() {
            return Err(RunError::EventIdReused(event.event_id));
        }
        self.pending.insert(position, event);
        Ok(())
    }
}

/// A script cannot know which ids will be allocated, so its cause's bindings replace its guesses.
fn rebind(payload: &Payload, cause: &Acceptance) -> Payload {
    let field = |(name, written): (&str, &Json)| {
        (name.into(), cause.bindings.get(name).map_or_else(|| written.clone(), Json::from))
    };
    payload.fields().map(field).collect::<Object>().into()
}

fn event(scripted: ScriptedEvent, caused_by: Option<Text>) -> Event {
    let ScriptedEvent { event_id, event_type, actor, sequence, payload, triggers_agent, .. } =
        scripted;
    Event { event_id, event_type, actor_id: actor, payload, sequence, triggers_agent, caused_by }
}
