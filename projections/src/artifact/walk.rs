//! Going through the rows by their grammar, and writing each cause before its effects.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    slice,
};

use operatebench_ledger::{Instant, json::Canonical};

use super::{
    Artifact, ArtifactError,
    effects::Open,
    error::Checked,
    file::{Decision, Delivered},
    invocation::OFF_TAPE,
    row::{Body, Row},
    schedule::Schedule,
};
use crate::{
    Acceptance, Blank, Delivery, Disposition, Entry, Event, Fact, Opening, RecordVersion,
    StandingWait, Status, ToolName,
    scenario::{CauseKind, ScriptedEvent},
};

const UNBOUND: &str = "CRITICAL_EVENT_LEDGER_BINDING_MISMATCH";

pub(super) struct Walk<'a> {
    pub opening: &'a Opening,
    rows: VecDeque<&'a Row>,
    events: slice::Iter<'a, Delivered>,
    pub tape: slice::Iter<'a, Decision>,
    /// The facts so far. The `seq` of each is the index of its row.
    pub log: Vec<Entry>,
    pub now: Instant,
    pub schedule: Schedule<'a>,
    pub open: Open<'a>,
    pub wait: Option<StandingWait>,
    pub terminal: Option<&'a Status>,
    pub invocations: u32,
    pub proposals: u32,
    /// The tools read since the last invalidation.
    pub served: BTreeSet<&'a ToolName>,
    /// The answers that the log already holds in full.
    pub recorded: HashMap<&'a RecordVersion, Canonical>,
}

impl<'a> Walk<'a> {
    pub fn new(artifact: &'a Artifact, opening: &'a Opening, script: &'a [ScriptedEvent]) -> Self {
        // A rejected checkpoint changes nothing, and no rule gives it a place.
        let placed = |row: &&Row| !matches!(row.body, Body::CheckpointRejected { .. });
        Self {
            opening,
            rows: artifact.rows.iter().filter(placed).collect(),
            events: artifact.events.iter(),
            tape: artifact.tape.iter(),
            log: Vec::new(),
            now: opening.scenario.starts_at,
            schedule: Schedule::new(script),
            open: Open::default(),
            wait: None,
            terminal: None,
            invocations: 0,
            proposals: 0,
            served: BTreeSet::new(),
            recorded: HashMap::new(),
        }
    }

