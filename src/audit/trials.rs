//! Holding each episode that claims a trial to its plan, and counting the trials that are missing.

use std::{collections::HashMap, convert::Infallible};

use crate::{
    campaign::Coverage,
    evaluator::{
        audit::{Check, Objection, Worksheet},
        campaign::Reading,
    },
    ledger::{Archive, Document, ReadError, Stream, StreamId, Verification},
    projections::{
        Episode,
        campaign::{Plan, PlanError},
    },
    selection::unless_damaged,
};

/// A file's sound documents, oldest first, each as the plan that it is or is not.
pub(super) struct Plans {
    documents: Vec<Result<Plan, PlanError>>,
    positions: HashMap<StreamId, usize>,
}

impl Plans {
    /// Damage is left for the check of the chains to report.
    pub fn of(archive: &Archive) -> Result<Self, ReadError> {
        let mut plans = Self { documents: Vec::new(), positions: HashMap::new() };
        for (id, _) in
            unless_damaged(archive.heads_in_order(Document::PREFIX).map(Some))?.unwrap_or_default()
        {
            let Some(document) = unless_damaged(Plan::document_in(archive, &id).map(Some))? else {
                continue;
            };
            let other = || Err(PlanError::Unsound("is another kind of document".into()));
            plans.positions.insert(id, plans.documents.len());
            plans.documents.push(document.as_ref().map_or_else(other, Plan::read));
        }
        Ok(plans)
    }

    pub fn examine(&self, stream: &Stream, episode: &Episode, sheet: &mut Worksheet) {
        let Some(trial) = &episode.opening.trial else { return };
        let Some(at) = self.positions.get(&trial.plan.stream) else { return };
        let cause = match &self.documents[*at] {
            Ok(plan) => Reading::misfit(plan, trial.index, stream, episode),
            Err(newer @ PlanError::NewerFormat(_)) => {
                let obstacle = Objection::new("newer_format", newer).at(&episode.id, 0);
                return sheet.cannot(Check::Grades, obstacle);
            }
            Err(other) => Some(other.to_string()),
        };
        if let Some(cause) = cause {
            sheet.fail(Check::Grades, Objection::new("false_trial", cause).at(&episode.id, 0));
        }
    }

    /// Missing trials are no damage: a shard has them, and so has a campaign under way.
    pub fn coverage(&self, verification: &Verification) -> Vec<Coverage> {
        let heads: HashMap<_, _> =
            verification.sound.iter().map(|(id, head)| (id, *head)).collect();
        let head = |id: &StreamId| Ok::<_, Infallible>(heads.get(id).copied());
        self.documents.iter().flatten().flat_map(|plan| Coverage::by(plan, head)).collect()
    }
}
