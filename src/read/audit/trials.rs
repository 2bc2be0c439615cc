//! Holding each episode to the plan that it claims, or that names it.

use std::{
    collections::HashMap,
    sync::{Mutex, OnceLock, PoisonError},
};

use crate::{
    campaign,
    evaluator::{
        audit::{Check, Findings, Objection},
        track::Documents,
    },
    ledger::{Archive, Digest, Document, Stream, StreamId},
    projections::{
        Episode, Trial,
        campaign::{Plan, PlanError},
    },
};

/// A plan of more trials than this may take megabytes, so it is dropped after its last.
const LARGE: u64 = 100;

/// The plans of a file, read when they are first needed. Damage is left for the check of the chains
/// to report.
pub(super) struct Plans<'a> {
    archive: &'a Archive,
    documents: Documents<'a>,
    /// The campaign of each episode that a plan names.
    assigned: OnceLock<HashMap<StreamId, Digest>>,
    /// How many trials of each large plan were examined.
    examined: Mutex<HashMap<Digest, u64>>,
}

impl<'a> Plans<'a> {
    pub fn new(archive: &'a Archive) -> Self {
        Self {
            archive,
            documents: Documents::new(archive),
            assigned: OnceLock::new(),
            examined: Mutex::default(),
        }
    }

    pub fn examine(&self, stream: &Stream, episode: &Episode, findings: &mut Findings) {
        let object = |code, detail: String| Objection::new(code, detail).at(&episode.id, 0);
        let Some(Trial { plan: named, index }) = &episode.opening.trial else {
            // Plans count their trials by id, so a trial must not escape by claiming no plan.
            if let Some(campaign) = self.campaign_of(&episode.id) {
                let detail = format!("it has the id of a trial of {campaign:.12}, and claims none");
                findings.fail(Check::Grades, object("false_trial", detail));
            }
            return;
        };
        let plan = Document::digest_in(&named.stream).and_then(|digest| {
            let read = || Ok(Plan::read(&self.documents.document("plan", digest)?));
            self.documents.made(&[digest], read).ok()
        });
        let cause = match plan.as_deref() {
            Some(Ok(plan)) => {
                self.count_trial_of(plan);
                plan.misfit(*index, stream, episode)
            }
            Some(Err(newer @ PlanError::NewerFormat(_))) => {
                return findings.cannot(Check::Grades, object("newer_format", newer.to_string()));
            }
            Some(Err(other)) => Some(other.to_string()),
            // Without its plan, a trial could be shown and its campaign's other trials hidden.
            None => {
                let detail =
                    format!("the file does not hold its campaign's plan, {}", named.stream);
                return findings.fail(Check::Grades, object("missing_plan", detail));
            }
        };
        if let Some(cause) = cause {
            findings.fail(Check::Grades, object("false_trial", cause));
        }
    }

    fn count_trial_of(&self, plan: &Plan) {
        if plan.assigned() > LARGE {
            let mut examined = self.examined.lock().unwrap_or_else(PoisonError::into_inner);
            let count = examined.entry(plan.id()).or_default();
            *count += 1;
            if *count == plan.assigned() {
                self.documents.forget();
            }
        }
    }

    fn campaign_of(&self, episode: &StreamId) -> Option<Digest> {
        let assigned = || {
            let mut assigned = HashMap::new();
            (campaign::plans(self.archive).into_iter().flatten().flatten())
                .for_each(|plan| assigned.extend(plan.episode_ids().map(|id| (id, plan.id()))));
            assigned
        };
        Plan::may_name_a_trial(episode)
            .then(|| self.assigned.get_or_init(assigned).get(episode))?
            .copied()
    }
}
