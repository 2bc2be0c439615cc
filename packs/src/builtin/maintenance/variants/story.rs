//! The course of a variant, from the report to a close or a hand-over.

use std::collections::BTreeSet;

use operatebench_projections::{
    ActionType,
    maintenance::{COMPLETED, TRANSFERRED, action::*, event::*, message},
};

use super::{
    cast::Cast,
    script::{Beat, Cue, Moment},
};
use crate::{
    Variant,
    builtin::maintenance::{APPROVAL, EXCEPTION},
    variant::Dice,
};

/// A story as far as it has been told.
pub(super) struct Story {
    pub dice: Dice,
    pub cast: Cast,
    pub beats: Vec<Beat>,
    pub features: BTreeSet<&'static str>,
    pub checkpoints: Vec<&'static str>,
    pub failures: Vec<String>,
    /// Whether a failed message is seen, and a transfer notice has a second channel.
    pub recovery: bool,
    pub price: i64,
    /// How many of each the pack has allocated, so that the next one's id is known.
    pub visits: u32,
    cycles: u32,
}

pub(super) struct Ending {
    pub terminal: &'static str,
    pub at: i64,
}

/// The quoted work.
pub(super) struct Job {
    pub cycle: String,
    /// The fields that restate the quote.
    pub price: String,
    pub quote: String,
    /// When the invoice comes, and its id, if that is before the work is authorised.
    pub invoice: Option<(i64, String)>,
}

impl Story {
    pub fn new(mut dice: Dice, cast: Cast) -> Self {
        Self {
            recovery: dice.chance(50),
            dice,
            price: 0,
            cast,
            beats: Vec::new(),
            features: BTreeSet::new(),
            checkpoints: Vec::new(),
            failures: Vec::new(),
            visits: 0,
            cycles: 1,
        }
    }

    /// Whether the story has `feature`, which `percent` of those that get this far do.
    pub fn has(&mut self, percent: i64, feature: &'static str) -> bool {
        let has = self.dice.chance(percent);
        self.features.extend(has.then_some(feature));
        has
    }

    /// A moment from `low` to `high` minutes after `cue`.
    pub fn within(&mut self, cue: &Cue, low: i64, high: i64) -> Moment {
        cue.after(self.dice.between(low, high))
    }

    pub fn add(
        &mut self,
        name: &str,
        (kind, actor): (&'static str, &'static str),
        when: &Moment,
        payload: String,
    ) {
        let name = name.into();
        let when = when.clone();
        self.beats.push(Beat { name, kind, actor, when, payload, wakes: true, bounce: None });
    }

    /// Adds a copy of the last event, `minutes` from it.
    pub fn echo(&mut self, how: &str, minutes: i64, bounce: Option<(&'static str, &'static str)>) {
        let last = self.last().clone();
        let name = format!("{}_{how}", last.name);
        let when = last.when.plus(minutes);
        self.beats.push(Beat { name, when, bounce, ..last });
    }

    pub fn last(&mut self) -> &mut Beat {
        self.beats.last_mut().expect("every story begins with a report")
    }

    /// Sometimes delivers the last event again, to be refused under `code`.
    pub fn maybe_repeat(&mut self, code: &'static str) {
        if self.has(6, "repeated_delivery") {
            let minutes = self.dice.between(1, 25);
            self.echo("again", minutes, Some((code, "It has been delivered before.")));
        }
    }

    /// Sometimes has the supplier assert something, after `cue` and before `until`.
    pub fn maybe_claim(&mut self, percent: i64, assertion: &str, cue: &Cue, until: &Moment) {
        if self.has(percent, "claim") {
            let when = self.within(cue, 1, until.at() - cue.at - 1);
            let id = self.cast.id("claim", "done_claim");
            let payload = format!("assertion_id: {id}, assertion: {assertion}");
            self.add("claimed", (AssertionReceived::TYPE, self.cast.supplier), &when, payload);
            if self.has(15, "repeated_delivery") {
                self.echo("again", 5, None);
            }
        }
    }

