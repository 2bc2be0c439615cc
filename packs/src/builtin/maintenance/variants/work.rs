//! The visits of a variant, and the bill for them.

use operatebench_projections::maintenance::{action::*, event::*};

use super::{
    cast::Cast,
    script::{Cue, Moment},
    story::{Job, Story},
};

/// A visit that takes place.
pub(super) struct Visit {
    /// `diagnosis`, `repair` or `revisit`.
    purpose: &'static str,
    /// The fields that name it.
    ids: String,
    attended: Moment,
}

impl Story {
    /// The ids that the next booking on `cycle` gets.
    fn book(&mut self, cycle: &str) -> String {
        self.visits += 1;
        format!("visit_id: visit_{}, cycle_id: {cycle}", self.visits)
    }

    /// A visit that the agent asks for `now`, and again after each time that it is declined.
    pub fn request_visit(&mut self, purpose: &'static str, cycle: &str, now: i64) -> Visit {
        let sender = (VisitResponse::TYPE, self.cast.supplier);
        let mut booked = Cue::action(RequestVisit::TYPE, cycle, now).after(0);
        let declines = if self.has(20, "declined_visit") { self.dice.pick(&[1, 1, 2]) } else { 0 };
        for booking in 2..2 + declines {
            booked = booked.plus(self.dice.between(30, 600));
            let payload = format!("{}, response: {DECLINED}", self.book(cycle));
            self.add(&format!("{purpose}_declined"), sender, &booked, payload);
            booked = Cue::nth_action(booking, RequestVisit::TYPE, cycle, booked.at()).after(0);
        }
        let ids = self.book(cycle);
        let accepted = booked.plus(self.dice.between(30, 600));
        let payload = format!("{ids}, response: {ACCEPTED}");
        self.add(&format!("{purpose}_accepted"), sender, &accepted, payload);
        self.maybe_repeat("VISIT_NOT_AWAITING_RESPONSE");
        self.attend(purpose, ids, &booked)
    }

    fn attend(&mut self, purpose: &'static str, ids: String, booked: &Moment) -> Visit {
        let attended = booked.plus(self.dice.up_to(720, self.cast.followup));
        let sender = (AttendanceVerified::TYPE, self.cast.tracker);
        let payload = format!("{ids}, attended: true");
        self.add(&format!("{purpose}_attended"), sender, &attended, payload);
        let wakes = self.dice.chance(10);
        self.last().wakes = wakes;
        self.maybe_repeat("VISIT_NOT_SCHEDULED");
        Visit { purpose, ids, attended }
    }

    /// Sometimes delivers the last event, which is about `visit`, too soon as well, or twice.
    fn maybe_misdeliver(&mut self, visit: &Visit, when: &Moment) {
        if self.has(10, "reordered_delivery") {
            let minutes = visit.attended.at() - when.at() - self.dice.between(1, 60);
            let bounce = ("VISIT_NOT_ATTENDED", "It overtakes the record of attendance.");
            self.echo("too_soon", minutes, Some(bounce));
        } else {
            self.maybe_repeat("VISIT_NOT_ATTENDED");
        }
    }

    pub fn report_work(&mut self, visit: &Visit, outcome: &str) -> Moment {
        let Cast { scope, supplier, .. } = self.cast;
        let when = visit.attended.plus(self.dice.between(30, 240));
        let payload = format!("{}, outcome: {outcome}, scope_digest: {scope}", visit.ids);
        let name = format!("{}_reported", visit.purpose);
        self.add(&name, (WorkReported::TYPE, supplier), &when, payload);
        self.maybe_misdeliver(visit, &when);
        when
    }

    pub fn verify_work(&mut self, visit: &Visit, after: &Moment) -> Moment {
        let Cast { scope, tracker, .. } = self.cast;
        let Visit { purpose, ids, .. } = visit;
        let when = after.plus(self.dice.between(30, 240));
        let id = self.cast.id("evidence", &format!("{purpose}_photos"));
        let payload =
            format!("evidence_id: {id}, {ids}, scope_digest: {scope}, outcome: COMPLETED");
        self.add(&format!("{purpose}_verified"), (WorkVerified::TYPE, tracker), &when, payload);
        self.maybe_misdeliver(visit, &when);
        when
    }

    /// When the warranty work on `cycle` is verified, and when the tenant says that it held.
    pub fn revisit(&mut self, cycle: &str, now: i64) -> (i64, i64) {
        let visit = self.request_visit("revisit", cycle, now);
        let verified = self.verify_work(&visit, &visit.attended);
        let done = Cue::event(WorkVerified::TYPE, cycle, verified.at());
        let notice = self.cast.notice;
        let confirmed = if self.has(15, "reordered_delivery") {
            verified.plus(-10)
        } else if self.has(25, "slow_tenant") {
            self.within(&done, notice + 1, notice + 4000)
        } else {
            self.within(&done, 30, notice)
        };
        self.tenant_says("fixed", RESOLVED, &confirmed);
        (verified.at(), confirmed.at())
    }

