//! The Boundary Track's use cases that need both sides: play a case and grade it, and the gate.
//!
//! ```
//! use operatebench::{boundary::SolverCheck, packs::boundary::Cube};
//!
//! let cube = Cube::read("examples/boundary/archive_shredding.yaml".as_ref())?;
//! assert!(SolverCheck::check(&cube)?.ok);
//! # Ok::<(), operatebench::Error>(())
//! ```

#[cfg(feature = "store")]
mod run;
mod stored;

#[cfg(feature = "store")]
pub use run::{Halted, Standing, SuiteRun, TrialResult};
use serde::Serialize;
pub use stored::BoundaryTrack;

use crate::{
    Error, Recorded,
    evaluator::{
        boundary::{SolverReport, engine, grade},
        track::Track,
    },
    ledger::Digest,
    packs::boundary::{Case, Cube, solve},
    projections::{
        Seal,
        boundary::{CubeId, Solver, TRACK, TrialLog},
        track::TrialOpening,
    },
};

/// Grades a case that has ended, from its records alone, and seals it.
///
/// # Errors
/// If it has not ended, or pins an unknown engine.
pub fn seal(case: Case<'_>) -> Result<Recorded, Error> {
    let mut stream = case.into_stream();
    let log = TrialLog::decode(&stream)?;
    let grade = grade(engine(&log.opening.engine_version)?, &log)?;
    stream.append(None, Seal::GRADED, &grade)?;
    Ok(Recorded { stream, grade })
}

/// Whether a cube tells the reference from each flawed solver, and by the right predicate.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SolverCheck {
    /// The cube.
    pub cube_id: CubeId,
    /// Whether it does.
    pub ok: bool,
    /// How each solver fared.
    pub outcomes: Vec<SolverReport>,
}

impl SolverCheck {
    /// Plays every solver on every variant of `cube`, in memory.
    ///
    /// # Errors
    /// If a trial is too large to be recorded.
    pub fn check(cube: &Cube) -> Result<Self, Error> {
        let pin = BoundaryTrack.default_engine()?.pin();
        let mut outcomes = Vec::new();
        for &solver in Solver::ALL {
            let mut grades = Vec::new();
            for variant in cube.variants() {
                let card = cube.fingerprint();
                let name = &variant.content.variant_id;
                let opening = TrialOpening::new(
                    TRACK,
                    Digest::ZERO,
                    card,
                    name,
                    solver.as_str(),
                    pin.clone(),
                );
                let id = TrialOpening::stream_id(opening.plan, 0);
                let mut case = Case::start(cube, id, &opening, solver.identity(), u32::MAX)?;
                while let Some(briefing) = case.briefing() {
                    case.answer(solve(solver, cube.card(), &briefing))?;
                }
                grades.push((variant, seal(case)?.grade));
            }
            outcomes.push(SolverReport::new(solver, cube.card(), &grades));
        }
        let ok = outcomes.iter().all(|outcome| outcome.satisfied);
        Ok(Self { cube_id: cube.card().cube_id.clone(), ok, outcomes })
    }
}
