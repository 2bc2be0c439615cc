//! Traces in the JSON encoding of the OpenTelemetry protocol.

use std::io;

use super::sinks::outcome;
use crate::{
    ledger::Digest,
    packs::suite::EventSink,
    projections::{
        pyjson::{Object, Value},
        suite::{TRACK, TraceEvent, Trial},
        track::Moment,
    },
};

const SPAN_KIND_CLIENT: u32 = 3;
const STATUS_OK: u32 = 1;
const STATUS_ERROR: u32 = 2;
/// As many spans as OpenTelemetry's own exporters put in a request.
const BATCH: usize = 512;

/// Makes each trial a trace of one span, whose events are the system's.
#[derive(Debug)]
pub struct OtlpSink<F> {
    send: F,
    system: String,
    spans: Vec<Value>,
}

impl<F: FnMut(&str) -> io::Result<()>> OtlpSink<F> {
    /// Gives `send` each `ExportTraceServiceRequest`, as one line of JSON.
    pub fn new(send: F) -> Self {
        Self { send, system: String::new(), spans: Vec::new() }
    }
}

impl<F: FnMut(&str) -> io::Result<()>> EventSink for OtlpSink<F> {
    fn record(&mut self, trial: &Trial, passed: bool) -> io::Result<()> {
        self.system = trial.opening.system.to_string();
        self.spans.push(span(trial, passed).into());
        if self.spans.len() == BATCH { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        }
        let scope = Object::new().with("name", TRACK).with("version", env!("CARGO_PKG_VERSION"));
        let spans = Object::new()
            .with("scope", scope)
            .with("spans", Value::from_iter(self.spans.drain(..)));
        let service = attributes("", &Object::new().with("service.name", self.system.as_str()));
        let resource = Object::new()
            .with("resource", Object::new().with("attributes", service))
            .with("scopeSpans", Value::from_iter([spans]));
        (self.send)(
            &Value::from(Object::new().with("resourceSpans", Value::from_iter([resource])))
                .canonical(),
        )
    }
}

fn span(trial: &Trial, passed: bool) -> Object {
    let (opening, ids) = (&trial.opening, Digest::of(trial.id.as_str()).to_string());
    let about = outcome(trial, passed)
        .with("run_id", opening.run_id.as_str())
        .with("scenario_id", opening.scenario_id.as_str())
        .with("trial", opening.trial)
        .with("trial_id", trial.id.as_str());
    let status = match (passed, trial.result.error.as_deref()) {
        (true, _) => Object::new().with("code", STATUS_OK),
        (false, error) => Object::new()
            .with("code", STATUS_ERROR)
            .with("message", error.unwrap_or("an evaluator failed")),
    };
    let event = |event: &TraceEvent| {
        let time = event.timestamp.as_deref().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        let details =
            event.attributes.clone().with("systembench.component", event.component.as_str());
        Object::new()
            .with("attributes", attributes("", &details))
            .with("name", event.name.as_str())
            .with(
                "timeUnixNano",
                nanoseconds(time.map_or(trial.ended_at, |it| Moment(it.as_microsecond()))),
            )
    };
    Object::new()
        .with("attributes", attributes("systembench.", &about))
        .with("endTimeUnixNano", nanoseconds(trial.ended_at))
        .with("events", Value::from_iter(trial.result.events.iter().map(event)))
        .with("kind", SPAN_KIND_CLIENT)
        .with("name", opening.scenario_id.as_str())
        .with("spanId", &ids[32..48])
        .with("startTimeUnixNano", nanoseconds(opening.started_at_us))
        .with("status", status)
        .with("traceId", &ids[..32])
}

/// The encoding writes 64-bit integers as text.
fn nanoseconds(Moment(micros): Moment) -> String {
    u64::try_from(micros).unwrap_or(0).saturating_mul(1000).to_string()
}

fn attributes(prefix: &str, members: &Object) -> Value {
    let present = members.iter().filter(|(_, value)| !value.is_null());
    present
        .map(|(key, it)| Object::new().with("key", format!("{prefix}{key}")).with("value", any(it)))
        .collect()
}

fn any(value: &Value) -> Object {
    let values = |values: Value| Object::new().with("values", values).into();
    let (kind, value) = match value {
        Value::Bool(_) => ("boolValue", value.clone()),
        Value::Int(number) => ("intValue", number.to_string().into()),
        Value::Float(_) => ("doubleValue", value.clone()),
        Value::Text(text) | Value::BigInt(text) => ("stringValue", text.as_str().into()),
        Value::Array(items) => ("arrayValue", values(items.iter().map(any).collect())),
        Value::Object(members) => ("kvlistValue", values(attributes("", members))),
        _ => return Object::new(),
    };
    Object::new().with(kind, value)
}
