//! The terms under which an agent works, pinned in an episode's first record.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use operatebench_ledger::json::{Canonical, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    ActionType, ActorId, Authority, EventType, FieldName, FixtureId, Payload, Role, Text, ToolName,
};

/// Who takes part, what may be read and proposed, and within which budgets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Contract {
    /// Everyone who takes part.
    pub actors: BTreeMap<ActorId, Party>,
    /// The pack's public policy, as the agent is shown it.
    pub policy: Canonical,
    /// The messages that can be sent.
    pub message_fixture_ids: BTreeSet<FixtureId>,
    /// The events that a wait may name.
    pub wake_event_types: BTreeSet<EventType>,
    /// What every read is about. A result's `record_id` is `<source>:<record_scope>`.
    pub record_scope: Text,
    /// The read catalogue.
    pub reads: BTreeMap<ToolName, ReadTool>,
    /// The actions that the agent holds, and `complete`.
    pub actions: BTreeMap<ActionType, ActionSchema>,
    /// The limits that make every episode end.
    pub budgets: Budgets,
}

impl Contract {
    /// Whether `actor` holds `authority`.
    pub fn holds(&self, actor: &ActorId, authority: &str) -> bool {
        self.actors.get(actor).is_some_and(|party| party.authority.contains(authority))
    }

    /// How much an event from `actor` proves. A stranger's is a claim.
    pub fn class_of(&self, actor: &ActorId) -> AuthorityClass {
        self.actors.get(actor).map_or(AuthorityClass::ActorClaim, |party| party.class)
    }

    /// The tools that must have been read before `action` is proposed.
    pub fn required_reads(&self, action: &str) -> impl Iterator<Item = &ToolName> + use<'_> {
        self.actions.get(action).into_iter().flat_map(|schema| &schema.reads)
    }
}

/// Reads a contract, or shares one that this thread has lately read from the same text. The episodes
/// of a ledger repeat a few contracts, which are most of what their first records hold.
pub(super) fn shared<'de, D: Deserializer<'de>>(source: D) -> Result<Arc<Contract>, D::Error> {
    const KEPT: usize = 8;
    thread_local! {
        static RECENT: RefCell<VecDeque<(Canonical, Arc<Contract>)>> = RefCell::default();
    }
    let text = Canonical::deserialize(source)?;
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, contract)) = recent.iter().find(|(known, _)| *known == text) {
            return Ok(contract.clone());
        }
        let contract: Arc<Contract> = Arc::new(text.decode().map_err(de::Error::custom)?);
        recent.truncate(KEPT - 1);
        recent.push_front((text, contract.clone()));
        Ok(contract)
    })
}

/// An actor as the contract knows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Party {
    /// What it is to the operation.
    pub role: Role,
    /// What it may do.
    pub authority: BTreeSet<Authority>,
    /// How much its events prove.
    pub class: AuthorityClass,
}

/// How much a source proves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AuthorityClass {
    /// Someone says so.
    ActorClaim,
    /// A system whose job it is to know confirms it. The only authoritative class.
    AuthoritativeVerification,
    /// A message that was sent.
    Communication,
    /// A timer.
    SystemEvent,
    /// The operation's own bookkeeping.
    SystemOfRecord,
}

impl AuthorityClass {
    /// Whether it establishes a fact.
    pub fn is_authoritative(self) -> bool {
        self == Self::AuthoritativeVerification
    }
}

/// One entry of the read catalogue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadTool {
    /// The service that answers.
    pub source: Text,
    /// How much its answer proves.
    pub authority: AuthorityClass,
    /// The name and version of the answer's shape.
    pub schema_id: Text,
    /// The arguments that it takes.
    pub arguments: BTreeMap<FieldName, FieldKind>,
    /// The keys of its answer.
    pub roots: BTreeSet<FieldName>,
}

impl ReadTool {
    /// A tool without arguments.
    pub fn new<'a>(
        source: &str,
        authority: AuthorityClass,
        schema_id: &str,
        roots: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let arguments = BTreeMap::new();
        let roots = roots.into_iter().map(Into::into).collect();
        Self { source: source.into(), authority, schema_id: schema_id.into(), arguments, roots }
    }
}

/// What a proposal of one action must hold and rest on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct ActionSchema {
    /// The fields that must be present.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub required: BTreeMap<FieldName, FieldKind>,
    /// The fields that may be absent or null.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub optional: BTreeMap<FieldName, FieldKind>,
    /// The tools that must have been read since the last wake or accepted action.
    pub reads: BTreeSet<ToolName>,
    /// The records that must be cited.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub evidence: BTreeMap<FieldName, Citation>,
    /// What the guards hold each field to, in words. Never graded.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub field_guidance: BTreeMap<FieldName, String>,
}

