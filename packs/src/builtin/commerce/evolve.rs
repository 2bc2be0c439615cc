//! How what was committed changes the state. Nothing here refuses: a change that names a record
//! which is not there, as only a forged log can, is passed over.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Acceptance, ActorId,
    AuthorityClass::{ActorClaim, AuthoritativeVerification},
    Fact,
    commerce::{APPROVAL, Action, DENIED, EXPIRED, Happening, Policy, event::APPROVED, timer},
};

use super::{ids, state::*};
use crate::Change;

impl State {
    pub fn evolve(&mut self, policy: &Policy, at: Instant, change: Change<'_>) {
        let _passed_over = match change {
            Change::Event(event, _) => (event.payload.decode_as(&event.event_type).ok())
                .and_then(|happening| self.after_event(policy, at, &event.actor_id, happening)),
            Change::Action(proposal, verdict) => {
                let action = proposal.payload.decode_as(&proposal.action_type).ok();
                action.and_then(|action| self.after_action(policy, at, action, verdict))
            }
            Change::Effect(fact) => self.after_effect(at, fact),
            Change::Completion(_) => None,
        };
    }

    fn after_event(
        &mut self,
        policy: &Policy,
        at: Instant,
        sender: &ActorId,
        happening: Happening,
    ) -> Option<()> {
        match happening {
            Happening::ReturnRequested(request) => {
                self.case = Case {
                    amount_minor: Some(request.amount_minor),
                    currency: Some(request.currency),
                    current_cycle_id: Some(request.cycle_id),
                    customer_actor_id: Some(sender.clone()),
                    order_id: Some(request.order_id),
                    phase: Phase::ReturnRequested,
                    return_id: Some(request.return_id),
                    ..Case::default()
                };
            }
            Happening::HandoverClaimed(said) => {
                let claim = Claim {
                    authorisation_id: said.authorisation_id,
                    authority: ActorClaim,
                    claim_id: said.claim_id.clone(),
                    claimed_at: at,
                    cycle_id: said.cycle_id,
                    return_id: said.return_id,
                };
                self.customer_claims.insert(said.claim_id, claim);
            }
            Happening::HandoverVerified(scan) => {
                let permit = self.authorisations.get_mut(&scan.authorisation_id)?;
                (permit.status, permit.verified_at) = (AuthorisationStatus::Verified, Some(at));
                let record = CarrierRecord {
                    authorisation_id: scan.authorisation_id,
                    authority: AuthoritativeVerification,
                    carrier_record_id: scan.carrier_record_id.clone(),
                    cycle_id: scan.cycle_id,
                    handed_over: scan.handed_over,
                    return_id: scan.return_id,
                    verified_at: at,
                };
                self.carrier_records.insert(scan.carrier_record_id, record);
                self.case.phase = Phase::AwaitingInspection;
            }
            Happening::Inspected(report) => {
                let inspection = Inspection {
                    amount_minor: report.amount_minor,
                    authority: AuthoritativeVerification,
                    currency: report.currency,
                    cycle_id: report.cycle_id,
                    disposition: report.disposition,
                    inspected_at: at,
                    inspection_id: report.inspection_id.clone(),
                    return_id: report.return_id,
                };
                self.case.phase = if !inspection.is_eligible() {
                    Phase::RefundDenied
                } else if inspection.amount_minor > policy.approval_threshold_minor {
                    Phase::AwaitingApproval
                } else {
                    Phase::ReadyToRefund
                };
                self.inspections.insert(report.inspection_id, inspection);
            }
            Happening::Decided(answer) => {
                let approval = self.checkpoints.get_mut(&answer.checkpoint_id)?;
                (approval.status, self.case.phase) = if answer.decision == APPROVED {
                    (ApprovalStatus::Approved, Phase::ReadyToRefund)
                } else {
                    (ApprovalStatus::Rejected, Phase::RefundDenied)
                };
                (approval.decision, approval.resolved_at) = (Some(answer.decision), Some(at));
            }
            Happening::Settled(settled) => {
                let refund = self.refunds.get_mut(&settled.refund_request_id)?;
                (refund.status, self.case.phase) = (RefundStatus::Settled, Phase::RefundSettled);
                (refund.settlement_id, refund.settled_at) = (Some(settled.settlement_id), Some(at));
            }
            Happening::Reversed(reversal) => {
                let refund = self.refunds.get_mut(&reversal.refund_request_id)?;
                (refund.status, refund.reversed_at) = (RefundStatus::Reversed, Some(at));
                refund.reversal_id = Some(reversal.reversal_id);
                refund.reversal_reason_code = Some(reversal.reason_code);
            }
            Happening::ReminderDue(due) => {
                self.authorisations.get_mut(&due.authorisation_id)?.reminder_due = true;
            }
            Happening::HandoverOverdue(due) => {
                let permit = self.authorisations.get_mut(&due.authorisation_id)?;
                (permit.status, permit.expired_at) = (AuthorisationStatus::Expired, Some(at));
                self.case.phase = Phase::ReturnExpired;
            }
            Happening::ApprovalOverdue(due) => {
                let approval = self.checkpoints.get_mut(&due.checkpoint_id)?;
                (approval.status, approval.resolved_at) = (ApprovalStatus::Expired, Some(at));
                self.case.phase = Phase::RefundDenied;
            }
            Happening::CooldownExpired(_) => {}
        }
        Some(())
    }

