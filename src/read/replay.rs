//! Holding a stored episode to its spec, its grade and, if asked, the runtime.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde::Serialize;

use crate::{
    Error, Registration, Registry,
    evaluator::{
        Difference, GradeError,
        track::{Documents, Gradable},
    },
    ledger::{Archive, Digest, Document, ReadError},
    packs::{self, Operation, RunError},
    projections::{Episode, EpisodeError, Fact, Opening, ScenarioId, Setting, track::Subject},
};
#[cfg(feature = "cli")]
use crate::{
    corrections::EvaluatorIdentity,
    projections::{AgentKind, track::Label},
    read::glossary::Glossary,
};

/// How much of an episode is derived again. Each depth includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Depth {
    /// Its first record from its spec, and its grade from its events.
    Grade,
    /// Its final state from its events.
    State,
    /// Every record from its decisions.
    Execution,
}

/// The part of an episode in which a replay finds a mismatch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Section {
    /// The first record and the spec.
    Identity,
    /// The state at the end.
    FinalState,
    /// The records in between.
    Trajectory,
    /// The grade.
    Evaluation,
}

/// Something that is stored and does not follow from the rest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Where it is.
    pub section: Section,
    /// The part of the section that differs.
    pub field: String,
    /// The record that holds it.
    pub seq: u64,
    /// What is wrong, for people.
    pub detail: String,
}

/// What a replay found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replayed {
    /// Empty if the episode holds.
    pub mismatches: Vec<Mismatch>,
    /// The digest of the state that its events give, from [`Depth::State`] on.
    pub final_state_digest: Option<Digest>,
}

impl Replayed {
    /// Notes where a grade, in the record `last`, is not the one that its events give.
    pub(crate) fn add_grade(
        &mut self,
        differences: impl IntoIterator<Item = Difference>,
        last: u64,
    ) {
        for Difference { field, recorded, replayed, .. } in differences {
            let detail = format!("the grade says {recorded}, and the events give {replayed}");
            self.report(Section::Evaluation, &field, last, detail);
        }
    }

    /// Holds the seal of `subject`, which is record `last`, to the records before it.
    fn of_grade(subject: Gradable<'_>, last: u64) -> Result<Self, Error> {
        let mut found = Self::default();
        match subject.replay() {
            Ok(differences) => found.add_grade(differences, last),
            Err(GradeError::Ungraded | GradeError::Unverified(_)) => {}
            Err(GradeError::Misfit(cause)) => found.report(Section::Identity, "plan", 0, cause),
            Err(
                unknown @ (GradeError::UnknownEngine { .. }
                | GradeError::UnknownEvaluator(_)
                | GradeError::Unreadable(_)
                | GradeError::Script(_)
                | GradeError::Malformed(EpisodeError::UnfoundedSeal { .. })),
            ) => return Err(unknown.into()),
            Err(other @ GradeError::EngineDigest { .. }) => {
                found.report(Section::Identity, "engine_digest", 0, other)
            }
            Err(other) => found.report(Section::Evaluation, "grade", last, other),
        }
        Ok(found)
    }

    fn report(&mut self, section: Section, field: &str, seq: u64, detail: impl ToString) {
        self.mismatches.push(Mismatch {
            section,
            field: field.into(),
            seq,
            detail: detail.to_string(),
        });
    }
}

/// Replays the episodes of one ledger or bundle. Threads may share it.
pub struct Replayer<'a> {
    registry: &'a Registry,
    pub(super) archive: &'a Archive,
    documents: Documents<'a>,
}

/// A stored spec, and what it demands of the episodes of each scenario.
struct Restored {
    operation: Arc<dyn Operation>,
    settings: HashMap<ScenarioId, OnceLock<Option<Setting>>>,
}

impl Restored {
    fn new(operation: Arc<dyn Operation>) -> Self {
        let scenarios = operation.identity().scenario_ids.into_iter();
        Self { settings: scenarios.map(|id| (id, OnceLock::new())).collect(), operation }
    }

