//! The file's shape, and its own digests.

use operatebench_ledger::{Digest, Instant, Minutes, StreamId, json::Json};
use serde::{Deserialize, de::DeserializeOwned};

use super::{ArtifactError, StatedGrade, error::Checked, row::Row};
use crate::{
    ActorId, AgentIdentity, Code, Disposition, Episode, EventId, EventType, OperationIdentity,
    Payload, ScenarioId, Status, Text, Version,
    maintenance::PACK_ID,
    pyjson::{Object, Value},
};

/// A run file of the right shape, whose digests are those of its sections.
#[derive(Debug)]
pub struct Artifact {
    pub(super) digest: Digest,
    pub(super) id: StreamId,
    pub(super) engine_version: Version,
    pub(super) operation: OperationIdentity,
    pub(super) scenario_id: ScenarioId,
    pub(super) agent: AgentIdentity,
    pub(super) summary: Summary,
    pub(super) events: Vec<Delivered>,
    pub(super) tape: Vec<Decision>,
    pub(super) rows: Vec<Row>,
    pub(super) final_state: Json,
    pub(super) grade: StatedGrade,
    /// The sections on how the agent was called, as their text.
    pub(super) execution: Payload,
}

/// The parts of the file that repeat what it says elsewhere.
#[derive(Debug)]
pub(super) struct Summary {
    pub scenario_label: Text,
    pub semantic_scenario_id: Text,
    pub expected_terminal: Status,
    pub status: Status,
    pub terminal_outcome: Option<Status>,
    pub replay_final: bool,
    pub started_at: Instant,
    pub ended_at: Instant,
    pub simulated_minutes: Minutes,
    pub agent_invocations: u32,
}

/// An entry of `events`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delivered {
    pub event_id: EventId,
    pub event_type: EventType,
    pub actor_id: ActorId,
    pub at: Instant,
    pub sequence: u64,
    pub payload: Payload,
    pub triggers_agent: bool,
    pub caused_by: Option<Text>,
    pub disposition: Disposition,
    pub verdict_code: Code,
}

/// An entry of `decisions`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Decision {
    pub invocation_index: u32,
    pub turn_index: u32,
    /// This digest covers wording that is not in the file, so it cannot be checked.
    #[serde(rename = "observation_digest_sha256")]
    _observation: Digest,
    pub outcome: Payload,
}

#[derive(Deserialize)]
struct AgentExecution {
    excluded: bool,
}

