//! What the read side of a pack supplies.

use operatebench_ledger::{Digest, Document, json::JsonError};
use operatebench_projections::{
    Episode, EpisodeError, Fact, PackId, Version,
    input::{InputError, Source},
    script::ScriptError,
};

use crate::{Engine, Expectation, Grade, Oracle, RateSources};

/// The default engine of a pack or a track that names no other.
pub(crate) const DEFAULT_ENGINE: &str = "1.0.0";

/// Grades the episodes of one pack.
pub trait Grader: Send + Sync {
    /// The pack.
    fn pack(&self) -> &str;

    /// Every engine that was ever released for it, oldest first.
    fn engines(&self) -> &[Engine];

    /// The engine that `document` holds, if its engines are files and this is one of them.
    ///
    /// # Errors
    /// If its script cannot be compiled.
    fn stored_engine(&self, _document: &Document) -> Result<Option<Engine>, GradeError> {
        Ok(None)
    }

    /// Grades `episode` from its entries. Its seal, if it has one, is not looked at.
    ///
    /// # Errors
    /// If the log is not that of a whole episode of this pack. Faults in it are findings.
    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError>;

    /// What a finding's code, a dimension or an engine's rule means, in one plain sentence.
    fn explain(&self, name: &str) -> Option<&str>;

    /// The text of the oracle for the pack's negative agents.
    fn builtin_oracle(&self) -> &str;

    /// Reads an oracle file.
    ///
    /// # Errors
    /// With the line and cause of what is wrong.
    fn load_oracle(&self, source: &Source, engine: &Engine) -> Result<Oracle, InputError> {
        Oracle::load(source, engine)
    }

    /// What a reference agent must score in `episode`, given the faults that its world forces.
    fn expect_of_reference(&self, _episode: &Episode) -> Expectation {
        Expectation::reliable()
    }

    /// Which of its findings under `engine` feed each rate of a report.
    fn rate_sources(&self, engine: &Engine) -> RateSources<'_> {
        RateSources::by_dimension(engine)
    }

    /// Whether `episode` had anything to recover from, and so counts in the rate of recovery: by
    /// default a message that did not arrive, or a count above zero in the dimension `recovery`.
    fn has_setback(&self, episode: &Episode, grade: &Grade) -> bool {
        let is_lost = |fact: &Fact| matches!(fact, Fact::Dispatched(it) if !it.delivered);
        let mut counts = grade.dimension("recovery").into_iter().flat_map(|it| it.counts.values());
        episode.entries.iter().any(|it| is_lost(&it.fact)) || counts.any(|count| *count > 0)
    }

    /// The engine `version`.
    ///
    /// # Errors
    /// If the pack has no such engine.
    fn engine(&self, version: &str) -> Result<&Engine, GradeError> {
        find_engine(self.pack(), self.engines(), version)
    }

    /// The engine that grades its new episodes unless another is named: 1.0.0, unless it says
    /// otherwise. Every command takes the default from here.
    ///
    /// # Errors
    /// If the pack does not have it.
    fn default_engine(&self) -> Result<&Engine, GradeError> {
        self.engine(DEFAULT_ENGINE)
    }
}

pub(crate) fn find_engine<'a>(
    pack: &str,
    engines: &'a [Engine],
    version: &str,
) -> Result<&'a Engine, GradeError> {
    engines.iter().find(|engine| *engine.version() == version).ok_or_else(|| {
        let known = engines.iter().map(|engine| engine.version().clone()).collect();
        GradeError::UnknownEngine { pack: pack.into(), version: version.into(), known }
    })
}

/// Why an episode or a trial gets no grade.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GradeError {
    /// This build has no such engine for the pack.
    #[error("there is no engine {version} for {pack}; it has {}", list(known))]
    UnknownEngine {
        /// The pack.
        pack: PackId,
        /// The engine that was asked for.
        version: Version,
        /// The engines that there are.
        known: Vec<Version>,
    },
    /// A correction names this evaluator, which is not simply an engine.
    #[error("this build cannot grade as {0}")]
    UnknownEvaluator(String),
    /// The episode was imported with a grade by this engine, which no build has.
    #[error(
        "its grade is unverified: it was carried over from an engine {0} that this build lacks"
    )]
    Unverified(Version),
    /// The episode pins an engine of a known version, but with other rules.
    #[error(
        "the episode pins engine {version} with the digest {pinned}, which is not that engine's"
    )]
    EngineDigest {
        /// The version.
        version: Version,
        /// The digest that the episode pins.
        pinned: Digest,
    },
    /// A trial does not fit its plan or suite, or the file lacks one of them.
    #[error("{0}")]
    Misfit(String),
    /// A trial was to be graded by a suite that is not a version of its own, which has this name.
    #[error("it belongs to `{0}`, and the suite is not a version of that")]
    OtherSuite(String),
    /// A suite asks something else of the system than the one that was run.
    #[error("the suite changes more than expectations, so run it instead: {0}")]
    OtherInputs(String),
    /// A document that grading needs is damaged or cannot be read.
    #[error("{0}")]
    Unreadable(String),
    /// A record of a trial makes no sense.
    #[error(transparent)]
    Malformed(#[from] EpisodeError),
    /// A rule file failed. That is its own fault, and no agent's.
    #[error(transparent)]
    Script(#[from] ScriptError),
    /// The log has no `episode.ended`.
    #[error("the episode has not ended")]
    Unfinished,
    /// The episode is not sealed with a grade.
    #[error("the episode has no grade")]
    Ungraded,
    /// A part of the log is not of the shape that the pack gives it.
    #[error("the log cannot be graded: {0}")]
    Misshapen(#[from] JsonError),
}

fn list(versions: &[Version]) -> String {
    versions.iter().map(Version::as_str).collect::<Vec<_>>().join(", ")
}
