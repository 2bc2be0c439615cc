//! Which episodes an export takes, and which streams must travel with them.

use std::collections::BTreeSet;

use crate::{
    corrections::{Correction, Slot},
    ledger::{Archive, Document, ReadError, StreamId},
    projections::{
        Episode,
        track::{Label, is_trial},
    },
};

/// What to take from a ledger or a bundle, whatever it is then written as.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// All that it holds.
    Everything,
    /// These episodes and trials.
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

/// The documents that an episode or a trial names, and the suites that its corrections do, as far as
/// damage lets that be told.
pub(crate) fn documents_of(archive: &Archive, id: &StreamId) -> Result<Vec<StreamId>, ReadError> {
    let label =
        unless_damaged(archive.ends(id))?.and_then(|ends| Label::decode(&ends.first()).ok());
    let mut documents = label.map(|label| label.documents).unwrap_or_default();
    if is_trial(id) {
        for (correction, _) in archive.heads(&Slot::prefix_of(id))? {
            let correction = unless_damaged(archive.stream(&correction))?
                .and_then(|it| Correction::read(&it).ok());
            let suite = correction.and_then(|(_, it)| it.envelope().new_evaluator().suite());
            documents.extend(suite.map(Document::stream_id));
        }
    }
    Ok(documents)
}

fn unless_damaged<T>(read: Result<Option<T>, ReadError>) -> Result<Option<T>, ReadError> {
    read.or_else(|error| if error.damage().is_some() { Ok(None) } else { Err(error) })
}
