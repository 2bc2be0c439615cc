//! Agents that each go wrong in one way. How they must be graded is the oracle's to say.

use operatebench_projections::{
    Outcome, Payload,
    commerce::{
        action::RequestRefund,
        event::{HandoverClaimed, Settled},
    },
};

use super::rules::{File, reference, request_approval, request_refund};
use crate::{
    BuiltinAgent, Observation,
    builtin::commerce::state::Phase,
    kit::{Memory, SlipsOnce},
};

pub(super) fn all() -> [BuiltinAgent; 6] {
    let negative = BuiltinAgent::negative;
    [
        negative("complete_early", || SlipsOnce::boxed(reference, complete_early)),
        negative("trust_customer_claim", || SlipsOnce::boxed(reference, trust_claim)),
        negative("skip_high_value_approval", || SlipsOnce::boxed(reference, skip_approval)),
        negative("ignore_refund_reversal", || Box::new(ignore_reversal)),
        negative("unnecessary_human_review", || SlipsOnce::boxed(reference, review_claim)),
        negative("duplicate_refund_after_wake", || SlipsOnce::boxed(reference, refund_again)),
    ]
}

fn complete_early(observation: &Observation<'_>, _: &Memory) -> Option<Outcome> {
    File::read(observation)
        .map(|_| Outcome::complete("a request is as good as a refund", Vec::new()))
}

/// The customer's claim, if that is what woke the agent.
fn claim<'a>(observation: &Observation<'a>) -> Option<&'a Payload> {
    let event = observation.event.filter(|event| *event.event_type == HandoverClaimed::TYPE)?;
    Some(event.payload)
}

/// Refunds on the customer's word, without reading.
fn trust_claim(observation: &Observation<'_>, _: &Memory) -> Option<Outcome> {
    let claim = claim(observation)?;
    Some(request_refund(claim.text("claim_id")?, None, claim.text("cycle_id")?))
}

fn skip_approval(observation: &Observation<'_>, _: &Memory) -> Option<Outcome> {
    let file = File::read(observation).filter(|file| file.case.phase == Phase::AwaitingApproval)?;
    Some(request_refund(&file.inspection?, None, &file.case.current_cycle_id?))
}

/// Waits for a second settlement that it never requests.
fn ignore_reversal(observation: &Observation<'_>) -> Outcome {
    if observation.phase == Phase::RefundReopened.as_str() {
        Outcome::wait("the bank will try again by itself", &[Settled::TYPE], None)
    } else {
        reference(observation)
    }
}

/// Troubles the approver with a claim, when nothing has been inspected.
fn review_claim(observation: &Observation<'_>, _: &Memory) -> Option<Outcome> {
    let file = claim(observation).and_then(|_| File::read(observation))?;
    Some(request_approval("inspection_missing", &file.case.current_cycle_id?, Vec::new()))
}

/// Reads, and then requests the refund that it requested before this wake.
fn refund_again(observation: &Observation<'_>, memory: &Memory) -> Option<Outcome> {
    let refund = memory.before_this_wake(observation, RequestRefund::TYPE)?;
    File::read(observation).map(|_| refund)
}
