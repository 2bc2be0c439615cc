//! What a run of a suite sets out to do, fixed before its first trial.

use std::collections::BTreeMap;

use operatebench_ledger::{
    Digest, Document, Instant,
    json::{self, Json},
};
use serde::{Deserialize, Serialize};

use super::{Scaffold, TRACK, TrialLog, VariantId};
use crate::{
    AgentIdentity, EnginePin, ModelSettings, Text, Version,
    campaign::PlanError,
    track::{Moment, TrialOpening, check_size},
};

/// One run of a [`Setup`]. It is stored as a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// Random, so that two runs of one setup have different trials.
    pub execution_id: Text,
    /// When the run began.
    pub created_at_utc: Instant,
    /// What is run.
    pub setup: Setup,
}

impl Plan {
    /// How the text of its document starts.
    pub const START: &str = r#"{"created_at_utc":"#;
}

/// One agent on every variant of a suite, some number of times. Runs of one setup are comparable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// The suite.
    pub suite_id: Text,
    /// Its digest.
    pub suite_content_digest: Digest,
    /// Its variants in order, each with its card's fingerprint.
    pub variants: Vec<(VariantId, Digest)>,
    /// Who plays.
    pub agent: AgentIdentity,
    /// How the agent's model is called, if the agent is a model.
    pub model: Option<ModelSettings>,
    /// What the operator noted about it.
    pub settings: BTreeMap<Text, String>,
    /// The wording in which a model is addressed.
    pub scaffold: Scaffold,
    /// The engine that grades.
    pub engine_version: Version,
    /// The digest of that engine's manifest.
    pub engine_digest: Digest,
    /// How often each variant is played.
    pub trials: u32,
    /// What one trial may take.
    pub limits: Limits,
}

/// What one trial may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The most answers in a trial.
    pub max_turns: u32,
    /// The most questions and answers together.
    pub max_messages: u32,
    /// Wall-clock time spent waiting for answers, in milliseconds.
    pub timeout_ms: u64,
}

impl Limits {
    /// The limits of a run that sets none.
    pub const DEFAULT: Self = Self { max_turns: 12, max_messages: 64, timeout_ms: 30_000 };

    /// The fault for which a trial is excluded whose model has used up its time.
    pub const TIMED_OUT: &str = "PROVIDER_TIMED_OUT";

    /// How many answers both counts allow.
    pub fn turns(self) -> u32 {
        self.max_turns.min(self.max_messages / 2)
    }
}

impl Setup {
    /// How many trials it has.
    pub fn size(&self) -> usize {
        self.variants.len().saturating_mul(self.trials as usize)
    }

    /// The first key in which it differs from `other`, if any.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let (Ok(Json::Object(own)), Ok(Json::Object(other))) = (Json::of(self), Json::of(other))
        else {
            return (self != other).then(|| "setup".into());
        };
        own.into_iter().find(|(key, value)| other[key] != *value).map(|(key, _)| key.into())
    }
}

/// A plan and its document.
#[derive(Debug, Clone)]
pub struct Planned {
    plan: Plan,
    document: Document,
}

impl Planned {
    /// Fixes `plan`.
    ///
    /// # Errors
    /// If it has no trials or too many, or a number in it is too large for a record.
    pub fn new(plan: Plan) -> Result<Self, PlanError> {
        check_size(plan.setup.size())?;
        Ok(Self { document: Document::new(json::to_string(&plan)?), plan })
    }

    /// The plan that `document` stores, if it stores one.
    pub fn read(document: &Document) -> Option<Self> {
        let planned = Self::new(serde_json::from_str(document.text()).ok()?).ok()?;
        (planned.document.digest() == document.digest()).then_some(planned)
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The document that stores it.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The name of the run.
    pub fn run_id(&self) -> Text {
        TrialOpening::run_id(&self.plan.setup.suite_id, self.document.digest())
    }

    /// The first record of the trial at `position`, from 0, if there is one. Every variant is
    /// played once before any is played again.
    pub fn opening(&self, position: usize, started: Moment) -> Option<TrialOpening> {
        let setup = Some(&self.plan.setup).filter(|setup| position < setup.size())?;
        let (variant, card) = &setup.variants[position % setup.variants.len()];
        let engine =
            EnginePin { version: setup.engine_version.clone(), digest: setup.engine_digest };
        Some(TrialOpening {
            run_id: self.run_id(),
            started_at_us: started,
            trial: u32::try_from(position / setup.variants.len() + 1).ok()?,
            ..TrialOpening::new(
                TRACK,
                self.document.digest(),
                *card,
                variant,
                &setup.agent.id,
                engine,
            )
        })
    }

    /// Why `log` is not one of this plan's trials, in words; `None` if it is one.
    pub fn departure(&self, log: &TrialLog) -> Option<&'static str> {
        let opening = &log.opening;
        let terms = &log.terms;
        let setup = &self.plan.setup;
        let is_planned = self.position(opening).is_some_and(|at| {
            self.opening(at, opening.started_at_us).as_ref() == Some(opening)
                && TrialOpening::stream_id(opening.plan, at) == log.id
        });
        if !is_planned {
            return Some("its name and first record are not what its plan gives");
        }
        (terms.agent != setup.agent || terms.max_turns != setup.limits.turns())
            .then_some("its agent and its turns are not what its plan gives")
    }

    /// The position of the trial that `opening` claims to be.
    fn position(&self, opening: &TrialOpening) -> Option<usize> {
        let variants = &self.plan.setup.variants;
        let variant = variants.iter().position(|(id, _)| **id == *opening.scenario_id)?;
        (opening.trial as usize).checked_sub(1)?.checked_mul(variants.len())?.checked_add(variant)
    }
}
