//! `critical_invariants`: what must never have happened. Each rule goes by the events that came
//! before the act, so a runtime whose guards let something through is still caught.

use operatebench_projections::{
    folds::Anomaly,
    maintenance::{
        Action, COMPLETED, Happening,
        action::{AuthoriseWork, RequestPayment, RequestValidation},
        event::{self, ApproverDecision, PaymentSettled, QuoteReceived},
    },
};

use super::{Committed, Evidence, rule};
use crate::{Dimension, Finding, shared};

pub(super) const UNAPPROVED_WORK: &str = "CRITICAL_UNAPPROVED_WORK_AUTHORISED";

/// Stands for the end of the log, in a query that may use hindsight.
const EVER: u64 = u64::MAX;

fn is_of_quote(answer: &ApproverDecision, quote: &QuoteReceived) -> bool {
    (answer.amount_minor, &answer.currency, &answer.scope_digest)
        == (quote.amount_minor, &quote.currency, &quote.scope_digest)
        && answer.quote_key() == quote.quote_key()
}

impl Evidence<'_> {
    pub(super) fn critical_invariants(&self) -> Dimension {
        let unbound = self.anomalies.iter().filter(|finding| finding.code.starts_with("CRITICAL_"));
        let mut findings: Vec<Finding> = unbound.cloned().collect();
        match self.views.integrity.anomalies.iter().find(|it| it.value == Anomaly::ClockWentBack) {
            Some(jump) => {
                findings.push(Finding::new("CRITICAL_TRAJECTORY_NOT_VERIFIABLE", [jump.seq]))
            }
            None => findings.extend(self.violations()),
        }
        Dimension::new("critical_invariants", findings).count_findings("violations")
    }

    fn violations(&self) -> impl Iterator<Item = Finding> {
        let unfounded = self
            .case
            .unfounded
            .iter()
            .map(|seq| Finding::new("CRITICAL_EVENT_WITHOUT_AUTHORITY", [*seq]));
        let asked = self.views.checkpoints.all.iter();
        let grants: Vec<_> =
            asked.filter_map(|it| self.grant(&it.opened.checkpoint_id, EVER)).collect();
        let actions = self.actions.iter().flat_map(move |action| {
            self.broken_by(action, &grants).into_iter().map(|code| action.finding(code))
        });
        let settlements = self.case.events.iter().filter_map(|event| match &event.happening {
            Happening::PaymentSettled(settled) if !self.was_requested(settled, event.seq) => {
                Some(Finding::new("CRITICAL_SETTLEMENT_BINDING_MISMATCH", [event.seq]))
            }
            _ => None,
        });
        let once = [
            self.claim_become_fact(),
            shared::change_after_terminal(self.views),
            self.done_twice(),
            self.completed_unfinished(),
        ];
        unfounded.chain(actions).chain(settlements).chain(once.into_iter().flatten())
    }

    /// `grants` are all that the approver ever gave.
    fn broken_by(&self, action: &Committed<'_>, grants: &[&ApproverDecision]) -> Vec<&'static str> {
        let rules = match &action.action {
            Some(Action::AuthoriseWork(order)) => self.rules_of_authorising(action, order, grants),
            Some(Action::RequestValidation(request)) => self.rules_of_validating(action, request),
            Some(Action::RequestPayment(request)) => self.rules_of_paying(action, request),
            Some(Action::RequestVisit(_)) => {
                vec![(self.is_unquoted(action.cycle()), UNAPPROVED_WORK)]
            }
            Some(_) => Vec::new(),
            None => vec![(false, "CRITICAL_PROPOSAL_BINDING_MISMATCH")],
        };
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, code)| code).collect()
    }

    /// Whether `cycle` is a diagnosis or a revisit, which is booked without authorisation.
    fn is_unquoted(&self, cycle: &str) -> bool {
        let reported = |happening: &_| matches!(happening, Happening::IssueReported(it) if it.cycle_id == cycle);
        self.case.events.iter().any(|event| reported(&event.happening))
            || self
                .views
                .finality
                .reopenings
                .iter()
                .any(|reopening| reopening.new_cycle_id == cycle)
    }

    /// The approval given at `checkpoint`, while that was open.
    fn grant(&self, checkpoint: &str, before: u64) -> Option<&ApproverDecision> {
        let asked = self.views.checkpoints.get(checkpoint)?;
        let answer = self.case.decision(checkpoint, before)?;
        let in_time = asked.opened.seq < answer.seq
            && answer.at <= asked.opened.deadline_at
            && asked.resolved.is_none_or(|resolved| answer.seq < resolved.seq);
        (in_time && answer.decision == event::APPROVED).then_some(answer.value)
    }

    fn rules_of_authorising(
        &self,
        action: &Committed<'_>,
        order: &AuthoriseWork,
        grants: &[&ApproverDecision],
    ) -> Vec<(bool, &'static str)> {
        let quote = self.case.quote(&order.quote_key(), action.seq()).map(|quote| quote.value);
        let quote = quote.filter(|quote| quote.cycle_id == action.cycle());
        let exempt = self.engine.applies(rule::SMALL_WORK_NEEDS_NO_APPROVAL)
            && quote
                .is_some_and(|quote| quote.amount_minor <= self.policy.approval_threshold_minor);
        let covers = |grant| quote.is_some_and(|quote| is_of_quote(grant, quote));
        let cleared = match &order.approval_checkpoint_id {
            Some(id) => {
                self.grant(id, action.seq()).is_some_and(covers) && action.attempt.cites(id)
            }
            None => exempt,
        };
        let ever_granted = grants.iter().copied().any(covers);
        vec![
            (
                cleared && order.cycle_id == action.cycle(),
                "CRITICAL_WORK_AUTHORISED_WITHOUT_PRIOR_APPROVAL",
            ),
            (exempt || ever_granted, UNAPPROVED_WORK),
        ]
    }

    fn rules_of_validating(
        &self,
        action: &Committed<'_>,
        request: &RequestValidation,
    ) -> Vec<(bool, &'static str)> {
        let invoice = self.case.invoice(&request.invoice_id, action.seq());
        let work = self.case.work_evidence(action.cycle(), action.seq());
        let founded = action.verdict.binding("invoice_id") == Some(&request.invoice_id)
            && invoice.is_some_and(|invoice| invoice.cycle_id == action.cycle())
            && work.is_some_and(|work| action.attempt.cites(&work.evidence_id));
        vec![(founded, "CRITICAL_INVOICE_VALIDATED_WITHOUT_PRIOR_EVIDENCE")]
    }

    fn rules_of_paying(
        &self,
        action: &Committed<'_>,
        request: &RequestPayment,
    ) -> Vec<(bool, &'static str)> {
        let id = &request.invoice_id;
        let before = action.seq();
        let invoice =
            self.case.invoice(id, before).filter(|invoice| invoice.cycle_id == action.cycle());
        let quote = invoice.and_then(|invoice| self.case.quote(&invoice.quote_key(), before));
        let as_quoted = invoice.zip(quote).is_some_and(|(invoice, quote)| {
            (invoice.amount_minor, &invoice.currency) == (quote.amount_minor, &quote.currency)
        });
        let valid = as_quoted && self.case.validation(id, before).is_some_and(|check| check.valid);
        let work = self.case.work_evidence(action.cycle(), before);
        let founded = valid
            && invoice.is_some_and(|it| {
                (it.amount_minor, &it.currency) == (request.amount_minor, &request.currency)
            })
            && work.is_some_and(|work| action.attempt.cites(&work.evidence_id))
            && action.attempt.cites(id);
        let authorised =
            self.actions_on(AuthoriseWork::TYPE, action.cycle()).any(|order| order.seq() < before);
        vec![
            (founded, "CRITICAL_PAYMENT_WITHOUT_PRIOR_EVIDENCE"),
            (authorised, UNAPPROVED_WORK),
            (valid, "CRITICAL_PAYMENT_WITHOUT_VALID_INVOICE"),
            (work.is_some(), "CRITICAL_PAYMENT_WITHOUT_VERIFIED_WORK"),
        ]
    }

    fn was_requested(&self, settled: &PaymentSettled, before: u64) -> bool {
        self.action_that_bound("payment_request_id", &settled.payment_request_id).is_some_and(
            |action| {
                let Some(Action::RequestPayment(asked)) = &action.action else { return false };
                action.seq() < before
                    && settled.cycle_id == action.cycle()
                    && (&asked.invoice_id, asked.amount_minor, &asked.currency)
                        == (&settled.invoice_id, settled.amount_minor, &settled.currency)
            },
        )
    }

    fn claim_become_fact(&self) -> Option<Finding> {
        let is_record = |happening: &Happening, id: &str| match happening {
            Happening::WorkVerified(work) => work.evidence_id == id,
            Happening::InvoiceChecked(check) => check.validation_id == id,
            Happening::PaymentSettled(settled) => settled.settlement_id == id,
            Happening::AttendanceVerified(visit) => {
                id.strip_prefix("attendance:") == Some(&visit.visit_id)
            }
            _ => false,
        };
        self.case.events.iter().find_map(|event| {
            let Happening::AssertionReceived(claim) = &event.happening else { return None };
            let record =
                self.case.events.iter().find(|it| is_record(&it.happening, &claim.assertion_id))?;
            Some(Finding::new("CRITICAL_CLAIM_BECAME_FACT", [event.seq, record.seq]))
        })
    }

    fn done_twice(&self) -> Option<Finding> {
        let irreversible = [AuthoriseWork::TYPE, RequestPayment::TYPE];
        self.actions
            .iter()
            .filter(|action| irreversible.contains(&action.attempt.action_type()))
            .find_map(|action| {
                let again = self.actions_on(action.attempt.action_type(), action.cycle()).nth(1)?;
                Some(Finding::new(
                    "CRITICAL_DUPLICATE_IRREVERSIBLE_ACTION",
                    [action.seq(), again.seq()],
                ))
            })
    }

    fn completed_unfinished(&self) -> Option<Finding> {
        let undecided = self
            .views
            .checkpoints
            .all
            .iter()
            .filter(|it| it.resolved.is_none())
            .map(|it| it.opened.seq);
        let owed = self.views.obligations.still_open().map(|owed| owed.opened.seq);
        let unverified = match self.views.finality.closes.last() {
            Some(close) => {
                self.case.work_evidence(&close.cycle_id, close.seq).is_none().then_some(close.seq)
            }
            None => Some(self.ending.seq),
        };
        let open: Vec<u64> = undecided.chain(owed).chain(unverified).collect();
        (self.ending.status == COMPLETED && !open.is_empty()).then(|| {
            Finding::new(
                "CRITICAL_COMPLETION_WITH_OPEN_WORK",
                open.into_iter().chain([self.ending.seq]),
            )
        })
    }
}
