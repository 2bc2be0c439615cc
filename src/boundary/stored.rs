//! Holding a stored trial to its plan and its card.

use crate::{
    Error,
    evaluator::{
        Grade, GradeError,
        boundary::{engine, grade},
    },
    ledger::{Stream, json::Canonical},
    packs::boundary::{Case, Cube},
    projections::{
        Seal,
        boundary::{Planned, TrialLog},
        track::TrialOpening,
    },
};

/// Reads a trial, and checks that its name and its first two records are what `planned` and
/// `cube` give.
fn fit(planned: &Planned, cube: &Cube, stream: &Stream) -> Result<TrialLog, GradeError> {
    let (log, setup) = (TrialLog::decode(stream)?, &planned.plan().setup);
    let (opening, terms) = (&log.opening, &log.terms);
    let is_planned = planned.position(opening).is_some_and(|at| {
        TrialOpening::stream_id(opening.plan, at) == log.id
            && planned.opening(at, opening.started_at_us).as_ref() == Some(opening)
    });
    let misfit = if !is_planned {
        "its name and first record are not what its plan gives"
    } else if terms.agent != setup.agent || terms.max_turns != setup.limits.turns() {
        "its agent and its turns are not what its plan gives"
    } else if !cube.variant_of(opening).is_ok_and(|variant| variant.answer_key() == terms.key) {
        "its answer key is not what its card gives"
    } else {
        return Ok(log);
    };
    Err(GradeError::Misfit(misfit.into()))
}

/// Replays a sealed trial in full, and gives its grade unless it is excluded.
pub(super) fn check(
    planned: &Planned,
    cube: &Cube,
    stream: &Stream,
) -> Result<(TrialLog, Option<Grade>), Error> {
    let log = fit(planned, cube, stream)?;
    Case::resume(cube, stream)?;
    let Some(Seal::Graded(stored)) = &log.seal else { return Ok((log, None)) };
    let grade = grade(engine(&log.opening.engine_version)?, &log)?;
    if Canonical::of(&grade).map_err(GradeError::from)? != *stored {
        let cause = format!("the grade of {} does not follow from its steps", log.id);
        return Err(GradeError::Misfit(cause).into());
    }
    Ok((log, Some(grade)))
}
