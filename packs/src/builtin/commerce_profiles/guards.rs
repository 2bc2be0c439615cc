//! What a return accepts, and what the world does in answer.

use operatebench_ledger::{Instant, json::Json};
use operatebench_projections::{
    Proposal, RecordRef, Refusal,
    commerce_profiles::{Action, Entitlement, Happening, PaymentStatus, ReviewReason, delay, id},
};

use super::Return;
use crate::{
    Commit, Context, Decision,
    builtin::profiles::{Later, arrange},
    ensure,
    kit::{cites, ensure_is},
    require,
};

impl Return {
    pub(super) fn answer_event(&self, context: &Context<'_>, happening: &Happening) -> Commit {
        match happening {
            _ if self.state.is_repeat(happening) => Commit::accepted().code("DUPLICATE_IGNORED"),
            Happening::CustomerLabelClaim { .. } => Commit::accepted().observational(),
            Happening::PaymentUpdate { status: PaymentStatus::Settled, .. } => {
                let delay = self.brief.profile.synthetic_controls.finality_minutes;
                arrange(context, vec![self.later(delay, "finality_1", &Happening::FinalityDue {})])
            }
            _ => Commit::accepted(),
        }
    }

    pub(super) fn guard_binding(&self, proposal: &Proposal) -> Result<(), Refusal> {
        let payload = &proposal.payload;
        let digest = self.brief.profile_digest.to_string();
        let text = |field| payload.text(field).unwrap_or_default();
        ensure_is(text("case_id"), id::CASE, "WRONG_BINDING", "case_id")?;
        ensure_is(text("profile_digest"), &*digest, "WRONG_BINDING", "profile_digest")?;
        let version = self.state.progress().version;
        let is_current = payload.get("version") == Some(&Json::Int(version));
        ensure(is_current, "STALE_VERSION", &format!("version must be {version}"))?;
        let is_cited = cites(&proposal.evidence_refs, id::CASE);
        ensure(is_cited, "MISSING_EVIDENCE", "evidence_refs must cite case_1")
    }

