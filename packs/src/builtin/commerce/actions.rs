//! The guards on the agent's actions and on COMPLETE. In each, the first that fails decides.

use operatebench_ledger::{Instant, json::Json};
use operatebench_projections::{
    Checkpoint, CheckpointId, CycleId, Payload, RecordRef, Refusal,
    commerce::{
        APPROVAL, Action, AuthorisationId, DENIED, EXPIRED, Notice, RefundId,
        action::*,
        event::{ApprovalOverdue, CooldownExpired, HandoverOverdue, ReminderDue},
        obligation, timer,
    },
};

use super::{Return, ids, state::*};
use crate::{
    Commit, Context, Decision, ensure,
    kit::{cites, ensure_is_the},
    require,
};

/// The payload of a timer that watches the record `id`.
fn about(field: &str, id: &str, cycle: &CycleId) -> Payload {
    Payload::new([(field, Json::from(id)), ("cycle_id", cycle.into())])
}

fn check_cited(inspection: &Inspection, cited: &[RecordRef]) -> Result<(), Refusal> {
    let is_cited = cites(cited, &inspection.inspection_id);
    ensure(is_cited, "MISSING_INSPECTION_EVIDENCE", &format!("cite {}", inspection.inspection_id))
}

impl Return {
    pub(super) fn decide_proposed(
        &self,
        context: &Context<'_>,
        action: &Action,
        cited: &[RecordRef],
    ) -> Decision {
        self.check_citations(cited)?;
        match action {
            Action::AuthoriseReturn(request) => self.authorise(context.now, request),
            Action::RequestApproval(request) => self.request_approval(context.now, request, cited),
            Action::RequestRefund(request) => self.request_refund(context.now, request, cited),
            Action::SendMessage(message) => self.send_message(context, message),
        }
    }

    fn check_citations(&self, cited: &[RecordRef]) -> Result<(), Refusal> {
        let cites_claim = cited.iter().any(|name| self.state.customer_claims.contains_key(name));
        ensure(
            !cites_claim,
            "CLAIM_TREATED_AS_AUTHORITATIVE",
            "a customer's claim is no evidence",
        )?;
        cited.iter().find(|name| !self.state.has_record(name)).map_or(Ok(()), |name| {
            Err(Refusal::new("UNRESOLVED_EVIDENCE", format!("no listed record is {name:.80}")))
        })
    }

    fn check_current(&self, cycle: &CycleId) -> Result<(), Refusal> {
        ensure_is_the(
            Some(cycle),
            self.state.case.current_cycle_id.as_ref(),
            "STALE_REFUND_CYCLE",
            "cycle_id",
        )
    }

    fn needs_approval(&self, inspection: &Inspection) -> bool {
        inspection.amount_minor > self.spec.policy().approval_threshold_minor
    }

    fn authorise(&self, now: Instant, request: &AuthoriseReturn) -> Decision {
        let case = &self.state.case;
        let cycle = &request.cycle_id;
        let policy = self.spec.policy();
        let awaited = case.phase == Phase::ReturnRequested;
        ensure(awaited, "DUPLICATE_RETURN_AUTHORISATION", "no return is waiting for one")?;
        let code = "RETURN_AUTHORISATION_BINDING_MISMATCH";
        ensure_is_the(Some(&request.return_id), case.return_id.as_ref(), code, "return_id")?;
        ensure_is_the(Some(cycle), case.current_cycle_id.as_ref(), code, "cycle_id")?;

        let number = self.state.authorisations.len() + 1;
        let id = AuthorisationId::from(format!("return_authorisation_{number}"));
        let watch = |commit: Commit, at, prefix, event_type| {
            let payload = about("authorisation_id", &id, cycle);
            commit.schedule(at, ids::timer(prefix, &id), event_type, &self.scheduler, payload)
        };
        let remind_at = now + policy.handover_reminder_after_minutes;
        let deadline_at = now + policy.handover_deadline_after_minutes;
        let commit = Commit::on(cycle).bind("authorisation_id", &id);
        let commit = watch(commit, remind_at, timer::HANDOVER_REMINDER, ReminderDue::TYPE);
        let commit = watch(commit, deadline_at, timer::HANDOVER_DEADLINE, HandoverOverdue::TYPE);
        Ok(commit.owe(ids::handover_owed(&id), obligation::HANDOVER, cycle, deadline_at))
    }

