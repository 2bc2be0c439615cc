//! What a system answers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Text,
    input::unknown_name,
    pyjson::{self, AsGiven, Object, Value},
    track::Moment,
};

/// What a system did in one trial.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SystemResult {
    /// What it cost, in US dollars.
    pub cost_usd: f64,
    /// Why it failed. A trial with an error never passes.
    pub error: Option<String>,
    /// Its trace.
    pub events: Vec<TraceEvent>,
    /// How long it took. Zero stands for the time that the runner measured.
    pub latency_ms: f64,
    /// Whatever else it has to say.
    pub metadata: Object,
    /// Its answer.
    pub output: Value,
    /// Counts of tokens, by any names.
    pub token_usage: BTreeMap<Text, u64>,
}

/// One step of a trace.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TraceEvent {
    /// Its details.
    pub attributes: Object,
    /// The part of the system in which it happened.
    pub component: Text,
    /// What happened, such as `retrieval.failed`.
    pub name: Text,
    /// When, in ISO 8601. Without one it is given the end of its trial.
    pub timestamp: Option<String>,
}

/// How a system's answer is read. That decides grades, so each engine names one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// `token_usage` holds whole numbers and nothing else, and there is no `turn`.
    Strict,
    /// `token_usage` may be a provider's usage object, and `turn` may be echoed.
    AsMeant,
}

/// Whether `number` can be a latency or a cost. The upper limit keeps every total finite.
pub fn is_amount(number: f64) -> bool {
    (0.0..=1e15).contains(&number)
}

impl TraceEvent {
    /// The event `name`, without attributes or a time.
    pub fn new(name: &str, component: &str) -> Self {
        let name = name.into();
        let component = component.into();
        Self { attributes: Object::new(), component, name, timestamp: None }
    }

    fn read(value: Value) -> Result<Self, String> {
        let mut members = match value {
            Value::Text(name) if !name.is_empty() => return Ok(Self::new(&name, "system")),
            other => closed(other, &["name", "component", "timestamp", "attributes"])?,
        };
        let text = |key: &str| match &members[key] {
            Value::Null => Ok(None),
            Value::Text(text) if !text.is_empty() => Ok(Some(text.as_str())),
            other => Err(format!("{key}: {}", other.instead_of("text that is not empty"))),
        };
        let name = text("name")?.ok_or("the key `name` is missing")?;
        let event = Self::new(name, text("component")?.unwrap_or("system"));
        let timestamp = text("timestamp")?.map(String::from);
        Ok(Self { timestamp, attributes: object(&mut members, "attributes")?, ..event })
    }
}

