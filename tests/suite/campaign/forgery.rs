//! A key holder edits a sealed campaign, mends every link and signs it. The decisions stay.
#![cfg(unix)]

use std::{cell::Cell, time::UNIX_EPOCH};

use operatebench::{
    Execute, Registry, Trust,
    campaign::{Reporter, find_plan},
    corrections::CorrectionId,
    evaluator::{GradeHistory, stats::Count},
    ledger::{Append, Ledger, Stream},
    projections::{Call, Episode, Seal},
};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use serde_json::json;

use super::{evidence::stored, *};
use crate::regrade::key;

const ENGINES: &[&str] = &["0.9.0", "0.13.0", "1.0.0", "1.1.0"];

#[derive(Debug, Clone)]
enum Edit {
    /// Changes one value of a record.
    Change(Index, Index),
    /// Has every message arrive.
    Deliver,
    Drop(Index),
    /// Keeps only the records before this one, and perhaps a seal.
    Cut(Index, bool),
    /// Seals it without a grade, with or without a cause that is made up for it.
    Reseal {
        kind: &'static str,
        self_reported: bool,
        cause: bool,
    },
    /// Cuts it at its first question with a program's report of a fault.
    ReportFault,
    /// Says in the seal that it is reliable.
    Flatter,
    /// Pins this engine, or leaves the pin, and seals the grade that the records now give.
    GradeAgain(&'static str, bool),
    /// Says that it was imported, and perhaps that it is no trial.
    Import(bool),
    /// Signs a correction under this engine with this key, perhaps of a flattered grade.
    Correct(&'static str, u8, bool),
    Remove,
}

fn edits() -> impl Strategy<Value = Edit> {
    let seals = select(&[Seal::EXCLUDED, Seal::ABORTED][..]);
    prop_oneof![
        2 => any::<(Index, Index)>().prop_map(|(record, value)| Edit::Change(record, value)),
        2 => Just(Edit::Deliver),
        1 => any::<Index>().prop_map(Edit::Drop),
        1 => any::<(Index, bool)>().prop_map(|(at, sealed)| Edit::Cut(at, sealed)),
        2 => (seals, any::<(bool, bool)>())
            .prop_map(|(kind, (self_reported, cause))| Edit::Reseal { kind, self_reported, cause }),
        1 => Just(Edit::ReportFault),
        1 => Just(Edit::Flatter),
        3 => (select(ENGINES), any::<bool>()).prop_map(|(it, pins)| Edit::GradeAgain(it, pins)),
        1 => any::<bool>().prop_map(Edit::Import),
        3 => (select(ENGINES), 1..3_u8, any::<bool>())
            .prop_map(|(engine, signer, flatters)| Edit::Correct(engine, signer, flatters)),
        1 => Just(Edit::Remove),
    ]
}

fn is_decision(record: &Loose) -> bool {
    record.kind == "agent.answered" || record.kind.starts_with("reads.")
}

impl Edit {
    fn apply(&self, stream: &Stream) -> Stream {
        forge(stream, |records| {
            let others =
                Vec::from_iter((0..records.len()).filter(|at| !is_decision(&records[*at])));
            let last = records.len() - 1;
            match *self {
                Self::Change(record, value) => change(&mut records[*record.get(&others)], value),
                Self::Deliver => {
                    let sent = records.iter_mut().filter(|it| it.kind == "message.dispatched");
                    sent.for_each(|it| it.payload["delivered"] = true.into());
                }
                Self::Drop(record) if last > 0 => _ = records.remove(*record.get(&others)),
                Self::Cut(at, sealed) if last > 0 => {
                    records.drain(1 + at.index(last)..last + usize::from(!sealed));
                }
                Self::Reseal { kind, self_reported, cause } if last > 0 => {
                    let mut call = Call::default();
                    call.raw = self_reported.then(|| r#"{"kind":"FAULT","code":"DOWN"}"#.into());
                    call.fault = (!self_reported).then(|| "DOWN".into());
                    let note =
                        Loose { at: Value::Null, kind: "note.call".into(), payload: json!(call) };
                    let payload = json!({"code": "DOWN", "self_reported": self_reported});
                    let seal = Loose { at: Value::Null, kind: kind.into(), payload };
                    records.splice(last.., cause.then_some(note).into_iter().chain([seal]));
                }
                Self::ReportFault if records.iter().any(|it| it.kind == "agent.invoked") => {
                    report_fault(records, Seal::EXCLUDED);
                }
                Self::Flatter => records[last].payload["reliable"] = true.into(),
                Self::GradeAgain(version, pins) => grade_again(stream, records, version, pins),
                Self::Import(is_no_trial) => {
                    let opening = &mut records[0].payload;
                    opening["source"] = json!({"kind": "imported", "format": "f",
                        "engine_version": "0.1.0", "file_digest": "0".repeat(64)});
                    opening
                        .as_object_mut()
                        .unwrap()
                        .retain(|key, _| !is_no_trial || key != "trial");
                }
                _ => {}
            }
        })
    }
}

fn change(record: &mut Loose, which: Index) {
    let mut values = scalars(&mut record.payload);
    let Some(at) = (!values.is_empty()).then(|| which.index(values.len())) else { return };
    *values[at] = match &*values[at] {
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => json!(number.as_i64().unwrap() + 1),
        _ => json!("DISCHARGED"),
    };
}

fn grade_again(stream: &Stream, records: &mut [Loose], version: &str, pins: bool) {
    let (pack, Ok(episode)) = (maintenance(), Episode::decode(stream)) else { return };
    let engine = pack.grader().engine(if pins { version } else { "1.1.0" }).unwrap();
    let Ok(grade) = pack.grader().grade(engine, &episode) else { return };
    records[0].payload["engine_version"] = json!(engine.version());
    records[0].payload["engine_digest"] = json!(engine.digest());
    let seal = Loose { at: Value::Null, kind: Seal::GRADED.into(), payload: json!(grade) };
    *records.last_mut().unwrap() = seal;
}

/// The next correction of `stream`, made without any of the checks of `regrade`.
fn correct(stream: &Stream, earlier: &[Stream], edit: &Edit) -> Option<Stream> {
    let &Edit::Correct(version, signer, flatters) = edit else { return None };
    let pack = maintenance();
    let episode = Episode::decode(stream).ok()?;
    let last = stream.records().next_back()?;
    let history = GradeHistory::new(stream.id(), &episode.opening, &last, earlier).ok()??;
    let engine = pack.grader().engine(version).unwrap();
    let mut grade = pack.grader().grade(engine, &episode).ok()?;
    grade.reliable |= flatters;
    let draft = grade.draft(history.chain(), engine.identity().clone()).ok()?;
    let id = CorrectionId::from_bytes([earlier.len() as u8; 16]);
    let signed = draft.sign(id, UNIX_EPOCH.into(), "N".parse().unwrap(), &key(signer)).ok()?;
    signed.to_stream(&history.chain().next_slot(stream.id()).ok()?).ok()
}

/// `trials` after `edits`, with their corrections.
fn edit_all(trials: &[&Stream], edits: &[Edit]) -> Vec<Stream> {
    let mut streams = Vec::new();
    for trial in trials.iter().filter(|_| !edits.iter().any(|it| matches!(it, Edit::Remove))) {
        let forged = edits.iter().fold((*trial).clone(), |stream, edit| edit.apply(&stream));
        let mut corrections = Vec::new();
        for edit in edits {
            corrections.extend(correct(&forged, &corrections, edit));
        }
        streams.push(forged);
        streams.extend(corrections);
    }
    streams
}

/// The headline of a signed ledger of `streams`, if `report --trust` passes it.
fn headline<'a>(streams: impl Iterator<Item = &'a Stream>, execute: Execute) -> Option<Count> {
    let sandbox = Sandbox::new();
    let registry = Registry::builtin();
    let ledger = Ledger::open(sandbox.path("ledger")).unwrap();
    let signers = [1, 2].map(|seed| Append::signer(key(seed).public_key()));
    ledger.commit(&Vec::from_iter(streams.map(Append::whole).chain(signers))).unwrap();
    ledger.checkpoint(&key(1)).unwrap();
    let trust = Trust::new(vec![key(1).public_key()]);
    let reporter = Reporter::new(&registry, ledger.archive()).trust(trust).execute(execute);
    let reported = reporter.report(find_plan(ledger.archive(), "last").unwrap()).ok()?;
    reported.ok.then(|| reported.report.groups[0].headline.episodes)
}

/// Edits the trials of the sandbox's campaign, mostly sparing the first, which passes. Gives how many
/// forgeries passed with no better headline, and how many only execution stopped.
fn forge_campaign(sandbox: &Sandbox, cases: u32) -> (usize, usize) {
    let (documents, trials) = stored(sandbox);
    let honest = headline(documents.iter().chain(&trials), Execute::default()).unwrap();
    assert!(honest.count < honest.of, "there must be something to hide");
    let (harmless, stopped) = (Cell::new(0), Cell::new(0));
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(edits(), 1..4), |edits| {
        let (kept, edited) = trials.split_at(usize::from(!matches!(edits[0], Edit::Correct(..))));
        let edited = edit_all(&Vec::from_iter(edited), &edits);
        let streams = || documents.iter().chain(kept).chain(&edited);
        let is_raised = |it: Count| it.rate() > honest.rate();
        match headline(streams(), Execute::default()) {
            Some(forged) => {
                prop_assert!(!is_raised(forged), "{forged:?}");
                harmless.update(|count| count + 1);
            }
            None if headline(streams(), Execute::Never).is_some_and(is_raised) => {
                stopped.update(|count| count + 1);
            }
            None => {}
        }
        Ok(())
    });
    outcome.unwrap();
    (harmless.get(), stopped.get())
}

#[test]
#[ignore = "slow"]
fn no_edit_raises_a_built_in_agents_headline_and_passes() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --scenario V2 --agent reference"), 0);
    let (harmless, stopped) = forge_campaign(&sandbox, 128);
    assert!(harmless > 0 && stopped > 0, "{harmless} passed, and execution stopped {stopped}");
}

#[test]
#[ignore = "slow"]
fn no_edit_raises_a_programs_headline_and_passes() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "pfx", "");
    assert!(forge_campaign(&sandbox, 48).0 > 0);
}
