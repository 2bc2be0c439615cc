//! Edited files, with their digests made to fit.

use operatebench::ledger::{Digest, json};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Run, holding, writer::redigest};

/// Makes the indices and digests of `file` fit its rows again.
pub fn renumber(file: &mut Value) {
    for (index, row) in file["trajectory"].as_array_mut().unwrap().iter_mut().enumerate() {
        row["index"] = index.into();
    }
    redigest(file);
}

/// The first row of `record_type`.
pub fn row<'a>(file: &'a mut Value, record_type: &str) -> &'a mut Value {
    let mut rows = file["trajectory"].as_array_mut().unwrap().iter_mut();
    rows.find(|row| row["record_type"] == record_type).unwrap()
}

#[test]
fn each_edit_is_refused_by_the_name_of_what_it_breaks() {
    let run = Run::handover();
    let long_ago = json!("2000-01-01T00:00:00Z");
    // A row's type and one of its fields, or else a JSON pointer.
    let edits = [
        ("", "/evaluation/dimensions/4/counts/accepted_effects", json!(1), "GRADE_NOT_SUPPORTED"),
        ("", "/evaluation/dimensions/6/ok", json!(false), "GRADE_NOT_SUPPORTED"),
        ("", "/evaluation/reliable", json!(false), "GRADE_NOT_SUPPORTED"),
        ("", "/evaluation/finding_codes", json!(["X"]), "GRADE_NOT_SUPPORTED"),
        ("", "/engine_version", json!("0.13.0"), "GRADE_NOT_SUPPORTED"),
        ("", "/engine_version", json!("next"), "MALFORMED_ARTIFACT"),
        ("", "/operation_instance_id", json!("doc_1"), "MALFORMED_ARTIFACT"),
        ("", "/agent_execution/excluded", json!(true), "EXCLUDED_RUN"),
        ("", "/operation/operation_type", json!("commerce"), "UNSUPPORTED_FORMAT"),
        ("", "/operation/spec_digest_sha256", json!(Digest::ZERO), "SPEC_DIGEST_MISMATCH"),
        ("", "/simulated_minutes", json!(1), "SUMMARY_MISMATCH"),
        ("", "/expected_terminal", json!("completed_successfully"), "SUMMARY_MISMATCH"),
        ("", "/events/0/payload/issue_id", json!("other"), "SCENARIO_MISMATCH"),
        ("", "/events/1/verdict_code", json!("OTHER"), "CRITICAL_EVENT_LEDGER_BINDING_MISMATCH"),
        ("", "/decisions/1/outcome/rationale", json!("other"), "DECISION_TAPE_MISMATCH"),
        ("", "/decisions/0/outcome/requests", json!([]), "DECISION_TAPE_MISMATCH"),
        ("", "/final_state/reopen_count", json!(3), "STATE_MISMATCH"),
        ("obligation_created", "/due_at", long_ago.clone(), "STATE_MISMATCH"),
        ("agent_invoked", "/index", json!(9), "TRAJECTORY_INDICES_NOT_CONTIGUOUS"),
        ("agent_invoked", "/at", json!("today"), "TRAJECTORY_TIMESTAMP_NOT_CANONICAL"),
        ("agent_invoked", "/at", long_ago.clone(), "TRAJECTORY_TIMESTAMPS_NOT_MONOTONIC"),
        ("agent_invoked", "/record_type", json!("x"), "TRAJECTORY_UNKNOWN_RECORD_TYPE"),
        ("agent_invoked", "/invocation_index", json!(2), "RETRIEVAL_INVOCATION_BINDING_BROKEN"),
        ("agent_outcome", "/turn_index", json!(5), "RETRIEVAL_TURN_BINDING_BROKEN"),
        ("derived_context_invalidated", "/cause", json!("x"), "RETRIEVAL_INVALIDATION_NOT_BOUND"),
        ("retrieval_served", "/batch_index", json!(1), "RETRIEVAL_TURN_ORDER_BROKEN"),
        ("retrieval_served", "/request_index", json!(1), "RETRIEVAL_BATCH_ORDER_BROKEN"),
        ("retrieval_served", "/as_of", long_ago.clone(), "RETRIEVAL_AS_OF_NOT_ONE_INSTANT"),
        ("retrieval_served", "/initiated_by", json!("x"), "RETRIEVAL_INITIATOR_UNKNOWN"),
        ("retrieval_served", "/source", json!("x"), "RETRIEVAL_RESULT_VOCABULARY_UNKNOWN"),
        ("retrieval_served", "/record_id", json!("x"), "RETRIEVAL_RECORD_IDENTITY_UNKNOWN"),
        ("retrieval_served", "/records", json!({}), "RETRIEVAL_RECORDS_NOT_THE_PUBLISHED"),
        ("retrieval_served", "/records/phase", json!("x"), "RETRIEVAL_RECORD_VERSION_MISMATCH"),
        ("action_proposed", "/evidence_refs", json!(["x"]), "CRITICAL_PROPOSAL_BINDING_MISMATCH"),
        ("effect_accepted", "/proposal_id", json!("x"), "CRITICAL_PROPOSAL_BINDING_MISMATCH"),
        ("wait_declared", "/wake_on", json!([]), "WAIT_UNBOUND"),
        ("obligation_discharged", "/obligation_id", json!("x"), "EFFECT_UNBOUND"),
        ("timer_scheduled", "/due_at", long_ago, "EVENT_MISSING"),
    ];
    edits.into_par_iter().for_each(|(record_type, pointer, value, code)| {
        let mut file = run.file.clone();
        let place = if record_type.is_empty() { &mut file } else { row(&mut file, record_type) };
        *place.pointer_mut(pointer).unwrap() = value;
        redigest(&mut file);
        let refusal = run.import(&file).map(|_| ()).expect_err(pointer).to_string();
        assert!(refusal.starts_with(code), "{record_type}{pointer}: {refusal}");
    });
}