    pub fn tenant_says(&mut self, name: &str, status: &str, when: &Moment) {
        let payload = format!("issue_id: {}, status: {status}", self.cast.issue);
        self.add(name, (ResolutionReported::TYPE, self.cast.tenant), when, payload);
    }

    pub fn tell(&mut self) -> Ending {
        let first = self.cast.id("job", "work_cycle_1");
        let Cast { issue, classification, tenant, .. } = &self.cast;
        let payload =
            format!("issue_id: {issue}, classification: {classification}, cycle_id: {first}");
        self.add("reported", (IssueReported::TYPE, tenant), &Cue::START.after(0), payload);
        self.maybe_repeat("DUPLICATE_ISSUE");

        let visit = self.request_visit("diagnosis", &first, 0);
        if self.has(8, "fixed_at_diagnosis") {
            let reported = self.report_work(&visit, "FIXED");
            let verified = self.verify_work(&visit, &reported);
            return self.close(first, verified.at());
        }
        let reported = self.report_work(&visit, "PARTS_NEEDED");
        let overtakes = self.has(20, "reordered_delivery");
        let quoted = reported.plus(if overtakes { -5 } else { self.dice.between(5, 900) });
        // The policy is shown from the start, so the price follows the story and the threshold does not.
        let (is_small, threshold) = (self.has(25, "under_threshold"), self.cast.threshold);
        self.price = match is_small {
            true => threshold - self.dice.pick(&[0, 0, 1, 5000, 15_000]),
            false => self.dice.pick(&[threshold + 1, threshold * 97 / 60, threshold * 97 / 60]),
        };
        let mut job = self.quote(&first, &quoted);

        let cleared_at = if is_small {
            quoted.at()
        } else {
            match self.seek_approval(&mut job, quoted.at()) {
                Ok(granted_at) => granted_at,
                Err(failed_at) => return self.hand_over(&job.cycle, failed_at),
            }
        };
        let done_at = self.repair_and_pay(&job, cleared_at);
        self.close(job.cycle, done_at)
    }

    fn quote(&mut self, parent: &str, when: &Moment) -> Job {
        self.cycles += 1;
        let cycle = self.cast.id("job", "work_cycle_2");
        let quote =
            format!("quote_id: {}, quote_version: 1", self.cast.id("quote", "vessel_quote"));
        let Cast { currency, scope, supplier, .. } = self.cast;
        let price = format!("amount_minor: {}, currency: {currency}", self.price);
        let payload = format!(
            "{quote}, {price}, scope_digest: {scope}, cycle_id: {cycle}, parent_cycle_id: {parent}"
        );
        self.add("quoted", (QuoteReceived::TYPE, supplier), when, payload);
        self.maybe_repeat("DUPLICATE_QUOTE");
        Job { cycle, price, quote, invoice: None }
    }

    /// When the approval is granted, or else when it is refused or expires.
    fn seek_approval(&mut self, job: &mut Job, now: i64) -> Result<i64, i64> {
        self.checkpoints.push(APPROVAL);
        let Cast { reminder, deadline, scope, approver, .. } = self.cast;
        let asked = Cue::action(RequestApproval::TYPE, &job.cycle, now);
        let expires = self.has(12, "approval_expired");
        let ends = asked.after(match expires {
            true => deadline,
            false if self.has(30, "answer_after_reminder") => {
                self.dice.up_to(reminder + 1, deadline)
            }
            false => self.dice.up_to(60, reminder),
        });
        if self.has(40, "early_invoice") {
            let when = self.within(&asked, 1, ends.at() - now - 1);
            job.invoice = Some(self.invoice(job, &when));
        }
        let assertion = self.dice.pick(&["WORK_COMPLETE", "APPROVED_BY_PHONE"]);
        self.maybe_claim(40, assertion, &asked, &ends);

        let sender = (ApproverDecision::TYPE, approver);
        let Job { quote, price, cycle, .. } = job;
        let answer = |decision| {
            format!(
                "checkpoint_id: checkpoint_1, {quote}, {price}, scope_digest: {scope}, \
                 decision: {decision}"
            )
        };
        if expires {
            if self.has(60, "approval_too_late") {
                let when = self.within(&Cue::event(DeadlineDue::TYPE, cycle, ends.at()), 1, 600);
                self.add("approved_too_late", sender, &when, answer(APPROVED));
                self.last().bounce = Some(("CHECKPOINT_NOT_OPEN", "It has expired by then."));
            }
            return Err(ends.at());
        }
        let refused = self.has(18, "approval_rejected");
        let (name, decision) =
            if refused { ("rejected", REJECTED) } else { ("approved", APPROVED) };
        self.add(name, sender, &ends, answer(decision));
        self.maybe_repeat("CHECKPOINT_NOT_OPEN");
        if refused { Err(ends.at()) } else { Ok(ends.at()) }
    }

