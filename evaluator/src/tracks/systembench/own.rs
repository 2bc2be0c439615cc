//! A run's own checks: rule files, which are derived again, and programs, whose verdicts are recorded.

use std::sync::Arc;

use operatebench_ledger::Stream;
use operatebench_projections::{
    pyjson::Value,
    script,
    suite::{Metric, Reply, Scenario, TraceEvent, Trial},
};

use super::Evaluation;
use crate::{Dimension, GradeError, Rules, View};

/// What a rule file sees of `trial`. A note of surplus may come later than its grade, and is left out.
pub(super) fn view(trial: &Trial, stream: &Stream, scenario: &Scenario) -> View {
    let shown = |value: Value| {
        serde_json::from_str::<script::Value>(&value.canonical()).unwrap_or_default()
    };
    let own = Value::of(scenario).as_object().cloned().unwrap_or_default();
    let event = |it: &TraceEvent| {
        script::Value::map([
            ("seq", (Reply::SEQ as i64).into()),
            ("at", it.timestamp.as_deref().into()),
            ("type", it.name.as_str().into()),
            ("actor", it.component.as_str().into()),
            ("payload", shown(it.attributes.clone().into())),
        ])
        .closed()
    };
    let more = [
        ("events", trial.result.events.iter().map(event).collect()),
        ("scenario", shown(own.with("scenario_id", scenario.id.as_str()).into())),
        ("result", shown(Value::of(&trial.result)).closed()),
        ("status", if trial.result.error.is_some() { "errored" } else { "answered" }.into()),
    ];
    View::of_trial(&trial.opening, stream, Reply::SEQ as usize + 1, more)
}

/// The recorded verdict of each of `judges`. A trial that none was asked about fails them all.
pub(super) fn recorded(judges: &[Metric], trial: &Trial) -> Result<Vec<Evaluation>, GradeError> {
    if !trial.verdicts.is_empty() && !trial.verdicts.iter().map(|it| &it.metric).eq(judges) {
        return Err(GradeError::Misfit("its verdicts are not by the programs of its plan".into()));
    }
    let each = judges.iter().enumerate().map(|(at, metric)| {
        let evaluation = match trial.verdicts.get(at) {
            Some(it) => Evaluation::new(it.passed, f64::from(it.score_ppm) / 1e6, &*it.explanation),
            None => Evaluation::new(false, 0.0, "There was no answer to judge."),
        };
        Evaluation { metric: metric.clone(), ..evaluation.evidence("recorded_not_derived", true) }
    });
    Ok(each.collect())
}

/// The dimensions of all `files`, each of which takes the place of an earlier one of its name.
pub(super) fn scripted(
    files: &[Arc<Rules>],
    view: &View,
) -> Result<Vec<(Evaluation, Dimension)>, GradeError> {
    let mut all: Vec<(Evaluation, Dimension)> = Vec::new();
    for rules in files {
        all.retain(|(_, earlier)| !rules.dimensions().contains(&earlier.name));
        for dimension in rules.grade(view)? {
            let codes = Value::from_iter(dimension.findings.iter().map(|it| it.code.as_str()));
            let evaluation = Evaluation::new(
                dimension.ok,
                u8::from(dimension.ok).into(),
                rules.told(&dimension),
            );
            let metric = dimension.name.as_str().into();
            all.push((Evaluation { metric, ..evaluation.evidence("codes", codes) }, dimension));
        }
    }
    Ok(all)
}
