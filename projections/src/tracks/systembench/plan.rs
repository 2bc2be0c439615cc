//! The plan of a run, which fixes its trials before the first is played.

use std::{sync::Arc, time::Duration};

use operatebench_ledger::{Digest, Document, StreamId};
use serde::{Deserialize, Serialize};

use super::{Metric, Scenario, Suite, SystemIdentity, TRACK};
use crate::{
    EnginePin, ScenarioId, Text, Version,
    campaign::PlanError,
    pyjson::{self, Object, Value},
    track::{FORMAT, Moment, TrialOpening, check_size},
};

/// Everything that a run is played, graded and reported under. It holds no clock, and no command
/// line or address, which may hold secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    systembench_plan: u32,
    /// Tells two runs of one plan apart.
    pub nonce: String,
    /// The digest of the suite's snapshot.
    pub suite: Digest,
    /// The system's name.
    pub system: Text,
    /// What is declared of the system, if anything.
    pub system_manifest: Option<Value>,
    /// What is declared of the budget, beyond the suite's constraints.
    pub budget_manifest: Value,
    /// What is declared of the accounting, beyond the evaluators.
    pub accounting_manifest: Value,
    /// The evaluators, in order.
    pub evaluators: Vec<Metric>,
    /// The metrics whose verdicts programs give, which each trial records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub judges: Vec<Metric>,
    /// The documents of its rule files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Digest>,
    /// The engine that grades.
    pub engine_version: Version,
    /// The digest of that engine's manifest.
    pub engine_digest: Digest,
    /// How often each scenario is played.
    pub trials: u32,
    /// The seed of each scenario's first trial.
    pub seed: i128,
    /// How long a trial may take.
    pub timeout_ms: u64,
    /// How many resamples an interval takes.
    pub bootstrap_samples: usize,
    /// Their seed.
    pub bootstrap_seed: i128,
    /// The intervals' level.
    #[serde(deserialize_with = "pyjson::exact_float")]
    pub confidence_level: f64,
    /// The kind of machine on which it began.
    pub platform: String,
}

impl Plan {
    /// How the text of its document starts.
    pub const START: &str = r#"{"systembench_plan":"#;

    /// One trial of each scenario, with the defaults of the command line.
    pub fn new(suite: &Suite, system: &str, evaluators: Vec<Metric>, engine: EnginePin) -> Self {
        Self {
            systembench_plan: FORMAT,
            nonce: String::new(),
            suite: suite.fingerprint().digest(),
            system: system.into(),
            system_manifest: None,
            budget_manifest: Object::new().into(),
            accounting_manifest: Object::new().into(),
            evaluators,
            judges: Vec::new(),
            rules: Vec::new(),
            engine_version: engine.version,
            engine_digest: engine.digest,
            trials: 1,
            seed: 0,
            timeout_ms: 120_000,
            bootstrap_samples: 2000,
            bootstrap_seed: 0,
            confidence_level: 0.95,
            platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
        }
    }

    /// The plan in `document`, if that is one that this release understands.
    pub fn read(document: &Document) -> Option<Self> {
        let text = Some(document.text()).filter(|it| it.starts_with(Self::START))?;
        serde_json::from_str(text).ok().filter(|it: &Self| it.systembench_plan == FORMAT)
    }

    /// Its system.
    pub fn system_identity(&self) -> SystemIdentity<'_> {
        SystemIdentity::new(&self.system, self.system_manifest.as_ref())
    }

    /// The keys in which this plan asks for another run than `other`. If there are none, it can
    /// resume `other`, which keeps its engine.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (own, other) = (Value::of(self), Value::of(other));
        let keys = [&own, &other].into_iter().filter_map(Value::as_object).flat_map(Object::iter);
        let keys = std::collections::BTreeSet::from_iter(keys.map(|it| it.0)).into_iter();
        let settings = keys.filter(|key| {
            !matches!(*key, "nonce" | "platform" | "engine_version" | "engine_digest")
        });
        settings.filter(|key| own[*key] != other[*key]).map(Into::into).collect()
    }
}

/// A plan with its suite: a run, whose trials are numbered from 0 by scenario and then by trial.
#[derive(Debug, Clone)]
pub struct Planned {
    plan: Plan,
    suite: Arc<Suite>,
    document: Document,
    run_id: Text,
}

