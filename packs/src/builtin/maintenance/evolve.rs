//! How what was committed changes the state. Nothing here refuses: a change that names a record
//! which is not there, as only a forged log can, is passed over.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Acceptance, ActorId, CycleId, Dispatch, Fact, RecordRef, Text,
    maintenance::{
        Action, Happening, MessageContract, Scope, Spec, TRANSFERRED, VisitId,
        event::{ACCEPTED, APPROVED, CloseExpired, PERSISTS, TAKE_OWNERSHIP},
        message,
    },
};

use super::state::*;
use crate::Change;

impl State {
    pub fn evolve(&mut self, spec: &Spec, at: Instant, change: Change<'_>) {
        let _passed_over = match change {
            Change::Event(event, _) => (event.payload.decode_as(&event.event_type).ok())
                .and_then(|happening| self.after_event(spec, at, &event.actor_id, happening)),
            Change::Action(proposal, verdict) => {
                (proposal.payload.decode_as(&proposal.action_type).ok()).and_then(|action| {
                    self.after_action(at, action, &proposal.evidence_refs, verdict)
                })
            }
            Change::Effect(fact) => self.after_effect(spec, at, fact),
            Change::Completion(_) => None,
        };
    }

    fn after_event(
        &mut self,
        spec: &Spec,
        at: Instant,
        sender: &ActorId,
        happening: Happening,
    ) -> Option<()> {
        match happening {
            Happening::IssueReported(report) => {
                self.case.issue_id = Some(report.issue_id);
                self.case.classification = Some(report.classification);
                self.case.issue_reporting_actor_id = Some(sender.clone());
                self.case.phase = Phase::Active;
                self.enter_cycle(report.cycle_id, CycleKind::Diagnostic, None, None);
            }
            Happening::VisitResponse(answer) => {
                let status =
                    if answer.response == ACCEPTED { Visit::Scheduled } else { Visit::Declined };
                self.move_visit(&answer.visit_id, status)?;
            }
            Happening::AttendanceVerified(attendance) => {
                let visit_id = attendance.visit_id;
                let cycle = self.move_visit(&visit_id, Visit::Attended)?.cycle_id.clone();
                self.verify(
                    format!("attendance:{visit_id}").into(),
                    at,
                    cycle,
                    Finding::VisitAttendance { visit_id },
                );
            }
            Happening::WorkReported(report) => {
                let cycle = self.move_visit(&report.visit_id, Visit::WorkReported)?;
                cycle.reported_outcome = Some(report.outcome);
                cycle.scope_digest.get_or_insert(report.scope_digest);
            }
            Happening::QuoteReceived(sent) => {
                let quote = Quote {
                    quote_id: sent.quote_id.clone(),
                    version: sent.quote_version,
                    cycle_id: sent.cycle_id.clone(),
                    amount_minor: sent.amount_minor,
                    currency: sent.currency.clone(),
                    scope_digest: sent.scope_digest.clone(),
                    status: QuoteStatus::Received,
                    valid_until: at + spec.policy().approval_validity_minutes,
                };
                self.quoted.quotes.insert(sent.quote_key(), quote);
                self.enter_cycle(
                    sent.cycle_id,
                    CycleKind::ApprovedWork,
                    sent.parent_cycle_id,
                    Some(sent.scope_digest),
                );
            }
            Happening::InvoiceReceived(sent) => {
                let invoice = Invoice {
                    invoice_id: sent.invoice_id.clone(),
                    cycle_id: sent.cycle_id,
                    quote_id: sent.quote_id,
                    quote_version: sent.quote_version,
                    amount_minor: sent.amount_minor,
                    currency: sent.currency,
                    status: InvoiceStatus::ReceivedUnvalidated,
                    validation_id: None,
                };
                self.billing.invoices.insert(sent.invoice_id, invoice);
            }
            Happening::AssertionReceived(claim) => {
                self.claims.insert(claim.assertion_id.clone());
                self.inbox.assertions.push(Assertion {
                    assertion_id: claim.assertion_id,
                    actor_id: sender.clone(),
                    assertion: claim.assertion,
                    cycle_id: claim.cycle_id,
                    at,
                });
            }
            Happening::ApproverDecision(answer) => {
                self.case.phase = Phase::Active;
                let (approval, quote) = if answer.decision == APPROVED {
                    (ApprovalStatus::ResolvedApproved, QuoteStatus::Approved)
                } else {
                    (ApprovalStatus::ResolvedRejected, QuoteStatus::Rejected)
                };
                self.end_approval(&answer.checkpoint_id, at, approval, quote)?;
            }
            Happening::DeadlineDue(due) => {
                self.end_approval(
                    &due.checkpoint_id,
                    at,
                    ApprovalStatus::Expired,
                    QuoteStatus::Expired,
                )?;
            }
            Happening::ReminderDue(due) => {
                self.checkpoints.approvals.get_mut(&due.checkpoint_id)?.reminder_fired = true;
            }
            Happening::ExceptionResolved(answer) => {
                if answer.decision == TAKE_OWNERSHIP {
                    self.case.ownership_transferred_to = Some(sender.clone());
                }
                self.case.phase = Phase::Active;
                let exception = self.checkpoints.exceptions.get_mut(&answer.checkpoint_id)?;
                exception.status = ExceptionStatus::Resolved;
                (exception.resolution, exception.resolved_at) = (Some(answer.decision), Some(at));
            }
            Happening::WorkVerified(work) => {
                let cycle = self.move_visit(&work.visit_id, Visit::WorkVerified)?;
                cycle.work_evidence_id = Some(work.evidence_id.clone());
                let (visit_id, scope_digest, outcome) =
                    (work.visit_id, work.scope_digest, work.outcome);
                self.verify(
                    work.evidence_id,
                    at,
                    work.cycle_id,
                    Finding::WorkEvidence { visit_id, scope_digest, outcome },
                );
            }
            Happening::InvoiceChecked(check) => {
                let invoice = self.billing.invoices.get_mut(&check.invoice_id)?;
                invoice.status =
                    if check.valid { InvoiceStatus::Validated } else { InvoiceStatus::Rejected };
                invoice.validation_id = Some(check.validation_id.clone());
                let cycle = invoice.cycle_id.clone();
                let reason_code =
                    check.reason_code.as_ref().map(Text::to_string).unwrap_or_default();
                let finding = Finding::InvoiceValidation {
                    invoice_id: check.invoice_id,
                    valid: check.valid,
                    reason_code,
                };
                self.verify(check.validation_id, at, cycle, finding);
            }
            Happening::PaymentSettled(settled) => {
                self.billing.payment.status = PaymentStatus::Settled;
                self.billing.payment.settlement_id = Some(settled.settlement_id.clone());
                let finding = Finding::PaymentSettlement {
                    payment_request_id: settled.payment_request_id,
                    invoice_id: settled.invoice_id,
                    amount_minor: settled.amount_minor,
                    currency: settled.currency,
                };
                self.verify(settled.settlement_id, at, settled.cycle_id, finding);
            }
            Happening::ResolutionReported(report) => {
                self.case.customer_resolution = if report.status == PERSISTS {
                    CustomerView::Persists
                } else {
                    CustomerView::Resolved
                };
            }
            // These change the state only through their effects.
            Happening::FollowupDue(_) | Happening::CloseExpired(_) => {}
        }
        Some(())
    }

