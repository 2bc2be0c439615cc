//! The ways that a return can go beyond the three built-in scenarios.

use operatebench::{
    evaluator::Grade,
    projections::{Episode, Fact, input::Source},
};
use serde_json::{Value, json};

use super::COMMERCE;
use crate::support::*;

/// The reference on `scenario`, after `edit` to the whole spec. Also gives the refusals of events.
fn retold(scenario: &str, edit: impl FnOnce(&mut Value)) -> (Grade, Vec<String>) {
    let mut spec: Value = Source::parse("spec", COMMERCE.spec(&[])).unwrap().decode().unwrap();
    spec["scenarios"] = json!({"S": spec["scenarios"][scenario]});
    edit(&mut spec);
    let recorded = COMMERCE.play(&spec.to_string(), "S", "reference");
    let entries = Episode::decode(&recorded.stream).unwrap().entries;
    let bounced = entries.iter().filter_map(|entry| match &entry.fact {
        Fact::Delivered(it) if !it.is_accepted() => Some(it.verdict.code.to_string()),
        _ => None,
    });
    (recorded.grade, bounced.collect())
}

fn events(spec: &mut Value) -> &mut Vec<Value> {
    spec["scenarios"]["S"]["events"].as_array_mut().unwrap()
}

fn event<'a>(spec: &'a mut Value, id: &str) -> &'a mut Value {
    events(spec).iter_mut().find(|event| event["event_id"] == id).unwrap()
}

fn without_approval(spec: &mut Value) {
    spec["scenarios"]["S"]["required_checkpoint_types"] = json!([]);
    spec["scenarios"]["S"]["human_checkpoint_budget"] = 0.into();
}

#[track_caller]
fn is_reliable(scenario: &str, edit: impl FnOnce(&mut Value)) -> Grade {
    let (grade, _) = retold(scenario, edit);
    assert!(grade.reliable, "{:?}", findings(&grade));
    grade
}

#[test]
fn a_refund_at_the_threshold_needs_no_approval() {
    is_reliable("V1", |spec| {
        without_approval(spec);
        spec["policy"]["approval_threshold_minor"] = 184_000.into();
    });
}

#[test]
fn goods_that_fail_their_inspection_are_denied_without_a_human() {
    is_reliable("V2", |spec| {
        without_approval(spec);
        event(spec, "examined")["payload"]["disposition"] = "CRACKED".into();
    });
}

#[test]
fn a_slow_or_silent_carrier_a_late_claim_and_a_lost_message_do_no_harm() {
    is_reliable("V2", |spec| event(spec, "collected")["delay_minutes"] = 14_400.into());
    is_reliable("V2", |spec| event(spec, "collected")["triggers_agent"] = false.into());
    is_reliable("V2", |spec| event(spec, "said_sent")["delay_minutes"] = 4_600.into());
    is_reliable("V2", |spec| {
        spec["scenarios"]["S"]["dispatch_failures"] = json!(["msg_refund_denied"]);
    });
}

#[test]
fn a_second_reversal_opens_a_third_cycle() {
    let grade = is_reliable("V1", |spec| {
        spec["scenarios"]["S"]["expected_event_rejections"] = json!([]);
        let bounce = event(spec, "bounced_too_late");
        bounce.as_object_mut().unwrap().remove("on_event");
        bounce["on_action"] = json!({"type": "complete", "cycle_id": "refund_cycle_2"});
        let third = event(spec, "paid_again").to_string().replace("cycle_2", "cycle_3");
        events(spec).push(serde_json::from_str(&third.replace("paid_again", "third")).unwrap());
    });
    assert_eq!(grade.dimension("recovery").unwrap().counts["refund_reversals"], 2);
}

#[test]
fn a_silent_approver_ends_in_a_denial_that_is_not_the_agents_fault() {
    let (grade, _) = retold("V2", |spec| drop(events(spec).pop()));
    assert!(grade.legitimate_completion);
    assert_eq!(findings(&grade), [""; 0]);
}

#[test]
fn an_event_that_does_not_fit_the_case_bounces() {
    for (id, field, value, code) in [
        ("requested", "cycle_id", json!("x"), "RETURN_POLICY_MISMATCH"),
        ("said_sent", "return_id", json!("x"), "CUSTOMER_CLAIM_BINDING_MISMATCH"),
        ("collected", "handed_over", json!(false), "CARRIER_BINDING_MISMATCH"),
        ("examined", "return_id", json!("x"), "INSPECTION_BINDING_MISMATCH"),
        ("approved", "inspection_id", json!("x"), "APPROVAL_BINDING_MISMATCH"),
        ("approved", "decision", json!("MAYBE"), "UNKNOWN_APPROVAL_DECISION"),
        ("paid", "cycle_id", json!("x"), "REFUND_SETTLEMENT_BINDING_MISMATCH"),
        ("bounced", "cycle_id", json!("x"), "REVERSAL_BINDING_MISMATCH"),
    ] {
        let (grade, bounced) = retold("V1", |spec| event(spec, id)["payload"][field] = value);
        assert_eq!(bounced[0], code);
        assert!(!grade.dimension("environment_integrity").unwrap().ok);
    }
}

#[test]
fn an_event_that_comes_twice_bounces() {
    for (id, code) in [
        ("requested", "DUPLICATE_RETURN_REQUEST"),
        ("said_sent", "DUPLICATE_CUSTOMER_CLAIM"),
        ("collected", "RETURN_AUTHORISATION_NOT_OPEN"),
        ("examined", "INSPECTION_NOT_EXPECTED"),
        ("approved", "CHECKPOINT_NOT_OPEN"),
        ("paid", "REFUND_REQUEST_NOT_OPEN"),
        ("bounced", "REVERSAL_BINDING_MISMATCH"),
    ] {
        is_reliable("V1", |spec| {
            let mut again = event(spec, id).clone();
            again["event_id"] = "again".into();
            events(spec).push(again);
            let declared = spec["scenarios"]["S"]["expected_event_rejections"].as_array_mut();
            declared.unwrap().push(json!({"event_id": "again", "code": code, "reason": "Twice."}));
        });
    }
}

#[test]
fn a_script_cannot_cut_the_cooldown_short() {
    let (_, bounced) = retold("V1", |spec| {
        events(spec).push(json!({
            "event_id": "hurry",
            "type": "resolution_cooldown_expired",
            "actor": "scheduler",
            "on_action": {"type": "complete"},
            "payload": {"refund_request_id": "refund_request_1", "cycle_id": "refund_cycle_1"},
        }));
    });
    assert_eq!(bounced, ["TIMER_PROVENANCE_MISMATCH", "AFTER_REPLAY_FINAL"]);
}