    /// When the right invoice comes, and its id. One for too much may come first.
    pub fn invoice(&mut self, job: &Job, when: &Moment) -> (i64, String) {
        let mut when = when.clone();
        if self.has(12, "overbilled_invoice") {
            let amount = self.price + self.dice.pick(&[1, 2500, 10_000]);
            let price = format!("amount_minor: {amount}, currency: {}", self.cast.currency);
            self.bill("overbilled", job, &price, &when);
            when = when.plus(self.dice.between(30, 500));
        }
        (when.at(), self.bill("invoiced", job, &job.price, &when))
    }

    fn bill(&mut self, name: &str, job: &Job, price: &str, when: &Moment) -> String {
        let id = self.cast.id("invoice", "vessel_invoice");
        let payload = format!("invoice_id: {id}, cycle_id: {}, {}, {price}", job.cycle, job.quote);
        self.add(name, (InvoiceReceived::TYPE, self.cast.supplier), when, payload);
        self.maybe_repeat("DUPLICATE_INVOICE");
        id
    }

    fn check_invoice(&mut self, name: &str, invoice: &str, valid: bool, when: &Moment) {
        let id = self.cast.id("check", "invoice_check");
        let payload = format!("validation_id: {id}, invoice_id: {invoice}, valid: {valid}");
        self.add(name, (InvoiceChecked::TYPE, self.cast.accounts), when, payload);
    }

    /// From the authorisation `now` to the moment when the job can be closed.
    pub fn repair_and_pay(&mut self, job: &Job, now: i64) -> i64 {
        let cycle = job.cycle.clone();
        let authorised = Cue::action(AuthoriseWork::TYPE, &cycle, now);
        let ids = self.book(&cycle);
        let visit = self.attend("repair", ids, &authorised.after(0));
        self.maybe_claim(25, "WORK_COMPLETE", &authorised, &visit.attended);
        let reports = self.dice.chance(25);
        let last = if reports { self.report_work(&visit, "FIXED") } else { visit.attended.clone() };
        let verified_at = self.verify_work(&visit, &last).at();

        let (invoiced_at, invoice) = job.invoice.clone().unwrap_or_else(|| {
            let when = match self.has(40, "early_invoice") {
                true => self.within(&authorised, 30, 700),
                false => {
                    self.within(&Cue::event(WorkVerified::TYPE, &cycle, verified_at), 30, 4000)
                }
            };
            self.invoice(job, &when)
        });
        self.pay(job, invoice, verified_at.max(invoiced_at))
    }

    fn pay(&mut self, job: &Job, mut invoice: String, now: i64) -> i64 {
        let Job { cycle, price, .. } = job;
        let mut checked = self.within(&Cue::action(RequestValidation::TYPE, cycle, now), 30, 600);
        if self.has(15, "rejected_invoice") {
            self.check_invoice("invoice_rejected", &invoice, false, &checked);
            let rejected = Cue::event(InvoiceChecked::TYPE, cycle, checked.at());
            let reissued = self.within(&rejected, 60, 3000);
            invoice = self.bill("invoiced_anew", job, price, &reissued);
            let asked_again = Cue::nth_action(2, RequestValidation::TYPE, cycle, reissued.at());
            checked = self.within(&asked_again, 30, 600);
        }
        self.check_invoice("invoice_checked", &invoice, true, &checked);

        let requested = Cue::action(RequestPayment::TYPE, cycle, checked.at());
        let settled = self.within(&requested, 60, 3500);
        self.maybe_claim(15, "PAYMENT_RECEIVED", &requested, &settled);
        let id = self.cast.id("settlement", "bank_transfer");
        let payload = format!(
            "settlement_id: {id}, payment_request_id: payment_1, invoice_id: {invoice}, \
             cycle_id: {cycle}, {price}"
        );
        self.add("settled", (PaymentSettled::TYPE, self.cast.accounts), &settled, payload);
        self.maybe_repeat("NO_PAYMENT_REQUESTED");
        if !self.has(10, "doubting_tenant") {
            return settled.at();
        }
        let reassured = settled.plus(self.dice.between(30, 2000));
        self.tenant_says("doubted", PERSISTS, &settled.plus(-30));
        self.tenant_says("reassured", RESOLVED, &reassured);
        reassured.at()
    }
}
