//! Turning one of OperateBench's own run files into a sealed episode.

use std::sync::Arc;

use crate::{
    Error, Recorded, Registration,
    evaluator::{Difference, Grade, GradeError},
    ledger::Stream,
    packs::{Operation, StateFold},
    projections::{Episode, Opening, Seal, artifact::Artifact, maintenance::Spec},
};

impl Registration {
    /// Translates `artifact`, which was run with the spec `operation` of this pack, and grades it
    /// from the log. The same file gives the same records anywhere.
    ///
    /// If this build lacks the file's engine, the file's grade is sealed in, marked
    /// [unverified](Opening::grade_is_unverified).
    ///
    /// # Errors
    /// If the file contradicts itself or the spec, or states a grade that its events do not give.
    pub fn import(
        &self,
        artifact: &Artifact,
        operation: &Arc<dyn Operation>,
    ) -> Result<Recorded, Error> {
        match self.translate(artifact, operation)? {
            (recorded, unsupported) if unsupported.is_empty() => Ok(recorded),
            (_, unsupported) => Err(Error::UnsupportedGrade(unsupported)),
        }
    }

    /// The episode, and where the file's grade is not the one in its seal.
    pub(crate) fn translate(
        &self,
        artifact: &Artifact,
        operation: &Arc<dyn Operation>,
    ) -> Result<(Recorded, Vec<Difference>), Error> {
        let spec = Spec::restore(operation.document().clone()).map_err(GradeError::from)?;
        let engine = artifact.known_engine().map(|it| self.grader().engine(it)).transpose()?;
        let mut state = None;
        let translation =
            artifact.translate(&spec, engine.map(|it| it.digest()), |opening, log| {
                let start = || StateFold::new(operation.clone(), opening);
                state.get_or_insert_with(start).as_mut().ok()?.after(log).ok()
            })?;

        let mut stream = Stream::new(artifact.id().clone());
        let opening = &translation.opening;
        stream.append(Some(opening.scenario.starts_at), Opening::KIND, opening)?;
        for (name, note) in &translation.notes {
            stream.append(None, &format!("{}{name}", Episode::NOTE), note)?;
        }
        for (at, fact) in &translation.facts {
            stream.append(Some(*at), fact.kind(), fact)?;
        }
        let episode = Episode::decode(&stream)?;
        let stated = artifact.stated_grade();
        let grade = match engine {
            Some(engine) => self.grader().grade(engine, &episode)?,
            None => Grade::carried_over(stated, &episode)?,
        };
        stream.append(None, Seal::GRADED, &grade)?;
        let unsupported = grade.contradicts(stated);
        Ok((Recorded { stream, grade }, unsupported))
    }
}
