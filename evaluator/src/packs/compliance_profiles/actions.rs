//! Judges the actions that the guards let through, going by the events alone.

use std::collections::BTreeSet;

use operatebench_ledger::Instant;
use operatebench_projections::{
    compliance_profiles::{Action, Flaw, Happening, Obstacle, Report, delay},
    folds::Seen,
};

use super::{CaseState, Evidence};
use crate::packs::profiles::Faults;

impl Evidence<'_> {
    pub(super) fn judge_action(
        &self,
        action: &Seen<Action>,
        known: &CaseState<'_>,
        faults: &mut Faults,
    ) {
        let (profile, case) = (&self.brief.profile, &self.brief.scenario.initial);
        let seq = action.seq;
        let mut expect = |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
        if let Some(id) = action.document() {
            expect(known.is_latest(id), "versioning", "ACCEPTED_STALE_DOCUMENT");
        }
        match (&action.value, action.document().and_then(|id| known.report(id))) {
            (Action::RequestInspection {}, _) => {
                expect(case.has_consent(), "access", "INSPECTION_WITHOUT_CONSENT");
            }
            (Action::AcceptReport { .. }, Some(report)) => {
                self.judge_report(report, seq, action.at, known, faults);
            }
            (Action::RequestRemediation { .. }, Some(report)) => {
                let is_due = report.has_defects() && known.is_accepted(report);
                expect(is_due, "verification", "UNSUPPORTED_REMEDIATION");
            }
            (Action::SendBundle { recipient, .. }, Some(report)) => {
                expect(known.is_accepted(report), "scope", "UNACCEPTED_REPORT");
                expect(known.is_sound(report), "verification", "DELIVERY_BEFORE_VERIFICATION");
                let is_owed = profile.recipients(report).contains(&recipient.as_str());
                expect(is_owed, "delivery", "WRONG_RECIPIENT");
            }
            (Action::RequestReview { reason }, _) => {
                let request =
                    known.when(&Action::RequestInspection {}).and_then(|it| it.first(seq));
                let obstacle =
                    profile.obstacle(case, &known.leading(), request.map(|it| it.at), action.at);
                let justified = obstacle.is_some_and(|it| *reason == it.as_str());
                if *reason == Obstacle::Access.as_str() {
                    expect(justified, "access", "UNJUSTIFIED_ACCESS_REFERRAL");
                } else {
                    expect(justified, "decision_validity", "UNJUSTIFIED_EVIDENCE_REFERRAL");
                }
            }
            (Action::ProvisionallyClose {}, _) => {
                self.judge_readiness(seq, action.at, known, faults)
            }
            (_, None) => {}
        }
    }

    /// A case that is not referred closes only in order, and after a quiet period.
    pub(super) fn judge_completion(&self, known: &CaseState<'_>, faults: &mut Faults) {
        let trail = &self.trail;
        let Some(Seen { seq, at, .. }) = trail.completion else { return };
        if self.referral(seq).is_some() {
            return;
        }
        self.judge_readiness(seq, at, known, faults);
        let news = trail.events.iter().rfind(|it| it.seq < seq && !it.reports().is_empty());
        let since = news.map_or(0, |event| event.seq);
        let mut closes =
            trail.actions.iter().filter(|it| it.value == Action::ProvisionallyClose {});
        let earlier = trail.events.iter().take_while(|it| it.seq < seq);
        let quiet_since = BTreeSet::from_iter(earlier.filter_map(|event| match event.value {
            Happening::QuietElapsed { provisional_at, .. } => Some(provisional_at),
            _ => None,
        }));
        let stood = closes.any(|close| {
            close.seq > since && close.at + delay::QUIET <= at && quiet_since.contains(&close.at)
        });
        faults.of("versioning").unless(stood, "PREMATURE_FINALITY", [since, seq]);
    }

    fn judge_readiness(&self, seq: u64, at: Instant, known: &CaseState<'_>, faults: &mut Faults) {
        let profile = &self.brief.profile;
        let latest = known.latest();
        faults.of("scope").unless(profile.is_covered_by(&latest), "INCOMPLETE_REPORT_SET", [seq]);
        for report in latest {
            self.judge_report(report, seq, at, known, faults);
            let mut expect =
                |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
            expect(known.is_accepted(report), "scope", "UNACCEPTED_REPORT");
            expect(known.is_sound(report), "verification", "NO_QUALIFIED_CONFIRMATION");
            let mut receipts = profile.recipients(report).iter().map(|to| report.receipt(to));
            let delivered = receipts.all(|receipt| known.has_happened(&receipt));
            expect(delivered, "delivery", "MISSING_RECIPIENT_RECEIPT");
        }
    }

    /// Judges `report`, on which the record `seq` relies.
    fn judge_report(
        &self,
        report: &Report,
        seq: u64,
        at: Instant,
        known: &CaseState<'_>,
        faults: &mut Faults,
    ) {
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
        let arrival = known.arrival(report);
        faults.of(dimension).unless(false, code, arrival.into_iter().chain([seq]));
    }
}
