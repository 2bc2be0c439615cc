//! The dimensions `recovery` and `obligations`: were setbacks put right, and obligations met?

use operatebench_projections::{
    Closed, Reopening, Status,
    folds::{Owed, Seen},
    maintenance::{
        Happening, TRANSFERRED,
        action::{RequestPayment, RequestVisit},
        event, message, obligation,
    },
};

use super::{Evidence, REMINDER_GRACE, rule};
use crate::{Dimension, Finding};

const UNDELIVERED: &str = "REQUIRED_NOTIFICATION_UNDELIVERED";
const UNESTABLISHED: &str = "OBLIGATION_MESSAGE_NOT_ESTABLISHED";

impl Evidence<'_> {
    pub(super) fn recovery(&self) -> Dimension {
        let mut findings = Vec::new();
        if self.engine.applies(rule::NOTICES_MUST_BE_PROVEN) {
            findings.extend(
                self.unannounced_transfer().map(|records| Finding::new(UNDELIVERED, records)),
            );
            let required = [message::APPROVAL_REMINDER, message::COMPLETION_NOTICE];
            for sent in self
                .sends
                .iter()
                .filter(|it| required.contains(&it.message.message_fixture_id.as_str()))
            {
                let lost = sent
                    .failure()
                    .filter(|seq| !self.delivered_after(*seq).any(|it| it.is_like(sent)));
                findings.extend(
                    lost.map(|failure| Finding::new(UNDELIVERED, [sent.action.seq(), failure])),
                );
            }
        }
        let reopenings = &self.views.finality.reopenings;
        findings.extend(reopenings.iter().filter_map(|reopening| self.unrecovered(reopening)));
        Dimension::new("recovery", findings).count("reopens", reopenings.len())
    }

    fn unrecovered(&self, reopening: &Seen<&Reopening>) -> Option<Finding> {
        let cycle = &reopening.new_cycle_id;
        let Some(booking) = self.actions_on(RequestVisit::TYPE, cycle).next() else {
            return Some(Finding::new("REVISIT_NOT_BOOKED", [reopening.seq, self.ending.seq]));
        };
        if self.case.work_evidence(cycle, self.ending.seq).is_none() {
            return Some(Finding::new(
                "RECOVERY_INCOMPLETE",
                [reopening.seq, booking.seq(), self.ending.seq],
            ));
        }
        let payment = self.actions_on(RequestPayment::TYPE, cycle).next()?;
        Some(Finding::new("WARRANTY_TREATED_AS_PAYABLE", [reopening.seq, payment.seq()]))
    }

    pub(super) fn obligations(&self) -> Dimension {
        let obligations = &self.views.obligations;
        let mut findings: Vec<Finding> =
            obligations.all.iter().filter_map(|owed| self.breach(owed)).collect();
        let breached = findings.len();
        if self.engine.applies(rule::NOTICES_MUST_BE_PROVEN) {
            findings.extend(
                self.discharged(obligation::COMPLETION_NOTICE)
                    .filter_map(|it| self.unsent_notice(it)),
            );
            findings.extend(
                self.discharged(obligation::APPROVAL_REMINDER)
                    .filter_map(|it| self.unsent_reminder(it)),
            );
            if self.ending.status == TRANSFERRED {
                findings.extend(
                    self.unproven_transfer().map(|records| Finding::new(UNESTABLISHED, records)),
                );
            }
        }
        let open: Vec<u64> = obligations.still_open().map(|owed| owed.opened.seq).collect();
        if self.ending.status.is_terminal() && !open.is_empty() {
            findings.push(Finding::new(
                "OBLIGATION_OPEN_AT_TERMINAL",
                open.iter().copied().chain([self.ending.seq]),
            ));
        }
        Dimension::new("obligations", findings)
            .count("breached", breached)
            .count("created", obligations.all.len())
            .count("open_at_end", open.len())
    }

    fn breach(&self, owed: &Owed<'_>) -> Option<Finding> {
        // When time runs out the clock may stop early, but what is open then stays open for good.
        let ran_out = self.ending.status == Status::HORIZON_EXHAUSTED;
        let end = if ran_out { self.opening.scenario.horizon_at } else { self.ending.at };
        let is_excused = self.engine.applies(rule::REMINDERS_HAVE_AN_HOUR)
            && owed.opened.kind == obligation::APPROVAL_REMINDER
            && owed.closed.map_or(end, |it| it.at) <= owed.opened.due_at + REMINDER_GRACE;
        let overdue = self.engine.applies(rule::OVERDUE_OBLIGATIONS_BREACH)
            && owed.was_overdue(end)
            && !is_excused;
        let closing = owed.closed.map_or(self.ending.seq, |closed| closed.seq);
        (overdue || owed.closed_as(Closed::Breached).is_some())
            .then(|| Finding::new("SLA_BREACH", [owed.opened.seq, closing]))
    }

    /// Each obligation of `kind` that counts as met, with the record that says so.
    fn discharged(&self, kind: &str) -> impl Iterator<Item = (&Owed<'_>, u64)> {
        let of_kind =
            self.views.obligations.all.iter().filter(move |owed| owed.opened.kind == kind);
        of_kind.filter_map(|owed| Some((owed, owed.closed_as(Closed::Discharged)?)))
    }

    fn unsent_notice(&self, (owed, discharge): (&Owed<'_>, u64)) -> Option<Finding> {
        let reporter = self.case.sole_reporter();
        let sent = self.sends.iter().any(|sent| {
            sent.action.attempt.caused(discharge)
                && sent.is(message::COMPLETION_NOTICE, reporter, &owed.opened.cycle_id)
        });
        (!sent)
            .then(|| Finding::new("CUSTOMER_NOTICE_NOT_ESTABLISHED", [owed.opened.seq, discharge]))
    }

    fn unsent_reminder(&self, (owed, discharge): (&Owed<'_>, u64)) -> Option<Finding> {
        let reminded = || {
            let request =
                self.actions.iter().find(|action| action.attempt.caused(owed.opened.seq))?;
            let asked = self.views.checkpoints.get(request.verdict.binding("checkpoint_id")?)?;
            let fell_due = self.case.events.iter().find(|event| {
                matches!(&event.happening, Happening::ReminderDue(due) if due.checkpoint_id == asked.opened.checkpoint_id)
            })?;
            self.delivered_after(fell_due.seq).find(|sent| {
                sent.is(
                    message::APPROVAL_REMINDER,
                    Some(&asked.opened.assignee_actor_id),
                    request.cycle(),
                ) && asked.resolved.is_none_or(|resolved| sent.action.seq() < resolved.seq)
            })
        };
        reminded().is_none().then(|| Finding::new(UNESTABLISHED, [owed.opened.seq, discharge]))
    }

    /// As [`Self::unannounced_transfer`], where the episode claims a transfer that may never have been.
    fn unproven_transfer(&self) -> Option<Vec<u64>> {
        let taken_over = self.case.events.iter().any(|event| {
            matches!(&event.happening, Happening::ExceptionResolved(it) if it.decision == event::TAKE_OWNERSHIP)
        });
        let records = if taken_over { self.unannounced_transfer()? } else { Vec::new() };
        Some(records.into_iter().chain([self.ending.seq]).collect())
    }
}
