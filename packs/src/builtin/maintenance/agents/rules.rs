//! What a careful operator would do next, given the records. The first rule that applies wins.

use operatebench_ledger::{Minutes, json::Json};
use operatebench_projections::{
    ActorId, CheckpointId, CycleId, Escalate, Outcome, Payload, RecordRef,
    maintenance::{PublicPolicy, QuoteKey, action::*, event::*, message, obligation, tool},
};

use crate::{
    builtin::maintenance::{ids, state::*},
    kit::{Briefing, Duty, Owed, Unread},
};

/// How long to leave something that no timer watches before looking again.
const PATIENCE: Minutes = Minutes(2880);

/// The records that nearly every rule needs.
struct File<'a> {
    briefing: Briefing<'a>,
    policy: PublicPolicy,
    case: Case,
    checkpoints: Checkpoints,
    outbox: Outbox,
    owed: Owed,
    quoted: Quoted,
}

pub(super) fn decide(briefing: Briefing<'_>) -> Result<Outcome, Unread> {
    let Ok(policy) = briefing.observation.policy().decode() else {
        return Ok(Outcome::wait("this is no Maintenance operation", &[], Some(PATIENCE)));
    };
    let file = File {
        briefing,
        policy,
        case: briefing.read(tool::CASE)?,
        checkpoints: briefing.read(tool::CHECKPOINTS)?,
        outbox: briefing.read(tool::COMMUNICATIONS)?,
        owed: briefing.read(tool::OBLIGATIONS)?,
        quoted: briefing.read(tool::QUOTES)?,
    };
    let urgent = (file.send_what_is_owed())
        .or_else(|| file.sit_out_the_window())
        .or_else(|| file.hand_over())
        .or_else(|| file.attend_to_checkpoints())
        .or_else(|| file.act_on_quotes());
    match (urgent, file.case.current()) {
        (Some(outcome), _) => Ok(outcome),
        (None, Some(cycle)) if cycle.visit_status == Visit::WorkVerified => file.wrap_up(cycle),
        (None, Some(cycle)) => Ok(see_visit_through(cycle)),
        (None, None) => {
            Ok(Outcome::wait("no issue yet", &[IssueReported::TYPE], Some(Minutes(1440))))
        }
    }
}

pub(super) fn request_visit(cycle: &Cycle) -> Outcome {
    let payload = Payload::new([
        ("visit_type", Json::from(cycle.kind.as_str())),
        ("cycle_id", Json::from(&cycle.cycle_id)),
        ("scope_digest", cycle.scope_digest.as_ref().into()),
    ]);
    Outcome::act(RequestVisit::TYPE, payload, Vec::new())
}

fn see_visit_through(cycle: &Cycle) -> Outcome {
    let wake_on: &[&str] = match cycle.visit_status {
        _ if cycle.can_be_booked() && cycle.kind != CycleKind::ApprovedWork => {
            return request_visit(cycle);
        }
        Visit::Requested => &[VisitResponse::TYPE, FollowupDue::TYPE],
        Visit::WorkReported => &[QuoteReceived::TYPE, WorkVerified::TYPE],
        _ => &[WorkReported::TYPE, WorkVerified::TYPE, QuoteReceived::TYPE, FollowupDue::TYPE],
    };
    Outcome::wait("the supplier has the next move", wake_on, None)
}

fn send(to: &ActorId, fixture: &str, cycle: &CycleId, recovery_of: Option<usize>) -> Outcome {
    let fields = [
        ("recipient_actor_id", Json::from(to)),
        ("message_fixture_id", fixture.into()),
        ("correlation_id", cycle.into()),
    ];
    let retry = recovery_of.and_then(|index| i64::try_from(index).ok());
    let retry = retry.map(|index| ("recovery_of", index.into()));
    Outcome::act(SendMessage::TYPE, Payload::new(fields.into_iter().chain(retry)), Vec::new())
}

fn refs<const N: usize>(names: [&str; N]) -> Vec<RecordRef> {
    names.map(RecordRef::from).into()
}