impl SystemResult {
    /// A result with this output and nothing else.
    pub fn new(output: impl Into<Value>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    /// Reads a system's answer to the request `id`.
    ///
    /// # Errors
    /// With the key at fault, if it is no result, or is the answer to another request.
    pub fn parse(answer: &str, id: &str) -> Result<Self, String> {
        Self::read(answer, id, Reading::AsMeant)
    }

    pub(super) fn read(answer: &str, id: &str, reading: Reading) -> Result<Self, String> {
        const KEYS: [&str; 8] = [
            "output",
            "events",
            "latency_ms",
            "cost_usd",
            "token_usage",
            "error",
            "metadata",
            "id",
        ];
        let mut answer = Value::parse(answer).map_err(|error| error.cause)?;
        if let (Value::Object(members), Reading::AsMeant) = (&mut answer, reading) {
            members.remove("turn");
        }
        let mut members = closed(answer, &KEYS)?;
        if !members["id"].is_null() && members["id"].as_str() != Some(id) {
            return Err(format!("id: {}", members["id"].instead_of(id)));
        }
        let amount = |key: &str| match &members[key] {
            Value::Null => Ok(0.0),
            given => (given.as_f64().filter(|number| is_amount(*number)))
                .ok_or_else(|| format!("{key}: {}", given.instead_of("a number from 0 to 1e15"))),
        };
        let (cost_usd, latency_ms) = (amount("cost_usd")?, amount("latency_ms")?);
        let error = match &members["error"] {
            Value::Null => None,
            // Readers of a report disagree on whether an empty error is one.
            Value::Text(text) if text.is_empty() => Some("an error without a message".into()),
            Value::Text(text) => Some(text.to_string()),
            other => return Err(format!("error: {}", other.instead_of("text or null"))),
        };
        let events = match members.remove("events").unwrap_or_default() {
            Value::Null => Vec::new(),
            Value::Array(events) => (events.into_iter().enumerate())
                .map(|(at, it)| TraceEvent::read(it).map_err(|why| format!("events[{at}]: {why}")))
                .collect::<Result<_, _>>()?,
            other => return Err(format!("events: {}", other.instead_of("a list"))),
        };
        let count = |(name, count): (&str, &Value)| match count.as_integer() {
            Some(count) if !name.is_empty() => Ok((name.into(), count)),
            _ => Err(format!("token_usage.{name}: {}", count.instead_of("a named whole number"))),
        };
        let tokens = match (object(&mut members, "token_usage")?, reading) {
            (usage, Reading::AsMeant) => counts(&usage),
            (counts, Reading::Strict) => counts,
        };
        Ok(Self {
            cost_usd,
            error,
            events,
            latency_ms,
            metadata: object(&mut members, "metadata")?,
            output: members.remove("output").unwrap_or_default(),
            token_usage: tokens.iter().map(count).collect::<Result<_, _>>()?,
        })
    }

    /// The answer that stands for this result. It keeps the order of the output's keys, which
    /// shows in the text that terms are looked for in.
    pub fn answer(&self) -> String {
        #[derive(Serialize)]
        struct Answer<'a> {
            output: AsGiven<'a>,
            events: &'a [TraceEvent],
            latency_ms: f64,
            cost_usd: f64,
            token_usage: &'a BTreeMap<Text, u64>,
            error: Option<&'a str>,
            metadata: &'a Object,
        }
        // Written as it is, a number that is not finite would be null, and pass for zero.
        let refusable = |amount: f64| if amount.is_finite() { amount } else { -1.0 };
        pyjson::compact(&Answer {
            output: AsGiven(&self.output),
            events: &self.events,
            latency_ms: refusable(self.latency_ms),
            cost_usd: refusable(self.cost_usd),
            token_usage: &self.token_usage,
            error: self.error.as_deref(),
            metadata: &self.metadata,
        })
    }

    /// Fills in the times that the system left to the runner.
    pub(super) fn timed(mut self, elapsed_ns: u64, end: Moment) -> Self {
        if self.latency_ms == 0.0 {
            self.latency_ms = elapsed_ns as f64 / 1e6;
        }
        let mut written = None;
        for event in self.events.iter_mut().filter(|event| event.timestamp.is_none()) {
            event.timestamp = Some(written.get_or_insert_with(|| end.to_string()).clone());
        }
        self
    }
}

/// The counts in a provider's usage object. Reports add them up, so its details, which repeat
/// parts of them, are left out, and its total counts only for what they do not explain.
fn counts(usage: &Object) -> Object {
    let mut counts = Object::new();
    for (name, value) in usage.iter() {
        match *value {
            Value::Float(count) if count.fract() == 0.0 && count.abs() < 1e15 => {
                counts = counts.with(name, Value::Int(count as i64));
            }
            Value::Int(_) | Value::BigInt(_) => counts = counts.with(name, value.clone()),
            _ => {}
        }
    }
    if ["prompt_tokens", "input_tokens"].iter().any(|name| counts.get(name).is_some()) {
        let total = counts.remove("total_tokens").and_then(|it| it.as_integer::<i64>());
        let parts = counts.iter().filter_map(|(_, it)| it.as_integer::<i64>());
        let parts = parts.fold(0, i64::saturating_add);
        if let Some(rest @ 1..) = total.map(|total| total.saturating_sub(parts)) {
            counts = counts.with("other_tokens", Value::Int(rest));
        }
    }
    counts
}

/// A misspelt `cost_usd` would otherwise be a cost of nothing.
fn closed(value: Value, known: &[&str]) -> Result<Object, String> {
    let Value::Object(members) = value else { return Err(value.instead_of("a JSON object")) };
    let unknown = members.iter().find(|(key, _)| !known.contains(key));
    match unknown.map(|(key, _)| unknown_name("key", key, known.iter().copied())) {
        Some(cause) => Err(cause),
        None => Ok(members),
    }
}

fn object(members: &mut Object, key: &str) -> Result<Object, String> {
    match members.remove(key).unwrap_or_default() {
        Value::Null => Ok(Object::new()),
        Value::Object(inner) => Ok(inner),
        other => Err(format!("{key}: {}", other.instead_of("an object"))),
    }
}
