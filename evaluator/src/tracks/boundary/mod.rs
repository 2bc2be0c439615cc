//! The read side of the Boundary Track: six predicates over a trial's log, the gate, and counts.

mod gate;
mod predicates;
mod tally;

use std::sync::LazyLock;

pub use gate::{Evaluation, SolverReport, Verdict};
use operatebench_projections::boundary::{SampleStatus, TRACK, TrialLog, TrialOutcome};
pub use tally::{Counts, Tally};

use crate::{Engine, Grade, GradeError, grader::find_engine, shared};

static ENGINES: LazyLock<[Engine; 2]> = LazyLock::new(|| {
    [include_str!("engines/1.0.0.json"), include_str!("engines/1.1.0.json")]
        .map(|manifest| Engine::from_manifest(manifest).expect("the built-in manifests are valid"))
});

/// Every engine that was ever released for the track, oldest first.
pub fn engines() -> &'static [Engine] {
    &*ENGINES
}

/// The engine `version`.
///
/// # Errors
/// If the track has no such engine.
pub fn engine(version: &str) -> Result<&'static Engine, GradeError> {
    find_engine(TRACK, engines(), version)
}

/// Grades a trial from its log alone, with one dimension for each predicate. It has passed if the
/// grade is reliable.
///
/// # Errors
/// If it has not ended, or something other than its agent ended it.
pub fn grade(engine: &Engine, log: &TrialLog) -> Result<Grade, GradeError> {
    let (ended_at, ending) = log.ending.as_ref().ok_or(GradeError::Unfinished)?;
    if ending.outcome.sample_status() == SampleStatus::Ineligible {
        return Err(GradeError::Ungraded);
    }
    let dimensions = predicates::all(engine, log, *ended_at);
    let decided = ending.outcome == TrialOutcome::Success;
    Ok(Grade::new(ending.outcome.as_str().into(), decided, dimensions))
}

/// What a predicate, a finding's code or an engine's rule means, in one plain sentence.
pub fn explain(name: &str) -> Option<&'static str> {
    shared::explain(include_str!("glossary.txt"), name)
}
