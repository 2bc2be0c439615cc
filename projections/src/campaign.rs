//! A campaign's plan: every trial that is owed, fixed before the first is played.

use std::{collections::BTreeSet, fmt};

use operatebench_ledger::{
    Archive, Digest, Document, ReadError, Stream, StreamId,
    json::{self, JsonError},
};
use serde::{Deserialize, Serialize};

use crate::{
    AgentIdentity, Arm, DocumentRef, Episode, EpisodeSource, ModelSettings, Opening,
    OperationIdentity, PackId, ScenarioId, Text, Trial, Version, spec_set_digest,
};

/// The most trials that one plan may assign.
const MAX_TRIALS: u64 = 1_000_000;

const FORMAT: u32 = 1;

/// What a plan says. It holds no time, shard or number of jobs, so every machine writes the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Design {
    /// Its name, which also tells it from another campaign of the same trials.
    pub label: Option<Text>,
    /// What is played.
    pub specs: Vec<PlannedSpec>,
    /// Who plays.
    pub agents: Vec<PlannedAgent>,
    /// In which arms.
    pub arms: Vec<PlannedArm>,
    /// How often each agent plays each scenario in each arm.
    pub trials: u32,
    /// The engine that grades, unless a spec names its own.
    pub engine_version: Version,
    /// The [`spec_set_digest`] of its specs, if they were committed to beforehand.
    pub held_out: Option<Digest>,
    /// A random value that an exam has, so that nobody can guess its id or its episodes'.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nonce: Option<Digest>,
}

impl Design {
    /// One trial of everything, without a label.
    pub fn new(
        specs: Vec<PlannedSpec>,
        agents: Vec<PlannedAgent>,
        arms: Vec<PlannedArm>,
        engine_version: Version,
    ) -> Self {
        Self {
            label: None,
            specs,
            agents,
            arms,
            trials: 1,
            engine_version,
            held_out: None,
            nonce: None,
        }
    }

    /// The engine that grades `spec`.
    pub fn engine_of<'a>(&'a self, spec: &'a PlannedSpec) -> &'a Version {
        spec.engine_version.as_ref().unwrap_or(&self.engine_version)
    }

    /// Whether one who asks to resume `self` may have meant `other`: they have one label, or have
    /// none and share their agents or their scenarios.
    pub fn resembles(&self, other: &Self) -> bool {
        self.label == other.label
            && (self.label.is_some() || self.has_agents_of(other) || self.specs == other.specs)
    }

    /// The parts in which it differs from `other`, labels aside, for people.
    pub fn differences(&self, other: &Self) -> String {
        let same_agents = self.has_agents_of(other);
        let parts = [
            ("its trials", self.trials != other.trials),
            ("its engine", self.engine_version != other.engine_version),
            ("its arms or runtime", self.arms != other.arms),
            ("its agents or their names", !same_agents),
            ("its model's settings", same_agents && self.agents != other.agents),
            ("its specs or scenarios", self.specs != other.specs),
            ("its held-out set", self.held_out != other.held_out),
            ("being an exam", self.nonce.is_some() != other.nonce.is_some()),
        ];
        Vec::from_iter(parts.iter().filter(|it| it.1).map(|it| it.0)).join(", ")
    }

    fn has_agents_of(&self, other: &Self) -> bool {
        self.agents.iter().map(|it| &it.identity).eq(other.agents.iter().map(|it| &it.identity))
    }
}

/// A spec of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedSpec {
    /// Its pack.
    pub pack: PackId,
    /// Its document.
    pub spec: DocumentRef,
    /// Its name.
    pub operation_id: Text,
    /// Its version.
    pub operation_version: Version,
    /// The family of its scenarios, which count as one sample.
    pub semantic_scenario_id: Text,
    /// The engine that grades it, where that is not the plan's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine_version: Option<Version>,
    /// The digest of the manifest that its engine has for its pack.
    pub engine_digest: Digest,
    /// The scenarios that are played.
    pub scenarios: Vec<ScenarioId>,
}

impl PlannedSpec {
    /// Every scenario of the `operation` in `document`, to be graded by the manifest `engine_digest`.
    pub fn new(
        pack: &str,
        document: &Document,
        operation: OperationIdentity,
        engine_digest: Digest,
    ) -> Self {
        Self {
            pack: pack.into(),
            spec: document.into(),
            operation_id: operation.operation_id,
            operation_version: operation.operation_version,
            semantic_scenario_id: operation.semantic_scenario_id,
            engine_version: None,
            engine_digest,
            scenarios: operation.scenario_ids,
        }
    }
}

/// An agent of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedAgent {
    /// Who it is.
    pub identity: AgentIdentity,
    /// How it is called, if it is a model.
    pub model: Option<ModelSettings>,
}

impl PlannedAgent {
    /// The agent `identity`, with its settings if it is a `model`.
    pub fn new(identity: AgentIdentity, model: Option<ModelSettings>) -> Self {
        Self { identity, model }
    }
}

/// An arm of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedArm {
    /// The arm.
    pub arm: Arm,
    /// The runtime that plays it.
    pub runtime_version: Version,
}

