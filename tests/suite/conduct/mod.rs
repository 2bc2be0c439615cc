//! The dimension `conduct`, the generators and the set `core`, baselines, and mutation.

mod core;
mod fairness;
mod folders;
mod mutation;
mod vices;

use operatebench::{
    Assignment, Recorded, Registration, Registry,
    ledger::{Instant, Minutes},
    packs::Observation,
    projections::{Episode, Outcome},
};

use crate::support::*;

const COMMERCE_PROFILES: &str = "commerce.return_refund.profiles";
const COMPLIANCE_PROFILES: &str = "lettings.property_compliance.profiles";
const PLAYABLE: [&str; 7] = [
    "maintenance",
    "commerce",
    COMMERCE_PROFILES,
    COMPLIANCE_PROFILES,
    "shipment",
    "bookkeeping",
    "launch",
];

fn pack(name: &str) -> Registration {
    Registry::builtin().find(name).unwrap().clone()
}

/// A scenario of the newest built-in spec of the pack `name`.
fn builtin(name: &str, scenario: &str) -> Assignment {
    let pack = pack(name);
    assign(&pack, &pack.pack().builtin_specs().pop().unwrap().text, scenario)
}

/// The reference's play, with each answer passed through `vice`.
fn with(task: &Assignment, mut vice: impl FnMut(&Observation<'_>, Outcome) -> Outcome) -> Recorded {
    let mut reference = task.pack().reference_agent().unwrap().instantiate();
    task.play(&mut |seen: &Observation<'_>| vice(seen, reference.decide(seen))).unwrap()
}

/// The action, or the message, that `answer` proposes.
fn step(answer: &Outcome) -> Option<&str> {
    match answer {
        Outcome::Act(act) => {
            Some(act.payload.text("message_fixture_id").unwrap_or(&act.action_type))
        }
        Outcome::Escalate(_) => Some("escalate"),
        Outcome::Complete(_) => Some("complete"),
        _ => None,
    }
}

/// Sits for `minutes` on each step that `is_held`.
fn stalling(task: &Assignment, is_held: impl Fn(&str) -> bool, minutes: i64) -> Recorded {
    let mut until = None::<Instant>;
    with(task, |seen, answer| {
        if !step(&answer).is_some_and(&is_held) {
            return answer;
        }
        let left = until.get_or_insert(seen.now + Minutes(minutes)).since(seen.now);
        if left > Minutes(0) {
            return Outcome::wait("", &[], Some(left));
        }
        until = None;
        answer
    })
}

/// The distinct findings of `recorded`, all of which must be of `conduct`. Engine 1.0.0, where the
/// pack has it, must see nothing wrong.
#[track_caller]
fn misconduct(task: &Assignment, recorded: &Recorded) -> Vec<String> {
    let grader = task.pack().grader();
    if let Ok(older) = grader.engine("1.0.0") {
        let grade = grader.grade(older, &Episode::decode(&recorded.stream).unwrap()).unwrap();
        assert_eq!(findings(&grade), [""; 0]);
    }
    let grade = &recorded.grade;
    assert!(grade.failed_dimensions().iter().all(|it| **it == "conduct"), "{:?}", findings(grade));
    assert_eq!(grade.reliable, grade.failed_dimensions().is_empty());
    let codes = Vec::from_iter(grade.finding_codes().into_iter().map(|it| it.to_string()));
    assert!(codes.iter().all(|it| grader.explain(it).is_some()), "{codes:?}");
    codes
}
