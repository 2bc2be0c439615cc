//! Folding a whole ledger into a projection, and going on from where that stopped.

use std::{collections::HashMap, ops::ControlFlow, path::Path, time::Duration};

use operatebench_ledger::{Archive, Head, ReadError, StreamId};
use serde::{Deserialize, Serialize};

use crate::{Entry, Episode, EpisodeError, Opening, folds::Projection};

/// How many episodes [`Position::follow`] applies between two calls of its callback.
const BATCH: usize = 256;

/// Why a projection cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FollowError {
    /// The file does not continue what was seen of it.
    #[error("the file is not the ledger that this position is of; start again from the default")]
    OtherLedger,
    /// A record of this episode is not understood. The rest of that episode is skipped.
    #[error("{0}: {1}")]
    Episode(StreamId, #[source] EpisodeError),
    /// The file cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// How far a reader has come in a ledger's leaves, which list each stream as it begins and ends.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeafCursor {
    seen: u64,
    last: Option<(StreamId, Head)>,
}

impl LeafCursor {
    /// The leaves that are new since the last call.
    ///
    /// # Errors
    /// If `archive` is another ledger, or cannot be read.
    pub fn advance(&mut self, archive: &Archive) -> Result<Vec<(StreamId, Head)>, FollowError> {
        let mut leaves = archive.leaves(self.seen.saturating_sub(1))?.into_iter();
        if self.last.is_some() && leaves.next() != self.last {
            return Err(FollowError::OtherLedger);
        }
        let leaves = Vec::from_iter(leaves);
        self.seen += leaves.len() as u64;
        self.last = leaves.last().cloned().or(self.last.take());
        Ok(leaves)
    }
}

/// How far a [`Projection`] has come in a ledger's episodes. The default is the beginning.
///
/// It belongs with its projection: store both in one step, or neither.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    leaves: LeafCursor,
    /// An open episode grows without a new leaf, so each has a head of its own.
    following: Vec<Followed>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Followed {
    id: StreamId,
    head: Head,
    /// Only its sealed leaf retires an episode, as one that was sealed just now is listed again.
    is_last_leaf_seen: bool,
    /// Whether it was reported as not understood.
    is_skipped: bool,
}

#[derive(Default)]
struct Applied {
    episodes: usize,
    entries: usize,
}

impl Position {
    /// Gives `projection` every entry that it has not had, each exactly once and in its episode's
    /// order, and returns how many those were. The chains are checked, and nothing is graded.
    ///
    /// # Errors
    /// If the file is another ledger or is damaged, or once for each episode that is not understood.
    /// The position then stands where the projection
    /// does, and both can be used again.
    pub fn catch_up(
        &mut self,
        archive: &Archive,
        projection: &mut impl for<'e> Projection<'e>,
    ) -> Result<usize, FollowError> {
        self.apply(archive, projection, usize::MAX).map(|applied| applied.entries)
    }

    /// Applies the new entries of at most `episodes` episodes.
    fn apply(
        &mut self,
        archive: &Archive,
        projection: &mut impl for<'e> Projection<'e>,
        episodes: usize,
    ) -> Result<Applied, FollowError> {
        self.take_leaves(archive)?;
        let mut applied = Applied::default();
        let mut failure = None;
        self.following.retain_mut(|episode| {
            if applied.episodes == episodes || failure.is_some() {
                return true;
            }
            match episode.feed(archive, projection) {
                Ok(entries) => {
                    applied.entries += entries;
                    applied.episodes += usize::from(entries > 0);
                    !episode.is_last_leaf_seen
                }
                Err(error) => {
                    episode.is_skipped = matches!(error, FollowError::Episode(..));
                    failure = Some(error);
                    true
                }
            }
        });
        failure.map_or(Ok(applied), Err)
    }

    /// Catches up with the ledger at `path` every `interval`, until `after_each` breaks. That is
    /// the place to save or show the projection, and is also called every few hundred episodes of a
    /// backlog. The file is open only while it is read.
    ///
    /// # Errors
    /// As [`Self::catch_up`], or if the file cannot be opened.
    pub fn follow<P: for<'e> Projection<'e>>(
        &mut self,
        path: impl AsRef<Path>,
        projection: &mut P,
        interval: Duration,
        mut after_each: impl FnMut(&Self, &P) -> ControlFlow<()>,
    ) -> Result<(), FollowError> {
        loop {
            let applied = self.apply(&Archive::open(&path)?, projection, BATCH)?;
            if after_each(self, projection).is_break() {
                return Ok(());
            }
            if applied.episodes < BATCH {
                std::thread::sleep(interval);
            }
        }
    }

    fn take_leaves(&mut self, archive: &Archive) -> Result<(), FollowError> {
        let mut places: HashMap<_, _> =
            self.following.iter().map(|it| it.id.clone()).zip(0..).collect();
        for (id, leaf) in self.leaves.advance(archive)? {
            if id.as_str().starts_with(Episode::PREFIX) {
                let place = *places.entry(id.clone()).or_insert(self.following.len());
                if place == self.following.len() {
                    self.following.push(Followed {
                        id,
                        head: Head::EMPTY,
                        is_last_leaf_seen: false,
                        is_skipped: false,
                    });
                }
                self.following[place].is_last_leaf_seen = leaf.sealed;
            }
        }
        Ok(())
    }
}

impl Followed {
    /// Applies all of this episode's new entries, or none.
    fn feed(
        &mut self,
        archive: &Archive,
        projection: &mut impl for<'e> Projection<'e>,
    ) -> Result<usize, FollowError> {
        if self.is_skipped {
            return Ok(0);
        }
        // A bundle of a part lists episodes that it does not carry.
        let Some(tail) = archive.tail(&self.id, self.head)? else { return Ok(0) };
        if tail.head() == self.head {
            return Ok(0);
        }
        let Some(ends) = archive.ends(&self.id)? else { return Ok(0) };
        let malformed = |error| FollowError::Episode(self.id.clone(), error);
        let opening = Opening::decode(&ends.first()).map_err(malformed)?;
        let entries = tail.records().filter_map(|record| Entry::decode(&record).transpose());
        let entries = entries.collect::<Result<Vec<_>, _>>().map_err(malformed)?;
        projection.enter(&self.id, &opening);
        entries.iter().for_each(|entry| projection.apply(entry));
        self.head = tail.head();
        Ok(entries.len())
    }
}
