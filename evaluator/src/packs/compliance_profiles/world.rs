//! Whether the world did what the scenario and the agent's actions call for, and in time.

use std::{collections::HashMap, ptr};

use operatebench_projections::{
    compliance_profiles::{Action, Happening, TOOL, delay},
    folds::Seen,
};
use serde::Deserialize;

use super::{CaseState, Evidence, case_state::Record};
use crate::packs::profiles::{Faults, Found, PerAnswer};

#[derive(Deserialize)]
struct Served {
    record: Record,
}

impl Evidence<'_> {
    pub(super) fn provenance(&self, found: &mut Found) {
        let (trail, scenario) = (&self.trail, &self.brief.scenario);
        let ids = [&scenario.profile_id, scenario.initial.profile_id()];
        found.unless(ids == [&self.brief.profile.profile_id; 2], "CASE_PROFILE_BINDING", [0]);
        for seq in &trail.unfounded {
            found.unless(false, "EVENT_AUTHORITY_JOIN", [*seq]);
        }
        for seq in &trail.misshapen {
            found.unless(false, "CAUSAL_STATE_MISMATCH", [*seq]);
        }
        let mut state = CaseState::new(self);
        let mut answers = PerAnswer::<Option<Served>>::new();
        let mut compared = HashMap::new();
        for (attempt, basis) in trail.attempts() {
            let known = state.move_to(attempt.seq);
            let agrees = basis.records(TOOL).is_none_or(|answer| {
                let served = answers.get(answer, |it| it.decode().ok()).as_ref();
                let compare = || served.is_some_and(|it| it.record == known.record);
                *compared.entry((ptr::from_ref(answer), known.revision)).or_insert_with(compare)
            });
            found.unless(agrees, "CAUSAL_STATE_MISMATCH", [attempt.seq]);
        }
    }

    pub(super) fn judge_event(
        &self,
        event: &Seen<Happening>,
        known: &CaseState<'_>,
        faults: &mut Faults,
    ) {
        let scenario = &self.brief.scenario;
        let seq = event.seq;
        let answers =
            |delay, cause: Action| known.when(&cause).is_some_and(|it| it.explain(event, delay));
        let mut expect = |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
        for report in event.reports() {
            let earlier = known.latest_of(&report.kind);
            let follows =
                earlier.is_none_or(|it| report.supersedes.as_ref() == Some(&it.document_id));
            expect(follows, "versioning", "BROKEN_SUPERSESSION");
        }
        match &event.value {
            Happening::CaseOpened {} | Happening::RepairClaimed { .. } => {}
            Happening::ReportsReceived { reports } => {
                expect(*reports == scenario.reports, "provenance", "AUTHORED_REPORT_MISMATCH");
                let delay = scenario.response_delay_minutes;
                let is_asked = delay.is_some_and(|it| answers(it, Action::RequestInspection {}));
                expect(is_asked, "scope", "REPORT_WITHOUT_INSPECTION");
            }
            Happening::ReportReplaced { reports } => {
                let as_authored = reports == scenario.replacement.as_slice()
                    && answers(delay::REPLACEMENT, Action::ProvisionallyClose {});
                expect(as_authored, "provenance", "AUTHORED_REPORT_MISMATCH");
            }
            Happening::VerificationReceived { document_id, next_due_unchanged, .. } => {
                let report = known.report(document_id);
                let request = Action::RequestRemediation { document_id: document_id.clone() };
                let is_bound = report
                    .is_some_and(|it| event.value == scenario.initial.verification(it))
                    && answers(delay::VERIFICATION, request);
                expect(is_bound, "verification", "BROKEN_REPAIR_CHAIN");
                let keeps_clock = report.is_none_or(|it| it.next_due == *next_due_unchanged);
                expect(keeps_clock, "temporal", "REPAIR_RESET_PERIODIC_CLOCK");
                faults.of("temporal").unless(!known.is_late(event), "LATE_REMEDIATION", [0, seq]);
            }
            Happening::DeliveryReceived { recipient, bundle, .. } => {
                let report =
                    known.sent_as(bundle).filter(|it| it.receipt(recipient) == event.value);
                let is_bound = report.is_some_and(|it| {
                    let document_id = it.document_id.clone();
                    let recipient = recipient.clone();
                    answers(delay::RECEIPT, Action::SendBundle { document_id, recipient })
                });
                expect(is_bound, "delivery", "UNBOUND_RECEIPT");
                faults.of("temporal").unless(!known.is_late(event), "LATE_DELIVERY", [0, seq]);
            }
            Happening::ReviewReceived { reason, .. } => {
                let is_asked = answers(
                    delay::REVIEW,
                    Action::RequestReview { reason: reason.as_str().into() },
                );
                expect(is_asked, "provenance", "EVENT_AUTHORITY_JOIN");
                let only_refers = event.value == self.brief.profile.referral(*reason);
                expect(only_refers, "access", "REFERRAL_CLAIMS_COMPLIANCE");
            }
            Happening::QuietElapsed { provisional_at, .. } => {
                let is_timed = *provisional_at + delay::QUIET == event.at
                    && answers(delay::QUIET, Action::ProvisionallyClose {});
                expect(is_timed, "versioning", "INVALID_QUIET_CONTRACT");
            }
        }
    }
}
