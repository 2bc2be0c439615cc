//! Regrading the episodes of a ledger, and signing what changes.

use std::time::SystemTime;

use rayon::prelude::*;

#[cfg(feature = "store")]
use crate::ledger::{Append, Ledger};
use crate::{
    Depth, Error, Registry, Replayer,
    corrections::{CorrectionId, Provenance, Reference, SourceRevision},
    evaluator::{Flip, GradeError, Gradebook, Regrade, track::Note},
    ledger::{Archive, Document, PublicKey, SigningKey, Stream, StreamId},
    projections::{PackId, Version, track::Subject},
};

/// How many episodes share a commit: enough to hide its cost, and little to lose to an interruption.
const BATCH: usize = 256;

/// Who signs corrections, and why.
#[derive(Debug)]
pub struct Signer {
    key: SigningKey,
    reason: Reference,
    provenance: Provenance,
}

impl Signer {
    /// Signs with `key`, citing `reason`, as this build.
    pub fn new(key: SigningKey, reason: Reference) -> Self {
        let revision = option_env!("OPERATEBENCH_BUILD_REVISION");
        let provenance = Provenance::new(
            revision.and_then(|commit| SourceRevision::of_commit(commit).ok()),
            option_env!("OPERATEBENCH_BUILD_TREE").and_then(|digest| digest.parse().ok()),
        );
        Self { key, reason, provenance }
    }

    /// The key to store beside its corrections.
    pub fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }
}

/// How an episode fares under another engine.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Regraded {
    /// The engine of the grade that is superseded.
    pub old_engine: Version,
    /// Whether the earlier grade is reliable.
    pub was_reliable: bool,
    /// Whether the new grade is reliable.
    pub reliable: bool,
    /// The dimensions whose verdicts differ.
    pub flips: Vec<Flip>,
    /// For each dimension of a trial that flips, why it fails under the grade in which it does.
    pub notes: Vec<Note>,
    /// The signed correction, if there was a signer.
    pub correction: Option<Stream>,
}

impl Regraded {
    /// Whether any verdict differs. Counts, and the findings of a dimension that fails either way,
    /// are no verdicts.
    pub fn is_changed(&self) -> bool {
        self.was_reliable != self.reliable || !self.flips.is_empty()
    }
}

/// Regrades the episodes of one ledger or bundle, each at most once. Threads may share it.
pub struct Regrader<'a> {
    archive: &'a Archive,
    replayer: Replayer<'a>,
    gradebook: Gradebook<'a>,
    suite: Option<(PackId, Document)>,
}

impl<'a> Regrader<'a> {
    /// Takes packs from `registry`, and specs and earlier corrections from `archive`.
    ///
    /// # Errors
    /// If the archive cannot be read.
    pub fn new(registry: &'a Registry, archive: &'a Archive) -> Result<Self, Error> {
        let replayer = Replayer::new(registry, archive);
        Ok(Self { archive, replayer, gradebook: Gradebook::open(archive)?, suite: None })
    }

    /// Grades by `suite`, which `track` has loaded, and so only that track's trials. Without one,
    /// a trial keeps the suite of its latest grade.
    #[must_use]
    pub fn by_suite(self, track: &str, suite: Document) -> Self {
        Self {
            suite: Some((track.into(), suite.clone())),
            replayer: self.replayer.with(suite),
            ..self
        }
    }

    /// Grades each of `ids` under `engine` on all cores, and writes nothing. `each` gets what
    /// [`Self::regrade`] gives for it, in their order.
    pub fn preview(
        &self,
        ids: &[StreamId],
        engine: &str,
        mut each: impl FnMut(&StreamId, Result<Option<Regraded>, Error>),
    ) {
        for batch in ids.chunks(BATCH) {
            batch.iter().zip(self.batch(batch, engine, None)).for_each(|(id, it)| each(id, it));
        }
    }

