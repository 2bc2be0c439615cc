//! What the read side of a track beside Lifecycle supplies, so that its trials are replayed,
//! audited and corrected as episodes are.

use std::path::Path;

use operatebench_ledger::{Digest, Document, Stream};
use operatebench_projections::{
    AgentKind, Episode, Seal, Text, input::InputError, track::TrialOpening,
};
use serde::Serialize;

pub use crate::shelf::Shelf;
use crate::{Difference, Engine, Grade, GradeError, Grader, replay, replay::differences};

/// Grades the trials of one track.
pub trait Track: Send + Sync {
    /// The `track` in its trials' first records.
    fn name(&self) -> &str;

    /// Every engine that was ever released for it, oldest first.
    fn engines(&self) -> &[Engine];

    /// Its engine `version`.
    ///
    /// # Errors
    /// If there is none.
    fn find_engine(&self, version: &str) -> Result<&Engine, GradeError> {
        crate::grader::find_engine(self.name(), self.engines(), version)
    }

    /// The engine that grades its new trials unless another is named: 1.0.0, unless it says otherwise.
    ///
    /// # Errors
    /// If it lacks that engine.
    fn default_engine(&self) -> Result<&Engine, GradeError> {
        crate::grader::find_engine(self.name(), self.engines(), crate::grader::DEFAULT_ENGINE)
    }

    /// Grades `trial` from its records and documents, by `suite` if not by its own. The grade in its
    /// seal is not looked at.
    ///
    /// # Errors
    /// If it does not fit its plan, or `suite` cannot stand in for its own. One that is sound
    /// and rightly has no grade, being open or excluded, gives [`GradeError::Ungraded`].
    fn grade(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<Grade, GradeError>;

    /// What happened in `trial` and why `engine` grades it so, for people. A note whose subject is a
    /// dimension's name explains that dimension.
    ///
    /// # Errors
    /// As [`Self::grade`].
    fn explain(
        &self,
        _trial: StoredTrial<'_>,
        _engine: &Engine,
        _suite: Option<Digest>,
    ) -> Result<Vec<Note>, GradeError> {
        Ok(Vec::new())
    }

    /// The run that `plan` sets out, if that document is one of this track's plans. An audit then
    /// says how many of its trials a file lacks.
    fn outline(&self, _plan: &Document, _shelf: &Shelf<'_>) -> Option<Outline> {
        None
    }

    /// Whether [`Self::grade`] makes a trial's moves again, and compares every record.
    fn executes(&self) -> bool {
        false
    }

    /// What a rule of its engines means, in one plain sentence.
    fn meaning(&self, _rule: &str) -> Option<&str> {
        None
    }

    /// Reads a suite to regrade by, with warnings about it. `None` if the track takes none.
    fn load_suite(&self, _path: &Path) -> Option<Result<(Document, Vec<String>), InputError>> {
        None
    }
}

/// A trial, with the documents of the file that holds it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct StoredTrial<'a> {
    /// Its records.
    pub stream: &'a Stream,
    /// The first of them.
    pub opening: &'a TrialOpening,
    /// Where its plan and its suites are.
    pub shelf: &'a Shelf<'a>,
}

impl<'a> StoredTrial<'a> {
    /// The trial in `stream`, which begins with `opening`.
    pub fn new(stream: &'a Stream, opening: &'a TrialOpening, shelf: &'a Shelf<'a>) -> Self {
        Self { stream, opening, shelf }
    }
}

/// What a plan sets out to do. Its trials are named by [`TrialOpening::stream_id`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outline {
    /// The run.
    pub run_id: Text,
    /// The system or the agent.
    pub system: Text,
    /// What sort it is, if the plan says.
    pub agent_kind: Option<AgentKind>,
    /// How many trials it has in all.
    pub planned: usize,
}

impl Outline {
    /// A run of `planned` trials.
    pub fn new(run_id: &str, system: &str, planned: usize) -> Self {
        Self { run_id: run_id.into(), system: system.into(), agent_kind: None, planned }
    }
}

/// Something that a track says of a trial.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub subject: String,
    /// What it says. The wording may change.
    pub text: String,
}

impl Note {
    /// Says `text` about `subject`.
    pub fn new(subject: &str, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into() }
    }
}

/// An episode or a trial, with what grades it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Gradable<'a> {
    /// An episode, with its pack's grader.
    Episode(&'a dyn Grader, &'a Episode),
    /// A trial, with its track.
    Trial(&'a dyn Track, StoredTrial<'a>),
}

impl<'a> Gradable<'a> {
    /// The engine `version` of its pack or track.
    ///
    /// # Errors
    /// If there is none.
    pub fn engine(self, version: &str) -> Result<&'a Engine, GradeError> {
        match self {
            Self::Episode(grader, _) => grader.engine(version),
            Self::Trial(track, _) => track.find_engine(version),
        }
    }

    /// Its grade under `engine`, and by `suite` if not by its own.
    ///
    /// # Errors
    /// If it cannot be graded so. No episode is graded by a suite.
    pub fn grade(self, engine: &Engine, suite: Option<Digest>) -> Result<Grade, GradeError> {
        match (self, suite) {
            (Self::Episode(grader, episode), None) => grader.grade(engine, episode),
            (Self::Episode(..), Some(suite)) => Err(GradeError::UnknownEvaluator(
                engine.identity().clone().with_suite(suite).to_string(),
            )),
            (Self::Trial(track, trial), _) => track.grade(trial, engine, suite),
        }
    }

    /// As [`Track::explain`]. An episode has no notes.
    ///
    /// # Errors
    /// As [`Self::grade`].
    #[doc(hidden)]
    pub fn explain(self, engine: &str, suite: Option<Digest>) -> Result<Vec<Note>, GradeError> {
        if let Self::Trial(track, trial) = self {
            track.explain(trial, self.engine(engine)?, suite)
        } else {
            Ok(Vec::new())
        }
    }

    /// Where the grade in its seal is not the one that its pinned engine gives.
    ///
    /// # Errors
    /// As [`replay`](crate::replay()).
    #[doc(hidden)]
    pub fn replay(self) -> Result<Vec<Difference>, GradeError> {
        let StoredTrial { stream, opening, .. } = match self {
            Self::Episode(grader, episode) => return Ok(replay(grader, episode)?.differences),
            Self::Trial(_, trial) => trial,
        };
        let seal = stream.records().next_back().map(|last| Seal::decode(&last)).transpose()?;
        let (engine, pinned) = (self.engine(&opening.engine_version)?, opening.engine_digest);
        if engine.digest() != pinned {
            return Err(GradeError::EngineDigest { version: engine.version().clone(), pinned });
        }
        // Graded first, so that a trial without a grade is still held to its plan.
        let grade = self.grade(engine, None)?;
        let Some(Some(Seal::Graded(stored))) = seal else { return Err(GradeError::Ungraded) };
        Ok(differences(&stored, &grade)?)
    }
}
