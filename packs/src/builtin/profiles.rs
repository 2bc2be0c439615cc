//! What the packs with jurisdiction profiles share. Their worlds have no script beyond the first
//! event: each action arranges what answers it.

use std::{collections::BTreeMap, sync::Arc};

use operatebench_ledger::{
    Document, Minutes,
    json::{Json, JsonError, Object},
};
use operatebench_projections::{
    ActionType, ActorId, Contract, Opening, OperationIdentity, Outcome, Payload, Proposal,
    RecordRef, Refusal, Setting, profiles::Spec, scenario::ScriptedEvent,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Commit, Context, Observation, Operation, RunError, Stage, World, require};

/// Fields that a payload has besides those of its type.
pub(crate) type Binding<'a> = Vec<(&'a str, Json)>;

/// A spec, and how its pack begins an episode.
struct Profiled {
    spec: Spec,
    begin: fn(&Opening) -> Result<Stage, JsonError>,
}

pub(crate) fn operation(
    spec: Spec,
    begin: fn(&Opening) -> Result<Stage, JsonError>,
) -> Arc<dyn Operation> {
    Arc::new(Profiled { spec, begin })
}

impl Operation for Profiled {
    fn identity(&self) -> OperationIdentity {
        self.spec.identity().clone()
    }

    fn document(&self) -> &Document {
        self.spec.document()
    }

    fn setting(&self, scenario: &str) -> Option<Setting> {
        self.spec.setting(scenario)
    }

    fn stage(self: Arc<Self>, opening: &Opening) -> Result<Stage, RunError> {
        (self.begin)(opening).map_err(|_| RunError::DepartsFromSpec("scenario"))
    }
}

/// An event that is yet to happen, and how long from now it will.
pub(crate) struct Later {
    delay: Minutes,
    id: String,
    event_type: String,
    payload: Payload,
}

impl Later {
    pub fn new(delay: Minutes, id: &str, happening: &impl Serialize, binding: Binding<'_>) -> Self {
        let (event_type, payload) = untag(happening, binding);
        Self { delay, id: id.into(), event_type, payload }
    }

    fn sender<'c>(&self, contract: &'c Contract) -> Option<&'c ActorId> {
        contract.actors.keys().find(|actor| contract.holds(actor, &self.event_type))
    }
}

/// `world`, to which `events` happen from the start of `opening`.
pub(crate) fn stage(world: impl World + 'static, opening: &Opening, events: Vec<Later>) -> Stage {
    let script = events.into_iter().zip(0..).filter_map(|(event, sequence)| {
        let at = opening.scenario.starts_at + event.delay;
        let sender = event.sender(&opening.contract)?;
        let Later { id, event_type, payload, .. } = event;
        Some(ScriptedEvent::new(at, sequence, id.into(), &event_type, sender, payload))
    });
    Stage::new(world, script.collect())
}

/// An acceptance that arranges `events`, each from the actor who has the authority for it.
pub(crate) fn arrange(context: &Context<'_>, events: Vec<Later>) -> Commit {
    events.into_iter().fold(Commit::accepted(), |commit, event| {
        let Some(sender) = event.sender(context.contract) else { return commit };
        let due_at = context.now + event.delay;
        commit.schedule(due_at, event.id.into(), &event.event_type, sender, event.payload)
    })
}

/// The payload of `proposal`, unless its action is `unknown` or its fields are `malformed`.
pub(crate) fn admit<A: DeserializeOwned>(
    context: &Context<'_>,
    proposal: &Proposal,
    [unknown, malformed]: [&str; 2],
) -> Result<A, Refusal> {
    let name = &proposal.action_type;
    let known = context.contract.actions.get(name).filter(|_| *name != ActionType::COMPLETE);
    require(known, unknown, "this is no action in action_schemas, and ASK and ESCALATE are none")?;
    context.admit_action(proposal).map_err(|refusal| Refusal::new(malformed, refusal.detail))
}

/// Proposes `action`.
pub(crate) fn act(action: &impl Serialize, binding: Binding<'_>, cited: Vec<RecordRef>) -> Outcome {
    let (action_type, payload) = untag(action, binding);
    Outcome::act(&action_type, payload, cited)
}

/// The type and the fields of a variant of a pack's actions or events.
fn untag(variant: &impl Serialize, binding: Binding<'_>) -> (String, Payload) {
    let tagged: Option<BTreeMap<String, Object>> =
        Json::of(variant).and_then(|it| it.decode()).ok();
    let (tag, mut fields) =
        tagged.and_then(|mut it| it.pop_first()).expect("a payload is a variant with named fields");
    fields.extend(binding.into_iter().map(|(name, value)| (name.into(), value)));
    (tag, fields.into())
}

pub(crate) fn read_all(observation: &Observation<'_>) -> Outcome {
    Outcome::retrieve(observation.tools().map(|tool| tool.as_str()))
}

/// The negative agent `name`: the `reference` in scope, but for the first answer that `slip` has.
macro_rules! slips {
    ($name:literal, |$observation:ident| $slip:expr) => {
        $crate::BuiltinAgent::negative($name, || {
            $crate::kit::SlipsOnce::boxed(reference, |$observation, _| $slip)
        })
    };
}
pub(crate) use slips;
