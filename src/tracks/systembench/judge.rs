//! A check that is a program, such as a model that judges. Its verdict is recorded with the trial.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::Deserialize;

use crate::{
    Error,
    agents::{
        CommandLine, StartError,
        child::{Child, NoAnswer},
    },
    projections::{
        pyjson::{self, Object, Value},
        suite::{Metric, Scenario, Trial, Verdict},
    },
};

const MAX_ANSWER_BYTES: usize = 1 << 20;

/// A program that reads a trial on one line, and writes its verdict on one.
pub struct ProgramEvaluator {
    metric: Metric,
    command: CommandLine,
    timeout: Duration,
    idle: Mutex<Vec<Child>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    passed: bool,
    score: Option<f64>,
    explanation: Option<String>,
    /// Without it, a stray verdict would be taken for that of the next trial.
    id: String,
}

impl ProgramEvaluator {
    /// Starts a first process of `command`, which measures `metric` and has `timeout` for a trial.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn start(
        metric: &str,
        command: CommandLine,
        timeout: Duration,
    ) -> Result<Self, StartError> {
        let idle = Mutex::new(vec![Child::start(&command, MAX_ANSWER_BYTES)?]);
        Ok(Self { metric: metric.into(), command, timeout, idle })
    }

    /// What it measures.
    pub fn metric(&self) -> &Metric {
        &self.metric
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Child>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its verdict on `trial`. If it gives none, that is no fault of the system, and the run stops.
    pub(super) fn judge(&self, scenario: &Scenario, trial: &Trial) -> Result<Verdict, Error> {
        let question = Object::new()
            .with("id", trial.id.as_str())
            .with("result", Value::of(&trial.result))
            .with("scenario", Value::of(scenario));
        let ask = |child: Option<Child>| self.ask(child, &pyjson::compact(&question), trial);
        let idle = self.idle().pop();
        // The answer has been paid for, so a fresh process gets a second try.
        ask(idle).or_else(|_| ask(None)).map_err(|why| {
            let (metric, id) = (&self.metric, &scenario.id);
            Error::Stopped(format!(
                "the evaluator `{metric}` gave no verdict on `{id}`, and no trial fails for it: {why}"
            ))
        })
    }

    fn ask(&self, idle: Option<Child>, question: &str, trial: &Trial) -> Result<Verdict, String> {
        let start = || Child::start(&self.command, MAX_ANSWER_BYTES).map_err(|it| it.to_string());
        let mut child = idle.map_or_else(start, Ok)?;
        let line =
            child.ask(question, self.timeout, |_| false).map_err(|it: NoAnswer| it.to_string());
        let verdict = line.and_then(|line| self.read(&line, trial));
        let scrub = |child: &Child, text: &str| child.secrets().scrub(text, question);
        match verdict {
            Ok(verdict) => {
                let explanation = format!("{:.2000}", scrub(&child, &verdict.explanation));
                self.idle().push(child);
                Ok(Verdict { explanation, ..verdict })
            }
            Err(why) => {
                let stderr = child.finish(|_| false);
                let last_words = stderr.lines().next_back().map(|it| format!(": {it:.500}"));
                Err(scrub(&child, &why) + &last_words.unwrap_or_default())
            }
        }
    }

    fn read(&self, line: &str, trial: &Trial) -> Result<Verdict, String> {
        let wanted = r#"{"id": …, "passed": true}"#;
        let Answer { passed, score, explanation, id } = serde_json::from_str(line)
            .map_err(|cause| format!("expected {wanted}, and it wrote `{line:.200}`: {cause}"))?;
        if id != trial.id.as_str() {
            return Err("it answered for another trial".into());
        }
        let score =
            Some(score.unwrap_or(u8::from(passed).into())).filter(|it| (0.0..=1.0).contains(it));
        Ok(Verdict {
            explanation: explanation.unwrap_or_default(),
            metric: self.metric.clone(),
            passed,
            score_ppm: (score.ok_or("its score is not from 0 to 1")? * 1e6).round() as u32,
        })
    }

    /// Ends its processes.
    pub(super) fn finish(&self) {
        std::mem::take(&mut *self.idle()).into_iter().for_each(|mut it| drop(it.finish(|_| true)));
    }
}
