//! The file's shape, and its own digests.

use std::collections::BTreeMap;

use operatebench_ledger::{Digest, Instant, Minutes, StreamId, json::Json};
use serde::{Deserialize, de::DeserializeOwned};
use smol_str::SmolStr;

use super::{
    ArtifactError,
    error::Checked,
    row::Row,
    text::{self, Members, Parsed},
};
use crate::{
    ActorId, AgentIdentity, Code, Disposition, Episode, EventId, EventType, OperationIdentity,
    Payload, ScenarioId, Status, Text, Version, maintenance::PACK_ID,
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

/// What the file says a second time.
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
    /// It covers wording that is not in the file, so it cannot be checked.
    #[serde(rename = "observation_digest_sha256")]
    _observation: Digest,
    pub outcome: Payload,
}

/// The grade that a run file states.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StatedGrade {
    /// How the episode ended.
    pub terminal_outcome: Status,
    /// Whether that is the expected terminal.
    pub legitimate_completion: bool,
    /// Whether it is, and every dimension holds too.
    pub reliable: bool,
    /// The dimensions that do not hold.
    pub failed_dimensions: Vec<Text>,
    /// The code of every finding.
    pub finding_codes: Vec<Code>,
    /// The dimensions, in report order.
    pub dimensions: Vec<StatedDimension>,
}

/// One dimension of a [`StatedGrade`].
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct StatedDimension {
    /// Its name.
    pub name: Text,
    /// Whether it holds.
    pub ok: bool,
    /// What was counted.
    pub counts: BTreeMap<Text, u64>,
    /// What is wrong.
    pub findings: Vec<StatedFinding>,
}

/// One finding of a [`StatedDimension`], without its wording.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct StatedFinding {
    /// What is wrong.
    pub code: Code,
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
        match serde_json::from_str(text) {
            Ok(members) if !is_artifact_8(&members)? => return Ok(None),
            Err(_) if !text.contains("\"agent_execution\"") => return Ok(None),
            _ => {}
        }
        let (members, canonical) =
            text::members(text, 0).map_err(|cause| ArtifactError::malformed("its JSON", cause))?;
        Fields(members).into_artifact(Digest::of_parts([canonical.as_str(), "\n"])).map(Some)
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

fn is_artifact_8(Members(members): &Members<'_>) -> Checked<bool> {
    let member = |name: &str| members.get(name).map(|value| value.get());
    match (member("artifact_version"), member("format")) {
        (Some("8"), _) => Ok(true),
        (Some(version), _) => Err(unsupported(format_args!("Artifact {version:.40}"))),
        (_, Some(format)) if format.starts_with("\"operatebench.") => {
            Err(unsupported(format_args!("a run in the format {format:.100}")))
        }
        _ if member("report_fingerprint").is_some() => Err(unsupported("a SystemBench report")),
        _ => Ok(member("agent_execution").is_some()),
    }
}

/// The members that have not been read yet.
struct Fields(BTreeMap<SmolStr, Parsed>);

impl Fields {
    fn into_artifact(mut self, digest: Digest) -> Checked<Artifact> {
        let operation: OperationIdentity = self.take("operation")?;
        if operation.operation_type != PACK_ID {
            return Err(unsupported(format_args!("a run of {}", operation.operation_type)));
        }
        let (agent, provider) = (self.raw("agent_execution")?, self.raw("provider_execution")?);
        if decode::<AgentExecution>("agent_execution", &agent.value)?.excluded {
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
            events: decode_each("events", self.raw("events")?.value)?,
            tape: decode_each("decisions", self.digested("decisions")?)?,
            rows: (0..)
                .zip(items("trajectory", self.digested("trajectory")?)?)
                .map(|(index, row)| Row::read(index, row))
                .collect::<Checked<_>>()?,
            final_state: self.digested("final_state")?,
            grade: self.take("evaluation")?,
            execution: Payload::new([
                ("agent_execution", agent.text.as_str().into()),
                ("provider_execution", provider.text.as_str().into()),
            ]),
        };
        match self.0.keys().next() {
            Some(unknown) => Err(ArtifactError::malformed(unknown, "there is no such field")),
            None => Ok(artifact),
        }
    }

    fn raw(&mut self, name: &str) -> Checked<Parsed> {
        self.0.remove(name).ok_or_else(|| ArtifactError::malformed(name, "it is missing"))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Checked<T> {
        decode(name, &self.raw(name)?.value)
    }

    fn digested(&mut self, name: &str) -> Checked<Json> {
        let stated: Digest = self.take(&format!("{name}_digest_sha256"))?;
        let Parsed { value, text } = self.raw(name)?;
        match Digest::of(text) {
            actual if actual == stated => Ok(value),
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
