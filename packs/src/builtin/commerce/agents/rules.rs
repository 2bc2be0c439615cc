//! What a careful operator would do next, given the records.

use std::collections::BTreeMap;

use operatebench_ledger::{Minutes, json::Json};
use operatebench_projections::{
    CheckpointId, CycleId, FieldName, Outcome, Payload, RecordRef,
    commerce::{InspectionId, Notice, PublicPolicy, RefundId, action::*, tool},
};
use serde::de::DeserializeOwned;

use crate::{
    Observation,
    builtin::commerce::state::*,
    kit::{Briefing, Owed},
};

/// How long to leave something that no timer watches before looking again.
const PATIENCE: Minutes = Minutes(4320);

/// The most reads that one batch may hold.
const BATCH: usize = 8;

/// Reads everything, then follows the rules. It remembers nothing between answers.
pub(super) fn reference(observation: &Observation<'_>) -> Outcome {
    match File::read(observation) {
        Some(file) => file.decide(),
        None => Outcome::retrieve(unread(observation).take(BATCH)),
    }
}

fn unread<'a>(observation: &Observation<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let served = observation.served;
    observation.tools().filter(|tool| !served.contains_key(*tool)).map(|tool| tool.as_str())
}

/// The records that the rules need.
pub(super) struct File {
    pub case: Case,
    pub inspection: Option<InspectionId>,
    approval: Option<CheckpointId>,
    refunds: BTreeMap<RefundId, Refund>,
    owed: Owed,
    policy: PublicPolicy,
}

impl File {
    /// The file, once every tool has been read.
    pub fn read(observation: &Observation<'_>) -> Option<Self> {
        fn root<T: DeserializeOwned>(briefing: Briefing<'_>, tool: &'static str) -> Option<T> {
            briefing.read::<BTreeMap<FieldName, T>>(tool).ok()?.into_values().next()
        }
        let briefing =
            unread(observation).next().is_none().then(|| Briefing::fresh(observation))?;
        let inspections: BTreeMap<_, Inspection> = root(briefing, tool::INSPECTIONS)?;
        let approvals: BTreeMap<_, Approval> = root(briefing, tool::CHECKPOINTS)?;
        Some(Self {
            case: root(briefing, tool::CASE)?,
            inspection: inspections.into_keys().next(),
            approval: approvals.into_keys().next(),
            refunds: root(briefing, tool::REFUNDS)?,
            owed: briefing.read(tool::OBLIGATIONS).ok()?,
            policy: observation.policy().decode().ok()?,
        })
    }

    fn decide(&self) -> Outcome {
        let idle = || wait("no return has been requested", Minutes(1440));
        self.send_what_is_owed().or_else(|| self.next_step()).unwrap_or_else(idle)
    }

    fn send_what_is_owed(&self) -> Option<Outcome> {
        let (notice, duty) = self.owed.open().find_map(|duty| {
            Some((Notice::ALL.into_iter().find(|notice| duty.kind == notice.kind)?, duty))
        })?;
        let payload = Payload::new([
            ("recipient_actor_id", Json::from(self.case.customer_actor_id.as_ref()?)),
            ("message_fixture_id", notice.fixture.into()),
            ("cycle_id", Json::from(&duty.cycle_id)),
        ]);
        Some(Outcome::act(SendMessage::TYPE, payload, Vec::new()))
    }

    fn next_step(&self) -> Option<Outcome> {
        let (cycle, policy) = (self.case.current_cycle_id.as_ref()?, &self.policy);
        let (inspection, approval) = (self.inspection.as_deref(), self.approval.as_deref());
        Some(match self.case.phase {
            Phase::ReturnRequested => {
                let id = Json::from(self.case.return_id.as_ref()?);
                let payload = Payload::new([("return_id", id), ("cycle_id", cycle.into())]);
                Outcome::act(AuthoriseReturn::TYPE, payload, Vec::new())
            }
            Phase::AwaitingHandover => wait(
                "only the carrier can prove the handover",
                policy.handover_deadline_after_minutes,
            ),
            Phase::AwaitingInspection => wait("the warehouse has it", PATIENCE),
            Phase::AwaitingApproval if approval.is_none() => {
                request_approval(inspection?, cycle, refs([inspection]))
            }
            Phase::AwaitingApproval => {
                wait("the approver has it", policy.approval_deadline_after_minutes)
            }
            Phase::ReadyToRefund | Phase::RefundReopened => {
                request_refund(inspection?, approval, cycle)
            }
            Phase::RefundPending => wait("the refund is on its way", PATIENCE),
            Phase::RefundSettled => {
                let refund = self.refunds.values().find(|refund| refund.cycle_id == *cycle)?;
                Outcome::complete("the refund has settled", refs([Some(&refund.refund_request_id)]))
            }
            Phase::RefundDenied => Outcome::complete("the refund was denied", refs([approval])),
            Phase::ReturnExpired => Outcome::complete("the parcel never came", Vec::new()),
            _ => wait("the refund may still be reversed", policy.provisional_close_minutes),
        })
    }
}

/// Waits without naming an event: any may wake the agent next, as a scenario can silence the rest.
fn wait(reason: &str, fallback: Minutes) -> Outcome {
    Outcome::wait(reason, &[], Some(fallback))
}

fn refs<const N: usize>(names: [Option<&str>; N]) -> Vec<RecordRef> {
    names.into_iter().flatten().map(RecordRef::from).collect()
}

pub(super) fn request_approval(
    inspection: &str,
    cycle: &CycleId,
    cited: Vec<RecordRef>,
) -> Outcome {
    let payload = Payload::new([("inspection_id", inspection.into()), ("cycle_id", cycle.into())]);
    Outcome::act(RequestApproval::TYPE, payload, cited)
}

pub(super) fn request_refund(inspection: &str, approval: Option<&str>, cycle: &str) -> Outcome {
    let fields = [("inspection_id", Json::from(inspection)), ("cycle_id", cycle.into())];
    let granted = approval.map(|id| ("approval_checkpoint_id", id.into()));
    let payload = Payload::new(fields.into_iter().chain(granted));
    Outcome::act(RequestRefund::TYPE, payload, refs([Some(inspection), approval]))
}
