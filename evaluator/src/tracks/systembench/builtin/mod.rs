//! The built-in evaluators.

mod citations;
mod compiled;
mod content;
mod idle;
mod limits;
mod matching;
mod reading;
mod schema;
#[cfg(test)]
mod tests;
mod trace;

use std::sync::LazyLock;

pub(super) use idle::{Idle, why_idle};
use operatebench_projections::{
    input::unknown_name,
    pyjson::Value,
    suite::{Metric, Reading, Scenario, Suite, SystemResult},
};

use super::{
    Evaluation, Evaluator, Misfit,
    evaluator::{has_any, lookup},
};
use crate::{Engine, stats::rate};

type Judged = Result<Evaluation, Misfit>;

#[derive(Clone, Copy)]
pub(super) struct Builtin {
    metric: &'static str,
    keys: &'static [&'static str],
    judge: fn(&Scenario, &SystemResult) -> Judged,
}

/// The first four grade every suite, because SystemBench's accounting fingerprint names them.
pub(super) const ALL: [Builtin; 14] = [
    content::REQUIRED_TERMS,
    limits::LATENCY,
    limits::COST,
    trace::REQUIRED_EVENTS,
    content::EXACT_MATCH,
    citations::GROUNDEDNESS,
    trace::TOOL_CALLS,
    content::FORBIDDEN,
    trace::FORBIDDEN,
    matching::WHOLE_WORDS,
    matching::PATTERNS,
    matching::PARTIAL_MATCH,
    matching::NEAR_NUMBERS,
    schema::JSON_SCHEMA,
];

/// Every engine that was ever released, oldest first.
pub(super) static ENGINES: LazyLock<[Engine; 2]> = LazyLock::new(|| {
    [include_str!("1.0.0.json"), include_str!("1.1.0.json")]
        .map(|manifest| Engine::from_manifest(manifest).expect("the built-in manifests are valid"))
});

const TERMS_MATCH_AS_READ: &str = "forbidden_terms_match_as_read";
const RESULTS_ARE_READ_AS_MEANT: &str = "results_are_read_as_meant";

/// What a rule of an engine means.
pub(super) fn meaning(rule: &str) -> Option<&'static str> {
    match rule {
        TERMS_MATCH_AS_READ => Some(
            "A forbidden term is found in any text that reads the same, whatever its Unicode form.",
        ),
        RESULTS_ARE_READ_AS_MEANT => {
            Some("A result may echo its turn, and carry a provider's usage object as it is.")
        }
        _ => None,
    }
}

/// How `engine` reads a system's answers.
pub(super) fn reading(engine: &Engine) -> Reading {
    if engine.applies(RESULTS_ARE_READ_AS_MEANT) { Reading::AsMeant } else { Reading::Strict }
}

/// The evaluator of `metric` under `engine`, if engines differ in it.
pub(super) fn variant(metric: &str, engine: &Engine) -> Option<Builtin> {
    (metric == content::FORBIDDEN.metric).then(|| match engine.applies(TERMS_MATCH_AS_READ) {
        true => content::FORBIDDEN,
        false => content::FORBIDDEN_AS_SPELT,
    })
}

/// Whether `metrics` and `key` are SystemBench's own evaluators, and the key that it leaves unchecked.
pub(super) fn is_as_systembench(metrics: &[Metric], key: &str) -> bool {
    key == content::OUTPUT
        && metrics.iter().map(Metric::as_str).eq(ALL[..4].iter().map(|it| it.metric))
}

/// Whether `metric` judges what an answer took, and not whether it is right.
pub(super) fn is_limit(metric: &str) -> bool {
    metric == limits::LATENCY.metric || metric == limits::COST.metric
}

impl Evaluator for Builtin {
    fn metric(&self) -> &str {
        self.metric
    }

    fn keys(&self) -> &[&str] {
        self.keys
    }

    fn evaluate(&self, scenario: &Scenario, result: &SystemResult) -> Judged {
        (self.judge)(scenario, result)
    }

