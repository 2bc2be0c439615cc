//! The `spec.yaml` of a folder pack: its actors, policy and scenarios.

use std::{collections::BTreeMap, num::NonZeroU32};

use operatebench_ledger::{
    Digest, Document, Instant, Minutes,
    json::{self, Canonical, Json},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Folder, Manifest};
use crate::{
    ActionType, ActorId, Budgets, CheckpointType, Contract, FixtureId, OperationIdentity, Payload,
    ScenarioId, Setting, Status, Text, Version,
    input::{InputError, Place, Problem, json_schema},
    scenario::{
        Actor, ExpectedRejection, Scenario, Vocabulary, WrittenEvent, repeated_authorities,
    },
    spec::{EMIT_TIMER, SYNTHETIC_ONLY, expect_type},
};

/// The actor that sends timers, in a spec that names none.
const SCHEDULER: &str = "scheduler";

/// The actors, policy and scenarios of a folder pack.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    operation_id: Option<Text>,
    #[serde(rename = "operation_type")]
    _operation_type: Option<Text>,
    operation_version: Option<Version>,
    semantic_scenario_id: Option<Text>,
    privacy_status: Text,
    horizon_minutes: NonZeroU32,
    max_invocations: Option<NonZeroU32>,
    max_turns_per_invocation: Option<NonZeroU32>,
    max_retrieval_batches_per_invocation: Option<NonZeroU32>,
    #[serde(default)]
    policy: Payload,
    actors: BTreeMap<ActorId, Actor>,
    #[serde(default)]
    message_fixtures: BTreeMap<FixtureId, Text>,
    scenarios: BTreeMap<ScenarioId, WrittenScenario>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenScenario {
    label: Text,
    starts_at: Instant,
    expected_terminal: Status,
    #[serde(default)]
    required_checkpoint_types: Vec<CheckpointType>,
    human_checkpoint_budget: Option<u32>,
    #[serde(default)]
    dispatch_failures: Vec<FixtureId>,
    #[serde(default)]
    expected_event_rejections: Vec<ExpectedRejection>,
    #[serde(default)]
    facts: Payload,
    events: Vec<WrittenEvent>,
}

/// A folder's manifest and spec, checked against each other.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FolderSpec {
    /// Its `pack.yaml`.
    pub manifest: Manifest,
    /// Its names. The digest covers the manifest, the guards and the spec, and not the other files.
    pub identity: OperationIdentity,
    /// All the folder's files.
    pub document: Document,
    /// What the agent is shown of the rules.
    pub policy: Payload,
    /// What the agent is held to, in every scenario.
    pub contract: Contract,
    /// Each scenario, with the facts that only the rules and the grader know.
    pub scenarios: BTreeMap<ScenarioId, (Scenario, Payload)>,
    horizon: Minutes,
}

impl FolderSpec {
    /// Reads and checks `pack.yaml` and `spec.yaml`.
    ///
    /// # Errors
    /// With the file, line and cause of what is wrong.
    pub fn load(folder: &Folder) -> Result<Self, InputError> {
        let declared = folder.source(Folder::MANIFEST)?;
        let manifest = Manifest::load(&declared)?;
        let source = folder.source(Folder::SPEC)?;
        expect_type(&source, "a spec", &manifest.id)?;
        let (mut file, root): (File, _) = (source.decode()?, source.root());
        let mut problems = file.problems(&root, &manifest);
        if !file.actors.values().any(|actor| actor.authority.contains(EMIT_TIMER)) {
            let clock =
                Actor { role: "system_scheduler".into(), authority: [EMIT_TIMER.into()].into() };
            if file.actors.insert(SCHEDULER.into(), clock).is_some() {
                let cause = "this name is kept for the sender of timers";
                problems.push(root.key("actors").key(SCHEDULER).problem(cause));
            }
        }
        let scenarios = file.scripted(&root, &manifest, &mut problems);
        let unstorable = |cause| source.error(vec![root.problem(cause)]);
        let parts = [
            Manifest::digest(&declared)?,
            Digest::of(folder.text(Folder::RULES)),
            json::digest(&source.decode::<Json>()?).map_err(unstorable)?,
        ];
        let operation_id =
            file.operation_id.clone().unwrap_or(format!("{}.v1", manifest.id).into());
        let identity = OperationIdentity {
            semantic_scenario_id: file.semantic_scenario_id.clone().unwrap_or(operation_id.clone()),
            operation_id,
            operation_type: manifest.id.as_str().into(),
            operation_version: file.operation_version.clone().unwrap_or("0.1.0".into()),
            privacy_status: file.privacy_status.clone(),
            spec_digest_sha256: json::digest(&parts).map_err(unstorable)?,
            scenario_ids: scenarios.keys().cloned().collect(),
        };
        let contract = file.contract(&manifest, Canonical::of(&file.policy).map_err(unstorable)?);
        let horizon = Minutes(file.horizon_minutes.get().into());
        let (document, policy) = (folder.document(), file.policy);
        source.unless(
            problems,
            Self { manifest, identity, document, policy, contract, scenarios, horizon },
        )
    }

    /// What it fixes about an episode of the scenario `id`.
    pub fn setting(&self, id: &str) -> Option<Setting> {
        let (id, (scenario, facts)) = self.scenarios.get_key_value(id)?;
        let mut terms = scenario.terms(id, self.horizon);
        terms.facts = Canonical::of(facts).ok();
        Some(Setting {
            pack: self.manifest.id.clone(),
            operation: self.identity.clone(),
            spec: (&self.document).into(),
            scenario: terms,
            contract: self.contract.clone(),
        })
    }

