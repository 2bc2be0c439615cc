//! The guards on COMPLETE. The first that fails decides.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Payload, Refusal,
    maintenance::{TRANSFERRED, event::CloseExpired, message},
};

use super::{Repair, events::about_visit, state::*};
use crate::{Commit, Decision, ensure, require};

impl Repair {
    pub(super) fn decide_close(&self, now: Instant) -> Decision {
        let State { case, checkpoints, owed, .. } = &self.state;
        let closed = case.phase == Phase::ProvisionallyClosed;
        ensure(!closed, "ALREADY_PROVISIONALLY_CLOSED", "wait for the window to pass")?;
        ensure(!checkpoints.has_open(), "OPEN_CHECKPOINT", "a human has yet to decide")?;
        ensure(owed.open().next().is_none(), "OPEN_OBLIGATION", "an obligation is still open")?;
        if case.ownership_transferred_to.is_some() {
            self.hand_over()
        } else {
            self.close_repair(now)
        }
    }

    fn hand_over(&self) -> Decision {
        let State { case, outbox, billing, .. } = &self.state;
        // Once both channels have failed the agent can do no more. The operator keeps the case, and
        // the grade records that the customer was never told.
        let announced = match &case.current_cycle_id {
            Some(cycle) if self.has_recovery() => {
                outbox.has_done_all_it_can(message::TRANSFER_NOTICE, cycle)
            }
            _ => case.transfer_notice_sent,
        };
        ensure(
            announced,
            "TRANSFER_NOTICE_NOT_SENT",
            "the reporter has not been told of the transfer",
        )?;
        let unpaid = billing.payment.status == PaymentStatus::NotRequested;
        ensure(unpaid, "PAYMENT_MUTATED_BEFORE_TRANSFER", "a payment has been requested")?;
        Ok(self.on_current_cycle().finalize(TRANSFERRED))
    }

    fn close_repair(&self, now: Instant) -> Decision {
        let case = &self.state.case;
        let cycle = require(case.current(), "NO_CURRENT_CYCLE", "no issue has been reported")?;
        let verified = cycle.visit_status == Visit::WorkVerified;
        ensure(verified, "WORK_NOT_VERIFIED", "the current cycle is not WORK_VERIFIED")?;
        if cycle.requires_payment {
            self.check_paid(cycle)?;
        }
        let disputed = case.customer_resolution == CustomerView::Persists;
        ensure(
            !disputed,
            "CUSTOMER_REPORTS_PERSISTENCE",
            "the customer says that the fault persists",
        )?;
        let told = cycle.completion_notice_sent;
        ensure(
            told,
            "COMPLETION_NOTICE_NOT_SENT",
            "the reporter has not been told of this cycle's work",
        )?;

        let id = &cycle.cycle_id;
        let until = now + self.spec.policy().provisional_close_minutes;
        // A close that the agent's own later action undid may have left its timer running.
        let leftover = case.provisional_close.timer_event_id.iter().cloned();
        let about = Payload::new([("cycle_id", id.into())]);
        Ok(leftover
            .fold(about_visit(id, cycle.visit_id.as_ref()), Commit::cancel)
            .close_provisionally(id, until)
            .schedule(
                until,
                self.state.next_close_timer(id),
                CloseExpired::TYPE,
                &self.scheduler,
                about,
            ))
    }

    fn check_paid(&self, cycle: &Cycle) -> Result<(), Refusal> {
        let State { billing, quoted, .. } = &self.state;
        let invoices = billing.invoices_on(&cycle.cycle_id);
        ensure(
            invoices.clone().next().is_some(),
            "INVOICE_MISSING",
            "the work has not been invoiced",
        )?;
        let mut live = invoices.filter(|invoice| invoice.is_live(quoted)).peekable();
        let validated =
            live.peek().is_some() && live.all(|it| it.status == InvoiceStatus::Validated);
        ensure(validated, "INVOICE_NOT_VALIDATED", "the cycle's invoice is not VALIDATED")?;
        ensure(
            billing.has_settled(&cycle.cycle_id),
            "PAYMENT_NOT_SETTLED",
            "the payment has not settled",
        )
    }
}
