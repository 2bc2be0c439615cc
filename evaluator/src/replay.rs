//! Folding a stored episode again under the engine that it pins.

use operatebench_ledger::json::{Canonical, JsonError};
use operatebench_projections::{Episode, Seal};
use serde::Serialize;

use crate::{Dimension, Grade, GradeError, Grader};

/// What the log gives, and how the stored grade differs from that.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replay {
    /// The grade that follows from the events.
    pub grade: Grade,
    /// Empty if the stored grade is byte for byte that one.
    pub differences: Vec<Difference>,
}

/// A part in which two grades differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// A dimension's name, or another key of the grade.
    pub field: String,
    /// That part of the stored grade, as JSON.
    pub recorded: String,
    /// That part of the grade that the events give, as JSON.
    pub replayed: String,
}

/// Grades `episode` again and compares the result with its seal.
///
/// # Errors
/// If it has no stored grade, pins an engine that `grader` lacks, or cannot be graded.
pub fn replay(grader: &dyn Grader, episode: &Episode) -> Result<Replay, GradeError> {
    let Some(Seal::Graded(stored)) = &episode.seal else { return Err(GradeError::Ungraded) };
    let (version, pinned) = (&episode.opening.engine_version, episode.opening.engine_digest);
    if episode.opening.grade_is_unverified() {
        return Err(GradeError::Unverified(version.clone()));
    }
    let engine = grader.engine(version)?;
    if engine.digest() != pinned {
        return Err(GradeError::EngineDigest { version: version.clone(), pinned });
    }
    let grade = grader.grade(engine, episode)?;
    Ok(Replay { differences: differences(stored, &grade)?, grade })
}

/// Where `stored` is not byte for byte the grade `given`.
pub(crate) fn differences(
    stored: &impl Serialize,
    given: &Grade,
) -> Result<Vec<Difference>, JsonError> {
    let (stored, replayed) = (Canonical::of(stored)?, Canonical::of(given)?);
    if replayed == stored {
        return Ok(Vec::new());
    }
    let mut differences = stored.decode().map(|stored| compare(&stored, given)).unwrap_or_default();
    if differences.is_empty() {
        differences.extend(differ("grade", &stored, &replayed));
    }
    Ok(differences)
}

pub(crate) fn differ<T: PartialEq + Serialize>(
    field: &str,
    recorded: &T,
    replayed: &T,
) -> Option<Difference> {
    let text = |part| serde_json::to_string(part).unwrap_or_default();
    (recorded != replayed).then(|| Difference {
        field: field.into(),
        recorded: text(recorded),
        replayed: text(replayed),
    })
}

fn compare(stored: &Grade, given: &Grade) -> Vec<Difference> {
    let overall = [
        differ("reliable", &stored.reliable, &given.reliable),
        differ(
            "legitimate_completion",
            &stored.legitimate_completion,
            &given.legitimate_completion,
        ),
        differ("terminal_outcome", &stored.terminal_outcome, &given.terminal_outcome),
        differ("human_load", &stored.human_load, &given.human_load),
        differ("common_outcome", &stored.common_outcome, &given.common_outcome),
    ];
    let dimension = |given: &Dimension| {
        differ(&format!("dimensions.{}", given.name), &stored.dimension(&given.name), &Some(given))
    };
    overall.into_iter().chain(given.dimensions.iter().map(dimension)).flatten().collect()
}
