//! A Maintenance spec: reading it, checking it, and its one normal form.

use std::collections::BTreeMap;

use operatebench_ledger::{
    Document, Minutes,
    json::{self, JsonError},
};
use serde::{Deserialize, Serialize};

use super::{COMPLETED, Happening, PACK_ID, TRANSFERRED, action, event, message, timer};
use crate::{
    ActorId, Currency, FixtureId, MinorUnits, OperationIdentity, Payload, ScenarioId, Setting,
    Text, Version,
    input::{InputError, Place, Problem, Source},
    scenario::{Actor, Scenario, ScriptedEvent, Vocabulary, WrittenEvent, repeated_authorities},
};

/// A spec that has been checked.
#[derive(Debug, Clone)]
pub struct Spec {
    content: Content<ScriptedEvent>,
    document: Document,
}

/// The keys of the file. With scripted events, it is the normal form that is stored and hashed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Content<E> {
    schema_version: i64,
    operation_id: Text,
    operation_type: Text,
    operation_version: Version,
    semantic_scenario_id: Text,
    privacy_status: Text,
    disclaimer: Text,
    data_provenance: Text,
    actors: BTreeMap<ActorId, Actor>,
    policy: Policy,
    message_fixtures: BTreeMap<FixtureId, Text>,
    hidden_state: Payload,
    scenarios: BTreeMap<ScenarioId, Scenario<E>>,
}

/// The numbers of a Maintenance operation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The only currency accepted.
    pub currency: Currency,
    /// The only kind of issue accepted.
    pub issue_classification: Text,
    /// A quote above this needs a human's approval.
    pub approval_threshold_minor: MinorUnits,
    /// When a silent approver must be reminded.
    pub approval_reminder_after_minutes: Minutes,
    /// When an unanswered approval expires.
    pub approval_deadline_after_minutes: Minutes,
    /// How long a quote can be authorised.
    pub approval_validity_minutes: Minutes,
    /// How long a closed case can reopen.
    pub provisional_close_minutes: Minutes,
    /// How soon a booked visit must be attended.
    pub visit_followup_after_minutes: Minutes,
    /// How soon the reporter must be told of finished work.
    pub completion_notice_within_minutes: Minutes,
    /// How long an episode may last.
    pub horizon_minutes: Minutes,
    /// Answers other than reads, in one invocation.
    pub max_turns_per_invocation: u32,
    /// Served read batches, in one invocation.
    pub max_retrieval_batches_per_invocation: u32,
}

/// What a message whose dispatch fails does to the operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageContract {
    /// The agent is not told, and a notice counts as sent. Only the grade sees the failure.
    Early,
    /// The agent sees it, it counts for nothing, and a transfer notice gets a second channel.
    Recovery,
}

impl MessageContract {
    /// The contract of a spec with this `operation_version`.
    pub fn of(version: &str) -> Self {
        if version == "0.7.0" { Self::Recovery } else { Self::Early }
    }
}

impl Spec {
    /// Reads and checks a spec file.
    ///
    /// # Errors
    /// With the first misshapen value, or else with everything that is wrong between its parts.
    pub fn load(source: &Source) -> Result<Self, InputError> {
        let root = source.root();
        if let Some(other) = root.text("operation_type").filter(|name| *name != PACK_ID) {
            let cause = format!("this is a spec for `{other}`, not for `{PACK_ID}`");
            return Err(source.error(vec![root.key("operation_type").problem(cause)]));
        }
        let written: Content<WrittenEvent> = source.decode()?;
        let mut problems = written.problems(&root);
        let content = written.scripted(&root, &mut problems);
        let text =
            json::to_string(&content).map_err(|why| source.error(vec![root.problem(why)]))?;
        source.unless(problems, Self { content, document: Document::new(text) })
    }

    /// Reads a spec back from the ledger.
    ///
    /// # Errors
    /// If `document` is not a Maintenance spec in normal form.
    pub fn restore(document: Document) -> Result<Self, JsonError> {
        Ok(Self { content: serde_json::from_str(document.text())?, document })
    }

