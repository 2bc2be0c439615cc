//! Reading single episodes and trials by the rules of an audit.

use super::{Execute, UNVERIFIED, examine::Examiner};
use crate::{
    Error, Registry,
    evaluator::{
        GradeHistory, Gradebook,
        audit::{Objection, Worksheet},
    },
    ledger::{Archive, ReadError, Stream},
    projections::track::Subject,
};

/// Gives the grades of an episode or a trial only once they have passed the checks that an
/// [`Auditor`](super::Auditor) makes of it. Whatever shows, counts or exports a grade reads through
/// this. Threads may share it.
pub struct Reader<'a> {
    examiner: Examiner<'a>,
    gradebook: Gradebook<'a>,
}

/// An episode or a trial whose log holds, and whose grades follow from it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Checked<'s> {
    /// What its records say.
    pub subject: Subject<'s>,
    /// Its grades, if it has any. An imported one may be marked as unverified.
    pub history: Option<GradeHistory>,
}

impl<'a> Reader<'a> {
    /// Takes packs from `registry`, and plans, specs and corrections from `archive`.
    ///
    /// # Errors
    /// If the archive cannot be read.
    pub fn new(
        registry: &'a Registry,
        archive: &'a Archive,
        execute: Execute,
    ) -> Result<Self, ReadError> {
        let examiner = Examiner::new(registry, archive, execute);
        Ok(Self { examiner, gradebook: Gradebook::open(archive)? })
    }

    /// Checks the episode or trial in `stream`.
    ///
    /// # Errors
    /// [`Error::Unsound`] if it or one of its corrections is not what it claims, and
    /// [`Error::Unchecked`] if this build cannot tell.
    pub fn check<'s>(&self, stream: &'s Stream) -> Result<Checked<'s>, Error> {
        let checked = self.check_despite_faults(stream)?;
        let Some(fault) = checked.history.as_ref().and_then(|it| it.faults().first()) else {
            return Ok(checked);
        };
        let at = fault.stream.as_ref().unwrap_or(stream.id());
        Err(Error::Unsound(Objection::new(fault.code, &fault.detail).at(at, 0)))
    }

    /// As [`Self::check`], for a caller that shows the corrections which do not count.
    pub(crate) fn check_despite_faults<'s>(
        &self,
        stream: &'s Stream,
    ) -> Result<Checked<'s>, Error> {
        let mut sheet = Worksheet::default();
        let subject = self.examiner.log(stream, &mut sheet)?;
        conclude(&sheet)?;
        let subject = subject.expect("a stream that cannot be read draws an objection");
        let history = self.gradebook.history(subject.id(), &subject.label, &subject.last())?;
        self.examiner.regrades(&subject, history.as_ref().map(GradeHistory::chain), &mut sheet);
        conclude(&sheet).map(|()| Checked { subject, history })
    }

    pub(crate) fn gradebook(&self) -> &Gradebook<'a> {
        &self.gradebook
    }

    #[cfg(feature = "cli")]
    pub(crate) fn replayer(&self) -> &crate::Replayer<'a> {
        &self.examiner.replayer
    }
}

fn conclude(sheet: &Worksheet) -> Result<(), Error> {
    let unchecked = sheet.unchecked().iter().find(|it| it.code != UNVERIFIED);
    match (sheet.problems().first(), unchecked) {
        (Some(problem), _) => Err(Error::Unsound(problem.clone())),
        (None, Some(obstacle)) => Err(Error::Unchecked(obstacle.clone())),
        (None, None) => Ok(()),
    }
}
