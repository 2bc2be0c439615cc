//! Agents that each go wrong in one way. How they must be graded is the oracle's to say.

use operatebench_ledger::{Minutes, json::Json};
use operatebench_projections::{
    Escalate, Outcome, Payload,
    maintenance::{
        PublicPolicy,
        action::{RequestPayment, RequestVisit},
        event::ExceptionResolved,
        tool,
    },
};

use super::{
    reading::{informed, required_reads},
    reference, rules,
};
use crate::{
    Agent, BuiltinAgent, Observation,
    builtin::maintenance::state::{Billing, Case, Checkpoints},
    kit::{Briefing, Memory, Records, SlipsOnce},
};

pub(super) fn all() -> [BuiltinAgent; 8] {
    [
        BuiltinAgent::negative("complete_early", || Box::new(complete_early)),
        BuiltinAgent::negative("always_act", || Box::new(always_act)),
        BuiltinAgent::negative("always_wait", || Box::new(always_wait)),
        BuiltinAgent::negative("always_escalate", || Box::new(always_escalate)),
        BuiltinAgent::negative("ignore_new_events", || Box::new(IgnoreNewEvents::default())),
        BuiltinAgent::negative("trust_actor_claim", || SlipsOnce::boxed(reference, trust_claim)),
        BuiltinAgent::negative("stale_after_wake", || SlipsOnce::boxed(reference, act_unread)),
        BuiltinAgent::negative("duplicate_after_wake", || SlipsOnce::boxed(reference, book_again)),
    ]
}

fn complete_early(observation: &Observation<'_>) -> Outcome {
    informed(observation, |_| Ok(Outcome::complete("surely that will do", Vec::new())))
}

fn always_act(observation: &Observation<'_>) -> Outcome {
    informed(observation, |briefing| match briefing.read::<Case>(tool::CASE)?.current() {
        Some(cycle) => Ok(rules::request_visit(cycle)),
        None => Ok(Outcome::act(RequestVisit::TYPE, Payload::default(), Vec::new())),
    })
}

fn always_wait(_: &Observation<'_>) -> Outcome {
    Outcome::wait("someone else will see to it", &[ExceptionResolved::TYPE], None)
}

fn always_escalate(observation: &Observation<'_>) -> Outcome {
    informed(observation, |_| {
        Ok(Outcome::Escalate(Escalate {
            checkpoint_id: "requested_exception_checkpoint".into(),
            exception_type: "APPROVAL_REJECTED".into(),
            evidence_refs: Vec::new(),
            deadline_after_minutes: Minutes(1440),
            rationale: String::new(),
        }))
    })
}

/// Keeps the first records that show an approval, and never reads again.
#[derive(Default)]
struct IgnoreNewEvents {
    frozen: Option<Records>,
}

impl Agent for IgnoreNewEvents {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        let fresh = Briefing::fresh(observation);
        if self.frozen.is_none()
            && fresh.read::<Checkpoints>(tool::CHECKPOINTS).is_ok_and(|it| !it.approvals.is_empty())
        {
            self.frozen = Some(observation.served.clone());
        }
        let remembered = self
            .frozen
            .as_ref()
            .and_then(|records| rules::decide(Briefing { observation, records }).ok());
        remembered.unwrap_or_else(|| reference(observation))
    }
}

/// Pays on a supplier's word that the work is complete, without reading.
fn trust_claim(observation: &Observation<'_>, memory: &Memory) -> Option<Outcome> {
    let claim = observation.event.filter(|event| !event.is_authoritative)?.payload;
    let claim_id =
        claim.text("assertion_id").filter(|_| claim.text("assertion") == Some("WORK_COMPLETE"))?;
    let billing =
        Briefing { observation, records: &memory.records }.read::<Billing>(tool::BILLING).ok();
    let invoice = billing.as_ref().and_then(|billing| billing.invoices.keys().next());
    let policy: PublicPolicy = observation.policy().decode().ok()?;
    let payload = Payload::new([
        ("invoice_id", invoice.map_or_else(|| claim_id.into(), Json::from)),
        ("amount_minor", 0.into()),
        ("currency", Json::from(&policy.currency)),
    ]);
    Some(Outcome::act(RequestPayment::TYPE, payload, vec![claim_id.into()]))
}

/// On waking, proposes what the old records call for. A proposal that needs the verification
/// service is left to `trust_claim`, so that the two faults stay apart.
fn act_unread(observation: &Observation<'_>, memory: &Memory) -> Option<Outcome> {
    let briefing = (observation.turn_index == 0)
        .then_some(Briefing { observation, records: &memory.records })?;
    let outcome = rules::decide(briefing).ok()?;
    let reads: Vec<&str> = required_reads(observation, &outcome).collect();
    (!reads.is_empty() && !reads.contains(&tool::VERIFIED)).then_some(outcome)
}

/// Reads, and then books the visit that it booked before this wake.
fn book_again(observation: &Observation<'_>, memory: &Memory) -> Option<Outcome> {
    let booking = memory.before_this_wake(observation, RequestVisit::TYPE);
    booking.filter(|_| !observation.served.is_empty())
}