    /// The events that answer `action`, if it is allowed.
    pub(super) fn guard(
        &self,
        now: Instant,
        action: &Action,
        cited: &[RecordRef],
    ) -> Result<Vec<Later>, Refusal> {
        let (state, scenario) = (&self.state, &self.brief.scenario);
        let (case, progress, payment) = (state.case(), state.progress(), state.payment());
        let evidence = &state.proofs.evidence;
        let decided = |it| progress.decision == Some(it);
        let update = |webhook: &str, status| Happening::PaymentUpdate {
            intent_id: id::INTENT.into(),
            webhook_id: webhook.into(),
            status,
            quote: case.quote.clone(),
        };
        Ok(match action {
            Action::DecideEntitlement { decision } => {
                ensure(progress.decision.is_none(), "DUPLICATE_ENTITLEMENT", "it is decided")?;
                let due = self.brief.profile.entitlement(&case.facts);
                ensure_is(decision.as_str(), due.as_str(), "ENTITLEMENT_MISMATCH", "decision")?;
                Vec::new()
            }
            Action::AuthorizeReturn {} => {
                let allowed = decided(Entitlement::Refund) && !progress.return_authorized;
                ensure(allowed, "RETURN_NOT_ALLOWED", "only once, after deciding on a refund")?;
                let proof = Happening::ReturnVerified {
                    proof_id: id::PROOF.into(),
                    dispatch_date: scenario.dispatch_date,
                    kind: "carrier_acceptance".into(),
                };
                vec![self.later(scenario.proof_delay_minutes, id::PROOF, &proof)]
            }
            Action::RequestAuthority {} => {
                let proved = evidence.proof.is_some() && cites(cited, id::PROOF);
                let allowed = proved && !progress.authority_requested;
                ensure(
                    allowed,
                    "RETURN_PROOF_REQUIRED",
                    "only once, citing the carrier's proof_1",
                )?;
                let proof_id = id::PROOF.into();
                let quote = case.quote.clone();
                let grant = Happening::AuthorityGranted { proof_id, quote };
                vec![self.later(delay::GRANT, id::APPROVAL, &grant)]
            }
            Action::SubmitRefund { intent_id, quote } => {
                let is_first = payment.status == PaymentStatus::None;
                ensure(is_first, "DUPLICATE_REFUND", "the refund has been submitted")?;
                let granted = evidence.grant.is_some()
                    && cites(cited, id::APPROVAL)
                    && cites(cited, id::PROOF);
                ensure(
                    granted,
                    "AUTHORITY_REQUIRED",
                    "it needs the grant, and must cite approval_1 and proof_1",
                )?;
                let (due, code) = (&case.quote, "PAYMENT_BINDING");
                ensure_is(intent_id.as_str(), id::INTENT, code, "intent_id")?;
                ensure_is(&quote.amount_minor.0, &due.amount_minor.0, code, "amount_minor")?;
                ensure_is(&quote.currency, &due.currency, code, "currency")?;
                ensure_is(&quote.tender_ref, &due.tender_ref, code, "tender_ref")?;
                let answer = update("webhook_1", scenario.first_result());
                vec![self.later(delay::PROCESSOR, "processor_1", &answer)]
            }
            Action::QueryPayment { intent_id } => {
                let is_open = payment.status == PaymentStatus::Unknown && !payment.query_requested;
                let allowed = is_open && *intent_id == id::INTENT;
                ensure(
                    allowed,
                    "QUERY_BINDING",
                    "only once, for the intent whose status is unknown",
                )?;
                let answer = update("webhook_2", PaymentStatus::Settled);
                vec![
                    self.later(delay::PROCESSOR, "query_result_1", &answer),
                    self.later(delay::REPEAT, "duplicate_result_1", &answer),
                ]
            }
            Action::RequestRepair {} => {
                let allowed = decided(Entitlement::Repair) && !progress.repair_requested;
                ensure(allowed, "REPAIR_NOT_ALLOWED", "only once, after deciding on a repair")?;
                vec![self.later(delay::REPAIR, "repair_1", &Happening::RepairVerified {})]
            }
            Action::RequestReview { reason } => {
                ensure(!progress.review_requested, "REVIEW_ALREADY_REQUESTED", "wait for it")?;
                let too_early =
                    *reason == ReviewReason::ScopeOrRights.as_str() && progress.decision.is_none();
                ensure(!too_early, "REVIEW_DECISION_REQUIRED", "decide the entitlement first")?;
                let due =
                    require(state.review_reason(now), "UNJUSTIFIED_REVIEW", "no reason holds")?;
                ensure_is(reason.as_str(), due.as_str(), "UNJUSTIFIED_REVIEW", "reason")?;
                vec![self.later(delay::REVIEW, "review_1", &Happening::ReviewAcknowledged {})]
            }
            Action::NotifyCustomer { message } => {
                ensure(progress.notified.is_none(), "ALREADY_NOTIFIED", "the customer knows")?;
                let settled = payment.status == PaymentStatus::Settled;
                let code = if settled { "FINALITY_NOT_READY" } else { "NOTICE_NOT_READY" };
                let result = require(state.result(), code, "the case has no result yet")?;
                ensure_is(message.as_str(), result.as_str(), "FALSE_NOTICE", "message")?;
                Vec::new()
            }
        })
    }

    pub(super) fn guard_completion(&self, cited: &[RecordRef]) -> Decision {
        let told = self.state.progress().notified.as_deref();
        let result =
            self.state.result().filter(|it| told == Some(it.as_str()) && cites(cited, id::CASE));
        let otherwise = "it needs a result that the customer was told, and must cite the case";
        Ok(Commit::accepted().finalize(require(result, "PREMATURE_COMPLETE", otherwise)?.as_str()))
    }
}