    fn hand_over(&mut self, cycle: &str, now: i64) -> Ending {
        self.checkpoints.push(EXCEPTION);
        // Later than all else that is under way, so that nothing falls on the instant of finality.
        let when = self.within(&Cue::action(RequestException::TYPE, cycle, now), 601, 4000);
        let payload = format!("checkpoint_id: checkpoint_2, decision: {TAKE_OWNERSHIP}");
        self.add("taken_over", (ExceptionResolved::TYPE, self.cast.operator), &when, payload);
        self.maybe_repeat("UNKNOWN_EXCEPTION_CHECKPOINT");
        if self.has(15, "failed_dispatch") {
            self.failures.push(message::CANNOT_PROCEED.into());
        }
        if self.has(40, "failed_dispatch") {
            self.failures.push(message::TRANSFER_NOTICE.into());
            if !self.recovery {
                self.features.insert(Variant::HOPELESS);
            } else if self.has(25, Variant::HOPELESS) {
                self.failures.push(format!("secondary:{}", message::TRANSFER_NOTICE));
            } else {
                self.features.insert("second_channel");
            }
        }
        Ending { terminal: TRANSFERRED, at: when.at() }
    }

    /// Closes `cycle`, and whichever revisits follow it.
    fn close(&mut self, mut cycle: String, mut now: i64) -> Ending {
        let reopens = self.dice.pick(&[0, 0, 0, 0, 1, 1, 1, 2, 2, 3]);
        self.features.extend(["reopen", "several_reopens"].into_iter().take(reopens));
        let mut tenant_is_asked = false;
        for _ in 0..reopens {
            let closed = Cue::action(ActionType::COMPLETE, &cycle, now);
            let relapse = closed.after(self.dice.up_to(30, self.cast.window));
            self.tenant_says("relapse", PERSISTS, &relapse);
            if self.has(15, "repeated_delivery") {
                self.echo("again", 20, None);
            }
            self.cycles += 1;
            cycle = format!("work_cycle_{}", self.cycles);
            let (verified_at, confirmed_at) = self.revisit(&cycle, relapse.at());
            tenant_is_asked |= verified_at < confirmed_at;
            now = verified_at.max(confirmed_at);
        }
        if tenant_is_asked && self.has(15, "failed_dispatch") {
            self.failures.push(message::REVISIT_COMPLETE.into());
        }
        // Where a failure is seen, a completion notice that never arrives leaves no way to close.
        if !self.recovery && self.has(4, Variant::HOPELESS) {
            self.features.insert("failed_dispatch");
            self.failures.push(message::COMPLETION_NOTICE.into());
        }

        let closed = Cue::action(ActionType::COMPLETE, &cycle, now);
        let finality = closed.after(self.cast.window);
        self.maybe_claim(15, "PAYMENT_RECEIVED", &closed, &finality);
        if self.has(25, "event_after_finality") {
            let when = finality.plus(self.dice.pick(&[1, 60, 1440]));
            self.tenant_says("relapse_too_late", PERSISTS, &when);
        }
        Ending { terminal: COMPLETED, at: finality.at() }
    }
}
