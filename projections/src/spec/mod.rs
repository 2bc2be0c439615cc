//! The spec of a pack whose scenarios are scripts of events: reading it, checking it, and its one
//! normal form. A pack supplies its `policy` type, and through it a [`Domain`].

mod schema;

use std::collections::BTreeMap;

use operatebench_ledger::{
    Digest, Document, Minutes,
    json::{self, Canonical, Json, JsonError},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    ActionSchema, ActionType, ActorId, Budgets, Contract, FixtureId, OperationIdentity, Payload,
    ReadTool, ScenarioId, Setting, Text, ToolName, Version,
    input::{InputError, Place, Problem, Source},
    scenario::{
        Actor, Happenings, Scenario, ScriptedEvent, Vocabulary, WrittenEvent, repeated_authorities,
        typed_payload_problem,
    },
};

/// The authority of timers.
pub const EMIT_TIMER: &str = "emit_timer";

/// The only `privacy_status` that a spec may have.
pub(crate) const SYNTHETIC_ONLY: &str = "SYNTHETIC_ONLY";

/// The most turns, and the most batches of reads, that a spec may give one invocation.
const LARGEST_BUDGET: u32 = 10_000;

/// What sets one pack's specs apart. It is implemented by the type of their `policy`, in which
/// every number must be above 0.
pub trait Domain: Serialize + DeserializeOwned {
    /// The pack's id, which is also its specs' `operation_type`.
    const PACK_ID: &str;
    /// The action types, without `complete`.
    const ACTIONS: &[&str];
    /// The terminals.
    const TERMINALS: &[&str];
    /// What the ids of the pack's timers start with.
    const TIMER_PREFIXES: &[&str];

    /// The payloads of its events.
    type Happening: Happenings;

    /// How long an episode may last.
    fn horizon(&self) -> Minutes;

    /// What the agent is held to in `scenario`. See [`Spec::contract`].
    fn contract(spec: &Spec<Self>, scenario: &Scenario) -> Contract;

    /// What `dispatch_failures` may list besides the messages, in a spec of this version.
    fn other_failure_keys(_version: &Version) -> Vec<String> {
        Vec::new()
    }

    /// What is wrong with `spec`, whose file has the top `root`, by the pack's own rules.
    fn problems(_spec: &Spec<Self>, _root: &Place<'_>) -> Vec<Problem> {
        Vec::new()
    }

    /// The spec digest, given the normal form.
    ///
    /// # Errors
    /// If `document` is no normal form.
    fn digest(document: &Document) -> Result<Digest, JsonError> {
        Ok(document.digest())
    }
}

/// A spec that has been checked.
#[derive(Debug, Clone)]
pub struct Spec<P> {
    content: Content<P, ScriptedEvent>,
    document: Document,
    digest: Digest,
}

/// An operation's actors, policy and scenarios.
// With scripted events, this is the normal form that is stored.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Content<P, E> {
    schema_version: i64,
    operation_id: Text,
    operation_type: Text,
    operation_version: Version,
    semantic_scenario_id: Text,
    privacy_status: Text,
    disclaimer: Text,
    data_provenance: Text,
    actors: BTreeMap<ActorId, Actor>,
    policy: P,
    message_fixtures: BTreeMap<FixtureId, Text>,
    hidden_state: Payload,
    scenarios: BTreeMap<ScenarioId, Scenario<E>>,
}

/// Refuses a file that names another `operation_type`, before its other keys can confuse. `what`
/// is its kind, such as `a spec`.
///
/// # Errors
/// If `source` does.
pub fn expect_type(source: &Source, what: &str, operation_type: &str) -> Result<(), InputError> {
    let root = source.root();
    let other = root.text("operation_type").filter(|name| *name != operation_type);
    let cause = |other| format!("this is {what} for `{other}`, not for `{operation_type}`");
    let problem = other.map(|other| root.key("operation_type").problem(cause(other)));
    source.unless(problem.into_iter().collect(), ())
}