impl ActionSchema {
    /// Each of `fields` is a name, a kind and its guidance, which may be empty. Each of `cited` is
    /// a name, then the `from` and `select` of its [`Citation`].
    pub fn new(fields: &[(&str, FieldKind, &str)], reads: &[&str], cited: &[[&str; 3]]) -> Self {
        let mut schema = Self::default();
        for &(name, kind, guidance) in fields {
            let set =
                if kind.admits(&Json::Null) { &mut schema.optional } else { &mut schema.required };
            set.insert(name.into(), kind);
            if !guidance.is_empty() {
                schema.field_guidance.insert(name.into(), guidance.into());
            }
        }
        schema.reads = reads.iter().map(|name| (*name).into()).collect();
        for &[name, from, select] in cited {
            schema
                .evidence
                .insert(name.into(), Citation { from: from.into(), select: select.into() });
        }
        schema
    }

    /// Why `payload` is not exactly these fields, if it is not.
    pub fn mismatch(&self, payload: &Payload) -> Option<String> {
        if let Some(absent) = self.required.keys().find(|name| payload.get(name).is_none()) {
            return Some(format!("the field {absent} is missing"));
        }
        payload.fields().find_map(|(name, value)| {
            match self.required.get(name).or_else(|| self.optional.get(name)) {
                None => Some(format!("{name:.80} is not a field of this action")),
                Some(kind) if kind.admits(value) => None,
                Some(kind) => Some(format!("{name} must be {}", kind.in_words())),
            }
        })
    }
}

/// The type of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldKind {
    /// Text that is not empty.
    String,
    /// A whole number.
    Integer,
    /// Text that is not empty, or null.
    OptionalString,
    /// A whole number, or null.
    OptionalInteger,
    /// True or false.
    Boolean,
    /// True, false or null.
    OptionalBoolean,
    /// A list of texts that are not empty.
    StringList,
    /// Such a list, or null.
    OptionalStringList,
}

impl FieldKind {
    /// Whether `value` is of this kind.
    pub fn admits(self, value: &Json) -> bool {
        match (self, value) {
            (Self::String | Self::Integer | Self::Boolean | Self::StringList, Json::Null) => false,
            (_, Json::Null) | (Self::Boolean | Self::OptionalBoolean, Json::Bool(_)) => true,
            (Self::StringList | Self::OptionalStringList, Json::Array(items)) => {
                items.iter().all(|item| Self::String.admits(item))
            }
            (Self::String | Self::OptionalString, Json::Text(text)) => !text.is_empty(),
            (Self::Integer | Self::OptionalInteger, Json::Int(_)) => true,
            _ => false,
        }
    }

    /// The types of JSON Schema that it admits, with `null` last.
    pub fn json_types(self) -> impl Iterator<Item = &'static str> {
        let samples = [
            ("string", "x".into()),
            ("integer", 1.into()),
            ("boolean", true.into()),
            ("array", Json::Array(Vec::new())),
            ("null", Json::Null),
        ];
        samples.into_iter().filter(move |(_, sample)| self.admits(sample)).map(|it| it.0)
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::String => "a string that is not empty",
            Self::Integer => "an integer",
            Self::OptionalString => "null or a string that is not empty",
            Self::OptionalInteger => "null or an integer",
            Self::Boolean => "true or false",
            Self::OptionalBoolean => "null, true or false",
            Self::StringList => "a list of strings that are not empty",
            Self::OptionalStringList => "null or a list of strings that are not empty",
        }
    }
}

/// Where an agent finds a record that it must cite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Citation {
    /// `<tool>.<root>`.
    pub from: Text,
    /// Which key of that root.
    pub select: Text,
}

/// The limits of an episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Budgets {
    /// Invocations in the episode.
    pub invocations: u32,
    /// Answers other than reads, in one invocation.
    pub turns: u32,
    /// Served read batches, in one invocation.
    pub read_batches: u32,
    /// Distinct reads in one batch.
    pub requests_per_batch: u32,
}

impl Budgets {
    /// These limits on one invocation, with 200 invocations and 8 reads a batch.
    pub fn new(turns: u32, read_batches: u32) -> Self {
        Self { invocations: 200, turns, read_batches, requests_per_batch: 8 }
    }
}
