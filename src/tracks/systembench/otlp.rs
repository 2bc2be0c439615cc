//! Trials as OpenTelemetry traces.

use std::io;

use serde_json::{Value, json};

use super::sinks::outcome;
use crate::{
    export::otlp::{Event, Kind, Requests, Span},
    ledger::Digest,
    packs::suite::EventSink,
    projections::{
        pyjson,
        suite::{TRACK, TraceEvent, Trial},
        track::Moment,
    },
};

/// As many spans as OpenTelemetry's own exporters put in a request.
const BATCH: usize = 512;

/// Makes each trial a trace of one span, whose events are the system's.
#[derive(Debug)]
pub struct OtlpSink<F> {
    send: F,
    system: String,
    spans: Vec<Span>,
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
        self.spans.push(span(trial, passed));
        if self.spans.len() == BATCH { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        }
        let mut requests = Requests::default();
        let full = requests.add(&self.system, TRACK, std::mem::take(&mut self.spans));
        full.into_iter().chain(requests.take()).try_for_each(|request| (self.send)(&request))
    }
}

fn span(trial: &Trial, passed: bool) -> Span {
    let opening = &trial.opening;
    let ids = Digest::of(trial.id.as_str()).to_string();
    let about = outcome(trial, passed)
        .with("run_id", opening.run_id.as_str())
        .with("scenario_id", opening.scenario_id.as_str())
        .with("trial", opening.trial)
        .with("trial_id", trial.id.as_str());
    let about = about.iter().map(|(key, value)| (format!("systembench.{key}"), attribute(value)));
    let error = trial.result.error.as_deref().unwrap_or("an evaluator failed");
    let event = |event: &TraceEvent| {
        let time = event.timestamp.as_deref().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        let details =
            event.attributes.clone().with("systembench.component", event.component.as_str());
        Event {
            name: event.name.to_string(),
            time: nanoseconds(time.map_or(trial.ended_at, |it| Moment(it.as_microsecond()))),
            attributes: attribute(&details.into()),
        }
    };
    Span {
        trace_id: ids[..32].into(),
        id: ids[32..48].into(),
        parent_id: None,
        name: opening.scenario_id.to_string(),
        kind: Kind::Client,
        start: nanoseconds(opening.started_at_us),
        end: nanoseconds(trial.ended_at),
        attributes: about.collect(),
        events: trial.result.events.iter().map(event).collect(),
        status: Some(if passed { Ok(()) } else { Err(Some(error.into())) }),
    }
}

fn nanoseconds(Moment(micros): Moment) -> u64 {
    u64::try_from(micros).unwrap_or(0).saturating_mul(1000)
}

/// An integer beyond the protocol's 64 bits becomes text, and so keeps its digits.
fn attribute(value: &pyjson::Value) -> Value {
    match value {
        pyjson::Value::BigInt(digits) => digits.as_str().into(),
        pyjson::Value::Array(items) => items.iter().map(attribute).collect(),
        pyjson::Value::Object(members) => {
            members.iter().map(|(key, value)| (key, attribute(value))).collect()
        }
        scalar => json!(scalar),
    }
}