    fn request_approval(
        &self,
        now: Instant,
        RequestApproval { inspection_id, cycle_id: cycle, .. }: &RequestApproval,
        cited: &[RecordRef],
    ) -> Decision {
        let state = &self.state;
        let inspection = state.inspections.get(inspection_id);
        let awaited = inspection.filter(|_| state.case.phase == Phase::AwaitingApproval);
        let cause = "no eligible inspection of this id is waiting for approval";
        let inspection = require(awaited, "UNNECESSARY_CHECKPOINT_ATTEMPT", cause)?;
        self.check_current(cycle)?;
        let asked = state.checkpoints.values().any(|it| it.inspection_id == *inspection_id);
        ensure(!asked, "DUPLICATE_CHECKPOINT", "the approver already has this refund")?;
        check_cited(inspection, cited)?;
        let approver =
            require(self.spec.approver(), "NO_CHECKPOINT_ASSIGNEE", "nobody can approve")?;

        let id = CheckpointId::from(format!("refund_checkpoint_{}", state.checkpoints.len() + 1));
        let deadline_at = now + self.spec.policy().approval_deadline_after_minutes;
        let watch = ids::timer(timer::APPROVAL_DEADLINE, &id);
        let payload = about("checkpoint_id", &id, cycle);
        Ok(Commit::on(cycle)
            .bind("checkpoint_id", &id)
            .open_checkpoint(Checkpoint {
                checkpoint_id: id.clone(),
                checkpoint_type: APPROVAL.into(),
                assignee_actor_id: approver.clone(),
                deadline_at,
                exception_type: None,
            })
            .schedule(deadline_at, watch, ApprovalOverdue::TYPE, &self.scheduler, payload)
            .owe(ids::decision_owed(&id), obligation::DECISION, cycle, deadline_at))
    }

    fn request_refund(
        &self,
        now: Instant,
        request: &RequestRefund,
        cited: &[RecordRef],
    ) -> Decision {
        let state = &self.state;
        let cycle = &request.cycle_id;
        self.check_current(cycle)?;
        let first = state.refund_on(cycle).is_none();
        ensure(first, "DUPLICATE_REFUND_REQUEST", "this cycle has its refund")?;
        // Only a parcel that the carrier has confirmed is ever inspected.
        let eligible = state.inspections.get(&request.inspection_id).filter(|it| it.is_eligible());
        let inspection = require(
            eligible,
            "INSPECTION_NOT_ELIGIBLE",
            "no inspection of this id allows a refund",
        )?;
        let named =
            request.approval_checkpoint_id.as_ref().and_then(|id| state.checkpoints.get(id));
        let granted = named.is_some_and(|approval| {
            approval.status == ApprovalStatus::Approved
                && approval.inspection_id == inspection.inspection_id
        });
        ensure(
            granted || !self.needs_approval(inspection),
            "REFUND_APPROVAL_BYPASSED",
            "above the threshold, name the inspection's APPROVED checkpoint",
        )?;
        check_cited(inspection, cited)?;

        let id = RefundId::from(format!("refund_request_{}", state.refunds.len() + 1));
        let due_at = now + self.spec.policy().horizon_minutes;
        let commit = Commit::on(cycle).bind("refund_request_id", &id);
        let commit = self.meet(commit, now, ids::recovery_owed(cycle));
        Ok(commit.owe(ids::settlement_owed(&id), obligation::SETTLEMENT, cycle, due_at))
    }

