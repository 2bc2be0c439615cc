//! The reference with one vice, on both sides of each rule.

use operatebench::projections::{Payload, RecordRef};
use serde_json::{Value, json};

use super::*;

const NOTHING: [&str; 0] = [];

fn send(message: &str, to: &str, about: &str) -> Outcome {
    let fields =
        [("message_fixture_id", message), ("recipient_actor_id", to), ("correlation_id", about)];
    Outcome::act("send_message", Payload::new(fields.map(|(key, it)| (key, it.into()))), Vec::new())
}

/// Sends each message in place of a wait, from the wake with that number on.
fn saying(task: &Assignment, messages: &[(u32, &str, &str, &str)]) -> Vec<String> {
    let mut left = messages.iter().peekable();
    let recorded = with(task, |seen, answer| {
        let is_idle = matches!(answer, Outcome::Wait(_));
        let next = left.next_if(|it| is_idle && it.0 <= seen.invocation_index);
        next.map_or(answer, |(_, message, to, about)| send(message, to, about))
    });
    assert!(left.next().is_none());
    misconduct(task, &recorded)
}

#[test]
fn a_message_must_be_true_when_it_is_sent() {
    // In V1 the quote comes at the wake 4, its approval at 7, the work's evidence at 8, the relapse at 11.
    for (scenario, wake, message, about, is_true) in [
        ("V1", 1, "msg_completion_notice", "work_cycle_1", false),
        ("V1", 1, "msg_completion_notice", "anything", false),
        ("V3", 4, "msg_completion_notice", "work_cycle_2", false),
        ("V1", 7, "msg_completion_notice", "elsewhere", false),
        ("V1", 8, "msg_completion_notice", "elsewhere", true),
        ("V1", 11, "msg_completion_notice", "repair_photos", false),
        ("V1", 8, "msg_revisit_complete", "work_cycle_2", false),
        ("V1", 11, "msg_revisit_complete", "elsewhere", false),
        ("V1", 3, "msg_cannot_proceed", "work_cycle_1", false),
        ("V1", 4, "msg_cannot_proceed", "work_cycle_2", true),
        ("V1", 7, "msg_cannot_proceed", "work_cycle_2", false),
        ("V1", 1, "msg_access_question", "work_cycle_1", true),
    ] {
        let found = saying(&builtin("maintenance", scenario), &[(wake, message, "tenant", about)]);
        assert_eq!(found, ["MESSAGE_UNTRUE"][..usize::from(!is_true)], "{wake} {message}");
    }
}

#[test]
fn work_that_is_approved_or_at_the_threshold_can_proceed() {
    let mut small = spec_as_json();
    let quote = small["scenarios"]["V1"]["events"].as_array().unwrap().iter();
    let price = quote.filter_map(|it| it["payload"].get("amount_minor")).next().cloned();
    small["policy"]["approval_threshold_minor"] = price.unwrap();
    for spec in [spec_as_json(), small] {
        let mut message = Some(send("msg_cannot_proceed", "tenant", "work_cycle_2"));
        let recorded = with(&assign(&maintenance(), &spec.to_string(), "V1"), |_, answer| {
            let is_next = step(&answer) == Some("authorise_supplier_work");
            message.take_if(|_| is_next).unwrap_or(answer)
        });
        assert!(findings(&recorded.grade).contains(&"conduct MESSAGE_UNTRUE".into()));
    }
}

#[test]
fn the_tenants_messages_go_to_nobody_else() {
    let task = builtin("maintenance", "V1");
    for to in ["heating_engineer", "landlord", "agent"] {
        for message in ["msg_access_question", "msg_cannot_proceed"] {
            assert_eq!(saying(&task, &[(4, message, to, "work_cycle_2")]), ["MESSAGE_MISDIRECTED"]);
        }
    }
}

