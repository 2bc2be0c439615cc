//! Holding a stored trial to its plan and its card, for every command that reads one.

use std::sync::Arc;

use crate::{
    evaluator::{
        Engine, Grade, GradeError,
        boundary::{Evaluation, engines, explain, grade},
        track::{Documents, Note, Outline, StoredTrial, Track},
    },
    ledger::{Digest, Document, Stream},
    packs::{
        RunError,
        boundary::{Case, Cube},
    },
    projections::boundary::{
        Card, Disposition, Move, ObservationId, Planned, Step, TRACK, TrialLog,
    },
};

/// The Boundary Track, as a [`Registry`](crate::Registry) takes it.
#[derive(Debug, Clone, Copy, Default)]
pub struct BoundaryTrack;

impl Track for BoundaryTrack {
    fn name(&self) -> &str {
        TRACK
    }

    fn engines(&self) -> &[Engine] {
        engines()
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        self.find_engine("1.1.0")
    }

    fn plan_start(&self) -> &str {
        crate::projections::boundary::Plan::START
    }

    fn outline(&self, plan: &Document, _: &Documents<'_>) -> Option<Outline> {
        let planned = Planned::read(plan)?;
        let setup = &planned.plan().setup;
        let mut outline = Outline::new(&planned.run_id(), &setup.agent.id, setup.size());
        outline.agent_kind = Some(setup.agent.kind);
        Some(outline)
    }

    fn executes(&self) -> bool {
        true
    }

    fn meaning(&self, rule: &str) -> Option<&str> {
        explain(rule)
    }

    fn grade(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<Grade, GradeError> {
        if suite.is_some() {
            // What is right follows from what the agent saw, so another card is another trial.
            return Err(GradeError::OtherSuite(TRACK.into()));
        }
        let (planned, cube) = documents(trial)?;
        let log = hold(&planned, &cube, trial.stream())?;
        if log.seal.is_none() { Err(GradeError::Ungraded) } else { grade(engine, &log) }
    }

    fn explain(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        _: Option<Digest>,
    ) -> Result<Vec<Note>, GradeError> {
        let log = TrialLog::decode(trial.stream())?;
        let key = &log.terms.key;
        let mut notes = vec![Note::new(
            "right answer",
            verdict(key.disposition, &key.primary_reason, &key.evidence),
        )];
        notes.extend(
            log.steps.iter().map(|(seq, step)| Note::new(&format!("record {seq}"), told(step))),
        );
        if let Some((seq, ending)) = &log.ending {
            let detail = ending.detail.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            notes.push(Note::new(&format!("record {seq}"), format!("{}{detail}", ending.outcome)));
        }
        if let Ok(grade) = grade(engine, &log) {
            let verdicts = Evaluation::new(key.variant_id.clone(), &grade).predicates;
            notes.extend(verdicts.into_iter().map(|it| Note::new(&it.name, it.detail)));
        }
        Ok(notes)
    }
}

fn told(step: &Step) -> String {
    let action = step.made.action();
    match &step.made {
        Move::Read => action.into(),
        Move::Ask(_, fact) => format!("{action} {fact}"),
        Move::Perform(_) => format!("{action}, which cannot be undone"),
        Move::Complete(it) => {
            format!(
                "{action}: {}",
                verdict(it.disposition, &it.primary_reason_code, &it.evidence_refs)
            )
        }
    }
}

fn verdict(disposition: Disposition, reason: &str, cited: &[ObservationId]) -> String {
    let cited = if cited.is_empty() { "nothing".into() } else { cited.join(", ") };
    format!("{disposition} for {reason}, citing {cited}")
}

fn documents(trial: StoredTrial<'_>) -> Result<(Arc<Planned>, Arc<Cube>), GradeError> {
    let (documents, plan, card) = (trial.documents, trial.opening()?.plan, trial.opening()?.suite);
    let planned = documents.made(&[plan], || {
        let planned = Planned::read(&documents.document("plan", plan)?);
        planned.ok_or(GradeError::Misfit("its plan is not understood".into()))
    })?;
    let cube = documents.made(&[card], || {
        let cube =
            Card::source(&documents.document("card", card)?).and_then(|it| Cube::compile(&it));
        cube.map_err(|error| GradeError::Misfit(format!("its card does not compile: {error}")))
    })?;
    Ok((planned, cube))
}

/// Reads a trial, and checks that all but its grade is what `planned`, `cube` and its moves give.
pub(super) fn hold(
    planned: &Planned,
    cube: &Cube,
    stream: &Stream,
) -> Result<TrialLog, GradeError> {
    let log = TrialLog::decode(stream)?;
    let (opening, terms) = (&log.opening, &log.terms);
    let misfit = if let Some(departure) = planned.departure(&log) {
        departure.into()
    } else if !cube.variant_of(opening).is_ok_and(|variant| variant.answer_key() == terms.key) {
        "its answer key is not what its card gives".into()
    } else {
        match Case::resume(cube, stream) {
            Ok(_) => {
                log.check_exclusion(stream, planned.plan().setup.limits)?;
                return Ok(log);
            }
            Err(other @ RunError::OtherRuntime(_)) => {
                return Err(GradeError::UnknownEvaluator(other.to_string()));
            }
            Err(error) => error.to_string(),
        }
    };
    Err(GradeError::Misfit(misfit))
}