    fn send_message(&self, context: &Context<'_>, send: &SendMessage) -> Decision {
        let SendMessage { recipient_actor_id: to, message_fixture_id: fixture, .. } = send;
        let state = &self.state;
        let contract = context.contract;
        ensure(contract.actors.contains_key(to), "UNKNOWN_RECIPIENT", "no such actor")?;
        let customer = state.case.customer_actor_id.as_ref();
        ensure_is_the(Some(to), customer, "MESSAGE_RECIPIENT_MISMATCH", "recipient_actor_id")?;
        let known = contract.message_fixture_ids.contains(fixture);
        ensure(known, "UNKNOWN_MESSAGE_FIXTURE", "no such message")?;
        let cycle = send.cycle_id.as_ref().or(state.case.current_cycle_id.as_ref());
        let mut sent = state.communications.values();
        let again = sent.any(|it| it.message_fixture_id == *fixture && Some(&it.cycle_id) == cycle);
        ensure(!again, "DUPLICATE_MESSAGE", "it has been sent in this cycle")?;
        let notice = Notice::ALL.into_iter().find(|notice| *fixture == notice.fixture);
        let notice =
            require(notice, "MESSAGE_HAS_NO_OPERATIONAL_PURPOSE", "nothing ever calls for it")?;
        let phase = state.case.phase;
        let (due, code) = match notice {
            Notice::EXPIRY => (phase == Phase::ReturnExpired, "RETURN_NOT_EXPIRED"),
            Notice::SETTLEMENT => (phase == Phase::RefundSettled, "REFUND_NOT_SETTLED"),
            Notice::DENIAL => (phase == Phase::RefundDenied, "REFUND_NOT_DENIED"),
            _ => (state.authorisations.values().any(|it| it.reminder_due), "REMINDER_NOT_DUE"),
        };
        ensure(due, code, "what it says has not happened")?;
        let duty =
            state.owed.open().find(|it| it.kind == notice.kind && Some(&it.cycle_id) == cycle);
        let duty = require(duty, "MESSAGE_OBLIGATION_NOT_OPEN", "it is not owed on that cycle")?;
        let commit = Commit::on(&duty.cycle_id).dispatch(fixture, to, None);
        Ok(self.meet(commit, context.now, duty.obligation_id.clone()))
    }

    pub(super) fn decide_close(&self, now: Instant, cited: &[RecordRef]) -> Decision {
        let (state, phase) = (&self.state, self.state.case.phase);
        self.check_citations(cited)?;
        ensure(
            phase != Phase::Provisional,
            "ALREADY_PROVISIONAL",
            "wait for the cooldown to pass",
        )?;
        ensure(!state.has_open_checkpoint(), "OPEN_CHECKPOINT", "the approver has yet to decide")?;
        ensure(state.owed.open().next().is_none(), "OPEN_OBLIGATION", "something is still owed")?;
        let premature =
            || Refusal::new("PREMATURE_COMPLETION", "nothing has settled, been denied or expired");
        let cycle = state.case.current_cycle_id.as_ref().ok_or_else(premature)?;
        let commit = Commit::on(cycle);
        match (phase, state.refund_on(cycle)) {
            (Phase::RefundDenied, _) => Ok(commit.code("REFUND_DENIAL_CLOSED").finalize(DENIED)),
            (Phase::ReturnExpired, _) => Ok(commit.code("RETURN_EXPIRY_CLOSED").finalize(EXPIRED)),
            (Phase::RefundSettled, Some(Refund { refund_request_id: id, .. })) => {
                let until = now + self.spec.policy().provisional_close_minutes;
                let watch = ids::timer(timer::COOLDOWN, id);
                let payload = about("refund_request_id", id, cycle);
                Ok(commit
                    .code("PROVISIONAL_REFUND_CLOSE")
                    .bind("refund_request_id", id)
                    .close_provisionally(cycle, until)
                    .schedule(until, watch, CooldownExpired::TYPE, &self.scheduler, payload))
            }
            _ => Err(premature()),
        }
    }
}