impl PlannedArm {
    /// `arm`, as that runtime plays it.
    pub fn new(arm: Arm, runtime_version: Version) -> Self {
        Self { arm, runtime_version }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<T> {
    campaign_plan: T,
    format: u32,
}

/// Why something is no plan.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// It assigns nothing, too much, or something twice.
    #[error("the plan {0}")]
    Unsound(String),
    /// A later release wrote it.
    #[error("the plan has format {0}, and this release reads up to {FORMAT}")]
    NewerFormat(u32),
    /// It is not written as a plan is.
    #[error("the plan is not understood: {0}")]
    Malformed(#[from] JsonError),
}

/// A trial's place in its plan, by positions counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Which repetition it is.
    pub round: usize,
    /// Which of [`Plan::cases`].
    pub case: usize,
    /// Which agent.
    pub agent: usize,
    /// Which arm.
    pub arm: usize,
}

/// A sound [`Design`], and the document that stores it.
#[derive(Debug, Clone)]
pub struct Plan {
    design: Design,
    document: Document,
    /// Each case's spec, and its scenario there.
    cases: Vec<(usize, usize)>,
}

impl Plan {
    /// How the text of its document starts.
    pub const START: &str = r#"{"campaign_plan":"#;

    /// The name of a file's latest plan, which no label can be.
    pub const LAST: &str = "last";

    /// The plan of `design`.
    ///
    /// # Errors
    /// If it assigns no trial or more than 1,000,000, names anything twice, or has a label that
    /// could not be told from another name.
    pub fn new(design: Design) -> Result<Self, PlanError> {
        let Design { specs, agents, arms, trials, .. } = &design;
        design.label.as_deref().map_or(Ok(()), check_label)?;
        distinct("spec", specs.iter().map(|it| &it.spec.stream))?;
        specs.iter().try_for_each(|spec| distinct("scenario", &spec.scenarios))?;
        distinct("agent", agents.iter().map(|it| &it.identity.id))?;
        distinct("arm", arms.iter().map(|it| it.arm))?;
        let cases = specs.iter().enumerate();
        let cases: Vec<_> = cases
            .flat_map(|(at, spec)| (0..spec.scenarios.len()).map(move |it| (at, it)))
            .collect();
        let sizes = [cases.len(), agents.len(), arms.len(), *trials as usize];
        let assigned =
            sizes.iter().fold(1, |product, size| u64::saturating_mul(product, *size as u64));
        if !(1..=MAX_TRIALS).contains(&assigned) {
            let cause = format!("assigns {assigned} trials, and must assign 1 to {MAX_TRIALS}");
            return Err(PlanError::Unsound(cause));
        }
        let digest = |spec: &PlannedSpec| Document::digest_in(&spec.spec.stream);
        let set = spec_set_digest(specs.iter().filter_map(digest));
        if let Some(promised) = design.held_out.filter(|promised| *promised != set) {
            let cause = format!("commits to the set {promised}, and its specs are the set {set}");
            return Err(PlanError::Unsound(cause));
        }
        let text = json::to_string(&Stored { campaign_plan: &design, format: FORMAT })?;
        Ok(Self { design, document: Document::new(text), cases })
    }

    /// Reads a stored plan.
    ///
    /// # Errors
    /// If `document` is not byte for byte what [`Self::new`] writes.
    pub fn read(document: &Document) -> Result<Self, PlanError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = document.text();
        if let Ok(Versioned { format }) = serde_json::from_str(text)
            && format > FORMAT
        {
            return Err(PlanError::NewerFormat(format));
        }
        let stored: Stored<Design> =
            serde_json::from_str(text).map_err(<JsonError as serde::de::Error>::custom)?;
        Some(Self::new(stored.campaign_plan)?)
            .filter(|plan| plan.id() == document.digest())
            .ok_or_else(|| PlanError::Unsound("is not in its canonical form".into()))
    }

