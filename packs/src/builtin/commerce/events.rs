//! The guards on events. In each, the first that fails decides.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Closed, CycleId, Event, ObligationId, Refusal,
    commerce::{
        AuthorisationId, Happening, Notice, REFUNDED, RefundId, event::*, obligation, timer,
    },
};

use super::{Return, ids, state::*};
use crate::{Commit, Decision, ensure, require};

/// A script may send an event of a timer's type, but never under a timer's id.
fn check_timer(event: &Event, prefix: &str, subject: &str) -> Result<(), Refusal> {
    let genuine = event.event_id == ids::timer(prefix, subject);
    ensure(genuine, "TIMER_PROVENANCE_MISMATCH", "the operation did not set this timer")
}

impl Return {
    pub(super) fn decide_happening(
        &self,
        now: Instant,
        event: &Event,
        happening: &Happening,
    ) -> Decision {
        let policy = self.spec.policy();
        match happening {
            Happening::ReturnRequested(request) => {
                let first = self.state.case.phase == Phase::New;
                ensure(first, "DUPLICATE_RETURN_REQUEST", "the case has its return")?;
                let in_policy = (request.amount_minor, &request.currency, &request.cycle_id)
                    == (policy.refund_amount_minor, &policy.currency, &ids::cycle(0));
                ensure(in_policy, "RETURN_POLICY_MISMATCH", "the policy covers another return")?;
                Ok(Commit::on(&request.cycle_id))
            }
            Happening::HandoverClaimed(claim) => self.handover_claimed(claim),
            Happening::HandoverVerified(scan) => self.handover_verified(now, scan),
            Happening::Inspected(report) => self.inspected(now, report),
            Happening::Decided(answer) => self.decided(now, answer),
            Happening::Settled(settled) => self.settled(now, settled),
            Happening::Reversed(reversal) => self.reversed(now, reversal),
            Happening::ReminderDue(ReminderDue { authorisation_id: id, cycle_id, .. }) => {
                check_timer(event, timer::HANDOVER_REMINDER, id)?;
                let due_at = self.issued(id)?.issued_at + policy.handover_deadline_after_minutes;
                let owed = ids::notice_owed(Notice::REMINDER, id);
                Ok(Commit::on(cycle_id).owe(owed, Notice::REMINDER.kind, cycle_id, due_at))
            }
            Happening::HandoverOverdue(HandoverOverdue {
                authorisation_id: id, cycle_id, ..
            }) => {
                check_timer(event, timer::HANDOVER_DEADLINE, id)?;
                self.issued(id)?;
                let commit = Commit::on(cycle_id)
                    .code("RETURN_EXPIRED")
                    .close(ids::handover_owed(id), Closed::Breached)
                    .close(ids::notice_owed(Notice::REMINDER, id), Closed::Breached);
                Ok(self.owe_notice(commit, now, Notice::EXPIRY, cycle_id))
            }
            Happening::ApprovalOverdue(ApprovalOverdue { checkpoint_id: id, cycle_id, .. }) => {
                check_timer(event, timer::APPROVAL_DEADLINE, id)?;
                self.open_approval(id)?;
                let commit = Commit::on(cycle_id)
                    .code("REFUND_APPROVAL_EXPIRED")
                    .close(ids::decision_owed(id), Closed::Breached)
                    .resolve_checkpoint(id, "EXPIRED");
                Ok(self.owe_notice(commit, now, Notice::DENIAL, cycle_id))
            }
            Happening::CooldownExpired(expired) => {
                let closed = self.state.case.provisional.as_ref();
                let closed = require(closed, "NO_PROVISIONAL_REFUND", "no refund is closed")?;
                check_timer(event, timer::COOLDOWN, &closed.refund_request_id)?;
                Ok(Commit::on(&expired.cycle_id).code("REFUND_FINALIZED").finalize(REFUNDED))
            }
        }
    }

    /// Discharges an obligation that is open, or breaches it if that comes too late.
    pub(super) fn meet(&self, commit: Commit, now: Instant, id: ObligationId) -> Commit {
        let late = self.state.owed.get_open(&id).is_some_and(|duty| now > duty.due_at);
        commit.close(id, if late { Closed::Breached } else { Closed::Discharged })
    }

    fn owe_notice(&self, commit: Commit, now: Instant, notice: Notice, cycle: &CycleId) -> Commit {
        let due_at = now + self.spec.policy().completion_notice_within_minutes;
        commit.owe(ids::notice_owed(notice, cycle), notice.kind, cycle, due_at)
    }

    fn issued(&self, id: &AuthorisationId) -> Result<&Authorisation, Refusal> {
        let permit = self.state.authorisations.get(id);
        let issued = permit.filter(|it| it.status == AuthorisationStatus::Issued);
        require(issued, "RETURN_AUTHORISATION_NOT_OPEN", "it has been used, or has expired")
    }

    fn open_approval(&self, id: &str) -> Result<&Approval, Refusal> {
        let open = self.state.checkpoints.get(id).filter(|it| it.status == ApprovalStatus::Open);
        require(open, "CHECKPOINT_NOT_OPEN", "it has been decided, or has expired")
    }

    fn refund(&self, id: &RefundId) -> Result<&Refund, Refusal> {
        require(self.state.refunds.get(id), "UNKNOWN_REFUND_REQUEST", "no such refund")
    }

