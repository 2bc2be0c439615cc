//! Finding the corrections of many episodes in one ledger or bundle.

use std::collections::{BTreeSet, HashMap};

use operatebench_corrections::Slot;
use operatebench_ledger::{Archive, ReadError, Record, StreamId};
use operatebench_projections::track::Label;

use crate::{GradeHistory, HistoryError};

/// The corrections that a file listed when this was opened. Threads may share it.
///
/// ```no_run
/// use operatebench_evaluator::Gradebook;
/// use operatebench_ledger::Archive;
/// use operatebench_projections::{Episode, Opening};
///
/// let archive = Archive::open("runs/ledger.redb")?;
/// let gradebook = Gradebook::open(&archive)?;
/// for (id, _) in archive.heads(Episode::PREFIX)? {
///     let ends = archive.ends(&id)?.expect("it was listed");
///     let opening = Opening::decode(&ends.first())?;
///     if let Some(history) = gradebook.history(&id, &opening, &ends.last())? {
///         let effective = history.effective(&[]);
///         println!("{id} {} {}", effective.engine_version, effective.grade.reliable);
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Gradebook<'a> {
    archive: &'a Archive,
    /// The streams of corrections, by the name of their episode.
    listed: HashMap<String, BTreeSet<StreamId>>,
    is_proofs_only: bool,
}

impl<'a> Gradebook<'a> {
    /// Lists the corrections of `archive`. It goes by the leaves, which also name those that a
    /// bundle leaves out.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn open(archive: &'a Archive) -> Result<Self, ReadError> {
        let mut listed = HashMap::<_, BTreeSet<_>>::new();
        archive.visit_listed(Slot::PREFIX, |id| {
            let name = id.as_str().strip_prefix(Slot::PREFIX);
            if let Some((episode, _)) = name.and_then(|name| name.split_once(':')) {
                listed.entry(episode.to_owned()).or_default().insert(id);
            }
        })?;
        Ok(Self { archive, listed, is_proofs_only: archive.is_proofs_only()? })
    }

    /// Whether the leaves list any correction of `episode`.
    pub fn lists_corrections(&self, episode: &StreamId) -> bool {
        self.listed.contains_key(episode.as_str())
    }

    /// Builds an episode's [`GradeHistory`] with the file's corrections. None of the episode's own
    /// records is read.
    ///
    /// # Errors
    /// If the episode's grade is not understood, or the file cannot be read.
    pub fn history(
        &self,
        episode: &StreamId,
        opening: impl Into<Label>,
        last: &Record<'_>,
    ) -> Result<Option<GradeHistory>, HistoryError> {
        let (mut carried, mut withheld) = (Vec::new(), Vec::new());
        for id in self.listed.get(episode.as_str()).into_iter().flatten() {
            match self.archive.stream(id)? {
                Some(stream) => carried.push(stream),
                None => withheld.push(id.clone()),
            }
        }
        let mut history = GradeHistory::new(episode, opening, last, &carried)?;
        if let Some(history) = &mut history {
            history.provisional = self.is_proofs_only;
            withheld.into_iter().for_each(|id| history.withhold(id));
        }
        Ok(history)
    }
}