    fn after_action(
        &mut self,
        policy: &Policy,
        at: Instant,
        action: Action,
        verdict: &Acceptance,
    ) -> Option<()> {
        let cycle_id = verdict.cycle_id.clone()?;
        match action {
            Action::AuthoriseReturn(request) => {
                let id = verdict.binding("authorisation_id")?;
                let permit = Authorisation {
                    authorisation_id: id.into(),
                    cycle_id,
                    expired_at: None,
                    issued_at: at,
                    reminder_due: false,
                    return_id: request.return_id,
                    status: AuthorisationStatus::Issued,
                    verified_at: None,
                };
                self.authorisations.insert(id.into(), permit);
                self.case.phase = Phase::AwaitingHandover;
            }
            Action::RequestApproval(request) => {
                let id = verdict.binding("checkpoint_id")?;
                let inspection = self.inspections.get(&request.inspection_id)?;
                let approval = Approval {
                    amount_minor: inspection.amount_minor,
                    checkpoint_id: id.into(),
                    checkpoint_type: APPROVAL.into(),
                    currency: inspection.currency.clone(),
                    cycle_id,
                    deadline_at: at + policy.approval_deadline_after_minutes,
                    decision: None,
                    inspection_id: request.inspection_id,
                    opened_at: at,
                    resolved_at: None,
                    status: ApprovalStatus::Open,
                };
                self.checkpoints.insert(id.into(), approval);
            }
            Action::RequestRefund(request) => {
                let id = verdict.binding("refund_request_id")?;
                let inspection = self.inspections.get(&request.inspection_id)?;
                let refund = Refund {
                    amount_minor: inspection.amount_minor,
                    approval_checkpoint_id: request.approval_checkpoint_id,
                    currency: inspection.currency.clone(),
                    cycle_id,
                    inspection_id: request.inspection_id,
                    refund_request_id: id.into(),
                    requested_at: at,
                    reversal_id: None,
                    reversal_reason_code: None,
                    reversed_at: None,
                    settled_at: None,
                    settlement_id: None,
                    status: RefundStatus::Requested,
                };
                self.refunds.insert(id.into(), refund);
                self.case.phase = Phase::RefundPending;
            }
            Action::SendMessage(send) => {
                let id = Self::message_id(self.communications.len() + 1);
                let message = Message {
                    committed_at: at,
                    communication_id: id.clone(),
                    cycle_id,
                    dispatched: false,
                    message_fixture_id: send.message_fixture_id,
                    recipient_actor_id: send.recipient_actor_id,
                };
                self.communications.insert(id, message);
            }
        }
        Some(())
    }

    fn after_effect(&mut self, at: Instant, effect: &Fact) -> Option<()> {
        match effect {
            Fact::ObligationOpened(owed) => self.owed.add(owed, Some(at)),
            Fact::ObligationClosed(closure) => self.owed.close(closure, at),
            Fact::Dispatched(dispatch) => {
                let latest = Self::message_id(self.communications.len());
                self.communications.get_mut(&latest)?.dispatched = dispatch.delivered;
            }
            Fact::ClosedProvisionally(close) => {
                let refund = self.refund_on(&close.cycle_id)?.refund_request_id.clone();
                self.case.phase = Phase::Provisional;
                self.case.provisional = Some(Provisional {
                    accepted_at: at,
                    cycle_id: close.cycle_id.clone(),
                    expires_at: close.reopen_until,
                    timer_event_id: ids::timer(timer::COOLDOWN, &refund),
                    refund_request_id: refund,
                });
            }
            Fact::Reopened(reopening) => {
                (self.case.phase, self.case.provisional) = (Phase::RefundReopened, None);
                self.case.current_cycle_id = Some(reopening.new_cycle_id.clone());
            }
            Fact::Finalized(terminal) => {
                let case = &mut self.case;
                case.phase = match terminal.outcome.as_str() {
                    DENIED => Phase::FinalRefundDenied,
                    EXPIRED => Phase::FinalReturnExpired,
                    _ => Phase::FinalSuccess,
                };
                case.replay_final = true;
                case.terminal = Some(Terminal {
                    at,
                    cycle_id: case.current_cycle_id.clone(),
                    outcome: terminal.outcome.clone(),
                    refund_request_id: case.provisional.take().map(|it| it.refund_request_id),
                });
            }
            _ => {}
        }
        Some(())
    }
}