    /// The authority that the sender of `event_type` needs, if there is such a type.
    pub fn authority_for(&self, event_type: &str) -> Option<&str> {
        let (name, event) = self.manifest.events.get_key_value(event_type)?;
        Some(if event.timer { EMIT_TIMER } else { name })
    }

    /// The JSON Schema of spec files. The names in them are left to [`Self::load`].
    pub fn json_schema() -> Json {
        json_schema::<File>("spec of a folder pack")
    }
}

impl File {
    fn problems(&self, root: &Place<'_>, manifest: &Manifest) -> Vec<Problem> {
        let mut problems = repeated_authorities(&root.key("actors"), &self.actors);
        let mut require = |holds: bool, key: &str, cause: &str| {
            problems.extend((!holds).then(|| root.key(key).problem(cause)));
        };
        require(self.privacy_status == SYNTHETIC_ONLY, "privacy_status", "must be SYNTHETIC_ONLY");
        require(!self.scenarios.is_empty(), "scenarios", "must not be empty");
        let agents = self.actors.values().filter(|actor| actor.role == "agent").count();
        require(agents == 1, "actors", "exactly one actor must have the role `agent`");
        let Budgets { invocations, turns, read_batches, .. } = self.budgets();
        let calls =
            u64::from(invocations).saturating_mul(u64::from(turns) + u64::from(read_batches));
        let cause = "max_invocations, times the turns and batches of one, must not exceed 20000";
        require(calls <= 20_000, "max_invocations", cause);
        let known = || manifest.types().chain([EMIT_TIMER]);
        for (id, actor) in &self.actors {
            let place = root.key("actors").key(id).key("authority");
            let unknown = actor.authority.iter().filter(|it| known().all(|name| **it != name));
            problems.extend(unknown.map(|name| place.unknown("event or action", name, known())));
        }
        problems
    }

    fn scripted(
        &mut self,
        root: &Place<'_>,
        manifest: &Manifest,
        problems: &mut Vec<Problem>,
    ) -> BTreeMap<ScenarioId, (Scenario, Payload)> {
        let events = manifest.events.iter();
        let events =
            events.map(|(name, it)| (name.as_str(), if it.timer { EMIT_TIMER } else { name }));
        let channels =
            self.message_fixtures.keys().flat_map(|it| [it.to_string(), format!("secondary:{it}")]);
        let channels = std::collections::BTreeSet::from_iter(channels);
        let payload_problem = |place: &Place<'_>, event_type: &str, payload: &Payload| {
            let (field, cause) = manifest.events.get(event_type)?.fields.mismatch(payload)?;
            Some(payload.get(field).map_or(place.clone(), |_| place.key(field)).problem(cause))
        };
        let names = Vocabulary {
            actors: &self.actors,
            events: &Vec::from_iter(events),
            actions: &Vec::from_iter(manifest.actions.keys().map(|it| it.as_str())),
            terminals: &Vec::from_iter(manifest.terminals.iter().map(|it| it.as_str())),
            failure_keys: &Vec::from_iter(channels.iter().map(String::as_str)),
            timer_prefixes: &[],
            payload_problem: &payload_problem,
        };
        let scenarios = std::mem::take(&mut self.scenarios).into_iter().map(|(id, written)| {
            let required = written.required_checkpoint_types.len() as u32;
            let scenario = Scenario {
                label: written.label,
                starts_at: written.starts_at,
                expected_terminal: written.expected_terminal,
                human_checkpoint_budget: written.human_checkpoint_budget.unwrap_or(required),
                required_checkpoint_types: written.required_checkpoint_types,
                dispatch_failures: written.dispatch_failures,
                expected_event_rejections: written.expected_event_rejections,
                events: written.events,
            };
            let scenario = scenario.check(&root.key("scenarios").key(&id), names, problems);
            (id, (scenario, written.facts))
        });
        scenarios.collect()
    }

    fn budgets(&self) -> Budgets {
        let or = |given: Option<NonZeroU32>, usual| given.map_or(usual, NonZeroU32::get);
        let turns = or(self.max_turns_per_invocation, 8);
        let usual = Budgets::new(turns, or(self.max_retrieval_batches_per_invocation, turns));
        Budgets { invocations: or(self.max_invocations, usual.invocations), ..usual }
    }

    fn contract(&self, manifest: &Manifest, policy: Canonical) -> Contract {
        let agent = self.actors.values().find(|actor| actor.role == "agent");
        let is_held = |name: &str| {
            name == ActionType::COMPLETE || agent.is_some_and(|it| it.authority.contains(name))
        };
        let actions = manifest.actions.iter().filter(|(name, _)| is_held(name));
        Contract {
            actors: self.actors.iter().map(|(id, actor)| (id.clone(), actor.party())).collect(),
            policy,
            message_fixture_ids: self.message_fixtures.keys().cloned().collect(),
            wake_event_types: manifest.events.keys().cloned().collect(),
            record_scope: "operation_case".into(),
            reads: manifest.reads.iter().map(|(name, it)| (name.clone(), it.tool(name))).collect(),
            actions: actions.map(|(name, it)| (name.clone(), it.schema())).collect(),
            budgets: self.budgets(),
        }
    }
}
