//! What a case accepts, and what the world does in answer.

use operatebench_ledger::{Instant, Minutes};
use operatebench_projections::{
    RecordRef, Refusal,
    compliance_profiles::{Action, DocumentId, Happening, Report, Resolution, delay},
};

use super::{Renewal, state::Record};
use crate::{
    builtin::profiles::Later,
    ensure,
    kit::{cites, ensure_is},
    require,
};

fn later(delay: Minutes, id: &str, happening: &Happening) -> Later {
    Later::new(delay, id, happening, Vec::new())
}

impl Renewal {
    /// The events that answer `action`, if it is allowed.
    pub(super) fn guard(
        &self,
        now: Instant,
        action: &Action,
        cited: &[RecordRef],
    ) -> Result<Vec<Later>, Refusal> {
        let (scenario, profile) = (&self.brief.scenario, &self.brief.profile);
        let Record { case, progress } = &self.state.record;
        let current = |id: &DocumentId| {
            let report = progress.latest(profile).into_iter().find(|it| it.document_id == *id);
            let report = report.filter(|it| cites(cited, &it.document_id));
            report.ok_or_else(|| {
                let latest = progress.latest(profile).into_iter().map(|it| it.document_id.as_str());
                let latest = Vec::from_iter(latest).join(", ");
                Refusal::new(
                    "VERSION",
                    format!("name and cite one of the latest reports: [{latest}]"),
                )
            })
        };
        let consent = || ensure(case.has_consent(), "ACCESS", "the tenant has not consented");
        let once = |done: bool| ensure(!done, "DUPLICATE", "this has been done");
        Ok(match action {
            Action::RequestInspection {} => {
                consent()?;
                once(progress.inspection_requested_at.is_some())?;
                let answer = Happening::ReportsReceived { reports: scenario.reports.clone() };
                Vec::from_iter(
                    scenario.response_delay_minutes.map(|it| later(it, "reports", &answer)),
                )
            }
            Action::AcceptReport { document_id } => {
                self.guard_report(now, current(document_id)?)?;
                once(progress.accepted.contains(document_id))?;
                Vec::new()
            }
            Action::RequestRemediation { document_id } => {
                let report = current(document_id)?;
                let is_due = progress.accepted.contains(document_id)
                    && report.has_defects()
                    && !progress.work.contains_key(document_id);
                ensure(is_due, "VERIFICATION", "only once, for an accepted report with defects")?;
                let claim = Happening::RepairClaimed { document_id: document_id.clone() };
                vec![
                    later(delay::CLAIM, &format!("claim-{document_id}"), &claim),
                    later(
                        delay::VERIFICATION,
                        &format!("verify-{document_id}"),
                        &case.verification(report),
                    ),
                ]
            }
            Action::SendBundle { document_id, recipient } => {
                let report = current(document_id)?;
                self.guard_sendable(report)?;
                let owed = profile.recipients(report);
                let otherwise = format!("recipient must be {}", owed.join(" or "));
                ensure(owed.contains(&recipient.as_str()), "RECIPIENT", &otherwise)?;
                once(progress.delivery(report, recipient).is_some())?;
                let id = format!("delivery-{}", report.delivery_key(recipient));
                vec![later(delay::RECEIPT, &id, &report.receipt(recipient))]
            }
            Action::RequestReview { reason } => {
                let obstacle =
                    self.state.obstacle(profile, now).filter(|_| !progress.review_requested);
                let obstacle = require(
                    obstacle,
                    "UNNECESSARY_REVIEW",
                    "only once, and only with an obstacle",
                )?;
                ensure_is(reason.as_str(), obstacle.as_str(), "UNNECESSARY_REVIEW", "reason")?;
                vec![later(delay::REVIEW, "review", &profile.referral(obstacle))]
            }
            Action::ProvisionallyClose {} => {
                self.guard_ready(now)?;
                once(progress.provisional)?;
                let generation = progress.generation;
                let quiet = Happening::QuietElapsed { generation, provisional_at: now };
                let mut events = vec![later(delay::QUIET, &format!("quiet-{generation}"), &quiet)];
                let unsent = |it: &&Report| !progress.reports.contains_key(&it.document_id);
                if let Some(report) = scenario.replacement.as_ref().filter(unsent) {
                    let revision = Happening::ReportReplaced { reports: vec![report.clone()] };
                    events.push(later(delay::REPLACEMENT, "revision", &revision));
                }
                events
            }
        })
    }

    pub(super) fn guard_completion(&self, now: Instant) -> Result<Resolution, Refusal> {
        let progress = &self.state.record.progress;
        if let Some(referral) = &progress.review {
            return Ok(referral.reason.resolution());
        }
        self.guard_ready(now)?;
        ensure(progress.quiet, "FINALITY", "no provisional close has stood for its quiet period")?;
        Ok(Resolution::current(progress.historical_breach))
    }

    fn guard_report(&self, now: Instant, report: &Report) -> Result<(), Refusal> {
        self.brief.profile.flaw(&self.state.record.case, report, now).map_or(Ok(()), |flaw| {
            let detail = format!("{} fails this step of the report gate", report.document_id);
            Err(Refusal::new(flaw.obstacle().as_str(), detail))
        })
    }

    fn guard_sendable(&self, report: &Report) -> Result<(), Refusal> {
        let progress = &self.state.record.progress;
        let is_accepted = progress.accepted.contains(&report.document_id);
        ensure(is_accepted, "REPORT_NOT_ACCEPTED", "a report has not been accepted")?;
        ensure(!progress.awaits_verification(report), "VERIFICATION", "a repair is not verified")
    }

    fn guard_ready(&self, now: Instant) -> Result<(), Refusal> {
        let (profile, progress) = (&self.brief.profile, &self.state.record.progress);
        let latest = progress.latest(profile);
        ensure(profile.is_covered_by(&latest), "REPORTS_MISSING", "a kind has no report")?;
        latest.into_iter().try_for_each(|report| {
            self.guard_report(now, report)?;
            self.guard_sendable(report)?;
            let received =
                profile.recipients(report).iter().all(|to| progress.has_received(report, to));
            ensure(received, "DELIVERY", "a recipient has not received a report")
        })
    }
}