impl Artifact {
    /// The size limit of a file.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Reads a run file in any layout. Gives `None` if `text` shows no sign of being a result of
    /// OperateBench or SystemBench.
    ///
    /// # Errors
    /// If it is another of their formats, is misshapen, or has a digest that is not its section's.
    pub fn parse(text: &str) -> Result<Option<Self>, ArtifactError> {
        let file = match Value::parse(text) {
            Ok(file) => file,
            Err(_) if !text.contains("\"agent_execution\"") => return Ok(None),
            Err(cause) => return Err(ArtifactError::malformed("its JSON", cause)),
        };
        let digest = Digest::of_parts([file.canonical().as_str(), "\n"]);
        match file {
            Value::Object(fields) if is_artifact_8(&fields)? => {
                Fields(fields).into_artifact(digest).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The id of its episode.
    pub fn id(&self) -> &StreamId {
        &self.id
    }

    /// The spec that it was run with.
    pub fn operation(&self) -> &OperationIdentity {
        &self.operation
    }

    /// The grade that it states.
    pub fn stated_grade(&self) -> &StatedGrade {
        &self.grade
    }
}

fn unsupported(what: impl std::fmt::Display) -> ArtifactError {
    let detail = format_args!("it is {what}; only Maintenance runs in Artifact 8 are imported");
    ArtifactError::refused("UNSUPPORTED_FORMAT", detail)
}

fn is_artifact_8(fields: &Object) -> Checked<bool> {
    match (fields.get("artifact_version"), fields.get("format").and_then(Value::as_str)) {
        (Some(Value::Int(8)), _) => Ok(true),
        (Some(other), _) => Err(unsupported(format_args!("Artifact {:.40}", other.canonical()))),
        (_, Some(format)) if format.starts_with("operatebench.") => {
            Err(unsupported(format_args!("a run in the format {format:.100}")))
        }
        _ if fields.get("report_fingerprint").is_some() => Err(unsupported("a SystemBench report")),
        _ => Ok(fields.get("agent_execution").is_some()),
    }
}

/// `value` as a record can hold it: a float, or an integer beyond 64 bits, becomes its digits.
fn storable(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Int(number) => Json::Int(*number),
        Value::Text(text) => Json::Text(text.clone()),
        Value::BigInt(_) | Value::Float(_) => value.canonical().as_str().into(),
        Value::Array(items) => Json::Array(items.iter().map(storable).collect()),
        Value::Object(members) => {
            Json::Object(members.iter().map(|(key, value)| (key.into(), storable(value))).collect())
        }
    }
}

/// The members that have not been read yet.
struct Fields(Object);

impl Fields {
    fn into_artifact(mut self, digest: Digest) -> Checked<Artifact> {
        let operation: OperationIdentity = self.take("operation")?;
        if operation.operation_type != PACK_ID {
            return Err(unsupported(format_args!("a run of {}", operation.operation_type)));
        }
        let (agent, provider) = (self.raw("agent_execution")?, self.raw("provider_execution")?);
        if decode::<AgentExecution>("agent_execution", &storable(&agent))?.excluded {
            return Err(ArtifactError::refused("EXCLUDED_RUN", "it was excluded, so has no grade"));
        }
        let (_, _): (u8, String) = (self.take("artifact_version")?, self.take("note")?);
        let artifact = Artifact {
            digest,
            id: instance_id(self.take("operation_instance_id")?)?,
            engine_version: engine_version(self.take("engine_version")?)?,
            operation,
            scenario_id: self.take("scenario_id")?,
            agent: AgentIdentity { id: self.take("agent_id")?, kind: self.take("agent_kind")? },
            summary: Summary {
                scenario_label: self.take("scenario_label")?,
                semantic_scenario_id: self.take("semantic_scenario_id")?,
                expected_terminal: self.take("expected_terminal")?,
                status: self.take("status")?,
                terminal_outcome: self.take("terminal_outcome")?,
                replay_final: self.take("replay_final")?,
                started_at: self.take("started_at")?,
                ended_at: self.take("ended_at")?,
                simulated_minutes: self.take("simulated_minutes")?,
                agent_invocations: self.take("agent_invocations")?,
            },
            events: decode_each("events", storable(&self.raw("events")?))?,
            tape: decode_each("decisions", self.digested("decisions")?)?,
            rows: (0..)
                .zip(items("trajectory", self.digested("trajectory")?)?)
                .map(|(index, row)| Row::read(index, row))
                .collect::<Checked<_>>()?,
            final_state: self.digested("final_state")?,
            grade: self.take("evaluation")?,
            execution: Payload::new([
                ("agent_execution", agent.canonical().as_str().into()),
                ("provider_execution", provider.canonical().as_str().into()),
            ]),
        };
        match self.0.iter().next() {
            Some((unknown, _)) => Err(ArtifactError::malformed(unknown, "there is no such field")),
            None => Ok(artifact),
        }
    }

    fn raw(&mut self, name: &str) -> Checked<Value> {
        self.0.remove(name).ok_or_else(|| ArtifactError::malformed(name, "it is missing"))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Checked<T> {
        decode(name, &storable(&self.raw(name)?))
    }

    fn digested(&mut self, name: &str) -> Checked<Json> {
        let stated: Digest = self.take(&format!("{name}_digest_sha256"))?;
        let section = self.raw(name)?;
        match Digest::of(section.canonical()) {
            actual if actual == stated => Ok(storable(&section)),
            actual => Err(ArtifactError::unsound(
                "DIGEST_MISMATCH",
                format_args!("its {name} hashes to {actual}, and {name}_digest_sha256 is {stated}"),
            )),
        }
    }
}

fn decode<T: DeserializeOwned>(place: impl std::fmt::Display, value: &Json) -> Checked<T> {
    value.decode().map_err(|cause| ArtifactError::malformed(place, cause))
}

fn items(name: &str, list: Json) -> Checked<Vec<Json>> {
    let Json::Array(items) = list else {
        return Err(ArtifactError::malformed(name, "it is no list"));
    };
    Ok(items)
}

fn decode_each<T: DeserializeOwned>(name: &str, list: Json) -> Checked<Vec<T>> {
    let items = items(name, list)?.into_iter().enumerate();
    items.map(|(index, item)| decode(format_args!("{name}[{index}]"), &item)).collect()
}

fn instance_id(id: StreamId) -> Checked<StreamId> {
    let digits = id.as_str().strip_prefix(Episode::PREFIX).unwrap_or_default();
    if digits.len() == 32 && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        return Ok(id);
    }
    Err(ArtifactError::malformed("operation_instance_id", "it is not `opinst_` and 32 hex digits"))
}

/// A correction can name no other kind of version as the one that it supersedes.
fn engine_version(version: Version) -> Checked<Version> {
    let is_number = |part: &str| part.parse::<u32>().is_ok_and(|it| it.to_string() == part);
    if version.split('.').map(is_number).eq([true; 3]) {
        return Ok(version);
    }
    Err(ArtifactError::malformed("engine_version", "it is not three numbers, such as 0.9.0"))
}
