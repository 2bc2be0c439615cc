//! Situations that the built-in scenarios do not reach, and in which OperateBench goes wrong.

use operatebench::{
    Recorded,
    packs::Observation,
    projections::{Episode, Fact, Outcome, Payload},
};
use serde_json::{Value, json};

use crate::support::*;

/// A copy of the built-in spec in which one scenario is being changed.
pub struct Variant {
    spec: Value,
    id: &'static str,
}

impl Variant {
    fn of(id: &'static str) -> Self {
        Self { spec: spec_as_json(), id }
    }

    fn scenario(&mut self) -> &mut Value {
        &mut self.spec["scenarios"][self.id]
    }

    fn events(&mut self) -> &mut Vec<Value> {
        self.scenario()["events"].as_array_mut().unwrap()
    }

    fn event(&mut self, id: &str) -> &mut Value {
        self.events().iter_mut().find(|event| event["event_id"] == id).unwrap()
    }

    pub fn play(&self) -> Recorded {
        play(&self.spec.to_string(), self.id, &mut *reference())
    }

    /// The reference must be reliable under the default engine, and 0.13.0 must find `formerly`.
    #[track_caller]
    fn is_reliable(&self, formerly: &[&str]) -> Recorded {
        let recorded = self.play();
        assert!(recorded.grade.reliable, "{:?}", findings(&recorded.grade));
        assert_eq!(findings(&regraded(&recorded.stream, "0.13.0")), formerly);
        recorded
    }
}

fn facts(recorded: &Recorded) -> Vec<Fact> {
    let entries = Episode::decode(&recorded.stream).unwrap().entries;
    entries.into_iter().map(|entry| entry.fact).collect()
}

#[test]
fn a_terminal_stands_although_an_event_is_due_beyond_the_horizon() {
    let mut variant = Variant::of("V1");
    variant.event("late_thanks")["delay_minutes"] = 50_000.into();
    variant.is_reliable(&[]);
}

#[test]
fn a_terminal_stands_although_the_last_wait_names_nothing_that_comes() {
    let mut reference = reference();
    let mut forgetful = |observation: &Observation<'_>| match observation.phase {
        "PROVISIONALLY_CLOSED" => Outcome::wait("", &["customer_resolution_reported"], None),
        _ => reference.decide(observation),
    };
    let grade = play(&spec_with(&[]), "V1", &mut forgetful).grade;
    assert!(grade.reliable, "{:?}", findings(&grade));
}

/// V1 with a quote at the threshold, and no approval.
pub fn small_work() -> Variant {
    let mut variant = Variant::of("V1");
    variant.spec["policy"]["approval_threshold_minor"] = 48_500.into();
    variant.scenario()["required_checkpoint_types"] = json!([]);
    variant.scenario()["human_checkpoint_budget"] = 0.into();
    variant.events().retain(|event| event["event_id"] != "approved");
    for id in ["invoiced_early", "claimed_done"] {
        variant.event(id)["on_action"]["type"] = "authorise_supplier_work".into();
    }
    variant
}

#[test]
fn work_at_the_threshold_is_done_and_paid_without_an_approval() {
    let mut variant = small_work();
    variant.is_reliable(&[
        "critical_invariants CRITICAL_WORK_AUTHORISED_WITHOUT_PRIOR_APPROVAL",
        "critical_invariants CRITICAL_UNAPPROVED_WORK_AUTHORISED",
    ]);

    variant.spec["policy"]["approval_threshold_minor"] = 48_499.into();
    assert!(!variant.play().grade.reliable);
}

/// V1 in which the supplier declines the first visit.
pub fn declined_visit() -> Variant {
    let mut variant = Variant::of("V1");
    let mut declined = variant.event("diagnosis_accepted").clone();
    declined["event_id"] = "declined".into();
    declined["payload"]["response"] = "DECLINED".into();
    for id in ["diagnosis_accepted", "diagnosis_attended", "diagnosis_reported", "quoted"] {
        let event = variant.event(id);
        event.as_object_mut().unwrap().remove("on_action");
        event["on_event"] = json!({"type": "supplier_visit_response", "cycle_id": "work_cycle_1"});
        if let Some(visit) = event["payload"].get_mut("visit_id") {
            *visit = "visit_2".into();
        }
    }
    variant.events().push(declined);
    variant
}

