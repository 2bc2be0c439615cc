//! Which episodes an export takes, and which streams must travel with them.

use std::collections::BTreeSet;

use crate::{
    corrections::Slot,
    ledger::{Archive, ReadError, StreamId},
    projections::{Episode, Opening},
};

/// What to take from a ledger or a bundle, whatever it is then written as.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// All that it holds.
    Everything,
    /// These episodes.
    Episodes(BTreeSet<StreamId>),
}

impl Selection {
    /// The selected episodes of `archive`, in the order of their first commits.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn episodes(&self, archive: &Archive) -> Result<Vec<StreamId>, ReadError> {
        let all = archive.heads_in_order(Episode::PREFIX)?.into_iter().map(|(id, _)| id);
        Ok(match self {
            Self::Everything => all.collect(),
            Self::Episodes(chosen) => all.filter(|id| chosen.contains(id)).collect(),
        })
    }

    /// The streams that let the episodes verify alone: theirs, their specs and plans, and their
    /// corrections. `None` stands for all, as in [`Export::only`](crate::ledger::Export::only).
    ///
    /// # Errors
    /// If `archive` cannot be read. Damage to an episode is left for the export to report.
    pub fn streams(&self, archive: &Archive) -> Result<Option<BTreeSet<StreamId>>, ReadError> {
        let Self::Episodes(episodes) = self else { return Ok(None) };
        let mut streams = episodes.clone();
        for episode in episodes {
            for document in documents_of(archive, episode)? {
                streams.extend(archive.head(&document)?.map(|_| document));
            }
            let corrections = archive.heads(&Slot::prefix_of(episode))?;
            streams.extend(corrections.into_iter().map(|(id, _)| id));
        }
        Ok(Some(streams))
    }
}

/// The spec and the plan that `episode` names, unless it is too damaged to tell.
pub(crate) fn documents_of(
    archive: &Archive,
    episode: &StreamId,
) -> Result<Vec<StreamId>, ReadError> {
    let ends = match archive.ends(episode) {
        Err(error) if error.damage().is_some() => None,
        ends => ends?,
    };
    let Some(Ok(opening)) = ends.map(|ends| Opening::decode(&ends.first())) else {
        return Ok(Vec::new());
    };
    let plan = opening.trial.map(|trial| trial.plan);
    Ok(plan.into_iter().chain([opening.spec]).map(|document| document.stream).collect())
}
