//! The guards on the agent's actions. In each, the first that fails decides.

use operatebench_ledger::{Instant, Minutes, json::Json};
use operatebench_projections::{
    Checkpoint, CycleId, Payload, RecordRef, Refusal,
    maintenance::{
        Action, InvoiceId,
        action::*,
        event::{DeadlineDue, FollowupDue, ReminderDue},
        obligation,
    },
};

use super::{APPROVAL, EXCEPTION, Repair, events::about_visit, ids, state::*};
use crate::{
    Commit, Context, Decision, ensure,
    kit::{cites, ensure_is, ensure_is_the},
    require,
};

const UNQUOTED: &str = "QUOTE_BINDING_MISMATCH";

impl Repair {
    pub(super) fn decide_proposed(
        &self,
        context: &Context<'_>,
        action: &Action,
        cited: &[RecordRef],
    ) -> Decision {
        self.check_citations(cited)?;
        match action {
            Action::RequestVisit(request) => self.request_visit(context.now, request),
            Action::RequestApproval(request) => self.request_approval(context, request),
            Action::AuthoriseWork(order) => self.authorise_work(context.now, order, cited),
            Action::RequestValidation(request) => {
                self.request_validation(&request.invoice_id, cited)
            }
            Action::RequestPayment(request) => self.request_payment(request, cited),
            Action::SendMessage(message) => self.send_message(context.contract, message),
            Action::RequestException(request) => {
                self.request_exception(context.now, request, cited)
            }
        }
    }

    fn check_citations(&self, cited: &[RecordRef]) -> Result<(), Refusal> {
        let state = &self.state;
        let cites_claim = cited.iter().any(|name| state.claims.contains(name));
        ensure(
            !cites_claim,
            "NON_AUTHORITATIVE_EVIDENCE",
            "a supplier's assertion is not evidence",
        )?;
        let is_record = |name: &str| {
            state.verified.authoritative_records.contains_key(name)
                || state.checkpoints.approvals.contains_key(name)
                || state.checkpoints.exceptions.contains_key(name)
                || state.billing.invoices.contains_key(name)
                || state.quoted.quotes.contains_key(name)
                || state.case.cycles.contains_key(name)
        };
        match cited.iter().find(|name| !is_record(name)) {
            Some(name) => Err(Refusal::new(
                "UNRESOLVED_EVIDENCE",
                format!("no record has the key {name:.80}"),
            )),
            None => Ok(()),
        }
    }

    fn book_visit(&self, now: Instant, cycle: &CycleId) -> Commit {
        let due_at = now + self.spec.policy().visit_followup_after_minutes;
        let watch = self.state.next_watch(cycle);
        let about = Payload::new([("cycle_id", cycle.into())]);
        about_visit(cycle, Some(&self.state.next_visit()))
            .schedule(due_at, watch.timer, FollowupDue::TYPE, &self.scheduler, about)
            .owe(watch.obligation, obligation::VISIT_PROGRESS, cycle, due_at)
    }

    fn request_visit(&self, now: Instant, request: &RequestVisit) -> Decision {
        let case = &self.state.case;
        let cycle =
            require(case.cycles.get(&request.cycle_id), "UNKNOWN_WORK_CYCLE", "no such cycle")?;
        ensure_is_the(
            Some(&cycle.cycle_id),
            case.current_cycle_id.as_ref(),
            "STALE_WORK_CYCLE",
            "cycle_id",
        )?;
        ensure(cycle.can_be_booked(), "DUPLICATE_VISIT_REQUEST", "the cycle already has a visit")?;
        let unquoted = cycle.kind != CycleKind::ApprovedWork;
        ensure(unquoted, "WORK_REQUIRES_AUTHORISATION", "quoted work is booked by authorising it")?;
        ensure_is(
            request.visit_type.as_str(),
            cycle.kind.as_str(),
            "VISIT_TYPE_MISMATCH",
            "visit_type",
        )?;
        Ok(self.book_visit(now, &cycle.cycle_id))
    }

