//! The one trait through which episodes and trials are graded, replayed, regraded and audited.

use std::{path::Path, sync::Arc};

use operatebench_corrections::EvaluatorIdentity;
use operatebench_ledger::{Digest, Document, Stream};
use operatebench_projections::{
    AgentKind, Seal, Text,
    input::InputError,
    track::{Subject, TrialOpening},
};
use serde::Serialize;

pub use crate::documents::Documents;
use crate::{Difference, Engine, Grade, GradeError, Rules, View, replay::differences};

/// Grades the trials of one track, or the episodes of one pack.
pub trait Track: Send + Sync {
    /// The `track` or the `pack` in its first records.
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

    /// As [`Grader::stored_engine`](crate::Grader::stored_engine).
    ///
    /// # Errors
    /// If its script cannot be compiled.
    fn stored_engine(&self, _document: &Document) -> Result<Option<Engine>, GradeError> {
        Ok(None)
    }

    /// What a rule file sees of `trial`: by default its records, and an episode's projections.
    ///
    /// # Errors
    /// As [`Self::grade`].
    fn view(
        &self,
        trial: StoredTrial<'_>,
        _engine: &Engine,
        _suite: Option<Digest>,
    ) -> Result<View, GradeError> {
        Ok(match trial.subject.episode() {
            Some(episode) => View::of_stored(episode, trial.stream()),
            None => View::of_trial(trial.opening()?, trial.stream(), usize::MAX, []),
        })
    }

    /// The rule files that the plan of `trial` names. A regrade may replace their dimensions.
    ///
    /// # Errors
    /// As [`Self::grade`].
    fn planned_rules(&self, _trial: StoredTrial<'_>) -> Result<Vec<Arc<Rules>>, GradeError> {
        Ok(Vec::new())
    }

    /// The run that `plan` sets out, if that document is one of this track's plans. An audit then
    /// says how many of its trials a file lacks.
    fn outline(&self, _plan: &Document, _shelf: &Documents<'_>) -> Option<Outline> {
        None
    }

    /// How the text of each of its plans starts, so that a search can pass over other documents.
    fn plan_start(&self) -> &str {
        ""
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

/// An episode or a trial, with the documents of the file that holds it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct StoredTrial<'a> {
    /// Its records, and what the first and the last say.
    pub subject: &'a Subject<'a>,
    /// Where its plan and its suites are.
    pub documents: &'a Documents<'a>,
}

impl<'a> StoredTrial<'a> {
    /// Its records.
    pub fn stream(self) -> &'a Stream {
        self.subject.stream
    }

    /// Its first record.
    ///
    /// # Errors
    /// If it is an episode.
    pub fn opening(self) -> Result<&'a TrialOpening, GradeError> {
        self.subject.trial().ok_or_else(|| GradeError::Misfit("it is no trial of a track".into()))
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
    /// The dimensions whose verdicts a program gave. They are recorded, and cannot be derived.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recorded_dimensions: Vec<Text>,
}

impl Outline {
    /// A run of `planned` trials.
    pub fn new(run_id: &str, system: &str, planned: usize) -> Self {
        Self {
            run_id: run_id.into(),
            system: system.into(),
            agent_kind: None,
            planned,

            recorded_dimensions: Vec::new(),
        }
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
    /// The whole value that it is about, such as a trace or an evaluator's evidence, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
}

impl Note {
    /// Says `text` about `subject`.
    pub fn new(subject: &str, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into(), json: None }
    }
}

/// An episode or a trial, with the track that grades it.
#[derive(Clone, Copy)]
pub struct Gradable<'a> {
    track: &'a dyn Track,
    trial: StoredTrial<'a>,
}

impl<'a> Gradable<'a> {
    /// `subject` under `track`, with its documents on `documents`.
    pub fn new(
        track: &'a dyn Track,
        subject: &'a Subject<'a>,
        documents: &'a Documents<'a>,
    ) -> Self {
        Self { track, trial: StoredTrial { subject, documents } }
    }

