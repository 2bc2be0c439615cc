//! The state of a renewal, and the guard on its steps.

use operatebench_ledger::{
    Instant,
    json::{Canonical, JsonError},
};
use operatebench_projections::{
    Complete, Event, Fact, Proposal, ReadRequest, Refusal, Status,
    compliance::{Condition, Step},
};
use serde::Serialize;

use crate::{Change, Commit, Context, Decision, World, kit::unanswered, require};

#[derive(Debug, Default, Serialize)]
pub(super) struct Renewal {
    due_noticed: bool,
    access_authoritative: bool,
    access_attempted: bool,
    access_reminded: bool,
    expiry_reached: bool,
    inspection_clear: bool,
    defect_observed: bool,
    defect_open: bool,
    remediation_approved: bool,
    repair_evidence: bool,
    reinspection_clear: bool,
    certificate_issued: bool,
    registry_valid: bool,
    registry_rejected: bool,
    terminal: Option<Status>,
}

impl Renewal {
    fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Noticed => self.due_noticed,
            Condition::Access => self.access_authoritative,
            Condition::Attempted => self.access_attempted,
            Condition::Reminded => self.access_reminded,
            Condition::Expired => self.expiry_reached,
            Condition::Clear => self.inspection_clear || self.reinspection_clear,
            Condition::DefectOpen => self.defect_open,
            Condition::NoOpenDefect => !self.defect_open,
            Condition::Approved => self.remediation_approved,
            Condition::Repaired => self.repair_evidence,
            Condition::Issued => self.certificate_issued,
            Condition::Valid => self.registry_valid,
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::DueNotice => self.due_noticed = true,
            Step::AccessRecorded => self.access_authoritative = true,
            Step::AccessAttempt => self.access_attempted = true,
            Step::AccessReminder => self.access_reminded = true,
            Step::ExpiryDeadline => self.expiry_reached = true,
            Step::InspectionClear => self.inspection_clear = true,
            Step::InspectionDefect => (self.defect_observed, self.defect_open) = (true, true),
            Step::RemediationApproved => self.remediation_approved = true,
            Step::RepairEvidence => self.repair_evidence = true,
            Step::ReinspectionClear => (self.reinspection_clear, self.defect_open) = (true, false),
            Step::CertificateIssued => {
                (self.certificate_issued, self.registry_rejected) = (true, false);
            }
            Step::RegistryValidated => {
                (self.registry_valid, self.registry_rejected) = (true, false)
            }
            Step::RegistryRejected => {
                (self.registry_valid, self.certificate_issued) = (false, false);
                self.registry_rejected = true;
            }
            Step::ConsentClaim | Step::HumanException | Step::Complete => {}
        }
    }
}

fn no_proposals() -> Decision {
    Err(Refusal::new("UNAUTHORISED_EVENT", "this operation takes steps, and no proposals"))
}

impl World for Renewal {
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision {
        let held = context.contract.holds(&event.actor_id, &event.event_type);
        let step = Step::named(&event.event_type).filter(|_| held);
        let step = require(step, "UNAUTHORISED_EVENT", "the actor has no such step")?;
        if let Some(code) = step.refusals(|condition| self.holds(condition)).first() {
            return Err(Refusal::new(code, "the step comes too early"));
        }
        Ok(match step.terminal() {
            Some(terminal) => Commit::accepted().finalize(terminal),
            None if step == Step::ConsentClaim => Commit::accepted().observational(),
            None => Commit::accepted(),
        })
    }

    fn decide_action(&self, _: &Context<'_>, _: &Proposal) -> Decision {
        no_proposals()
    }

    fn decide_completion(&self, _: &Context<'_>, _: &Complete) -> Decision {
        no_proposals()
    }

    fn evolve(&mut self, _: Instant, change: Change<'_>) {
        match change {
            Change::Event(event, _) => {
                Step::named(&event.event_type).into_iter().for_each(|step| self.take(step));
            }
            Change::Effect(Fact::Finalized(end)) => self.terminal = Some(end.outcome.clone()),
            _ => {}
        }
    }

    fn read(&self, request: &ReadRequest) -> Result<Canonical, JsonError> {
        Err(unanswered(&request.tool))
    }

    fn snapshot(&self) -> Result<Canonical, JsonError> {
        Canonical::of(self)
    }

    fn phase(&self) -> &str {
        if self.terminal.is_some() { "final" } else { "due" }
    }
}