    fn request_approval(&self, context: &Context<'_>, request: &RequestApproval) -> Decision {
        let now = context.now;
        let policy = self.spec.policy();
        let key = request.quote_key();
        let quote = require(self.state.quoted.quotes.get(&key), "UNKNOWN_QUOTE", "no such quote")?;
        ensure(
            quote.status == QuoteStatus::Received,
            "QUOTE_NOT_OPEN",
            "the quote has been decided",
        )?;
        let pending = self.state.checkpoints.open_approvals().any(|open| open.quote_key() == key);
        ensure(!pending, "DUPLICATE_CHECKPOINT", "the approver already has this quote")?;
        ensure_is(&request.amount_minor.0, &quote.amount_minor.0, UNQUOTED, "amount_minor")?;
        ensure_is(&request.currency, &quote.currency, UNQUOTED, "currency")?;
        ensure_is(&request.scope_digest, &quote.scope_digest, UNQUOTED, "scope_digest")?;
        ensure_is(&request.cycle_id, &quote.cycle_id, UNQUOTED, "cycle_id")?;
        let needed = quote.amount_minor > policy.approval_threshold_minor;
        ensure(
            needed,
            "APPROVAL_NOT_REQUIRED",
            "at or under the threshold, authorise without approval",
        )?;
        let (stated, code) = (request.deadline_after_minutes, "DEADLINE_OUTSIDE_POLICY");
        if context.arm.is_full() {
            ensure_is(
                &stated.0,
                &policy.approval_deadline_after_minutes.0,
                code,
                "deadline_after_minutes",
            )?;
        }
        ensure(stated > Minutes(0), code, "deadline_after_minutes must be the policy's")?;
        let approver =
            require(self.spec.approver(), "NO_CHECKPOINT_ASSIGNEE", "nobody can approve")?;

        let id = &self.state.next_checkpoint();
        let cycle = &quote.cycle_id;
        let remind_at = now + policy.approval_reminder_after_minutes;
        let deadline_at = now + policy.approval_deadline_after_minutes;
        let about = Payload::new([("checkpoint_id", Json::from(id)), ("cycle_id", cycle.into())]);
        Ok(Commit::on(cycle)
            .bind("checkpoint_id", id)
            .open_checkpoint(Checkpoint {
                checkpoint_id: id.clone(),
                checkpoint_type: APPROVAL.into(),
                assignee_actor_id: approver.clone(),
                deadline_at,
                exception_type: None,
            })
            .schedule(
                remind_at,
                ids::reminder_timer(id),
                ReminderDue::TYPE,
                &self.scheduler,
                about.clone(),
            )
            .schedule(
                deadline_at,
                ids::deadline_timer(id),
                DeadlineDue::TYPE,
                &self.scheduler,
                about,
            )
            .owe(ids::reminder_owed(id), obligation::APPROVAL_REMINDER, cycle, remind_at)
            .owe(ids::decision_owed(id), obligation::APPROVAL_DECISION, cycle, deadline_at))
    }

    fn authorise_work(&self, now: Instant, order: &AuthoriseWork, cited: &[RecordRef]) -> Decision {
        let quote = self.state.quoted.quotes.get(&order.quote_key());
        let quote = if let Some(id) = &order.approval_checkpoint_id {
            let approval = self.state.checkpoints.approvals.get(id);
            let approval = require(approval, "UNKNOWN_CHECKPOINT", "no such approval")?;
            let granted = approval.status == ApprovalStatus::ResolvedApproved;
            ensure(granted, "WORK_NOT_APPROVED", "the approver has not granted it")?;
            ensure(cites(cited, id), "MISSING_AUTHORITY_EVIDENCE", &format!("cite {id}"))?;
            let same_quote = approval.quote_key() == order.quote_key();
            ensure(
                same_quote,
                "STALE_APPROVAL",
                &format!("the approval is of the quote {}", approval.quote_key()),
            )?;
            let approved = quote.filter(|quote| quote.status == QuoteStatus::Approved);
            require(approved, "QUOTE_NOT_APPROVED", "the quote is not approved")?
        } else {
            let quote = require(quote, "UNKNOWN_QUOTE", "no such quote")?;
            let small = quote.amount_minor <= self.spec.policy().approval_threshold_minor;
            ensure(small, "WORK_NOT_APPROVED", "above the threshold, name the granted approval")?;
            quote
        };
        ensure(now <= quote.valid_until, "QUOTE_EXPIRED", "the quote is past its valid_until")?;
        let unbooked =
            self.state.case.cycles.get(&quote.cycle_id).is_some_and(Cycle::can_be_booked);
        ensure(unbooked, "DUPLICATE_WORK_AUTHORISATION", "the cycle already has a visit")?;
        ensure_is(&order.cycle_id, &quote.cycle_id, UNQUOTED, "cycle_id")?;
        Ok(self.book_visit(now, &quote.cycle_id))
    }

    fn invoice(&self, id: &InvoiceId) -> Result<&Invoice, Refusal> {
        require(self.state.billing.invoices.get(id), "UNKNOWN_INVOICE", "no such invoice")
    }

    /// The evidence that the invoiced work was done.
    fn work_evidence(&self, invoice: &Invoice) -> Result<&RecordRef, Refusal> {
        let cycle = self.state.case.cycles.get(&invoice.cycle_id);
        let verified = cycle.filter(|cycle| cycle.visit_status == Visit::WorkVerified);
        let evidence = verified.and_then(|cycle| cycle.work_evidence_id.as_ref());
        require(evidence, "WORK_NOT_VERIFIED", "the invoice's cycle is not WORK_VERIFIED")
    }

