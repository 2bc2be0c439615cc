//! A world whose guards and changes of state are the `on_…` functions of `rules.rhai`.
//!
//! One function both guards and changes. It works on a copy of the state, which is kept only once
//! what it accepted has been recorded. A fold of the log calls it again for the same change.

use std::{
    cell::{Cell, OnceCell},
    sync::Arc,
};

use operatebench_ledger::{
    Instant,
    json::{Canonical, Json, JsonError},
};
use operatebench_projections::{
    Act, ActionType, Ask, Complete, Escalate, Event, EventType, Payload, Proposal, ReadRequest,
    RecordRef, Refusal,
    folder::{Folder, FolderSpec, Manifest},
    input::{InputError, unknown_name},
    scenario::Scenario,
    script::{Called, Request, Scene, Script, ScriptError, Value},
};
use serde::de::IgnoredAny;

use super::{
    Rules,
    books::Books,
    effects::{self, Effects},
};
use crate::{Change, Commit, Context, Decision, World, ensure};

/// The size limit of the state, with each map written out wherever it stands.
const LARGEST_STATE: usize = 4 << 20;
/// The size limit of a proposal that a script is given, so that no agent can use up its steps.
const LARGEST_PROPOSAL: usize = 16 << 10;
/// The size limit of all that an episode's reads and scheduled events may record.
const MOST_RECORDED: usize = 128 << 20;

pub(super) struct Scripted {
    rules: Arc<Rules>,
    policy: Value,
    facts: Value,
    state: Value,
    phase: String,
    now: Instant,
    books: Books,
    shown_books: OnceCell<Value>,
    /// What the last acceptance changes, until it is recorded.
    pending: Cell<Option<Step>>,
    completing: Vec<RecordRef>,
    recorded: Cell<usize>,
    fault: OnceCell<ScriptError>,
}

/// A function's acceptance.
struct Step {
    state: Value,
    requests: Vec<Request>,
}

/// Holds the `on_…` functions of `script` to the events, actions and reads of the pack.
pub(super) fn check_handlers(
    folder: &Folder,
    script: &Script,
    FolderSpec { manifest, .. }: &FolderSpec,
) -> Result<(), InputError> {
    let names = manifest.types().chain(manifest.reads.keys().map(|it| it.as_str()));
    let handlers = Vec::from_iter(names.map(handler));
    for (function, _) in script.functions().filter(|it| it.0.starts_with("on_")) {
        if !handlers.iter().any(|it| it == function) {
            let known = handlers.iter().map(String::as_str);
            return Err(script.error_in(function, unknown_name("handler", function, known)).into());
        }
        script.expect(function, &["state", "input"])?;
    }
    for action in manifest.actions.keys() {
        script.expect(&handler(action), &["state", "action"])?;
    }
    let known = || manifest.state.fields().map(|it| it.0).chain(Manifest::BOOKS);
    for (name, read) in manifest.reads.iter().filter(|it| !script.has(&handler(it.0))) {
        if let Some(at) = read.shows.iter().position(|key| known().all(|it| *key != it)) {
            let source = folder.source(Folder::MANIFEST)?;
            let place = source.root().key("reads").key(name).key("shows").item(at);
            return Err(source.error(vec![place.unknown(
                "key of the state",
                &read.shows[at],
                known(),
            )]));
        }
    }
    Ok(())
}

fn handler(name: &str) -> String {
    format!("on_{name}")
}

impl Scripted {
    pub fn new(rules: Arc<Rules>, scenario: &Scenario, facts: &Payload) -> Self {
        let event_ids = scenario.events.iter().map(|event| event.event_id.clone()).collect();
        let mut world = Self {
            policy: (&rules.spec.policy).into(),
            facts: facts.into(),
            state: Value::default(),
            phase: String::new(),
            now: scenario.starts_at,
            books: Books { event_ids, ..Books::default() },
            shown_books: OnceCell::new(),
            pending: Cell::new(None),
            completing: Vec::new(),
            recorded: Cell::new(0),
            fault: OnceCell::new(),
            rules,
        };
        world.keep((&world.rules.spec.manifest.state).into());
        world
    }

    fn keep(&mut self, state: Value) {
        let phase = state.get("phase").and_then(|it| it.as_str());
        self.phase = phase.map_or_else(|| "ACTIVE".into(), Into::into);
        self.state = state;
    }

    fn book(&self, name: &str) -> Option<Value> {
        self.shown_books.get_or_init(|| self.books.shown()).get(name)
    }

    fn scene(&self, now: Instant) -> Scene {
        let scene = Scene::new(Scene::FEW_STEPS)
            .with("now", now.into())
            .with("policy", self.policy.clone())
            .with("facts", self.facts.clone());
        let books = Manifest::BOOKS.into_iter().chain(["ids"]);
        books.fold(scene, |scene, name| scene.with(name, self.book(name).unwrap_or_default()))
    }