    /// Its track.
    pub fn track(self) -> &'a dyn Track {
        self.track
    }

    /// The engine that `evaluator` names: the track's own of that version, or one that is stored.
    ///
    /// # Errors
    /// If the track has none of that version.
    pub fn engine_of(self, evaluator: &EvaluatorIdentity) -> Result<Engine, GradeError> {
        let unknown = || GradeError::UnknownEvaluator(evaluator.to_string());
        let own = self.track.find_engine(evaluator.engine_version().ok_or_else(unknown)?)?;
        let (documents, digest) = (self.trial.documents, evaluator.content_digest_sha256);
        if own.digest() == digest || own.script().is_none() {
            return Ok(own.clone());
        }
        let restore = || self.track.stored_engine(&documents.document("grader", digest)?);
        Ok(Option::as_ref(&*documents.made(&[digest, own.digest()], restore)?)
            .unwrap_or(own)
            .clone())
    }

    /// The rule files that `evaluator` adds.
    ///
    /// # Errors
    /// If one is not stored, or cannot be compiled.
    pub fn rules_of(self, evaluator: &EvaluatorIdentity) -> Result<Vec<Arc<Rules>>, GradeError> {
        Rules::all_stored(self.trial.documents, evaluator.rules())
    }

    /// Its grade under the engine, the suite and the rules of `evaluator`.
    ///
    /// # Errors
    /// As [`Track::grade`], or if a rule file fails or names a dimension that the engine has.
    pub fn grade(self, evaluator: &EvaluatorIdentity) -> Result<Grade, GradeError> {
        let (engine, suite) = (&self.engine_of(evaluator)?, evaluator.suite());
        let grade = self.track.grade(self.trial, engine, suite)?;
        let added = self.rules_of(evaluator)?;
        if added.is_empty() {
            return Ok(grade);
        }
        let view = self.track.view(self.trial, engine, suite)?;
        let planned = self.track.planned_rules(self.trial)?;
        let is_planned =
            |name: &str| planned.iter().flat_map(|it| it.dimensions()).any(|it| *it == name);
        added.iter().try_fold(grade, |grade, rules| {
            let is_engines = |name: &str| engine.dimensions().iter().any(|it| *it == name);
            rules.expect_none(|it| {
                is_engines(it) || grade.dimension(it).is_some() && !is_planned(it)
            })?;
            Ok(grade.with_dimensions(rules.grade(&view)?))
        })
    }

    /// Explains the grade under `evaluator`. See [`Track::explain`].
    ///
    /// # Errors
    /// As [`Self::grade`].
    pub fn explain(self, evaluator: &EvaluatorIdentity) -> Result<Vec<Note>, GradeError> {
        let engine = self.engine_of(evaluator)?;
        let mut notes = self.track.explain(self.trial, &engine, evaluator.suite())?;
        let added = self.rules_of(evaluator)?;
        if !added.is_empty() && self.trial.subject.trial().is_some() {
            let grade = self.grade(evaluator)?;
            for rules in added {
                let own = rules.dimensions().iter().filter_map(|name| grade.dimension(name));
                notes.extend(own.map(|it| {
                    let seqs =
                        it.findings.iter().flat_map(|it| &it.seqs).map(|seq| format!("#{seq}"));
                    let proof = seqs
                        .take(20)
                        .reduce(|a, b| format!("{a}, {b}"))
                        .map(|it| format!(" See {it}."));
                    Note::new(&it.name, rules.told(it) + &proof.unwrap_or_default())
                }));
            }
        }
        Ok(notes)
    }

    /// Where the grade in its seal is not the one that its pinned engine gives.
    ///
    /// # Errors
    /// If it has no grade, or pins an engine that its track lacks.
    pub fn replay(self) -> Result<Vec<Difference>, GradeError> {
        let Subject { label, seal, .. } = self.trial.subject;
        let (version, pinned) = (&label.engine.version, label.engine.digest);
        if label.unverified {
            return Err(GradeError::Unverified(version.clone()));
        }
        let engine = self.track.find_engine(version)?;
        if engine.digest() != pinned {
            return Err(GradeError::EngineDigest { version: version.clone(), pinned });
        }
        // Graded first, so that a trial without a grade is still held to its plan.
        let grade = self.track.grade(self.trial, engine, None)?;
        let Some(Seal::Graded(stored)) = seal else { return Err(GradeError::Ungraded) };
        Ok(differences(stored, &grade)?)
    }
}