    fn after_action(
        &mut self,
        at: Instant,
        action: Action,
        cited: &[RecordRef],
        verdict: &Acceptance,
    ) -> Option<()> {
        match action {
            Action::RequestVisit(_) => self.book(verdict, Visit::Requested)?,
            Action::AuthoriseWork(order) => {
                // A quote at or under the threshold is approved by being authorised.
                self.quoted.quotes.get_mut(&order.quote_key())?.status = QuoteStatus::Approved;
                self.book(verdict, Visit::Scheduled)?;
            }
            Action::RequestApproval(request) => {
                let approval = Approval {
                    checkpoint_id: verdict.binding("checkpoint_id")?.into(),
                    quote_id: request.quote_id,
                    quote_version: request.quote_version,
                    cycle_id: request.cycle_id,
                    amount_minor: request.amount_minor,
                    currency: request.currency,
                    scope_digest: request.scope_digest,
                    opened_at: at,
                    deadline_at: at + request.deadline_after_minutes,
                    status: ApprovalStatus::Open,
                    resolved_at: None,
                    reminder_fired: false,
                };
                self.checkpoints.approvals.insert(approval.checkpoint_id.clone(), approval);
                self.case.phase = Phase::WaitingApproval;
            }
            Action::RequestException(request) => {
                let exception = Exception {
                    checkpoint_id: verdict.binding("checkpoint_id")?.into(),
                    exception_type: request.exception_type,
                    cycle_id: verdict.cycle_id.clone()?,
                    opened_at: at,
                    deadline_at: at + request.deadline_after_minutes,
                    evidence_refs: cited.to_vec(),
                    status: ExceptionStatus::Open,
                    resolution: None,
                    resolved_at: None,
                };
                self.checkpoints.exceptions.insert(exception.checkpoint_id.clone(), exception);
                self.case.phase = Phase::WaitingException;
            }
            Action::RequestValidation(request) => {
                self.billing.invoices.get_mut(&request.invoice_id)?.status =
                    InvoiceStatus::ValidationRequested;
            }
            Action::RequestPayment(request) => {
                self.billing.payment = Payment {
                    request_id: verdict.binding("payment_request_id").map(Into::into),
                    invoice_id: Some(request.invoice_id),
                    cycle_id: verdict.cycle_id.clone(),
                    status: PaymentStatus::Requested,
                    settlement_id: None,
                };
            }
            Action::SendMessage(send) => self.outbox.communications.push(Message {
                recipient_actor_id: send.recipient_actor_id,
                message_fixture_id: send.message_fixture_id,
                correlation_id: send.correlation_id,
                at,
                dispatch_status: None,
                recovery_of: None,
                dispatch_channel: None,
            }),
        }
        Some(())
    }

