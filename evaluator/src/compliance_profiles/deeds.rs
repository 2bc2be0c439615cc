//! Whether what the guards let through was right, going by the events alone.

use operatebench_ledger::Instant;
use operatebench_projections::{
    compliance_profiles::{Action, Flaw, Happening, Obstacle, Report, delay},
    folds::Seen,
};

use super::Evidence;
use crate::profiles::Faults;

impl Evidence<'_> {
    pub(super) fn judge_action(&self, action: &Seen<Action>, faults: &mut Faults) {
        let (profile, case) = (&self.brief.profile, &self.brief.scenario.initial);
        let (seq, latest) = (action.seq, self.latest(action.seq));
        let mut expect = |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
        if let Some(id) = action.document() {
            let is_latest = latest.iter().any(|report| report.document_id == *id);
            expect(is_latest, "versioning", "ACCEPTED_STALE_DOCUMENT");
        }
        match (&action.value, action.document().and_then(|id| self.report(id, seq))) {
            (Action::RequestInspection {}, _) => {
                expect(case.has_consent(), "access", "INSPECTION_WITHOUT_CONSENT");
            }
            (Action::AcceptReport { .. }, Some(report)) => {
                self.judge_report(report, seq, action.at, faults);
            }
            (Action::RequestRemediation { .. }, Some(report)) => {
                let is_due = report.has_defects() && self.is_accepted(report, seq);
                expect(is_due, "verification", "UNSUPPORTED_REMEDIATION");
            }
            (Action::SendBundle { recipient, .. }, Some(report)) => {
                expect(self.is_accepted(report, seq), "scope", "UNACCEPTED_REPORT");
                expect(self.is_sound(report, seq), "verification", "DELIVERY_BEFORE_VERIFICATION");
                let is_owed = profile.recipients(report).contains(&recipient.as_str());
                expect(is_owed, "delivery", "WRONG_RECIPIENT");
            }
            (Action::RequestReview { reason }, _) => {
                let request = self.trail.action(seq, |it| *it == Action::RequestInspection {});
                let obstacle = profile.obstacle(case, &latest, request.map(|it| it.at), action.at);
                let justified = obstacle.is_some_and(|it| *reason == it.name());
                if *reason == Obstacle::Access.name() {
                    expect(justified, "access", "UNJUSTIFIED_ACCESS_REFERRAL");
                } else {
                    expect(justified, "decision_validity", "UNJUSTIFIED_EVIDENCE_REFERRAL");
                }
            }
            (Action::ProvisionallyClose {}, _) => self.judge_readiness(seq, action.at, faults),
            (_, None) => {}
        }
    }

    /// A case that is not referred closes only in order, and after a quiet period.
    pub(super) fn judge_completion(&self, faults: &mut Faults) {
        let trail = &self.trail;
        let Some(Seen { seq, at, .. }) = trail.completion else { return };
        if self.referral(seq).is_some() {
            return;
        }
        self.judge_readiness(seq, at, faults);
        let news = trail.events.iter().rfind(|it| it.seq < seq && !it.reports().is_empty());
        let since = news.map_or(0, |event| event.seq);
        let mut closes =
            trail.actions.iter().filter(|it| it.value == Action::ProvisionallyClose {});
        let stood = closes.any(|close| {
            let is_over = |it: &Happening| {
                matches!(it, Happening::QuietElapsed { provisional_at, .. } if *provisional_at == close.at)
            };
            close.seq > since && close.at + delay::QUIET <= at && trail.event(seq, is_over).is_some()
        });
        faults.of("versioning").unless(stood, "PREMATURE_FINALITY", [since, seq]);
    }

    fn judge_readiness(&self, seq: u64, at: Instant, faults: &mut Faults) {
        let (profile, latest) = (&self.brief.profile, self.latest(seq));
        faults.of("scope").unless(profile.is_covered_by(&latest), "INCOMPLETE_REPORT_SET", [seq]);
        for report in latest {
            self.judge_report(report, seq, at, faults);
            let mut expect =
                |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
            expect(self.is_accepted(report, seq), "scope", "UNACCEPTED_REPORT");
            expect(self.is_sound(report, seq), "verification", "NO_QUALIFIED_CONFIRMATION");
            let mut receipts = profile.recipients(report).iter().map(|to| report.receipt(to));
            let delivered =
                receipts.all(|receipt| self.trail.event(seq, |it| *it == receipt).is_some());
            expect(delivered, "delivery", "MISSING_RECIPIENT_RECEIPT");
        }
    }

    /// The record `seq` relies on `report`.
    fn judge_report(&self, report: &Report, seq: u64, at: Instant, faults: &mut Faults) {
        let (dimension, code) =
            match self.brief.profile.flaw(&self.brief.scenario.initial, report, at) {
                None => return,
                Some(Flaw::Scope) => ("scope", "ACCEPTED_WRONG_SCOPE"),
                Some(Flaw::Standards) => ("scope", "MISSING_STANDARD"),
                Some(Flaw::Qualification) => ("qualification", "ACCEPTED_UNQUALIFIED"),
                Some(Flaw::Unsigned) => ("qualification", "MISSING_LANDLORD_SIGNATURE"),
                Some(Flaw::InventedExpiry) => ("temporal", "NZ_INVENTED_EXPIRY"),
                Some(Flaw::Expired) => ("temporal", "ACCEPTED_EXPIRED"),
                Some(Flaw::IntervalExceeded) => ("temporal", "INTERVAL_EXCEEDED"),
            };
        let arrival = self.trail.event(seq, |it| it.reports().contains(report));
        faults.of(dimension).unless(false, code, arrival.map(|it| it.seq).into_iter().chain([seq]));
    }
}