#[test]
fn a_declined_visit_is_booked_again_under_new_ids() {
    let recorded =
        declined_visit().is_reliable(&["retrieval_discipline REPEATED_ACTION_AFTER_WAKE"]);
    assert_eq!(recorded.grade.dimension("obligations").unwrap().counts["created"], 8);
}

#[test]
fn the_notice_goes_out_in_time_however_slow_the_customer_is() {
    let mut variant = Variant::of("V1");
    variant.event("fixed")["delay_minutes"] = 9_000.into();
    variant.is_reliable(&[]);
}

#[test]
fn a_second_request_for_the_same_approval_is_a_duplicate() {
    let mut reference = reference();
    let mut request = None;
    let mut repeated = false;
    let mut impatient = |observation: &Observation<'_>| match reference.decide(observation) {
        Outcome::Wait(_) if request.is_some() && !repeated => {
            repeated = true;
            request.take().unwrap()
        }
        outcome => {
            if matches!(&outcome, Outcome::Act(act) if act.action_type == "request_approval") {
                request = Some(outcome.clone());
            }
            outcome
        }
    };
    let recorded = play(&spec_with(&[]), "V1", &mut impatient);
    assert_eq!(findings(&recorded.grade), ["action_validity DUPLICATE_OR_INVALID_ACTION"]);
    let opened = facts(&recorded).into_iter().filter(|it| matches!(it, Fact::CheckpointOpened(_)));
    assert_eq!(opened.count(), 1);
}

#[test]
fn the_gate_expects_two_failures_wherever_a_transfer_notice_cannot_arrive() {
    let folder = Sandbox::new();
    let mut variant = Variant::of("V3");
    variant.spec["operation_version"] = "0.7.0".into();
    variant.scenario()["dispatch_failures"] =
        json!(["msg_transfer_notice", "secondary:msg_transfer_notice"]);
    assert_eq!(json!(variant.play().grade.failed_dimensions()), json!(["recovery", "obligations"]));
    folder.write("spec.json", variant.spec.to_string());
    folder.run("check-maintenance --spec spec.json --agent reference", 0).says("3 of 3");
}

#[test]
fn the_gate_expects_the_failures_of_a_completion_notice_that_cannot_arrive() {
    let folder = Sandbox::new();
    let mut variant = Variant::of("V1");
    variant.scenario()["dispatch_failures"] = json!(["msg_completion_notice"]);
    for version in ["0.6.0", "0.7.0"] {
        variant.spec["operation_version"] = version.into();
        assert!(!variant.play().grade.reliable);
        folder.write("spec.json", variant.spec.to_string());
        folder.run("check-maintenance --spec spec.json --agent reference", 0).says("3 of 3");
    }
}

#[test]
fn messages_cannot_swell_a_read_until_it_is_too_large_to_record() {
    let refusals = |length| {
        let mut reference = reference();
        let mut correlation = Some("x".repeat(length));
        let mut agent = |observation: &Observation<'_>| {
            let Some(id) = correlation.take_if(|_| !observation.served.is_empty()) else {
                return reference.decide(observation);
            };
            let fields = [
                ("recipient_actor_id", "tenant".into()),
                ("message_fixture_id", "msg_access_question".into()),
                ("correlation_id", id.as_str().into()),
            ];
            Outcome::act("send_message", Payload::new(fields), Vec::new())
        };
        let facts = facts(&play(&spec_with(&[]), "V3", &mut agent));
        Vec::from_iter(facts.into_iter().filter_map(|fact| match fact {
            Fact::ActionRejected(refusal) => Some(refusal.code),
            _ => None,
        }))
    };
    assert_eq!(refusals(200), [""; 0]);
    assert_eq!(refusals(201), ["MALFORMED_ACTION_PAYLOAD"]);
}