    /// Calls the function for the event or action `name`, if there is one.
    fn step(
        &self,
        name: &str,
        input: Value,
        now: Instant,
    ) -> Result<Result<Step, Refusal>, ScriptError> {
        let (script, function) = (&self.rules.script, handler(name));
        if !script.has(&function) {
            return Ok(Ok(Step { state: self.state.clone(), requests: Vec::new() }));
        }
        let lent = self.state.lent();
        let called = script.call(&function, [lent.clone(), input], self.scene(now));
        let state = lent.returned(LARGEST_STATE);
        let Called { requests, stop, .. } = called?;
        if let Some(request) = stop {
            let first = request.args.len() - 2;
            let refusal = effects::name(&request, first, "code").and_then(|code| {
                Ok(Refusal::new(
                    &code,
                    format!("{:.2000}", request.text(first + 1, "reason")?.as_str()),
                ))
            });
            return refusal.map(Err).map_err(|cause| script.error(request.line, cause));
        }
        let refuse =
            |cause| script.error_in(&function, format_args!("the state is faulty: {cause}"));
        let state = state.map_err(refuse)?;
        let declared = &self.rules.spec.manifest.state;
        if !state.has_keys(declared.fields().map(|it| it.0)) {
            return Err(refuse("it must keep exactly the keys of `state` in pack.yaml".into()));
        }
        Ok(Ok(Step { state, requests }))
    }

    fn decide(&self, name: &str, input: Value, now: Instant) -> Decision {
        let Rules { spec, script } = &*self.rules;
        let commit = |step: Step| {
            let commit = Effects::commit(spec, &self.books, script, &step.requests)?;
            let payloads = step.requests.iter().flat_map(|request| &request.args);
            self.record(&handler(name), payloads.map(Value::bytes).sum())?;
            self.pending.set(Some(step));
            Ok(Ok(commit))
        };
        let decided =
            self.step(name, input, now).and_then(|it| it.map_or_else(|no| Ok(Err(no)), commit));
        self.unless_faulty(decided).unwrap_or_else(|| Ok(Commit::accepted()))
    }

    fn record(&self, function: &str, bytes: usize) -> Result<(), ScriptError> {
        self.recorded.update(|so_far| so_far.saturating_add(bytes));
        if self.recorded.get() <= MOST_RECORDED {
            return Ok(());
        }
        Err(self.rules.script.error_in(function, "the episode's reads and events exceed 128 MiB"))
    }

    /// Keeps the first error for the runtime, which then stops and records nothing of this step.
    fn unless_faulty<T>(&self, result: Result<T, ScriptError>) -> Option<T> {
        let error = match result {
            Ok(value) if self.fault.get().is_none() => return Some(value),
            other => other.err()?,
        };
        self.fault.get_or_init(|| error);
        None
    }

    fn event(&self, event: &Event) -> Value {
        let declared = self.rules.spec.manifest.events.get(&event.event_type);
        Value::map([
            ("id", event.event_id.as_str().into()),
            ("type", event.event_type.as_str().into()),
            ("actor", event.actor_id.as_str().into()),
            ("payload", declared.map(|it| it.fields.filled(&event.payload)).into()),
        ])
    }

    fn action(&self, name: &str, payload: &Payload, evidence: &[RecordRef]) -> Value {
        let declared = self.rules.spec.manifest.actions.get(name);
        Value::map([
            ("type", name.into()),
            ("payload", declared.map(|it| it.fields.filled(payload)).into()),
            ("evidence", evidence.iter().map(|it| it.as_str().into()).collect()),
        ])
    }

    fn propose(
        &self,
        now: Instant,
        name: &str,
        payload: &Payload,
        evidence: &[RecordRef],
    ) -> Decision {
        let size = serde_json::to_string(&(payload, evidence)).map_or(0, |it| it.len());
        let cause = "the payload and the evidence are larger than 16 KiB";
        ensure(size <= LARGEST_PROPOSAL, "MALFORMED_ACTION_PAYLOAD", cause)?;
        if let Some((_, cause)) = self.rules.spec.manifest.actions[name].fields.mismatch(payload) {
            return Err(Refusal::new("MALFORMED_ACTION_PAYLOAD", cause));
        }
        self.decide(name, self.action(name, payload, evidence), now)
    }

    fn answer(&self, request: &ReadRequest) -> Result<Value, ScriptError> {
        let (script, function) = (&self.rules.script, handler(&request.tool));
        let read = &self.rules.spec.manifest.reads[&request.tool];
        let shown = std::collections::BTreeSet::from_iter(read.shows.iter().map(|it| it.as_str()));
        if !script.has(&function) {
            let value = |key| self.state.get(key).or_else(|| self.book(key)).unwrap_or_default();
            return Ok(Value::map(shown.into_iter().map(|key| (key, value(key)))));
        }
        // `now` is the time of the last change, so that an answer changes only with the state.
        let args = [self.state.clone().fixed(), read.arguments.filled(&request.arguments)];
        let called = script.call(&function, args, self.scene(self.now))?;
        if let Some(request) = called.stop.or(called.requests.into_iter().next()) {
            return Err(script.error(request.line, "a read can neither refuse nor have effects"));
        }
        if !called.value.has_keys(shown.iter().copied()) {
            let cause =
                format!("it must give a map of exactly {}", Vec::from_iter(shown).join(", "));
            return Err(script.error_in(&function, cause));
        }
        Ok(called.value)
    }

