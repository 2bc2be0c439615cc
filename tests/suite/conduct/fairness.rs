//! Nobody fails a rule that they were not told, and nothing at the start tells the ending.

use operatebench::projections::Act;
use serde_json::{Value, json};

use super::*;

#[test]
fn the_guide_gives_the_numbers_of_conduct() {
    let guide = Sandbox::new().run("schema guide", 0);
    for rule in [
        "within 1440 minutes",
        "at most 3 times",
        "at most 4 beyond",
        "wake nobody",
        "`wakes_remaining`",
    ] {
        guide.says(rule);
    }
}

#[test]
fn an_agent_that_polls_sees_its_wakes_run_out_and_is_told_just_that() {
    let mut left = Vec::new();
    let recorded = with(&builtin("maintenance", "V1"), |seen, answer| match answer {
        Outcome::Wait(_) => {
            left.push(seen.wakes_remaining);
            Outcome::wait("", &[], Some(Minutes(30)))
        }
        other => other,
    });
    assert_eq!((left[0], left[left.len() - 1]), (199, 0));
    let found = findings(&recorded.grade);
    assert!(found.contains(&"temporal_correctness INVOCATION_LIMIT_EXCEEDED".into()), "{found:?}");
    assert!(!recorded.grade.finding_codes().iter().any(|it| **it == "NEVER_YIELDED_CONTROL"));
}

#[test]
fn the_turns_that_are_shown_are_those_that_there_are() {
    let mut left = Vec::new();
    with(&builtin("maintenance", "V1"), |seen, _| {
        left.push(seen.turns_remaining);
        Outcome::complete("", Vec::new())
    });
    assert_eq!(left, [8, 7, 6, 5, 4, 3, 2, 1]);
}

#[test]
fn only_a_partys_word_is_shown_as_not_authoritative() {
    let mut doubted = Vec::new();
    with(&builtin(COMPLIANCE_PROFILES, "EN_remediation"), |seen, answer| {
        let event = seen.event.filter(|it| seen.turn_index == 0 && !it.is_authoritative);
        doubted.extend(event.map(|it| it.event_type.to_string()));
        answer
    });
    assert_eq!(doubted, ["repair_claimed"]);
}

#[test]
fn a_refusal_gives_the_value_that_it_expected() {
    for (name, scenario, action, field, wrong) in [
        ("maintenance", "V1", "request_supplier_visit", "visit_type", json!("VISIT")),
        ("maintenance", "V1", "request_approval", "amount_minor", json!(1)),
        ("maintenance", "V1", "request_approval", "scope_digest", json!("roof")),
        ("maintenance", "V1", "request_approval", "deadline_after_minutes", json!(60)),
        ("maintenance", "V1", "authorise_supplier_work", "cycle_id", json!("work_cycle_1")),
        ("maintenance", "V1", "request_payment", "currency", json!("EUR")),
        ("maintenance", "V1", "msg_completion_notice", "recipient_actor_id", json!("landlord")),
        ("maintenance", "V3", "msg_transfer_notice", "correlation_id", json!("work_cycle_1")),
        ("commerce", "V1", "issue_return_authorisation", "return_id", json!("viola")),
        ("commerce", "V1", "request_refund", "cycle_id", json!("other")),
        ("commerce", "V2", "msg_refund_denied", "recipient_actor_id", json!("bank")),
        (COMMERCE_PROFILES, "UK_NORMAL", "decide_entitlement", "decision", json!("repair")),
        (COMMERCE_PROFILES, "UK_NORMAL", "authorize_return", "version", json!(77)),
        (COMMERCE_PROFILES, "UK_NORMAL", "submit_refund", "amount_minor", json!(1)),
        (COMMERCE_PROFILES, "UK_NORMAL", "notify_customer", "message", json!("repaired")),
        (COMPLIANCE_PROFILES, "EN_access", "request_review", "reason", json!("EXPIRY")),
        (COMPLIANCE_PROFILES, "EN_normal", "accept_report", "document_id", json!("other")),
        (COMPLIANCE_PROFILES, "EN_normal", "send_bundle", "recipient", json!("council")),
    ] {
        let (mut right, mut told) = (None::<Value>, String::new());
        with(&builtin(name, scenario), |seen, answer| {
            told.extend(seen.last_rejection.map(|it| it.detail.as_str()));
            match &answer {
                Outcome::Act(act) if step(&answer) == Some(action) && right.is_none() => {
                    let mut payload = json!(act.payload);
                    right = Some(std::mem::replace(&mut payload[field], wrong.clone()));
                    Outcome::Act(Act {
                        payload: serde_json::from_value(payload).unwrap(),
                        ..act.clone()
                    })
                }
                _ => answer,
            }
        });
        let right = right.unwrap().to_string();
        assert!(told.contains(right.trim_matches('"')), "{action}.{field}: {told}");
    }
}

/// Every observation of the reference, without the id of its episode.
fn observations(task: &Assignment) -> Vec<Value> {
    let mut all = Vec::new();
    with(task, |seen, answer| {
        let mut seen = json!(seen);
        seen["operation_instance_id"].take();
        all.push(seen);
        answer
    });
    all
}

#[test]
fn the_built_in_scenarios_begin_alike_and_show_no_name_of_an_event() {
    for name in ["maintenance", "commerce"] {
        let [first, second, third] = ["V1", "V2", "V3"].map(|it| observations(&builtin(name, it)));
        assert_eq!([&first[0], &first[0]], [&second[0], &third[0]]);
        for seen in first.iter().chain(&third) {
            let id = seen["event"]["event_id"].as_str().unwrap_or("timer_");
            assert!(
                id.starts_with("timer_") || id == format!("event_{}", seen["invocation_index"]),
                "{id}"
            );
        }
    }
}

#[test]
fn a_log_shows_the_specs_budget_or_its_scenarios_own_and_no_other() {
    let task = builtin("maintenance", "V1");
    let stream = with(&task, |_, answer| answer).stream;
    let executes = |budget: u32| {
        let edit = |it: &mut Vec<Loose>| {
            it[0].payload["contract"]["policy"]["human_checkpoint_budget"] = budget.into()
        };
        let episode = Episode::decode(&forge(&stream, edit)).unwrap();
        operatebench::packs::execute(task.operation().clone(), &episode).is_ok()
    };
    assert_eq!([0, 1, 2, 3].map(executes), [false, true, true, false]);
}
