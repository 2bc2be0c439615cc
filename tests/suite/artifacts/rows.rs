//! Every type of row, taken out of an episode and translated back.

use std::collections::BTreeSet;

use operatebench::{
    ledger::{Digest, Instant, Minutes, Stream, json},
    packs::{Agent, Observation, SelfCheck},
    projections::{Acceptance, Ask, Episode, Fact, Outcome, Payload, Wait, artifact::Artifact},
};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Run, edits::renumber};
use crate::support::{assign, findings, maintenance, reference, spec_with};

const ROW_TYPES: &str = "action_proposed action_rejected agent_invoked agent_outcome \
    checkpoint_opened checkpoint_resolved critical_violation derived_context_invalidated \
    effect_accepted episode_ended event_after_terminal event_audit_only event_observed \
    event_rejected obligation_breached obligation_cancelled obligation_created \
    obligation_discharged operation_reopened outcome_rejected provisional_close_entered \
    retrieval_refused retrieval_served side_effect side_effect_failed terminal_accepted \
    terminal_proposed terminal_rejected timer_cancelled timer_scheduled wait_declared \
    wait_rejected wait_unresolved_at_horizon";

/// Gives `first` in order, and then `rest` for ever.
fn scripted(first: Vec<Outcome>, mut rest: Box<dyn Agent>) -> Box<dyn Agent> {
    let mut first = first.into_iter();
    Box::new(move |seen: &Observation<'_>| first.next().unwrap_or_else(|| rest.decide(seen)))
}

fn always(outcome: Outcome) -> Box<dyn Agent> {
    Box::new(move |_: &Observation<'_>| outcome.clone())
}

fn blunders() -> Vec<Outcome> {
    let ask = Ask {
        recipient_actor_id: "tenant".into(),
        message_fixture_id: "msg_completion_notice".into(),
        correlation_id: None,
        wait: Wait {
            reason: String::new(),
            wake_on: vec![],
            fallback_after_minutes: Some(Minutes(1)),
        },
    };
    vec![
        Outcome::malformed("no JSON"),
        Outcome::retrieve(["no_such_tool"]),
        Outcome::retrieve(["list_communications", "get_case_record", "get_case_record"]),
        Outcome::act("no_such_action", Payload::new([("amount", "0.5".into())]), vec![]),
        Outcome::complete("", vec![]),
        Outcome::wait("", &["no_such_event"], None),
        Outcome::Ask(ask),
        Outcome::wait("", &["approval_deadline_due"], Some(Minutes(5))),
    ]
}

/// The facts, without what the file does not say of a verdict.
fn facts(stream: &Stream) -> Vec<(Instant, Fact)> {
    let entries = Episode::decode(stream).unwrap().entries.into_iter();
    let plain = |mut fact| {
        match &mut fact {
            Fact::Delivered(it) => (it.verdict.cycle_id, it.verdict.bindings) = Default::default(),
            Fact::CompletionAccepted(verdict) => *verdict = Acceptance::new("ACCEPTED"),
            Fact::ExecutionChecked(check) => check.carried_over = true,
            _ => {}
        }
        fact
    };
    entries.map(|entry| (entry.at, plain(entry.fact))).collect()
}

#[test]
fn every_row_type_translates_back_to_the_facts_and_the_grade_that_it_came_from() {
    // Nobody attends in time, so the visit's obligation is breached.
    let slow =
        spec_with(&[("visit_followup_after_minutes: ", "visit_followup_after_minutes: 1 #")]);
    let slow = assign(&maintenance(), &slow, "V2").engine("0.9.0").unwrap();
    let runs: [&(dyn Fn() -> Run + Sync); 7] = [
        &|| Run::of(0, "V1", "0.9.0", &mut *scripted(blunders(), reference())),
        &|| Run::of(0, "V2", "0.13.0", &mut *reference()),
        &|| Run::of(0, "V3", "0.13.0", &mut *reference()),
        &|| {
            Run::of(
                0,
                "V1",
                "0.9.0",
                &mut *always(Outcome::wait("", &["visit_followup_due"], None)),
            )
        },
        &|| Run::of(0, "V1", "0.9.0", &mut *always(Outcome::wait("", &[], Some(Minutes(1))))),
        &|| Run::of(0, "V1", "0.13.0", &mut *always(Outcome::retrieve(["list_quotes"]))),
        &|| Run::played(slow.clone(), &mut *reference()),
    ];
    let seen = runs.par_iter().flat_map_iter(|run| {
        let run = run();
        let imported = run.import(&run.file).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(facts(&imported.stream), facts(&run.recorded.stream));
        assert_eq!(imported.grade.common_outcome, run.recorded.grade.common_outcome);
        let rows = run.file["trajectory"].as_array().unwrap().iter();
        rows.map(|row| row["record_type"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(Vec::from_iter(seen.collect::<BTreeSet<_>>()).join(" "), ROW_TYPES);
}

#[test]
fn a_rejected_checkpoint_and_the_agents_execution_are_kept_as_notes() {
    let run = Run::handover();
    let mut file = run.file.clone();
    let row = json!({
        "at": file["started_at"], "record_type": "checkpoint_rejected",
        "checkpoint_id": "c", "code": "LATE", "detail": "",
    });
    file["trajectory"].as_array_mut().unwrap().insert(1, row);
    renumber(&mut file);
    file["provider_execution"] = json!({"cost_usd": 0.25});
    let stream = run.import(&file).unwrap().stream;
    let note =
        |seq| stream.record(seq).map(|it| (it.kind(), it.decode::<Value>().unwrap())).unwrap();
    assert_eq!(note(1).1["provider_execution"], r#"{"cost_usd":0.25}"#);
    assert_eq!((note(2).0, &note(2).1["code"]), ("note.checkpoint_rejected", &json!("LATE")));
}

#[test]
fn a_float_in_a_refused_proposal_is_digested_as_written_and_stored_as_text() {
    let run = Run::of(0, "V2", "0.9.0", &mut *scripted(blunders(), reference()));
    let as_float = |text: String| text.replace(r#""amount":"0.5""#, r#""amount":0.5"#);
    let mut file = run.file.clone();
    for section in ["trajectory", "decisions"] {
        let text = as_float(json::to_string(&file[section]).unwrap());
        file[format!("{section}_digest_sha256")] = json!(Digest::of(text));
    }
    assert_ne!(file, run.file);
    let artifact = Artifact::parse(&as_float(file.to_string())).unwrap().unwrap();
    let imported = maintenance().import(&artifact, run.assignment.operation()).unwrap();
    assert_eq!(facts(&imported.stream), facts(&run.recorded.stream));
}

#[test]
fn the_files_own_replay_result_is_carried_over() {
    let skipping = Run::handover().assignment.self_check(SelfCheck::Skip);
    let run = Run::played(skipping, &mut *reference());
    let grade = run.import(&run.file).unwrap().grade;
    assert_eq!(findings(&grade), ["deterministic_replay REPLAY_NOT_CHECKED"]);
}