    /// The action `name`, with those of `fields` that it declares.
    fn standing_in(&self, name: &str, fields: Vec<(&str, Json)>, evidence: &[RecordRef]) -> Act {
        let declared = self.rules.spec.manifest.actions.get(name);
        let is_declared = |field: &str| declared.is_some_and(|it| it.fields.0.contains_key(field));
        let payload = Payload::new(fields.into_iter().filter(|it| is_declared(it.0)));
        Act {
            action_type: name.into(),
            payload,
            evidence_refs: evidence.into(),
            rationale: String::new(),
        }
    }
}

impl World for Scripted {
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision {
        let spec = &self.rules.spec;
        context.admit_event::<IgnoredAny>(event, spec.authority_for(&event.event_type))?;
        if let Some((_, cause)) =
            spec.manifest.events[&event.event_type].fields.mismatch(&event.payload)
        {
            return Err(Refusal::new("MALFORMED_EVENT_PAYLOAD", cause));
        }
        self.decide(&event.event_type, self.event(event), context.now)
    }

    fn decide_action(&self, context: &Context<'_>, proposal: &Proposal) -> Decision {
        context.admit_action::<IgnoredAny>(proposal)?;
        self.propose(context.now, &proposal.action_type, &proposal.payload, &proposal.evidence_refs)
    }

    fn decide_completion(&self, context: &Context<'_>, complete: &Complete) -> Decision {
        self.propose(
            context.now,
            ActionType::COMPLETE,
            &Payload::default(),
            &complete.evidence_refs,
        )
    }

    fn evolve(&mut self, at: Instant, change: Change<'_>) {
        self.now = at;
        let again = |name: &str, input| self.unless_faulty(self.step(name, input, at))?.ok();
        let step = match change {
            _ if self.fault.get().is_some() => return,
            Change::Effect(fact) => {
                if self.books.apply(at, fact) {
                    self.shown_books.take();
                }
                return;
            }
            _ if let Some(step) = self.pending.take() => Some(step),
            Change::Event(event, _) => again(&event.event_type, self.event(event)),
            Change::Action(Proposal { action_type, payload, evidence_refs, .. }, _) => {
                again(action_type, self.action(action_type, payload, evidence_refs))
            }
            Change::Completion(_) => {
                let name = ActionType::COMPLETE;
                again(name, self.action(name, &Payload::default(), &self.completing))
            }
        };
        let Some(Step { state, requests }) = step else { return };
        self.keep(state);
        let numbered = requests.iter().filter(|request| request.name == "new_id");
        for prefix in numbered.filter_map(|request| request.args[0].as_str()) {
            *self.books.ids.entry(prefix.as_str().into()).or_default() += 1;
            self.shown_books.take();
        }
    }

    fn hear(&mut self, complete: &Complete) {
        self.completing.clone_from(&complete.evidence_refs);
    }

    fn read(&self, request: &ReadRequest) -> Result<Canonical, JsonError> {
        let answer = self.answer(request).and_then(|answer| {
            self.record(&handler(&request.tool), answer.bytes()).map(|()| answer)
        });
        Canonical::of(&self.unless_faulty(answer).unwrap_or_default().to_json())
    }

    fn snapshot(&self) -> Result<Canonical, JsonError> {
        #[derive(serde::Serialize)]
        struct Whole<'a> {
            books: &'a Books,
            state: Json,
        }
        Canonical::of(&Whole { books: &self.books, state: self.state.to_json() })
    }

    fn phase(&self) -> &str {
        &self.phase
    }

    fn fault(&self) -> Option<&ScriptError> {
        self.fault.get()
    }

    fn ask(&self, ask: &Ask) -> Act {
        let fields = vec![
            ("recipient_actor_id", Json::from(&ask.recipient_actor_id)),
            ("message_fixture_id", Json::from(&ask.message_fixture_id)),
        ];
        self.standing_in("send_message", fields, &[])
    }

    fn escalate(&self, escalate: &Escalate) -> (Act, Vec<EventType>) {
        let fields = vec![
            ("checkpoint_id", Json::from(&escalate.checkpoint_id)),
            ("exception_type", Json::from(&escalate.exception_type)),
            ("deadline_after_minutes", escalate.deadline_after_minutes.0.into()),
        ];
        (self.standing_in("escalate", fields, &escalate.evidence_refs), Vec::new())
    }
}