#[test]
fn neither_a_failed_notice_nor_a_read_can_be_rewritten() {
    let run = Run::handover();
    let (mut delivered, mut misread) = (run.file.clone(), run.file.clone());
    let notice = row(&mut delivered, "side_effect_failed");
    (notice["record_type"], notice["status"]) = ("side_effect".into(), "DELIVERED".into());
    notice.as_object_mut().unwrap().remove("committed_decision_preserved");
    let read = row(&mut misread, "retrieval_served");
    read["records"]["phase"] = "FINALIZED".into();
    read["record_version"] = format!("{:.16}", json::digest(&read["records"]).unwrap()).into();
    for (mut file, code) in [(delivered, "SCENARIO_MISMATCH"), (misread, "STATE_MISMATCH")] {
        redigest(&mut file);
        assert!(
            run.import(&file).is_err_and(|error| error.to_string().starts_with(code)),
            "{code}"
        );
    }
}

#[test]
fn an_edited_file_is_a_no_and_leaves_no_ledger() {
    let sound = Run::handover().file;
    let (mut count, mut edited_row, mut unverified) = (sound.clone(), sound.clone(), sound);
    count["evaluation"]["dimensions"][7]["counts"]["created"] = 0.into();
    row(&mut edited_row, "wait_declared")["reason"] = "other".into();
    unverified["engine_version"] = "0.12.0".into();
    unverified["evaluation"]["dimensions"][7]["findings"] = json!([{"code": "SLA_BREACH"}]);
    for (file, words) in [
        (&count, "dimensions.obligations.counts.created"),
        (&edited_row, "DIGEST_MISMATCH: its trajectory"),
        (&unverified, "dimensions.obligations.ok"),
    ] {
        let sandbox = holding(file);
        sandbox.run("import run.json", 2).says(words);
        sandbox.run("replay --run run.json", 2).says(words);
        assert!(!sandbox.path("runs").exists());
    }
    assert_eq!(holding(&count).json("replay --run run.json", 2)["evaluation_matches"], false);
}
