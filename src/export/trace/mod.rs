//! Episodes in other tools' formats. These are views: only a bundle can be verified.

mod atif;
mod spans;
mod turns;

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::{
    Origin,
    evaluator::{Grade, Grading},
    ledger::Stream,
    projections::{Episode, ModelSettings},
    read::overview::State,
};

/// A format for the course of whole episodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trace {
    /// Harbor's trajectories, one a line.
    Atif,
    /// One OTLP/JSON request, with a trace for each episode.
    Otlp,
}

/// An episode, and its grades, which follow from it.
pub(crate) struct Subject<'a> {
    pub stream: &'a Stream,
    pub episode: &'a Episode,
    /// Where its spec comes from.
    pub origin: Origin,
    /// The grade that counts.
    pub grading: Option<Grading<'a>>,
}

impl Trace {
    /// What each file that is written in this format begins with.
    pub fn signature(self) -> &'static str {
        match self {
            Self::Atif => r#"{"schema_version":"ATIF-"#,
            Self::Otlp => r#"{"resourceSpans":["#,
        }
    }

    /// Writes the episode at `index`, counted from 0.
    pub fn write(self, out: &mut dyn Write, index: usize, subject: &Subject<'_>) -> io::Result<()> {
        match self {
            Self::Atif => {
                serde_json::to_writer(&mut *out, &atif::trajectory(subject))?;
                writeln!(out)
            }
            Self::Otlp => {
                let before = if index == 0 { self.signature() } else { "," };
                write!(out, "{before}{}", spans::resource_spans(subject))
            }
        }
    }

    /// Ends a file that has at least one episode.
    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Atif => Ok(()),
            Self::Otlp => writeln!(out, "]}}"),
        }
    }
}

impl Subject<'_> {
    pub fn grade(&self) -> Option<&Grade> {
        self.grading.map(|grading| grading.grade)
    }

    fn model(&self) -> Option<ModelSettings> {
        ModelSettings::of(self.stream)
    }

    /// What it is and how it ended, as flat keys. What does not apply is null.
    fn summary(&self) -> Value {
        let (opening, grading) = (&self.episode.opening, self.grading);
        json!({
            "pack_id": opening.pack,
            "operation_id": opening.operation.operation_id,
            "spec_digest_sha256": opening.operation.spec_digest_sha256,
            "spec_origin": self.origin.kind(),
            "scripted": self.origin.scripted,
            "scenario_id": opening.scenario.scenario_id,
            "agent_kind": opening.agent.kind,
            "imported": opening.is_imported(),
            "head": self.episode.head.hash,
            "state": State::of(self.episode.seal.as_ref()),
            "exclusion": self.episode.exclusion().map(|why| &why.code),
            "engine_version": grading.map(|it| it.engine_version),
            "corrected": grading.map(|it| it.correction.is_some()),
            "superseded": grading.map(|it| it.superseded),
            "provisional": grading.map(|it| it.provisional),
            "unverified": grading.map(|it| it.unverified),
            "status": grading.map(|it| &it.grade.terminal_outcome),
            "reliable": self.grade().and_then(Grade::reliability),
            "failed_dimensions": grading.map(|it| it.grade.failed_dimensions()),
            "finding_codes": grading.map(|it| it.grade.finding_codes()),
        })
    }
}