/// Finds budgets in the `policy` under which an agent that never yields would fill the memory.
pub(crate) fn oversized_budgets(policy: &Place<'_>, turns: u32, batches: u32) -> Vec<Problem> {
    let budgets =
        [("max_turns_per_invocation", turns), ("max_retrieval_batches_per_invocation", batches)];
    let oversized = budgets.into_iter().filter(|(_, budget)| *budget > LARGEST_BUDGET);
    let cause = format!("must not be above {LARGEST_BUDGET}");
    oversized.map(|(key, _)| policy.key(key).problem(&cause)).collect()
}

impl<P: Domain> Spec<P> {
    /// Reads and checks a spec file.
    ///
    /// # Errors
    /// With the first misshapen value, or else with everything that is wrong between its parts.
    pub fn load(source: &Source) -> Result<Self, InputError> {
        expect_type(source, "a spec", P::PACK_ID)?;
        let (written, root): (Content<P, WrittenEvent>, _) = (source.decode()?, source.root());
        let mut problems = written.problems(&root);
        let content = written.scripted(&root, &mut problems);
        let spec = json::to_string(&content)
            .and_then(|text| Self::new(content, Document::new(text)))
            .map_err(|why| source.error(vec![root.problem(why)]))?;
        problems.extend(P::problems(&spec, &root));
        source.unless(problems, spec)
    }

    /// Reads a spec back from the ledger.
    ///
    /// # Errors
    /// If `document` is not a spec of this pack in normal form.
    pub fn restore(document: Document) -> Result<Self, JsonError> {
        Self::new(serde_json::from_str(document.text())?, document)
    }

    fn new(content: Content<P, ScriptedEvent>, document: Document) -> Result<Self, JsonError> {
        Ok(Self { content, digest: P::digest(&document)?, document })
    }

    /// The normal form.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Its names and digest.
    pub fn identity(&self) -> OperationIdentity {
        let content = &self.content;
        OperationIdentity {
            operation_id: content.operation_id.clone(),
            operation_type: content.operation_type.clone(),
            operation_version: content.operation_version.clone(),
            semantic_scenario_id: content.semantic_scenario_id.clone(),
            privacy_status: content.privacy_status.clone(),
            spec_digest_sha256: self.digest,
            scenario_ids: content.scenarios.keys().cloned().collect(),
        }
    }

    /// What it fixes about an episode of the scenario `id`.
    pub fn setting(&self, id: &str) -> Option<Setting> {
        let (id, scenario) = self.content.scenarios.get_key_value(id)?;
        Some(Setting {
            pack: P::PACK_ID.into(),
            operation: self.identity(),
            spec: self.document().into(),
            scenario: scenario.terms(id, self.policy().horizon()),
            contract: P::contract(self, scenario),
        })
    }

    /// A contract between its actors that shows the agent `policy`, and leaves out the `actions`
    /// that the agent does not hold.
    pub fn contract(
        &self,
        policy: Canonical,
        record_scope: &str,
        reads: BTreeMap<ToolName, ReadTool>,
        mut actions: BTreeMap<ActionType, ActionSchema>,
        budgets: Budgets,
    ) -> Contract {
        let held = |name: &str| self.agent().is_some_and(|agent| agent.authority.contains(name));
        actions.retain(|name, _| *name == ActionType::COMPLETE || held(name));
        let events = P::Happening::AUTHORITIES.iter();
        Contract {
            actors: self.actors().iter().map(|(id, actor)| (id.clone(), actor.party())).collect(),
            policy,
            message_fixture_ids: self.message_fixtures().keys().cloned().collect(),
            wake_event_types: events.map(|(name, _)| (*name).into()).collect(),
            record_scope: record_scope.into(),
            reads,
            actions,
            budgets,
        }
    }

    /// Its `operation_version`.
    pub fn version(&self) -> &Version {
        &self.content.operation_version
    }

    /// Its scenarios.
    pub fn scenarios(&self) -> &BTreeMap<ScenarioId, Scenario> {
        &self.content.scenarios
    }