    /// A built-in reads all its keys whatever the result, so any result shows their faults.
    fn check(&self, scenario: &Scenario) -> Result<(), Misfit> {
        self.evaluate(scenario, &SystemResult::default()).map(drop)
    }

    fn is_needed_by(&self, suite: &Suite) -> bool {
        ALL[..4].iter().any(|always| always.metric == self.metric)
            || suite.scenarios().iter().any(|scenario| has_any(scenario, self.keys))
    }
}

/// The value of `key`, unless it is absent or null.
fn given<'a>(scenario: &'a Scenario, key: &str) -> Option<&'a Value> {
    lookup(scenario, key).filter(|value| !value.is_null())
}

fn list<'a>(scenario: &'a Scenario, key: &str) -> Result<&'a [Value], Misfit> {
    given(scenario, key).map_or(Ok(&[]), |value| {
        value.as_array().ok_or_else(|| Misfit::new(key, value.instead_of("a list in [ ]")))
    })
}

fn names<'a>(scenario: &'a Scenario, key: &str) -> Result<Vec<&'a str>, Misfit> {
    let name = |it: &'a Value| it.as_str().ok_or_else(|| Misfit::new(key, it.instead_of("a name")));
    list(scenario, key)?.iter().map(name).collect()
}

/// A number from 0 to `most`, which may be given in quotes.
fn number(scenario: &Scenario, key: &str, most: f64) -> Result<Option<f64>, Misfit> {
    let Some(value) = given(scenario, key) else { return Ok(None) };
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(number) if (0.0..=most).contains(&number) => Ok(Some(number)),
        _ if most < f64::MAX => {
            Err(Misfit::new(key, value.instead_of(&format!("a number from 0 to {most}"))))
        }
        _ => Err(Misfit::new(key, value.instead_of("a number, 0 or more"))),
    }
}

/// Refuses an object under `key` that has other keys than the `known`.
fn closed(key: &str, value: &Value, known: &[&str]) -> Result<(), Misfit> {
    let mut keys = value.as_object().into_iter().flat_map(|members| members.iter());
    match keys.find(|(name, _)| !known.contains(name)) {
        Some((name, _)) => Err(Misfit::new(key, unknown_name("key", name, known.iter().copied()))),
        None => Ok(()),
    }
}

/// The share of `whole` that is `part`; all of it, if nothing was asked.
fn share(part: usize, whole: usize) -> f64 {
    rate(part, whole).unwrap_or(1.0)
}

/// Passes with a score of 1 or fails with 0, and says one thing or the other.
fn all_or_nothing(passed: bool, [if_so, if_not]: [&str; 2]) -> Evaluation {
    Evaluation::new(passed, u8::from(passed).into(), if passed { if_so } else { if_not })
}

/// What counts as the same value.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// Python's `==`, by which 1, 1.0 and true are the same.
    Python,
    /// 1 and 1.0 are the same, and an object may have more keys than were expected.
    Covering,
}

impl Likeness {
    fn holds(self, expected: &Value, actual: &Value) -> bool {
        match (expected, actual) {
            (Value::Array(expected), Value::Array(actual)) => {
                expected.len() == actual.len()
                    && expected.iter().zip(actual).all(|(a, b)| self.holds(a, b))
            }
            (Value::Object(expected), Value::Object(actual)) => {
                let has = |(key, value)| actual.get(key).is_some_and(|it| self.holds(value, it));
                (self == Self::Covering || expected.iter().len() == actual.iter().len())
                    && expected.iter().all(has)
            }
            (Value::Bool(flag), other) | (other, Value::Bool(flag)) if self == Self::Python => {
                *other == Value::Bool(*flag) || other.as_f64() == Some(u8::from(*flag).into())
            }
            (Value::Float(float), whole @ (Value::Int(_) | Value::BigInt(_)))
            | (whole @ (Value::Int(_) | Value::BigInt(_)), Value::Float(float)) => {
                float.fract() == 0.0 && format!("{:.0}", float + 0.0) == whole.to_string()
            }
            _ => expected == actual,
        }
    }
}
