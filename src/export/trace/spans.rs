//! Episodes as OpenTelemetry traces, by its conventions for generative AI.

use serde_json::{Value, json};

use super::{
    Subject,
    turns::{self, Answer, Turn},
};
use crate::{
    export::otlp::{Event, Kind, Span},
    ledger::Digest,
    projections::{Call, ModelSettings, NanoUsd, Spend},
};

const NANOS_PER_MS: u64 = 1_000_000;

/// The spans of one episode so far.
struct Trace<'a> {
    subject: &'a Subject<'a>,
    model: Option<ModelSettings>,
    /// The wall clock in nanoseconds. Only calls move it by a measured time.
    now: u64,
    spans: Vec<Span>,
    events: Vec<Event>,
}

pub(super) fn spans(subject: &Subject<'_>) -> Vec<Span> {
    let opening = &subject.episode.opening;
    let began = opening.recorded_at.unwrap_or(opening.scenario.starts_at).unix_seconds();
    let began = u64::try_from(began).unwrap_or(0).saturating_mul(1000 * NANOS_PER_MS);
    let mut trace = Trace {
        subject,
        model: subject.model(),
        now: began,
        spans: Vec::new(),
        events: Vec::new(),
    };
    let (turns, unanswered) = turns::of(subject);
    for turn in &turns {
        match turn {
            Turn::Answered(answer) => trace.answer(answer),
            Turn::Woken(entry, event) => trace.event(
                "operatebench.wake",
                json!({
                    "operatebench.seq": entry.seq,
                    "operatebench.simulated_time": entry.at,
                    "operatebench.event_type": event.map(|event| &event.event_type),
                }),
            ),
        }
    }
    unanswered.iter().for_each(|(seq, call)| trace.call(*seq, call));
    trace.root(began);
    trace.spans
}

/// The conventions name a provider, whichever of its APIs was called.
fn provider(settings: &ModelSettings) -> &str {
    settings.api.split_once('-').map_or(&settings.api, |(provider, _)| provider)
}

impl Trace<'_> {
    fn answer(&mut self, answer: &Answer<'_>) {
        answer.calls.iter().for_each(|(seq, call)| self.call(*seq, call));
        let seq = answer.entry.seq;
        let started = self.now;
        // A microsecond each keeps the answers in order in a viewer.
        self.now = self.now.saturating_add(1000);
        let about = json!({
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": answer.tool,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": format!("call_{seq}"),
            "gen_ai.tool.call.arguments": answer.arguments.to_string(),
            "gen_ai.tool.call.result": answer.result.to_string(),
            "operatebench.simulated_time": answer.entry.at,
            "error.type": answer.refused_with,
        });
        self.span(seq, format!("execute_tool {}", answer.tool), Kind::Internal, started, about);
    }

    fn call(&mut self, seq: u64, call: &Call) {
        let started = self.now.max(call.sent_at_ms.saturating_mul(NANOS_PER_MS));
        self.now = started.saturating_add(call.latency_ms.saturating_mul(NANOS_PER_MS));
        let model = self.model.as_ref();
        let name = model.map_or("ask".into(), |settings| format!("chat {}", settings.model));
        let about = json!({
            "gen_ai.operation.name": model.map(|_| "chat"),
            "gen_ai.provider.name": model.map(provider),
            "gen_ai.request.model": model.map(|settings| &settings.model),
            "gen_ai.response.model": call.model,
            "gen_ai.response.finish_reasons": call.finish_reason.as_ref().map(|reason| [reason]),
            "gen_ai.usage.input_tokens": call.usage.input_tokens,
            "gen_ai.usage.output_tokens": call.usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": call.usage.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": call.usage.cache_write_tokens,
            "operatebench.cost_usd": call.usage.cost_nano_usd.map(NanoUsd::dollars),
            "operatebench.request_digest": call.request_digest,
            "error.type": call.fault,
        });
        self.span(seq, name, Kind::Client, started, about);
    }

    fn root(&mut self, began: u64) {
        let Subject { stream, episode, .. } = self.subject;
        let dimensions = self.subject.grade().into_iter().flat_map(|grade| &grade.dimensions);
        for dimension in dimensions {
            let codes: Vec<_> = dimension.findings.iter().map(|it| it.code.as_str()).collect();
            let result = json!({
                "gen_ai.evaluation.name": dimension.name,
                "gen_ai.evaluation.score.value": f64::from(dimension.ok),
                "gen_ai.evaluation.score.label": if dimension.ok { "pass" } else { "fail" },
                "gen_ai.evaluation.explanation": (!codes.is_empty()).then(|| codes.join(", ")),
            });
            self.event("gen_ai.evaluation.result", result);
        }
        let agent = &episode.opening.agent.id;
        let summary = self.subject.summary();
        let usage = Spend::of(stream).map(|spend| spend.usage).unwrap_or_default();
        let mut about = json!({
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": self.model.as_ref().map_or("operatebench", provider),
            "gen_ai.request.model": self.model.as_ref().map(|settings| &settings.model),
            "gen_ai.agent.name": agent,
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "error.type": summary["exclusion"],
        });
        for (key, value) in summary.as_object().into_iter().flatten() {
            about[format!("operatebench.{key}")] = value.clone();
        }
        self.span(0, format!("invoke_agent {agent}"), Kind::Internal, began, about);
        self.spans.rotate_right(1);
        self.spans[0].events = std::mem::take(&mut self.events);
    }

    /// Adds the span of the record `seq`, which ends now. That of record 0 is the root.
    fn span(&mut self, seq: u64, name: String, kind: Kind, started: u64, mut about: Value) {
        let episode = &self.subject.episode.id;
        let id = |of: String, digits| Digest::of(of).to_string()[..digits].to_owned();
        let span_id = |seq: u64| id(format!("{episode}#{seq}"), 16);
        let failed = !about["error.type"].is_null();
        about["gen_ai.conversation.id"] = json!(episode);
        about["operatebench.seq"] = seq.into();
        self.spans.push(Span {
            trace_id: id(episode.to_string(), 32),
            id: span_id(seq),
            parent_id: (seq > 0).then(|| span_id(0)),
            name,
            kind,
            start: started,
            end: self.now,
            attributes: about,
            events: Vec::new(),
            status: failed.then_some(Err(None)),
        });
    }

    fn event(&mut self, name: &str, attributes: Value) {
        self.events.push(Event { name: name.into(), time: self.now, attributes });
    }
}