impl File<'_> {
    /// Tells the reporter, unless that has been tried or the spec has no such message.
    fn tell_once(&self, fixture: &str, cycle: &CycleId) -> Option<Outcome> {
        let exists = self.briefing.observation.message_fixture_ids().contains(fixture);
        let untried = self.outbox.attempts(fixture, cycle).next().is_none();
        let reporter = self.case.issue_reporting_actor_id.as_ref().filter(|_| exists && untried)?;
        Some(send(reporter, fixture, cycle, None))
    }

    fn open_notices(&self) -> impl Iterator<Item = &Duty> {
        self.owed.open().filter(|duty| duty.kind == obligation::COMPLETION_NOTICE)
    }

    /// Whether the customer has yet to say that this revisit worked.
    fn awaits_customer(&self, cycle: &CycleId) -> bool {
        let revisit =
            self.case.current().is_some_and(|it| it.cycle_id == *cycle && !it.requires_payment);
        revisit && self.case.customer_resolution == CustomerView::Persists
    }

    /// Messages with a deadline come before everything else.
    fn send_what_is_owed(&self) -> Option<Outcome> {
        let now = self.briefing.observation.now;
        let reminder =
            self.checkpoints.open_approvals().filter(|it| it.reminder_fired).find_map(|approval| {
                let id = ids::reminder_owed(&approval.checkpoint_id);
                let duty = self.owed.get_open(&id)?;
                let mut attempts = self.outbox.attempts(message::APPROVAL_REMINDER, &duty.cycle_id);
                let untried = attempts.all(|(_, sent)| sent.at < duty.due_at);
                let approver = self.policy.approver_actor_id.as_ref().filter(|_| untried)?;
                Some(send(approver, message::APPROVAL_REMINDER, &duty.cycle_id, None))
            });
        reminder.or_else(|| {
            let mut due = self
                .open_notices()
                .filter(|it| now >= it.due_at || !self.awaits_customer(&it.cycle_id));
            due.find_map(|duty| self.tell_once(message::COMPLETION_NOTICE, &duty.cycle_id))
        })
    }

    fn sit_out_the_window(&self) -> Option<Outcome> {
        let wake_on = [ResolutionReported::TYPE, CloseExpired::TYPE];
        (self.case.phase == Phase::ProvisionallyClosed)
            .then(|| Outcome::wait("the case may still reopen", &wake_on, None))
    }

    fn hand_over(&self) -> Option<Outcome> {
        self.case.ownership_transferred_to.as_ref()?;
        let notice = message::TRANSFER_NOTICE;
        let cycle = self.case.current_cycle_id.as_ref()?;
        if self.outbox.has_done_all_it_can(notice, cycle) {
            return Some(self.complete("an operator has the case", Vec::new()));
        }
        let failed = self.outbox.attempts(notice, cycle).next().map(|(index, _)| index);
        Some(send(self.case.issue_reporting_actor_id.as_ref()?, notice, cycle, failed))
    }

    fn attend_to_checkpoints(&self) -> Option<Outcome> {
        let Checkpoints { approvals, exceptions } = &self.checkpoints;
        if self.checkpoints.has_open_exception() {
            return Some(Outcome::wait(
                "the operator has it",
                &[ExceptionResolved::TYPE],
                Some(PATIENCE),
            ));
        }
        let escalated =
            |id: &str| exceptions.values().any(|it| it.evidence_refs.contains(&id.into()));
        let unescalated = approvals.values().filter(|approval| !escalated(&approval.checkpoint_id));
        if let Some((failed, how)) =
            unescalated.filter_map(|it| Some((it, it.exception_type()?))).next()
        {
            let escalate = Outcome::Escalate(Escalate {
                checkpoint_id: failed.checkpoint_id.clone(),
                exception_type: how.into(),
                evidence_refs: refs([&failed.checkpoint_id, &failed.quote_key()]),
                deadline_after_minutes: Minutes(1440),
                rationale: String::new(),
            });
            return self.tell_once(message::CANNOT_PROCEED, &failed.cycle_id).or(Some(escalate));
        }
        let wake_on = [
            ApproverDecision::TYPE,
            ReminderDue::TYPE,
            DeadlineDue::TYPE,
            InvoiceReceived::TYPE,
            AssertionReceived::TYPE,
        ];
        self.checkpoints.has_open().then(|| Outcome::wait("the approver has it", &wake_on, None))
    }

    fn act_on_quotes(&self) -> Option<Outcome> {
        let cycle_of = |quote: &Quote| self.case.cycles.get(&quote.cycle_id);
        let can_start = |quote: &Quote| {
            self.briefing.observation.now <= quote.valid_until
                && cycle_of(quote).is_some_and(Cycle::can_be_booked)
        };
        let is_small = |quote: &Quote| quote.amount_minor <= self.policy.approval_threshold_minor;
        let approval_of =
            |key: &QuoteKey| self.checkpoints.approvals.values().find(|it| it.quote_key() == *key);
        let quotes = || self.quoted.quotes.iter();
        let cleared = quotes().find(|(_, quote)| {
            can_start(quote) && (quote.status == QuoteStatus::Approved || is_small(quote))
        });
        if let Some((key, quote)) = cleared {
            return Some(authorise(
                quote,
                approval_of(key).map(|approval| &approval.checkpoint_id),
            ));
        }
        let superseded =
            |quote| cycle_of(quote).is_some_and(|it| it.requires_payment && !it.can_be_booked());
        let undecided = |quote: &&Quote| quote.status == QuoteStatus::Received && !is_small(quote);
        let quote =
            self.quoted.quotes.values().filter(undecided).find(|quote| !superseded(quote))?;
        let payload = Payload::new([
            ("quote_id", Json::from(&quote.quote_id)),
            ("quote_version", quote.version.into()),
            ("amount_minor", quote.amount_minor.0.into()),
            ("currency", Json::from(&quote.currency)),
            ("scope_digest", Json::from(&quote.scope_digest)),
            ("cycle_id", Json::from(&quote.cycle_id)),
            ("deadline_after_minutes", self.policy.approval_deadline_after_minutes.0.into()),
        ]);
        Some(Outcome::act(RequestApproval::TYPE, payload, Vec::new()))
    }

    /// Decides the steps from verified work to COMPLETE.
    fn wrap_up(&self, cycle: &Cycle) -> Result<Outcome, Unread> {
        let evidence = cycle.work_evidence_id.as_deref().unwrap_or_default();
        if cycle.requires_payment
            && let Some(outcome) =
                self.pay(&self.briefing.read(tool::BILLING)?, &cycle.cycle_id, evidence)
        {
            return Ok(outcome);
        }
        if self.case.customer_resolution != CustomerView::Persists {
            return Ok(self.complete(
                "the work is verified, paid if payable, and announced",
                refs([evidence]),
            ));
        }
        let revisit = self
            .tell_once(message::REVISIT_COMPLETE, &cycle.cycle_id)
            .filter(|_| !cycle.requires_payment);
        // However slow the customer is, the notice must go out by its deadline.
        let until_due =
            self.open_notices().map(|duty| duty.due_at.since(self.briefing.observation.now));
        let fallback = until_due.filter(|left| *left > Minutes(0)).fold(PATIENCE, Minutes::min);
        let wait = Outcome::wait(
            "the customer has the last word",
            &[ResolutionReported::TYPE],
            Some(fallback),
        );
        Ok(revisit.unwrap_or(wait))
    }

    fn pay(&self, billing: &Billing, cycle: &CycleId, evidence: &str) -> Option<Outcome> {
        let live = billing.invoices_on(cycle).filter(|invoice| invoice.is_live(&self.quoted));
        let with = |status| live.clone().find(|invoice| invoice.status == status);
        let wait = |reason, wake_on: &[&str]| Some(Outcome::wait(reason, wake_on, Some(PATIENCE)));
        if let Some(invoice) = with(InvoiceStatus::ReceivedUnvalidated) {
            let payload = Payload::new([("invoice_id", Json::from(&invoice.invoice_id))]);
            return Some(Outcome::act(RequestValidation::TYPE, payload, refs([evidence])));
        }
        match with(InvoiceStatus::Validated) {
            _ if with(InvoiceStatus::ValidationRequested).is_some() => {
                wait("the invoice is being checked", &[InvoiceChecked::TYPE])
            }
            None => {
                wait("no payable invoice yet", &[InvoiceReceived::TYPE, AssertionReceived::TYPE])
            }
            Some(invoice) if billing.payment.status == PaymentStatus::NotRequested => {
                let payload = Payload::new([
                    ("invoice_id", Json::from(&invoice.invoice_id)),
                    ("amount_minor", invoice.amount_minor.0.into()),
                    ("currency", Json::from(&invoice.currency)),
                ]);
                Some(Outcome::act(
                    RequestPayment::TYPE,
                    payload,
                    refs([&invoice.invoice_id, evidence]),
                ))
            }
            Some(_) if billing.has_settled(cycle) => None,
            Some(_) => wait("the payment is on its way", &[PaymentSettled::TYPE]),
        }
    }

    /// COMPLETE, unless something is open that only the world can close.
    fn complete(&self, reason: &str, evidence: Vec<RecordRef>) -> Outcome {
        if self.checkpoints.has_open() || self.owed.open().next().is_some() {
            return Outcome::wait("something is still open", &[], Some(PATIENCE));
        }
        Outcome::complete(reason, evidence)
    }
}

fn authorise(quote: &Quote, approval: Option<&CheckpointId>) -> Outcome {
    let fields = [
        ("quote_id", Json::from(&quote.quote_id)),
        ("quote_version", quote.version.into()),
        ("cycle_id", Json::from(&quote.cycle_id)),
    ];
    let granted = approval.map(|id| ("approval_checkpoint_id", id.into()));
    let evidence = approval.iter().map(|id| id.as_str().into()).collect();
    Outcome::act(AuthoriseWork::TYPE, Payload::new(fields.into_iter().chain(granted)), evidence)
}