    fn setting(&self, scenario: &str) -> Option<&Setting> {
        self.settings.get(scenario)?.get_or_init(|| self.operation.setting(scenario)).as_ref()
    }
}

impl<'a> Replayer<'a> {
    /// Takes packs from `registry` and specs from `archive`.
    pub fn new(registry: &'a Registry, archive: &'a Archive) -> Self {
        Self { registry, archive, documents: Documents::new(archive) }
    }

    /// Lets trials be graded by a document that the archive does not hold yet.
    pub(crate) fn with(self, document: Document) -> Self {
        Self { documents: self.documents.with(document), ..self }
    }

    /// The pack of the episode of `opening`. A folder pack is the one that was stored with it.
    ///
    /// # Errors
    /// If this build lacks it, or its stored rules cannot be used.
    pub fn pack(&self, opening: &Opening) -> Result<Registration, Error> {
        self.registry.stored(&self.documents, &opening.pack, &opening.spec.stream)
    }

    /// Calls `then` with `subject` and what grades it.
    ///
    /// # Errors
    /// If this build lacks its pack or track.
    pub(crate) fn with_track<T>(
        &self,
        subject: &Subject<'_>,
        then: impl FnOnce(Gradable<'_>) -> T,
    ) -> Result<T, Error> {
        Ok(match subject.episode() {
            Some(it) => then(Gradable::new(&self.pack(&it.opening)?, subject, &self.documents)),
            None => then(Gradable::new(
                self.registry.track(&subject.label.pack)?,
                subject,
                &self.documents,
            )),
        })
    }

    /// What the names in the grade of `subject` by `evaluator` mean.
    #[cfg(feature = "cli")]
    pub(crate) fn glossary(
        &self,
        subject: &Subject<'_>,
        evaluator: Option<&EvaluatorIdentity>,
    ) -> Glossary {
        let pack = subject.episode().and_then(|episode| self.pack(&episode.opening).ok());
        let files =
            |it: Gradable<'_>| Some((it.engine_of(evaluator?).ok(), it.rules_of(evaluator?).ok()?));
        let (engine, added) = self.with_track(subject, files).ok().flatten().unwrap_or_default();
        Glossary { pack, engine, added }
    }

    /// What sort of agent played the episode or trial of `label`. For a trial, its plan says.
    #[cfg(feature = "cli")]
    pub(crate) fn agent_kind(&self, label: &Label) -> Option<AgentKind> {
        label.agent_kind.or_else(|| {
            let track = self.registry.track(&label.pack).ok()?;
            let plan = Document::digest_in(label.documents.first()?)?;
            let outline =
                || Ok(track.outline(&self.documents.document("plan", plan)?, &self.documents));
            Option::as_ref(&*self.documents.made(&[plan], outline).ok()?)?.agent_kind
        })
    }

    /// Whether `subject` is a trial whose moves every replay makes again.
    pub(crate) fn always_executes(&self, subject: &Subject<'_>) -> bool {
        self.registry.track(&subject.label.pack).is_ok_and(|track| track.executes())
    }

    /// Derives an episode or a trial again, without any agent. One that has no grade, or one marked
    /// [unverified](Opening::grade_is_unverified), is checked as far as it goes. A trial's track
    /// checks all that it can, at any `depth`.
    ///
    /// # Errors
    /// If this build lacks its pack, engine or runtime, which is no sign of tampering, or the
    /// archive cannot be read.
    pub fn replay(&self, subject: &Subject<'_>, depth: Depth) -> Result<Replayed, Error> {
        let last = subject.last().seq();
        let mut found = self.with_track(subject, |it| Replayed::of_grade(it, last))??;
        let Some(episode) = subject.episode() else { return Ok(found) };
        let log = self.replay_log(episode, depth)?;
        found.mismatches.extend(log.mismatches);
        Ok(Replayed { mismatches: found.mismatches, ..log })
    }

    /// As [`Self::replay`], leaving the grade aside.
    pub(crate) fn replay_log(&self, episode: &Episode, depth: Depth) -> Result<Replayed, Error> {
        let opening = &episode.opening;
        let mut found = Replayed::default();
        let Some(spec) = self.spec(opening)? else {
            found.report(
                Section::Identity,
                "spec",
                0,
                format!("the file does not hold its spec, {}", opening.spec.stream),
            );
            return Ok(found);
        };
        let has_arm = self.pack(opening)?.pack().arms().contains(&opening.arm);
        let executed = (has_arm && depth >= Depth::Execution)
            .then(|| packs::execute(spec.operation.clone(), episode));
        // An execution that gives the ending has compared the first record and folded the state.
        let ending = episode.entries.iter().rev().find_map(|entry| match &entry.fact {
            Fact::Ended(ending) => Some(ending.final_state_digest),
            _ => None,
        });
        if matches!(executed, Some(Ok(()))) && ending.is_some() {
            return Ok(Replayed { final_state_digest: ending, ..found });
        }
        let setting = spec.setting(&opening.scenario.scenario_id);
        if let Some(part) =
            setting.map_or(Some("scenario"), |setting| opening.departure_from(setting))
        {
            found.report(Section::Identity, part, 0, RunError::DepartsFromSpec(part));
            return Ok(found);
        }
        if !has_arm {
            found.report(Section::Identity, "arm", 0, "its pack has no such arm");
            return Ok(found);
        }
        if depth >= Depth::State {
            let digest =
                packs::fold_state(spec.operation.clone(), opening, &episode.entries)?.digest();
            found.final_state_digest = Some(digest);
            for entry in &episode.entries {
                if matches!(&entry.fact, Fact::Ended(ending) if ending.final_state_digest != digest)
                {
                    found.report(
                        Section::FinalState,
                        "final_state_digest",
                        entry.seq,
                        "the events give another state",
                    );
                }
            }
        }
        match executed {
            Some(Err(diverged @ RunError::Diverged(seq))) => {
                found.report(Section::Trajectory, "records", seq, diverged)
            }
            other => other.unwrap_or(Ok(()))?,
        }
        Ok(found)
    }

    /// The spec that `opening` names, if the archive holds it and it is one of that pack's.
    ///
    /// # Errors
    /// If this build lacks the pack, or the archive cannot be read.
    pub fn operation(&self, opening: &Opening) -> Result<Option<Arc<dyn Operation>>, Error> {
        Ok(self.spec(opening)?.map(|spec| spec.operation.clone()))
    }

    /// The assignment that the episode of `opening` began under, unless the archive lacks its spec.
    pub(crate) fn assignment(&self, opening: Opening) -> Result<Option<crate::Assignment>, Error> {
        let Some(operation) = self.operation(&opening)? else { return Ok(None) };
        Ok(Some(crate::Assignment::of(&self.pack(&opening)?, operation, opening)))
    }

    fn spec(&self, opening: &Opening) -> Result<Option<Arc<Restored>>, Error> {
        let Some(digest) = Document::digest_in(&opening.spec.stream) else { return Ok(None) };
        let pack = self.pack(opening)?;
        // `Err(None)` is a spec that is absent, which is not kept, as a writer may yet store it.
        let restore = || -> Result<_, Option<ReadError>> {
            let stream = self.archive.stream(&opening.spec.stream).map_err(Some)?;
            let document = stream.and_then(|stream| Document::read(&stream).ok());
            document.and_then(|it| pack.pack().restore(it).ok()).map(Restored::new).ok_or(None)
        };
        match self.documents.cached(&[digest, Digest::of(opening.pack.as_str())], restore) {
            Ok(spec) => Ok(Some(spec)),
            Err(unreadable) => unreadable.map_or(Ok(None), |error| Err(error.into())),
        }
    }
}