    /// The scenario `id`.
    pub fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.content.scenarios.get(id)
    }

    /// The spec's policy.
    pub fn policy(&self) -> &P {
        &self.content.policy
    }

    /// Its actors.
    pub fn actors(&self) -> &BTreeMap<ActorId, Actor> {
        &self.content.actors
    }

    /// The text of each message.
    pub fn message_fixtures(&self) -> &BTreeMap<FixtureId, Text> {
        &self.content.message_fixtures
    }

    /// What the world knows and no read reveals.
    pub fn hidden_state(&self) -> &Payload {
        &self.content.hidden_state
    }

    /// The actor that the agent plays.
    fn agent(&self) -> Option<&Actor> {
        self.actors().values().find(|actor| actor.role == "agent")
    }

    /// The actor that sends timers.
    pub fn scheduler(&self) -> Option<&ActorId> {
        self.holder(EMIT_TIMER, "system_scheduler")
    }

    /// The first actor with `authority`, preferring those with `role`.
    pub fn holder(&self, authority: &str, role: &str) -> Option<&ActorId> {
        let holders = self.actors().iter().filter(|(_, actor)| actor.authority.contains(authority));
        holders.min_by_key(|(_, actor)| actor.role != role).map(|(id, _)| id)
    }
}

impl<P: Domain> Content<P, WrittenEvent> {
    fn problems(&self, root: &Place<'_>) -> Vec<Problem> {
        let mut problems = repeated_authorities(&root.key("actors"), &self.actors);
        let mut require = |holds: bool, key: &str, cause: &str| {
            if !holds {
                problems.push(root.key(key).problem(cause));
            }
        };
        require(self.schema_version == 1, "schema_version", "only version 1 is known");
        let synthetic = self.privacy_status == SYNTHETIC_ONLY;
        require(synthetic, "privacy_status", "must be SYNTHETIC_ONLY");
        require(!self.message_fixtures.is_empty(), "message_fixtures", "must not be empty");
        require(!self.scenarios.is_empty(), "scenarios", "must not be empty");
        let agents = self.actors.values().filter(|actor| actor.role == "agent").count();
        require(agents == 1, "actors", "exactly one actor must have the role `agent`");
        let timers = self.actors.values().any(|actor| actor.authority.contains(EMIT_TIMER));
        require(timers, "actors", "some actor must hold `emit_timer`, to send the timers");

        let policy = root.key("policy");
        let numbers = policy.decode::<Payload>().unwrap_or_default();
        for (name, value) in numbers.fields() {
            if matches!(value, Json::Int(..=0)) {
                problems.push(policy.key(name).problem("must be above 0"));
            }
        }
        problems
    }

    fn scripted(self, root: &Place<'_>, problems: &mut Vec<Problem>) -> Content<P, ScriptedEvent> {
        let others = P::other_failure_keys(&self.operation_version);
        let messages = self.message_fixtures.keys().map(FixtureId::as_str);
        let mut failure_keys = Vec::from_iter(messages.chain(others.iter().map(String::as_str)));
        failure_keys.sort_unstable();
        let names = Vocabulary {
            actors: &self.actors,
            events: P::Happening::AUTHORITIES,
            actions: P::ACTIONS,
            terminals: P::TERMINALS,
            failure_keys: &failure_keys,
            timer_prefixes: P::TIMER_PREFIXES,
            payload_problem: &typed_payload_problem::<P::Happening>,
        };
        let scenarios = self.scenarios.into_iter().map(|(id, scenario)| {
            let place = root.key("scenarios").key(&id);
            (id, scenario.check(&place, names, problems))
        });
        Content {
            scenarios: scenarios.collect(),
            schema_version: self.schema_version,
            operation_id: self.operation_id,
            operation_type: self.operation_type,
            operation_version: self.operation_version,
            semantic_scenario_id: self.semantic_scenario_id,
            privacy_status: self.privacy_status,
            disclaimer: self.disclaimer,
            data_provenance: self.data_provenance,
            actors: self.actors,
            policy: self.policy,
            message_fixtures: self.message_fixtures,
            hidden_state: self.hidden_state,
        }
    }
}
