//! SystemBench as a track.

use std::{path::Path, sync::Arc};

use operatebench_ledger::{Digest, Document};
use operatebench_projections::{
    input::InputError,
    pyjson::{Value, compact},
    suite::{Suite, TRACK},
};

use super::{Evaluators, RunGrader, builtin, grader::stored_run, own};
use crate::{
    Engine, Grade, GradeError, Rules, View,
    track::{Documents, Note, Outline, StoredTrial, Track},
};

impl Track for Evaluators {
    fn name(&self) -> &str {
        TRACK
    }

    fn engines(&self) -> &[Engine] {
        &*builtin::ENGINES
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        Ok(Self::engine())
    }

    fn meaning(&self, rule: &str) -> Option<&str> {
        builtin::meaning(rule)
    }

    fn grade(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<Grade, GradeError> {
        let grader = RunGrader::stored(trial.documents, trial.opening()?.plan, self)?;
        let grader = grader.regraded(trial.documents, engine, suite)?;
        Ok(grader.assess(trial.stream())?.1.grade())
    }

    fn explain(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<Vec<Note>, GradeError> {
        let grader = RunGrader::stored(trial.documents, trial.opening()?.plan, self)?;
        let grader = grader.regraded(trial.documents, engine, suite)?;
        let (trial, assessment) = grader.assess(trial.stream())?;
        let result = &trial.result;
        let own = grader.run().suite();
        let input = own.position(&trial.opening.scenario_id).map(|at| &own.scenarios()[at].input);
        let events = Value::from_iter(result.events.iter().map(|event| event.name.as_str()));
        let facts = [
            ("input", input.map(Value::canonical), input.map(compact)),
            ("output", Some(result.output.canonical()), Some(compact(&result.output))),
            ("error", result.error.clone(), None),
            (
                "events",
                events.is_truthy().then(|| events.canonical()),
                Some(compact(&result.events)),
            ),
            ("took", Some(format!("{:.2} ms and ${}", result.latency_ms, result.cost_usd)), None),
        ];
        let reasons = assessment.evaluations().iter().map(|it| {
            let evidence =
                if it.passed { String::new() } else { format!(" {}", compact(&it.evidence)) };
            let is_recorded = grader.panel().judges().contains(&it.metric);
            let told = match is_recorded {
                true => format!("Recorded, not derived. {}", it.explanation),
                false => format!("{}{evidence}", it.explanation),
            };
            (it.metric.as_str(), Some(told), Some(compact(&it.evidence)))
        });
        let note = |(subject, text, json): (&str, Option<String>, _)| {
            Some(Note { json, ..Note::new(subject, text?) })
        };
        Ok(facts.into_iter().chain(reasons).filter_map(note).collect())
    }

    fn view(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        suite: Option<Digest>,
    ) -> Result<View, GradeError> {
        let grader = RunGrader::stored(trial.documents, trial.opening()?.plan, self)?;
        let grader = grader.regraded(trial.documents, engine, suite)?;
        let (read, scenario) = grader.read(trial.stream())?;
        Ok(own::view(&read, trial.stream(), scenario))
    }

    fn planned_rules(&self, trial: StoredTrial<'_>) -> Result<Vec<Arc<Rules>>, GradeError> {
        Ok(RunGrader::stored(trial.documents, trial.opening()?.plan, self)?.panel().rules().into())
    }

    fn plan_start(&self) -> &str {
        operatebench_projections::suite::Plan::START
    }

    fn outline(&self, plan: &Document, documents: &Documents<'_>) -> Option<Outline> {
        let run = stored_run(documents, plan).ok()?;
        let system = run.plan().system_identity();
        let outline = Outline::new(run.run_id(), system.name, run.trial_count());
        let recorded_dimensions = run.plan().judges.iter().map(|it| it.as_str().into()).collect();
        Some(Outline { agent_kind: system.agent_kind, recorded_dimensions, ..outline })
    }

    fn load_suite(&self, path: &Path) -> Option<Result<(Document, Vec<String>), InputError>> {
        Some(Suite::read(path).and_then(|suite| {
            let warnings = suite.error(self.needed_by(&suite).check(&suite)?).to_string();
            Ok((suite.document(), warnings.lines().map(String::from).collect()))
        }))
    }
}