/// What a system is asked. It has no description, tag or expectation, which would give the answer away.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The trial's stream. An answer may repeat it.
    pub id: StreamId,
    /// The request's number in its run, from 1. An answer may repeat it.
    pub turn: usize,
    /// The run.
    pub run_id: &'a str,
    /// The scenario.
    pub scenario_id: &'a ScenarioId,
    /// Which of the scenario's trials this is, from 1.
    pub trial: u32,
    /// The run's seed, plus one for each earlier trial of the scenario.
    pub seed: i128,
    /// The scenario's input.
    pub input: &'a Value,
    /// Its constraints, less those that evaluators read.
    pub constraints: Object,
    /// The faults to bring on.
    pub failure_injection: &'a Value,
    /// How long the answer may take.
    pub timeout_ms: u64,
}

impl Request<'_> {
    /// How long the answer may take.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }
}

impl Planned {
    /// Joins `plan` and its suite.
    ///
    /// # Errors
    /// If the plan is of another suite, has no trials or too many, or its system has no name.
    pub fn new(plan: Plan, suite: Arc<Suite>) -> Result<Self, PlanError> {
        if plan.suite != suite.fingerprint().digest() {
            return Err(PlanError::Unsound("is of another suite".into()));
        }
        if !(1..=4096).contains(&plan.system.len()) {
            return Err(PlanError::Unsound("must name its system in 1 to 4096 bytes".into()));
        }
        check_size(suite.scenarios().len().saturating_mul(plan.trials as usize))?;
        let document = Document::new(pyjson::compact(&plan));
        let run_id = TrialOpening::run_id(&folder_name(suite.name()), document.digest());
        Ok(Self { plan, suite, document, run_id })
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The suite.
    pub fn suite(&self) -> &Arc<Suite> {
        &self.suite
    }

    /// The plan, for a ledger.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The suite's name and the start of the plan's digest. It is safe as the name of a folder.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// How many trials it has.
    pub fn trial_count(&self) -> usize {
        self.suite.scenarios().len() * self.plan.trials as usize
    }

    /// The stream of the trial at `position`.
    pub fn trial_id(&self, position: usize) -> StreamId {
        TrialOpening::stream_id(self.document.digest(), position)
    }

    /// Where trial number `trial` of the scenario `id` stands, if it is planned.
    pub fn position(&self, id: &str, trial: u32) -> Option<usize> {
        let earlier = trial.checked_sub(1).filter(|earlier| *earlier < self.plan.trials)?;
        Some(self.suite.position(id)? * self.plan.trials as usize + earlier as usize)
    }

    /// The scenario and trial number at `position`.
    ///
    /// # Panics
    /// If the run has no such trial.
    pub fn at(&self, position: usize) -> (&Scenario, u32) {
        let trials = self.plan.trials as usize;
        (&self.suite.scenarios()[position / trials], (position % trials) as u32 + 1)
    }

    /// What the system is asked at `position`.
    ///
    /// # Panics
    /// If the run has no such trial.
    pub fn request(&self, position: usize) -> Request<'_> {
        let (scenario, trial) = self.at(position);
        Request {
            id: self.trial_id(position),
            turn: position + 1,
            run_id: &self.run_id,
            scenario_id: &scenario.id,
            trial,
            seed: self.plan.seed.saturating_add((trial - 1).into()),
            input: &scenario.input,
            constraints: scenario.shown_constraints(),
            failure_injection: &scenario.failure_injection,
            timeout_ms: self.plan.timeout_ms,
        }
    }

    /// The first record of the trial at `position`.
    ///
    /// # Panics
    /// If the run has no such trial.
    pub fn opening(&self, position: usize, started_at_us: Moment) -> TrialOpening {
        let (scenario, trial) = self.at(position);
        TrialOpening {
            engine_digest: self.plan.engine_digest,
            engine_version: self.plan.engine_version.clone(),
            format: FORMAT,
            plan: self.document.digest(),
            run_id: self.run_id.clone(),
            scenario_id: scenario.id.clone(),
            started_at_us,
            suite: self.plan.suite,
            system: self.plan.system.clone(),
            track: TRACK.into(),
            trial,
        }
    }
}

/// `name`, less whatever would make it a path, a hidden file or too long for any file system.
fn folder_name(name: &str) -> String {
    let unsafe_at = |at: usize, character: char| {
        character.is_control()
            || r#"/\:*?"<>|"#.contains(character)
            || (at == 0 && matches!(character, '.' | '-'))
    };
    let kept = name[..name.floor_char_boundary(120)].char_indices();
    kept.map(|(at, character)| if unsafe_at(at, character) { '_' } else { character }).collect()
}