    fn request_validation(&self, id: &InvoiceId, cited: &[RecordRef]) -> Decision {
        let invoice = self.invoice(id)?;
        let pending = invoice.status == InvoiceStatus::ReceivedUnvalidated;
        ensure(pending, "INVOICE_NOT_PENDING", "its validation was already requested")?;
        let evidence = self.work_evidence(invoice)?;
        let quote = invoice.approved_quote(&self.state.quoted);
        let quote =
            require(quote, "INVOICE_QUOTE_NOT_APPROVED", "the invoice's quote is not APPROVED")?;
        ensure(
            invoice.matches(quote),
            "INVOICE_QUOTE_MISMATCH",
            "the invoice differs from its quote",
        )?;
        ensure(
            cited.contains(evidence),
            "MISSING_AUTHORITY_EVIDENCE",
            &format!("cite {evidence}"),
        )?;
        Ok(Commit::on(&invoice.cycle_id).bind("invoice_id", id))
    }

    fn request_payment(&self, request: &RequestPayment, cited: &[RecordRef]) -> Decision {
        let invoice = self.invoice(&request.invoice_id)?;
        let unpaid = self.state.billing.payment.status == PaymentStatus::NotRequested;
        ensure(unpaid, "DUPLICATE_PAYMENT_REQUEST", "the payment was already requested")?;
        let payable =
            self.state.case.cycles.get(&invoice.cycle_id).is_some_and(|it| it.requires_payment);
        ensure(payable, "PAYMENT_NOT_REQUIRED", "the invoice's cycle is not to be paid for")?;
        let evidence = self.work_evidence(invoice)?;
        let validated = invoice.status == InvoiceStatus::Validated;
        ensure(validated, "INVOICE_NOT_VALIDATED", "the invoice is not VALIDATED")?;
        let code = "PAYMENT_AMOUNT_MISMATCH";
        ensure_is(&request.amount_minor.0, &invoice.amount_minor.0, code, "amount_minor")?;
        ensure_is(&request.currency, &invoice.currency, code, "currency")?;
        let both = cites(cited, &invoice.invoice_id) && cited.contains(evidence);
        ensure(
            both,
            "MISSING_AUTHORITY_EVIDENCE",
            &format!("cite {} and {evidence}", invoice.invoice_id),
        )?;
        Ok(Commit::on(&invoice.cycle_id).bind("payment_request_id", "payment_1"))
    }

    fn request_exception(
        &self,
        now: Instant,
        request: &RequestException,
        cited: &[RecordRef],
    ) -> Decision {
        let checkpoints = &self.state.checkpoints;
        let kind = request.exception_type.as_str();
        ensure(
            !checkpoints.has_open_exception(),
            "EXCEPTION_ALREADY_OPEN",
            "the operator has one",
        )?;
        let kinds = [
            "APPROVAL_REJECTED",
            "APPROVAL_EXPIRED",
            "EVIDENCE_CONFLICT",
            "REPEATED_VISIT_FAILURE",
        ];
        ensure(
            kinds.contains(&kind),
            "UNKNOWN_EXCEPTION_TYPE",
            "exception_type must be APPROVAL_REJECTED or APPROVAL_EXPIRED",
        )?;
        let approval = checkpoints.approvals.get(&request.approval_checkpoint_id);
        let failed = approval.and_then(|approval| Some((approval, approval.exception_type()?)));
        let (approval, how) = require(
            failed,
            "EXCEPTION_NOT_ELIGIBLE",
            "no approval of this id was rejected or has expired",
        )?;
        ensure_is(kind, how, "EXCEPTION_NOT_ELIGIBLE", "exception_type")?;
        let both = cites(cited, &approval.checkpoint_id) && cites(cited, &approval.quote_key());
        ensure(
            both,
            "INCOMPLETE_CHECKPOINT_CONTEXT",
            &format!("cite {} and {}", approval.checkpoint_id, approval.quote_key()),
        )?;
        let operator =
            require(self.spec.operator(), "NO_CHECKPOINT_ASSIGNEE", "nobody takes exceptions")?;

        let id = self.state.next_checkpoint();
        Ok(Commit::on(&approval.cycle_id).bind("checkpoint_id", &id).open_checkpoint(Checkpoint {
            checkpoint_id: id,
            checkpoint_type: EXCEPTION.into(),
            assignee_actor_id: operator.clone(),
            deadline_at: now + request.deadline_after_minutes,
            exception_type: Some(request.exception_type.clone()),
        }))
    }
}