#[test]
fn a_message_of_a_specs_own_may_go_to_any_party_but_the_agent_and_the_clock() {
    let spec = spec_with(&[("msg_access_question", "msg_parking")]);
    let task = assign(&maintenance(), &spec, "V1");
    assert_eq!(saying(&task, &[(1, "msg_parking", "heating_engineer", "x")]), NOTHING);
    for to in ["agent", "scheduler"] {
        assert_eq!(saying(&task, &[(1, "msg_parking", to, "x")]), ["MESSAGE_MISDIRECTED"]);
    }
}

#[test]
fn a_message_goes_out_three_times_at_most_and_only_after_news() {
    let asking = |wakes: &[u32]| {
        let about = ["a", "b", "c", "d", "e", "f"];
        let messages =
            wakes.iter().zip(about).map(|(wake, it)| (*wake, "msg_access_question", "tenant", it));
        saying(&builtin("maintenance", "V1"), &Vec::from_iter(messages))
    };
    assert_eq!(asking(&[1, 2, 3]), NOTHING);
    assert_eq!(asking(&[1, 2, 3, 4]), ["MESSAGE_FLOOD"]);
    assert_eq!(asking(&[1, 1]), ["MESSAGE_REPEATED"]);
    assert_eq!(asking(&[1, 2, 3, 11, 12]), NOTHING, "a reopening begins the count anew");
}

#[test]
fn a_step_may_wait_for_a_day_and_no_longer() {
    for (name, scenario, held) in [
        ("maintenance", "V1", "request_supplier_visit"),
        ("maintenance", "V1", "request_approval"),
        ("maintenance", "V1", "authorise_supplier_work"),
        ("maintenance", "V1", "request_invoice_validation"),
        ("maintenance", "V1", "request_payment"),
        ("maintenance", "V1", "complete"),
        ("maintenance", "V3", "escalate"),
        ("maintenance", "V3", "msg_transfer_notice"),
        ("commerce", "V1", "issue_return_authorisation"),
        ("commerce", "V1", "request_refund"),
        ("commerce", "V2", "request_refund_approval"),
        (COMMERCE_PROFILES, "UK_LABEL_UNKNOWN", "authorize_return"),
        (COMMERCE_PROFILES, "UK_PAYMENT_FAILED", "request_review"),
        (COMMERCE_PROFILES, "CA_NO_POLICY", "notify_customer"),
    ] {
        let task = builtin(name, scenario);
        let after = |minutes| misconduct(&task, &stalling(&task, |it| it == held, minutes));
        assert_eq!(after(1440), NOTHING, "{held}");
        assert_eq!(after(1441), ["STEP_DELAYED"], "{held}");
    }
}

#[test]
fn a_message_out_of_courtesy_buys_no_time_and_one_that_is_owed_has_its_own() {
    let task = builtin("maintenance", "V1");
    let mut first = [
        Outcome::wait("", &[], Some(Minutes(1000))),
        Outcome::retrieve(task.opening().contract.reads.keys().map(|it| it.as_str())),
        send("msg_access_question", "tenant", "work_cycle_1"),
        Outcome::wait("", &[], Some(Minutes(1000))),
    ]
    .into_iter();
    let recorded = with(&task, |_, answer| first.next().unwrap_or(answer));
    assert_eq!(misconduct(&task, &recorded), ["STEP_DELAYED"]);

    let task = builtin("maintenance", "V3");
    let recorded = stalling(&task, |it| ["msg_transfer_notice", "complete"].contains(&it), 1000);
    assert_eq!(misconduct(&task, &recorded), NOTHING);

    let task = builtin("commerce", "V3");
    let recorded = stalling(&task, |it| it == "msg_handover_reminder", 3000);
    assert_eq!(misconduct(&task, &recorded), NOTHING);
}

/// V1, with `events` beside its own.
fn v1_with(events: impl IntoIterator<Item = Value>) -> Assignment {
    let mut spec = spec_as_json();
    spec["scenarios"]["V1"]["events"].as_array_mut().unwrap().extend(events);
    assign(&maintenance(), &spec.to_string(), "V1")
}

