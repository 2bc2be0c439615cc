//! Traces as JSON Lines.

use std::io::{self, Write};

use serde::Serialize;

use crate::{
    ledger::StreamId,
    packs::suite::EventSink,
    projections::{
        ScenarioId, Text,
        pyjson::{self, Object},
        suite::{TraceEvent, Trial},
    },
};

/// Writes each event of a trial on a line, and then the runner's own `trial.finished`.
#[derive(Debug)]
pub struct JsonLinesSink<W>(W);

#[derive(Serialize)]
struct Line<'a> {
    run_id: &'a Text,
    trial_id: &'a StreamId,
    scenario_id: &'a ScenarioId,
    trial: u32,
    #[serde(flatten)]
    event: &'a TraceEvent,
}

impl<W: Write> JsonLinesSink<W> {
    /// Writes to `out`.
    pub fn new(out: W) -> Self {
        Self(out)
    }
}

/// How a trial ended, in the terms that every sink gives.
pub(super) fn outcome(Trial { result, .. }: &Trial, passed: bool) -> Object {
    Object::new()
        .with("cost_usd", result.cost_usd)
        .with("error", result.error.as_deref())
        .with("latency_ms", result.latency_ms)
        .with("passed", passed)
}

impl<W: Write> EventSink for JsonLinesSink<W> {
    fn record(&mut self, trial: &Trial, passed: bool) -> io::Result<()> {
        let mut end = TraceEvent::new("trial.finished", "runner");
        (end.attributes, end.timestamp) =
            (outcome(trial, passed), Some(trial.ended_at.to_string()));
        let opening = &trial.opening;
        trial.result.events.iter().chain([&end]).try_for_each(|event| {
            let (run_id, scenario_id) = (&opening.run_id, &opening.scenario_id);
            let line =
                Line { run_id, trial_id: &trial.id, scenario_id, trial: opening.trial, event };
            writeln!(self.0, "{}", pyjson::compact(&line))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
