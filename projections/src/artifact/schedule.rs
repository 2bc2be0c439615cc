//! Holding the deliveries to the scenario and the timers. No digest of the file covers them.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::Instant;

use super::{effects, error::Checked, row::Row};
use crate::{
    Event, EventId, EventType, Timer,
    scenario::{CauseKind, ScriptedEvent},
};

/// The fields that a cause may overwrite in the events that it sets off.
const REBOUND: [&str; 5] =
    ["visit_id", "related_visit_id", "checkpoint_id", "invoice_id", "payment_request_id"];

/// The `sequence` of the timer before the first.
const TIMERS_FROM: u64 = 1_000_000;

pub(super) struct Schedule<'a> {
    script: BTreeMap<&'a EventId, &'a ScriptedEvent>,
    /// The scripted events that have a trigger, by the trigger's kind and type.
    triggered: BTreeMap<(CauseKind, &'a str), Vec<&'a ScriptedEvent>>,
    pending: Pending<'a>,
    /// Events that may come. The file does not say which cycle an event's verdict concerned.
    possible: BTreeSet<(&'a EventId, Instant)>,
    /// Every timer so far, with its type and `sequence`.
    timers: BTreeMap<&'a EventId, (&'a EventType, u64)>,
    /// What was delivered or cancelled.
    spent: BTreeSet<EventId>,
}

/// What is certain to come, and when.
#[derive(Default)]
struct Pending<'a> {
    by_id: BTreeMap<&'a EventId, Instant>,
    by_time: BTreeSet<(Instant, &'a EventId)>,
}

impl<'a> Pending<'a> {
    /// An event that is already pending keeps its time.
    fn add(&mut self, id: &'a EventId, due: Instant) {
        self.by_time.insert((*self.by_id.entry(id).or_insert(due), id));
    }

    fn remove(&mut self, id: &EventId) -> Option<Instant> {
        let (id, due) = self.by_id.remove_entry(id)?;
        self.by_time.remove(&(due, id));
        Some(due)
    }
}

impl<'a> Schedule<'a> {
    pub fn new(script: &'a [ScriptedEvent]) -> Self {
        let mut pending = Pending::default();
        let mut triggered = BTreeMap::<_, Vec<_>>::new();
        for event in script {
            match (event.at, &event.trigger) {
                (Some(at), _) => pending.add(&event.event_id, at),
                (_, Some(cause)) => {
                    triggered.entry((cause.kind, &*cause.name)).or_default().push(event)
                }
                _ => {}
            }
        }
        Self {
            script: script.iter().map(|event| (&event.event_id, event)).collect(),
            triggered,
            pending,
            possible: BTreeSet::new(),
            timers: BTreeMap::new(),
            spent: BTreeSet::new(),
        }
    }

    /// The earliest event that is certain to come.
    pub fn next(&self) -> Option<(Instant, &'a EventId)> {
        self.pending.by_time.first().copied()
    }

    /// Sets off the events that wait for `cause`, which concerns `cycle` if that is known.
    pub fn trigger(&mut self, now: Instant, cause: (CauseKind, &str), cycle: Option<&str>) {
        let waiting = self.triggered.get(&cause).into_iter().flatten().copied();
        for event in waiting.filter(|event| !self.spent.contains(&event.event_id)) {
            let id = &event.event_id;
            let due = now + event.delay_minutes;
            match (event.trigger.as_ref().and_then(|it| it.cycle_id.as_deref()), cycle) {
                (Some(_), None) => _ = self.possible.insert((id, due)),
                (Some(wanted), Some(cycle)) if wanted != cycle => {}
                _ => self.pending.add(id, due),
            }
        }
    }

    pub fn arm(&mut self, timer: &'a Timer, row: &Row) -> Checked {
        let sequence = TIMERS_FROM + self.timers.len() as u64 + 1;
        let is_new = self.timers.insert(&timer.event_id, (&timer.event_type, sequence)).is_none();
        self.pending.remove(&timer.event_id);
        self.pending.add(&timer.event_id, timer.due_at);
        row.ensure(is_new, effects::UNBOUND, "its id was used before")
    }

    /// Cancels the timer `id`, and returns whether it was pending.
    pub fn cancel(&mut self, id: &EventId) -> bool {
        self.spent.insert(id.clone());
        self.timers.contains_key(id) && self.pending.remove(id).is_some()
    }

    /// Takes out `event`, which `row` delivers.
    pub fn deliver(&mut self, event: &Event, row: &Row) -> Checked {
        let id = &event.event_id;
        let is_due =
            self.pending.remove(id) == Some(row.at) || self.possible.contains(&(id, row.at));
        let is_as_arranged = match self.timers.get(id) {
            Some(armed) => {
                *armed == (&event.event_type, event.sequence)
                    && event.triggers_agent
                    && event.caused_by.as_deref() == Some("timer")
            }
            None => self.script.get(id).is_some_and(|it| is_as_scripted(event, it)),
        };
        let fault =
            |what| Err(row.fault("SCENARIO_MISMATCH", format_args!("the event {id} {what}")));
        if !is_as_arranged {
            fault("is not as its scenario or its timer has it")
        } else if !(is_due && self.spent.insert(id.clone())) {
            fault("is not due at this time")
        } else {
            Ok(())
        }
    }
}

fn is_as_scripted(event: &Event, scripted: &ScriptedEvent) -> bool {
    let cause = scripted.trigger.as_ref().map(|trigger| match trigger.kind {
        CauseKind::Action => format!("action:{}", trigger.name),
        CauseKind::Event => format!("event:{}", trigger.name),
    });
    let [given, written] = [&event.payload, &scripted.payload].map(|payload| {
        let is_fixed = |name| cause.is_none() || !REBOUND.contains(&name);
        payload
            .fields()
            .map(|(name, value)| (name, is_fixed(name).then_some(value)))
            .collect::<Vec<_>>()
    });
    given == written
        && event.caused_by.as_deref() == cause.as_deref()
        && (&event.event_type, &event.actor_id, event.sequence, event.triggers_agent)
            == (&scripted.event_type, &scripted.actor, scripted.sequence, scripted.triggers_agent)
}