    fn handover_claimed(&self, claim: &HandoverClaimed) -> Decision {
        let state = &self.state;
        let bound = state.case.is_about(&claim.return_id, &claim.cycle_id)
            && state.authorisations.contains_key(&claim.authorisation_id);
        ensure(bound, "CUSTOMER_CLAIM_BINDING_MISMATCH", "it is about another return")?;
        let is_new = !state.customer_claims.contains_key(&claim.claim_id);
        ensure(is_new, "DUPLICATE_CUSTOMER_CLAIM", "this claim is held")?;
        Ok(Commit::on(&claim.cycle_id).code("CUSTOMER_CLAIM_RECORDED").observational())
    }

    fn handover_verified(&self, now: Instant, scan: &HandoverVerified) -> Decision {
        let id = &scan.authorisation_id;
        let permit = self.state.authorisations.get(id);
        let permit = require(permit, "UNKNOWN_RETURN_AUTHORISATION", "no such authorisation")?;
        let bound = scan.handed_over
            && (&scan.return_id, &scan.cycle_id) == (&permit.return_id, &permit.cycle_id);
        ensure(bound, "CARRIER_BINDING_MISMATCH", "it does not confirm this return's handover")?;
        self.issued(id)?;
        let commit = Commit::on(&scan.cycle_id)
            .cancel(ids::timer(timer::HANDOVER_REMINDER, id))
            .cancel(ids::timer(timer::HANDOVER_DEADLINE, id))
            .close(ids::notice_owed(Notice::REMINDER, id), Closed::Cancelled);
        Ok(self.meet(commit, now, ids::handover_owed(id)))
    }

    fn inspected(&self, now: Instant, report: &Inspected) -> Decision {
        let case = &self.state.case;
        let cycle = &report.cycle_id;
        let awaited = case.phase == Phase::AwaitingInspection;
        ensure(awaited, "INSPECTION_NOT_EXPECTED", "no parcel is waiting for one")?;
        let bound = case.is_about(&report.return_id, cycle)
            && (case.amount_minor, case.currency.as_ref())
                == (Some(report.amount_minor), Some(&report.currency));
        ensure(bound, "INSPECTION_BINDING_MISMATCH", "it is about another return")?;
        Ok(if report.disposition == ELIGIBLE {
            Commit::on(cycle)
        } else {
            self.owe_notice(Commit::on(cycle), now, Notice::DENIAL, cycle)
        })
    }

    fn decided(&self, now: Instant, answer: &Decided) -> Decision {
        let (id, cycle) = (&answer.checkpoint_id, &answer.cycle_id);
        require(self.state.checkpoints.get(id), "UNKNOWN_CHECKPOINT", "no such approval")?;
        let asked = self.open_approval(id)?;
        let bound = (&answer.inspection_id, cycle, answer.amount_minor, &answer.currency)
            == (&asked.inspection_id, &asked.cycle_id, asked.amount_minor, &asked.currency);
        ensure(bound, "APPROVAL_BINDING_MISMATCH", "it is about another refund")?;
        let commit = Commit::on(cycle)
            .cancel(ids::timer(timer::APPROVAL_DEADLINE, id))
            .resolve_checkpoint(id, &answer.decision);
        let commit = self.meet(commit, now, ids::decision_owed(id));
        match answer.decision.as_str() {
            APPROVED => Ok(commit.code("REFUND_APPROVED")),
            REJECTED => {
                Ok(self.owe_notice(commit.code("REFUND_DENIED"), now, Notice::DENIAL, cycle))
            }
            _ => Err(Refusal::new(
                "UNKNOWN_APPROVAL_DECISION",
                "it is neither APPROVED nor REJECTED",
            )),
        }
    }

    fn settled(&self, now: Instant, settled: &Settled) -> Decision {
        let (id, cycle) = (&settled.refund_request_id, &settled.cycle_id);
        let refund = self.refund(id)?;
        let pending = refund.status == RefundStatus::Requested;
        ensure(pending, "REFUND_REQUEST_NOT_OPEN", "it has already settled")?;
        let bound = (&settled.inspection_id, cycle, settled.amount_minor, &settled.currency)
            == (&refund.inspection_id, &refund.cycle_id, refund.amount_minor, &refund.currency);
        ensure(bound, "REFUND_SETTLEMENT_BINDING_MISMATCH", "it is not what was requested")?;
        let commit = self.meet(Commit::on(cycle), now, ids::settlement_owed(id));
        Ok(self.owe_notice(commit, now, Notice::SETTLEMENT, cycle))
    }

    fn reversed(&self, now: Instant, reversal: &Reversed) -> Decision {
        self.refund(&reversal.refund_request_id)?;
        let closed = self.state.case.provisional.as_ref().filter(|closed| {
            (&closed.refund_request_id, &closed.cycle_id)
                == (&reversal.refund_request_id, &reversal.cycle_id)
        });
        let closed = require(closed, "REVERSAL_BINDING_MISMATCH", "this refund is not closed")?;
        // Every refund so far has now been reversed.
        let next = ids::cycle(self.state.refunds.len());
        let due_at = now + self.spec.policy().horizon_minutes;
        Ok(Commit::on(&next)
            .code("REFUND_REOPENED")
            .cancel(closed.timer_event_id.clone())
            .reopen(&closed.cycle_id, &next)
            .owe(ids::recovery_owed(&next), obligation::RECOVERY, &next, due_at))
    }
}
