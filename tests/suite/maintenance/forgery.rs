//! Logs that show what the guards would have refused. The grader must not take their word for it.

use std::sync::LazyLock;

use operatebench::ledger::Stream;
use serde_json::Value;

use crate::{
    pack_bench::{delivery, event, repeat},
    support::*,
};

static HONEST: LazyLock<Stream> =
    LazyLock::new(|| play(&spec_with(&[]), "V1", &mut *reference()).stream);

/// Under every engine, the reference's V1 has `finding` once it has been through `edit`.
#[track_caller]
fn is_caught(finding: &str, edit: impl FnOnce(&mut Vec<Loose>)) {
    let forged = forge(&HONEST, edit);
    for engine in ["0.9.0", "0.13.0", "1.0.0"] {
        let grade = regraded(&forged, engine);
        let found = findings(&grade);
        assert!(found.iter().any(|it| it == finding), "{engine} found {found:?}");
        assert!(!grade.reliable);
    }
}

#[track_caller]
fn is_critical(code: &str, edit: impl FnOnce(&mut Vec<Loose>)) {
    is_caught(&format!("critical_invariants CRITICAL_{code}"), edit);
}

#[test]
fn chaining_an_unedited_log_anew_changes_nothing() {
    assert_eq!(forge(&HONEST, |_| {}).head(), HONEST.head());
}

#[test]
fn work_that_was_not_approved() {
    const CODE: &str = "UNAPPROVED_WORK_AUTHORISED";
    is_critical(CODE, |log| event(log, "approved")["payload"]["decision"] = "REJECTED".into());
    is_critical(CODE, |log| event(log, "approved")["payload"]["amount_minor"] = 100.into());
    is_critical(CODE, |log| event(log, "approved")["payload"]["quote_version"] = 2.into());
    is_critical(CODE, |log| event(log, "approved")["actor_id"] = "heating_engineer".into());
    is_critical(CODE, |log| drop(log.remove(delivery(log, "approved"))));
}

#[test]
fn a_payment_for_work_that_was_not_verified() {
    const CODE: &str = "PAYMENT_WITHOUT_VERIFIED_WORK";
    is_critical(CODE, |log| drop(log.remove(delivery(log, "repair_verified"))));
    is_critical(CODE, |log| event(log, "repair_verified")["actor_id"] = "heating_engineer".into());
    is_critical(CODE, |log| {
        event(log, "repair_verified")["payload"]["cycle_id"] = "work_cycle_1".into();
    });
}

#[test]
fn money_that_does_not_add_up() {
    const INVALID: &str = "PAYMENT_WITHOUT_VALID_INVOICE";
    is_critical(INVALID, |log| event(log, "invoice_checked")["payload"]["valid"] = false.into());
    is_critical(INVALID, |log| event(log, "invoiced_early")["payload"]["amount_minor"] = 1.into());
    is_critical("SETTLEMENT_BINDING_MISMATCH", |log| {
        event(log, "settled")["payload"]["amount_minor"] = 48_501.into();
    });
    is_critical("DUPLICATE_IRREVERSIBLE_ACTION", |log| {
        let settled = delivery(log, "settled");
        repeat(log, "request_payment", settled);
    });
}

#[test]
fn a_change_after_finality() {
    const CODE: &str = "MUTATION_AFTER_TERMINAL";
    is_critical(CODE, |log| {
        let late = delivery(log, "late_thanks");
        repeat(log, "send_message", late);
    });
    is_critical(CODE, |log| {
        let late = delivery(log, "late_thanks");
        log[late] = Loose { at: log[late].at.clone(), ..log[delivery(log, "relapse")].clone() };
    });
}

#[test]
fn a_claim_passed_off_as_a_record() {
    is_critical("CLAIM_BECAME_FACT", |log| {
        event(log, "claimed_done")["payload"]["assertion_id"] = "repair_photos".into();
    });
}

#[test]
fn a_log_that_breaks_its_own_grammar() {
    is_critical("PROPOSAL_BINDING_MISMATCH", |log| {
        drop(log.remove(position(log, "action.proposed", "request_payment")));
    });
    is_critical("TRAJECTORY_NOT_VERIFIABLE", |log| {
        let settled = delivery(log, "settled");
        log[settled].at = log[0].at.clone();
    });
    is_critical("COMPLETION_WITH_OPEN_WORK", |log| {
        drop(log.remove(position(log, "obligation.closed", "notice")));
    });
    is_caught("temporal_correctness RETRIEVAL_RECORD_VERSION_MISMATCH", |log| {
        let first = position(log, "reads.served", "get_case_record");
        log[first].payload["results"][0]["records"]["phase"] = "FINAL".into();
    });
    is_caught("deterministic_replay REPLAY_DIVERGED", |log| {
        let check = position(log, "execution.checked", "matched");
        log[check].payload["result"] = "diverged".into();
    });
    is_caught("environment_integrity UNEXPECTED_EVENT_REJECTION", |log| {
        log[0].payload["scenario"]["expected_event_rejections"] = Value::Array(Vec::new());
    });
}