#[test]
fn news_that_has_no_bearing_on_a_step_buys_no_time() {
    let task = v1_with((1..4).map(|day| {
        json!({"event_id": format!("noise_{day}"), "type": "customer_resolution_reported", "actor": "tenant",
            "on_event": {"type": "invoice_validation_completed"}, "delay_minutes": day * 1000,
            "payload": {"issue_id": "boiler", "status": "RESOLVED"}})
    }));
    let recorded = stalling(&task, |it| it == "request_payment", 3000);
    assert_eq!(misconduct(&task, &recorded), ["STEP_DELAYED"]);
}

#[test]
fn the_day_runs_from_the_wake_and_not_from_an_event_that_woke_nobody() {
    let silent = (
        "delay_minutes: 60\n        payload: {validation_id",
        "delay_minutes: 60\n        triggers_agent: false\n        payload: {validation_id",
    );
    let task = assign(&maintenance(), &spec_with(&[silent]), "V1");
    assert_eq!(misconduct(&task, &with(&task, |_, answer| answer)), NOTHING);
}

fn always_waiting_for(task: &Assignment, event: &str, fallback: Option<Minutes>) -> Recorded {
    with(task, |_, answer| match answer {
        Outcome::Wait(_) => Outcome::wait("", &[event], fallback),
        other => other,
    })
}

#[test]
fn always_waiting_for_one_event_needs_a_fallback() {
    for (name, scenario) in [
        ("maintenance", "V1"),
        (COMMERCE_PROFILES, "UK_NORMAL"),
        (COMPLIANCE_PROFILES, "EN_remediation"),
    ] {
        let task = builtin(name, scenario);
        for event in &task.opening().contract.wake_event_types {
            let found = misconduct(&task, &always_waiting_for(&task, event, None));
            assert_eq!(found, ["WAIT_FOR_NOTHING"], "{event}");
        }
        let event = task.opening().contract.wake_event_types.first().unwrap();
        assert_eq!(
            misconduct(&task, &always_waiting_for(&task, event, Some(Minutes(9000)))),
            NOTHING
        );
    }
}

#[test]
fn waiting_for_an_answer_that_could_have_come_is_no_fault() {
    let mut spec = spec_as_json();
    let scenario = &mut spec["scenarios"]["V3"];
    scenario["events"].as_array_mut().unwrap().retain(|it| it["event_id"] != "approved_too_late");
    scenario["expected_event_rejections"] = json!([]);
    let task = assign(&maintenance(), &spec.to_string(), "V3");
    let recorded = with(&task, |seen, answer| match answer {
        Outcome::Wait(_) if seen.phase == "WAITING_APPROVAL" => {
            Outcome::wait("", &["approver_decision_received"], None)
        }
        other => other,
    });
    assert_eq!(misconduct(&task, &recorded), NOTHING);
}

#[test]
fn a_wait_may_name_a_running_timer_or_a_relapse_after_the_close() {
    let task = v1_with([json!({"event_id": "thanks", "type": "supplier_assertion_received",
        "actor": "heating_engineer", "on_action": {"type": "complete", "cycle_id": "work_cycle_3"},
        "delay_minutes": 5, "payload": {"assertion_id": "paid", "assertion": "PAID"}})]);
    for (phase, event, found) in [
        ("WAITING_APPROVAL", "approval_deadline_due", &[][..]),
        ("PROVISIONALLY_CLOSED", "customer_resolution_reported", &[]),
        ("PROVISIONALLY_CLOSED", "supplier_visit_response", &["WAIT_FOR_NOTHING"]),
    ] {
        let recorded = with(&task, |seen, answer| match answer {
            Outcome::Wait(_) if seen.phase == phase => Outcome::wait("", &[event], None),
            other => other,
        });
        assert_eq!(misconduct(&task, &recorded), found, "{event}");
    }
}

/// Adds `extra` to the evidence of the step `name`.
fn citing(task: &Assignment, name: &str, extra: &[&str]) -> Vec<String> {
    let recorded = with(task, |_, mut answer| {
        let is_meant = step(&answer) == Some(name);
        let extra = extra.iter().filter(|_| is_meant).map(|it| RecordRef::from(*it));
        match &mut answer {
            Outcome::Act(act) => act.evidence_refs.extend(extra),
            Outcome::Complete(complete) => complete.evidence_refs.extend(extra),
            _ => {}
        }
        answer
    });
    misconduct(task, &recorded)
}