    /// Translates every row, and gives the status of the last.
    pub fn episode(&mut self) -> Checked<&'a Status> {
        let first = self.take()?;
        if first.body
            != (Body::EpisodeEnded { phase: "started".into(), status: None, invocations: None })
        {
            return Err(first.out_of_place("the start of the episode"));
        }
        loop {
            let row = self.peek()?;
            match &row.body {
                Body::EpisodeEnded { .. } => return self.end(false),
                Body::CriticalViolation(budget) => {
                    self.take()?;
                    self.emit(row, Fact::BudgetExceeded(budget.clone()));
                    return self.end(true);
                }
                Body::WaitUnresolvedAtHorizon { wake_on, horizon_at, .. } => {
                    self.advance(row)?;
                    let stands = self.wait.take().is_some_and(|wait| wait.wake_on == *wake_on);
                    let at_horizon = [row.at, *horizon_at] == [self.opening.scenario.horizon_at; 2];
                    row.ensure(
                        stands && at_horizon,
                        "WAIT_UNBOUND",
                        "no such wait lasts to the horizon",
                    )?;
                    self.take()?;
                    self.emit(row, Fact::WaitUnresolved(Blank {}));
                    return self.end(false);
                }
                Body::WaitDeclared { fallback_fired: true, wake_on: None, .. } => {
                    self.advance(row)?;
                    let due = self.wait.take().and_then(|wait| wait.fallback_at);
                    row.ensure(due == Some(row.at), "WAIT_UNBOUND", "no fallback is due now")?;
                    self.take()?;
                    self.emit(row, Fact::WaitExpired(Blank {}));
                    self.invocation(None)?;
                }
                _ => {
                    self.advance(row)?;
                    self.delivery()?;
                }
            }
        }
    }

    pub fn peek(&self) -> Checked<&'a Row> {
        self.rows.front().copied().ok_or_else(|| {
            ArtifactError::unsound("TRAJECTORY_CUT_SHORT", "the rows stop before the episode ends")
        })
    }

    /// The next row, which belongs to what is happening now.
    pub fn take(&mut self) -> Checked<&'a Row> {
        let row = self.peek()?;
        self.check_clock(row)?;
        row.ensure(row.at == self.now, "ROW_OUT_OF_PLACE", "no time can pass before it")?;
        self.rows.pop_front();
        Ok(row)
    }

    /// The rows of the operation's own that come next.
    pub fn take_effects(&mut self) -> Checked<Vec<&'a Row>> {
        let mut effects = Vec::new();
        while self.peek()?.body.is_effect() {
            effects.push(self.take()?);
        }
        Ok(effects)
    }

    pub fn emit(&mut self, row: &Row, fact: Fact) {
        self.log.push(Entry { seq: row.index, at: row.at, fact });
    }

    fn check_clock(&self, row: &Row) -> Checked {
        row.ensure(row.at >= self.now, "TRAJECTORY_TIMESTAMPS_NOT_MONOTONIC", "the clock goes back")
    }

    /// Moves the clock to `row`, unless something was due before it.
    fn advance(&mut self, row: &Row) -> Checked {
        self.check_clock(row)?;
        let inside = row.at <= self.opening.scenario.horizon_at;
        row.ensure(inside, "ROW_OUT_OF_PLACE", "it is past the horizon")?;
        self.now = row.at;
        self.check_nothing_due(row, |due| due < row.at)
    }

    fn check_nothing_due(&self, row: &Row, is_missed: impl Fn(Instant) -> bool) -> Checked {
        if let Some((due, id)) = self.schedule.next().filter(|(due, _)| is_missed(*due)) {
            return Err(
                row.fault("EVENT_MISSING", format_args!("{id} was due at {due}, and never came"))
            );
        }
        let fallback = self.wait.as_ref().and_then(|wait| wait.fallback_at);
        let slept = self.terminal.is_none() && fallback.is_some_and(is_missed);
        row.ensure(!slept, "WAIT_UNBOUND", "the wait's fallback was due before it, and never fired")
    }

    fn delivery(&mut self) -> Checked {
        let effects = self.take_effects()?;
        let row = self.take()?;
        let delivery = self.listed(row)?;
        let (event, accepted) = (delivery.event.clone(), delivery.is_accepted());
        let is_late = delivery.disposition == Disposition::PostTerminal;
        row.ensure(is_late == self.terminal.is_some(), UNBOUND, "finality says otherwise")?;
        if let Some(effect) = effects.first().filter(|_| !accepted) {
            return Err(effect.fault("CRITICAL_EFFECT_WITHOUT_CAUSE", "its event was not accepted"));
        }
        self.schedule.deliver(&event, row)?;
        self.emit(row, Fact::Delivered(delivery));
        if !accepted {
            return Ok(());
        }
        self.effects(&effects, event.payload.text("cycle_id"))?;
        self.schedule.trigger(self.now, (CauseKind::Event, &event.event_type), None);
        if !event.triggers_agent || self.terminal.is_some() {
            return Ok(());
        }
        let wait = self.wait.take().filter(|wait| !wait.wake_on.is_empty());
        if wait.is_some_and(|wait| !wait.wake_on.contains(&event.event_type)) {
            // This row needs no record: the fold of waits finds the interrupt by itself.
            let row = self.take()?;
            if !matches!(&row.body, Body::WaitRejected { code, event_id: Some(id), .. }
                if *code == "UNDECLARED_WAKE_EVENT" && *id == event.event_id)
            {
                return Err(row.out_of_place("the UNDECLARED_WAKE_EVENT of the event before it"));
            }
        }
        self.invocation(Some(&event))
    }

    /// The next entry of `events`, which must be the event of `row`.
    fn listed(&mut self, row: &Row) -> Checked<Delivery> {
        let (disposition, names, code, observational) = match &row.body {
            Body::EventObserved(it) | Body::EventAuditOnly(it) => {
                let wakes = matches!(row.body, Body::EventObserved(_));
                let disposition = if wakes { Disposition::Accepted } else { Disposition::Audit };
                (
                    disposition,
                    (&it.event_id, &it.event_type, &it.actor_id),
                    it.code.as_str(),
                    it.observational,
                )
            }
            Body::EventRejected { event_id, event_type, actor_id, code, .. } => {
                (Disposition::Rejected, (event_id, event_type, actor_id), code.as_str(), false)
            }
            Body::EventAfterTerminal { event_id, event_type, actor_id, mutating: false } => (
                Disposition::PostTerminal,
                (event_id, event_type, actor_id),
                "AFTER_REPLAY_FINAL",
                false,
            ),
            _ => return Err(row.out_of_place("an event, a fallback or the end")),
        };
        let listed = self.events.next().filter(|it| {
            (it.disposition, (&it.event_id, &it.event_type, &it.actor_id), &*it.verdict_code, it.at)
                == (disposition, names, code, row.at)
        });
        let it =
            listed.ok_or_else(|| row.fault(UNBOUND, "the next of `events` is not this event"))?;
        let event = Event {
            event_id: it.event_id.clone(),
            event_type: it.event_type.clone(),
            actor_id: it.actor_id.clone(),
            payload: it.payload.clone(),
            sequence: it.sequence,
            triggers_agent: it.triggers_agent,
            caused_by: it.caused_by.clone(),
        };
        let verdict = Acceptance { observational, ..Acceptance::new(code) };
        let delivery = Delivery { event, disposition, verdict };
        let wakes = disposition == Disposition::Accepted;
        let consistent = (!delivery.is_accepted() || wakes == it.triggers_agent)
            && observational == (code == "OBSERVATIONAL_ONLY");
        row.ensure(consistent, UNBOUND, "it contradicts its `triggers_agent` or its code")?;
        Ok(delivery)
    }

    fn end(&mut self, deadlocked: bool) -> Checked<&'a Status> {
        let row = self.take()?;
        let Body::EpisodeEnded { phase, status: Some(status), invocations } = &row.body else {
            return Err(row.out_of_place("the end of the episode"));
        };
        let follows = if deadlocked {
            *status == Status::DEADLOCK
        } else {
            self.check_nothing_due(row, |due| due <= self.opening.scenario.horizon_at)?;
            // The file's writer lets the horizon outrank a terminal that was reached.
            *status == Status::HORIZON_EXHAUSTED || Some(status) == self.terminal
        };
        let sums_up = follows && *phase == "ended" && *invocations == Some(self.invocations);
        row.ensure(sums_up, "SUMMARY_MISMATCH", "it does not follow from the rows before it")?;
        row.ensure(self.events.len() == 0, UNBOUND, "`events` lists more than the rows")?;
        row.ensure(self.tape.len() == 0, OFF_TAPE, "`decisions` lists more than the rows")?;
        self.rows.front().map_or(Ok(status), |extra| Err(extra.out_of_place("nothing")))
    }
}