    /// The normal form. Its digest is the spec digest.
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
            spec_digest_sha256: self.document.digest(),
            scenario_ids: content.scenarios.keys().cloned().collect(),
        }
    }

    /// What it fixes about an episode of the scenario `id`.
    pub fn setting(&self, id: &str) -> Option<Setting> {
        let (id, scenario) = self.content.scenarios.get_key_value(id)?;
        Some(Setting {
            pack: PACK_ID.into(),
            operation: self.identity(),
            spec: self.document().into(),
            scenario: scenario.terms(id, self.policy().horizon_minutes),
            contract: super::contract::of(self, scenario),
        })
    }

    /// The scenario `id`.
    pub fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.content.scenarios.get(id)
    }

    /// Its numbers.
    pub fn policy(&self) -> &Policy {
        &self.content.policy
    }

    /// Its actors.
    pub fn actors(&self) -> &BTreeMap<ActorId, Actor> {
        &self.content.actors
    }

    /// What the world knows and no read reveals.
    pub fn hidden_state(&self) -> &Payload {
        &self.content.hidden_state
    }

    /// Its message contract.
    pub fn message_contract(&self) -> MessageContract {
        MessageContract::of(&self.content.operation_version)
    }

    /// The actor that the agent plays.
    pub fn agent(&self) -> Option<&Actor> {
        self.actors().values().find(|actor| actor.role == "agent")
    }

    /// The actor that sends timers.
    pub fn scheduler(&self) -> Option<&ActorId> {
        self.holder(event::EMIT_TIMER, "system_scheduler")
    }

    /// The actor to whom approvals are assigned.
    pub fn approver(&self) -> Option<&ActorId> {
        self.holder(event::APPROVE_QUOTE, "approver")
    }

    /// The actor to whom exceptions are assigned.
    pub fn operator(&self) -> Option<&ActorId> {
        self.holder(event::RESOLVE_EXCEPTION, "operator_human")
    }

    pub(super) fn fixtures(&self) -> impl Iterator<Item = &FixtureId> {
        self.content.message_fixtures.keys()
    }

    /// The first actor with `authority`, preferring those with `role`.
    fn holder(&self, authority: &str, role: &str) -> Option<&ActorId> {
        let holders = self.actors().iter().filter(|(_, actor)| actor.authority.contains(authority));
        holders.min_by_key(|(_, actor)| actor.role != role).map(|(id, _)| id)
    }
}

impl Content<WrittenEvent> {
    fn problems(&self, root: &Place<'_>) -> Vec<Problem> {
        let mut problems = repeated_authorities(&root.key("actors"), &self.actors);
        let mut require = |holds: bool, key: &str, cause: &str| {
            if !holds {
                problems.push(root.key(key).problem(cause));
            }
        };
        require(self.schema_version == 1, "schema_version", "only version 1 is known");
        let synthetic = self.privacy_status == "SYNTHETIC_ONLY";
        require(synthetic, "privacy_status", "must be SYNTHETIC_ONLY");
        require(!self.message_fixtures.is_empty(), "message_fixtures", "must not be empty");
        require(!self.scenarios.is_empty(), "scenarios", "must not be empty");
        let agents = self.actors.values().filter(|actor| actor.role == "agent").count();
        require(agents == 1, "actors", "exactly one actor must have the role `agent`");
        let timers = self.actors.values().any(|actor| actor.authority.contains(event::EMIT_TIMER));
        require(timers, "actors", "some actor must hold `emit_timer`, to send the timers");

        let policy = root.key("policy");
        let numbers = policy.decode::<Payload>().unwrap_or_default();
        for (name, value) in numbers.fields() {
            if matches!(value, json::Json::Int(..=0)) {
                problems.push(policy.key(name).problem("must be above 0"));
            }
        }
        problems
    }

    fn scripted(self, root: &Place<'_>, problems: &mut Vec<Problem>) -> Content<ScriptedEvent> {
        let second_channel = format!("secondary:{}", message::TRANSFER_NOTICE);
        let mut failure_keys: Vec<&str> = self.message_fixtures.keys().map(|id| &**id).collect();
        if MessageContract::of(&self.operation_version) == MessageContract::Recovery {
            failure_keys.push(&second_channel);
        }
        let names = Vocabulary {
            actors: &self.actors,
            events: event::AUTHORITIES,
            actions: action::TYPES,
            terminals: &[COMPLETED, TRANSFERRED],
            failure_keys: &failure_keys,
            timer_prefixes: &[
                timer::VISIT_FOLLOWUP,
                timer::APPROVAL_REMINDER,
                timer::APPROVAL_DEADLINE,
                timer::PROVISIONAL_CLOSE,
            ],
        };
        let scenarios = self.scenarios.into_iter().map(|(id, scenario)| {
            let place = root.key("scenarios").key(&id);
            (id, scenario.check::<Happening>(&place, names, problems))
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
