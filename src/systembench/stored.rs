//! The runs that a ledger or a bundle holds.

use crate::{
    Error, Mismatch, Section,
    evaluator::{
        Grade, GradeError, Gradebook, RegradeError,
        suite::{Evaluators, Folded, Row, RunGrader},
        track::Shelf,
    },
    ledger::{Archive, Digest, Document, PublicKey, ReadError, Stream},
    projections::{Seal, suite::Plan, track::Subject},
};

/// Which grades a report is to give.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Grades<'a> {
    /// Those in the trials' seals.
    Original,
    /// Those of their latest corrections. With any keys, only corrections that they signed count.
    Effective(&'a [PublicKey]),
}

/// The plans in `archive` whose digests start with the hex `digits`, oldest first.
///
/// # Errors
/// If it cannot be read.
pub fn plans(archive: &Archive, digits: &str) -> Result<Vec<(Digest, Plan)>, ReadError> {
    let mut plans = Vec::new();
    for (id, _) in archive.heads_in_order(&format!("{}{digits}", Document::PREFIX))? {
        let document = archive.stream(&id)?.and_then(|stream| Document::read(&stream).ok());
        plans.extend(document.and_then(|it| Some((it.digest(), Plan::read(&it)?))));
    }
    Ok(plans)
}

/// Folds the report of the stored run whose plan has the digest `plan`. Every grade is derived
/// again, and no system is asked.
///
/// # Errors
/// If a trial is missing, has a faulty correction or a grade that does not follow from it, or was
/// last graded by another suite than the others.
pub fn report(
    archive: &Archive,
    plan: Digest,
    evaluators: &Evaluators,
    grades: Grades<'_>,
) -> Result<Folded, Error> {
    refold(archive, plan, evaluators, grades).map(|(folded, _)| folded)
}

/// The [`report`], and how many of its grades have a later correction.
pub(crate) fn refold(
    archive: &Archive,
    plan: Digest,
    evaluators: &Evaluators,
    grades: Grades<'_>,
) -> Result<(Folded, usize), Error> {
    let (shelf, gradebook) = (Shelf::new(archive), Gradebook::open(archive)?);
    let mut grader = RunGrader::stored(&shelf, plan, None, evaluators)?;
    let (count, mut rows, mut common) = (grader.run().trial_count(), Vec::new(), None);
    let unfit = |cause: String| Error::from(GradeError::Misfit(cause));
    let mut superseded = 0;
    for position in 0..count {
        let Some(stream) = archive.stream(&grader.run().trial_id(position))? else { continue };
        let trial = Subject::decode(&stream)?;
        let history = gradebook.history(trial.id(), &trial.label, &trial.last())?;
        let history = history.ok_or(GradeError::Ungraded)?;
        let grading = match (grades, history.faults().first()) {
            (Grades::Original, _) => history.original(),
            (Grades::Effective(trusted), None) => history.effective(trusted),
            (_, Some(fault)) => return Err(RegradeError::History(fault.clone()).into()),
        };
        superseded += usize::from(grading.superseded);
        let suite = grading.evaluator.suite();
        if *common.get_or_insert(suite) != suite {
            return Err(unfit(
                "the run's trials were last graded by different suites; regrade all of it".into(),
            ));
        }
        grader = RunGrader::stored(&shelf, plan, suite, evaluators)?;
        rows.push(row(&grader, &stream, Some(grading.grade))?);
    }
    if rows.len() < count {
        let (file, held) = (archive.path().display(), rows.len());
        return Err(unfit(format!(
            "{file} holds {held} of the run's {count} trials; `run --resume` plays the rest"
        )));
    }
    Ok((grader.fold(rows)?, superseded))
}

/// The trial in `stream`, if `grader` gives it the grade that is `stated`, or else the one in its seal.
pub(super) fn row(
    grader: &RunGrader,
    stream: &Stream,
    stated: Option<&Grade>,
) -> Result<Row, Error> {
    let (trial, assessment) = grader.assess(stream)?;
    let sealed =
        || if let Some(Seal::Graded(sealed)) = &trial.seal { sealed.decode().ok() } else { None };
    if stated.cloned().or_else(sealed) == Some(assessment.grade()) {
        return Ok(Row::new(&trial, &assessment));
    }
    Err(Error::Replay(Mismatch {
        section: Section::Evaluation,
        field: trial.id.to_string(),
        seq: stream.head().count - 1,
        detail: "its grade is not the one that its answer gives".into(),
    }))
}