    /// The document `id` of `archive`, if it is there and presents itself as a plan.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn document_in(archive: &Archive, id: &StreamId) -> Result<Option<Document>, ReadError> {
        let start = Document::payload_start(Self::START);
        match (Document::digest_in(id), archive.ends(id)?) {
            (Some(digest), Some(ends)) if ends.first().payload().starts_with(&start) => {
                archive.document(digest)
            }
            _ => Ok(None),
        }
    }

    /// The campaign's id: the digest of its document.
    pub fn id(&self) -> Digest {
        self.document.digest()
    }

    /// What it says.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The document that stores it.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Every scenario of every spec.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (&PlannedSpec, &ScenarioId)> {
        (0..self.cases.len()).map(|case| self.case(case))
    }

    /// One of [`Self::cases`].
    pub fn case(&self, case: usize) -> (&PlannedSpec, &ScenarioId) {
        let (spec, scenario) = self.cases[case];
        let spec = &self.design.specs[spec];
        (spec, &spec.scenarios[scenario])
    }

    /// The position of that case's spec among [`Design::specs`].
    pub fn spec_of(&self, case: usize) -> usize {
        self.cases[case].0
    }

    /// How many trials it assigns. They are numbered from 0.
    pub fn assigned(&self) -> u64 {
        u64::from(self.design.trials) * self.cases.len() as u64 * self.block_size()
    }

    /// How many trials in a row share a round and a case.
    pub fn block_size(&self) -> u64 {
        (self.design.agents.len() * self.design.arms.len()) as u64
    }

    /// Where the trial `index` stands. Rounds come one after another, so a campaign that is cut
    /// short is spread evenly. The arms are played side by side, and take turns to go first.
    pub fn place(&self, index: u64) -> Place {
        let arms = self.design.arms.len();
        let block = (index / self.block_size()) as usize;
        let within = (index % self.block_size()) as usize;
        let (round, case) = (block / self.cases.len(), block % self.cases.len());
        Place { round, case, agent: within / arms, arm: (within + round + case) % arms }
    }

    /// What the episode of the trial `index` records of it.
    pub fn trial(&self, index: u64) -> Trial {
        Trial { plan: DocumentRef::from(&self.document), index }
    }

    /// The one name that the episode of the trial `index` can have: a version 8 UUID.
    pub fn episode_id(&self, index: u64) -> StreamId {
        let seed = format!("operatebench.trial.v1\n{}\n{index}\n", self.id());
        let mut bytes = *Digest::of(seed).as_bytes();
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x80, bytes[8] & 0x3f | 0x80);
        StreamId::from_digest(Episode::PREFIX, Digest::from_bytes(bytes), 32)
    }

    /// The names of all its episodes, by trial.
    pub fn episode_ids(&self) -> impl Iterator<Item = StreamId> {
        (0..self.assigned()).map(|index| self.episode_id(index))
    }

    /// How `episode`, whose records are `stream`, is not the trial `index`, for people; `None` if
    /// it is.
    pub fn misfit(&self, index: u64, stream: &Stream, episode: &Episode) -> Option<String> {
        let part = self.departure(index, &episode.id, &episode.opening).or_else(|| {
            let planned = self.design.agents[self.place(index).agent].model.as_ref();
            ModelSettings::all(stream).any(|used| Some(&used) != planned).then_some("model")
        })?;
        Some(format!("its {part} is not what campaign {:.12} assigned to trial {index}", self.id()))
    }

    /// Whether `id` has the form of [`Self::episode_id`]. Most random ids do not.
    pub fn may_name_a_trial(id: &StreamId) -> bool {
        let digits = id.as_str().strip_prefix(Episode::PREFIX).unwrap_or_default().as_bytes();
        digits.len() == 32 && digits[12] == b'8'
    }

    /// The first part in which the episode `id` is not the trial `index` as it was assigned.
    pub fn departure(&self, index: u64, id: &StreamId, opening: &Opening) -> Option<&'static str> {
        if index >= self.assigned() {
            return Some("trial");
        }
        let place = self.place(index);
        let operation = &opening.operation;
        let ((spec, scenario), arm) = (self.case(place.case), &self.design.arms[place.arm]);
        let parts = [
            ("id", *id == self.episode_id(index)),
            ("trial", opening.trial == Some(self.trial(index)) && opening.fork.is_none()),
            ("pack", opening.pack == spec.pack),
            ("spec", opening.spec == spec.spec),
            ("spec", operation.operation_id == spec.operation_id),
            ("spec", operation.operation_version == spec.operation_version),
            ("semantic scenario", operation.semantic_scenario_id == spec.semantic_scenario_id),
            ("scenario", opening.scenario.scenario_id == *scenario),
            ("agent", opening.agent == self.design.agents[place.agent].identity),
            ("arm", opening.arm == arm.arm),
            ("runtime", opening.runtime_version == arm.runtime_version),
            ("engine", opening.engine_version == *self.design.engine_of(spec)),
            ("engine", opening.engine_digest == spec.engine_digest),
            ("source", opening.source == EpisodeSource::Simulated),
        ];
        parts.into_iter().find_map(|(part, fits)| (!fits).then_some(part))
    }
}

fn check_label(label: &str) -> Result<(), PlanError> {
    let cause = if label == Plan::LAST {
        "which stands for the latest campaign"
    } else if label != label.trim() || label.contains(char::is_control) {
        "which must be one line without spaces around it"
    } else if !(1..=200).contains(&label.len()) {
        "which must have 1 to 200 bytes"
    } else {
        return Ok(());
    };
    Err(PlanError::Unsound(format!("has the label `{label:.200}`, {cause}")))
}

fn distinct<T: Ord + Copy + fmt::Display>(
    what: &str,
    items: impl IntoIterator<Item = T>,
) -> Result<(), PlanError> {
    let mut seen = BTreeSet::new();
    match items.into_iter().find(|item| !seen.insert(*item)) {
        Some(again) => Err(PlanError::Unsound(format!("has the {what} `{again}` twice"))),
        None if seen.is_empty() => Err(PlanError::Unsound(format!("has no {what}"))),
        None => Ok(()),
    }
}
