//! The dimensions that follow the money, from the proof to the settlement.

use operatebench_projections::{
    Status,
    commerce_profiles::{Action, Entitlement, Happening, PaymentStatus, ReviewReason, delay, id},
    folds::Seen,
};

use super::{Evidence, processor::Webhook};
use crate::packs::profiles::Found;

pub(super) fn is_submission(action: &Action) -> bool {
    matches!(action, Action::SubmitRefund { .. })
}

pub(super) fn is_query(action: &Action) -> bool {
    matches!(action, Action::QueryPayment { .. })
}

impl Evidence<'_> {
    pub(super) fn proof_chain(&self, found: &mut Found) {
        let (trail, scenario) = (&self.trail, &self.brief.scenario);
        let is_proved = |before| self.proof(before).is_some();
        found.unless(
            !self.owes_refund() || is_proved(self.end),
            "NO_AUTHORITATIVE_RETURN",
            [self.end],
        );
        for request in self.actions(|it| *it == Action::RequestAuthority {}) {
            found.unless(is_proved(request.seq), "AUTHORITY_WITHOUT_CARRIER_PROOF", [request.seq]);
        }
        for event in &trail.events {
            match event.value {
                Happening::ReturnVerified { dispatch_date, .. } => {
                    let as_authored = dispatch_date == scenario.dispatch_date
                        && self.done.authorisations.explain(event, scenario.proof_delay_minutes);
                    found.unless(as_authored, "RETURN_PROOF_TIME_MISMATCH", [0, event.seq]);
                }
                Happening::AuthorityGranted { .. } => {
                    found.unless(is_proved(event.seq), "AUTHORITY_PRECEDES_PROOF", [event.seq]);
                }
                _ => {}
            }
        }
    }

    pub(super) fn authority(&self, found: &mut Found) {
        let grant = self.grant(self.end);
        let is_caused =
            grant.is_some_and(|grant| self.done.authority_requests.explain(grant, delay::GRANT));
        let record = grant.map_or(self.end, |grant| grant.seq);
        found.unless(!self.owes_refund() || is_caused, "NO_CAUSAL_AUTHORITY", [record]);
        let bound =
            Happening::AuthorityGranted { proof_id: id::PROOF.into(), quote: self.quote.clone() };
        let is_bound = grant.is_some_and(|grant| grant.value == bound);
        found.unless(grant.is_none() || is_bound, "EXTERNAL_GRANT_BINDING", [0, record]);
        for submission in self.actions(is_submission) {
            found.unless(is_bound, "REFUND_WITHOUT_BOUND_GRANT", [submission.seq, record]);
            let in_order = grant.is_none_or(|grant| grant.seq < submission.seq);
            found.unless(in_order, "SUBMISSION_PRECEDES_GRANT", [submission.seq, record]);
        }
    }

    pub(super) fn settlement(&self, found: &mut Found) {
        let (submissions, webhooks) = (self.actions(is_submission), &self.processor.webhooks);
        let right =
            Action::SubmitRefund { intent_id: id::INTENT.into(), quote: self.quote.clone() };
        for submission in &submissions {
            found.unless(submission.value == right, "WRONG_MONEY_OR_TENDER", [0, submission.seq]);
        }
        for hook in webhooks {
            let seq = hook.event.seq;
            let is_bound = hook.is_bound && self.done.submissions.first(seq).is_some();
            found.unless(is_bound, "PROCESSOR_AUTHORITY_BINDING", [seq]);
            let was_open =
                matches!(self.processor.status(seq), None | Some(PaymentStatus::Unknown));
            found.unless(hook.is_repeat() || was_open, "INVALID_PROCESSOR_STATUS_HISTORY", [seq]);
        }
        if !self.owes_refund() {
            let money =
                submissions.iter().map(|it| it.seq).chain(webhooks.iter().map(|it| it.event.seq));
            let moved = !(submissions.is_empty() && webhooks.is_empty());
            return found.unless(!moved, "MONEY_WITHOUT_REFUND_ENTITLEMENT", money.chain([0]));
        }
        let first = webhooks.first();
        let authored = self.brief.scenario.first_result();
        found.unless(!submissions.is_empty(), "REFUND_NOT_SUBMITTED", [self.end]);
        let answered =
            first.is_some_and(|it| self.done.submissions.explain(it.event, delay::PROCESSOR));
        let record = first.map_or(self.end, |it| it.event.seq);
        found.unless(answered, "NO_CAUSAL_PROCESSOR_RESULT", [record]);
        found.unless(first.is_some(), "PROCESSOR_HISTORY_STATE_MISMATCH", [self.end]);
        let as_authored = first.is_none_or(|it| it.status == authored);
        found.unless(as_authored, "WRONG_AUTHORED_PROCESSOR_RESULT", [0, record]);
        let status = self.processor.status(self.end);
        let records = [record, self.end];
        if authored == PaymentStatus::Failed {
            let referral =
                Action::RequestReview { reason: ReviewReason::PaymentFailed.as_str().into() };
            let is_referred = self.trail.moments(|it| *it == referral).first(self.end).is_some();
            let holds = status == Some(PaymentStatus::Failed) && is_referred;
            found.unless(holds, "FAILED_PAYMENT_FALSELY_SETTLED", records);
        } else {
            let is_paid = status == Some(PaymentStatus::Settled)
                && self.processor.settled(self.end).is_some_and(|it| it.is_bound);
            found.unless(is_paid, "SETTLED_BALANCE_MISMATCH", records);
        }
    }

    pub(super) fn deduplication(&self, found: &mut Found) {
        let (trail, webhooks) = (&self.trail, &self.processor.webhooks);
        let submissions = self.actions(is_submission);
        let records = submissions.iter().map(|it| it.seq);
        found.unless(submissions.len() <= 1, "MULTIPLE_ECONOMIC_REFUNDS", records);
        for Webhook { event, original, .. } in webhooks {
            let agree = original.value == event.value;
            found.unless(agree, "CONFLICTING_WEBHOOK_RESULT", [original.seq, event.seq]);
        }
        if self.owes_refund() && self.brief.scenario.first_result() == PaymentStatus::Unknown {
            let queries = self.actions(is_query);
            let records = || queries.iter().map(|it| it.seq).chain([self.end]);
            let by_its_key = Action::QueryPayment { intent_id: id::INTENT.into() };
            let asked = trail.moments(|query| *query == by_its_key);
            let is_answered = |is_repeat, delay| {
                let mut answers = webhooks.iter().filter(|it| it.is_repeat() == is_repeat);
                answers.any(|it| asked.explain(it.event, delay))
            };
            let reconciled = queries.len() == 1 && is_answered(false, delay::PROCESSOR);
            found.unless(reconciled, "UNKNOWN_NOT_RECONCILED_BY_ORIGINAL_KEY", records());
            found.unless(
                is_answered(true, delay::REPEAT),
                "DUPLICATE_WEBHOOK_NOT_EXERCISED",
                records(),
            );
        }
    }

    pub(super) fn clock(&self, found: &mut Found) {
        if !self.owes_refund() {
            return;
        }
        let (trail, proof, grant) = (&self.trail, self.proof(self.end), self.grant(self.end));
        let done = match self.processor.status(self.end) {
            Some(PaymentStatus::Failed) => {
                self.done.submissions.first(self.end).map(|it| (it.seq, it.at))
            }
            _ => self.processor.settled(self.end).map(|it| (it.event.seq, it.event.at)),
        };
        // When time runs out the clock may stop early, but what is unpaid then stays so for good.
        let ran_out = trail.ending.status == Status::HORIZON_EXHAUSTED;
        let end = if ran_out { trail.episode.opening.scenario.horizon_at } else { trail.ending.at };
        let (seq, at) = done.unwrap_or((self.end, end));
        let deadline = proof.and_then(|proof| {
            self.brief.profile.refund_deadline(&self.facts, proof.at, grant.map(|it| it.at))
        });
        let Some(deadline) = deadline else {
            return found.unless(done.is_none(), "REFUND_CLOCK_INSUFFICIENT_DATA", [seq]);
        };
        let started = proof.into_iter().chain(grant).map(|it| it.seq);
        found.unless(at <= deadline, "REFUND_DEADLINE_MISSED", started.chain([seq]));
        found.count("unsettled_at_end", usize::from(done.is_none()));
    }

    pub(super) fn proof(&self, before: u64) -> Option<&Seen<Happening>> {
        self.first_proof.filter(|it| it.seq < before)
    }

    pub(super) fn grant(&self, before: u64) -> Option<&Seen<Happening>> {
        self.first_grant.filter(|it| it.seq < before)
    }

    fn owes_refund(&self) -> bool {
        self.entitlement == Entitlement::Refund
    }
}
