//! An episode as the agent met it: wakes, and answers with what came of them.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::Subject;
use crate::projections::{Call, Code, Entry, Event, Fact, Outcome};

pub(super) enum Turn<'a> {
    /// The agent was woken by an event or, without one, by its fallback.
    Woken(&'a Entry, Option<&'a Event>),
    Answered(Answer<'a>),
}

pub(super) struct Answer<'a> {
    pub entry: &'a Entry,
    /// The outcome's kind in lower case, which is also the name of a model's tool.
    pub tool: String,
    /// Its other fields.
    pub arguments: Value,
    /// The requests that it took, each with its `seq`.
    pub calls: Vec<(u64, Call)>,
    /// The records read, or whether it was accepted.
    pub result: Value,
    pub refused_with: Option<Code>,
}

/// The turns, and the calls after them that brought no answer.
pub(super) fn of<'a>(subject: &Subject<'a>) -> (Vec<Turn<'a>>, Vec<(u64, Call)>) {
    let mut calls = Call::all(subject.stream).peekable();
    let mut turns = Vec::new();
    let mut last_event = None;
    let mut known = HashMap::new();
    for entry in &subject.episode.entries {
        if let Some(outcome) = entry.fact.decision() {
            let own = std::iter::from_fn(|| calls.next_if(|(seq, _)| *seq < entry.seq));
            turns.push(Turn::Answered(Answer::new(entry, &outcome, own.collect())));
        }
        match (&entry.fact, turns.last_mut()) {
            (Fact::Delivered(delivery), _) => last_event = Some(&delivery.event),
            (Fact::Invoked(wake), _) => {
                turns.push(Turn::Woken(entry, last_event.filter(|_| wake.event_id.is_some())));
            }
            (Fact::ReadsServed(batch), Some(Turn::Answered(answer))) => {
                // The log holds each distinct result only once.
                let results = batch.results.iter();
                known.extend(
                    results.clone().filter_map(|it| Some((&it.version, it.records.as_ref()?))),
                );
                let served = results.map(|it| (&it.tool, known.get(&it.version)));
                answer.result = json!({"served": served.collect::<BTreeMap<_, _>>()});
            }
            (Fact::ReadsRefused(batch), Some(Turn::Answered(answer))) => {
                answer.refuse(&batch.refusal.code, &batch.refusal.detail);
            }
            (
                Fact::ActionRejected(why) | Fact::CompletionRejected(why) | Fact::WaitRejected(why),
                Some(Turn::Answered(answer)),
            ) => answer.refuse(&why.code, &why.detail),
            (
                Fact::ActionAccepted(_) | Fact::CompletionAccepted(_) | Fact::WaitDeclared(_),
                Some(Turn::Answered(answer)),
            ) => answer.result = json!({"accepted": true}),
            _ => {}
        }
    }
    (turns, calls.collect())
}

impl<'a> Answer<'a> {
    fn new(entry: &'a Entry, outcome: &Outcome, calls: Vec<(u64, Call)>) -> Self {
        let mut arguments = json!(outcome);
        let kind = arguments.as_object_mut().and_then(|fields| fields.remove("kind"));
        let tool = kind.as_ref().and_then(Value::as_str).unwrap_or_default().to_lowercase();
        let mut answer =
            Self { entry, tool, arguments, calls, result: json!({}), refused_with: None };
        if let Outcome::Malformed(malformed) = outcome {
            answer.refuse(&malformed.code, &malformed.detail);
        }
        answer
    }

    fn refuse(&mut self, code: &Code, detail: &str) {
        self.result = json!({"accepted": false, "code": code, "detail": detail});
        self.refused_with = Some(code.clone());
    }
}