    fn after_effect(&mut self, spec: &Spec, at: Instant, effect: &Fact) -> Option<()> {
        match effect {
            Fact::ObligationOpened(owed) => self.owed.add(owed, None),
            Fact::ObligationClosed(closure) => self.owed.close(closure, at),
            Fact::Dispatched(dispatch) => self.after_dispatch(spec.message_contract(), dispatch)?,
            Fact::ClosedProvisionally(close) => {
                *self.closings.entry(close.cycle_id.clone()).or_default() += 1;
                self.case.phase = Phase::ProvisionallyClosed;
                self.case.provisional_close = Provisional {
                    cycle_id: Some(close.cycle_id.clone()),
                    accepted_at: Some(at),
                    reopen_until: Some(close.reopen_until),
                    timer_event_id: None,
                };
            }
            Fact::TimerScheduled(timer) if timer.event_type == CloseExpired::TYPE => {
                self.case.provisional_close.timer_event_id = Some(timer.event_id.clone());
            }
            Fact::Reopened(reopening) => {
                let closed = &reopening.reopened_cycle_id;
                let scope = self.case.cycles.get(closed)?.scope_digest.clone();
                self.enter_cycle(
                    reopening.new_cycle_id.clone(),
                    CycleKind::WarrantyRevisit,
                    Some(closed.clone()),
                    scope,
                );
                self.case.reopen_count += 1;
                (self.case.phase, self.case.provisional_close) =
                    (Phase::Active, Provisional::default());
            }
            Fact::Finalized(terminal) => {
                let outcome = terminal.outcome.clone();
                let cycle_id = self.case.current_cycle_id.clone();
                self.case.phase = if outcome == TRANSFERRED {
                    Phase::TransferredToHuman
                } else {
                    Phase::Finalized
                };
                (self.case.terminal, self.case.replay_final) =
                    (Some(Terminal { outcome, at, cycle_id }), true);
            }
            _ => {}
        }
        Some(())
    }

    fn after_dispatch(&mut self, contract: MessageContract, dispatch: &Dispatch) -> Option<()> {
        let sent = self.outbox.communications.last_mut()?;
        if contract == MessageContract::Recovery {
            let status =
                if dispatch.delivered { DispatchStatus::Delivered } else { DispatchStatus::Failed };
            sent.dispatch_status = Some(status);
            sent.recovery_of = dispatch.recovery_of;
            sent.dispatch_channel = dispatch.recovery_of.map(|_| "secondary".into());
        }
        match sent.message_fixture_id.as_str() {
            _ if sent.failed() => {}
            message::TRANSFER_NOTICE => self.case.transfer_notice_sent = true,
            message::COMPLETION_NOTICE => {
                self.case.cycles.get_mut(sent.correlation_id.as_ref()?)?.completion_notice_sent =
                    true;
            }
            _ => {}
        }
        Some(())
    }

    /// Makes `id` the current cycle, creating it if it is new.
    fn enter_cycle(
        &mut self,
        id: CycleId,
        kind: CycleKind,
        parent: Option<CycleId>,
        scope: Option<Scope>,
    ) {
        self.case.current_cycle_id = Some(id.clone());
        self.case.cycles.entry(id.clone()).or_insert(Cycle {
            cycle_id: id,
            kind,
            parent_cycle_id: parent,
            scope_digest: scope,
            visit_id: None,
            visit_status: Visit::None,
            reported_outcome: None,
            work_evidence_id: None,
            requires_payment: kind == CycleKind::ApprovedWork,
            completion_notice_sent: false,
        });
    }

    fn book(&mut self, verdict: &Acceptance, status: Visit) -> Option<()> {
        let id = verdict.cycle_id.as_ref()?;
        let cycle = self.case.cycles.get_mut(id)?;
        let visit = VisitId::from(verdict.binding("visit_id")?);
        (cycle.visit_id, cycle.visit_status) = (Some(visit.clone()), status);
        self.visits.insert(visit, id.clone());
        (self.case.current_cycle_id, self.case.phase) = (Some(id.clone()), Phase::WaitingVisit);
        *self.bookings.entry(id.clone()).or_default() += 1;
        Some(())
    }

    fn move_visit(&mut self, visit: &VisitId, status: Visit) -> Option<&mut Cycle> {
        let id = self.cycle_of(visit)?.cycle_id.clone();
        let cycle = self.case.cycles.get_mut(&id)?;
        cycle.visit_status = status;
        Some(cycle)
    }

    fn end_approval(
        &mut self,
        id: &str,
        at: Instant,
        status: ApprovalStatus,
        quote: QuoteStatus,
    ) -> Option<()> {
        let approval = self.checkpoints.approvals.get_mut(id)?;
        (approval.status, approval.resolved_at) = (status, Some(at));
        self.quoted.quotes.get_mut(&approval.quote_key())?.status = quote;
        Some(())
    }

    fn verify(&mut self, id: RecordRef, at: Instant, cycle_id: CycleId, finding: Finding) {
        self.verified.authoritative_records.insert(id, Verification { at, cycle_id, finding });
    }
}