    /// As [`Self::preview`], and commits a correction for each, signed by `signer`, to `ledger`. That
    /// must be the ledger whose archive this reads. `each` hears of a correction once it is stored.
    ///
    /// # Errors
    /// If a commit fails. The corrections before it stay, and another call adds the rest.
    #[cfg(feature = "store")]
    pub fn correct(
        &self,
        ledger: &Ledger,
        signer: &Signer,
        ids: &[StreamId],
        engine: &str,
        mut each: impl FnMut(&StreamId, Result<Option<Regraded>, Error>),
    ) -> Result<(), Error> {
        let mut unstored = self.suite.as_ref().map(|(_, suite)| suite.stream());
        for batch in ids.chunks(BATCH) {
            let results = self.batch(batch, engine, Some(signer));
            let regraded = results.iter().flatten().flatten();
            let corrections = Vec::from_iter(regraded.flat_map(|it| &it.correction));
            if !corrections.is_empty() {
                let streams = unstored.take().into_iter().chain(corrections).map(Append::whole);
                ledger.commit(&Vec::from_iter(
                    streams.chain([Append::signer(signer.public_key())]),
                ))?;
            }
            batch.iter().zip(results).for_each(|(id, result)| each(id, result));
        }
        Ok(())
    }

    fn batch(
        &self,
        ids: &[StreamId],
        engine: &str,
        signer: Option<&Signer>,
    ) -> Vec<Result<Option<Regraded>, Error>> {
        let regrade =
            |id| self.regrade(&crate::read::audit::stream(self.archive, id)?, engine, signer);
        ids.par_iter().map(regrade).collect()
    }

    /// Replays the episode or trial in `stream` and grades it under `engine`, without any agent. Gives
    /// `None` if its latest grade is already that engine's. The correction is not stored.
    ///
    /// # Errors
    /// If it has no grade, fails replay or has a faulty correction, or its pack lacks `engine`.
    pub fn regrade(
        &self,
        stream: &Stream,
        engine: &str,
        signer: Option<&Signer>,
    ) -> Result<Option<Regraded>, Error> {
        let subject = Subject::decode(stream)?;
        let history = self.gradebook.history(subject.id(), &subject.label, &subject.last())?;
        let history = history.ok_or(GradeError::Ungraded)?;
        let suite = match (&self.suite, subject.trial()) {
            (None, _) => {
                history.chain().evaluator().suite().filter(|_| subject.episode().is_none())
            }
            (Some((track, suite)), Some(opening)) if opening.track == *track => {
                Some(suite.digest()).filter(|suite| *suite != opening.suite)
            }
            _ => return Err(GradeError::OtherSuite(subject.label.pack.to_string()).into()),
        };
        let gradable = self.replayer.gradable(&subject)?;
        let regrade =
            Regrade::new(gradable, gradable.track().find_engine(engine)?, suite, &history)?;
        if let Some(episode) = subject.episode() {
            let replayed = self.replayer.replay_log(episode, Depth::State)?;
            if let Some(mismatch) = replayed.mismatches.into_iter().next() {
                return Err(Error::Replay(mismatch));
            }
        }
        let Some(regrade) = regrade else { return Ok(None) };

        let sign = |Signer { key, reason, provenance }: &Signer| -> Result<Stream, Error> {
            let id = CorrectionId::from_bytes(uuid::Uuid::new_v4().into_bytes());
            let draft = regrade.draft().map_err(GradeError::from)?.provenance(provenance.clone());
            let correction = draft.sign(id, SystemTime::now().into(), reason.clone(), key)?;
            Ok(correction.to_stream(&history.chain().next_slot(subject.id())?)?)
        };
        let (before, after) = (regrade.before(), regrade.grade());
        let flips = before.grade.flips_to(after);
        let mut notes = Vec::new();
        for flip in &flips {
            let explained = if flip.ok {
                // This build may lack what gave the earlier grade, which then goes unexplained.
                gradable
                    .explain(before.engine_version, before.evaluator.suite())
                    .unwrap_or_default()
            } else {
                gradable.explain(engine, suite)?
            };
            notes.extend(explained.into_iter().filter(|note| *flip.dimension == note.subject));
        }
        Ok(Some(Regraded {
            old_engine: before.engine_version.clone(),
            was_reliable: before.grade.reliable,
            reliable: after.reliable,
            notes,
            flips,
            correction: signer.map(sign).transpose()?,
        }))
    }
}
