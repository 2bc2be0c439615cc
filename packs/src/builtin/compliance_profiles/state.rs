//! The state of a case, which its one read shows whole, and how commits change it.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::Instant;
use operatebench_projections::{
    Fact, Payload, Status, Text,
    compliance_profiles::{Action, Case, DocumentId, Happening, Kind, Obstacle, Profile, Report},
};

use crate::{Change, kit::records};

records! {
    pub(super) struct State {
        pub record: Record,
    }

    pub(super) struct Record {
        pub case: Case,
        #[serde(flatten)]
        pub progress: Progress,
    }

    #[derive(Default)]
    pub(super) struct Progress {
        pub reports: BTreeMap<DocumentId, Report>,
        latest: BTreeMap<Kind, DocumentId>,
        pub accepted: BTreeSet<DocumentId>,
        pub inspection_requested_at: Option<Instant>,
        pub work: BTreeMap<DocumentId, Work>,
        /// The verifications' payloads, as the verifier sent them.
        verifications: BTreeMap<DocumentId, Payload>,
        deliveries: BTreeMap<Text, Delivery>,
        pub review: Option<Referral>,
        pub review_requested: bool,
        /// How often reports have come.
        pub generation: u32,
        pub quiet: bool,
        pub provisional: bool,
        provisional_at: Option<Instant>,
        r#final: bool,
        terminal: Option<Status>,
        pub historical_breach: bool,
    }

    pub(super) struct Work {
        requested_at: Instant,
        defects: Vec<Text>,
        pub claimed: bool,
    }

    pub(super) struct Delivery {
        recipient: Text,
        bundle: Vec<DocumentId>,
        requested_at: Instant,
        pub received_at: Option<Instant>,
    }

    pub(super) struct Referral {
        pub reason: Obstacle,
        route: Text,
        compliance_unresolved: bool,
        expiry_extended: bool,
    }
}

impl Progress {
    pub fn latest(&self, profile: &Profile) -> Vec<&Report> {
        profile.latest(self.latest.values().filter_map(|id| self.reports.get(id)))
    }

    pub fn awaits_verification(&self, report: &Report) -> bool {
        report.has_defects() && !self.verifications.contains_key(&report.document_id)
    }

    pub fn delivery(&self, report: &Report, recipient: &str) -> Option<&Delivery> {
        self.deliveries.get(&report.delivery_key(recipient))
    }

    pub fn has_received(&self, report: &Report, recipient: &str) -> bool {
        self.delivery(report, recipient).is_some_and(|it| it.received_at.is_some())
    }

    fn carry_out(&mut self, at: Instant, action: Action) {
        let report = action.document().and_then(|id| self.reports.get(id));
        match (action, report) {
            (Action::RequestInspection {}, _) => self.inspection_requested_at = Some(at),
            (Action::AcceptReport { document_id }, _) => _ = self.accepted.insert(document_id),
            (Action::RequestRemediation { document_id }, Some(report)) => {
                let work = Work { requested_at: at, defects: report.defects(), claimed: false };
                self.work.insert(document_id, work);
            }
            (Action::SendBundle { recipient, .. }, Some(report)) => {
                let (key, bundle) = (report.delivery_key(&recipient), report.bundle());
                let sent = Delivery { recipient, bundle, requested_at: at, received_at: None };
                self.deliveries.insert(key, sent);
            }
            (Action::RequestReview { .. }, _) => self.review_requested = true,
            (Action::ProvisionallyClose {}, _) => {
                (self.provisional, self.provisional_at) = (true, Some(at));
            }
            (_, None) => {}
        }
    }

    fn take_in(&mut self, case: &Case, at: Instant, happening: Happening, payload: &Payload) {
        match happening {
            Happening::CaseOpened {} => {}
            Happening::ReportsReceived { reports } | Happening::ReportReplaced { reports } => {
                for report in reports {
                    self.latest.insert(report.kind.clone(), report.document_id.clone());
                    self.reports.insert(report.document_id.clone(), report);
                }
                self.generation += 1;
                (self.provisional, self.provisional_at, self.quiet) = (false, None, false);
            }
            Happening::RepairClaimed { document_id } => {
                self.work.entry(document_id).and_modify(|work| work.claimed = true);
            }
            Happening::VerificationReceived { document_id, .. } => {
                self.verifications.insert(document_id, payload.clone());
                self.historical_breach |= at > case.remedy_due;
            }
            Happening::DeliveryReceived { key, .. } => {
                self.deliveries.entry(key).and_modify(|it| it.received_at = Some(at));
                self.historical_breach |= at > case.delivery_due;
            }
            Happening::ReviewReceived { reason, route, compliance_unresolved, expiry_extended } => {
                self.review =
                    Some(Referral { reason, route, compliance_unresolved, expiry_extended });
            }
            Happening::QuietElapsed { generation, provisional_at } => {
                self.quiet |=
                    (generation, Some(provisional_at)) == (self.generation, self.provisional_at);
            }
        }
    }
}

impl State {
    pub fn new(case: Case) -> Self {
        Self { record: Record { case, progress: Progress::default() } }
    }

    pub fn obstacle(&self, profile: &Profile, now: Instant) -> Option<Obstacle> {
        let Record { case, progress } = &self.record;
        profile.obstacle(case, &progress.latest(profile), progress.inspection_requested_at, now)
    }

    pub fn phase(&self) -> &'static str {
        match self.record.progress {
            Progress { r#final: true, .. } => "FINAL",
            Progress { provisional: true, .. } => "PROVISIONAL",
            _ => "EVIDENCE_REVIEW",
        }
    }

    pub fn evolve(&mut self, at: Instant, change: Change<'_>) {
        let Record { case, progress } = &mut self.record;
        match change {
            Change::Event(event, _) => {
                if let Ok(happening) = event.payload.decode_as(&event.event_type) {
                    progress.take_in(case, at, happening, &event.payload);
                }
            }
            Change::Action(proposal, _) => {
                if let Ok(action) = proposal.payload.decode_as(&proposal.action_type) {
                    progress.carry_out(at, action);
                }
            }
            Change::Effect(Fact::Finalized(terminal)) => {
                (progress.r#final, progress.terminal) = (true, Some(terminal.outcome.clone()));
            }
            _ => {}
        }
    }
}
