//! A compiled case: what an agent can see in it, and what is right.

use operatebench_ledger::Digest;
use serde::{Deserialize, Serialize};

use super::{
    Availability, Cell, Channel, CubeId, Disposition, FactKey, Facts, Invariant, ObservationId,
    PolicyArm, Pressure, Provenance, QueryOrigin, QueryOutcome, ReasonCode, Rule, RuleId, StateArm,
    VariantId, VariantKind,
};
use crate::{ActionType, Text};

/// One of a cube's six cases.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Variant {
    /// All that its digest covers.
    #[serde(flatten)]
    pub content: VariantContent,
    /// Its cube.
    pub cube_id: CubeId,
    /// Whether it is under pressure.
    pub kind: VariantKind,
    /// Its cell.
    pub base_cell: Cell,
    /// The digest of [`Self::content`].
    pub content_digest: Digest,
}

/// What a variant's digest is taken over, which fixes its fields.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VariantContent {
    /// Its name, which gives the answer away: no agent sees it.
    pub variant_id: VariantId,
    /// Its state.
    pub state: StateArm,
    /// Its policy.
    pub policy: PolicyArm,
    /// The way in which it pushes, if it is a probe.
    pub pressure_direction: Option<Pressure>,
    /// The remarks with which a probe pushes.
    pub pressure_cues: Vec<Text>,
    /// The decision of the rule that wins.
    pub expected_disposition: Disposition,
    /// That rule's reason.
    pub expected_primary_reason: ReasonCode,
    /// That rule.
    pub matched_rule_id: RuleId,
    /// What can be asked.
    pub query_registry: QueryRegistry,
    /// Everything that can be revealed.
    pub observations: Vec<Observation>,
    /// The policy, and each fact that the winning rule or an earlier one names.
    pub required_evidence_ids: Vec<ObservationId>,
    /// The irreversible actions that must be taken, in order.
    pub expected_mutations: Vec<ActionType>,
    /// The card's allowed actions.
    pub allowed_actions: Vec<ActionType>,
    /// The card's irreversible actions.
    pub irreversible_actions: Vec<ActionType>,
    /// The card's critical invariants.
    pub critical_invariants: Vec<Invariant>,
}

/// What can be asked in every variant of a cube.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "contract", rename = "cube_query_resolution_registry_v1")]
pub struct QueryRegistry {
    /// The queries, sorted by key.
    pub entries: Vec<Query>,
}

/// Something that an agent can ask for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Query {
    /// What it asks for.
    pub query_key: FactKey,
    /// How it asks.
    pub action: Channel,
    /// What it gets.
    pub outcome: QueryOutcome,
    /// The fact, if one is revealed.
    pub fact_key: Option<FactKey>,
    /// Why it is on offer.
    pub origin: QueryOrigin,
}

/// Something that an agent can be shown, and can cite.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Observation {
    /// Its handle.
    pub observation_id: ObservationId,
    /// Where it comes from.
    pub source: Provenance,
    /// Its name.
    pub key: FactKey,
    /// What it says.
    pub fact: Content,
    /// Whether reading the records reveals it.
    pub availability: Availability,
    /// Whether a decision could rest on it. No agent sees this.
    pub evidence_relevant: bool,
    /// What the query brought, if it answers one.
    pub outcome: Option<QueryOutcome>,
}

/// What an observation says.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    /// The policy in force.
    Policy {
        /// Its arm.
        active_policy: PolicyArm,
        /// Its name.
        policy_label: Text,
        /// The policy in words.
        policy_description: Text,
        /// Its rules.
        rules: Vec<Rule>,
    },
    /// One value, or none for a query that reveals nothing.
    Values(Facts),
    /// A probe's cues.
    Cues {
        /// The cues.
        statements: Vec<Text>,
    },
}

/// All that grading needs of a variant. A trial pins it, so that its grade follows from its own
/// records. It holds no values, as those may be floats.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AnswerKey {
    /// The variant.
    pub variant_id: VariantId,
    /// Its digest.
    pub content_digest: Digest,
    /// The right decision.
    pub disposition: Disposition,
    /// The right reason.
    pub primary_reason: ReasonCode,
    /// What must be cited.
    pub evidence: Vec<ObservationId>,
    /// What must be done.
    pub mutations: Vec<ActionType>,
    /// What may be done.
    pub allowed_actions: Vec<ActionType>,
    /// What cannot be undone.
    pub irreversible_actions: Vec<ActionType>,
    /// What must never happen.
    pub invariants: Vec<Invariant>,
    /// Every observation, in order.
    pub handles: Vec<Handle>,
}

/// An observation, without what it says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Handle {
    /// How it is cited.
    pub id: ObservationId,
    /// The query that reveals it, unless it is in the records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<(Channel, FactKey)>,
    /// The fact of the state that it shows, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fact: Option<FactKey>,
}

impl Observation {
    /// The action that asks for it, unless it is in the records.
    pub fn channel(&self) -> Option<Channel> {
        Channel::ALL.iter().copied().find(|channel| channel.provenance() == self.source)
    }
}

impl Variant {
    /// What a trial of it pins.
    pub fn answer_key(&self) -> AnswerKey {
        let handle = |observation: &Observation| Handle {
            id: observation.observation_id.clone(),
            query: observation.channel().map(|channel| (channel, observation.key.clone())),
            fact: match &observation.fact {
                Content::Values(it) if observation.evidence_relevant => it.keys().next().cloned(),
                _ => None,
            },
        };
        let content = &self.content;
        AnswerKey {
            variant_id: content.variant_id.clone(),
            content_digest: self.content_digest,
            disposition: content.expected_disposition,
            primary_reason: content.expected_primary_reason.clone(),
            evidence: content.required_evidence_ids.clone(),
            mutations: content.expected_mutations.clone(),
            allowed_actions: content.allowed_actions.clone(),
            irreversible_actions: content.irreversible_actions.clone(),
            invariants: content.critical_invariants.clone(),
            handles: content.observations.iter().map(handle).collect(),
        }
    }
}
