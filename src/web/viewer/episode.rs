//! One episode: its records, and what only its pack's code can say about them.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::json;

use super::{Reply, Viewer, missing, unanswerable};
use crate::{
    Checked, Reader, Replayer,
    corrections::Envelope,
    evaluator::{GradeHistory, HistoryFault},
    ledger::{Archive, Stream},
    packs::{self, Operation, Run},
    projections::Episode,
};

#[derive(Serialize)]
struct Shown<'a> {
    /// The records as they are hashed, so that the page reads what the audit page would.
    records: Vec<&'a str>,
    corrections: Vec<Corrected<'a>>,
    faults: &'a [HistoryFault],
    /// Why its grade is not final.
    doubt: Option<&'static str>,
    glossary: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
struct Corrected<'a> {
    position: usize,
    envelope: &'a Envelope,
    /// Whether a trusted key signed the correction; `None` unless keys were passed.
    trusted: Option<bool>,
}

impl Viewer {
    pub(super) fn episode(&self, archive: &Archive, id: &str) -> Result<Reply, Reply> {
        let stream = stream(archive, id)?;
        let reader = Reader::new(&self.registry, archive)?;
        let Checked { subject, history } = reader.check_despite_faults(&stream)?;
        subject.episode().ok_or_else(|| no_episode(id))?;
        let trusted = &self.trust.keys;
        let corrections = history.iter().flat_map(|it| it.corrections()).filter_map(|grading| {
            let correction = grading.correction?;
            let is_trusted = trusted.contains(correction.signer());
            Some(Corrected {
                position: grading.position,
                envelope: correction.envelope(),
                trusted: (!trusted.is_empty()).then_some(is_trusted),
            })
        });
        let effective = history.as_ref().map(|history| history.effective(trusted));
        let glossary = reader.replayer().glossary(&subject, effective.map(|it| it.evaluator));
        let grade = effective.map(|it| it.grade);
        let names = grade.iter().flat_map(|it| &it.dimensions).flat_map(|dimension| {
            dimension.findings.iter().map(|it| it.code.as_str()).chain([dimension.name.as_str()])
        });
        Ok(Reply::json(&Shown {
            records: stream.records().map(|record| record.text()).collect(),
            corrections: corrections.collect(),
            faults: history.as_ref().map_or(&[][..], GradeHistory::faults),
            doubt: (history.as_ref().filter(|it| it.effective(trusted).provisional))
                .map(|_| "A bundle of proofs can hide the corrections of any grade."),
            glossary: names.filter_map(|name| Some((name, glossary.explain(name)?))).collect(),
        }))
    }

    /// The pack's state after the record `seq`.
    pub(super) fn state(&self, archive: &Archive, id: &str, seq: &str) -> Result<Reply, Reply> {
        let (stream, episode) = load(archive, id)?;
        let seq = position(&stream, seq)?;
        let operation = self.operation(archive, &episode)?;
        let entries = &episode.entries[..episode.entries.partition_point(|it| it.seq <= seq)];
        let state =
            packs::fold_state(operation, &episode.opening, entries).map_err(unanswerable)?;
        exactly(&state)
    }

    /// The observation that the record `seq` answers.
    pub(super) fn observation(
        &self,
        archive: &Archive,
        id: &str,
        seq: &str,
    ) -> Result<Reply, Reply> {
        let (stream, episode) = load(archive, id)?;
        let seq = position(&stream, seq)?;
        let no_answer = || missing(format_args!("answer of the agent in record {seq}"));
        episode.entry(seq).and_then(|it| it.fact.decision()).ok_or_else(no_answer)?;
        let mut before = Stream::new(episode.id.clone());
        for record in stream.records().take_while(|record| record.seq() < seq) {
            before.push(record.text().as_bytes()).map_err(unanswerable)?;
        }
        let run = Run::resume(self.operation(archive, &episode)?, before).map_err(unanswerable)?;
        exactly(&run.observation().ok_or_else(no_answer)?)
    }

    fn operation(&self, archive: &Archive, episode: &Episode) -> Result<Arc<dyn Operation>, Reply> {
        let operation = Replayer::new(&self.registry, archive).operation(&episode.opening)?;
        operation.ok_or_else(|| unanswerable("the file does not hold this episode's spec"))
    }
}

/// How many records an episode has by now.
pub(super) fn head(archive: &Archive, id: &str) -> Result<Reply, Reply> {
    let head = archive.head(&id.parse().map_err(|_| no_episode(id))?)?;
    Ok(Reply::json(&json!({ "count": head.ok_or_else(|| no_episode(id))?.count })))
}

/// `value` as JSON text in a string, which the page parses without rounding large integers.
fn exactly(value: &impl Serialize) -> Result<Reply, Reply> {
    Ok(Reply::json(&json!({ "json": serde_json::to_string(value).map_err(unanswerable)? })))
}

fn stream(archive: &Archive, id: &str) -> Result<Stream, Reply> {
    archive.stream(&id.parse().map_err(|_| no_episode(id))?)?.ok_or_else(|| no_episode(id))
}

fn load(archive: &Archive, id: &str) -> Result<(Stream, Episode), Reply> {
    let stream = stream(archive, id)?;
    let episode = Episode::decode(&stream).map_err(unanswerable)?;
    Ok((stream, episode))
}

fn no_episode(id: &str) -> Reply {
    missing(format_args!("episode {id} in this file"))
}

fn position(stream: &Stream, seq: &str) -> Result<u64, Reply> {
    let found = seq.parse().ok().filter(|seq| *seq < stream.head().count);
    found.ok_or_else(|| missing(format_args!("record {seq} in this episode")))
}