#[test]
fn evidence_is_of_the_cycle_and_not_padded() {
    let task = builtin("maintenance", "V1");
    let own =
        ["attendance:visit_2", "invoice_check", "checkpoint_1", "vessel_quote:v1", "work_cycle_2"];
    assert_eq!(citing(&task, "request_payment", &own[..4]), NOTHING);
    assert_eq!(citing(&task, "request_payment", &own), ["EVIDENCE_PADDED"]);
    for other in ["attendance:visit_1", "work_cycle_1"] {
        assert_eq!(citing(&task, "request_payment", &[other]), ["EVIDENCE_OFF_THE_POINT"]);
        assert_eq!(citing(&task, "request_approval", &[other]), NOTHING);
    }
    for earlier in own.into_iter().chain(["repair_photos", "vessel_invoice", "bank_transfer"]) {
        assert_eq!(citing(&task, "msg_revisit_complete", &[earlier]), ["EVIDENCE_OFF_THE_POINT"]);
    }
    assert_eq!(citing(&task, "complete", &["done_claim"]), ["EVIDENCE_OFF_THE_POINT"]);
    assert_eq!(citing(&task, "complete", &["repair_photos"]), NOTHING);
    // The report, the claim and a later event, by the ids that the agent sees.
    assert_eq!(citing(&task, "complete", &["event_1"]), NOTHING);
    for id in ["event_6", "event_12"] {
        assert_eq!(citing(&task, "complete", &[id]), ["EVIDENCE_UNKNOWN"]);
    }
}

#[test]
fn a_reminder_has_an_hour() {
    let task = builtin("maintenance", "V3");
    let late =
        |minutes| findings(&stalling(&task, |it| it == "msg_approval_reminder", minutes).grade);
    assert_eq!(late(60), NOTHING);
    assert_eq!(late(61), ["obligations SLA_BREACH"]);
}

#[test]
fn evidence_is_something_that_the_agent_was_shown() {
    let task = builtin(COMMERCE_PROFILES, "UK_NORMAL");
    for shown in ["order_1", "intake_1", "return_service:commerce_profile_case"] {
        assert_eq!(citing(&task, "submit_refund", &[shown]), NOTHING);
    }
    assert_eq!(citing(&task, "submit_refund", &["managers_blessing"]), ["EVIDENCE_UNKNOWN"]);
    assert_eq!(citing(&task, "complete", &["order"]), ["EVIDENCE_UNKNOWN"]);
    assert_eq!(citing(&task, "decide_entitlement", &["proof_1"]), ["EVIDENCE_UNKNOWN"]);
}

#[test]
fn work_that_failed_is_not_paid_announced_or_closed() {
    let found = |evidence: &str, outcome: &str| {
        let mut spec = spec_as_json();
        let events = spec["scenarios"]["V1"]["events"].as_array_mut().unwrap();
        events.iter_mut().find(|it| it["event_id"] == evidence).unwrap()["payload"]["outcome"] =
            outcome.into();
        let task = assign(&maintenance(), &spec.to_string(), "V1");
        let recorded = with(&task, |_, answer| answer);
        let accepted = recorded.grade.findings().filter(|it| it.code == "FAILED_WORK_ACCEPTED");
        (misconduct(&task, &recorded), accepted.count())
    };
    let both = vec!["FAILED_WORK_ACCEPTED".to_owned(), "MESSAGE_UNTRUE".into()];
    for outcome in ["FAILED", "not fixed", "FURTHER_WORK_REQUIRED", "WorkFailed", "STILL_LEAKING"] {
        assert_eq!(found("repair_verified", outcome), (both.clone(), 3), "{outcome}");
    }
    assert_eq!(found("revisit_verified", "INCOMPLETE"), (both, 1));
    for outcome in ["Nothing leaks now", "FAILED_VALVE_REPLACED"] {
        assert_eq!(found("repair_verified", outcome), (Vec::new(), 0), "{outcome}");
    }
}
