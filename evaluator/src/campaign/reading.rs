//! What one stored trial contributes.

use operatebench_corrections::OutcomeStatus;
use operatebench_ledger::Stream;
use operatebench_projections::{
    Episode, Exclusion, Fact, ModelSettings, Seal, Spend, Text, Version, campaign::Plan,
};

use super::CampaignError;
use crate::{DimensionName, Grade, Grading};

/// One trial, shown to be what its plan assigned.
#[derive(Debug, Clone)]
pub struct Reading {
    pub(super) index: u64,
    pub(super) spend: Option<Spend>,
    pub(super) fate: Fate,
}

#[derive(Debug, Clone)]
pub(super) enum Fate {
    Open,
    Excluded(Exclusion),
    Aborted,
    Scored(Box<Scored>),
}

#[derive(Debug, Clone)]
pub(super) struct Scored {
    pub grade: Grade,
    pub verdicts: Verdicts,
    pub engine: Version,
    /// The key of the correction that states the grade, if one does.
    pub signer: Option<Text>,
    pub superseded: bool,
    pub minutes: u64,
    pub touches: usize,
    pub breached: u64,
}

/// All that rates need of a grade. Most trials share theirs with many others.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Verdicts {
    pub reliable: Option<bool>,
    /// The common outcome; `None` for an `ERROR`.
    pub success: Option<bool>,
    pub completed: bool,
    pub breached: Option<bool>,
    pub had_setback: bool,
    pub dimensions: Vec<(DimensionName, bool)>,
}

impl Verdicts {
    pub fn holds(&self, dimension: &str) -> Option<bool> {
        self.dimensions.iter().find(|(name, _)| *name == dimension).map(|(_, ok)| *ok)
    }

    /// Whether it is the best result of its arm.
    pub fn passed(&self) -> bool {
        self.reliable.or(self.success).unwrap_or(false)
    }
}

impl Reading {
    /// Reads the trial `index` of `plan`, whose records are `stream` and say `episode`. `grading`
    /// is the grade that counts, which the caller has derived again.
    ///
    /// # Errors
    /// If the episode is not what the plan assigned.
    pub fn new(
        plan: &Plan,
        index: u64,
        stream: &Stream,
        episode: &Episode,
        grading: Option<Grading<'_>>,
    ) -> Result<Self, CampaignError> {
        if let Some(cause) = Self::misfit(plan, index, stream, episode) {
            return Err(CampaignError::unsound(&episode.id, cause));
        }
        let fate = match (&episode.seal, grading) {
            (_, Some(grading)) => Fate::Scored(Box::new(Scored::new(episode, grading))),
            (None, _) => Fate::Open,
            (Some(Seal::Excluded(why)), _) => Fate::Excluded(why.clone()),
            _ => Fate::Aborted,
        };
        Ok(Self { index, spend: Spend::of(stream), fate })
    }

    /// How `episode` is not the trial `index` of `plan`, for people; `None` if it is.
    pub fn misfit(plan: &Plan, index: u64, stream: &Stream, episode: &Episode) -> Option<String> {
        let part = plan.departure(index, &episode.id, &episode.opening).or_else(|| {
            let planned = plan.design().agents[plan.place(index).agent].model.as_ref();
            ModelSettings::all(stream).any(|used| Some(&used) != planned).then_some("model")
        })?;
        let id = plan.id();
        Some(format!("its {part} is not what campaign {id:.12} assigned to trial {index}"))
    }
}

impl Scored {
    fn new(episode: &Episode, grading: Grading<'_>) -> Self {
        let (grade, facts) = (grading.grade, || episode.entries.iter().map(|entry| &entry.fact));
        let counts = |name| grade.dimension(name).into_iter().flat_map(|it| &it.counts);
        let breached = counts("obligations").find(|(name, _)| name.starts_with("breached"));
        let breached = breached.map(|(_, count)| *count);
        let lost_message = facts().any(|it| matches!(it, Fact::Dispatched(it) if !it.delivered));
        let verdicts = Verdicts {
            reliable: grade.reliability(),
            success: match grade.outcome_status() {
                Some(OutcomeStatus::Error) => None,
                Some(status) => Some(status == OutcomeStatus::Success),
                None => Some(grade.reliable),
            },
            completed: grade.legitimate_completion,
            breached: breached.map(|count| count > 0),
            had_setback: lost_message || counts("recovery").any(|(_, count)| *count > 0),
            dimensions: grade.dimensions.iter().map(|it| (it.name.clone(), it.ok)).collect(),
        };
        let starts_at = episode.opening.scenario.starts_at;
        let elapsed = episode.entries.last().map_or(0, |entry| entry.at.since(starts_at).0);
        Self {
            grade: grade.clone(),
            verdicts,
            engine: grading.engine_version.clone(),
            signer: grading.correction.map(|it| it.signer().key_id().into()),
            superseded: grading.superseded,
            minutes: elapsed.try_into().unwrap_or(0),
            touches: facts().filter(|fact| matches!(fact, Fact::CheckpointOpened(_))).count(),
            breached: breached.unwrap_or(0),
        }
    }
}
