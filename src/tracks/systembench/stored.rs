//! The runs that a ledger or a bundle holds.

use crate::{
    Error, Mismatch, Section,
    evaluator::{
        Grade, GradeError, Gradebook, Grading, RegradeError,
        suite::{Evaluators, Folded, Row, Rows, RunGrader, Standing},
        track::{Documents, Track},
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
    for id in crate::read::index::documents(archive, digits, &[Plan::START])? {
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
/// last graded by another suite or engine than the others.
pub fn report(
    archive: &Archive,
    plan: Digest,
    evaluators: &Evaluators,
    grades: Grades<'_>,
) -> Result<Folded, Error> {
    let documents = Documents::new(archive);
    let gradebook = Gradebook::open(archive)?;
    let planned = RunGrader::stored(&documents, plan, evaluators)?;
    let (count, mut grader) = (planned.run().trial_count(), planned.clone());
    let mut rows = Rows::of(planned.run());
    let mut common = None;
    let mut standing = Standing::default();
    let default = evaluators.default_engine()?;
    let [mut passed, mut passed_by_default, mut passed_originally] = [0; 3];
    let rank = |it: Grading<'_>| {
        evaluators.engines().iter().position(|engine| engine.version() == it.engine_version)
    };
    let unfit = |cause: String| Error::from(GradeError::Misfit(cause));
    for position in 0..count {
        let Some(stream) = archive.stream(&planned.run().trial_id(position))? else { continue };
        let trial = Subject::decode(&stream)?;
        let Some(history) = gradebook.history(trial.id(), &trial.label, &trial.last())? else {
            return Err(planned.assess(&stream).err().unwrap_or(GradeError::Ungraded).into());
        };
        let grading = match (grades, history.faults().first()) {
            (Grades::Original, _) => history.original(),
            (Grades::Effective(trusted), None) => history.effective(trusted),
            (_, Some(fault)) => return Err(RegradeError::History(fault.clone()).into()),
        };
        if common.get_or_insert_with(|| grading.evaluator.clone()) != grading.evaluator {
            return Err(unfit(
                "the run's trials were last graded by different suites, engines or rules; regrade all of it".into(),
            ));
        }
        let earlier = history.corrections().filter(|it| it.position < grading.position);
        let mut earlier = earlier.chain([history.original()]);
        let was_stricter = |it: Grading<'_>| {
            let is_overruled = it.position > 0 && grading.grade.reliable && !it.grade.reliable;
            is_overruled && !it.evaluator.rules().eq(grading.evaluator.rules())
        };
        standing.downgraded +=
            usize::from(earlier.any(|it| rank(it) > rank(grading) || was_stricter(it)));
        standing.superseded += usize::from(grading.superseded || !history.faults().is_empty());

        let engine = evaluators.find_engine(grading.engine_version)?;
        grader = planned.graded_as(&documents, engine, grading.evaluator)?;
        rows.add(position, row(&grader, &stream, Some(grading.grade))?);
        passed += usize::from(grading.grade.reliable);
        passed_originally += usize::from(history.original().grade.reliable);
        passed_by_default += usize::from(if engine == default {
            grading.grade.reliable
        } else {
            planned.graded_as(&documents, default, grading.evaluator)?.assess(&stream)?.1.passed()
        });
    }
    if rows.count() < count {
        let file = archive.path().display();
        let held = rows.count();
        return Err(unfit(format!(
            "{file} holds {held} of the run's {count} trials; `run --resume` plays the rest"
        )));
    }
    standing.passed_under_default_engine = Some(passed_by_default).filter(|it| *it != passed);
    standing.dead_checks = grader.dead_checks();
    standing.passed_originally = Some(passed_originally).filter(|it| *it != passed);
    Ok(grader.fold(rows)?.with_standing(standing))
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
