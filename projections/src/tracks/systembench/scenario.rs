//! One scenario of a suite.

use std::fmt::Display;

use serde::Serialize;

use super::Tag;
use crate::{
    ScenarioId,
    input::{Problem, unknown_name},
    pyjson::{Object, Value},
};

/// A task for a system, and what is expected of its answer.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Scenario {
    /// Limits, such as `max_latency_ms`.
    pub constraints: Object,
    /// What it is about, for people.
    pub description: Value,
    /// What evaluators hold the answer to. No system is shown it.
    pub expected: Object,
    /// Faults for the system to bring on itself; the runner injects nothing.
    pub failure_injection: Value,
    /// Its name within the suite.
    pub id: ScenarioId,
    /// What the system is given.
    pub input: Value,
    /// The slices that it belongs to.
    pub tags: Vec<Tag>,
    #[serde(skip)]
    place: (usize, Option<usize>),
    /// Whether its file gives it a key that the snapshot drops.
    #[serde(skip)]
    pub has_unknown_key: bool,
}

impl Scenario {
    /// The constraints that only evaluators read. A system is shown the others.
    const GRADING_CONSTRAINTS: [&str; 3] = ["content_threshold", "max_cost_usd", "max_latency_ms"];

    /// Says that something is wrong at `key`, such as `expected.contains`.
    pub fn problem(&self, key: &str, cause: impl Display) -> Problem {
        let line = match key.split_once('.') {
            Some(("expected", inner)) => self.expected.line(inner),
            Some(("constraints", inner)) => self.constraints.line(inner),
            _ => None,
        };
        let path = format!("scenarios[{}].{key}", self.place.0);
        Problem { line: line.or(self.place.1), path, cause: cause.to_string() }
    }

    /// The constraints that a system is shown, such as a budget of turns.
    pub(super) fn shown_constraints(&self) -> Object {
        let shown = self.constraints.iter().filter(|it| !Self::GRADING_CONSTRAINTS.contains(&it.0));
        shown.map(|(key, value)| (key, value.clone())).collect()
    }

    /// The first key for which a system is shown something else than in `other`.
    pub fn shown_difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            ("input", self.input != other.input),
            ("failure_injection", self.failure_injection != other.failure_injection),
            ("constraints", self.shown_constraints() != other.shown_constraints()),
        ];
        differences.into_iter().find_map(|(key, differs)| differs.then_some(key))
    }

    pub(super) fn read(index: usize, value: &Value, found: &mut Findings) -> Option<Self> {
        const KEYS: [&str; 7] =
            ["id", "description", "input", "expected", "constraints", "tags", "failure_injection"];
        let unknown_before = found.unknown.len();
        let mut fields = found.fields(format!("scenarios[{index}]"), value, &KEYS)?;
        let tags = match &value["tags"] {
            Value::Null => Some(Vec::new()),
            given => {
                let tags = given.as_array().and_then(|tags| {
                    tags.iter().map(|tag| tag.as_str().filter(|it| !it.is_empty())).collect()
                });
                fields.or_expected::<Vec<_>>("tags", tags, "a list of names, such as [\"smoke\"]")
            }
        };
        let (id, description, input) =
            (fields.name("id"), fields.required("description"), fields.required("input"));
        let (expected, constraints) = (fields.object("expected"), fields.object("constraints"));
        Some(Self {
            constraints: constraints?,
            description: description?.clone(),
            expected: expected?,
            failure_injection: fields.or_empty("failure_injection"),
            id: id?.into(),
            input: input?.clone(),
            tags: tags?.into_iter().map(Tag::from).collect(),
            place: (index, fields.members.line("id")),
            has_unknown_key: found.unknown.len() > unknown_before,
        })
    }
}

/// What reading a suite has found so far.
#[derive(Default)]
pub(super) struct Findings {
    pub errors: Vec<Problem>,
    pub unknown: Vec<UnknownKey>,
}

/// A key that the snapshot drops.
#[derive(Debug, Clone)]
pub(super) struct UnknownKey {
    pub name: String,
    /// The keys of its value, if that is an object.
    pub members: Vec<String>,
    pub problem: Problem,
}

/// An object of a suite file, being read.
pub(super) struct Fields<'a, 'f> {
    path: String,
    members: &'a Object,
    found: &'f mut Findings,
}

impl Findings {
    pub fn fields<'a>(
        &mut self,
        path: String,
        value: &'a Value,
        known: &[&str],
    ) -> Option<Fields<'a, '_>> {
        let Some(members) = value.as_object() else {
            self.errors.push(Problem { line: None, path, cause: value.instead_of("an object") });
            return None;
        };
        let fields = Fields { path, members, found: self };
        for (key, value) in members.iter().filter(|it| !known.contains(&it.0) && !is_own_key(it.0))
        {
            let problem = fields.problem(key, unknown_name("key", key, known.iter().copied()));
            let inner = value.as_object().into_iter().flat_map(Object::iter);
            let members = inner.map(|(name, _)| name.into()).collect();
            fields.found.unknown.push(UnknownKey { name: key.into(), members, problem });
        }
        Some(fields)
    }
}

/// Whether a suite's author has marked `key` as one that nothing is to read.
pub fn is_own_key(key: &str) -> bool {
    key.starts_with("x-")
}

impl<'a> Fields<'a, '_> {
    pub fn required(&mut self, key: &str) -> Option<&'a Value> {
        let value = self.members.get(key);
        self.or_expected(key, value, "a value")
    }

    pub fn name(&mut self, key: &str) -> Option<&'a str> {
        let text = self.members[key].as_str().filter(|text| (1..=4096).contains(&text.len()));
        self.or_expected(key, text, "text in quotes, of 1 to 4096 bytes")
    }

    pub fn or_empty(&self, key: &str) -> Value {
        self.members.get(key).cloned().unwrap_or(Object::new().into())
    }

    fn object(&mut self, key: &str) -> Option<Object> {
        match &self.members[key] {
            Value::Null => Some(Object::new()),
            given => self.or_expected(key, given.as_object().cloned(), "an object"),
        }
    }

    /// Notes an error at `key` unless it was `read`.
    pub fn or_expected<T>(&mut self, key: &str, read: Option<T>, wanted: &str) -> Option<T> {
        if read.is_none() {
            let cause = self.members.get(key).map(|given| given.instead_of(wanted));
            let problem = self.problem(key, cause.unwrap_or("this key is missing".into()));
            self.found.errors.push(problem);
        }
        read
    }

    fn problem(&self, key: &str, cause: String) -> Problem {
        let first = || self.members.iter().filter_map(|(key, _)| self.members.line(key)).min();
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        Problem { line: self.members.line(key).or_else(first), path, cause }
    }
}
