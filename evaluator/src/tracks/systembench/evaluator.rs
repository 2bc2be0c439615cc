//! What an evaluator of suite trials supplies.

use std::fmt::Display;

use operatebench_projections::{
    pyjson::{Object, Value},
    suite::{Metric, Scenario, Suite, SystemResult},
};
use serde::Serialize;

/// Judges one respect of a trial. It must give the same evaluation whenever it is asked, because
/// verifying a trial asks it again.
pub trait Evaluator: Send + Sync {
    /// What it measures: lower-case words with `_` between them.
    fn metric(&self) -> &str;

    /// The keys of a scenario that it reads, such as `expected.contains`.
    fn keys(&self) -> &[&str];

    /// Judges `result`, which may have an error.
    ///
    /// # Errors
    /// If the scenario's keys make no sense to it. That trial fails, and the run goes on.
    fn evaluate(&self, scenario: &Scenario, result: &SystemResult) -> Result<Evaluation, Misfit>;

    /// Looks at a scenario before any system is called.
    ///
    /// # Errors
    /// If its keys make no sense. The suite is then refused.
    fn check(&self, _scenario: &Scenario) -> Result<(), Misfit> {
        Ok(())
    }

    /// Whether it grades `suite` without being named: by default, if it reads no key or a scenario
    /// has one that it reads.
    fn is_needed_by(&self, suite: &Suite) -> bool {
        self.keys().is_empty() || suite.scenarios().iter().any(|it| has_any(it, self.keys()))
    }
}

/// The value of a key such as `expected.contains`.
pub(super) fn lookup<'a>(scenario: &'a Scenario, key: &str) -> Option<&'a Value> {
    match key.split_once('.')? {
        ("expected", inner) => scenario.expected.get(inner),
        ("constraints", inner) => scenario.constraints.get(inner),
        _ => None,
    }
}

pub(super) fn has_any(scenario: &Scenario, keys: &[&str]) -> bool {
    keys.iter().any(|key| lookup(scenario, key).is_some())
}

/// A key of a scenario that an evaluator cannot use.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct Misfit {
    pub(super) key: String,
    pub(super) cause: String,
}

impl Misfit {
    /// Says what is wrong with `key`, such as `expected.contains`.
    pub fn new(key: &str, cause: impl Display) -> Self {
        Self { key: key.into(), cause: cause.to_string() }
    }
}

/// One evaluator's judgement of one trial.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// What it rests on.
    pub evidence: Object,
    /// A sentence for people.
    pub explanation: String,
    /// Its evaluator's metric, which is filled in for it.
    pub metric: Metric,
    /// Whether the trial passes in this respect.
    pub passed: bool,
    /// From 0 to 1. Anything else fails the trial.
    pub score: f64,
}

impl Evaluation {
    /// A judgement without evidence.
    pub fn new(passed: bool, score: f64, explanation: impl Into<String>) -> Self {
        let explanation = explanation.into();
        Self { evidence: Object::new(), explanation, metric: "".into(), passed, score }
    }

    /// Adds to its evidence.
    #[must_use]
    pub fn evidence(self, key: &str, value: impl Into<Value>) -> Self {
        Self { evidence: self.evidence.with(key, value), ..self }
    }
}
