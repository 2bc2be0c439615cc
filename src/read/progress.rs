//! How far each campaign and each run of a suite has come, by its stored grades.

use rayon::prelude::*;
use serde::Serialize;

use super::overview::{Overview, State};
use crate::{
    Error, Registry,
    evaluator::{Gradebook, track::Documents},
    ledger::{Archive, Digest, Document, Instant, PublicKey, StreamId},
    projections::{AgentId, AgentKind, Arm, PackId, Text, campaign::Plan, track::TrialOpening},
};

/// A campaign, or a run of another track.
#[derive(Serialize)]
pub(crate) struct Progress {
    /// The digest of its plan.
    pub id: Digest,
    /// `campaign`, or its track.
    pub kind: PackId,
    pub label: Option<Text>,
    pub run_id: Option<Text>,
    /// When its first trial began.
    pub began_at: Option<Instant>,
    pub assigned: usize,
    pub sealed: usize,
    /// Trials that cannot be read, or whose corrections do not hold. None counts as passed.
    pub damaged: usize,
    /// Each agent in each arm, as their passes must not be added.
    pub scores: Vec<Score>,
}

#[derive(Serialize)]
pub(crate) struct Score {
    pub agent_id: AgentId,
    pub agent_kind: Option<AgentKind>,
    pub arm: Arm,
    /// `None` where a reader withholds it.
    pub passed: Option<usize>,
    /// All its assigned trials, played or not.
    pub of: usize,
    /// Those that are graded, and neither pass nor fail.
    pub without_verdict: usize,
}

/// Every plan of `archive`, oldest first. One that cannot be read does not hide the others.
pub(crate) fn all(
    registry: &Registry,
    archive: &Archive,
    trusted: &[PublicKey],
) -> Result<Vec<Result<Progress, Error>>, Error> {
    let (documents, gradebook) = (Documents::new(archive), Gradebook::open(archive)?);
    let counter = Counter { archive, gradebook, trusted };
    let read = |id: StreamId| -> Result<_, Error> {
        if let Some(document) = Plan::document_in(archive, &id)? {
            return Ok(Some(counter.campaign(&Plan::read(&document)?)));
        }
        let Some(document) = archive.stream(&id)?.and_then(|it| Document::read(&it).ok()) else {
            return Ok(None);
        };
        Ok(registry.tracks().find_map(|track| {
            let (run, id) = (track.outline(&document, &documents)?, document.digest());
            let score = Score::new(run.system.as_str().into(), run.agent_kind, Arm::default());
            let trial = |position| (TrialOpening::stream_id(id, position), 0);
            let counted = counter.count(id, track.name(), vec![score], run.planned, trial);
            Some(Progress { run_id: Some(run.run_id), ..counted })
        }))
    };
    let starts = Vec::from_iter(registry.tracks().map(|it| it.plan_start()).chain([Plan::START]));
    Ok(super::index::documents(archive, "", &starts)?
        .map(read)
        .filter_map(Result::transpose)
        .collect())
}

impl Score {
    fn new(agent_id: AgentId, agent_kind: Option<AgentKind>, arm: Arm) -> Self {
        Self { agent_id, agent_kind, arm, passed: Some(0), of: 0, without_verdict: 0 }
    }
}

struct Counter<'a> {
    archive: &'a Archive,
    gradebook: Gradebook<'a>,
    trusted: &'a [PublicKey],
}

impl Counter<'_> {
    fn campaign(&self, plan: &Plan) -> Progress {
        let design = plan.design();
        let scores = design.agents.iter().map(|it| &it.identity).flat_map(|agent| {
            design.arms.iter().map(|it| Score::new(agent.id.clone(), Some(agent.kind), it.arm))
        });
        let trial = |index| {
            let place = plan.place(index as u64);
            (plan.episode_id(index as u64), place.agent * design.arms.len() + place.arm)
        };
        let counted =
            self.count(plan.id(), "campaign", scores.collect(), plan.assigned() as usize, trial);
        Progress { label: design.label.clone(), ..counted }
    }

    /// `trial` gives a position's stream, and its place among `scores`.
    fn count(
        &self,
        id: Digest,
        kind: &str,
        mut scores: Vec<Score>,
        assigned: usize,
        trial: impl Fn(usize) -> (StreamId, usize) + Sync,
    ) -> Progress {
        let read = |position| {
            let (id, score) = trial(position);
            let standing = match Overview::read(self.archive, &self.gradebook, &id) {
                Ok(None) => Some((None, false, Some(false))),
                Ok(Some(Overview { label, state, history, .. })) => {
                    let grading = history.as_ref().map(|it| it.effective(self.trusted));
                    let passed = grading.map_or(Some(false), |it| {
                        let has_verdict = it.grade.reliability().is_some() || !label.arm.is_full();
                        has_verdict.then_some(it.grade.passed() && !it.superseded)
                    });
                    let is_sound = history.as_ref().is_none_or(|it| it.faults().is_empty());
                    is_sound.then_some((label.recorded_at, state != State::Open, passed))
                }
                Err(_) => None,
            };
            (score, standing)
        };
        let (mut began_at, mut sealed, mut damaged) = (None::<Instant>, 0, 0);
        for (score, standing) in (0..assigned).into_par_iter().map(read).collect::<Vec<_>>() {
            let (at, is_sealed, passed) = standing.unwrap_or((None, false, Some(false)));
            began_at = began_at.into_iter().chain(at).min();
            damaged += usize::from(standing.is_none());
            sealed += usize::from(is_sealed);
            scores[score].passed =
                scores[score].passed.map(|it| it + usize::from(passed == Some(true)));
            scores[score].without_verdict += usize::from(passed.is_none());
            scores[score].of += 1;
        }
        let kind = kind.into();
        Progress {
            id,
            kind,
            label: None,
            run_id: None,
            began_at,
            assigned,
            sealed,
            damaged,
            scores,
        }
    }
}
