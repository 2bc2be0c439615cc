//! The events that are still to come.

use std::collections::{BTreeMap, HashMap};

use operatebench_ledger::{
    Instant,
    json::{Json, Object},
};
use operatebench_projections::{
    Acceptance, Event, EventId, Payload, Text,
    scenario::{CauseKind, ScriptedEvent, Trigger},
};

use super::RunError;

/// Timers are numbered from here, so at one instant they come after scripted events.
const FIRST_TIMER: u64 = 1_000_001;

type Position = (Instant, u64, EventId);

#[derive(Default)]
pub(super) struct Queue {
    pending: BTreeMap<Position, Event>,
    /// When the pending events are due, in the order of the script. Timers come last.
    as_scripted: BTreeMap<(u64, EventId), Instant>,
    /// Every id that was ever queued.
    positions: HashMap<EventId, Position>,
    /// Scripted events whose cause has not happened, each with how often it has yet to.
    dormant: HashMap<Trigger, Vec<(u32, ScriptedEvent)>>,
    timers: u64,
}

impl Queue {
    pub fn new(script: Vec<ScriptedEvent>) -> Result<Self, RunError> {
        let mut queue = Self::default();
        for mut scripted in script {
            match (scripted.at, scripted.trigger.take()) {
                (Some(at), _) => queue.add(at, event(scripted, None))?,
                (None, Some(mut trigger)) => {
                    let causes = trigger.nth.take().map_or(1, u32::from);
                    queue.dormant.entry(trigger).or_default().push((causes, scripted));
                }
                (None, None) => {}
            }
        }
        Ok(queue)
    }

    pub fn next_at(&self) -> Option<Instant> {
        self.pending.first_key_value().map(|((at, ..), _)| *at)
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.remove(self.pending.first_key_value()?.0.clone())
    }

    /// The event that stands first in the script, and when it is due. A timer comes after the
    /// events that are due by then, and holds back the others.
    pub fn pop_as_scripted(&mut self) -> Option<(Instant, Event)> {
        let positions = self.as_scripted.iter().map(|((sequence, id), at)| (*at, *sequence, id));
        let timers =
            positions.clone().rev().take_while(|(_, sequence, _)| *sequence >= FIRST_TIMER);
        let timer = timers.min();
        let (at, sequence, id) =
            positions.clone().find(|it| timer.is_none_or(|timer| *it <= timer))?;
        self.remove((at, sequence, id.clone())).map(|event| (at, event))
    }

    pub fn add_timer(&mut self, at: Instant, timer: Event) -> Result<(), RunError> {
        let sequence = FIRST_TIMER + self.timers;
        self.timers += 1;
        self.add(at, Event { sequence, ..timer })
    }

    /// Cancels the event `id`, and returns whether it was pending.
    pub fn cancel(&mut self, id: &EventId) -> bool {
        self.positions.get(id).cloned().is_some_and(|position| self.remove(position).is_some())
    }

    /// Queues the dormant events that wait for this accepted cause on `cycle`.
    pub fn trigger(
        &mut self,
        now: Instant,
        (kind, name): (CauseKind, &str),
        cycle: Option<&str>,
        verdict: &Acceptance,
    ) -> Result<(), RunError> {
        let mut set_off = Vec::new();
        for on in std::iter::once(None).chain(cycle.map(Some)) {
            if let Some(waiting) = self.dormant.get_mut(&Trigger::new(kind, name, on)) {
                waiting.iter_mut().for_each(|(causes, _)| *causes -= 1);
                set_off.extend(waiting.extract_if(.., |(causes, _)| *causes == 0));
            }
        }
        let prefix = if kind == CauseKind::Action { "action" } else { "event" };
        for (_, mut scripted) in set_off {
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
        self.as_scripted.insert((event.sequence, event.event_id.clone()), at);
        self.pending.insert(position, event);
        Ok(())
    }

    fn remove(&mut self, position: Position) -> Option<Event> {
        let event = self.pending.remove(&position)?;
        self.as_scripted.remove(&(position.1, position.2));
        Some(event)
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
